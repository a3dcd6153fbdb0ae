#include "roughly/tdigest.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <numeric>
#include <ranges>
#include <span>
#include <sstream>
#include <vector>

#include "support/digests.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

using namespace roughly;
using namespace support;
using namespace support::digests;

namespace {

static_assert(QuantileSketch<Digest> && QuantileSketch<TDigest<float>>);

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double huge = std::numeric_limits<double>::max();

template <class Value = double>
std::vector<Value> counting(std::size_t count, std::uint64_t first = 1) {
  const auto whole = numbers(count, first);
  return {whole.begin(), whole.end()};
}

void check_consistent(const Digest& digest) {
  const Values qs = shares(50);
  const Values answers = digest.quantiles(qs);
  CHECK(std::ranges::is_sorted(answers));
  CHECK(answers.front() == digest.min());
  CHECK(answers.back() == digest.max());
  double previous = 0;
  for (std::size_t i = 1; i < qs.size(); ++i) {
    const double share = digest.cdf(answers[i]);
    CAPTURE(qs[i], answers[i], share);
    CHECK(share >= qs[i]);
    CHECK(share >= previous);
    CHECK(share <= 1);
    // The quantile of 1 is the maximum, also where the cdf rounds to 1 a little earlier.
    if (qs[i] < 1) {
      CHECK(digest.cdf(std::nextafter(answers[i], -infinity)) < qs[i]);
    }
    previous = share;
  }
  CHECK(digest.mean() >= digest.min());
  CHECK(digest.mean() <= digest.max());
  CHECK(serialize(reloaded(digest)) == serialize(digest));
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
  CHECK(weighted.quantile(0.9) == 3000);
  CHECK(weighted.total() == 39);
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
    CHECK(digest.cdf(value) == share);
    CHECK(digest.cdf(value + 0.5) == share);
    CHECK(digest.quantile(share) == value);
  }
  CHECK(digest.cdf(0.5) == 0);
  CHECK(digest.cdf(-infinity) == 0);
  CHECK(digest.cdf(infinity) == 1);
}

TEST_CASE("Two saved digests give the same centroids whichever takes the other") {
  const Digest light = reloaded(digest_of(sample(Shape::skewed, 700, 1)));
  const Digest heavy = reloaded(digest_of(sample(Shape::skewed, 9000, 2)));
  CHECK(laws::merged(light, heavy).centroids() == laws::merged(heavy, light).centroids());
}

TEST_CASE("A trimmed mean takes nothing from beyond its quantiles") {
  Values values = counting(7);
  values.resize(100, 1e30);
  // As doubles, 0.07 times 100 is a little more than 7.
  CHECK_THAT(digest_of(values).trimmed_mean(0, 0.07), WithinRel(4, 1e-12));
}

TEST_CASE("A batch gives what a loop gives, for numbers of any type from any range") {
  const Values values = counting(700);
  const auto expected = serialize(digest_of(values));
  const auto after_batch = [](auto&& range) {
    Digest digest;
    digest.insert_many(range);
    return serialize(digest);
  };
  CHECK(after_batch(numbers(700, 1)) == expected);
  CHECK(after_batch(std::list<float>(values.begin(), values.end())) == expected);
  CHECK(after_batch(std::views::iota(short{1}, short{701})) == expected);

  Digest weighted;
  weighted.insert_many(std::views::iota(1, 4), std::list<float>{0.5F, 2, 1e9F});
  CHECK(weighted.centroids() == std::vector<Digest::Centroid>{{1, 0.5}, {2, 2}, {3, 1e9}});
  TDigest<float> narrow;
  CHECK(narrow.try_insert_many(Values{0.1, 1e39, 2}) == 1);
  CHECK(narrow.max() == 0.1F);
}

TEST_CASE("The split into batches changes no byte, also when the total is not whole") {
  const Values values = sample(Shape::skewed, 5000, 1);
  Digest start({.compression = 30});
  start.insert(2, 0.1);
  Digest batched = start;
  batched.insert_many(values);
  const Digest looped = laws::filled(start, values);
  CHECK(batched.total() == looped.total());
  CHECK(serialize(batched) == serialize(looped));
}

TEST_CASE("A batch that stops takes nothing more from a single-pass range") {
  std::stringstream text;
  for (int number = 0; number < 1000; ++number) {
    text << number << ' ';
  }
  const auto reading = [](int number) { return number == 600 ? infinity : number; };
  Digest digest;
  CHECK(digest.try_insert_many(std::ranges::istream_view<int>(text) | std::views::transform(reading)) == 600);
  int next = 0;
  text >> next;
  CHECK(next == 601);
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
  CHECK(digest.total() == 2);
  CHECK(digest.min() == 1);
  CHECK(digest.max() == 3);
  CHECK(digest.centroids() == digest_of({1, 3}).centroids());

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
  CHECK(inserted == good);
  CHECK(digest.total() == 2 + (2 * good));
}

TEST_CASE("An empty t-digest answers NaN, and bad questions are refused") {
  const Digest none;
  for (const double answer : {none.quantile(0.5), none.cdf(1), none.min(), none.max(), none.mean()}) {
    CHECK(std::isnan(answer));
  }
  CHECK(none.total() == 0);
  CHECK(none.centroids().empty());
  const Digest digest = digest_of({1, 2});
  throws<std::invalid_argument>("q is 1.5", [&] { return digest.quantile(1.5); });
  throws<std::invalid_argument>("nan", [&] { return digest.quantile(not_a_number); });
  throws<std::invalid_argument>("from is 0.5", [&] { return digest.trimmed_mean(0.5, 0.5); });
  CHECK_THROWS_AS(digest.cdf(not_a_number), std::invalid_argument);
}

TEST_CASE("Merging into an empty t-digest keeps the extremes and the quantiles") {
  const Digest source = digest_of(sample(Shape::skewed, GENERATE(50U, 5000U), 1));
  const Digest target = laws::merged(Digest(), source);
  CHECK(target.min() == source.min());
  CHECK(target.max() == source.max());
  CHECK(target.quantiles(shares(50)) == source.quantiles(shares(50)));
  const Digest coarse = laws::merged(Digest({.compression = 10}), source);
  CHECK(coarse.min() == source.min());
  CHECK(coarse.max() == source.max());
  CHECK(coarse.centroids().size() <= 10);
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
  CHECK(digest.centroids() == centroids);
  CHECK(static_cast<double>(centroids.size()) <= compression);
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

TEST_CASE("Values at one limit of double do not overflow centroids that formed at the other") {
  const double sign = GENERATE(1.0, -1.0);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed);
    TDigest<double> digest({.compression = 10});
    for (int step = 0; step < 5000; ++step) {
      digest.insert(sign * (1e308 + (1e307 * random.share())));
    }
    digest.insert_many(std::vector(4, sign * -1e308));
    REQUIRE(std::isfinite(digest.quantile(0.001)));
    REQUIRE(std::isfinite(digest.quantile(0.999)));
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
