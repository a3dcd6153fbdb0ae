#pragma once
// Sizes a Bloom filter whose keys each touch a few blocks, and one cell in every segment of such a block.
// The textbook formula would miss the rate, because some blocks draw more keys than others.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <stdexcept>
#include <string>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/filter_target.hpp"
#include "roughly/core/storage/table.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

/// A block is a few segments, and a key touches one cell in each. A cell is a bit or a counter.
struct BlockShape {
  std::uint32_t segments;
  std::uint32_t cells_per_segment;
  std::uint32_t bytes;
  /// The chance that two keys of one block have the same pattern, if there are fewer patterns than choices of
  /// cells. Such keys choose the same cell in every segment.
  double same_pattern = 0;

  [[nodiscard]] constexpr BlockShape with_pattern_bits(int bits) const {
    BlockShape shape = *this;
    shape.same_pattern = 1 / static_cast<double>(std::uint64_t{1} << bits);
    return shape;
  }

  [[nodiscard]] constexpr std::uint32_t cells() const { return segments * cells_per_segment; }
  [[nodiscard]] constexpr std::uint64_t max_blocks() const {
    return min_of(low_half, max_table_bytes / bytes);
  }
};

/// The size of a table. Filters of one layout and seed merge if this is the same.
struct Geometry {
  std::uint32_t blocks = 0;
  std::uint32_t rounds = 0;  ///< The number of blocks that a key touches.

  /// After `== 1`, GCC would make its vectors of ones from the number of rounds, anew for each key.
  [[nodiscard]] ROUGHLY_INLINE constexpr bool has_one_round() const { return rounds < 2; }

  [[nodiscard]] constexpr std::uint64_t bytes(BlockShape shape) const {
    return std::uint64_t{blocks} * shape.bytes;
  }
  [[nodiscard]] constexpr std::uint32_t cells_per_key(BlockShape shape) const {
    return rounds * shape.segments;
  }

  /// How the two differ, in words. It is empty if they do not.
  [[nodiscard]] std::string mismatch(Geometry other, BlockShape shape) const {
    return difference("sizes in bytes", bytes(shape), other.bytes(shape), "blocks per key", rounds,
                      other.rounds);
  }

  bool operator==(const Geometry&) const = default;
};

/// The chance that an absent key passes one block, at the high end of what a filter of `blocks` blocks may
/// show. `load` is the mean number of keys in a block.
ROUGHLY_OUTLINE inline double block_pass_rate(BlockShape shape, double load, double blocks) {
  // The rate of one filter differs from the mean over all seeds, and more so the smaller the filter.
  constexpr double deviations_of_margin = 2.5;
  const auto power = [](double base, std::uint32_t exponent) {
    double result = 1;
    for (std::uint32_t i = 0; i < exponent; ++i) {
      result *= base;
    }
    return result;
  };
  const double cell = 1.0 / shape.cells_per_segment;
  // The number of keys in a block has a Poisson distribution, which the loop sums over.
  double poisson = std::exp(-load);
  double one_clear = 1;  // This is the chance that `keys` keys all miss a given cell.
  double two_clear = 1;  // This is the chance that they all miss two given cells.
  double mean = 0;
  double mean_square = 0;
  double covariance_with_load = 0;
  for (int keys = 1; keys < load + (12 * std::sqrt(load)) + 24; ++keys) {
    poisson *= load / keys;
    one_clear *= 1 - cell;
    two_clear *= 1 - (2 * cell);
    const double passes = power(1 - one_clear, shape.segments);
    const double fill_squared = (cell * (1 - one_clear)) + ((1 - cell) * (1 - (2 * one_clear) + two_clear));
    mean += poisson * passes;
    mean_square += poisson * power(fill_squared, shape.segments);
    covariance_with_load += poisson * passes * (keys - load);
  }
  // The total number of keys is fixed, which takes out the part of the variance that is linear in the load.
  const double variance = mean_square - (mean * mean) - (covariance_with_load * covariance_with_load / load);
  return mean + (load * shape.same_pattern) +
         (deviations_of_margin * std::sqrt(max_of(variance, 0) / blocks));
}

/// The fewest blocks that hold `keys` keys at `rate`, when each key touches `rounds` of them.
ROUGHLY_OUTLINE inline std::uint64_t blocks_needed(BlockShape shape, double keys, double rate,
                                                   std::uint32_t rounds) {
  const double pass_rate = std::pow(rate, 1.0 / rounds);
  const auto enough = [&](std::uint64_t blocks) {
    const auto count = static_cast<double>(blocks);
    return block_pass_rate(shape, keys * rounds / count, count) <= pass_rate;
  };
  const double textbook_cells = -keys * std::log(rate) / (std::numbers::ln2 * std::numbers::ln2);
  auto too_few = static_cast<std::uint64_t>(textbook_cells / shape.cells());
  std::uint64_t plenty = too_few + (too_few / 8) + 1;
  while (plenty <= shape.max_blocks() && !enough(plenty)) {
    too_few = std::exchange(plenty, 2 * plenty);
  }
  while (plenty - too_few > 1 + (too_few >> 14)) {
    const std::uint64_t middle = too_few + ((plenty - too_few) / 2);
    (enough(middle) ? plenty : too_few) = middle;
  }
  return plenty;
}

/// Tries the numbers of rounds near the textbook's, and takes the one with the smallest table.
inline Geometry smallest_geometry(BlockShape shape, FilterTarget target) {
  // Each round costs a cache miss, so it has to save something.
  constexpr double worth_another_round = 0.995;
  const double keys = static_cast<double>(max_of(target.capacity, 1));
  const double rate = min_of(target.table_rate(), 0.5);
  const auto textbook_rounds = static_cast<std::uint32_t>(std::ceil(-std::log2(rate) / shape.segments));
  std::uint64_t best_blocks = largest<std::uint64_t>;
  std::uint32_t best_rounds = 0;
  for (std::uint32_t rounds = max_of(textbook_rounds, 3U) - 2; rounds <= textbook_rounds; ++rounds) {
    const std::uint64_t blocks = blocks_needed(shape, keys, rate, rounds);
    if (static_cast<double>(blocks) < worth_another_round * static_cast<double>(best_blocks)) {
      best_blocks = blocks;
      best_rounds = rounds;
    }
  }
  if (best_blocks > shape.max_blocks()) {
    fail<std::length_error>("capacity is ", target.capacity, ", too many for a rate of ", target.rate,
                            "; the table may have at most ", shape.max_blocks() * shape.bytes, " bytes");
  }
  return {.blocks = narrow_cast<std::uint32_t>(best_blocks), .rounds = best_rounds};
}

/// The search takes microseconds, and programs make millions of equal filters, so the last answers are kept.
template <class Layout>
Geometry geometry_for(FilterTarget target) {
  struct Answer {
    FilterTarget asked;
    Geometry geometry;
  };
  thread_local std::array<Answer, 8> known;
  thread_local std::size_t oldest = 0;
  for (const auto& [asked, geometry] : known) {
    if (asked == target) {
      return geometry;
    }
  }
  const Geometry geometry = smallest_geometry(Layout::shape, target);
  known[oldest++ % known.size()] = {target, geometry};
  return geometry;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
