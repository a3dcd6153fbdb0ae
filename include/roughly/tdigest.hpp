#pragma once
// TDigest and its options. detail/tdigest/state.hpp explains the method.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <ranges>
#include <stdexcept>
#include <vector>

#include "roughly/core/access.hpp"
#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/keys/wrong_keys.hpp"
#include "roughly/core/saved_value.hpp"
#include "roughly/detail/quantiles/queries.hpp"
#include "roughly/detail/quantiles/values.hpp"
#include "roughly/detail/tdigest/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a TDigest.
struct TDigestOptions {
  RealSetting compression = 200;  ///< The most centroids that are reported and saved, from 10 to 100,000.
};

/// Quantiles of a stream of numbers, in bounded memory and most accurate in the tails.
///
/// Answers are exact while there are at most `compression` distinct values. Beyond that they are monotone,
/// within the true extremes and outside the data's wide gaps, of which it keeps 8, or `compression` / 4 if
/// that is fewer. Their error has no worst-case bound.
/// An empty digest answers NaN. A number of another type is rounded to the nearest `Value`.
///
/// A query, `==` and saving each compress a copy of the digest, unless that is compressed already.
template <detail::OneOf<float, double> Value = double, class Allocator = detail::DefaultAllocator>
class TDigest : public SavedValue<TDigest<Value, Allocator>, detail::tdigest::State<Value, Allocator>> {
  using State = detail::tdigest::State<Value, Allocator>;
  using Base = SavedValue<TDigest, State>;

 public:
  using value_type = Value;          ///< The type of the values and of the quantiles.
  using allocator_type = Allocator;  ///< Where its memory comes from.
  using Options = TDigestOptions;    ///< What the constructor takes.

  /// A run of neighbouring values.
  struct Centroid {
    Value mean{};       ///< Their mean.
    double weight = 0;  ///< The sum of their weights.

    /// Whether both fields are equal.
    bool operator==(const Centroid&) const = default;

    /// It prints as its fields, with `<<` or std::format.
    void print_to(detail::Line& line) const {
      line.open("Centroid").field("mean", mean).field("weight", weight).close();
    }
  };

  using Base::Base;

  /// An empty digest with the default compression.
  TDigest() : TDigest(Options{}) {}

  /// An empty digest, which allocates nothing yet. Throws std::invalid_argument for too low a compression,
  /// and std::length_error for too high a one.
  explicit TDigest(const Options& options, const Allocator& allocator = Allocator())
      : Base(State(options.compression.within<std::length_error>(
                       "compression", detail::tdigest::min_compression, detail::tdigest::max_compression),
                   allocator)) {}

  /// Adds a value, in amortised logarithmic time. Throws InvalidValue, changing nothing, unless it is finite.
  void insert(Value value) {
    if (!this->saved_state().insert(value)) [[unlikely]] {
      detail::quantiles::refuse_value(detail::narrow_cast<double>(value));
    }
  }

  /// Adds a value as if it came `weight` times, which may be a fraction. Throws InvalidValue, changing
  /// nothing, unless the value is finite, the weight is above 0 and the total stays at most 1e300.
  void insert(Value value, double weight) {
    insert_weighted(value, detail::tdigest::RealWeight(weight).value, 0);
  }

  /// As `insert`, but returns false where that throws InvalidValue.
  [[nodiscard]] bool try_insert(Value value) { return this->saved_state().insert(value); }

  /// As `insert`, but returns false where that throws InvalidValue.
  [[nodiscard]] bool try_insert(Value value, double weight) {
    return detail::tdigest::RealWeight::accepts(weight) && this->saved_state().insert(value, weight);
  }

  /// Adds each value of any input range. Throws InvalidValue at the first that is not finite, and takes no
  /// later one from a single-pass range. The error's `inserted()` is the number of values before that one.
  template <detail::quantiles::NumbersFor<Value> Values = std::initializer_list<Value>>
  void insert_many(Values&& values) {
    const auto progress = detail::quantiles::insert_numbers<Value>(values, this->saved_state());
    if (progress.refused) {
      detail::quantiles::refuse_value(detail::narrow_cast<double>(*progress.refused), progress.inserted);
    }
  }

  /// As `insert_many`, but stops where that throws InvalidValue. Returns the number of values that it added.
  template <detail::quantiles::NumbersFor<Value> Values = std::initializer_list<Value>>
  [[nodiscard]] std::size_t try_insert_many(Values&& values) {
    return detail::quantiles::insert_numbers<Value>(values, this->saved_state()).inserted;
  }

  /// Adds each value with its weight. Throws std::invalid_argument, changing nothing, if the lengths differ
  /// or a weight is not finite and above 0. Otherwise it stops and throws as a loop of `insert` would.
  template <detail::quantiles::NumbersFor<Value> Values = std::initializer_list<Value>,
            detail::WeightsFor<detail::tdigest::RealWeight> Weights = std::initializer_list<double>>
    requires std::ranges::forward_range<Values>
  void insert_many(Values&& values, Weights&& weights) {
    auto next_weight = detail::checked_weights<detail::tdigest::RealWeight>(values, weights);
    detail::for_each_item(values, [&](const auto& value, std::size_t index) {
      insert_weighted(static_cast<Value>(value), next_weight().value, index);
      return true;
    });
  }

  /// Adds the other's values, at the cost of about one insert for each of its centroids. The other may have
  /// any compression, and this one keeps its own. The result is as accurate in either direction, and whole
  /// weights stay whole. Throws InvalidValue, changing nothing, if the total would pass 1e300.
  void merge(const TDigest& other) {
    if (!try_merge(other)) {
      detail::tdigest::refuse_weight(other.total());
    }
  }

