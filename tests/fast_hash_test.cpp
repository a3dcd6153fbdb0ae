// FastHash has fixed values, and keeps the asked-for accuracy on keys with a pattern.
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "roughly/bloom_filter.hpp"
#include "roughly/cuckoo_filter.hpp"
#include "roughly/sharded.hpp"
#include "roughly/sliding_window.hpp"
#include "support/catch.hpp"
#include "support/golden.hpp"
#include "support/keys.hpp"
#include "support/levels.hpp"
#include "support/ranges.hpp"
#include "support/statistics.hpp"

using namespace roughly;
using namespace support;

namespace {

using Word = std::uint64_t;
using Words = std::vector<Word>;
using Split = BloomFilter<Word, FastHash<Word>, layout::Split>;
using Remixed = BloomFilter<Word, FastHash<Word>>;

/// A pattern gives distinct keys for the numbers below 2^16.
using Pattern = std::pair<std::string, std::function<Word(Word)>>;

std::vector<Pattern> patterns() {
  std::vector<Pattern> all{
      {"negative", [](Word i) { return ~i; }},
      {"whole doubles", [](Word i) { return std::bit_cast<Word>(static_cast<double>(i)); }},
      {"doubles", [](Word i) { return std::bit_cast<Word>(static_cast<double>(i) / 128); }}};
  for (int shift = 0; shift <= 48; ++shift) {
    all.emplace_back("shift " + std::to_string(shift), [=](Word i) { return i << shift; });
  }
  for (Word step = 10; step <= 1'000'000'000'000; step *= 10) {
    all.emplace_back("time " + std::to_string(step),
                     [=](Word i) { return 1'700'000'000'000'000'000 + (i * step); });
  }
  for (Word stride = 3; stride < 100'000'000'000; stride += (stride / 2) + 1) {
    all.emplace_back("stride " + std::to_string(stride), [=](Word i) { return i * stride; });
  }
  for (const int shift : {16, 20, 24, 32, 40}) {
    all.emplace_back("twice " + std::to_string(shift), [=](Word i) { return (i << shift) | i; });
    for (const Word width : {2U, 64U, 1000U}) {
      all.emplace_back("pair " + std::to_string(shift) + " " + std::to_string(width),
                       [=](Word i) { return ((i / width) << shift) | (i % width); });
    }
  }
  return all;
}

/// How many absent keys pass a filter that is full. The first keys alternate between present and absent.
template <class Filter>
double passing(const Words& keys, std::size_t capacity, std::uint64_t seed) {
  Words present;
  Words absent(keys.begin() + static_cast<std::ptrdiff_t>(2 * capacity), keys.end());
  for (std::size_t i = 0; i < capacity; ++i) {
    present.push_back(keys[2 * i]);
    absent.push_back(keys[(2 * i) + 1]);
  }
  Filter filter({.capacity = capacity, .false_positive_rate = 0.01, .seed = seed});
  filter.insert_many(present);
  std::vector<char> found(absent.size());
  return static_cast<double>(filter.contains_many(absent, found));
}

}  // namespace

// The values were worked out from docs/format.md, without the library.
static_assert(FastHash<Word>()(0) == 0xe747'470d'3510'20c9);
static_assert(FastHash<std::uint8_t>()(1) == 0x4641'80bd'181e'7101);
static_assert(FastHash<int>()(-1) == 0x94b2'f5ca'1cf8'20ff);
static_assert(FastHash<Word>()(0x0123'4567'89ab'cdef) == 0xa96a'1078'c58d'34e0);

TEST_CASE("FastHash gives the same hashes for one key and in vectors, with any layout") {
  const Words keys = numbers(1001, 0, detail::golden_step);
  Split filter({.capacity = 1001, .seed = 5});
  const Remixed other({.capacity = 1001, .seed = 5});
  CHECK(filter.hash(1) == 0xc428'9fbb'fc7a'9ad2);
  CHECK(other.hash(1) == filter.hash(1));
  Words expected;
  for (const Word key : keys) {
    expected.push_back(filter.hash(key));
    filter.insert(key);
  }
  at_every_level([&] {
    Words hashes(keys.size());
    other.hash_many(keys, hashes);
    CHECK(hashes == expected);
    Split from_keys(filter.options());
    from_keys.insert_many(keys);
    CHECK(from_keys == filter);
    Split from_hashes(filter.options());
    from_hashes.insert_many(PrehashedColumn(hashes));
    CHECK(from_hashes == filter);
  });
}

TEST_CASE("A structure that mixes FastHash again saves its golden image, from keys or from their hashes") {
  const Words keys = numbers(30, ~Word{9});
  Remixed filter({.capacity = 30});
  filter.insert_many(keys);
  check_golden("bloom_fast_hash", filter);

  std::vector<Prehashed> hashes(keys.size());
  filter.hash_many(keys, hashes);
  Remixed from_hashes(filter.options());
  from_hashes.insert_many(hashes);
  CHECK(from_hashes == filter);
  CHECK(filter.contains(hashes[0]));
}

TEST_CASE("Wrappers that pass hashes on lose no key with FastHash") {
  const Words keys = numbers(100);
  SlidingWindow<Remixed> window(Remixed({.capacity = 100}), 2);
  window.insert_many(keys);
  CHECK(window.contains(7));

  using Cuckoo = CuckooFilter<Word, FastHash<Word>>;
  Sharded<Cuckoo> shards(Cuckoo({.capacity = 200}));
  shards.insert_many(Stashing<Word>{&keys});
  std::vector<char> found(keys.size());
  CHECK(shards.snapshot().contains_many(keys, found) == keys.size());
}

TEST_CASE("A split filter with FastHash keeps its rate on keys with a pattern") {
  std::uint64_t seed = 0;
  for (const auto& [name, key_at] : patterns()) {
    Words keys(24'000);
    for (Word i = 0; i < keys.size(); ++i) {
      keys[i] = key_at(i);
    }
    const auto capacity = static_cast<std::size_t>(2000 + (seed * 613 % 6000));
    const double mean = 0.01 * static_cast<double>(keys.size() - capacity);
    // The count varies as a Poisson one does, and with the fill of the blocks. At this rate, the relative
    // variance of the chance to pass one block is below 1.5, and a block has 24 keys.
    const double deviation = std::sqrt(mean + (mean * mean * 1.5 * 24 / static_cast<double>(capacity)));
    INFO(name << ", capacity " << capacity);
    CHECK(passing<Split>(keys, capacity, seed++) < mean + (tolerance * deviation));
  }
}
