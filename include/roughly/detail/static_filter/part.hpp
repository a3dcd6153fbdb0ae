#pragma once
// A part of a layer: a run of buckets that is solved apart from the others, while it is in the cache. Its
// last bucket bumps all its keys, unless the layer ends there, so no equation reaches into the next part.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/detail/static_filter/elimination.hpp"
#include "roughly/detail/static_filter/layer.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// A part has at most so many buckets. It leaves about 50 slots empty at its ends.
inline constexpr std::size_t max_part_buckets = 512;

inline constexpr std::size_t bucket_segments = bucket_slots / segment_slots;

/// The work on one part. The rows replace the hashes in one array as it goes.
struct Part {
  std::uint64_t first_bucket = 0;
  std::size_t buckets = 0;
  std::uint64_t* rows = nullptr;          ///< It has a row for each slot of the buckets that are done.
  const std::uint64_t* hashes = nullptr;  ///< They are sorted. The rows never reach those that are yet to go.
  const std::uint64_t* starts = nullptr;  ///< For each segment and one more, the index of its first hash.
  std::array<std::uint8_t, max_part_buckets> thresholds{};

  std::size_t bucket = 0;   ///< The one that is being eliminated.
  std::size_t carried = 0;  ///< About how many rows were carried into it.

  [[nodiscard]] bool is_done() const { return bucket == buckets; }

  /// The index of the first hash of a step of the bucket that is not bumped at this threshold.
  [[nodiscard]] std::size_t start_of(std::size_t step, unsigned threshold) const {
    const std::size_t position = max_of(step * step_slots, bumped_positions[threshold]);
    return narrow_cast<std::size_t>(starts[(bucket * bucket_segments) + (position / segment_slots)]);
  }

  /// Follows the number of rows through the bucket, as if each key took the first free slot. Returns the most
  /// that a window holds, and how many are carried out.
  [[nodiscard]] std::array<std::size_t, 2> load_at(unsigned threshold) const {
    std::size_t most = 0;
    std::size_t held = carried;
    ROUGHLY_UNROLL
    for (std::size_t step = 0; step < bucket_steps; ++step) {
      held += start_of(step + 1, threshold) - start_of(step, threshold);
      most = max_of(most, held);
      held -= min_of(held, step_slots);
    }
    return {most, held};
  }

  /// Raises the bucket's threshold until its keys are likely to fit, and returns those keys.
  BucketKeys keys_that_fit() {
    // Elimination often fails in a fuller window. That risk is taken only to avoid bumping the whole bucket.
    constexpr std::size_t spare_slots = 3;
    std::uint8_t& threshold = thresholds[bucket];
    while (threshold < highest_threshold &&
           load_at(threshold)[0] > window_slots - (threshold + 1U < highest_threshold ? spare_slots : 0)) {
      ++threshold;
    }
    BucketKeys keys;
    ROUGHLY_UNROLL
    for (std::size_t step = 0; step <= bucket_steps; ++step) {
      keys.starts[step] = hashes + start_of(step, threshold);
    }
    return keys;
  }

  [[nodiscard]] std::span<const std::uint64_t> bumped() const {
    return {hashes + start_of(0, 0), hashes + start_of(0, thresholds[bucket])};
  }

  void go_to_next_bucket() {
    carried = load_at(thresholds[bucket])[1];
    ++bucket;
  }
};

