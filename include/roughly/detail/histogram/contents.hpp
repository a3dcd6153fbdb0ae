#pragma once
// All that a histogram holds, as plain values: what is saved, and what an import must supply.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arguments.hpp"
#include "roughly/detail/histogram/grid.hpp"
#include "roughly/detail/histogram/placement.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram {

inline constexpr std::uint32_t least_bucket_limit = 2;
inline constexpr std::uint32_t greatest_bucket_limit = (std::uint32_t{1} << 31) - 1;

/// The checked options.
struct Parameters {
  int scale = 0;                  ///< The scale of an empty histogram.
  std::uint32_t max_buckets = 0;  ///< The most occupied cells, or 0 for no limit.

  bool operator==(const Parameters&) const = default;
};

/// What a histogram knows beside its counts.
struct Summary {
  std::uint64_t total = 0;
  Interval<Ordinal> extremes;
  /// It is false after an import that had no extremes. They are then the ends of the outermost buckets.
  bool has_exact_extremes = true;
  double sum = 0;
};

/// Whether a value is in the bucket of `key` or in the next on either side. A value that was inserted is in
/// its own bucket, but OpenTelemetry lets a producer be off by one.
template <class Value>
bool is_near(const Grid<Value>& grid, Ordinal value, Key key) {
  if (value < -Encoding<Value>::greatest || value > Encoding<Value>::greatest) {
    return false;
  }
  const BucketId own = grid.bucket_of(grid.key_of(value));
  const BucketId other = grid.bucket_of(key);
  return own.sign == other.sign && own.index >= other.index - 1 && own.index <= other.index + 1;
}

/// Whether the summary's extremes can be those of these cells, of which there is at least one.
template <class Value>
bool extremes_fit(const Grid<Value>& grid, const Summary& summary, std::span<const Cell> cells) {
  const auto [lowest, highest] = summary.extremes;
  const bool must_be_equal = summary.total == 1 && summary.has_exact_extremes;
  return (must_be_equal ? lowest == highest : lowest <= highest) &&
         is_near(grid, lowest, cells.front().key) && is_near(grid, highest, cells.back().key);
}

/// Turns the cells of one grid into those of another that is no finer.
template <class Value, class List>
void coarsen(List& cells, const Grid<Value>& from, const Grid<Value>& to) {
  if (from.scale() == to.scale()) {
    return;
  }
  std::size_t kept = 0;
  for (const Cell cell : cells) {
    const Key key = to.key_from(from, cell.key);
    if (kept > 0 && cells[kept - 1].key == key) {
      cells[kept - 1].count += cell.count;
    } else {
      cells[kept++] = {.key = key, .count = cell.count};
    }
  }
  cells.resize(kept);
}

/// The sum of two sorted lists of cells.
template <class Allocator>
Cells<Allocator> added(std::span<const Cell> first, std::span<const Cell> second,
                       const Allocator& allocator) {
  Cells<Allocator> sum(first.size() + second.size(), allocator);
  auto end = sum.begin();
  auto next = second.begin();
  for (Cell cell : first) {
    for (; next != second.end() && next->key < cell.key; ++next) {
      *end++ = *next;
    }
    if (next != second.end() && next->key == cell.key) {
      cell.count += next++->count;
    }
    *end++ = cell;
  }
  sum.erase(std::copy(next, second.end(), end), sum.end());
  return sum;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram
