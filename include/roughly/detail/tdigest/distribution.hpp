#pragma once
// The distribution that a t-digest's centroids stand for, and the answers to questions about it.
//
// An exact centroid is a step. Any other spreads its weight between two edges, along a monotone curve that
// has about the centroid's mean. Edges come from the neighbours' means with a correction for curvature, as in
// the piecewise parabolic method (Colella and Woodward, 1984).

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/detail/quantiles/queries.hpp"
#include "roughly/detail/tdigest/arguments.hpp"
#include "roughly/detail/tdigest/centroid.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest {

/// Maps doubles to integers in the same order, with neighbours 1 apart.
inline std::int64_t order_of(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value);
  return bits < 0 ? -(bits & largest<std::int64_t>) : bits;
}

inline double value_of_order(std::int64_t order) {
  return order < 0 ? -std::bit_cast<double>(-order) : std::bit_cast<double>(order);
}

/// The least double from `low` to `high` for which `holds`, which is monotone and true of `high`. It is
/// likely to be next to `guess`.
template <class Predicate>
ROUGHLY_INLINE double first_double_where(double low, double high, double guess, Predicate holds) {
  const std::int64_t lowest = order_of(low);
  const std::int64_t highest = order_of(high);
  const std::int64_t centre = order_of(guess);
  std::int64_t first = lowest;
  std::int64_t last = highest;
  // No order is within 2^52 of the limits of its type.
  for (std::int64_t reach = 1; reach < std::int64_t{1} << 52; reach *= 16) {
    const std::int64_t below = max_of(centre - reach, lowest);
    const std::int64_t above = min_of(centre + reach, highest);
    const bool is_too_high = holds(value_of_order(below));
    if (holds(value_of_order(above)) && (!is_too_high || below == lowest)) {
      first = is_too_high ? below : below + 1;
      last = is_too_high ? below : above;
      break;
    }
  }
  while (first < last) {
    const std::int64_t middle = (first >> 1) + (last >> 1) + (first & last & 1);
    const bool is_enough = holds(value_of_order(middle));
    last = is_enough ? middle : last;
    first = is_enough ? first : middle + 1;
  }
  return value_of_order(last);
}

/// Writes the weight up to and including each centroid.
inline void write_ranks(std::span<const Centroid> centroids, std::span<double> ranks) {
  Real rank = 0;
  for (std::size_t i = 0; i < centroids.size(); ++i) {
    ranks[i] = rank += centroids[i].weight;
  }
}

/// What it takes most of a query's time to work out about a centroid.
struct Shape {
  double high;  ///< Its upper edge.
  double skew;  ///< It is 1 for an even spread, and less where the weight leans to the low end.
};

/// A view of centroids, and of the ranks that `write_ranks` gives them. Without any, every answer is NaN.
class Distribution {
 public:
  /// `shapes` is null, or what `write_shapes` wrote. The answers are the same either way.
  Distribution(std::span<const Centroid> centroids, std::span<const double> ranks, Extremes extremes,
               const Shape* shapes = nullptr)
      : centroids_(centroids.data()),
        ranks_(ranks.data()),
        shapes_(shapes),
        size_(centroids.size()),
        total_(ranks.empty() ? 0 : ranks.back()),
        min_(extremes.lowest),
        max_(extremes.highest) {
    ROUGHLY_ASSERT(centroids.size() == ranks.size());
  }

  /// The share of the weight at or below `value`, which is not NaN.
  [[nodiscard]] double cdf(double value) const {
    if (size_ == 0) {
      return no_answer;
    }
    const std::size_t index = last_index_where([&](std::size_t i) { return mean(i) <= value; });
    if (shapes_ != nullptr) {
      return share_at(span_of(index + (index + 1 < size_ && shapes_[index].high <= value ? 1 : 0)), value);
    }
    const double edge = upper_edge(index);
    const bool is_beyond = index + 1 < size_ && edge <= value;
    return share_at(is_beyond ? span_between(index + 1, edge, upper_edge(index + 1))
                              : span_between(index, lower_edge(index), edge),
                    value);
  }

  /// The least value whose `cdf` is at least `q`, which is from 0 to 1.
  [[nodiscard]] double quantile(double q) const {
    if (size_ == 0) {
      return no_answer;
    }
    if (q == 0 || q == 1) {
      return q == 0 ? min_ : max_;
    }
    const double rank = q * total_;
    // Ranks are not negative, so their bits are in the same order, and comparing those takes half the time.
    const auto surely_too_little = std::bit_cast<std::uint64_t>(rank * (1 - 1e-15));
    std::size_t index = last_index_where(
        [&](std::size_t i) { return std::bit_cast<std::uint64_t>(ranks_[i - 1]) < surely_too_little; });
    while (index + 1 < size_ && opaque(end_rank(index) / total_) < q) {
      ++index;
    }
    if (is_step(index)) {
      return value_of_order(order_of(mean(index)));  // A loaded mean can be -0, and the answer is then 0.
    }
    const Span span = span_of(index);
    // The curve's inverse is within rounding of the answer. The search makes it agree with cdf() to the bit.
    // A rank rounds up to the least that is enough from half a step below it.
    const double step = rank - value_of_order(order_of(rank) - 1);
    const double steps = 0.5 + ((rank - step) / total_ >= q ? 1 : 0) - (rank / total_ < q ? 1 : 0);
    const double guess = value_at(span, (rank - span.rank - (steps * step)) / span.weight);
    return first_double_where(span.low, span.high, guess,
                              [&](double value) ROUGHLY_KERNEL { return share_at(span, value) >= q; });
  }

