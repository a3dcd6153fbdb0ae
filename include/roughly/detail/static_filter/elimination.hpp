#pragma once
// Gaussian elimination for one bucket of each of several parts of a layer, one part in each lane of a vector.
//
// A row is an equation in one word: its 48 coefficients, and below them its results in up to 13 columns. Its
// pivot is its first slot, which is its highest bit. So `min(key, key ^ row)` removes the row's pivot from a
// key if the key has it, and changes nothing if not, without a branch. A key that has been through all the
// earlier rows has a pivot of its own, or else no coefficients, and then its bucket has failed.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/static_filter/layer.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// A filter with more columns than this is solved in several passes.
inline constexpr int row_columns = 13;
inline constexpr std::uint64_t row_results = (std::uint64_t{1} << row_columns) - 1;
/// The number of bits above a row's first slot.
inline constexpr int row_spare_bits = 64 - window_slots - row_columns;

inline constexpr std::size_t bucket_steps = bucket_slots / step_slots;
/// The rows of so many slots outlive a step, since the next step's windows cover those slots too.
inline constexpr std::size_t carried_slots = window_slots - step_slots;
/// Each step takes as long as its fullest lane, so more lanes than this gain nothing.
inline constexpr std::size_t max_lanes = 4;

/// The keys of one bucket that are not bumped. Each step has at most `window_slots`.
struct BucketKeys {
  /// The hashes of step i are those from `starts[i]` to `starts[i + 1]`. Whole windows are read from there.
  std::array<const std::uint64_t*, bucket_steps + 1> starts;
};

/// The rows of a bucket by their pivots, and then those that are carried into the next one. The entry for a
/// slot has a row from each lane, which is 0 if no row has that pivot, and counts from the slot's own step.
template <std::size_t Lanes>
using BucketRows = std::array<std::array<std::uint64_t, Lanes>, bucket_slots + carried_slots + 1>;

/// Rows lack this bit, and keys have it while they are reduced. It makes each a normal, positive double,
/// because AVX2 can find the lower of two doubles, and not of two 64-bit integers.
inline constexpr std::uint64_t double_mark = std::uint64_t{1} << (64 - row_spare_bits);

template <std::size_t N>
ROUGHLY_INLINE Vec<std::uint64_t, N> reduce(const Vec<std::uint64_t, N>& key,
                                            const Vec<std::uint64_t, N>& row) {
  if constexpr (N == 1) {
    return Vec<std::uint64_t, N>(min_without_branch(key[0], key[0] ^ row[0]));
  } else {
    return as_lanes_of<std::uint64_t>(min_of(as_lanes_of<double>(key), as_lanes_of<double>(key ^ row)));
  }
}

/// Adds one step's keys to `window`, whose first `carried_slots` entries hold the rows from before. Returns a
/// vector whose top bit is set in each lane that failed.
template <class Words>
ROUGHLY_INLINE Words eliminate_step(const BucketKeys* buckets, std::size_t step, int first_column,
                                    std::array<std::uint64_t, Words::lanes>* window) {
  constexpr std::size_t lanes = Words::lanes;
  // So many keys go through the rows together, which keeps the CPU busy while each waits for its last result.
  constexpr std::size_t group = 8;
  alignas(cache_line) std::array<std::array<std::uint64_t, lanes>, window_slots> added;
  alignas(cache_line) std::array<std::uint64_t, lanes> counts;
  std::size_t most = 0;
  ROUGHLY_UNROLL
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    counts[lane] = narrow_cast<std::size_t>(buckets[lane].starts[step + 1] - buckets[lane].starts[step]);
    most = max_of(most, narrow_cast<std::size_t>(counts[lane]));
  }
  ROUGHLY_ASSERT(most <= window_slots);
  for (std::size_t first = 0; first < most; first += group) {
    ROUGHLY_UNROLL_BY(1)
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::uint64_t* const hashes = buckets[lane].starts[step] + first;
      ROUGHLY_UNROLL
      for (std::size_t key = 0; key < group; ++key) {
        added[first + key][lane] = in_register(hashes[key]);
      }
    }
  }

  Words failed;
  for (std::size_t first = 0; first < most; first += group) {
    // A lane that has run out of keys gets zeros, which change nothing.
    const Words missing = Words(first) - Words::load(counts.data());
    std::array<Words, group> keys;
    ROUGHLY_UNROLL
    for (std::size_t key = 0; key < group; ++key) {
      const Words hash = Words::load(added[first + key].data());
      const Words row = (coefficients_of(hash) >> row_spare_bits) |
                        ((results_of(hash) >> first_column) & Words(row_results));
      keys[key] = (row & (Words() - ((missing + Words(key)) >> 63))) | Words(double_mark);
    }
    const auto reduce_by = [&](const std::array<std::uint64_t, lanes>* rows, std::size_t count)
                               ROUGHLY_KERNEL {
                                 ROUGHLY_UNROLL_BY(2)
                                 for (std::size_t index = 0; index < count; ++index) {
                                   const Words row = Words::load(rows[index].data());
                                   ROUGHLY_UNROLL
                                   for (std::size_t key = 0; key < group; ++key) {
                                     keys[key] = reduce(keys[key], row);
                                   }
                                 }
                               };
    reduce_by(window, carried_slots);
    reduce_by(added.data(), first);
    ROUGHLY_UNROLL
    for (std::size_t key = 0; key < group; ++key) {
      const Words row = keys[key] ^ Words(double_mark);
      row.store(added[first + key].data());
      failed = failed | ((missing + Words(key)) & (row - Words(row_results + 1)));
      ROUGHLY_UNROLL
      for (std::size_t later = key + 1; later < group; ++later) {
        keys[later] = reduce(keys[later], row);
      }
    }
  }

  // A row without coefficients goes to the entry past the window, which the next step clears.
  ROUGHLY_UNROLL
  for (std::size_t slot = carried_slots; slot < window_slots; ++slot) {
    Words().store(window[slot].data());
  }
  for (std::size_t key = 0; key < most; ++key) {
    ROUGHLY_UNROLL
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::uint64_t row = added[key][lane];
      window[narrow_cast<std::size_t>(std::countl_zero(row | row_results)) - row_spare_bits][lane] = row;
    }
  }
  ROUGHLY_UNROLL_BY(4)
  for (std::size_t slot = step_slots; slot < window_slots; ++slot) {
    const Words row = Words::load(window[slot].data());
    (((row & ~Words(row_results)) << int{step_slots}) | (row & Words(row_results)))
        .store(window[slot].data());
  }
  return failed;
}

/// Eliminates a bucket in each lane, with the results of the columns from `first_column` on. `rows` starts
/// with the rows that were carried into it. Returns a vector whose top bit is set in each lane that failed.
template <class Words>
ROUGHLY_INLINE Words eliminate_bucket(const BucketKeys* buckets, int first_column,
                                      BucketRows<Words::lanes>& rows) {
  Words failed;
  ROUGHLY_UNROLL_BY(1)
  for (std::size_t step = 0; step < bucket_steps; ++step) {
    failed = failed | eliminate_step<Words>(buckets, step, first_column, &rows[step * step_slots]);
  }
  return failed;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
