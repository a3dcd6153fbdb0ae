// A t-digest's rank errors, and the gaps in its data, whichever way it was put together.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "roughly/tdigest.hpp"
#include "support/digests.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

using namespace roughly;
using namespace support;
using namespace support::digests;

namespace {

/// The largest distance from a share to the true ranks of its quantile, in units of sqrt(q(1 - q)) * pi /
/// 200. That is the width of a centroid at compression 200 under the arcsine scale, the widest in the tails.
double rank_error(const Digest& digest, Values values) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const Values qs = shares(200);
  const Values answers = digest.quantiles(qs);
  CHECK(std::ranges::is_sorted(answers));
  CHECK(answers.front() == values.front());
  CHECK(answers.back() == values.back());
  CHECK(digest.total() == count);
  CHECK(digest.centroids().size() <= 200);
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

/// The ways in which parts of a stream become one digest.
enum class History : std::uint8_t {
  one_stream,
  saved_takes_fresh,
  fresh_takes_saved,
  live_takes_saved,
  tree
};

struct Assembly {
  History history = History::one_stream;
  std::size_t part_size = 500;
  double compression = 200;
  double weight = 1;

  [[nodiscard]] Digest of_part(std::span<const double> values) const {
    Digest digest({.compression = compression});
    for (const double value : values) {
      digest.insert(value, weight);
    }
    return digest;
  }

  [[nodiscard]] Digest of(std::span<const double> values) const {
    if (history == History::one_stream || values.size() <= part_size) {
      return of_part(values);
    }
    if (history == History::tree) {
      return laws::merged(reloaded(of(values.first(values.size() / 2))),
                          reloaded(of(values.subspan(values.size() / 2))));
    }
    Digest whole({.compression = compression});
    for (std::size_t first = 0; first < values.size(); first += part_size) {
      const Digest part = of_part(values.subspan(first, std::min(part_size, values.size() - first)));
      if (history == History::live_takes_saved) {
        whole.merge(reloaded(part));
      } else {
        whole = reloaded(history == History::saved_takes_fresh ? laws::merged(whole, part)
                                                               : laws::merged(part, whole));
      }
    }
    return whole;
  }
};

History any_history() {
  return GENERATE(History::one_stream, History::saved_takes_fresh, History::fresh_takes_saved,
                  History::live_takes_saved, History::tree);
}

/// A range of values that are all equally likely, and how often it is chosen against the others.
struct Mode {
  double low;
  double width;
  std::size_t odds;
};

Values sample_of_modes(const std::vector<Mode>& modes, std::size_t count, std::uint64_t seed) {
  std::vector<Mode> urn;
  for (const Mode& mode : modes) {
    urn.insert(urn.end(), mode.odds, mode);
  }
  Random random(seed);
  Values values(count);
  for (double& value : values) {
    const Mode& mode = urn[random.below(urn.size())];
    value = mode.low + (mode.width * random.share());
  }
  return values;
}

/// Checks that the digest knows where each gap between the modes starts and ends, and how many values lie
/// below it. `slack` allows for the rounding of fractional weights.
void check_gaps(const Digest& digest, Values values, const std::vector<Mode>& modes, double slack = 0) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  CHECK(static_cast<double>(digest.centroids().size()) <= digest.options().compression);
  for (const Mode& mode : modes) {
    const auto above = std::ranges::lower_bound(values, mode.low);
    if (above == values.begin() || above == values.end()) {
      continue;
    }
    const auto rank = static_cast<double>(above - values.begin());
    CAPTURE(mode.low, rank);
    CHECK_THAT(digest.cdf(above[-1]), WithinAbs(rank / count, slack));
    CHECK(digest.cdf(std::nextafter(*above, -infinity)) == digest.cdf(above[-1]));
    CHECK(digest.quantile((rank / count) - slack) == above[-1]);
    CHECK(digest.quantile((rank + 0.01) / count) == *above);
    CHECK_THAT(digest.trimmed_mean(0, (rank / count) - slack),
               WithinRel(std::accumulate(values.begin(), above, 0.0) / rank, 1e-7));
  }
}

}  // namespace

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
    CHECK(rank_error(Assembly{.history = History::tree}.of(values), values) < 2 * limit);
  }
}