  /// The mean of the weight between two quantiles, with `from` < `to`.
  [[nodiscard]] double trimmed_mean(double from, double to) const {
    const double lowest = quantile(from);
    const double first_rank = from * total_;
    const double last_rank = to * total_;
    if (size_ == 0 || !(first_rank < last_rank)) {
      return lowest;
    }
    // Weights are scaled by a power of two, so that the sum neither overflows nor is rounded needlessly.
    const double per_weight = std::ldexp(1, min_of(-2 - std::ilogb(last_rank - first_rank), 1000));
    double sum = 0;
    double counted = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      const double start = max_of(start_rank(i), first_rank);
      const double end = min_of(end_rank(i), last_rank);
      // Shares decide, as they do for `quantile`. A rank that was rounded up must not let in a sliver of a
      // centroid that lies beyond a gap.
      if (start < end && start_rank(i) / total_ < to && end_rank(i) / total_ > from) {
        const bool is_covered = start == start_rank(i) && end == end_rank(i);
        sum += (is_covered ? mean(i) : mean_between(span_of(i), start, end)) * ((end - start) * per_weight);
        counted += (end - start) * per_weight;
      }
    }
    return counted > 0 ? max_of(min_of(sum / counted, quantile(to)), lowest) : lowest;
  }

  /// Writes the shape of each centroid.
  void write_shapes(Shape* shapes) const {
    double edge = min_;
    for (std::size_t i = 0; i < size_; ++i) {
      const Span span = span_between(i, edge, upper_edge(i));
      shapes[i] = {.high = span.high, .skew = span.skew};
      edge = span.high;
    }
  }

 private:
  static constexpr double no_answer = quantiles::no_answer<double>;

  /// One centroid's part of the distribution.
  struct Span {
    double low;   ///< Its lowest value.
    double high;  ///< Its highest value.
    double rank;  ///< The weight below it.
    double weight;
    double skew;  ///< See Shape.
  };

  [[nodiscard]] double mean(std::size_t i) const { return centroids_[i].mean; }
  [[nodiscard]] double weight(std::size_t i) const { return centroids_[i].weight; }

  [[nodiscard]] double end_rank(std::size_t i) const { return ranks_[i]; }
  [[nodiscard]] double start_rank(std::size_t i) const { return i == 0 ? 0 : end_rank(i - 1); }

  /// A binary search without branches. `holds` is not asked of 0, and is taken to be true there.
  template <class Predicate>
  [[nodiscard]] ROUGHLY_INLINE std::size_t last_index_where(Predicate holds) const {
    std::size_t first = 0;
    for (std::size_t count = size_; count > 1; count -= count / 2) {
      first += (count / 2) & (0 - std::size_t{holds(first + (count / 2))});
    }
    return first;
  }

  /// An extreme may be hidden in an inner centroid, and then the outer one has to reach it.
  [[nodiscard]] bool is_step(std::size_t i) const {
    return centroids_[i].exact && (i > 0 || mean(i) == min_) && (i + 1 < size_ || mean(i) == max_);
  }

  /// Where centroid `i` meets the next, neither being a step.
  [[nodiscard]] ROUGHLY_OUTLINE double shared_edge(std::size_t i) const {
    const double pair = weight(i) + weight(i + 1);
    const double even = weight(i) / pair;
    if (i == 0 || i + 2 == size_) {
      return between(mean(i), mean(i + 1), even);
    }
    // The units make the pair's weight 1, and the rise between its means 1.
    const double rise = half_distance(mean(i), mean(i + 1));
    const auto slope = [&](std::size_t from) {
      return half_distance(mean(from), mean(from + 1)) / rise * (pair / (weight(from) + weight(from + 1)));
    };
    const double before = (1 - slope(i - 1)) / (1 + (weight(i - 1) / pair));
    const double after = (slope(i + 1) - 1) / (1 + (weight(i + 2) / pair));
    // The harmonic mean of the two curvatures stays near the smaller, so a jump on one side bends nothing.
    const double bend = even * (1 - even) * 2 * before * after / (before + after);
    const bool bends = before * after > 0 && is_finite(bend);
    return between(mean(i), mean(i + 1), bends ? std::clamp(even - bend, even / 4, (3 + even) / 4) : even);
  }

  [[nodiscard]] double upper_edge(std::size_t i) const {
    if (is_step(i) || i + 1 == size_) {
      return is_step(i) ? mean(i) : max_;
    }
    return is_step(i + 1) ? mean(i + 1) : shared_edge(i);
  }

  [[nodiscard]] double lower_edge(std::size_t i) const { return i == 0 ? min_ : upper_edge(i - 1); }

  [[nodiscard]] ROUGHLY_INLINE Span span_of(std::size_t i) const {
    if (shapes_ == nullptr) {
      return span_between(i, lower_edge(i), upper_edge(i));
    }
    const double reach = i == 0 ? min_ : shapes_[i - 1].high;
    return {.low = is_step(i) ? mean(i) : reach,
            .high = shapes_[i].high,
            .rank = start_rank(i),
            .weight = weight(i),
            .skew = shapes_[i].skew};
  }

  /// The span of centroid `i`, given where its neighbours end and start.
  [[nodiscard]] Span span_between(std::size_t i, double reach, double high) const {
    const double low = is_step(i) ? mean(i) : reach;
    constexpr double extreme = 1e100;
    const double below_mean = half_distance(low, mean(i));
    const double above_mean = half_distance(mean(i), high);
    double skew = below_mean > 0 ? extreme : 1;
    if (above_mean > 0 && below_mean / extreme < above_mean) {
      const double lean = below_mean / above_mean;
      skew = opaque(std::clamp(lean * std::sqrt(lean), 1 / extreme, extreme));
    }
    return {.low = low, .high = high, .rank = start_rank(i), .weight = weight(i), .skew = skew};
  }

  /// The cdf at a value in or next to the span. Every step is monotone in `value` even after rounding, so the
  /// result is too.
  [[nodiscard]] double share_at(const Span& span, double value) const {
    const double behind = half_distance(span.low, value);
    const double inside =
        behind > 0 ? 1 / (1 + (span.skew * (half_distance(value, span.high) / behind))) : Real(0);
    return opaque((span.rank + (span.weight * (value >= span.high ? 1 : inside))) / total_);
  }

  /// The value that has the share `within` of the span's weight below it.
  static double value_at(const Span& span, double within) {
    const double clamped = std::clamp(within, 0.0, 1.0);
    return between(span.low, span.high, span.skew * clamped / (1 - clamped + (span.skew * clamped)));
  }

  /// The mean of the span's values between two ranks, by the midpoint rule.
  static double mean_between(const Span& span, double start, double end) {
    constexpr int samples = 8;
    double average = span.low;
    for (int sample = 0; sample < samples; ++sample) {
      const double rank = std::lerp(start, end, (sample + 0.5) / samples);
      average = between(average, value_at(span, (rank - span.rank) / span.weight), 1.0 / (sample + 1));
    }
    return average;
  }

  const Centroid* centroids_;
  const double* ranks_;
  const Shape* shapes_;
  std::size_t size_;
  double total_;
  double min_;
  double max_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest
