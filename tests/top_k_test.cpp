#include "roughly/top_k.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

using namespace roughly;
using namespace support;

namespace {

using Numbers = TopK<std::uint64_t>;
using Words = TopK<std::string>;
using Counts = std::map<std::uint64_t, std::uint64_t>;
constexpr std::uint64_t max64 = ~std::uint64_t{0};

struct Endpoint {
  std::uint32_t address = 0;
  std::uint16_t port = 0;
};

auto roughly_key(const Endpoint& endpoint) { return std::tie(endpoint.address, endpoint.port); }

struct Colliding {
  std::size_t operator()(std::uint64_t key) const { return key % 2; }
};

std::string ranking(const Words& sketch) {
  std::string keys;
  for (const auto& item : sketch.top()) {
    keys += item.key;
  }
  return keys;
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
  CHECK((total == sketch.total() &&
         std::ranges::is_sorted(candidates, std::greater(), &Numbers::Item::estimate)));
  CHECK(std::ranges::all_of(candidates, [&](const auto& item) {
    return sketch.bounds(item.key) == Interval<std::uint64_t>{item.lower, item.upper} &&
           item.lower <= item.estimate && item.estimate <= item.upper;
  }));
  CHECK((deserialize<Numbers>(serialize(sketch)) == sketch));
}

}  // namespace

template <>
struct roughly::KeyCodec<Endpoint> {
  static void write(Writer& out, const Endpoint& key) {
    out.write(key.address);
    out.write(key.port);
  }
  static Endpoint read(Reader& in) { return {in.read<std::uint32_t>(), in.read<std::uint16_t>()}; }
};

TEST_CASE("A TopK obeys the laws, full or not") {
  Random random(1);
  std::vector<std::string> keys(3000);
  std::ranges::generate(keys, [&] { return words(1, random.skewed(9))[0]; });
  const Words blank({.k = 5, .capacity = GENERATE(5U, 40U, 600U)});
  laws::check_all(blank, keys);
  laws::refuses_to_merge(blank, Words({.k = 5, .capacity = 41}), keys);
  laws::refuses_to_merge(blank, Words({.k = 5, .capacity = blank.capacity(), .seed = 1}), keys);
}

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
  CHECK((top.size() == 8 && std::ranges::all_of(top, [](const auto& item) { return item.key < 8; })));
}

TEST_CASE("Counts are exact while the distinct keys fit, also across a merge") {
  Numbers low({.k = 3, .capacity = 50});
  Numbers high = low;
  for (const std::uint64_t key : numbers(40)) {
    low.insert(key, key + 1);
    high.insert(key + 10, 100);
  }
  low.merge(high);
  for (const std::uint64_t key : numbers(60)) {
    const std::uint64_t count = (key < 40 ? key + 1 : 0) + (key >= 10 && key < 50 ? 100 : 0);
    CHECK(low.bounds(key) == Interval<std::uint64_t>{count, count});
  }
  CHECK(low.top() ==
        std::vector<Numbers::Item>{{39, 140, 140, 140}, {38, 139, 139, 139}, {37, 138, 138, 138}});
}

TEST_CASE("The heaviest key comes first, also when it comes last") {
  Words sketch({.k = 4, .capacity = 4});
  sketch.insert_many(std::vector<std::string_view>{"A", "B", "C"}, std::vector{8, 6, 5});
  sketch.insert("D", 10);
  CHECK(ranking(sketch) == "DABC");
  sketch.insert("E", 11);
  CHECK(ranking(sketch) == "EDAB");
  CHECK((sketch.bounds("C").upper >= 5 && sketch.estimate("C") == 0 && sketch.total() == 40));
}

TEST_CASE("Keys with equal hashes are counted apart") {
  TopK<std::uint64_t, Colliding> sketch({.k = 30, .capacity = 30});
  sketch.insert_many(numbers(30), numbers(30, 1));
  sketch.insert(100, 1000);
  CHECK((sketch.estimate(100) == 1000 && sketch.estimate(0) == 0));
  CHECK(std::ranges::all_of(numbers(29, 1), [&](auto key) { return sketch.estimate(key) == key + 1; }));
}