TEST_CASE("A merge is as accurate in either direction, and keeps weights whole") {
  const Values values = sample(Shape::skewed, 12'000, 1);
  const Assembly assembly{.history = any_history(), .part_size = GENERATE(150U, 3000U)};
  const Digest digest = assembly.of(values);
  CAPTURE(assembly.history, assembly.part_size);
  // The rank within a centroid of n values has a standard error of at most sqrt(n) / 2. In the unit of
  // `rank_error`, which is n + 1 or more, that peaks at a quarter for one value. This allows two of those.
  CHECK(rank_error(digest, values) < 0.5);
  CHECK_THAT(digest.mean(), WithinRel(std::accumulate(values.begin(), values.end(), 0.0) / 12'000, 1e-9));
  for (const Digest::Centroid& centroid : digest.centroids()) {
    REQUIRE(centroid.weight == std::floor(centroid.weight));
  }
}

TEST_CASE("No answer falls in a wide gap, after any saves and merges") {
  const std::vector<Mode> modes = GENERATE(
      std::vector<Mode>{{1, 1, 124}, {10'000, 100, 1}}, std::vector<Mode>{{240, 10, 1}, {50'000, 10'000, 1}},
      std::vector<Mode>{{-1e9, 5, 1}, {0, 0, 900}, {1000, 30, 99}},
      // Eight gaps of many widths, some of them between modes that are too rare to fill a centroid.
      std::vector<Mode>{{1, 1, 300},
                        {1e3, 1, 1},
                        {2e3, 1, 2},
                        {1e6, 1, 1},
                        {1e6 + 500, 2, 200},
                        {1e7, 100, 3},
                        {2e7, 1, 400},
                        {1e9, 1e4, 50},
                        {1e12, 1, 1}});
  const Assembly assembly{.history = any_history(), .part_size = 330, .compression = GENERATE(50.0, 200.0)};
  Values values = sample_of_modes(modes, 6000, modes.size());
  CAPTURE(modes.size(), assembly.history, assembly.compression);
  check_gaps(assembly.of(values), values, modes);
  // In this order most parts see one mode, and a gap first appears between the extremes of two parts.
  std::ranges::sort(values);
  check_gaps(assembly.of(values), values, modes);
}

TEST_CASE("Gaps are kept whatever the weights, and in the smallest digest") {
  const std::vector<Mode> modes{{1, 1, 30}, {5000, 10, 1}};
  const Assembly assembly{.history = any_history(),
                          .part_size = 250,
                          .compression = GENERATE(10.0, 100.0),
                          .weight = GENERATE(0.01, 4096.0)};
  Values values = sample_of_modes(modes, 3000, 1);
  CAPTURE(assembly.history, assembly.compression, assembly.weight);
  check_gaps(assembly.of(values), values, modes, 1e-12);
  std::ranges::sort(values, std::greater());
  check_gaps(assembly.of(values), values, modes, 1e-12);
}

TEST_CASE("Gaps are kept in modes of any number, width, weight and order", "[slow]") {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    std::vector<Mode> modes{{.low = 1, .width = 1, .odds = 1 + random.below(500)}};
    for (std::size_t gaps = 1 + random.below(8); gaps > 0; --gaps) {
      modes.push_back({.low = modes.back().low + (1000 * std::pow(1e4, random.share())),
                       .width = 1 + (9 * random.share()),
                       .odds = 1 + static_cast<std::size_t>(random.skewed(9))});
    }
    const Values values = sample_of_modes(modes, 300 + random.below(20'000), seed);
    const Assembly assembly{.history = static_cast<History>(seed % 5),
                            .part_size = 40 + random.below(1000),
                            .compression = seed % 2 == 0 ? 50.0 : 200.0};
    CAPTURE(seed);
    check_gaps(assembly.of(values), values, modes);
  }
}
