#include "roughly/hyperloglog.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"
#include "support/levels.hpp"
#include "support/statistics.hpp"

using namespace roughly;
using namespace support;
using Hll = HyperLogLog<std::uint64_t>;

#define FOR_EACH_FAMILY(name, tags) \
  TEMPLATE_TEST_CASE(name, tags, registers::HyperLogLog, registers::ExaLogLog, registers::FlajoletMartin)

namespace {

template <class Family, class Key = std::uint64_t>
using Counter = DistinctCounter<Key, Hash<Key>, Family>;

/// The sum of (k + offset)^-power from k = 0, with an integral for its tail.
double hurwitz_zeta(double power, double offset) {
  constexpr int terms = 1000;
  double sum = std::pow(terms - 0.5 + offset, 1 - power) / (power - 1);
  for (int k = 0; k < terms; ++k) {
    sum += std::pow(k + offset, -power);
  }
  return sum;
}

/// A counter as `count` keys would leave it: for each register and rank, a coin says whether a key hit it.
template <class Family>
Counter<Family> simulated(int precision, double count, Random& random) {
  Counter<Family> counter({.precision = precision});
  const int bits = 64 - precision - Family::fraction_bits;
  for (int zeros = 0; zeros <= bits; ++zeros) {
    const double chance = -std::expm1(-std::ldexp(count, bits - 64 - std::min(zeros + 1, bits)));
    const std::uint64_t top = zeros < bits ? std::uint64_t{1} << (63 - zeros) : 0;
    for (std::uint64_t low = 0; low < std::uint64_t{1} << (64 - bits) && chance > 1e-12; ++low) {
      if (chance == 1 || random.share() < chance) {
        counter.insert(Prehashed{top | low});
      }
    }
  }
  return counter;
}

/// The estimates and the bounds of many counters of one size, for one true count.
struct Trials {
  Errors errors;
  double count = 0;
  double misses = 0;

  template <class AnyCounter>
  void add(const AnyCounter& counter, double truth) {
    errors.add((counter.estimate() / truth) - 1);
    const auto [lower, upper] = counter.bounds(0.9);
    misses += truth < lower || truth > upper ? 1 : 0;
    ++count;
  }

  /// The standard error is a limit for many registers, and is off by about 2 / registers before that.
  void check(int precision, double standard_error, bool is_large) const {
    const double registers = std::ldexp(1, precision);
    const double variance = standard_error * standard_error;
    CAPTURE(precision, errors.bias(), errors.mean_square() / variance, misses / count);
    CHECK(std::abs(errors.bias()) <= errors.bias_margin() + ((is_large ? 0.1 : 0.5) / registers));
    CHECK(errors.mean_square() <= (variance * (1 + (4 / registers))) + errors.mean_square_margin());
    CHECK(deviations(misses, 0.1 * count) < tolerance);
    if (is_large) {
      CHECK(errors.mean_square() > variance - errors.mean_square_margin());
      CHECK(deviations(misses, 0.1 * count) > -tolerance);
    }
  }
};

template <class Family, class Key>
void check_growth(const std::vector<Key>& keys, int precision, std::uint64_t seeds) {
  std::vector<std::size_t> counts;
  for (std::size_t count = 1; count <= keys.size(); count += 1 + (count / 2)) {
    counts.push_back(count);
  }
  std::vector<Trials> trials(counts.size());
  const Counter<Family, Key> model({.precision = precision});
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    Counter<Family, Key> counter({.precision = precision, .seed = seed});
    for (std::size_t step = 0, done = 0; step < counts.size(); done = counts[step++]) {
      counter.insert_many(std::span(keys).subspan(done, counts[step] - done));
      trials[step].add(counter, static_cast<double>(counts[step]));
    }
  }
  for (std::size_t step = 0; step < counts.size(); ++step) {
    CAPTURE(counts[step], keys[1]);
    trials[step].check(precision, model.standard_error(), counts[step] >> precision >= 200);
  }
}

/// The most keys that a counter of this precision holds as tokens.
template <class Family>
std::size_t most_tokens(int precision) {
  return (3 * sizeof(typename Family::Register) << precision) / 16;
}

int format_version(const Hll& counter) {
  Writer out;
  counter.write_to(out);
  return out.version();
}

}  // namespace

