#include "roughly/tdigest.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>
#include <span>
#include <vector>

#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

using namespace roughly;
using namespace support;

namespace {

using Digest = TDigest<double>;
using Values = std::vector<double>;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double huge = std::numeric_limits<double>::max();

template <class Value = double>
std::vector<Value> counting(std::size_t count, std::uint64_t first = 1) {
  const auto whole = numbers(count, first);
  return {whole.begin(), whole.end()};
}

Digest digest_of(const Values& values, double compression = 200) {
  return laws::filled(Digest({.compression = compression}), values);
}

Values shares(int steps) {
  Values all{1e-4, 1e-3, 1 - 1e-3, 1 - 1e-4};
  for (int step = 0; step <= steps; ++step) {
    all.push_back(static_cast<double>(step) / steps);
  }
  std::ranges::sort(all);
  return all;
}

enum class Shape : std::uint8_t {
  uniform,
  skewed,
  ascending,
  descending,
  narrowing,
  repeated,
  signed_log_uniform
};

Values sample(Shape shape, std::size_t count, std::uint64_t seed) {
  Random random(seed);
  Values values(count);
  for (double& value : values) {
    value = random.share();
    if (shape == Shape::skewed) {
      value = 1 / (value * value);
    } else if (shape == Shape::narrowing && &value > &values[count / 8]) {
      value = 0.5 + (value * 1e-4);
    } else if (shape == Shape::repeated) {
      value = std::floor(-100 * std::log(value));
    } else if (shape == Shape::signed_log_uniform) {
      value = std::pow(10.0, (200 * value) - 100) * (random.below(2) == 0 ? 1 : -1);
    }
  }
  if (shape == Shape::ascending) {
    std::ranges::sort(values);
  } else if (shape == Shape::descending) {
    std::ranges::sort(values, std::greater());
  }
  return values;
}

/// The largest distance from a share to the true ranks of its quantile, in units of sqrt(q(1 - q)) * pi /
/// 200. That is the width of a centroid at compression 200 under the arcsine scale, the widest in the tails.
double rank_error(const Digest& digest, Values values) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const Values qs = shares(200);
  const Values answers = digest.quantiles(qs);
  CHECK((std::ranges::is_sorted(answers) && answers.front() == values.front() &&
         answers.back() == values.back()));
  CHECK((digest.total() == count && digest.centroids().size() <= 200));
  double worst = 0;
  for (std::size_t i = 0; i < qs.size(); ++i) {
    const auto [first, last] = std::equal_range(values.begin(), values.end(), answers[i]);
    const double rank = qs[i] * count;
    const double distance = std::max(static_cast<double>(first - values.begin()) - rank,
                                     rank - static_cast<double>(last - values.begin()));
    worst =
        std::max(worst, distance / (1 + (count * std::sqrt(qs[i] * (1 - qs[i])) * std::numbers::pi / 200)));
  }
  return worst;
}

/// Merges neighbours until one digest is left.
Digest merged_tree(std::span<const double> values) {
  if (values.size() <= 500) {
    return laws::filled(Digest(), values);
  }
  Digest digest = merged_tree(values.first(values.size() / 2));
  digest.merge(deserialize<Digest>(serialize(merged_tree(values.subspan(values.size() / 2)))));
  return digest;
}

void check_consistent(const Digest& digest) {
  const Values qs = shares(50);
  const Values answers = digest.quantiles(qs);
  CHECK(
      (std::ranges::is_sorted(answers) && answers.front() == digest.min() && answers.back() == digest.max()));
  double previous = 0;
  for (std::size_t i = 1; i < qs.size(); ++i) {
    const double share = digest.cdf(answers[i]);
    CAPTURE(qs[i], answers[i], share);
    CHECK((share >= qs[i] && share >= previous && share <= 1));
    // The quantile of 1 is the maximum, also where the cdf rounds to 1 a little earlier.
    CHECK((qs[i] == 1 || digest.cdf(std::nextafter(answers[i], -infinity)) < qs[i]));
    previous = share;
  }
  CHECK((digest.mean() >= digest.min() && digest.mean() <= digest.max()));
  CHECK((deserialize<Digest>(serialize(digest)) == digest));
}

}  // namespace

TEMPLATE_TEST_CASE("A t-digest obeys the laws, in any order while it is exact", "", double, float) {
  std::vector<TestType> values;
  for (const std::uint64_t number : numbers(3000)) {
    values.push_back(static_cast<TestType>(number * number % 199));
  }
  laws::check_all(TDigest<TestType>(), values, {.order_free = true});
}

TEST_CASE("A lossy t-digest copies, clears and loads like any sketch") {
  const Values values = sample(Shape::skewed, 5000, 1);
  laws::clear_gives_a_new_sketch(Digest(), values);
  laws::copies_are_independent(Digest(), values);
  laws::merging_obeys({}, Digest(), values);
  laws::loading_gives_the_same_sketch(Digest(), values);
}

