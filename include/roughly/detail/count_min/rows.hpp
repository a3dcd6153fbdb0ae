#pragma once
// Finds, raises and reads a key's counters in the rows of a count-min sketch.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/batch/pipeline.hpp"
#include "roughly/core/simd/dispatch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min {

/// Views `depth` rows of `width` counters. `Cell` is a const type where they are only read.
template <class Cell>
class Rows {
  using Counter = std::remove_const_t<Cell>;

 public:
  ROUGHLY_INLINE Rows(Cell* counters, std::size_t width, std::size_t depth)
      : counters_(counters), width_(width), depth_(depth) {}

  /// Calls `visit(counter)` for each of the key's counters.
  template <class Visit>
  ROUGHLY_INLINE void for_each_counter(std::uint64_t hash, Visit visit) const {
    Cell* row_start = counters_;
    const auto visit_row = [&](std::size_t row) ROUGHLY_KERNEL {
      visit(row_start[multiply_high(hash * round_multipliers[row], width_)]);
      row_start += width_;
    };
    std::size_t row = 0;
    if (depth_ >= usual_depth) [[likely]] {
      ROUGHLY_UNROLL
      for (; row < usual_depth; ++row) {
        visit_row(row);
      }
      if (depth_ == usual_depth) [[likely]] {
        return;
      }
    }
    for (; row < depth_; ++row) {
      visit_row(row);
    }
  }

  /// Calls `touch(key's index, counter)` for each counter of each key.
  template <class Touch>
  void for_each_counter(const HashBatch& batch, Touch touch) const {
    dispatch([rows = *this, &batch, touch](auto isa) ROUGHLY_KERNEL {
      run_pipeline(
          isa, batch, rows.bytes(), narrow_cast<std::uint32_t>(rows.depth_),
          [=](const auto& hashes, std::uint32_t row)
              ROUGHLY_KERNEL { return std::array{rows.offset_of(hashes, row)}; },
          [=](std::size_t index, std::uint32_t, const auto& offset)
              ROUGHLY_KERNEL { touch(index, at_byte_offset(rows.counters_, offset[0])); });
    });
  }

  /// Returns the least of the key's counters.
  [[nodiscard]] ROUGHLY_INLINE Counter smallest(std::uint64_t hash) const {
    std::uint64_t result = largest<Counter>;
    for_each_counter(hash, [&](Counter count) ROUGHLY_KERNEL { result = min_without_branch(result, count); });
    return narrow_cast<Counter>(result);
  }

  /// Returns the greatest of the key's counters.
  [[nodiscard]] Counter greatest(std::uint64_t hash) const {
    Counter result = 0;
    for_each_counter(hash, [&](Counter count) ROUGHLY_KERNEL { result = max_of(result, count); });
    return result;
  }

  /// Writes the least counter of each key to `counts`.
  void smallest(const HashBatch& batch, std::uint64_t* counts) const {
    // The usual rows come in one pass, and any others one at a time.
    const std::size_t together = depth_ >= usual_depth ? usual_depth : 1;
    together == 1 ? lower_to_rows<1>(0, OneRound{}, batch, counts)
                  : lower_to_rows<usual_depth>(0, OneRound{}, batch, counts);
    if (depth_ > together) {
      lower_to_rows<1>(together, narrow_cast<std::uint32_t>(depth_ - together), batch, counts);
    }
  }

  /// Makes a conservative update, in which no counter rises above what this key may now have reached.
  ROUGHLY_INLINE void raise_to_estimate(std::uint64_t hash, std::uint64_t weight) const {
    const Counter reached = saturating_add(smallest(hash), weight);
    for_each_counter(hash,
                     [=](Counter& count) ROUGHLY_KERNEL { count = max_of(in_register(count), reached); });
  }

  /// Makes a conservative update for each key in turn. `weight_at(index)` gives a key's weight.
  template <class WeightAt>
  void raise_to_estimates(const HashBatch& batch, WeightAt weight_at) const {
    dispatch([rows = *this, &batch, weight_at](auto isa) ROUGHLY_KERNEL {
      run_key_by_key(
          isa, batch, rows.bytes(), narrow_cast<std::uint32_t>(rows.depth_),
          [=](const auto& hashes, std::uint32_t row) ROUGHLY_KERNEL { return rows.offset_of(hashes, row); },
          [=](std::size_t index, std::uint64_t hash)
              ROUGHLY_KERNEL { rows.raise_to_estimate(hash, weight_at(index)); });
    });
  }

 private:
  /// The default confidence gives this many rows, so they are handled without a loop.
  static constexpr std::size_t usual_depth = 5;

  [[nodiscard]] ROUGHLY_INLINE std::span<const std::byte> bytes() const {
    return std::as_bytes(std::span(counters_, width_ * depth_));
  }

  /// Returns the byte offset of each key's counter in a row. Each row has its own multiplier, because
  /// rows derived by XOR or by double hashing would collide together.
  template <class Words>
  [[nodiscard]] ROUGHLY_INLINE Words offset_of(const Words& hashes, std::size_t row) const {
    const Words column = scale(hashes * Words(round_multipliers[row]), narrow_cast<std::uint32_t>(width_));
    return (column + Words(row * width_)) << std::countr_zero(sizeof(Counter));
  }

  /// Lowers each count to the key's counters in `groups` times `Together` rows from `first` on. With
  /// OneRound, these are the first rows, and the counts are not yet set.
  template <std::size_t Together, class Groups>
  void lower_to_rows(std::size_t first, Groups groups, const HashBatch& batch, std::uint64_t* counts) const {
    dispatch([rows = *this, first, groups, &batch, counts](auto isa) ROUGHLY_KERNEL {
      const auto locate = [=]<class Words>(const Words& hashes, std::uint32_t group) ROUGHLY_KERNEL {
        std::array<Words, Together> offsets;
        ROUGHLY_UNROLL
        for (std::size_t row = 0; row < Together; ++row) {
          offsets[row] = rows.offset_of(hashes, first + (group * Together) + row);
        }
        return offsets;
      };
      const auto lower = [=](std::size_t index, std::uint32_t, const auto& offsets) ROUGHLY_KERNEL {
        std::uint64_t count = std::is_same_v<Groups, OneRound> ? largest<std::uint64_t> : counts[index];
        ROUGHLY_UNROLL
        for (std::size_t row = 0; row < Together; ++row) {
          count = min_without_branch(count, at_byte_offset(rows.counters_, offsets[row]));
        }
        counts[index] = count;
      };
      run_pipeline<Together>(isa, batch, rows.bytes(), groups, locate, lower);
    });
  }

  Cell* counters_;
  std::size_t width_;
  std::size_t depth_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min