  /// As `merge`, but returns false where that throws InvalidValue.
  [[nodiscard]] bool try_merge(const TDigest& other) {
    const bool fits = this->saved_state().has_room_for(other.total());
    if (fits) {
      this->saved_state().merge(other.saved_state());
    }
    return fits;
  }

  /// The smallest value whose `cdf` is at least `q`. Throws std::invalid_argument unless `q` is from 0 to 1.
  [[nodiscard]] Value quantile(double q) const {
    return this->saved_state().query_once(
        [share = detail::quantiles::checked_q(q)](const auto& distribution) {
          return quantile_of(distribution, share);
        });
  }

  /// The `quantile` of each share, for which the digest is compressed only once.
  template <detail::quantiles::NumbersFor<double> Shares = std::initializer_list<double>>
  [[nodiscard]] std::vector<Value> quantiles(Shares&& qs) const {
    return this->saved_state().query_often([&qs](const auto& distribution) {
      return detail::quantiles::answer_each(qs, [&](double q) { return quantile_of(distribution, q); });
    });
  }

  /// The share of the weight at or below `value`. Throws std::invalid_argument for NaN.
  [[nodiscard]] double cdf(Value value) const {
    return this->saved_state().query_once(
        [point = detail::quantiles::checked_point(value)](const auto& distribution) {
          return distribution.cdf(detail::narrow_cast<double>(point));
        });
  }

  /// The mean of the values between two quantiles. Throws std::invalid_argument unless 0 <= from < to <= 1.
  [[nodiscard]] double trimmed_mean(double from, double to) const {
    if (detail::checked_share("from", from) >= detail::checked_share("to", to)) {
      detail::fail("from is ", from, "; it must be below to, which is ", to);
    }
    return this->saved_state().query(
        [=](const Distribution& distribution) { return distribution.trimmed_mean(from, to); });
  }

  /// The weighted mean of all the values.
  [[nodiscard]] double mean() const { return trimmed_mean(0, 1); }

  // The parentheses around the next two names keep out the macros of <windows.h>.

  /// The lowest value, exactly.
  [[nodiscard]] Value(min)() const noexcept {
    return empty() ? no_answer : static_cast<Value>(this->saved_state().extremes().lowest);
  }

  /// The highest value, exactly.
  [[nodiscard]] Value(max)() const noexcept {
    return empty() ? no_answer : static_cast<Value>(this->saved_state().extremes().highest);
  }

  /// The sum of all the weights.
  [[nodiscard]] double total() const noexcept { return this->saved_state().total(); }

  /// At most `compression` centroids, by rising mean.
  [[nodiscard]] std::vector<Centroid> centroids() const {
    const auto kept = this->saved_state().contents().centroids;
    std::vector<Centroid> all(kept.size());
    std::transform(kept.begin(), kept.end(), all.begin(), [](const detail::tdigest::Centroid& centroid) {
      return Centroid{.mean = static_cast<Value>(centroid.mean), .weight = centroid.weight};
    });
    return all;
  }

  /// Brings the digest into the form that queries, `centroids` and saving use anyway. It changes no answer,
  /// and until the next insert or merge a query takes logarithmic time. It costs about two queries of a
  /// digest that is not compressed.
  void compress() { this->saved_state().compress(); }

  /// Forgets every value, and keeps the options and the memory.
  void clear() noexcept { this->saved_state().clear(); }

  /// Gives back the memory that it does not use. It changes no answer, now or after more inserts. Calling
  /// `compress` first leaves the least, since that empties the buffer and halves the number of centroids.
  void shrink_to_fit() { this->saved_state().shrink_to_fit(); }

  /// Whether it holds no value.
  [[nodiscard]] bool empty() const noexcept { return this->saved_state().empty(); }

  /// Options that make an empty digest of the same compression.
  [[nodiscard]] Options options() const { return {.compression = this->saved_state().compression()}; }

  /// It prints as its compression, its total, its extremes and median, and its memory, with `<<` or
  /// std::format.
  void print_to(detail::Line& line) const {
    line.open("TDigest").field("compression", this->saved_state().compression());
    detail::quantiles::print_answers(line, *this);
    line.close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_VALUE(insert, Value, std::convertible_to<Given, Value>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(try_insert, Value, std::convertible_to<Given, Value>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(cdf, Value, std::convertible_to<Given, Value>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(insert_many, Value, detail::quantiles::NumbersFor<Given, Value>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(try_insert_many, Value, detail::quantiles::NumbersFor<Given, Value>);

 private:
  using Distribution = detail::tdigest::Distribution;

  static constexpr Value no_answer = detail::quantiles::no_answer<Value>;

  static Value quantile_of(const auto& distribution, double q) {
    return detail::tdigest::round_up<Value>(distribution.quantile(q));
  }

  /// The weight is finite and above 0. An error says that `inserted` values went in before this one.
  ROUGHLY_INLINE void insert_weighted(Value value, double weight, std::size_t inserted) {
    if (!this->saved_state().insert(value, weight)) [[unlikely]] {
      refuse(value, weight, inserted);
    }
  }

  [[noreturn]] ROUGHLY_COLD void refuse(Value value, double weight, std::size_t inserted) const {
    if (!this->saved_state().has_room_for(weight)) {
      detail::tdigest::refuse_weight(weight, inserted);
    }
    detail::quantiles::refuse_value(detail::narrow_cast<double>(value), inserted);
  }
};

/// Saving measures a sketch and then writes it, and this compresses a digest once for both.
template <class Value, class Allocator>
struct detail::SavedForm<TDigest<Value, Allocator>> {
  static tdigest::Contents of(const TDigest<Value, Allocator>& digest) {
    return Access::state(digest).contents();
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
