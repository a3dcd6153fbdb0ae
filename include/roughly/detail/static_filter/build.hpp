#pragma once
// Builds a static filter from a set of hashes: sizes each layer, has it solved, and joins the layers. All the
// sizes are worked out in integers, so that every platform writes the same bytes.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

#include "roughly/detail/static_filter/hash_bins.hpp"
#include "roughly/detail/static_filter/solver.hpp"
#include "roughly/detail/static_filter/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// Throws std::length_error past the size limit.
inline void require_size(std::uint64_t keys) {
  if (keys > max_keys) {
    fail<std::length_error>("there are ", keys, " keys; a static filter may have at most ", max_keys);
  }
}

/// How many columns the keys get. A key that starts in a narrow block passes twice as often as one in a wide
/// block, so the rate allows a certain share of the positions to be narrow.
class ColumnBudget {
 public:
  explicit ColumnBudget(const FilterTarget& target) {
    // This is the rate in units of 2^-64, less the chance that an absent key has some key's whole hash.
    const std::uint64_t rate =
        static_cast<std::uint64_t>(min_of(target.rate, 0.5) * 0x1p64) - target.capacity;
    columns_ = narrow_cast<std::uint32_t>(std::countl_zero(rate));
    narrow_share_ = rate << (columns_ + 1) >> (64 - share_bits);
  }

  [[nodiscard]] Layer layer_with(std::uint32_t steps) const {
    Layer layer{.steps = steps, .narrow_blocks = 0, .columns = columns_};
    layer.narrow_blocks = narrow_cast<std::uint32_t>(
        narrow_share_ == whole ? layer.blocks() : (narrow_share_ * steps) >> (share_bits + 1));
    return layer;
  }

  /// Passes on to the next layer what this one has not spent, because it bumped some narrow positions.
  void spend(const Layer& layer, const Shares& shares) {
    const std::uint64_t left = (narrow_share_ * layer.positions()) - (shares.narrow << share_bits);
    narrow_share_ = min_of(left / max_of(shares.bumped, 1), whole);
  }

 private:
  static constexpr int share_bits = 24;
  static constexpr std::uint64_t whole = std::uint64_t{1} << share_bits;

  std::uint32_t columns_;
  std::uint64_t narrow_share_;
};

/// Up to so many keys, a layer is enlarged a step at a time until it bumps none, which makes it the last.
inline constexpr std::size_t last_layer_keys = 192;
/// Up to so many keys, a layer that comes out too empty is made again, at a size nearby.
inline constexpr std::size_t lucky_layer_keys = 16384;

/// The steps of a layer for so many keys. More keys than slots leave fewer slots empty, and bump more keys.
inline std::uint32_t steps_for(std::uint64_t keys) {
  if (keys <= last_layer_keys) {
    return narrow_cast<std::uint32_t>(1 + ((max_of(keys, 28) - 28) / step_slots));
  }
  return narrow_cast<std::uint32_t>((keys - (keys / 16)) / block_slots * 2);
}

template <class Allocator>
struct SolvedLayer {
  Layer layer;
  Table<std::byte, Allocator> bytes;  ///< Its blocks and thresholds.
};

/// Solves a layer for `keys`, which are sorted, and puts the next layer's keys in `bumped`, which is empty.
template <class Allocator>
SolvedLayer<Allocator> solve_layer(const HashBins<Allocator>& keys, const ColumnBudget& budget,
                                   HashBins<Allocator>& bumped, Workers& workers) {
  const std::size_t size = keys.size();
  // A key without coefficients is bumped from a layer of any size, so the attempts have to end.
  constexpr std::uint32_t max_attempts = 8;
  constexpr std::array<int, max_attempts> nearby{-2, -1, 2, 1, -4, -3, 4};
  const std::uint32_t first_steps = steps_for(size);
  std::uint32_t steps = first_steps;
  for (std::uint32_t attempt = 1;; ++attempt) {
    const Layer layer = budget.layer_with(steps);
    Table<std::byte, Allocator> bytes(layer.record_offset(), keys.allocator());
    bumped.clear();
    bumped.expect(size / 16);
    LayerSolver(layer, keys, bytes.overwritable().data(), bumped, workers).solve();
    const bool is_last = size <= last_layer_keys;
    const std::uint64_t empty_slots = (layer.blocks() * block_slots) - (size - bumped.size());
    // Chance can leave a small layer much emptier than usual. Other steps give its keys other positions.
    const bool is_good =
        is_last ? bumped.size() == 0 : size > lucky_layer_keys || empty_slots <= 32 + (size / 100);
    if (is_good || attempt == max_attempts) {
      return {.layer = layer, .bytes = std::move(bytes)};
    }
    steps = is_last ? steps + 1 : first_steps + narrow_cast<std::uint32_t>(nearby[attempt - 1]);
  }
}

/// Copies the layers into one table, each followed by the record of the next.
template <class Allocator>
Table<std::byte, Allocator> joined(const std::vector<SolvedLayer<Allocator>>& layers) {
  std::uint64_t size = padding_bytes - Layer::record_bytes;
  for (const auto& solved : layers) {
    size += solved.layer.bytes();
  }
  Table<std::byte, Allocator> table(size, layers[0].bytes.allocator());
  std::byte* end = table.overwritable().data();
  for (const auto& solved : layers) {
    if (&solved != layers.data()) {
      solved.layer.store_record(std::exchange(end, end + Layer::record_bytes));
    }
    end = std::copy_n(solved.bytes.data(), solved.bytes.size(), end);
  }
  std::fill_n(end, padding_bytes, std::byte{0});
  return table;
}

/// Builds the filter of `keys`. It sorts them, and leaves them the same set, also if it throws.
template <class Allocator>
State<Allocator> build(HashBins<Allocator>& keys, double rate, std::size_t threads) {
  Workers workers{.count = threads, .allocating = {}};
  keys.sort(workers);
  Header header{.target = {.capacity = keys.size(), .rate = rate}, .first_layer = {}};
  require_size(header.target.capacity);
  if (!header.target.valid()) {
    fail("false_positive_rate is ", rate, "; with 64-bit hashes and ", keys.size(),
         " keys it must be at least ", 2 * hash_collision_rate(static_cast<double>(keys.size())));
  }
  if (keys.size() == 0) {
    return {header, {0, keys.allocator()}};
  }

  ColumnBudget budget(header.target);
  std::vector<SolvedLayer<Allocator>> layers;
  std::array<HashBins<Allocator>, 2> later{HashBins(keys.allocator()), HashBins(keys.allocator())};
  for (const HashBins<Allocator>* left = &keys; left->size() != 0;) {
    ROUGHLY_ASSERT(layers.size() < max_layers);
    HashBins<Allocator>& bumped = later[layers.size() % 2];
    const auto& solved = layers.emplace_back(solve_layer(*left, budget, bumped, workers));
    budget.spend(solved.layer, shares_of(solved.layer, solved.bytes.data()));
    bumped.sort(workers);
    left = &bumped;
  }
  header.first_layer = layers[0].layer;
  return {header, joined(layers)};
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
