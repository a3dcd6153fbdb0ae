#include "roughly/count_min_sketch.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"
#include "support/statistics.hpp"

using namespace roughly;
using namespace support;

namespace {

using Sketch = CountMinSketch<std::uint64_t>;
using Narrow = CountMinSketch<std::uint64_t, Hash<std::uint64_t>, std::uint32_t>;
constexpr std::uint64_t max32 = 0xffff'ffff;
constexpr std::uint64_t max64 = ~std::uint64_t{0};

}  // namespace

TEMPLATE_TEST_CASE("A count-min sketch obeys the laws", "", Sketch, Narrow) {
  const auto keys = numbers(1500);
  const bool conservative = GENERATE(false, true);
  const TestType blank({.width = GENERATE(37U, 70'001U), .depth = 3, .conservative = conservative});
  laws::check_all(blank, keys, {.order_free = !conservative});
  const std::size_t width = blank.width();
  laws::refuses_to_merge(blank, TestType({.width = 38, .depth = 3, .conservative = conservative}), keys);
  laws::refuses_to_merge(blank, TestType({.width = width, .depth = 4, .conservative = conservative}), keys);
  laws::refuses_to_merge(blank, TestType({.width = width, .depth = 3, .conservative = !conservative}), keys);

  TestType sketch = laws::filled(blank, keys);
  std::vector<std::uint64_t> counts(3000);
  sketch.estimate_many(numbers(3000), counts);
  CHECK(std::ranges::equal(counts, numbers(3000), {}, {}, [&](auto key) { return sketch.estimate(key); }));
  const TestType taken = std::move(sketch);
  sketch.estimate_many(numbers(3000), counts);
  CHECK(std::ranges::count(counts, 0U) == 3000);
  CHECK(sketch.estimate(1) == 0);
  CHECK(sketch.total() == 0);
}

TEST_CASE("Width and depth follow from error and confidence") {
  const Sketch sketch({.error = 0.001, .confidence = 0.99});
  CHECK(sketch.width() == 2719);
  CHECK(sketch.depth() == 5);
  CHECK((sketch == Sketch()));
  CHECK(sketch.error() <= 0.001);
  CHECK(sketch.confidence() >= 0.99);
  CHECK(sketch.options().error == 0.001);
  CHECK(Sketch({.error = 0.1, .confidence = 0.999}).depth() == 7);
  CHECK(Sketch({.error = 0.9, .confidence = 1e-300}).depth() == 1);
  const Sketch sized({.width = 2000, .depth = 6, .conservative = true, .seed = 4});
  CHECK(sized.width() == 2000);
  CHECK(sized.depth() == 6);
  CHECK((Sketch(sized.options()) == sized));
}

TEST_CASE("The accuracy that a count-min sketch delivers is what was asked for, to the last bit") {
  CHECK(Sketch({.error = std::numbers::e / 1024}).width() == 1024);
  CHECK(Sketch({.error = std::nextafter(std::numbers::e / 1024, 0.0)}).width() == 1025);
  CHECK(Sketch({.error = 0.5, .confidence = std::nextafter(1.0, 0.0)}).depth() == 37);
  throws<std::length_error>("error is", [] { Sketch({.error = 1e-300}); });
}

TEST_CASE("A batch of estimates is never cut to fit its results") {
  Narrow sketch;
  sketch.insert(1, 3'000'000'001);
  const auto keys = numbers(GENERATE(2U, 100U));
  std::vector<std::uint32_t> fitting(keys.size());
  sketch.estimate_many(keys, fitting);
  CHECK(fitting[1] == 3'000'000'001);
  std::vector<std::int32_t> too_narrow(keys.size());
  throws<std::invalid_argument>("3000000001", [&] { sketch.estimate_many(keys, too_narrow); });
}

// The worst stream has heavy keys that each pass error * total alone. An absent key then fails in a row when
// it meets one of them, and with independent rows its chance to fail in all is that chance to their number.
TEST_CASE("Estimates fail as often as independent rows predict, and within the confidence", "[statistical]") {
  for_each_key_pattern(2019, []<class Key>(const std::vector<Key>& keys) {
    constexpr std::size_t heavy = 19;
    for (const double confidence : {0.6, 0.9, 0.99}) {
      const CountMinSketch<Key> model({.error = 0.05, .confidence = confidence});
      const double in_one_row = 1 - std::pow(1 - (1.0 / static_cast<double>(model.width())), heavy);
      const double predicted = std::pow(in_one_row, static_cast<double>(model.depth()));
      Errors errors;
      for (std::uint64_t seed = 0; seed < 400; ++seed) {
        CountMinSketch<Key> sketch({.error = 0.05, .confidence = confidence, .seed = seed});
        std::for_each_n(keys.begin(), heavy, [&](const Key& key) { sketch.insert(key, 1000); });
        const auto failures = std::count_if(keys.begin() + heavy, keys.end(), [&](const Key& key) {
          return static_cast<double>(sketch.estimate(key)) > 0.05 * static_cast<double>(sketch.total());
        });
        errors.add((static_cast<double>(failures) / 2000) - predicted);
      }
      CAPTURE(confidence, predicted, keys[1]);
      CHECK(std::abs(errors.bias()) < errors.bias_margin());
      CHECK(predicted + errors.bias() < 1 - confidence);
    }
  });
}

TEST_CASE("Estimates are never under, bounds hold, and conservative update is closer", "[statistical]") {
  Random random(1);
  Sketch plain({.error = 0.01, .confidence = 0.9});
  Sketch conservative({.error = 0.01, .confidence = 0.9, .conservative = true});
  std::vector<std::uint64_t> truth(4096);
  for (int step = 0; step < 50'000; ++step) {
    const std::uint64_t key = random.skewed(12);
    const std::size_t weight = random.below(4);
    plain.insert(key, weight);
    conservative.insert(key, weight);
    truth[key] += weight;
  }
  double misses = 0;
  std::size_t closer = 0;
  for (std::uint64_t key = 0; key < truth.size(); ++key) {
    REQUIRE(truth[key] <= conservative.estimate(key));
    REQUIRE(conservative.estimate(key) <= plain.estimate(key));
    REQUIRE(plain.bounds(key).upper == plain.estimate(key));
    misses += plain.bounds(key).lower > truth[key] ? 1 : 0;
    closer += conservative.estimate(key) < plain.estimate(key) ? 1U : 0U;
  }
  CHECK(deviations(misses, 0.1 * 4096) < tolerance);
  CHECK(closer > 2048);
  const double allowance = std::ceil(plain.error() * static_cast<double>(plain.total()));
  CHECK(static_cast<double>(plain.estimate(0) - plain.bounds(0).lower) == allowance);
}

TEST_CASE("Counts pass 32 bits, and narrow counters stop at their maximum and say so") {
  const bool conservative = GENERATE(false, true);
  Sketch wide({.conservative = conservative});
  wide.insert(7, max32);
  wide.insert(7);
  CHECK(wide.estimate(7) == max32 + 1);
  CHECK_FALSE(wide.saturated());

  Narrow almost({.conservative = conservative});
  almost.insert(7, max32 - 1);
  CHECK_FALSE(almost.saturated());
  Narrow batched = almost;
  batched.insert_many(std::vector<std::uint64_t>(100, 7));
  Narrow heavy({.conservative = conservative});
  heavy.insert(7, max32 + 2);
  for (Narrow narrow :
       {laws::filled(almost, std::vector{7U, 7U}), batched, heavy, laws::merged(almost, almost)}) {
    CHECK(narrow.estimate(7) == max32);
    CHECK(narrow.saturated());
    CHECK(narrow.bounds(7).upper == narrow.total());
    narrow.decay(0.5);
    CHECK(narrow.estimate(7) == max32);
    CHECK((deserialize<Narrow>(serialize(narrow)) == narrow));
  }
}

TEST_CASE("Counts and the total stop at 2^64 - 1") {
  Sketch almost({.conservative = GENERATE(false, true)});
  almost.insert(7, max64 - 1);
  Sketch batched = almost;
  batched.insert_many(std::vector<std::uint64_t>(100, 7));
  for (const Sketch& sketch :
       {laws::filled(almost, std::vector{7U, 7U}), batched, laws::merged(almost, almost)}) {
    CHECK(sketch.estimate(7) == max64);
    CHECK(sketch.total() == max64);
    CHECK(sketch.saturated());
    CHECK(sketch.bounds(7).upper == max64);
    CHECK((deserialize<Sketch>(serialize(sketch)) == sketch));
  }
}

TEST_CASE("A count-min sketch takes weights in batches, and refuses bad ones whole") {
  Sketch sketch;
  sketch.insert(9, 0);
  throws<std::invalid_argument>("weight is -1", [&] { sketch.insert(1, -1); });
  throws<std::invalid_argument>("weight is -2", [&] { sketch.insert_many(numbers(2), std::vector{1, -2}); });
  throws<std::invalid_argument>("weights has 1", [&] { sketch.insert_many(numbers(2), std::vector{1}); });
  CHECK(sketch.empty());
  sketch.insert_many(numbers(2), std::vector{3, 4});
  CHECK(sketch.estimate(0) == 3);
  CHECK(sketch.estimate(1) == 4);
  CHECK(sketch.total() == 7);
}

TEMPLATE_TEST_CASE("A count-min sketch's weighted batch is its loop", "", Sketch, Narrow) {
  Random random(4);
  TestType looped(
      {.width = GENERATE(50U, 70'001U), .depth = GENERATE(2U, 7U), .conservative = GENERATE(false, true)});
  looped.insert(1, 3);
  looped.decay(GENERATE(1.0, 0.7));
  TestType batched = looped;
  std::vector<std::uint64_t> keys(5000);
  std::vector<std::uint64_t> weights(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    looped.insert(keys[i] = random.skewed(12), weights[i] = i == 3000 ? max64 / 8 : random.below(1000));
  }
  batched.insert_many(keys, weights);
  CHECK(laws::identical(batched, looped));
}

TEST_CASE("A count-min sketch refuses impossible fields under a valid checksum") {
  const Image image = serialize(laws::filled(Sketch({.width = 4, .depth = 2}), numbers(10)));
  refuses<Sketch>("error", patched(image, state_offset, 2.0));
  refuses<Sketch>("width", patched(image, state_offset + 16, std::uint32_t{0}));
  refuses<Sketch>("cut short", patched(image, state_offset + 16, ~std::uint32_t{0}));
  refuses<Sketch>("depth", patched(image, state_offset + 20, std::uint32_t{65}));
  refuses<Sketch>("rule", patched(image, state_offset + 24, std::uint8_t{4}));
  refuses<Sketch>("total", patched(image, state_offset + 26, std::uint64_t{9}));
  refuses<Sketch>("total", patched(image, state_offset + 26, std::uint64_t{11}));
  refuses<Sketch>("fraction bits", patched(image, state_offset + 34, std::uint8_t{33}));
  refuses<Sketch>("fraction bits",
                  patched(patched(image, state_offset + 26, max64), state_offset + 34, std::uint8_t{1}));
  Narrow saturated;
  saturated.insert(1, max32);
  refuses<Narrow>("fraction bits", patched(serialize(saturated), state_offset + 34, std::uint8_t{1}));
  refuses<Narrow>("64 bits, not 32", image);
}