TEST_CASE("Quantiles of few values are those values") {
  Values outlier = counting(19);
  outlier.push_back(1e6);
  CHECK(digest_of(outlier).quantile(0.9) == 18);
  CHECK(digest_of({0, 1, 2, 3, 4}).quantiles({0.25, 1}) == Values{1, 4});
  CHECK(digest_of(counting(100)).quantile(0.07) == 7);
  CHECK(laws::filled(TDigest<float>(), counting<float>(100)).quantile(0.07) == 7);
  Digest weighted;
  weighted.insert_many(Values{1000, 3000, 9000}, std::vector{26, 11, 2});
  CHECK((weighted.quantile(0.9) == 3000 && weighted.total() == 39));
  CHECK(weighted.centroids() == std::vector<Digest::Centroid>{{1000, 26}, {3000, 11}, {9000, 2}});
}

TEST_CASE("Answers are exact up to `compression` distinct values, however often they repeat") {
  const auto distinct = GENERATE(10U, 200U);
  Random random(distinct);
  Values values = counting(distinct);
  while (values.size() < 20'000) {
    values.push_back(static_cast<double>(1 + (random.skewed(8) % distinct)));
  }
  random.shuffle(values);
  Digest digest = digest_of({values.begin(), values.begin() + 5000}, distinct);
  digest.compress();
  digest.merge(digest_of({values.begin() + 5000, values.begin() + 9000}, distinct));
  digest.insert_many(std::span<const double>(values).subspan(9000));
  std::ranges::sort(values);
  for (const double value : counting(distinct)) {
    const double share =
        static_cast<double>(std::ranges::upper_bound(values, value) - values.begin()) / 20'000;
    CHECK(
        (digest.cdf(value) == share && digest.cdf(value + 0.5) == share && digest.quantile(share) == value));
  }
  CHECK((digest.cdf(0.5) == 0 && digest.cdf(-infinity) == 0 && digest.cdf(infinity) == 1));
}

TEST_CASE("Rank errors stay within a centroid, on hard data and after deep merges", "[statistical]") {
  const auto shape = GENERATE(Shape::uniform, Shape::skewed, Shape::ascending, Shape::descending,
                              Shape::narrowing, Shape::repeated, Shape::signed_log_uniform);
  // Interpolation finds a rank within its centroid only where the density is smooth.
  const bool is_smooth = shape < Shape::narrowing;
  const double limit = is_smooth ? 0.25 : 2;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const Values values = sample(shape, 64'000, seed);
    Digest batched;
    batched.insert_many(values);
    CAPTURE(shape, seed);
    CHECK(rank_error(digest_of(values), values) < limit);
    CHECK(rank_error(batched, values) < limit);
    CHECK(rank_error(merged_tree(values), values) < 2 * limit);
  }
}

TEST_CASE("A quantile is the smallest value whose cdf reaches it") {
  const auto shape = GENERATE(Shape::uniform, Shape::skewed, Shape::repeated, Shape::signed_log_uniform);
  CAPTURE(shape);
  check_consistent(digest_of(sample(shape, 3000, 1), GENERATE(10, 100)));
}

TEST_CASE("Values and weights near the limits of double do not overflow") {
  const double scale = GENERATE(as<double>(), huge, 1e-315);
  const double weight = GENERATE(1.0, 1e290, 1e-300);
  Digest digest({.compression = 20});
  for (const double share : sample(Shape::uniform, 2000, 1)) {
    digest.insert(((2 * share) - 1) * scale, weight);
  }
  digest.insert_many(Values{-scale, scale}, Values{weight, weight});
  digest.merge(digest);
  CAPTURE(scale, weight);
  check_consistent(digest);
  CHECK_THAT(digest.quantile(0.75) / scale, WithinAbs(0.5, 0.1));
  CHECK_THAT(digest.trimmed_mean(0.5, 1) / scale, WithinAbs(0.5, 0.1));
}

