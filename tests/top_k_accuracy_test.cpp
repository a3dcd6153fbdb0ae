// How near a TopK's answers are to the exact counts, in streams of more keys than it has room for.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "roughly/top_k.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

using namespace roughly;
using namespace support;

namespace {

using Numbers = TopK<std::uint64_t>;
using Counts = std::map<std::uint64_t, std::uint64_t>;

/// Keys 0 to 4 have 0.6% of this stream each, and the others hardly repeat. That is too little for a table of
/// 20 to be sure of them, so only its guards can find them.
std::vector<std::uint64_t> needles_in_a_haystack(std::size_t length, Random& random) {
  std::vector<std::uint64_t> keys(length);
  std::ranges::generate(keys, [&] { return random.below(100) < 3 ? random.below(5) : random.bits(); });
  return keys;
}

std::ptrdiff_t needles_found(const Numbers& sketch) {
  return std::ranges::count_if(sketch.top(5), [](const Numbers::Item& item) { return item.key < 5; });
}

/// Feeds the sketch and the exact counts a skewed stream whose heavy keys start at `first`.
void feed(Numbers& sketch, Counts& truth, Random& random, std::uint64_t first, std::uint64_t heaviest) {
  for (int step = 0; step < 3000; ++step) {
    const std::uint64_t key = first + random.skewed(11);
    const std::uint64_t weight = 1 + (random.bits() % heaviest);
    sketch.insert(key, weight);
    truth[key] += weight;
  }
}

void check_guarantees(const Numbers& sketch, const Counts& truth) {
  const auto candidates = sketch.top(sketch.capacity());
  const std::uint64_t share = sketch.total() / sketch.capacity();
  std::uint64_t total = 0;
  std::size_t broken_bounds = 0;
  std::size_t missing = 0;
  for (const auto& [key, count] : truth) {
    const auto [lower, upper] = sketch.bounds(key);
    broken_bounds += lower > count || count > upper || upper - lower > share ? 1U : 0U;
    missing += count > share && std::ranges::count(candidates, key, &Numbers::Item::key) != 1 ? 1U : 0U;
    total += count;
  }
  CHECK(broken_bounds == 0);
  CHECK(missing == 0);
  CHECK(total == sketch.total());
  CHECK(std::ranges::is_sorted(candidates, std::greater(), &Numbers::Item::estimate));
  CHECK(std::ranges::all_of(candidates, [&](const auto& item) {
    return sketch.bounds(item.key) == Interval<std::uint64_t>{item.lower, item.upper} &&
           item.lower <= item.estimate && item.estimate <= item.upper;
  }));
  CHECK((deserialize<Numbers>(serialize(sketch)) == sketch));
}

}  // namespace

TEST_CASE("Bounds always hold and heavy keys are candidates, also after merges", "[statistical]") {
  const auto capacity = GENERATE(1U, 2U, 7U, 64U, 300U);
  // The larger weights overflow counters of 16 and 32 bits.
  const auto heaviest = GENERATE(as<std::uint64_t>(), 1, 3000, std::uint64_t{1} << 33);
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    CAPTURE(capacity, heaviest, seed);
    Random random(seed);
    const Numbers blank({.k = 1, .capacity = capacity, .seed = seed});
    Numbers sum = blank;
    Counts all;
    for (std::uint64_t part = 0; part < 4; ++part) {
      Numbers sketch = blank;
      feed(sketch, all, random, part * seed, heaviest);
      sum.merge(sketch);
      check_guarantees(sum, all);
      feed(sum, all, random, part * 100, heaviest);
      check_guarantees(sum, all);
    }
  }
}

TEST_CASE("A TopK finds the true top of a skewed stream", "[statistical]") {
  Random random(GENERATE(1U, 2U, 3U));
  Numbers sketch({.k = 8});
  for (int step = 0; step < 200'000; ++step) {
    sketch.insert(random.skewed(20));
  }
  const auto top = sketch.top();
  CHECK(top.size() == 8);
  CHECK(std::ranges::all_of(top, [](const auto& item) { return item.key < 8; }));
}

TEST_CASE("Merging many short lists into a full TopK keeps its guarantees") {
  Random random(5);
  Numbers sketch({.k = 5, .capacity = 40});
  Counts truth;
  feed(sketch, truth, random, 0, 3);
  for (int part = 0; part < 500; ++part) {
    Numbers list(sketch.options());
    for (std::size_t keys = 1 + random.below(20); keys > 0; --keys) {
      const std::uint64_t key = 100 + random.skewed(9);
      const std::uint64_t weight = 1 + random.below(9);
      list.insert(key, weight);
      truth[key] += weight;
    }
    sketch.merge(list);
  }
  check_guarantees(sketch, truth);
}