/// Eliminates all the buckets of some parts, which are at most as many as `Words` has lanes. A lane whose
/// bucket fails tries it again at a higher threshold, while the others go on. `bump(hashes)` is called once
/// for each bucket.
template <class Words, class Bump>
ROUGHLY_INLINE void eliminate_parts(std::span<Part> parts, int first_column, Bump bump) {
  constexpr std::size_t lanes = Words::lanes;
  alignas(cache_line) BucketRows<lanes> rows;
  alignas(cache_line) std::array<std::array<std::uint64_t, lanes>, carried_slots> carried{};
  std::array<BucketKeys, lanes> keys;
  while (!std::ranges::all_of(parts, &Part::is_done)) {
    ROUGHLY_UNROLL_BY(1)
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (lane < parts.size() && !parts[lane].is_done()) {
        keys[lane] = parts[lane].keys_that_fit();
      } else {
        keys[lane].starts.fill(parts[0].hashes);
      }
    }
    std::ranges::copy(carried, rows.begin());
    const Words failed = eliminate_bucket<Words>(keys.data(), first_column, rows);
    const Words keep = Words() - (failed >> 63);
    for (std::size_t slot = 0; slot < carried_slots; ++slot) {
      ((Words::load(carried[slot].data()) & keep) | (Words::load(rows[bucket_slots + slot].data()) & ~keep))
          .store(carried[slot].data());
    }
    for (std::size_t lane = 0; lane < parts.size(); ++lane) {
      Part& part = parts[lane];
      if (part.is_done()) {
        continue;
      }
      if (keep[lane] != 0) {
        ++part.thresholds[part.bucket];
        continue;
      }
      bump(part.bumped());
      std::uint64_t* const done = part.rows + (part.bucket * bucket_slots);
      ROUGHLY_UNROLL
      for (std::size_t slot = 0; slot < bucket_slots; ++slot) {
        done[slot] = in_register(rows[slot][lane]);
      }
      part.go_to_next_bucket();
    }
  }
}

/// Solves a part's rows from the last one back, for a few of their columns from `first_column` on, and writes
/// those columns of its blocks. A slot that is no row's pivot is 0.
ROUGHLY_INLINE void substitute_back(const Part& part, const Layer& layer, std::byte* data, int pass_column,
                                    std::uint32_t first_column) {
  constexpr std::size_t group = 4;
  constexpr int top_bit = 63 - row_spare_bits;
  // Each has one column's values in the slots of a window, where a row has their coefficients. It also has
  // the bit of that column's result, so that one parity gives a pivot's value.
  std::array<std::uint64_t, group> result_bits;
  std::array<std::uint64_t, group> values{};
  for (std::size_t column = 0; column < group; ++column) {
    result_bits[column] =
        (std::uint64_t{1} << (first_column + column - narrow_cast<std::uint32_t>(pass_column))) & row_results;
  }
  const std::uint64_t first_block = 2 * part.first_bucket;
  for (std::size_t step = part.buckets * bucket_steps; step-- > 0;) {
    const std::uint64_t* const rows = part.rows + (step * step_slots);
    ROUGHLY_UNROLL
    for (std::size_t column = 0; column < group; ++column) {
      values[column] = ((values[column] >> step_slots) & ~row_results) | result_bits[column];
    }
    ROUGHLY_UNROLL_BY(16)
    for (int slot = step_slots - 1; slot >= 0; --slot) {
      ROUGHLY_UNROLL
      for (std::size_t column = 0; column < group; ++column) {
        // Clang would otherwise count the bits in a vector, which takes twice as long.
        const auto value =
            narrow_cast<std::uint64_t>(std::popcount(in_register(values[column] & rows[slot])) & 1);
        values[column] |= value << (top_bit - slot);
      }
    }
    const std::uint64_t block = first_block + (step / 2);
    if (step % 2 == 0 && block < layer.blocks()) {
      std::byte* const words = data + ((layer.first_word_of(block) + first_column) * sizeof(std::uint32_t));
      const std::uint64_t columns = layer.columns - layer.is_wide(block);
      ROUGHLY_UNROLL
      for (std::size_t column = 0; column < group; ++column) {
        if (first_column + column < columns && result_bits[column] != 0) {
          store_little_endian(words + (column * sizeof(std::uint32_t)),
                              narrow_cast<std::uint32_t>(values[column] >> (top_bit - 31)));
        }
      }
    }
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
