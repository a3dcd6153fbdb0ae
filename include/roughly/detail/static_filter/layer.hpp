#pragma once
// One layer of a static filter: where its bytes lie, and the equation that it gives a hash. All of this is
// part of the saved format. state.hpp explains the method.

#include <array>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/byte_order.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// An equation covers this many consecutive slots.
inline constexpr std::size_t window_slots = 48;
/// Its first slot is a multiple of this.
inline constexpr std::size_t step_slots = 16;
/// The table has one 32-bit word for each column of a block of this many slots.
inline constexpr std::size_t block_slots = 32;
/// The keys whose positions lie in a bucket of this many slots share a threshold.
inline constexpr std::size_t bucket_slots = 64;

/// Steps and thresholds are multiples of a segment of this many positions.
inline constexpr std::size_t segment_slots = 8;

/// For each of the four thresholds, the number of a bucket's leading positions whose keys are bumped.
inline constexpr std::array<std::uint8_t, 4> bumped_positions{0, 8, 24, bucket_slots};
inline constexpr unsigned highest_threshold = 3;

/// The table ends with so many zeros. They stand for a layer without steps, and let a query read whole
/// vectors.
inline constexpr std::size_t padding_bytes = 32;

/// The slots that a hash's equation covers, in the top 48 bits. The top bit is the window's first slot. The
/// keys of one window agree in the top bits of their hashes, so the product brings the low bits up there.
template <class Word>
ROUGHLY_INLINE Word coefficients_of(const Word& hash) {
  return (hash ^ multiply_halves(hash, Word(0xfd8a'b463))) & Word(~std::uint64_t{0} << (64 - window_slots));
}

/// Bit i is what a hash's equation must give in column i. The hash 0 has no coefficients, and with these
/// results its equation never holds by accident.
template <class Word>
ROUGHLY_INLINE Word results_of(const Word& hash) {
  return ~hash;
}

/// The hash that a bumped key has in the next layer.
ROUGHLY_INLINE std::uint64_t next_hash(std::uint64_t hash) { return mix_seed(hash); }

/// A layer is its blocks, then its thresholds, and then the record of the next layer.
struct Layer {
  static constexpr std::size_t record_bytes = 8;

  std::uint32_t steps = 0;          ///< The number of places where a window can start. It is 0 past the end.
  std::uint32_t narrow_blocks = 0;  ///< So many leading blocks have `columns` words. The rest have one more.
  std::uint32_t columns = 0;        ///< It is the same in every layer.

  [[nodiscard]] ROUGHLY_INLINE std::uint64_t positions() const { return std::uint64_t{steps} * step_slots; }
  /// A query reads the block in which its window starts, and the next.
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t blocks() const { return (std::uint64_t{steps} + 3) / 2; }
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t buckets() const { return (blocks() + 1) / 2; }

  [[nodiscard]] ROUGHLY_INLINE std::uint64_t thresholds_offset() const {
    return sizeof(std::uint32_t) * ((blocks() * (columns + 1)) - narrow_blocks);
  }
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t record_offset() const {
    return thresholds_offset() + (sizeof(std::uint32_t) * ((buckets() + 15) / 16));
  }
  /// The distance from this layer's first block to the next one's.
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t bytes() const { return record_offset() + record_bytes; }

  /// A key's position, which rises with its hash. Its window starts at the step that holds that slot.
  template <class Word>
  [[nodiscard]] ROUGHLY_INLINE Word position_of(const Word& hash) const {
    const Word range(steps);
    return (multiply_small(hash >> 32, range) + (multiply_halves(hash, range) >> 32)) >> 28;
  }

  /// All ones if the block has the extra column, and else zero.
  template <class Word>
  [[nodiscard]] ROUGHLY_INLINE Word is_wide(const Word& block) const {
    return ((block - Word(narrow_blocks)) >> 63) - Word(1);
  }

  /// The index of a block's first word.
  template <class Word>
  [[nodiscard]] ROUGHLY_INLINE Word first_word_of(const Word& block) const {
    return multiply_small(block, Word(columns)) + ((block - Word(narrow_blocks)) & is_wide(block));
  }

  /// The layer that follows this one, whose bytes start at `data`.
  [[nodiscard]] ROUGHLY_INLINE Layer next(const std::byte* data) const {
    const std::byte* const record = data + record_offset();
    return {.steps = load_little_endian<std::uint32_t>(record),
            .narrow_blocks = load_little_endian<std::uint32_t>(record + sizeof steps),
            .columns = columns};
  }

  void store_record(std::byte* record) const {
    store_little_endian(record, steps);
    store_little_endian(record + sizeof steps, narrow_blocks);
  }

  bool operator==(const Layer&) const = default;
};

/// A byte holds the thresholds of four buckets, and so covers 32 segments. This has a bit for each of those
/// that the byte bumps.
inline constexpr auto bumped_segments = [] {
  std::array<std::uint32_t, 256> masks{};
  for (std::size_t byte = 0; byte < masks.size(); ++byte) {
    for (std::size_t bucket = 0; bucket < 4; ++bucket) {
      const std::size_t segments = bumped_positions[(byte >> (2 * bucket)) % 4] / segment_slots;
      masks[byte] |= ((std::uint32_t{1} << segments) - 1) << (8 * bucket);
    }
  }
  return masks;
}();

/// Returns 1 if the keys of a segment are bumped, and else 0.
ROUGHLY_INLINE std::uint32_t is_bumped(std::uint64_t segment, const std::byte* thresholds) {
  return (bumped_segments[std::to_integer<std::size_t>(thresholds[segment / 32])] >> (segment % 32)) & 1;
}

/// How a layer shares out its positions. Those that are neither bumped nor narrow are wide.
struct Shares {
  std::uint64_t bumped = 0;
  std::uint64_t narrow = 0;
};

/// Reads all the thresholds of the layer whose bytes start at `data`.
inline Shares shares_of(const Layer& layer, const std::byte* data) {
  const std::uint64_t narrow_end =
      min_of(layer.narrow_blocks * std::uint64_t{block_slots}, layer.positions());
  Shares shares;
  for (std::uint64_t first = 0; first < layer.positions(); first += bucket_slots) {
    const std::uint64_t end = min_of(first + bucket_slots, layer.positions());
    const std::uint64_t bucket = first / bucket_slots;
    const auto byte = std::to_integer<std::size_t>(data[layer.thresholds_offset() + (bucket / 4)]);
    const std::uint64_t kept = min_of(first + bumped_positions[(byte >> (2 * (bucket % 4))) % 4], end);
    shares.bumped += kept - first;
    shares.narrow += min_of(end, narrow_end) - min_of(kept, narrow_end);
  }
  return shares;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
