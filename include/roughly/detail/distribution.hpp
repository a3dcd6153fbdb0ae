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
#include <utility>
#include <vector>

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

class Distribution {
 public:
  /// Without clusters, every answer is NaN.
  explicit Distribution(DigestContents contents)
      : clusters_(std::move(contents.clusters)),
        ranks_(clusters_.size() + 1),
        min_(contents.min),
        max_(contents.max) {
    for (std::size_t i = 0; i < clusters_.size(); ++i) {
      ranks_[i + 1] = ranks_[i] + clusters_[i].weight;
    }
    // The extremes may be hidden in an inner cluster, and then the outer ones have to reach them.
    if (!clusters_.empty()) {
      clusters_.front().exact &= clusters_.front().mean == min_;
      clusters_.back().exact &= clusters_.back().mean == max_;
    }
  }

  [[nodiscard]] double cdf(double value) const {
    if (std::isnan(value)) {
      fail("value is nan; it must be a number");
    }
    if (clusters_.empty()) {
      return no_answer;
    }
    const std::size_t index = first_cluster_where([&](std::size_t i) { return upper_edge(i) > value; });
    return index == clusters_.size() ? 1 : share_at(span_of(index), value);
  }

  [[nodiscard]] double quantile(double q) const {
    if (clusters_.empty()) {
      return no_answer;
    }
    if (q == 0 || q == 1) {
      return q == 0 ? min_ : max_;
    }
    const Span span =
        span_of(first_cluster_where([&](std::size_t i) { return ranks_[i + 1] / total() >= q; }));
    const auto reaches_q = [&](double value) { return share_at(span, value) >= q; };
    // The curve's inverse is within rounding of the answer. The search makes it agree with cdf() to the bit.
    const double within = ((q * total()) - span.rank) / span.weight;
    const double low = value_at(span, within - 1e-12);
    const double high = value_at(span, within + 1e-12);
    return first_double_where(reaches_q(low) ? span.low : low, reaches_q(high) ? high : span.high, reaches_q);
  }

  /// The mean of the weight between two quantiles, with `from` < `to`.
  [[nodiscard]] double trimmed_mean(double from, double to) const {
    const double first_rank = from * total();
    const double last_rank = to * total();
    double mean = quantile(from);
    double counted = 0;
    for (std::size_t i = 0; i < clusters_.size(); ++i) {
      const double start = most(ranks_[i], first_rank);
      const double end = least(ranks_[i + 1], last_rank);
      if (start < end) {
        const bool is_whole = start == ranks_[i] && end == ranks_[i + 1];
        const double part = is_whole ? clusters_[i].mean : mean_between(span_of(i), start, end);
        counted += end - start;
        mean = counted == end - start ? part : between(mean, part, (end - start) / counted);
      }
    }
    return mean;
  }

 private:
  static constexpr double no_answer = std::numeric_limits<double>::quiet_NaN();

  /// One cluster's part of the distribution.
  struct Span {
    double low;
    double high;
    double rank;  ///< The weight below it.
    double weight;
    double end_rank;
    double skew;  ///< 1 for an even spread, and less where the weight leans to the low end.
  };

  [[nodiscard]] double total() const { return ranks_.back(); }

  template <class Predicate>
  [[nodiscard]] std::size_t first_cluster_where(Predicate holds) const {
    const auto fails = [&](const Cluster& cluster) {
      return !holds(narrow<std::size_t>(&cluster - clusters_.data()));
    };
    return narrow<std::size_t>(std::partition_point(clusters_.begin(), clusters_.end(), fails) -
                               clusters_.begin());
  }

  /// The rise of the mean from cluster `i` to the next, per rank and in units of the rise `unit`.
  [[nodiscard]] double slope(std::size_t i, double unit) const {
    return 2 * (half_gap(clusters_[i].mean, clusters_[i + 1].mean) / unit) / (share(i) + share(i + 1));
  }

  [[nodiscard]] double share(std::size_t i) const { return clusters_[i].weight / total(); }

  [[nodiscard]] double curvature(std::size_t i, double unit) const {
    return 3 * (slope(i, unit) - slope(i - 1, unit)) / (share(i - 1) + share(i) + share(i + 1));
  }

  /// Where cluster `i` meets the next, neither being exact.
  [[nodiscard]] double shared_edge(std::size_t i) const {
    const double unit = half_gap(clusters_[i].mean, clusters_[i + 1].mean);
    double position = clusters_[i].weight / (clusters_[i].weight + clusters_[i + 1].weight);
    if (i >= 1 && i + 2 < clusters_.size()) {
      // The harmonic mean stays near the smaller, so a jump on one side does not bend the other.
      const double before = curvature(i, unit);
      const double after = curvature(i + 1, unit);
      const double bend = share(i) * share(i + 1) / 3 / ((1 / before) + (1 / after));
      if (before * after > 0 && std::isfinite(bend)) {
        position = std::clamp(position - bend, position / 4, (3 + position) / 4);
      }
    }
    return between(clusters_[i].mean, clusters_[i + 1].mean, position);
  }

  [[nodiscard]] double upper_edge(std::size_t i) const {
    if (clusters_[i].exact || i + 1 == clusters_.size()) {
      return clusters_[i].exact ? clusters_[i].mean : max_;
    }
    return clusters_[i + 1].exact ? clusters_[i + 1].mean : shared_edge(i);
  }

  [[nodiscard]] Span span_of(std::size_t i) const {
    const Cluster& cluster = clusters_[i];
    const double reach = i == 0 ? min_ : upper_edge(i - 1);
    const double low = cluster.exact ? cluster.mean : reach;
    const double high = upper_edge(i);
    constexpr double extreme = 1e100;
    const double lean = half_gap(low, cluster.mean) / half_gap(cluster.mean, high);
    const double skew = std::isnan(lean) ? 1 : std::clamp(lean * std::sqrt(lean), 1 / extreme, extreme);
    return {.low = low,
            .high = high,
            .rank = ranks_[i],
            .weight = cluster.weight,
            .end_rank = ranks_[i + 1],
            .skew = skew};
  }

  /// Every step is monotone in `value` even after rounding, so the result is too.
  [[nodiscard]] double share_at(const Span& span, double value) const {
    if (value >= span.high) {
      return span.end_rank / total();
    }
    const double behind = half_gap(span.low, value);
    const double within = behind > 0 ? 1 / (1 + (span.skew * (half_gap(value, span.high) / behind))) : 0;
    return least(span.rank + (span.weight * within), span.end_rank) / total();
  }

  static double value_at(const Span& span, double within) {
    const double clamped = std::clamp(within, 0.0, 1.0);
    return between(span.low, span.high, span.skew * clamped / (1 - clamped + (span.skew * clamped)));
  }

  static double mean_between(const Span& span, double start, double end) {
    constexpr int samples = 8;
    double mean = span.low;
    for (int sample = 0; sample < samples; ++sample) {
      const double rank = std::lerp(start, end, (sample + 0.5) / samples);
      mean = between(mean, value_at(span, (rank - span.rank) / span.weight), 1.0 / (sample + 1));
    }
    return mean;
  }

  std::vector<Cluster> clusters_;
  std::vector<double> ranks_;  ///< The weight before each cluster, and then the total.
  double min_;
  double max_;
};

}  // namespace roughly::detail