TEST_CASE("A TopK finds the same top at any scale of the weights") {
  const auto scale = GENERATE(as<std::uint64_t>(), 1, 977, 100'000, 3'000'000'000'019);
  const auto parts = GENERATE(as<std::size_t>(), 1, 20);
  const double factor = GENERATE(1.0, 0.95);
  CAPTURE(scale, parts, factor);
  Random random(7);
  const auto keys = needles_in_a_haystack(20'000, random);
  const std::vector weights(1000, scale);
  Numbers sketch({.k = 5, .capacity = 20});
  for (std::size_t first = 0; first < keys.size(); first += weights.size()) {
    Numbers part(sketch.options());
    (parts == 1 ? sketch : part).insert_many(std::span(keys).subspan(first, weights.size()), weights);
    sketch.merge(part);
    sketch.decay(factor);
  }
  CHECK(needles_found(sketch) == 5);
  CHECK(laws::identical(deserialize<Numbers>(serialize(sketch)), sketch));
}

TEST_CASE("A TopK finds the top among weights of mixed scales, and a loaded copy goes on alike") {
  enum Mix { interleaved, heavy_first, light_first, every_magnitude };
  const Mix mix = GENERATE(interleaved, heavy_first, light_first, every_magnitude);
  CAPTURE(mix);
  Random random(8);
  const auto keys = needles_in_a_haystack(60'000, random);
  std::vector<std::uint64_t> weights;
  Counts truth;
  for (const std::uint64_t key : keys) {
    const bool is_early = weights.size() < keys.size() / 2;
    const bool is_heavy = mix == interleaved ? random.below(2) == 0 : is_early == (mix == heavy_first);
    weights.push_back(mix == every_magnitude ? std::uint64_t{1} << (8 * random.below(4))
                      : is_heavy             ? 1'000'003
                                             : 1);
    truth[key] += weights.back();
  }
  constexpr std::size_t head = 10'000;
  Numbers sketch({.k = 5, .capacity = 20});
  sketch.insert_many(std::span(keys).first(head), std::span(weights).first(head));
  auto loaded = deserialize<Numbers>(serialize(sketch));
  sketch.insert_many(std::span(keys).subspan(head), std::span(weights).subspan(head));
  for (std::size_t index = head; index < keys.size(); ++index) {
    loaded.insert(keys[index], weights[index]);
  }
  CHECK(needles_found(sketch) == 5);
  CHECK(laws::identical(loaded, sketch));
  check_guarantees(sketch, truth);
}

TEST_CASE("Light keys do not displace candidates that are far heavier") {
  Numbers sketch({.k = 10, .capacity = 10});
  sketch.insert_many(numbers(10), std::vector(10, std::uint64_t{1} << 40));
  sketch.insert(99);
  sketch.insert_many(numbers(2000, 100), std::vector(2000, 500'000));
  for (const Numbers::Item& item : sketch.top()) {
    CHECK(item.key < 10);
  }
  // No guard can hold more than all the light keys together.
  CHECK(sketch.bounds(99).upper <= std::uint64_t{2000} * 500'000);
}

TEST_CASE("Bounds hold when a light weight makes the guards take finer steps") {
  constexpr std::uint64_t heavy = std::uint64_t{1} << 40;
  Numbers sketch({.k = 2, .capacity = 2});
  Counts truth;
  const auto insert = [&](std::uint64_t key, std::uint64_t weight) {
    sketch.insert(key, weight);
    truth[key] += weight;
  };
  insert(0, heavy);
  insert(1, heavy);
  // One heavy key for each guard brings them all up to the floor, and then the candidates leave that behind.
  for (std::uint64_t key = 2; key < 1000; ++key) {
    if (sketch.bounds(key).upper < heavy / 2) {
      insert(key, heavy - sketch.bounds(key).upper);
    }
  }
  insert(0, heavy / 1024);
  insert(1, heavy / 1024);
  insert(2, GENERATE(std::uint64_t{1}, std::uint64_t{20'000}, std::uint64_t{1} << 20));
  check_guarantees(sketch, truth);
}

TEST_CASE("Estimates are near the truth after many shards are merged") {
  Random random(9);
  Numbers sum({.k = 4, .capacity = 30});
  std::vector<double> truth(4);
  for (int shard = 0; shard < 600; ++shard) {
    Numbers part(sum.options());
    for (int step = 0; step < 100; ++step) {
      const std::uint64_t key = random.below(100) < 6 ? random.below(4) : random.bits();
      part.insert(key);
      if (key < truth.size()) {
        ++truth[static_cast<std::size_t>(key)];
      }
    }
    sum.merge(part);
  }
  for (std::size_t key = 0; key < truth.size(); ++key) {
    const auto [lower, upper] = sum.bounds(key);
    // Other keys put a Poisson count into the key's guard, whose mean is at most the total over the 720
    // guards.
    const double margin = 4.5 * std::sqrt(static_cast<double>(sum.total()) / 720);
    CHECK_THAT(static_cast<double>(sum.estimate(key)), WithinAbs(truth[key], margin));
    // The middle of the bounds would not pass.
    CHECK(truth[key] - (static_cast<double>(lower + upper) / 2) > margin);
  }
}

TEST_CASE("Keys that occur once do not get the counts of their guards") {
  Numbers sketch({.k = 10, .capacity = 10});
  sketch.insert_many(numbers(50'000));
  for (const Numbers::Item& item : sketch.top()) {
    CHECK(item.upper > 200);
    // A guard is ahead of the mean by at most 4.5 times the root of its count, and the square of that lead
    // over the count is what an estimate may gain.
    CHECK(item.estimate <= 1 + 21);
    CHECK(item.estimate == sketch.estimate(item.key));
  }
}
