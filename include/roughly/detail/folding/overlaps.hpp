#pragma once
// Folds a table into a smaller one.
//
// A key's cell comes from multiplying its hash by the number of cells, so each cell stands for one interval
// of hashes. A cell of the smaller table takes in every old cell whose interval overlaps its own. If the new
// size divides the old, those are equal runs of neighbours, and the result is the table that the keys would
// have filled. If not, an old cell that straddles a boundary goes into the new cells on both sides of it,
// since nothing says on which side its keys lie.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/simd/dispatch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::folding {

/// Throws IncompatibleSketch if the size that a `fold_to` asks for is above the present one, or if `mismatch`
/// names some other difference.
inline void require_foldable(std::string_view kind, std::uint64_t wanted, std::uint64_t present,
                             const char* unit, const std::string& mismatch) {
  if (!mismatch.empty()) {
    fail<IncompatibleSketch>("cannot fold a ", kind, " to these options: ", mismatch,
                             ", and must be the same");
  }
  if (wanted > present) {
    fail<IncompatibleSketch>("cannot fold a ", kind, " to these options: they give ", wanted, " ", unit,
                             ", and may give at most its own ", present);
  }
}

/// The old cells from `first` up to, but not including, `end`. There is at least one.
struct Run {
  std::size_t first;
  std::size_t end;
};

/// Gives the old cells of each new cell in turn. After a row's last cell it goes on with the next row.
class Overlaps {
 public:
  Overlaps(std::uint32_t old_size, std::uint32_t new_size)
      : new_size_(new_size), whole_(old_size / new_size), part_(old_size % new_size) {
    ROUGHLY_ASSERT(new_size <= old_size);
  }

  /// Whether no old cell goes into two new ones.
  [[nodiscard]] bool is_exact() const { return part_ == 0; }

  /// No run is longer than this.
  [[nodiscard]] std::uint64_t longest_run() const { return whole_ + min_of(part_, 2); }

  ROUGHLY_INLINE Run next() {
    const std::size_t first = boundary_;
    remainder_ += part_;
    const bool carries = remainder_ >= new_size_;
    remainder_ -= carries ? new_size_ : 0;
    boundary_ += whole_ + (carries ? 1U : 0U);
    return {.first = first, .end = boundary_ + (remainder_ != 0 ? 1U : 0U)};
  }

  /// Passes over so many new cells of an exact fold, and returns the first of their old cells.
  ROUGHLY_INLINE std::size_t skip(std::size_t cells) {
    ROUGHLY_ASSERT(is_exact());
    return std::exchange(boundary_, boundary_ + (cells * whole_));
  }

 private:
  std::uint64_t new_size_;
  // A new cell is as long as `whole_ + part_ / new_size_` old ones, and the next one starts at
  // `boundary_ + remainder_ / new_size_`.
  std::size_t whole_;
  std::uint64_t part_;
  std::size_t boundary_ = 0;
  std::uint64_t remainder_ = 0;
};

/// Combines the numbers of a run, as a `Result`.
template <class Result, class Cell, class Combine>
ROUGHLY_INLINE Result combine_run(const Cell* cells, Run run, Combine combine) {
  Result result = cells[run.first];
  for (std::size_t at = run.first + 1; at < run.end; ++at) {
    result = combine(result, Result{cells[at]});
  }
  return result;
}

/// Combines `Count` neighbours in pairs, and the results in pairs again.
template <std::size_t Count, class Cell, class Combine>
ROUGHLY_INLINE Cell combine_pairs(const Cell* cells, Combine combine) {
  if constexpr (Count == 1) {
    return *cells;
  } else {
    return combine(combine_pairs<Count / 2>(cells, combine),
                   combine_pairs<Count / 2>(cells + (Count / 2), combine));
  }
}

/// Fills `to` with the next cells of the fold of `from`. `combine` takes two numbers, and must not depend on
/// their order or grouping.
template <class Cell, class Combine>
void fold_numbers(const Cell* from, Overlaps& overlaps, std::span<Cell> to, Combine combine) {
  dispatch([from, &overlaps, to, combine](auto) ROUGHLY_KERNEL {
    // Compilers vectorise runs of a length that they know, which the usual factors are.
    Overlaps walk = overlaps;
    const auto fold_by = [&]<std::size_t Count>(std::integral_constant<std::size_t, Count>) ROUGHLY_KERNEL {
      const Cell* const start = from + walk.skip(to.size());
      generate_each(to, [&](std::size_t at)
                            ROUGHLY_KERNEL { return combine_pairs<Count>(start + (Count * at), combine); });
    };
    const std::uint64_t factor = walk.is_exact() ? walk.longest_run() : 0;
    if (factor == 2) {
      fold_by(std::integral_constant<std::size_t, 2>{});
    } else if (factor == 4) {
      fold_by(std::integral_constant<std::size_t, 4>{});
    } else if (factor == 8) {
      fold_by(std::integral_constant<std::size_t, 8>{});
    } else {
      for (Cell& cell : to) {
        cell = combine_run<Cell>(from, walk.next(), combine);
      }
    }
    overlaps = walk;
  });
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::folding
