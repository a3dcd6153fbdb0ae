// BloomFilter at 1%, against Boost.Bloom and Parquet's filter. Error: the false-positive rate.

#include <cstddef>
#include <cstdint>
#include <roughly/bloom_filter.hpp>
#include <string>
#include <type_traits>
#include <utility>

#include "baselines/hash.hpp"
#include "harness/comparison.hpp"
#include "harness/entrant.hpp"
#include "harness/errors.hpp"
#include "harness/keys.hpp"
#include "harness/lazy.hpp"
#include "harness/memory.hpp"
#include "harness/operations.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"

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

/// The insert and query rows for one set of keys. Boost has its default hash, or else `Hasher`.
template <class Key, class Filter = roughly::BloomFilter<Key>, class... Hasher>
class Contest {
 public:
  Contest(Keys<Key> keys, const Targets& targets)
      : keys_(std::move(keys)),
        ours_(entrant(
            "roughly", keys_,
            [count = keys_.length] { return Filter({.capacity = count, .false_positive_rate = asked_rate}); },
            false_positive_rate(keys_))),
        insert_{.name = row_name("insert"), .ours = inserting(ours_), .targets = targets},
        query_{.name = row_name("query"), .ours = querying(ours_, keys_.probes), .targets = targets} {
#ifdef ROUGHLY_BENCH_BOOST
    // The first is Boost's fastest with AVX2, and the second, which takes more memory, without.
    add_peer<peer::BoostBloom<Key, boost::bloom::fast_multiblock32<8>, Hasher...>>("Boost fast32<8>");
    add_peer<peer::BoostBloom<Key, boost::bloom::fast_multiblock32<4>, Hasher...>>("Boost fast32<4>");
#endif
#ifdef ROUGHLY_BENCH_PARQUET
    if constexpr (default_hashes) {
      add_peer<peer::ParquetBloom<Key>>("Parquet");
    }
#endif
    if (keys_.length >= beyond_cache) {
      insert_.floor = writing_random_lines(ours_.footprint);
      query_.floor = reading_random_lines(ours_.footprint);
    }
  }

  /// Registers the rows, and gives our side for further ones.
  Entrant<Filter, Key> enter() && {
    compare(std::move(insert_));
    compare(std::move(query_));
    return ours_;
  }

 private:
  static constexpr bool default_hashes = sizeof...(Hasher) == 0;

  [[nodiscard]] std::string row_name(const std::string& operation) const {
    const std::string variant = std::is_same_v<Filter, SplitFilter> ? "split " : "";
    return "bloom/" + variant + operation + "/" + keys_.name + (default_hashes ? "" : "/one hasher");
  }

  /// A peer is sized for the rate that ours was measured to have.
  template <class Peer>
  void add_peer(const std::string& name) {
    const auto make = [count = keys_.length, ours = ours_.footprint] {
      return Peer(count, ours->error.value_or(asked_rate));
    };
    const auto theirs = entrant(name, keys_, make, false_positive_rate(keys_));
    insert_.peers.push_back(inserting(theirs));
    query_.peers.push_back(querying(theirs, keys_.probes));
  }

  Keys<Key> keys_;
  Entrant<Filter, Key> ours_;
  Comparison insert_;
  Comparison query_;
};

Targets split_targets() { return {.one_key = 1, .batch = roughly::simd_level() == "avx512" ? 2 : 1.4}; }

void add_random_integers(std::size_t count) {
  const auto keys = distinct_keys(random_integers, count);
  const auto ours = Contest(keys, {.batch = 2}).enter();
  if (count < beyond_cache) {
    Contest<Integer, roughly::BloomFilter<Integer, SharedHasher>, SharedHasher>(keys, {.one_key = 1}).enter();
  }
  Contest<Integer, SplitFilter>(keys, split_targets()).enter();
  if (count == in_l2) {
    compare_short_inserts("bloom", ours);
    compare_short_queries("bloom", ours, keys.probes);
  }
  compare({"bloom/estimate/" + keys.name,
           reading(ours, 1, [](const auto& filter) { return filter.estimate(); }),
           {copying(ours.footprint)}});
  const Targets storage = count == in_l2 ? Targets{} : near_memcpy;
  compare({"bloom/copy and fold/" + keys.name,
           reading(ours, 1,
                   [](auto filter) {
                     filter.fold(2);
                     return filter;
                   }),
           allocating_and_copying(ours.footprint)});
  compare_merge("bloom", ours, storage);
  compare_serialization("bloom", ours, storage);
}

}  // namespace

void add_rows() {
  for (const std::size_t count : {in_l2, in_l3, beyond_cache}) {
    add_random_integers(count);
  }
  Contest(distinct_keys(sequential_integers, in_l2), {.batch = 2}).enter();
  Contest<Integer, SplitFilter>(distinct_keys(sequential_integers, in_l2), split_targets()).enter();
  for (const auto& strings : {words, urls}) {
    Contest(distinct_keys(strings, in_l2), {.batch = 2}).enter();
  }
}

}  // namespace bench