TEST_CASE("A TopK's counts stop at 2^64 - 1, and a negative weight is refused") {
  Numbers sketch({.k = 2, .capacity = 2});
  sketch.insert(9, 0);
  throws<std::invalid_argument>("weight is -1", [&] { sketch.insert(1, -1); });
  CHECK(sketch.empty());
  sketch.insert(1, max64 - 1);
  CHECK_FALSE(sketch.saturated());
  sketch.insert_many(std::vector<std::uint64_t>{1, 1, 2, 3});
  sketch.merge(sketch);
  CHECK((sketch.saturated() && sketch.total() == max64 && sketch.bounds(1).lower == max64));
  CHECK((sketch.bounds(3).upper >= 2 && deserialize<Numbers>(serialize(sketch)) == sketch));
}

TEST_CASE("After decay a TopK's bounds hold, and it behaves as a loaded copy does") {
  Random random(1);
  Numbers sketch({.k = 3, .capacity = GENERATE(8U, 40U, 100U)});
  std::vector<double> truth(64);
  for (int round = 0; round < 30; ++round) {
    auto loaded = deserialize<Numbers>(serialize(sketch));
    for (int step = 0; step < 200; ++step) {
      const auto key = static_cast<std::size_t>(random.skewed(6));
      sketch.insert(key);
      loaded.insert(key);
      ++truth[key];
    }
    REQUIRE((loaded == sketch));
    sketch.decay(0.75);
    for (std::size_t key = 0; key < truth.size(); ++key) {
      const auto [lower, upper] = sketch.bounds(key);
      truth[key] *= 0.75;
      REQUIRE((static_cast<double>(lower) <= truth[key] && truth[key] <= static_cast<double>(upper)));
    }
  }
  CHECK((sketch.total() <= 600 && deserialize<Numbers>(serialize(sketch)) == sketch));
}

TEST_CASE("A TopK starts small, counts its keys' memory, and stays bounded") {
  Words sketch({.k = 10, .capacity = 100});
  CHECK((sketch.memory_bytes() < 400 && sketch.k() == 10 && sketch.capacity() == 100));
  sketch.insert_many(words(20'000));
  const std::size_t memory = sketch.memory_bytes();
  CHECK(memory < 20'000);
  sketch.insert(std::string(50'000, 'x'), 1000);
  CHECK(sketch.memory_bytes() > memory + 49'000);
}

TEST_CASE("Keys of a user's type are saved through their KeyCodec") {
  TopK<Endpoint> sketch;
  sketch.insert({1, 80}, 5);
  sketch.insert({1, 443}, 7);
  const auto top = deserialize<TopK<Endpoint>>(serialize(sketch)).top();
  REQUIRE(top.size() == 2);
  CHECK((top[0].key.port == 443 && top[0].estimate == 7 && top[1].key.address == 1));
}

TEST_CASE("A TopK refuses impossible fields under a valid checksum") {
  const Image image = serialize(laws::filled(Numbers({.k = 2, .capacity = 3}), numbers(2)));
  refuses<Numbers>("out of range", patched(image, state_offset, std::uint32_t{4}));
  refuses<Numbers>("total", patched(image, state_offset + 8, std::uint64_t{3}));
  refuses<Numbers>("more than the capacity", patched(image, state_offset + 25, std::uint32_t{4}));
  refuses<Numbers>("out of order", patched(image, state_offset + 29, std::uint64_t{2}));
  refuses<Numbers>("twice", patched(image, state_offset + 45, std::uint64_t{1}));
  refuses<Numbers>("total", patched(serialize(Numbers()), state_offset + 8, std::uint64_t{1}));
  const Image text = serialize(laws::filled(Words(), words(1)));
  refuses<Words>("cut short", patched(text, state_offset + 45, max64));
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

TEST_CASE("A TopK's weighted batches and batch estimates are those of a loop") {
  Random random(6);
  const Numbers blank({.capacity = GENERATE(20U, 9000U)});  // The second is large enough to prefetch.
  std::vector<std::uint64_t> keys(60'000);
  std::vector<std::uint64_t> weights(keys.size());
  Numbers looped = blank;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    looped.insert(keys[i] = random.skewed(20), weights[i] = i == 59'000 ? max64 / 4 : random.below(50));
  }
  Numbers batched = blank;
  batched.insert_many(keys, weights);
  CHECK(laws::identical(batched, looped));
  std::vector<std::uint64_t> counts(keys.size());
  batched.estimate_many(keys, counts);
  CHECK(std::ranges::equal(counts, keys, {}, {}, [&](std::uint64_t key) { return looped.estimate(key); }));
}