TEST_CASE("Means count the weight between two quantiles") {
  const Digest exact = digest_of(counting(100));
  CHECK_THAT(exact.mean(), WithinRel(50.5, 1e-12));
  CHECK_THAT(exact.trimmed_mean(0.1, 0.3), WithinRel(20.5, 1e-12));
  const Digest lossy = digest_of(counting(10'000));
  CHECK_THAT(lossy.mean(), WithinRel(5000.5, 1e-9));
  CHECK_THAT(lossy.trimmed_mean(0.05, 0.5), WithinRel(2750.5, 1e-3));
}

TEST_CASE("A t-digest refuses what is not finite, and keeps the rest") {
  Digest digest;
  digest.insert(1);
  throws<std::invalid_argument>("value is inf", [&] { digest.insert(infinity); });
  throws<std::invalid_argument>("nan", [&] { digest.insert(not_a_number); });
  digest.insert(3);
  for (const double weight : {0.0, -1.0, infinity, not_a_number, 1e301}) {
    throws<std::invalid_argument>("weight is", [&] { digest.insert(2, weight); });
    CHECK_FALSE(digest.try_insert(2, weight));
  }
  throws<std::invalid_argument>("weight is 0", [&] { digest.insert_many(Values{1, 2}, Values{1, 0}); });
  CHECK((digest.total() == 2 && digest.min() == 1 && digest.max() == 3 && digest == digest_of({1, 3})));

  const auto good = GENERATE(0U, 5U, 2500U);
  Values values = sample(Shape::uniform, 3000, 1);
  values[good] = GENERATE(-infinity, not_a_number);
  CHECK(digest.try_insert_many(values) == good);
  std::size_t inserted = values.size();
  try {
    digest.insert_many(values);
  } catch (const InvalidValue& error) {
    inserted = error.inserted();
  }
  CHECK((inserted == good && digest.total() == 2 + (2 * good)));
}

TEST_CASE("An empty t-digest answers NaN, and bad questions are refused") {
  const Digest none;
  for (const double answer : {none.quantile(0.5), none.cdf(1), none.min(), none.max(), none.mean()}) {
    CHECK(std::isnan(answer));
  }
  CHECK((none.total() == 0 && none.centroids().empty()));
  const Digest digest = digest_of({1, 2});
  throws<std::invalid_argument>("q is 1.5", [&] { return digest.quantile(1.5); });
  throws<std::invalid_argument>("nan", [&] { return digest.quantile(not_a_number); });
  throws<std::invalid_argument>("from is 0.5", [&] { return digest.trimmed_mean(0.5, 0.5); });
  CHECK_THROWS_AS(digest.cdf(not_a_number), std::invalid_argument);
}

TEST_CASE("Merging into an empty t-digest keeps the extremes and the quantiles") {
  const Digest source = digest_of(sample(Shape::skewed, GENERATE(50U, 5000U), 1));
  const Digest target = laws::merged(Digest(), source);
  CHECK((target.min() == source.min() && target.max() == source.max()));
  CHECK(target.quantiles(shares(50)) == source.quantiles(shares(50)));
  const Digest coarse = laws::merged(Digest({.compression = 10}), source);
  CHECK((coarse.min() == source.min() && coarse.max() == source.max() && coarse.centroids().size() <= 10));
}

TEST_CASE("A t-digest starts small, stays bounded, and compresses to what it reports") {
  const double compression = GENERATE(10.0, 33.5, 200.0);
  Digest digest({.compression = compression});
  digest.insert(1);
  CHECK(digest.memory_bytes() < 300);
  digest.insert_many(sample(GENERATE(Shape::ascending, Shape::signed_log_uniform), 50'000, 1));
  CHECK(static_cast<double>(digest.memory_bytes()) < 500 + (200 * compression));
  const auto centroids = digest.centroids();
  digest.compress();
  CHECK((digest.centroids() == centroids && static_cast<double>(centroids.size()) <= compression));
  CHECK(digest.options().compression == compression);
}

TEST_CASE("A t-digest refuses impossible fields under a valid checksum") {
  constexpr std::size_t start = detail::header_size;
  const Image image = serialize(digest_of({1, 2, 3}));
  refuses<Digest>("compression", patched(image, start, not_a_number));
  refuses<Digest>("minimum", patched(image, start + 8, 4.0));
  refuses<Digest>("compression", patched(image, start + 24, std::uint32_t{201}));
  refuses<Digest>("outside", patched(image, start + 28, 0.5));
  refuses<Digest>("order", patched(image, start + 44, 1.0));
  refuses<Digest>("weight", patched(image, start + 36, 0.0));
  refuses<Digest>("weight", patched(image, start + 36, infinity));
  // The total is not saved but summed, so extremes are all that can claim weight without a centroid.
  refuses<Digest>("no centroid", patched(serialize(Digest()), start + 16, 1.0));
}

TEST_CASE("Values at one limit of double do not overflow clusters that formed at the other") {
  const double sign = GENERATE(1.0, -1.0);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed);
    TDigest<double> digest({.compression = 10});
    for (int step = 0; step < 5000; ++step) {
      digest.insert(sign * (1e308 + (1e307 * random.share())));
    }
    digest.insert_many(std::vector(4, sign * -1e308));
    REQUIRE((std::isfinite(digest.quantile(0.001)) && std::isfinite(digest.quantile(0.999))));
    REQUIRE(deserialize<TDigest<double>>(serialize(digest)).total() == 5004);
  }
}

TEST_CASE("A merge keeps a total of the smallest weights") {
  constexpr double smallest = std::numeric_limits<double>::denorm_min();
  TDigest<double> part({.compression = 10});
  TDigest<double> sum = part;
  part.insert_many(numbers(17), std::vector(17, smallest));
  part.compress();
  sum.insert(0.5, smallest);
  sum.merge(part);
  sum.compress();
  CHECK(sum.total() == 18 * smallest);
}
