#pragma once
// The rows of a small digest, and the exact answers that they give.
//
// A row is a value with a whole weight. Rows lie in an array of cells, each of which has the size of a value.
// A row of weight 1 is one cell: the bits of its value. A heavier row has another cell before that one, with
// the bits of a NaN whose payload is the weight. No value has such bits, because values are finite.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/sort.hpp"
#include "roughly/detail/quantiles/queries.hpp"
#include "roughly/detail/tdigest/arguments.hpp"
#include "roughly/detail/tdigest/centroid.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest {

/// The most cells of a small digest.
inline constexpr std::size_t most_cells = 128;
/// The greatest weight of a row. It fits the payload of a float's NaN.
inline constexpr std::uint32_t most_row_weight = (std::uint32_t{1} << 22) - 1;

/// Whether a positive weight can be that of a row.
ROUGHLY_INLINE bool is_row_weight(double weight) {
  return weight <= most_row_weight && static_cast<double>(static_cast<std::int32_t>(weight)) == weight;
}

/// A view of rows. They are *settled* if their values rise strictly, as those of centroids do.
template <class Value>
class Rows {
 public:
  using Cell = std::conditional_t<sizeof(Value) == 8, std::uint64_t, std::uint32_t>;

  /// `total` is the sum of the weights.
  Rows(std::span<const Cell> cells, std::uint32_t total, bool are_settled)
      : cells_(cells), total_(total), are_settled_(are_settled) {
    ROUGHLY_ASSERT(cells.size() <= most_cells);
  }

  /// The cell of a value that a `Value` holds exactly, and that is not -0.
  ROUGHLY_INLINE static Cell cell_of(double value) { return std::bit_cast<Cell>(narrow_cast<Value>(value)); }
  ROUGHLY_INLINE static double value_of(Cell cell) { return narrow_cast<double>(std::bit_cast<Value>(cell)); }

  /// Writes the one or two cells of a row, and returns their end.
  ROUGHLY_INLINE static Cell* write(Cell* out, double value, std::uint32_t weight) {
    ROUGHLY_ASSERT(weight >= 1 && weight <= most_row_weight);
    if (weight > 1) {
      *out++ = weight_mark | weight;
    }
    *out++ = cell_of(value);
    return out;
  }

  /// Calls `visit(value, weight)` for each row, in the order of the cells.
  template <class Visit>
  ROUGHLY_INLINE static void for_each_in(std::span<const Cell> cells, Visit visit) {
    for (const Cell *next = cells.data(), *end = next + cells.size(); next != end; ++next) {
      const std::uint32_t weight = read_weight(next);
      visit(value_of(*next), weight);
    }
  }

  /// Calls `visit(value, weight)` for each distinct value, from the lowest, with all of its weight.
  template <class Visit>
  ROUGHLY_INLINE void for_each_distinct(Visit visit) const {
    if (are_settled_) {
      for_each_in(cells_, visit);
      return;
    }
    const Sorted sorted(cells_);
    for (std::size_t i = 0; i < sorted.size;) {
      const double value = sorted.values[i];
      std::uint32_t weight = sorted.weight(i);
      for (++i; i < sorted.size && !(value < sorted.values[i]); ++i) [[unlikely]] {
        ++weight;
      }
      visit(value, weight);
    }
  }

  /// Writes the same rows, settled, and returns their end. They take no more cells than these do. The total
  /// must be at most `most_row_weight`.
  Cell* write_settled(Cell* out) const {
    for_each_distinct([&out](double value, std::uint32_t weight)
                          ROUGHLY_KERNEL { out = write(out, value, weight); });
    return out;
  }

  /// Writes an exact centroid for each distinct value, and returns them. `room` has a place for each cell.
  std::span<Centroid> write_centroids(Centroid* room) const {
    Centroid* next = room;
    for_each_distinct([&next](double value, std::uint32_t weight)
                          ROUGHLY_KERNEL { *next++ = make_centroid(value, weight, true); });
    return {room, next};
  }

  [[nodiscard]] bool are_settled() const { return are_settled_; }

