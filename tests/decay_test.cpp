#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "roughly/count_min_sketch.hpp"
#include "roughly/sliding_window.hpp"
#include "roughly/top_k.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

using namespace roughly;
using namespace support;

namespace {

using Counts = CountMinSketch<std::uint64_t>;
using Top = TopK<std::uint64_t>;

std::uint64_t whole_part(double count) { return static_cast<std::uint64_t>(count); }

}  // namespace

TEMPLATE_TEST_CASE("A slow decay loses no occurrence, whether it is inserted or merged in", "", Counts, Top) {
  const bool by_merge = GENERATE(false, true);
  const TestType one = laws::filled(TestType(), numbers(1, 7));
  TestType sketch;
  double truth = 0;
  for (int period = 0; period < 400; ++period) {
    by_merge ? sketch.merge(one) : sketch.insert(7);
    sketch.decay(0.99);
    truth = (truth + 1) * 0.99;
    // Each decay rounds off less than 2^-16, and 100 of those are far below this margin.
    REQUIRE((sketch.estimate(7) >= whole_part(truth) && sketch.estimate(7) <= whole_part(truth + 0.01)));
    REQUIRE(static_cast<double>(sketch.bounds(7).lower) <= truth);
    REQUIRE_THAT(static_cast<double>(sketch.bounds(7).upper), WithinAbs(truth + 0.51, 0.51));
  }
  CHECK((sketch.total() == 97 && laws::identical(deserialize<TestType>(serialize(sketch)), sketch)));
  CHECK(laws::merged(one, sketch).estimate(7) == 98);
  std::vector<std::uint64_t> counts(100);
  sketch.estimate_many(numbers(100), counts);
  CHECK((counts[7] == 97 && counts[8] == 0));
  sketch.insert_many(std::vector<std::uint64_t>(100, 7));
  CHECK(sketch.estimate(7) == 197);
}

TEMPLATE_TEST_CASE("Decay to whole counts leaves the sketch of those counts", "", Counts, Top) {
  TestType sketch;
  TestType expected;
  sketch.insert(1, 12);
  expected.insert(1, 3);
  sketch.decay(1);
  sketch.decay(0.25);
  CHECK(laws::identical(sketch, expected));
  throws<std::invalid_argument>("factor is 1.5", [&] { sketch.decay(1.5); });
  sketch.decay(0.3);
  sketch.decay(0);
  CHECK(laws::identical(sketch, TestType()));
}

TEMPLATE_TEST_CASE("Fractions give way to counts that need all 64 bits", "", Counts, Top) {
  constexpr std::uint64_t huge = std::uint64_t{1} << 63;
  TestType sketch;
  sketch.insert(1, 5);
  sketch.decay(0.5);
  TestType heavy;
  heavy.insert(2, huge);
  TestType inserted = sketch;
  inserted.insert(2, huge);
  for (const TestType& sum : {inserted, laws::merged(sketch, heavy), laws::merged(heavy, sketch)}) {
    CHECK((sum.estimate(1) == 2 && sum.bounds(1).upper == 3 && sum.estimate(2) == huge &&
           sum.total() == huge + 2));
  }
}

TEST_CASE("Narrow counters round down, and the upper bound allows for it") {
  CountMinSketch<int, Hash<int>, std::uint32_t> sketch;
  sketch.insert(1, 1001);
  double truth = 1001;
  for (int step = 0; step < 60; ++step) {
    sketch.decay(0.9);
    truth *= 0.9;
    REQUIRE(static_cast<double>(sketch.estimate(1)) <= truth);
    REQUIRE_THAT(static_cast<double>(sketch.bounds(1).upper), WithinAbs(truth + 5.5, 5.5));
  }
}

TEST_CASE("A TopK that decayed while small finds as many top keys as one that never did") {
  Random random(2);
  Top plain({.k = 20, .capacity = 40});
  Top decayed = plain;
  decayed.insert(0);
  decayed.decay(0.9);
  for (int step = 0; step < 200'000; ++step) {
    const std::uint64_t key = random.skewed(18);
    plain.insert(key);
    decayed.insert(key);
  }
  const auto found = [](const Top& sketch) {
    return std::ranges::count_if(sketch.top(), [](const Top::Item& item) { return item.key < 16; });
  };
  CHECK((found(plain) == 16 && found(decayed) == 16));
}

TEST_CASE("A window of TopKs estimates a batch as it does each key") {
  SlidingWindow window(Top(), 2);
  window.insert(3U, 4);
  window.advance();
  window.insert(3U);
  std::vector<std::uint64_t> counts(50);
  window.estimate_many(numbers(50), counts);
  CHECK((counts[3] == 5 && counts[4] == 0));
}

TEST_CASE("Light keys do not displace the heavy ones of two decayed TopKs that were merged") {
  Top sum;
  Top other;
  for (std::uint64_t key = 0; key < 60; ++key) {
    sum.insert(key, 1001);
    other.insert(100 + key, 1001);
  }
  sum.decay(0.5);
  other.decay(0.5);
  sum.merge(other);
  sum.insert_many(numbers(100, 1000), std::vector(100, 4));
  CHECK(std::ranges::count_if(sum.top(100), [](const Top::Item& item) { return item.key < 1000; }) >= 95);
}
