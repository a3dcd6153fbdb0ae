// Seeded random sequences of operations, each mirrored on exact counts.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"
#include "support/samples.hpp"

using namespace roughly;
using namespace support;

namespace {

constexpr std::size_t universe = 200;
using Counts = std::array<std::uint64_t, universe>;

std::uint64_t total_of(const Counts& counts) { return std::reduce(counts.begin(), counts.end()); }

template <class Sketch>
struct Mirrored {
  Sketch sketch;
  Counts counts{};

  void insert(std::size_t key) {
    if constexpr (requires { sketch.fingerprint_bits(); }) {
      counts[key] += sketch.try_insert(key) ? 1U : 0U;
    } else {
      sketch.insert(item_for<Sketch>(key));
      ++counts[key];
    }
  }

  void erase(std::size_t key) {
    if constexpr (requires { sketch.erase(key); }) {
      if (counts[key] > 0) {
        REQUIRE(sketch.erase(key));
        --counts[key];
      }
    }
  }

  void merge(const Mirrored& other) {
    if (total_of(counts) < 1'000'000 && sketch.try_merge(other.sketch)) {
      std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
    }
  }
};

template <class Sketch>
void take_step(Mirrored<Sketch>& mine, Mirrored<Sketch>& other, Random& random) {
  const std::size_t choice = random.below(40);
  if (choice < 28) {
    for (std::size_t count = random.below(30); count > 0; --count) {
      const auto key = static_cast<std::size_t>(random.skewed(10) % universe);
      choice < 18 ? mine.insert(key) : mine.erase(key);
    }
  } else if (choice < 32) {
    mine.merge(choice == 28 ? mine : other);
  } else if (choice < 36) {
    mine.sketch = deserialize<Sketch>(serialize(mine.sketch));
  } else if (choice == 36) {
    mine = other;
  } else if (choice == 37) {
    mine = std::move(other);
    other.counts = {};
  } else {
    mine.sketch.clear();
    mine.counts = {};
  }
}

/// `holds(sketch, counts, key)` must be true for every key after every step.
template <class Sketch, class Holds>
void run_sequence(const Sketch& blank, std::size_t keys_to_ask, Holds holds) {
  Random random(1);
  std::array<Mirrored<Sketch>, 2> pair{{{blank}, {blank}}};
  for (int step = 0; step < 2000; ++step) {
    const std::size_t side = random.below(2);
    take_step(pair[side], pair[1 - side], random);
    std::size_t broken = 0;
    for (std::size_t asked = 0; asked < keys_to_ask; ++asked) {
      const std::size_t key = (asked + (7 * static_cast<std::size_t>(step))) % universe;
      broken += holds(pair[side].sketch, pair[side].counts, key) ? 0U : 1U;
    }
    CAPTURE(Sketch::kind, step);
    REQUIRE(broken == 0);
  }
}

constexpr auto keeps_members = [](const auto& filter, const Counts& counts, std::size_t key) {
  return counts[key] == 0 || filter.contains(key);
};

constexpr auto keeps_bounds = [](const auto& sketch, const Counts& counts, std::size_t key) {
  const auto [lower, upper] = sketch.bounds(key);
  constexpr bool lower_is_certain = requires { sketch.top(); };
  return counts[key] <= upper && (!lower_is_certain || lower <= counts[key]) &&
         sketch.total() == total_of(counts);
};

/// For sketches whose state follows from the set of keys alone.
constexpr auto equals_a_new_one = []<class Sketch>(const Sketch& sketch, const Counts& counts, std::size_t) {
  Sketch rebuilt(sketch.options());
  for (std::size_t key = 0; key < universe; ++key) {
    if (counts[key] > 0) {
      rebuilt.insert(key);
    }
  }
  return sketch == rebuilt && sketch.empty() == (total_of(counts) == 0);
};

}  // namespace

TEST_CASE("No sequence of operations makes a filter lose a key") {
  run_sequence(BloomFilter<Key>({.capacity = 100}), 1, equals_a_new_one);
  run_sequence(CountingBloomFilter<Key>({.capacity = 20, .false_positive_rate = 1e-4}), universe,
               [](const auto& filter, const Counts& counts, std::size_t key) {
                 return keeps_members(filter, counts, key) &&
                        filter.count(key) >= std::min<std::uint64_t>(counts[key], 15);
               });
  for (const double rate : {0.1, 1e-3, 1e-6}) {
    run_sequence(CuckooFilter<Key>({.capacity = 20, .false_positive_rate = rate}), 50,
                 [](const auto& filter, const Counts& counts, std::size_t key) {
                   return keeps_members(filter, counts, key) && filter.size() == total_of(counts);
                 });
  }
}

TEST_CASE("After any sequence of operations, a sketch of a set is that of its keys") {
  run_sequence(HyperLogLog<Key>({.precision = 8}), 1, equals_a_new_one);
  run_sequence(ExaLogLog<Key>({.precision = 4}), 1, equals_a_new_one);
  run_sequence(MinHash<Key>({.size = 13}), 1, equals_a_new_one);
}

TEST_CASE("After any sequence of operations, counts are within their bounds") {
  run_sequence(NarrowCountMinSketch({.width = 16, .depth = 2}), 50, keeps_bounds);
  run_sequence(NarrowCountMinSketch({.width = 16, .depth = 2, .conservative = true}), 50, keeps_bounds);
  run_sequence(TopK<Key>({.k = 3, .capacity = 9}), 50, keeps_bounds);
}

TEST_CASE("After any sequence of operations, a t-digest of few distinct values is exact") {
  run_sequence(TDigest<double>({.compression = universe}), 2,
               [](const auto& digest, const Counts& counts, std::size_t key) {
                 const auto below = std::reduce(counts.data(), counts.data() + key + 1);
                 const auto total = static_cast<double>(total_of(counts));
                 return digest.total() == total && (total == 0 || digest.cdf(static_cast<double>(key)) ==
                                                                      static_cast<double>(below) / total);
               });
}