  [[nodiscard]] Extremes extremes() const {
    if (are_settled_ && !cells_.empty()) {
      return {value_from(0), value_of(cells_.back())};
    }
    Extremes all;
    for_each_in(cells_, [&all](double value, std::uint32_t) ROUGHLY_KERNEL { all.include(value); });
    return all;
  }

  /// What a Distribution of these rows answers.
  [[nodiscard]] double quantile(double q) const {
    if (cells_.empty()) {
      return quantiles::no_answer<double>;
    }
    auto rank = static_cast<std::int64_t>(quantiles::nearest_rank(q, total_));
    if (has_cell_for_each_rank()) {
      return value_from(narrow_cast<std::size_t>(rank - 1));
    }
    if (are_settled_) {
      const Cell* next = cells_.data();
      while ((rank -= read_weight(next)) > 0) {
        ++next;
      }
      return value_of(*next);
    }
    const Sorted sorted(cells_);
    if (!sorted.is_weighted) {
      return sorted.values[narrow_cast<std::size_t>(rank - 1)];
    }
    std::size_t index = 0;
    while ((rank -= sorted.weight(index)) > 0) {
      ++index;
    }
    return sorted.values[index];
  }

  /// What a Distribution of these rows answers.
  [[nodiscard]] double cdf(double point) const {
    if (cells_.empty()) {
      return quantiles::no_answer<double>;
    }
    std::size_t rank = 0;
    if (has_cell_for_each_rank()) {
      for (std::size_t step = std::bit_floor(cells_.size()); step > 0; step /= 2) {
        rank += rank + step <= cells_.size() && value_from(rank + step - 1) <= point ? step : 0;
      }
    } else {
      for_each_in(cells_, [&rank, point](double value, std::uint32_t weight)
                              ROUGHLY_KERNEL { rank += value <= point ? weight : 0; });
    }
    return Real(static_cast<double>(rank)) / total_;
  }

 private:
  /// The sign, the exponent and the first bit of the fraction. No cell of a value is as high as this.
  static constexpr Cell weight_mark = largest<Cell> << (std::numeric_limits<Value>::digits - 2);

  ROUGHLY_INLINE static bool is_weight(Cell cell) { return cell >= weight_mark; }

  /// The weight of the row that starts at `cell`, which it moves on to that row's value.
  ROUGHLY_INLINE static std::uint32_t read_weight(const Cell*& cell) {
    if (is_weight(*cell)) [[unlikely]] {
      return narrow_cast<std::uint32_t>(*cell++ - weight_mark);
    }
    return 1;
  }

  /// The rows by rising value, with repeats left as they are. The first of equal values has all of their
  /// weight but for 1 for each of the others.
  struct Sorted {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
    explicit Sorted(std::span<const Cell> cells) {
      double* end = values.data();
      for_each_in(cells, [&end](double value, std::uint32_t) ROUGHLY_KERNEL { *end++ = value; });
      size = narrow_cast<std::size_t>(end - values.data());
      is_weighted = size < cells.size();
      sort_numbers(values.data(), size);
      if (is_weighted) {
        std::fill_n(weights.begin(), size, 1);
        for_each_in(cells, [&](double value, std::uint32_t row_weight) ROUGHLY_KERNEL {
          if (row_weight > 1) {
            const double* const first = std::lower_bound(values.data(), end, value);
            weights[narrow_cast<std::size_t>(first - values.data())] += row_weight - 1;
          }
        });
      }
    }

    [[nodiscard]] std::uint32_t weight(std::size_t index) const { return is_weighted ? weights[index] : 1; }

    std::array<double, sorting_room<double>(most_cells)> values;
    std::array<std::uint32_t, most_cells> weights;  ///< They are set only if `is_weighted`.
    std::size_t size;
    bool is_weighted;
  };

  /// Settled rows of weight 1 or 2 have as many cells as their weight, so a cell's place gives its rank.
  [[nodiscard]] bool has_cell_for_each_rank() const { return are_settled_ && total_ == cells_.size(); }

  /// The value of the row to which a cell belongs.
  [[nodiscard]] double value_from(std::size_t index) const {
    return value_of(cells_[index + (is_weight(cells_[index]) ? 1 : 0)]);
  }

  std::span<const Cell> cells_;
  std::uint32_t total_;
  bool are_settled_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest
