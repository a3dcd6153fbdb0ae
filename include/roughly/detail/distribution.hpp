#pragma once
// The distribution that a t-digest's clusters stand for, and the answers to questions about it.
//
// An exact cluster is a step. Any other spreads its weight between two edges, along a monotone curve that has
// about the cluster's mean. Edges come from the neighbours' means with a correction for curvature, as in the
// piecewise parabolic method (Colella and Woodward, 1984).

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "roughly/core/bits.hpp"
#include "roughly/core/errors.hpp"
#include "roughly/detail/clusters.hpp"

namespace roughly::detail {

/// The least double from `low` to `high` for which `holds`, which is monotone and true of `high`.
template <class Predicate>
double first_double_where(double low, double high, Predicate holds) {
  // Maps doubles to integers in the same order, and back.
  const auto flip = [](std::int64_t bits) { return bits < 0 ? -(bits & largest<std::int64_t>) : bits; };
  const auto value_at = [](std::int64_t order) {
    return std::copysign(std::bit_cast<double>(order < 0 ? -order : order), static_cast<double>(order));
  };
  std::int64_t first = flip(std::bit_cast<std::int64_t>(low));
  std::int64_t last = flip(std::bit_cast<std::int64_t>(high));
  while (first < last) {
    const std::int64_t middle = (first >> 1) + (last >> 1) + (first & last & 1);
    const bool is_enough = holds(value_at(middle));
    last = is_enough ? middle : last;
    first = is_enough ? first : middle + 1;
  }
  return value_at(last);
}

/// `Clusters` has `size()` and `operator[]`, and outlives this. Without any, every answer is NaN.
template <class Clusters>
class Distribution {
 public:
  /// `total` is the clusters' weights, added up in order.
  Distribution(const Clusters& clusters, double total, double min, double max)
      : clusters_(&clusters), size_(clusters.size()), total_(total), min_(min), max_(max) {}

  [[nodiscard]] double cdf(double value) const {
    if (std::isnan(value)) {
      fail("value is nan; it must be a number");
    }
    if (size_ == 0) {
      return no_answer;
    }
    std::size_t index = 0;
    double rank = 0;
    while (index + 1 < size_ && (mean(index + 1) <= value || upper_edge(index) <= value)) {
      rank += weight(index++);
    }
    return share_at(span_of(index, rank), value);
  }

  [[nodiscard]] double quantile(double q) const {
    if (size_ == 0) {
      return no_answer;
    }
    if (q == 0 || q == 1) {
      return q == 0 ? min_ : max_;
    }
    constexpr double rounding = 1e-15;
    const double surely_too_little = q * total_ * (1 - rounding);
    std::size_t index = 0;
    double rank = 0;
    while (index + 1 < size_ &&
           (rank + weight(index) < surely_too_little || (rank + weight(index)) / total_ < q)) {
      rank += weight(index++);
    }
    const Span span = span_of(index, rank);
    const auto reaches_q = [&](double value) { return share_at(span, value) >= q; };
    // The curve's inverse is within rounding of the answer. The search makes it agree with cdf() to the bit.
    const double within = ((q * total_) - rank) / span.weight;
    const double doubt = rounding * (1 + (q * total_ / span.weight));
    const double low = std::nextafter(value_at(span, within - doubt), span.low);
    const double high = std::nextafter(value_at(span, within + doubt), span.high);
    return first_double_where(reaches_q(low) ? span.low : low, reaches_q(high) ? high : span.high, reaches_q);
  }

  /// The mean of the weight between two quantiles, with `from` < `to`.
  [[nodiscard]] double trimmed_mean(double from, double to) const {
    double average = quantile(from);
    double counted = 0;
    double rank = 0;
    for (std::size_t i = 0; i < size_; rank += weight(i++)) {
      const double start = most(rank, from * total_);
      const double end = least(rank + weight(i), to * total_);
      if (start < end) {
        const bool is_whole = start == rank && end == rank + weight(i);
        const double part = is_whole ? mean(i) : mean_between(span_of(i, rank), start, end);
        counted += end - start;
        average = counted == end - start ? part : between(average, part, (end - start) / counted);
      }
    }
    return average;
  }

