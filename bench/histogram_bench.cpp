// ExponentialHistogram at its default scale, against HdrHistogram with two digits and opentelemetry-cpp at
// the same scale. Error: the largest relative error in value at five quantiles.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <roughly/exponential_histogram.hpp>
#include <string>
#include <vector>

#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/input.hpp"
#include "harness/operations.hpp"
#include "harness/random.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"
#include "harness/values.hpp"

#ifdef ROUGHLY_BENCH_HDR
#include "peers/hdr_histogram.hpp"
#endif
#ifdef ROUGHLY_BENCH_OPENTELEMETRY
#include "peers/opentelemetry_histogram.hpp"
#endif

namespace bench {
namespace {

using Histogram = roughly::ExponentialHistogram<double>;

template <class Value>
auto largest_value_error(const Input<Value>& values) {
  return [values](const auto& histogram) {
    std::vector<Value> sorted(values.window().begin(), values.window().end());
    std::ranges::sort(sorted);
    double largest = 0;
    for (const double q : checked_quantiles) {
      const auto rank = static_cast<std::size_t>(std::ceil(q * static_cast<double>(sorted.size())));
      largest =
          std::max(largest, std::abs((histogram.quantile(q) / static_cast<double>(sorted[rank - 1])) - 1));
    }
    return largest;
  };
}

auto our_histogram(const Input<double>& values, const Histogram::Options& options = {}) {
  return subject("roughly", values, [options] { return Histogram(options); }, largest_value_error(values));
}

/// `side_of(subject)` is the work to time. HdrHistogram gets its best case: the values already turned into
/// whole numbers, in a unit at which the least log-normal one still has two digits, and a limit that just
/// fits them.
template <class SideOf>
std::vector<Side> hdr_sides([[maybe_unused]] const Input<double>& values, [[maybe_unused]] SideOf side_of) {
#ifdef ROUGHLY_BENCH_HDR
  const Lazy<std::vector<std::int64_t>> pool([from = values.pool] {
    return generate(from->size(),
                    [&](std::size_t place) { return std::int64_t{std::llround((*from)[place] * 0x1p15)}; });
  });
  const Lazy<std::int64_t> highest([pool] { return std::ranges::max(*pool); });
  const Input<std::int64_t> whole{values.name, values.length, pool};
  const auto make = [highest] { return peer::HdrHistogram(*highest); };
  return {side_of(subject("HdrHistogram", whole, make, largest_value_error(whole)))};
#else
  return {};
#endif
}

void compare_inserts(const Input<double>& values, const Targets& targets = {},
                     const std::string& variant = "", const Histogram::Options& options = {}) {
  std::vector<Side> peers = hdr_sides(values, [](const auto& histogram) { return inserting(histogram); });
#ifdef ROUGHLY_BENCH_OPENTELEMETRY
  const auto make = [] { return peer::OpenTelemetryHistogram(Histogram().scale()); };
  peers.push_back(inserting(subject("opentelemetry-cpp", values, make, largest_value_error(values))));
#endif
  compare("histogram/insert/" + values.name + variant, inserting(our_histogram(values, options)), peers,
          targets);
}

template <class SideOf>
void compare_with_hdr(const std::string& operation, const Input<double>& values, SideOf side_of,
                      const Targets& targets = {}) {
  compare("histogram/" + operation + "/" + values.name, side_of(our_histogram(values)),
          hdr_sides(values, side_of), targets);
}

}  // namespace

void add_rows() {
  constexpr std::size_t length = 1'000'000;
  constexpr Targets on_long_streams{.one_key = 2, .batch = 3};
  const auto values = value_stream(Distribution::log_normal, length);
  compare_inserts(value_stream(Distribution::log_normal, 10'000));
  compare_inserts(values, on_long_streams);
  compare_inserts(value_stream(Distribution::log_normal, 10 * length), on_long_streams);
  compare_inserts(values, {}, "/max_buckets 2048", {.max_buckets = 2048});
  for (const Distribution distribution : {Distribution::uniform, Distribution::sorted, Distribution::bimodal,
                                          Distribution::few_distinct, Distribution::whole_numbers}) {
    compare_inserts(value_stream(distribution, length));
  }

  const auto any_quantile = [random = Random(0)](const auto& histogram) mutable {
    return histogram.quantile(random.uniform());
  };
  compare_with_hdr("quantile", values,
                   [=](const auto& histogram) { return reading(histogram, 1'000, any_quantile); },
                   {.whole = 2});
  compare_with_hdr("merge", values, [](const auto& histogram) { return merging(histogram, 100); });
  compare_short_inserts("histogram", our_histogram(value_stream(Distribution::log_normal, length / 4)));
  compare_serialization("histogram", our_histogram(values));
}

}  // namespace bench
