// BloomFilter at 1%, against Boost.Bloom and Parquet's filter. Error: the false-positive rate.

#include <cstddef>
#include <cstdint>
#include <roughly/bloom_filter.hpp>
#include <string>
#include <type_traits>
#include <utility>

#include "baselines/hash.hpp"
#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/keys.hpp"
#include "harness/lazy.hpp"
#include "harness/memory.hpp"
#include "harness/operations.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"

#ifdef ROUGHLY_BENCH_BOOST
#include "peers/boost_bloom.hpp"
#endif
#ifdef ROUGHLY_BENCH_PARQUET
#include "peers/parquet_bloom.hpp"
#endif

namespace bench {
namespace {

constexpr double asked_rate = 0.01;
constexpr std::size_t in_l2 = 100'000;
constexpr std::size_t in_l3 = 10'000'000;
constexpr std::size_t beyond_cache = 100'000'000;

/// One folded multiplication, which is how Boost mixes an integer. Neither library mixes its result again.
struct SharedHasher {
  using is_avalanching = std::true_type;

  std::uint64_t operator()(std::uint64_t key) const {
    const baseline::Uint128 product = baseline::Uint128{key} * 0x9e3779b97f4a7c15U;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  }
};

using Integer = std::uint64_t;
using SplitFilter = roughly::BloomFilter<Integer, roughly::FastHash<Integer>, roughly::layout::Split>;

/// Adds the insert and query rows for one set of keys, and gives our subject for further ones. Boost has its
/// default hash, or else `Hasher`.
template <class Key, class Filter = roughly::BloomFilter<Key>, class... Hasher>
Subject<Filter, Key> compare_calls(const Keys<Key>& keys, const Targets& targets) {
  constexpr bool has_default_hashes = sizeof...(Hasher) == 0;
  const std::size_t count = keys.length;
  const auto make = [=] { return Filter({.capacity = count, .false_positive_rate = asked_rate}); };
  const auto ours = subject("roughly", keys, make, false_positive_rate(keys));

  std::vector<Side> inserts;
  std::vector<Side> queries;
  // A peer is sized for the rate that ours was measured to have.
  [[maybe_unused]] const auto add_peer = [&]<class Peer>(std::type_identity<Peer>, const std::string& name) {
    const auto make_peer = [=, size = ours.footprint] {
      return Peer(count, size->error.value_or(asked_rate));
    };
    const auto theirs = subject(name, keys, make_peer, false_positive_rate(keys));
    inserts.push_back(inserting(theirs));
    queries.push_back(querying(theirs, keys.probes));
  };
#ifdef ROUGHLY_BENCH_BOOST
  // The first is Boost's fastest with AVX2, and the second, which takes more memory, without.
  add_peer(std::type_identity<peer::BoostBloom<Key, boost::bloom::fast_multiblock32<8>, Hasher...>>(),
           "Boost fast32<8>");
  add_peer(std::type_identity<peer::BoostBloom<Key, boost::bloom::fast_multiblock32<4>, Hasher...>>(),
           "Boost fast32<4>");
#endif
#ifdef ROUGHLY_BENCH_PARQUET
  if constexpr (has_default_hashes) {
    add_peer(std::type_identity<peer::ParquetBloom<Key>>(), "Parquet");
  }
#endif

  const std::string layout = std::is_same_v<Filter, SplitFilter> ? "split " : "";
  const std::string input = keys.name + (has_default_hashes ? "" : "/one hasher");
  const bool is_large = count >= beyond_cache;
  compare("bloom/" + layout + "insert/" + input, inserting(ours), inserts, targets,
          is_large ? std::optional(writing_random_lines(ours.footprint)) : std::nullopt);
  compare("bloom/" + layout + "query/" + input, querying(ours, keys.probes), queries, targets,
          is_large ? std::optional(reading_random_lines(ours.footprint)) : std::nullopt);
  return ours;
}

Targets split_targets() { return {.one_key = 1, .batch = roughly::simd_level() == "avx512" ? 2 : 1.4}; }

void add_random_integers(std::size_t count) {
  const auto keys = distinct_keys(random_integers, count);
  const auto ours = compare_calls(keys, {.batch = 2});
  if (count < beyond_cache) {
    compare_calls<Integer, roughly::BloomFilter<Integer, SharedHasher>, SharedHasher>(keys, {.one_key = 1});
  }
  compare_calls<Integer, SplitFilter>(keys, split_targets());
  if (count == in_l2) {
    compare_short_inserts("bloom", ours);
    compare_short_queries("bloom", ours, keys.probes);
  }
  compare("bloom/estimate/" + keys.name,
          reading(ours, 1, [](const auto& filter) { return filter.estimate(); }), {copying(ours.footprint)});
  const Targets storage = count == in_l2 ? Targets{} : near_memcpy;
  compare("bloom/copy and fold/" + keys.name,
          reading(ours, 1,
                  [](auto filter) {
                    filter.fold(2);
                    return filter;
                  }),
          allocating_and_copying(ours.footprint));
  compare_merge("bloom", ours, storage);
  compare_serialization("bloom", ours, storage);
}

}  // namespace

void add_rows() {
  for (const std::size_t count : {in_l2, in_l3, beyond_cache}) {
    add_random_integers(count);
  }
  compare_calls(distinct_keys(sequential_integers, in_l2), {.batch = 2});
  compare_calls<Integer, SplitFilter>(distinct_keys(sequential_integers, in_l2), split_targets());
  for (const auto& strings : {words, urls}) {
    compare_calls(distinct_keys(strings, in_l2), {.batch = 2});
  }
}

}  // namespace bench