 private:
  static constexpr double no_answer = std::numeric_limits<double>::quiet_NaN();

  /// One cluster's part of the distribution.
  struct Span {
    double low;
    double high;
    double rank;  ///< The weight below it.
    double weight;
    double skew;  ///< 1 for an even spread, and less where the weight leans to the low end.
  };

  [[nodiscard]] double mean(std::size_t i) const { return (*clusters_)[i].mean; }
  [[nodiscard]] double weight(std::size_t i) const { return (*clusters_)[i].weight; }

  /// The extremes may be hidden in an inner cluster, and then the outer ones have to reach them.
  [[nodiscard]] bool is_step(std::size_t i) const {
    return (*clusters_)[i].exact && (i > 0 || mean(i) == min_) && (i + 1 < size_ || mean(i) == max_);
  }

  /// Where cluster `i` meets the next, neither being a step.
  [[nodiscard]] double shared_edge(std::size_t i) const {
    const double pair = weight(i) + weight(i + 1);
    const double even = weight(i) / pair;
    if (i == 0 || i + 2 == size_) {
      return between(mean(i), mean(i + 1), even);
    }
    // In units that make the pair's weight 1, and the rise between its means 1.
    const double rise = half_gap(mean(i), mean(i + 1));
    const auto slope = [&](std::size_t from) {
      return half_gap(mean(from), mean(from + 1)) / rise * (pair / (weight(from) + weight(from + 1)));
    };
    const double before = (1 - slope(i - 1)) / (1 + (weight(i - 1) / pair));
    const double after = (slope(i + 1) - 1) / (1 + (weight(i + 2) / pair));
    // The harmonic mean of the two curvatures stays near the smaller, so a jump on one side bends nothing.
    const double bend = even * (1 - even) * 2 * before * after / (before + after);
    const bool bends = before * after > 0 && std::isfinite(bend);
    return between(mean(i), mean(i + 1), bends ? std::clamp(even - bend, even / 4, (3 + even) / 4) : even);
  }

  [[nodiscard]] double upper_edge(std::size_t i) const {
    if (is_step(i) || i + 1 == size_) {
      return is_step(i) ? mean(i) : max_;
    }
    return is_step(i + 1) ? mean(i + 1) : shared_edge(i);
  }

  [[nodiscard]] Span span_of(std::size_t i, double rank) const {
    const double reach = i == 0 ? min_ : upper_edge(i - 1);
    const double low = is_step(i) ? mean(i) : reach;
    const double high = upper_edge(i);
    constexpr double extreme = 1e100;
    const double lean = half_gap(low, mean(i)) / half_gap(mean(i), high);
    const double skew = std::isnan(lean) ? 1 : std::clamp(lean * std::sqrt(lean), 1 / extreme, extreme);
    return {.low = low, .high = high, .rank = rank, .weight = weight(i), .skew = skew};
  }

  /// Every step is monotone in `value` even after rounding, so the result is too.
  [[nodiscard]] double share_at(const Span& span, double value) const {
    const double behind = half_gap(span.low, value);
    const double inside = behind > 0 ? 1 / (1 + (span.skew * (half_gap(value, span.high) / behind))) : 0;
    return (span.rank + (span.weight * (value >= span.high ? 1 : inside))) / total_;
  }

  static double value_at(const Span& span, double within) {
    const double clamped = std::clamp(within, 0.0, 1.0);
    return between(span.low, span.high, span.skew * clamped / (1 - clamped + (span.skew * clamped)));
  }

  static double mean_between(const Span& span, double start, double end) {
    constexpr int samples = 8;
    double average = span.low;
    for (int sample = 0; sample < samples; ++sample) {
      const double rank = std::lerp(start, end, (sample + 0.5) / samples);
      average = between(average, value_at(span, (rank - span.rank) / span.weight), 1.0 / (sample + 1));
    }
    return average;
  }

  const Clusters* clusters_;
  std::size_t size_;
  double total_;
  double min_;
  double max_;
};

}  // namespace roughly::detail
