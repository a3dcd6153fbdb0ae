#pragma once
// ExponentialHistogram and its options. detail/histogram/state.hpp explains the method.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/keys/wrong_keys.hpp"
#include "roughly/core/saved_value.hpp"
#include "roughly/detail/histogram/state.hpp"
#include "roughly/detail/quantiles/queries.hpp"
#include "roughly/detail/quantiles/values.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of an ExponentialHistogram. Give `error` or `scale`, or neither.
struct ExponentialHistogramOptions {
  /// How far a quantile may be from the true value, as a share of it. It is 0.01 unless given, and from 1e-6
  /// to below 1. The histogram takes the lowest scale that is at least this accurate.
  RealSetting error{};
  /// OpenTelemetry's scale, from -10 to 20. There are 2^scale buckets from each power of two to the next.
  Setting<std::int64_t> scale{};
  /// The most buckets that may be occupied, from 2 to 2^31 - 1. Past it the scale falls and `error()` rises.
  /// There is no limit unless it is given.
  CountSetting max_buckets{};
};

/// A range of values, and how many of a histogram's are in it. The end that is nearer to zero is excluded.
/// Zero has a bucket of its own, whose ends are both 0.
struct HistogramBucket {
  double lower = 0;         ///< No value of the bucket is below this.
  double upper = 0;         ///< No value of the bucket is above this.
  std::uint64_t count = 0;  ///< The number of values, with their weights.

  /// Compares all fields.
  bool operator==(const HistogramBucket&) const = default;

  /// It prints as its fields, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open("Bucket").field("lower", lower).field("upper", upper).field("count", count).close();
  }
};

/// Quantiles of a stream of numbers, each within `error()` of the true value, for certain and on any finite
/// input. It counts the values in OpenTelemetry's exponential buckets, so its counts depend on neither the
/// order of the values nor their split among merged histograms. An empty histogram answers NaN.
///
/// An insert takes constant time where the values are dense. A query walks over the buckets.
template <class Value = double, class Allocator = detail::DefaultAllocator>
  requires std::same_as<Value, double> || std::same_as<Value, float>
class ExponentialHistogram
    : public SavedValue<ExponentialHistogram<Value, Allocator>, detail::histogram::State<Value, Allocator>> {
  using State = detail::histogram::State<Value, Allocator>;
  using Base = SavedValue<ExponentialHistogram, State>;

 public:
  using value_type = Value;                     ///< What is inserted, and what a quantile is.
  using allocator_type = Allocator;             ///< Where the counters come from.
  using Options = ExponentialHistogramOptions;  ///< What the constructor takes.
  using Bucket = HistogramBucket;               ///< What `buckets` lists.

  using Base::Base;

  /// An empty histogram with an error of at most 1%.
  ExponentialHistogram() : ExponentialHistogram(Options{}) {}

  /// An empty histogram, which has allocated nothing. Throws std::invalid_argument for a bad option.
  explicit ExponentialHistogram(const Options& options, const Allocator& allocator = Allocator())
      : Base(State(parameters_for(options), allocator)) {}

  /// Adds a value. Throws InvalidValue, changing nothing, if it is not finite or the total would pass 2^64
  /// - 1.
  inline void insert(Value value) {  // Without `inline`, clang makes this a call, which doubles its time.
    if (!this->saved_state().insert(value)) [[unlikely]] {
      refuse(value, 1);
    }
  }

  /// Adds a value `weight` times. Throws as `insert(value)` does, and for a negative weight.
  void insert(Value value, Weight weight) {
    if (!this->saved_state().insert(value, weight.count())) {
      refuse(value, weight.count());
    }
  }

  /// As `insert`, but returns false where that throws InvalidValue.
  [[nodiscard]] inline bool try_insert(Value value) { return this->saved_state().insert(value); }

  /// As `insert`, but returns false where that throws InvalidValue.
  template <std::integral Count>
    requires std::constructible_from<Weight, Count>
  [[nodiscard]] bool try_insert(Value value, Count weight) {
    return (weight > Count{0} || weight == Count{0}) &&
           this->saved_state().insert(value, Weight(weight).count());
  }

  /// Adds each number of any input range, with the same result as a loop. Throws InvalidValue at the first
  /// that `insert` refuses, and its `inserted()` is the number before that one.
  template <detail::quantiles::NumbersFor<Value> Values = std::initializer_list<Value>>
  void insert_many(Values&& values) {
    const auto progress = detail::quantiles::insert_numbers<Value>(values, this->saved_state());
    if (progress.refused) [[unlikely]] {
      refuse(*progress.refused, 1, progress.inserted);
    }
  }

  /// As `insert_many`, but stops where that throws, and returns the number of values that were added.
  template <detail::quantiles::NumbersFor<Value> Values = std::initializer_list<Value>>
  [[nodiscard]] std::size_t try_insert_many(Values&& values) {
    return detail::quantiles::insert_numbers<Value>(values, this->saved_state()).inserted;
  }

  /// Adds each value with its weight. Throws std::invalid_argument, changing nothing, if the lengths differ
  /// or a weight is negative, and otherwise as `insert_many(values)` does.
  template <detail::quantiles::NumbersFor<Value> Values = std::initializer_list<Value>,
            detail::WeightsFor Weights = std::initializer_list<Weight>>
    requires std::ranges::forward_range<Values>
  void insert_many(Values&& values, Weights&& weights) {
    auto next_weight = detail::checked_weights(values, weights);
    detail::for_each_item(values, [&](const auto& number, std::size_t inserted) {
      const auto value = static_cast<Value>(number);
      const std::uint64_t weight = next_weight().count();
      if (!this->saved_state().insert(value, weight)) {
        refuse(value, weight, inserted);
      }
      return true;
    });
  }

  /// Adds the values of a histogram that may have any options. The result has the lower of the two scales,
  /// unless the other is empty, and keeps its own `max_buckets`. Throws InvalidValue, changing nothing, if
  /// the total would pass 2^64 - 1.
  void merge(const ExponentialHistogram& other) {
    if (!try_merge(other)) {
      detail::quantiles::refuse_weight(other.total(), detail::histogram::max_total);
    }
  }

  /// As `merge`, but returns false where that throws InvalidValue.
  [[nodiscard]] bool try_merge(const ExponentialHistogram& other) {
    return this->saved_state().merge(other.saved_state());
  }

  /// A value within `error()` of the one that has rank `q * total()`, rounded up. The first and the last rank
  /// give `min()` and `max()`. Throws std::invalid_argument unless `q` is from 0 to 1.
  [[nodiscard]] Value quantile(double q) const {
    return this->saved_state().distribution().quantile(detail::quantiles::checked_q(q));
  }

  /// The `quantile` of each of `qs`.
  template <detail::quantiles::NumbersFor<double> Shares = std::initializer_list<double>>
  [[nodiscard]] std::vector<Value> quantiles(Shares&& qs) const {
    const auto distribution = this->saved_state().distribution();
    return detail::quantiles::answer_each(qs, [&](double q) { return distribution.quantile(q); });
  }

  /// A range that is certain to hold the true quantile: its bucket, cut to the extremes. Throws as `quantile`
  /// does.
  [[nodiscard]] Interval<Value> bounds(double q) const {
    return this->saved_state().distribution().bounds(detail::quantiles::checked_q(q));
  }

  /// The share of the values that are at most `value`. A value counts as its `quantile` does, so only one
  /// that is within `error()` of `value` can be on the wrong side. Throws std::invalid_argument for NaN.
  [[nodiscard]] double cdf(Value value) const {
    return this->saved_state().distribution().cdf(detail::quantiles::checked_point(value));
  }

  /// The number of values in the buckets that lie wholly at or below `value`. It is never above the true
  /// number, and never falls while the scale stays. Throws std::invalid_argument for NaN.
  [[nodiscard]] std::uint64_t count_at_most(Value value) const {
    return this->saved_state().distribution().count_at_most(detail::quantiles::checked_point(value));
  }

  // The parentheses keep out the macros of <windows.h>.
  /// The least value, exactly.
  [[nodiscard]] Value(min)() const noexcept { return this->saved_state().distribution().lowest(); }

  /// The greatest value, exactly.
  [[nodiscard]] Value(max)() const noexcept { return this->saved_state().distribution().highest(); }

  /// The sum of the values, added as doubles in the order in which they came, and 0 if there is none. It is
  /// infinite once it has overflowed, and NaN after an import that had no sum.
  [[nodiscard]] double sum() const noexcept { return this->saved_state().summary().sum; }

  /// `sum() / total()`. If the sum is not finite, the mean is taken from the buckets.
  [[nodiscard]] double mean() const noexcept { return this->saved_state().distribution().mean(); }

  /// The number of values, with their weights.
  [[nodiscard]] std::uint64_t total() const noexcept { return this->saved_state().summary().total; }

  /// The relative error that the present scale guarantees. It rises only when the scale falls.
  [[nodiscard]] double error() const noexcept { return this->saved_state().grid().error(); }

  /// The present scale. It falls only under `max_buckets`, or by merging a coarser histogram.
  [[nodiscard]] int scale() const noexcept { return this->saved_state().grid().scale(); }

  /// The occupied buckets, by rising value.
  [[nodiscard]] std::vector<Bucket> buckets() const {
    const auto distribution = this->saved_state().distribution();
    std::vector<Bucket> all;
    distribution.for_each_bucket(scale(),
                                 [&](const detail::histogram::BucketId& bucket, std::uint64_t count) {
                                   const auto [lower, upper] = distribution.boundaries_of(bucket);
                                   all.push_back({.lower = lower, .upper = upper, .count = count});
                                 });
    return all;
  }

  /// Forgets every value, and returns to the scale of the options.
  void clear() noexcept { this->saved_state().clear(); }

  /// Gives back the room that it keeps for new buckets. It changes no answer.
  void shrink_to_fit() { this->saved_state().shrink_to_fit(); }

  /// Whether it holds no value.
  [[nodiscard]] bool empty() const noexcept { return total() == 0; }

  /// The options that it was made with. An error is given as the scale that it led to.
  [[nodiscard]] Options options() const {
    const auto [first_scale, max_buckets] = this->saved_state().parameters();
    return {.scale = first_scale,
            .max_buckets = max_buckets == 0 ? CountSetting() : CountSetting(max_buckets)};
  }

  /// It prints as its present scale, its total, its extremes and median, and its memory, with `<<` or
  /// std::format.
  void print_to(detail::Line& line) const {
    line.open("ExponentialHistogram").field("scale", scale());
    if (const std::uint32_t limit = this->saved_state().parameters().max_buckets; limit != 0) {
      line.field("max_buckets", limit);
    }
    detail::quantiles::print_answers(line, *this);
    line.close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_VALUE(insert, Value, std::convertible_to<Given, Value>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(try_insert, Value, std::convertible_to<Given, Value>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(cdf, Value, std::convertible_to<Given, Value>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(insert_many, Value, detail::quantiles::NumbersFor<Given, Value>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(try_insert_many, Value, detail::quantiles::NumbersFor<Given, Value>);

 private:
  static int scale_for(const Options& options) {
    using namespace detail::histogram;
    if (options.scale.has_value()) {
      if (options.error.has_value()) {
        detail::fail("both error and scale are given; give only one of them");
      }
      return static_cast<int>(options.scale.within("scale", min_scale, max_scale));
    }
    constexpr int scale_for_one_percent = 6;
    if (!options.error.has_value()) {
      return scale_for_one_percent;
    }
    const double error = detail::checked_probability("error", options.error);
    int scale = min_scale;
    while (Grid<Value>(scale).error() > error) {
      if (++scale > max_scale) {
        detail::fail("error is ", error, "; it must be at least ", Grid<Value>(max_scale).error());
      }
    }
    return scale;
  }

  static detail::histogram::Parameters parameters_for(const Options& options) {
    using namespace detail::histogram;
    const std::uint64_t limit =
        options.max_buckets.has_value()
            ? options.max_buckets.within("max_buckets", least_bucket_limit, greatest_bucket_limit)
            : 0;
    return {.scale = scale_for(options), .max_buckets = static_cast<std::uint32_t>(limit)};
  }

  [[noreturn]] ROUGHLY_COLD static void refuse(Value value, std::uint64_t weight, std::size_t inserted = 0) {
    if (!detail::quantiles::is_finite(value)) {
      detail::quantiles::refuse_value(static_cast<double>(value), inserted);
    }
    detail::quantiles::refuse_weight(weight, detail::histogram::max_total, inserted);
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
