// A program that uses xxHash itself, with a declaration on each side of roughly's header.
#ifdef XXHASH_FIRST
#include <xxhash.h>
static XXH3_state_t* new_state() { return XXH3_createState(); }
#endif

#include <roughly/bloom_filter.hpp>

#ifndef XXHASH_FIRST
#include <xxhash.h>
static XXH3_state_t* new_state() { return XXH3_createState(); }
#endif

#include <cstdlib>
#include <string>

#ifdef SHARES_XXHASH_TYPES
XXH64_hash_t digest(const XXH3_state_t* state);
#else
static XXH64_hash_t digest(const XXH3_state_t* state) { return XXH3_64bits_digest(state); }
#endif

int main() {
  const std::string text = "beside";
  XXH3_state_t* state = new_state();
  XXH3_64bits_reset(state);
  XXH3_64bits_update(state, text.data(), text.size());
  const bool xxhash_works = digest(state) == XXH3_64bits(text.data(), text.size());
  XXH3_freeState(state);

  using Filter = roughly::BloomFilter<std::string>;
  Filter filter({.capacity = 10, .false_positive_rate = 0.01});
  filter.insert(text);
  const bool roughly_works = roughly::deserialize<Filter>(roughly::serialize(filter)).contains(text);
  return xxhash_works && roughly_works ? EXIT_SUCCESS : EXIT_FAILURE;
}