FOR_EACH_FAMILY("A distinct counter obeys the laws, sparse, dense and in between", "") {
  const Counter<TestType> blank({.precision = GENERATE(4, 9, 14)});
  const auto keys = numbers(GENERATE(90U, 400U, 9000U));
  laws::check_all(blank, keys, {.order_free = true, .idempotent = true});
  laws::refuses_to_merge(blank, Counter<TestType>({.precision = blank.precision(), .seed = 1}), keys);
}

FOR_EACH_FAMILY("The factors of error and bias follow from their formulas", "") {
  const double base = std::exp2(std::exp2(-TestType::fraction_bits));
  const double y = std::pow(base, -TestType::flag_bits) / (base - 1);
  const double zeta2 = hurwitz_zeta(2, 1 + y);
  const double bias = std::log(base) * (1 + (2 * y)) * hurwitz_zeta(3, 1 + y) / (zeta2 * zeta2);
  CHECK_THAT(TestType::error_factor, WithinAbs(std::sqrt(std::log(base) / zeta2), 1e-4));
  CHECK_THAT(TestType::bias_factor, WithinAbs(bias, 1e-4));
}

FOR_EACH_FAMILY("Bias, error and bounds match theory from one key up", "[statistical]") {
  check_growth<TestType>(numbers(8000), 4, 2000);
  check_growth<TestType>(numbers(100'000), 8, 1000);
  for_each_key_pattern(30'000, [](const auto& keys) { check_growth<TestType>(keys, 6, 200); });
}

TEST_CASE("The default HyperLogLog has its 0.81% across the switch to registers", "[statistical]") {
  check_growth<registers::HyperLogLog>(numbers(200'000), 14, 200);
}

FOR_EACH_FAMILY("Bias, error and bounds match theory up to 2^60 keys", "[statistical]") {
  Random random(1);
  const double count = GENERATE(5e9, 1e14, 0x1p60);
  Trials trials;
  for (int trial = 0; trial < 1000; ++trial) {
    trials.add(simulated<TestType>(5, count, random), count);
  }
  CAPTURE(count);
  trials.check(5, Counter<TestType>({.precision = 5}).standard_error(), true);
}

FOR_EACH_FAMILY("Registers as for 5e9 and 1e18 keys give an estimate within three standard errors", "") {
  Random random(2);
  const double count = GENERATE(5e9, 1e18);
  const auto counter = simulated<TestType>(TestType::default_precision, count, random);
  CHECK_THAT(counter.estimate(), WithinRel(count, 3 * counter.standard_error()));
  const auto saturated = simulated<TestType>(4, 1e30, random);
  CHECK(saturated.estimate() == 0x1p64);
  CHECK(deserialize<Counter<TestType>>(serialize(saturated)) == saturated);
}

TEST_CASE("Bounds hold also where tokens collide", "[statistical]") {
  const auto keys = numbers(40'000);
  Trials trials;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    trials.add(laws::filled(Hll({.precision = 18, .seed = seed}), keys), 40'000);
  }
  CHECK(std::abs(trials.errors.bias()) < trials.errors.bias_margin());
  trials.check(18, 1e-4, false);
}

TEST_CASE("The counters have the sizes and errors that are stated") {
  const auto keys = numbers(100'000);
  CHECK_THAT(Hll().standard_error(), WithinAbs(0.0081, 5e-5));
  CHECK(serialized_size(laws::filled(Hll(), keys)) <= 12'400);
  CHECK(serialized_size(Hll()) < 100);
  CHECK(Hll().memory_bytes() < 100);
  const auto ten = laws::filled(Hll(), numbers(10));
  CHECK(serialized_size(ten) < 150);
  CHECK(ten.memory_bytes() < 250);
  CHECK_THAT(ExaLogLog<std::uint64_t>().standard_error(), WithinAbs(0.0076, 5e-5));
  CHECK(serialized_size(laws::filled(ExaLogLog<std::uint64_t>(), keys)) < 8192 + 100);
  CHECK(Hll({.error = 0.01}).precision() == 14);
  CHECK(Hll({.error = 0.0081}).precision() == 14);
  CHECK(Hll({.error = 0.008}).precision() == 15);
  CHECK(Hll({.precision = 24}).options().precision == 24);
}

FOR_EACH_FAMILY("Small sets are counted exactly, odd keys and hashes too", "") {
  CHECK(laws::filled(Counter<TestType, std::string>(), std::array{"a", "", "b", ""}).estimate() == 3);
  Counter<TestType> counter;
  CHECK(counter.estimate() == 0);
  CHECK(counter.bounds() == Interval<double>{0, 0});
  counter.insert(Prehashed{GENERATE(std::uint64_t{0}, ~std::uint64_t{0})});
  CHECK(counter.estimate() == 1);
  CHECK(deserialize<Counter<TestType>>(serialize(counter)) == counter);
  CHECK(laws::filled(counter, numbers(299)).estimate() == 300);
}

FOR_EACH_FAMILY("A merge across precisions equals the whole at the lower one", "") {
  const auto keys = numbers(GENERATE(5U, 60U, 700U, 20'000U));
  const std::size_t split = keys.size() * GENERATE(0U, 1U, 19U, 20U) / 20;
  // Hashes of nearly all zeros have ranks that grow when the precision falls.
  const std::array zeros{Prehashed{0}, Prehashed{1 << 9}, Prehashed{1 << 13}};
  const Counter<TestType> blank({.precision = 6});
  const auto low = laws::filled(blank, std::span(keys).first(split));
  const auto high =
      laws::filled(laws::filled(Counter<TestType>({.precision = 11}), zeros), std::span(keys).subspan(split));
  const auto whole = laws::filled(laws::filled(blank, zeros), keys);
  CAPTURE(keys.size(), split);
  CHECK(laws::identical(laws::merged(low, high), whole));
  CHECK(laws::identical(laws::merged(high, low), whole));
}

FOR_EACH_FAMILY("Ten small counters merged in any order give one image", "") {
  const std::size_t each = GENERATE(30U, 400U);
  std::vector<Counter<TestType>> parts;
  parts.reserve(10);
  for (std::size_t part = 0; part < 10; ++part) {
    parts.push_back(laws::filled(Counter<TestType>(), numbers(2 * each, part * each)));
  }
  const auto whole = laws::filled(Counter<TestType>(), numbers(11 * each));
  Random random(3);
  for (int order = 0; order < 10; ++order) {
    random.shuffle(parts);
    Counter<TestType> sum;
    std::ranges::for_each(parts, [&](const auto& part) { sum.merge(part); });
    CHECK(laws::identical(sum, whole));
    CHECK(sum.estimate() == whole.estimate());
  }
}

FOR_EACH_FAMILY("A long batch, most of which cannot change a register, equals the loop", "") {
  const auto keys = numbers(300'000);
  const Counter<TestType> blank({.precision = GENERATE(4, 10, 20)});
  auto batched = blank;
  batched.insert_many(keys);
  CHECK(batched == laws::filled(blank, keys));
  batched.clear();
  batched.insert_many(std::vector<std::uint64_t>(50'000, 7));
  CHECK(batched.estimate() == 1);
}

FOR_EACH_FAMILY("The count does not fall at the switch to registers, however the keys arrive", "") {
  const int precision = GENERATE(4, 8);
  const std::size_t most = most_tokens<TestType>(precision);
  const auto keys = numbers(most + 6);
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const Counter<TestType> blank({.precision = precision, .seed = seed});
    auto looped = laws::filled(blank, std::span(keys).first(most));
    const auto small = looped;
    for (std::size_t count = most + 1; count <= keys.size(); ++count) {
      CAPTURE(precision, seed, count);
      looped.insert(keys[count - 1]);
      CHECK(looped.estimate() >= small.estimate());

      const auto rest = laws::filled(blank, std::span(keys).subspan(most - 1, count - most + 1));
      auto batched = blank;
      std::vector<std::uint64_t> thrice;
      for (int round = 0; round < 3; ++round) {
        thrice.insert(thrice.end(), keys.data(), keys.data() + count);
      }
      batched.insert_many(thrice);
      for (const auto& other : {laws::merged(small, rest), laws::merged(rest, small), batched,
                                deserialize<Counter<TestType>>(serialize(looped))}) {
        CHECK(laws::identical(other, looped));
        CHECK(other.estimate() == looped.estimate());
      }
    }
  }
}

TEST_CASE(
    "Only a counter whose floor matters needs format 2, and the same registers of format 1 have no floor") {
  const std::size_t most = most_tokens<registers::HyperLogLog>(14);
  int floored = 0;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Hll counter({.seed = seed});
    counter.insert_many(numbers(most + 1));
    CAPTURE(seed, counter.estimate());
    const auto without_floor =
        deserialize<Hll>(patched(serialize(counter), state_offset + 1, std::uint8_t{1}));
    if (without_floor.estimate() < static_cast<double>(most)) {
      ++floored;
      CHECK(format_version(counter) == 2);
      CHECK(format_version(without_floor) == 1);
      CHECK(without_floor != counter);
      CHECK(laws::identical(laws::merged(without_floor, counter), counter));
    }
    counter.insert_many(numbers(most + 150));  // That is 8 standard errors beyond the floor.
    CHECK(format_version(counter) == 1);
  }
  CHECK(floored > 0);
}

TEST_CASE("The floor adds a bias of less than a third of the standard error, and lowers the error",
          "[statistical]") {
  const auto keys = numbers(most_tokens<registers::HyperLogLog>(10) + 1);
  Errors errors;
  for (std::uint64_t seed = 0; seed < 20'000; ++seed) {
    Hll counter({.precision = 10, .seed = seed});
    counter.insert_many(keys);
    errors.add((counter.estimate() / static_cast<double>(keys.size())) - 1);
  }
  const double standard_error = Hll({.precision = 10}).standard_error();
  CHECK(errors.bias() + errors.bias_margin() < standard_error / 3);
  CHECK(errors.mean_square() + errors.mean_square_margin() < standard_error * standard_error / 2);
}

TEST_CASE("A precision that a merge lowered ends with the keys") {
  const Hll blank;
  const auto keys = numbers(GENERATE(0U, 5U, 5000U));
  const Hll coarse = laws::filled(Hll({.precision = 6}), numbers(GENERATE(0U, 5U, 500U)));
  const Hll lowered = laws::merged(laws::filled(blank, keys), coarse);
  REQUIRE(lowered.precision() == 6);
  CHECK(lowered.options().precision == 14);

  Hll cleared = laws::filled(lowered, numbers(100));
  cleared.clear();
  CHECK(laws::identical(cleared, blank));
  CHECK(laws::identical(laws::filled(std::move(cleared), keys), laws::filled(blank, keys)));

  Hll source = lowered;
  Hll target = std::move(source);
  CHECK(laws::identical(source, blank));
  CHECK(laws::identical(target, lowered));
  target.clear();
  CHECK(target.precision() == 14);
}

FOR_EACH_FAMILY("A counter's standard error, given as the option, leads to its precision", "") {
  for (int precision = 4; precision <= 24; ++precision) {
    const double error = Counter<TestType>({.precision = precision}).standard_error();
    CHECK_THAT(error, WithinRel(TestType::error_factor / std::sqrt(std::ldexp(1, precision)), 1e-15));
    CHECK(Counter<TestType>({.error = error}).precision() == precision);
  }
}

TEST_CASE("Memory stays bounded while a counter is asked again and again", "[slow]") {
  Hll counter;
  std::size_t peak = 0;
  double worst = 0;
  for (std::uint64_t done = 0; done < 1'000'000; done += 100) {
    counter.insert_many(numbers(100, done));
    worst = std::max(worst, std::abs((counter.estimate() / static_cast<double>(done + 100)) - 1));
    peak = std::max(peak, counter.memory_bytes());
  }
  CHECK(peak < 16'384 + 200);
  CHECK(worst < tolerance * counter.standard_error());
}

TEST_CASE("A distinct counter refuses impossible fields under a valid checksum") {
  const Image sparse = serialize(laws::filled(Hll({.precision = 6}), numbers(2)));
  refuses<Hll>("precision", patched(sparse, state_offset, std::uint8_t{3}));
  refuses<Hll>("precision", patched(sparse, state_offset, std::uint8_t{25}));
  refuses<Hll>("form", patched(sparse, state_offset + 1, std::uint8_t{6}));
  refuses<Hll>("too many", patched(sparse, state_offset + 2, std::uint32_t{13}));
  refuses<Hll>("token", patched(sparse, state_offset + 6, std::uint32_t{0}));
  refuses<Hll>("token", patched(sparse, state_offset + 10, ~std::uint32_t{0}));
  refuses<Hll>("token", patched(sparse, state_offset + 10, std::uint32_t{1} << 26));
  const Image dense = serialize(laws::filled(Hll({.precision = 4}), numbers(100)));
  refuses<Hll>("cut short", patched(dense, state_offset, std::uint8_t{24}));
  refuses<Hll>("impossible", patched(dense, state_offset + 2, std::uint8_t{62}));
  refuses<Hll>("do not need", patched(dense, state_offset + 1, std::uint8_t{2}));
  refuses<Hll>("empty", patched(patched(dense, state_offset + 2, 0.0), state_offset + 6, 0.0));
  const Image flags = serialize(laws::filled(ExaLogLog<std::uint64_t>({.precision = 4}), numbers(100)));
  refuses<ExaLogLog<std::uint64_t>>("impossible", patched(flags, state_offset + 2, std::uint32_t{1}));
}

FOR_EACH_FAMILY("Folding gives exactly the counter that was made at the lower precision", "") {
  for (const std::size_t count : std::array<std::size_t, 9>{0, 1, 3, 4, 30, 50, 190, 700, 20'000}) {
    const auto keys = numbers(count);
    const auto large = laws::filled(Counter<TestType>({.precision = 10, .seed = 5}), keys);
    for (int halvings = 0; halvings <= 6; ++halvings) {
      CAPTURE(count, halvings);
      const Counter<TestType> blank({.precision = 10 - halvings, .seed = 5});
      const auto expected = laws::filled(blank, keys);
      auto folded = large;
      folded.fold(1 << halvings);
      CHECK(laws::identical(folded, expected));
      CHECK(folded.estimate() == expected.estimate());
      CHECK(folded.memory_bytes() == expected.memory_bytes());
      CHECK(folded.options().precision == 10 - halvings);
      folded.clear();
      CHECK(laws::identical(folded, blank));
    }
  }
}

TEST_CASE("Ranks are counted exactly at every vector level, however far apart they are") {
  Random random(9);
  for (const std::size_t size : {256U, 512U, 4096U}) {
    for (const unsigned lowest : {0U, 9U, 40U}) {
      std::vector<std::uint8_t> ranks(size);
      detail::distinct::RankCounts expected;
      for (std::uint8_t& rank : ranks) {
        rank = static_cast<std::uint8_t>(lowest + random.below(random.below(50) == 0 ? 62 - lowest : 16));
        ++expected.highest[rank];
      }
      CAPTURE(size, lowest);
      at_every_level([&] {
        CHECK(detail::distinct::count_ranks<registers::HyperLogLog>(ranks).highest == expected.highest);
      });
    }
  }
}

TEST_CASE("A fold starts from the precision that a merge left") {
  Hll counter({.precision = 14});
  counter.merge(laws::filled(Hll({.precision = 10}), numbers(5000)));
  counter.fold(4);
  CHECK(laws::identical(counter, laws::filled(Hll({.precision = 8}), numbers(5000))));
  CHECK(counter.options().precision == 8);
}

TEST_CASE("A counter refuses a bad factor, and stays as it was") {
  const Hll before = laws::filled(Hll({.precision = 8}), numbers(1000));
  Hll counter = before;
  throws<std::invalid_argument>("factor is 0; it must be from 1 to 16", [&] { counter.fold(0); });
  throws<std::invalid_argument>("factor is -2; it must be from 1 to 16", [&] { counter.fold(-2); });
  throws<std::invalid_argument>("factor is 32; it must be from 1 to 16", [&] { counter.fold(32); });
  throws<std::invalid_argument>("factor is 6; it must be a power of two", [&] { counter.fold(6); });
  CHECK(laws::identical(counter, before));
  CHECK(counter.options().precision == 8);
}

TEST_CASE("A counter and its compact form print as one line") {
  const Hll counter = laws::filled(Hll({.precision = 10, .seed = 7}), numbers(2));
  CHECK(detail::printed(counter) ==
        "HyperLogLog(precision=10, estimate=2, seed=7, memory=" + std::to_string(sizeof counter) + " bytes)");
  CHECK(detail::printed(compact(counter)) == R"(Compact(kind="HyperLogLog", payload_bytes=30))");
}
