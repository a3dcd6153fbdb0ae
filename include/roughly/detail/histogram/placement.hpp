#pragma once
// A histogram's cells, and the choice of the range of them that gets an array of counters.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/histogram/grid.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram {

struct Cell {
  Key key = 0;
  std::uint64_t count = 0;

  bool operator==(const Cell&) const = default;
};

/// Occupied cells, by rising key.
template <class Allocator>
using Cells = std::vector<Cell, Rebound<Allocator, Cell>>;

/// What the windows must know of their histogram.
struct WindowRules {
  /// The positive keys that a window may cover. They leave out those that `level_by_table` gives to values
  /// which are not normal, so a value whose key is in a window needs no other check.
  Interval<Key> keys;
  /// Only `add` may raise a counter that is below this. If it is not 0, `occupied()` stays exact.
  std::uint64_t least_open_count = 0;
};

/// What a new set of windows is for.
enum class Purpose : std::uint8_t {
  keeping,    ///< A window is made only where it is about as small as a list.
  inserting,  ///< It also spans gaps between busy cells, and has room to grow on both sides.
};

struct Window {
  Key first = 0;
  std::uint64_t size = 0;
  std::uint64_t* counters = nullptr;

  [[nodiscard]] ROUGHLY_INLINE std::uint64_t place_of(Key key) const {
    return static_cast<std::uint64_t>(key - first);
  }
  [[nodiscard]] ROUGHLY_INLINE bool covers(Key key) const { return place_of(key) < size; }
};

/// The range of `allowed` keys that is most worth a window. Each cell is worth some counters, and the best
/// range has the most worth left after paying for its own (Kadane's method). So a window never has more than
/// about 20 counters for each occupied cell, and 2,500 besides.
inline Window place_window(std::span<const Cell> cells, Interval<Key> allowed, Purpose purpose) {
  constexpr std::uint64_t worth_of_kept_cell = 4;
  constexpr std::uint64_t worth_of_value = 16;
  constexpr std::uint64_t worth_shared_by_busy_cells = 2048;
  constexpr Key least_margin = 16;
  const std::uint64_t most_worth = purpose == Purpose::keeping
                                       ? worth_of_kept_cell
                                       : worth_of_value + (worth_shared_by_busy_cells / (cells.size() + 1));
  Interval<Key> best;
  std::int64_t best_gain = 0;
  Interval<Key> range;
  std::int64_t gain = 0;
  for (const Cell& cell : cells) {
    if (cell.key < allowed.lower || cell.key > allowed.upper) {
      continue;
    }
    gain -= cell.key - range.upper;
    if (gain < 0 || range.upper == 0) {
      gain = 0;
      range.lower = cell.key;
    }
    range.upper = cell.key;
    gain += static_cast<std::int64_t>(min_of(min_of(cell.count, most_worth) * worth_of_value, most_worth));
    if (gain > best_gain) {
      best_gain = gain;
      best = range;
    }
  }
  if (best_gain == 0) {
    return {};
  }
  const Key margin = purpose == Purpose::keeping ? 0 : least_margin + ((best.upper - best.lower) / 8);
  const Key first = max_of(best.lower - margin, allowed.lower);
  return {.first = first,
          .size = static_cast<std::uint64_t>(min_of(best.upper + margin, allowed.upper) - first + 1)};
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram
