#include "roughly/exponential_histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <map>
#include <memory_resource>
#include <new>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "roughly/sharded.hpp"
#include "roughly/sliding_window.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/hex.hpp"
#include "support/laws.hpp"
#include "support/ledger.hpp"

namespace {

using Histogram = roughly::ExponentialHistogram<double>;
using Options = Histogram::Options;
using Limits = std::numeric_limits<double>;
using roughly::InvalidValue;
using support::throws;

constexpr std::uint64_t most = std::numeric_limits<std::uint64_t>::max();

static_assert(roughly::QuantileSketch<Histogram>);
static_assert(roughly::Mergeable<Histogram>);
static_assert(roughly::Serializable<Histogram>);

/// The kinds of data for which the guarantee is checked, by name.
std::map<std::string, std::vector<double>> streams(std::size_t length, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto uniform = [&] { return (static_cast<double>(random() >> 12) + 0.5) * 0x1p-52; };
  const auto normal = [&] {
    return std::sqrt(-2 * std::log(uniform())) * std::cos(6.283185307179586 * uniform());
  };
  const auto sign = [&] { return random() % 2 == 0 ? 1.0 : -1.0; };
  const std::map<std::string, std::function<double()>> draws{
      {"smooth", [&] { return std::exp(normal()); }},
      {"about zero", normal},
      {"heavy-tailed", [&] { return std::pow(uniform(), -3); }},
      {"gapped", [&] { return uniform() < 0.0008 ? 30'000 : 20 + normal(); }},
      {"repeated", [&] { return static_cast<double>(random() % 9); }},
      {"signed log-uniform", [&] { return sign() * std::exp2((2097 * uniform()) - 1074); }},
      {"subnormal", [&] { return sign() * static_cast<double>(random() % 3000) * Limits::denorm_min(); }}};
  std::map<std::string, std::vector<double>> all;
  for (const auto& [name, draw] : draws) {
    std::generate_n(std::back_inserter(all[name]), length, draw);
  }
  all["sorted"] = all["smooth"];
  std::ranges::sort(all["sorted"]);
  all["falling"].assign(all["sorted"].rbegin(), all["sorted"].rend());
  return all;
}

Histogram of(std::span<const double> values, const Options& options = {}) {
  Histogram histogram(options);
  histogram.insert_many(values);
  return histogram;
}

/// It divides, because a product with the error would be rounded among the subnormals.
double relative_error(double answer, double truth) {
  return answer == truth ? 0 : std::abs((answer - truth) / truth);
}

/// Checks `points` ranks that are spread evenly, and the first and last few.
template <class Value>
void keeps_its_guarantee(const roughly::ExponentialHistogram<Value>& histogram, std::vector<Value> values,
                         std::size_t points = 200) {
  std::ranges::sort(values);
  const std::size_t size = values.size();
  REQUIRE(histogram.total() == size);
  CHECK(histogram.min() == values.front());
  CHECK(histogram.max() == values.back());
  double worst = 0;
  std::vector<std::size_t> outside_bounds;
  std::vector<std::size_t> disagreeing;
  Value previous = values.front();
  for (std::size_t place = 0; place < size;
       place += place < 20 || size - place < 20 + (size / points) ? 1 : size / points) {
    const double q = (static_cast<double>(place) + 0.5) / static_cast<double>(size);
    const Value answer = histogram.quantile(q);
    const auto [lower, upper] = histogram.bounds(q);
    worst = std::max(worst, relative_error(answer, values[place]));
    if (values[place] < lower || values[place] > upper || answer < lower || answer > upper) {
      outside_bounds.push_back(place);
    }
    if (answer < previous || histogram.cdf(answer) < q ||
        histogram.count_at_most(values[place]) >
            static_cast<std::size_t>(std::ranges::upper_bound(values, values[place]) - values.begin())) {
      disagreeing.push_back(place);
    }
    previous = answer;
  }
  CHECK(worst <= histogram.error());
  CHECK(outside_bounds == std::vector<std::size_t>());
  CHECK(disagreeing == std::vector<std::size_t>());
}

/// Merges parts of `part_size` values, each time two that `pick(count)` chooses, and saves some on the way.
template <class Pick>
Histogram merged_in_tree(std::span<const double> values, std::size_t part_size, const Options& options,
                         Pick pick) {
  std::vector<Histogram> parts;
  for (std::size_t first = 0; first < values.size(); first += part_size) {
    parts.push_back(of(values.subspan(first, std::min(part_size, values.size() - first)), options));
  }
  while (parts.size() > 1) {
    std::swap(parts[pick(parts.size())], parts.back());
    const Histogram taken = std::move(parts.back());
    parts.pop_back();
    parts[pick(parts.size())].merge(
        parts.size() % 16 == 0 ? roughly::deserialize<Histogram>(roughly::serialize(taken)) : taken);
  }
  return parts.front();
}

/// Why a payload is refused, or nothing if it loads.
std::string refusal_of(const std::string& hex) {
  const std::vector<std::byte> payload = support::from_hex(hex);
  roughly::Reader in(payload);
  const auto result = Histogram::read_from(in);
  return result ? "" : result.error().what();
}

}  // namespace

TEST_CASE("Every quantile of a histogram is within its error, on every kind of data", "[statistical]") {
  for (const auto& [name, values] : streams(20'000, 1)) {
    for (const Options& options :
         std::vector<Options>{{}, {.error = 0.001}, {.scale = 14}, {.scale = -2}, {.max_buckets = 100}}) {
      CAPTURE(name, options.error.value(), options.scale.value());
      keeps_its_guarantee(of(values, options), values);
    }
  }
}

TEST_CASE("Deep merge trees give the buckets of the whole, and keep the guarantee", "[statistical]") {
  std::mt19937_64 random(2);
  for (const auto& [name, values] : streams(12'000, 2)) {
    for (const Options& options : std::vector<Options>{{}, {.scale = 12, .max_buckets = 300}}) {
      CAPTURE(name, options.max_buckets.value());
      const Histogram whole = of(values, options);
      const Histogram bushy =
          merged_in_tree(values, 3, options, [&](std::size_t count) { return random() % count; });
      const Histogram into_first = merged_in_tree(values, 20, options, [turn = 0](std::size_t count) mutable {
        return turn++ % 2 == 0 ? count - 1 : 0;
      });
      const Histogram chain =
          merged_in_tree(values, 40, options, [](std::size_t count) { return count - 1; });
      for (const Histogram* const merged : {&bushy, &into_first, &chain}) {
        CHECK(merged->buckets() == whole.buckets());
        keeps_its_guarantee(*merged, values);
      }
    }
  }
}

TEST_CASE("Large parts, weights and a merge with itself give the buckets of the whole") {
  constexpr std::size_t part_size = 1500;
  for (const auto& [name, values] : streams(4 * part_size, 3)) {
    // The second limit is passed in a later merge by some of the streams, so each new cell must be counted.
    for (const Options& options : std::vector<Options>{{}, {.max_buckets = 400}}) {
      CAPTURE(name, options.max_buckets.value());
      Histogram sum = of({values.begin(), values.begin() + part_size}, options);
      for (auto part = values.begin() + part_size; part != values.end(); part += part_size) {
        sum.merge(of({part, part + part_size}, options));
      }
      CHECK(sum.buckets() == of(values, options).buckets());

      sum.merge(sum);
      Histogram doubled(options);
      doubled.insert_many(values, std::vector<int>(values.size(), 2));
      CHECK(sum.buckets() == doubled.buckets());
    }
  }
}

TEMPLATE_TEST_CASE("The guarantee holds at the ends of buckets, and at the ends of the type", "", double,
                   float) {
  using Type = std::numeric_limits<TestType>;
  for (const int scale : {-10, -5, 0, 3, 6, 9, 20}) {
    roughly::ExponentialHistogram<TestType> histogram({.scale = scale});
    std::vector<TestType> values{0, (Type::max)(), Type::lowest(), (Type::max)(), Type::lowest()};
    for (int multiple = 1; multiple < 200; ++multiple) {
      values.push_back(static_cast<TestType>(multiple) * Type::denorm_min());
    }
    for (const TestType power : {(Type::min)() / 4, (Type::min)(), TestType{1}, TestType{-8}}) {
      values.insert(values.end(),
                    {power, std::nextafter(power, 2 * power), std::nextafter(power, TestType{0})});
    }
    histogram.insert_many(values);
    CAPTURE(scale);
    keeps_its_guarantee(histogram, values, values.size());
    CHECK(roughly::deserialize<decltype(histogram)>(roughly::serialize(histogram)) == histogram);
  }
}

TEST_CASE("A histogram obeys the laws") {
  // Their sums are exact, so that the order matters to no byte.
  std::vector<double> values;
  for (int i = 0; i < 1500; ++i) {
    values.push_back(i % 50 == 0 ? -0.25 * (i % 7) : (i * i % 1009) + (i % 400 == 1 ? 1e12 : 0));
  }
  for (const Options& options : std::vector<Options>{{}, {.scale = 11}, {.max_buckets = 40}}) {
    laws::check_all(Histogram(options), values, {.order_free = true});
  }
}

TEST_CASE("A histogram takes the lowest scale that delivers the error") {
  CHECK(Histogram().scale() == Histogram({.error = 0.01}).scale());
  for (const double error : {0.9, 0.1, 0.01, 0.001, 1e-6}) {
    const Histogram histogram({.error = error});
    const double base = std::exp2(std::exp2(-histogram.scale()));
    CHECK(histogram.error() <= error);
    CHECK_THAT(histogram.error(), WithinRel((base - 1) / (base + 1), 1e-8));
    CHECK(Histogram({.scale = histogram.scale() - 1}).error() > error);
    CHECK(Histogram({.error = histogram.error()}) == histogram);
    CHECK(Histogram(histogram.options()) == histogram);
  }
  throws<std::invalid_argument>("error is 1e-07; it must be at least", [] { Histogram({.error = 1e-7}); });
  throws<std::invalid_argument>("error is 1;", [] { Histogram({.error = 1}); });
  throws<std::invalid_argument>("scale is 21; it must be from -10 to 20", [] { Histogram({.scale = 21}); });
  throws<std::invalid_argument>("scale is -11", [] { Histogram({.scale = -11}); });
  throws<std::invalid_argument>("max_buckets is 1", [] { Histogram({.max_buckets = 1}); });
  throws<std::invalid_argument>("only one", [] { Histogram({.error = 0.1, .scale = 3}); });
}

TEST_CASE("A histogram answers from its buckets") {
  Histogram histogram({.scale = 0});
  CHECK(std::isnan(histogram.quantile(0.5)));
  CHECK(std::isnan(histogram.bounds(0.5).upper));
  CHECK(std::isnan(histogram.cdf(1)));
  CHECK(std::isnan(histogram.min()));
  CHECK(std::isnan(histogram.mean()));
  CHECK(histogram.sum() == 0);
  CHECK(histogram.count_at_most(1) == 0);

  histogram.insert_many({-3, -0.0, 1, 3.5, 40}, {1, 2, 1, 5, 1});
  histogram.insert(1e9, 0);
  CHECK(histogram.buckets() ==
        std::vector<Histogram::Bucket>{{-4, -2, 1}, {0, 0, 2}, {0.5, 1, 1}, {2, 4, 5}, {32, 64, 1}});
  CHECK(histogram.sum() == 55.5);
  CHECK(histogram.mean() == 5.55);
  CHECK(histogram.quantiles({0, 0.3, 1}) == std::vector<double>{-3, 0, 40});
  CHECK_THAT(histogram.quantile(0.9), WithinRel(8.0 / 3, 1e-12));
  CHECK(histogram.bounds(0.9) == roughly::Interval<double>{std::nextafter(2.0, 3.0), 4});
  for (const auto& [value, count] : std::map<double, std::uint64_t>{{-Limits::infinity(), 0},
                                                                    {-2.1, 0},
                                                                    {-2, 1},
                                                                    {0, 3},
                                                                    {3.9, 4},
                                                                    {4, 9},
                                                                    {63, 9},
                                                                    {Limits::infinity(), 10}}) {
    CHECK(histogram.count_at_most(value) == count);
  }
  for (const auto& [value, share] :
       std::map<double, double>{{-3.1, 0}, {-3, 0.1}, {0, 0.3}, {2.6, 0.4}, {2.7, 0.9}, {39, 0.9}, {40, 1}}) {
    CHECK(histogram.cdf(value) == share);
  }
  throws<std::invalid_argument>("q is 1.5", [&] { return histogram.quantile(1.5); });
  throws<std::invalid_argument>("q is", [&] { return histogram.quantiles({0.5, Limits::quiet_NaN()}); });
  throws<std::invalid_argument>("NaN", [&] { return histogram.cdf(Limits::quiet_NaN()); });
  throws<std::invalid_argument>("NaN", [&] { return histogram.count_at_most(Limits::quiet_NaN()); });
}

TEST_CASE("A sum that overflows stays infinite, and the mean is then taken from the buckets") {
  Histogram histogram;
  histogram.insert(1e308, 30);
  histogram.insert(-1e308, 10);
  CHECK(histogram.sum() == Limits::infinity());
  CHECK_THAT(histogram.mean(), WithinRel(5e307, 2 * histogram.error()));
}

TEST_CASE("A histogram coarsens no further than max_buckets or a merge demands") {
  const std::vector<double> values = streams(3000, 3).at("about zero");
  Histogram limited = of(values, {.scale = 8, .max_buckets = 160});
  CHECK(limited.buckets() == of(values, {.scale = limited.scale()}).buckets());
  CHECK(limited.buckets().size() <= 160);
  CHECK(of(values, {.scale = limited.scale() + 1}).buckets().size() > 160);
  CHECK(limited.error() == Histogram({.scale = limited.scale()}).error());

  Histogram fine = of(values, {.scale = 8});
  fine.merge(Histogram({.scale = 0}));
  CHECK(fine.scale() == 8);
  fine.merge(limited);
  limited.merge(of(values, {.scale = 8}));
  CHECK(fine.buckets() == limited.buckets());
  fine.clear();
  CHECK(fine.scale() == 8);

  const Histogram widest = of(streams(500, 3).at("signed log-uniform"), {.max_buckets = 2});
  CHECK(widest.scale() == -10);
  CHECK(roughly::deserialize<Histogram>(roughly::serialize(widest)) == widest);
}

TEST_CASE("A value that is not finite is refused, and a batch keeps the values before it") {
  // Windows that reach both ends of the type are where such a value would slip in.
  std::vector<double> extreme;
  for (int i = 0; i < 700; ++i) {
    extreme.push_back(std::ldexp(1.99, (i * 3) - 1074));
  }
  for (const int scale : {-10, -6, 0, 6}) {
    for (const double bad :
         {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), -Limits::quiet_NaN(),
          std::bit_cast<double>(most >> 1), std::bit_cast<double>(most)}) {
      for (const double good : {2.5, Limits::max(), Limits::lowest(), Limits::min()}) {
        std::vector<double> values(700, good);
        Histogram histogram = of(extreme, {.scale = scale});
        histogram.insert_many(values);
        Histogram expected = histogram;
        CHECK_FALSE(histogram.try_insert(bad));
        CHECK_FALSE(histogram.try_insert(bad, 0));
        values[300] = bad;
        CHECK(histogram.try_insert_many(values) == 300);
        expected.insert_many(std::span(values).first(300));
        CHECK(histogram == expected);
      }
    }
  }
  Histogram histogram;
  throws<InvalidValue>("value is inf; it must be finite", [&] { histogram.insert(Limits::infinity()); });
  throws<InvalidValue>("the first 2 were", [&] { histogram.insert_many({1, 2, Limits::infinity(), 3}); });
  throws<InvalidValue>("the first 1 were", [&] { histogram.insert_many({1, Limits::infinity()}, {5, 5}); });
  throws<InvalidValue>("weight is -1", [&] { histogram.insert_many({1, 2}, std::vector{5, -1}); });
  CHECK_FALSE(histogram.try_insert(1, -1));
  CHECK(histogram.total() == 7);
}

TEST_CASE("A count that would wrap is refused, and changes nothing") {
  const std::vector<double> values(400, 2.5);
  Histogram histogram = of(values);
  histogram.insert(7, most - 700);
  CHECK(histogram.try_insert_many(values) == 300);
  const Histogram full = histogram;
  CHECK(full.total() == most);
  throws<InvalidValue>("the total must stay at most", [&] { histogram.insert(2.5); });
  throws<InvalidValue>("weight is 2", [&] { histogram.insert(2.5, 2); });
  throws<InvalidValue>("weight is 400", [&] { histogram.merge(of(values)); });
  CHECK_FALSE(histogram.try_merge(histogram));
  CHECK(histogram == full);
  CHECK(histogram.quantiles({1e-18, 0.5, 1}).back() == 7);
  CHECK(roughly::deserialize<Histogram>(roughly::serialize(full)) == full);

  Histogram growing;
  for (int i = 0; i < 5; ++i) {
    growing.insert(3, 1 << 29);
  }
  CHECK(growing.buckets().at(0).count == std::uint64_t{5} << 29);
}

TEST_CASE("A histogram takes any range of numbers") {
  const std::vector<double> values = {1, 2, 3, 4, 5};
  Histogram histogram;
  histogram.insert_many(std::list{1, 2});
  histogram.insert_many(std::vector{3.0F});
  histogram.insert_many({4, 5});
  CHECK(histogram == of(values));
}

TEST_CASE("A histogram's memory follows its occupied buckets") {
  std::vector<double> values = streams(5000, 4).at("smooth");
  const std::size_t usual = of(values).memory_bytes();
  CHECK(usual < 10'000);
  values[10] = 1e300;
  values[20] = -1e-300;
  CHECK(of(values).memory_bytes() < usual + 1000);
  CHECK(of(values, {.scale = 20}).memory_bytes() < 50 * values.size());
}

TEST_CASE("A histogram keeps to its allocator, and is as it was after an allocation fails") {
  using Allocator = std::pmr::polymorphic_allocator<std::byte>;
  using Pooled = roughly::ExponentialHistogram<double, Allocator>;
  support::Ledger resource;
  const auto all = streams(300, 5);
  for (const Options& options : std::vector<Options>{{}, {.max_buckets = 100}}) {
    Pooled histogram(options, &resource);
    Pooled other(options);
    other.insert_many(all.at("heavy-tailed"));
    const auto survives = [&](const auto& change) {
      const std::vector<std::byte> before = roughly::serialize(histogram);
      for (std::size_t allowed = 0;; ++allowed) {
        resource.allow(allowed);
        try {
          change();
          break;
        } catch (const std::bad_alloc&) {
          REQUIRE(roughly::serialize(histogram) == before);
        }
      }
      resource.allow_all();
      REQUIRE(resource.bytes() == histogram.memory_bytes() - sizeof histogram);
    };
    for (const double value : all.at("about zero")) {
      survives([&] { histogram.insert(value); });
    }
    survives([&] { histogram.merge(other); });
    survives([&] { histogram.merge(histogram); });
    survives([&] { histogram = other; });
    survives(
        [&] { histogram = roughly::deserialize<Pooled>(roughly::serialize(other), Allocator(&resource)); });
    CHECK(histogram == other);
  }
  CHECK(resource.bytes() == 0);
}

TEST_CASE("A histogram works in a window and in shards") {
  const std::vector<double> values = streams(500, 6).at("repeated");
  roughly::SlidingWindow window(Histogram{}, 2);
  roughly::Sharded shards(Histogram{});
  window.insert(1e6);
  window.advance();
  for (const std::span half : {std::span(values).first(200), std::span(values).subspan(200)}) {
    window.insert_many(half);
    shards.insert_many(half);
    if (half.size() == 200) {
      window.advance();
    }
  }
  CHECK(window.merged() == of(values));
  CHECK(shards.snapshot() == of(values));
}

TEST_CASE("A histogram's loader checks every invariant") {
  // At scale 0, the values 1 and 2 have the keys 3071 and 3072, and the first key is -4096.
  const std::string one = " 000000000000f03f ";
  const std::string two = " 0000000000000040 ";
  const std::string three = " 0000000000000840 ";
  const std::string head = "00 00 01 00" + one + two + three;
  const std::string cells = " 00 ff37 01 01";
  CHECK(refusal_of(head + "02" + cells).empty());
  for (const auto& [payload, reason] : std::map<std::string, std::string>{
           {"15 00 00", "scale is 21"},
           {"00 01 00", "max_buckets is 1"},
           {"00 8000 00", "shortest form"},
           {"00 ffffffffffffffffff02 00", "more than 64 bits"},
           {"00 00 03", "the form is 3"},
           {"00 00 01 01" + one + two + three + "02" + cells, "the present scale is 1"},
           {"00 00 01 00" + two + one + three + "02" + cells, "extremes do not agree"},
           {"00 00 01 00" + one + "0000000000002040" + three + "02" + cells, "extremes do not agree"},
           {"00 00 01 00" + one + "000000000000f07f" + three + "02" + cells, "extremes do not agree"},
           {"00 00 01 00 0000000000000080" + two + three + "02" + cells, "-0"},
           {"00 00 01 00" + one + two + "010000000000f87f 02" + cells, "NaN"},
           {"00 02 01 00" + one + two + three + "03" + cells + "01", "max_buckets is 2"},
           {head + "00", "the total is 0"},
           {head + "03" + cells, "cut short"},
           {head + "02 00 ff37 01 02", "more than the total"},
           {head + "02 00 ff37 01 00 00 01", "is 0"},
           {head + "02 00 ff37 01 00 ff7f 01", "no value falls into"},
           {head + "02 00 ff1f 01 01", "no value falls into"}}) {
    CAPTURE(payload);
    CHECK_THAT(refusal_of(payload), ContainsSubstring(reason));
  }
}
