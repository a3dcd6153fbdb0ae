#pragma once
// The compression step of a t-digest (Dunning and Ertl, 2019): a sorted run of clusters in, a shorter one
// out.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "roughly/core/bits.hpp"

namespace roughly::detail {

struct Cluster {
  double mean = 0;
  double weight = 0;
  bool exact = true;  ///< All of its weight is at the mean itself.

  /// Mean and flag in two numbers: a cluster of several values has its weight negated.
  [[nodiscard]] double signed_weight() const { return exact ? weight : -weight; }
  static Cluster from_signed(double mean, double signed_weight) {
    return {.mean = mean, .weight = std::abs(signed_weight), .exact = signed_weight > 0};
  }

  bool operator==(const Cluster&) const = default;
};

/// A whole digest in its compressed form, as it is saved and as other systems hold it. An empty one has 0 for
/// its extremes.
struct DigestContents {
  double compression = 0;
  double min = 0;
  double max = 0;
  std::vector<Cluster> clusters;

  bool operator==(const DigestContents&) const = default;
};

/// Half of the way from `from` to `to`, which unlike the whole cannot overflow.
ROUGHLY_INLINE double half_gap(double from, double to) { return (0.5 * to) - (0.5 * from); }

/// The point at `share` of the way from `from` up to `to`.
ROUGHLY_INLINE double between(double from, double to, double share) {
  const double half = half_gap(from, to) * share;
  return most(least(from + half + half, to), from);
}

/// Cuts the total weight into bins, and walks over them from the lowest.
///
/// In the outer quarters of the bins, the rank of an edge grows with the cube of its number from the end,
/// which lies between Dunning's scales k1 and k2. The inner half are all of one width. With 200 bins, those
/// hold 0.75% of the weight each, and one at the 99.99th percentile 0.006%.
class RankGrid {
 public:
  RankGrid(double total, std::size_t bins)
      : total_(total), step_(1 / static_cast<double>(bins)), bins_left_(bins - 1) {
    end_ = edge(position_ = step_);
  }

  /// Moves on to the bin that holds `rank`, and says whether that is another one.
  ROUGHLY_INLINE bool advance_to(double rank) {
    const bool moves = rank >= end_ && bins_left_ > 0;
    while (rank >= end_ && bins_left_ > 0) {
      --bins_left_;
      start_ = end_;
      end_ = edge(position_ += step_);
    }
    return moves;
  }

  [[nodiscard]] double width() const { return end_ - start_; }

 private:
  [[nodiscard]] ROUGHLY_INLINE double edge(double position) const {
    const double from_end = least(position, 1 - position);
    const double curved = least(from_end, 0.25);
    const double tail = (8 * curved * curved * curved) + (1.5 * (from_end - curved));
    return total_ * (position <= 0.5 ? tail : 1 - tail);
  }

  double total_;
  double step_;
  std::size_t bins_left_;
  double position_ = 0;
  double start_ = 0;
  double end_ = 0;
};

/// Calls `emit` with each cluster that `for_each(visit)` gives in order, after joining those of equal mean.
template <class ForEach, class Emit>
ROUGHLY_INLINE void join_equal(ForEach for_each, Emit emit) {
  Cluster run;
  for_each([&](const Cluster& next) ROUGHLY_KERNEL {
    if (next.mean == run.mean) {
      run.weight += next.weight;
      run.exact &= next.exact;
    } else {
      if (run.weight > 0) {
        emit(run);
      }
      run = next;
    }
  });
  if (run.weight > 0) {
    emit(run);
  }
}

/// Calls `emit` with at most `bins` clusters of rising mean. Clusters whose middle ranks share a bin become
/// one, so a repeated value that is heavier than its bin stays exact. With `keep_all`, only equal values are
/// joined.
template <class ForEach, class Emit>
void compress_clusters(ForEach for_each, double total, std::size_t bins, bool keep_all, Emit emit) {
  const double per_total = least(1 / total, largest<double>);
  RankGrid grid(total, bins);
  double rank = 0;
  Cluster group;  // Its mean is that of its first member until it is emitted.
  double last_mean = 0;
  // From the first member, weighted by share of the total so that nothing overflows.
  double half_offsets = 0;
  const auto finish_group = [&]() ROUGHLY_KERNEL {
    if (half_offsets > 0) {
      const double half = half_offsets / (group.weight * per_total);
      group.mean = least(group.mean + half + half, last_mean);
    }
    if (group.weight > 0) {
      emit(group);
    }
  };
  join_equal(for_each, [&](const Cluster& next) ROUGHLY_KERNEL {
    if (keep_all || grid.advance_to(rank + (0.5 * next.weight)) || group.weight == 0) {
      finish_group();
      group = next;
      half_offsets = 0;
    } else {
      half_offsets += half_gap(group.mean, next.mean) * (next.weight * per_total);
      group.weight += next.weight;
      group.exact = false;
    }
    last_mean = next.mean;
    rank += next.weight;
  });
  finish_group();
}

/// Splits each inner cluster of several values in two, keeping its mean and the order. A merge puts a cluster
/// wholly on one side of each border, and finer ones make that rounding smaller.
inline void halve_clusters(std::vector<Cluster>& clusters) {
  const std::size_t count = clusters.size();
  clusters.resize(2 * count);
  std::copy_backward(clusters.begin(), clusters.begin() + narrow<std::ptrdiff_t>(count), clusters.end());
  std::size_t made = 0;
  Cluster below;
  for (std::size_t at = count; at < 2 * count; ++at) {
    const Cluster whole = clusters[at];
    if (whole.exact || at == count || at + 1 == 2 * count || whole.weight / 2 == 0) {
      clusters[made++] = whole;
    } else {
      const Cluster above = clusters[at + 1];
      const double offset =
          least(half_gap(below.mean, whole.mean) * (whole.weight / (whole.weight + below.weight)),
                half_gap(whole.mean, above.mean) * (whole.weight / (whole.weight + above.weight)));
      const double lower = most(whole.mean - offset, clusters[made - 1].mean);
      clusters[made++] = {.mean = lower, .weight = whole.weight / 2, .exact = false};
      clusters[made++] = {
          .mean = least(whole.mean + offset, above.mean), .weight = whole.weight / 2, .exact = false};
    }
    below = whole;
  }
  clusters.resize(made);
}

/// Whether the clusters are all exact, and have at most `limit` distinct values.
template <class ForEach>
bool few_and_exact(ForEach for_each, std::size_t limit) {
  std::uint64_t distinct = 0;
  join_equal(for_each,
             [&](const Cluster& cluster) ROUGHLY_KERNEL { distinct += cluster.exact ? 1 : limit + 1; });
  return distinct <= limit;
}

}  // namespace roughly::detail
