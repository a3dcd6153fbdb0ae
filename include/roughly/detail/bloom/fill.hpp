#pragma once
// How full a Bloom filter's table is, and what follows from that.

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/bloom/copies.hpp"
#include "roughly/detail/bloom/sizing.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

/// Counts the set bits, and the patterns that would pass each block: the product of its words' counts.
template <class Layout>
class Fill {
 public:
  explicit Fill(Geometry geometry) : geometry_(geometry) {}

  /// Takes in whole blocks. Those that are never added count as blank.
  void add(std::span<const std::byte> blocks) {
    dispatch([this, blocks](auto) ROUGHLY_KERNEL {
      this->count_bits(blocks);
      this->compare_neighbours(blocks);
    });
  }

  /// The number of distinct keys.
  [[nodiscard]] double estimate() const {
    const double paired_bits = static_cast<double>(geometry_.blocks - 1) * shape.cells();
    const double copies = paired_bits / geometry_.cells_per_key(shape) * likeness_.copies_per_bit();
    return max_of(apparent_keys() - copies, 0);
  }

  /// The number of keys that would set this many bits in a new filter. It inverts the expected share of clear
  /// bits. A full table counts as having half a bit clear.
  [[nodiscard]] double apparent_keys() const {
    const double size = static_cast<double>(geometry_.blocks) * shape.cells();
    const double set = min_of(static_cast<double>(set_bits_), size - 0.5);
    return size / geometry_.cells_per_key(shape) * std::abs(std::log1p(-set / size));
  }

  /// An absent key passes if its bits are set in every round, or if its whole hash is that of another key.
  [[nodiscard]] double false_positive_rate() const {
    const double all_patterns = std::pow(shape.cells_per_segment, shape.segments);
    const double keys = apparent_keys();
    const double same_patterns = keys * geometry_.rounds * shape.same_pattern;
    const double round_rate = ((passing_patterns_ / all_patterns) + same_patterns) / geometry_.blocks;
    return min_of(std::pow(round_rate, geometry_.rounds) + hash_collision_rate(keys), 1);
  }

 private:
  using Word = typename Layout::Word;
  static constexpr BlockShape shape = Layout::shape;

  ROUGHLY_INLINE void count_bits(std::span<const std::byte> blocks) {
    std::uint64_t set_bits = set_bits_;
    double passing_patterns = passing_patterns_;
    for (std::size_t block = 0; block < blocks.size(); block += shape.bytes) {
      std::int64_t patterns = 1;
      ROUGHLY_UNROLL
      for (std::size_t at = 0; at < shape.bytes; at += sizeof(Word)) {
        const int set = std::popcount(load_little_endian<Word>(&blocks[block + at]));
        set_bits += narrow_cast<std::uint64_t>(set);
        patterns *= set;
      }
      passing_patterns += static_cast<double>(patterns);
    }
    set_bits_ = set_bits;
    passing_patterns_ = passing_patterns;
  }

  /// A sample of the words is enough. It depends on their places in the table alone, and its stride is
  /// prime, so that it seldom keeps step with the pattern of a fold.
  ROUGHLY_INLINE void compare_neighbours(std::span<const std::byte> blocks) {
    Likeness<Word> likeness = likeness_;
    for (; next_ < blocks.size(); next_ += stride_) {
      const std::byte* const before =
          next_ < shape.bytes ? &last_block_[next_] : &blocks[next_ - shape.bytes];
      likeness.add(load_little_endian<Word>(&blocks[next_]), load_little_endian<Word>(before));
    }
    likeness_ = likeness;
    next_ -= blocks.size();
    if (!blocks.empty()) {
      std::memcpy(last_block_.data(), blocks.last(shape.bytes).data(), shape.bytes);
    }
  }

  static std::size_t stride_for(Geometry geometry) {
    constexpr std::uint64_t enough_words = 4096;
    const std::uint64_t words = geometry.bytes(shape) / sizeof(Word);
    return sizeof(Word) * (words < 7 * enough_words ? 1 : (words < 61 * enough_words ? 7 : 61));
  }

  Geometry geometry_;
  std::uint64_t set_bits_ = 0;
  double passing_patterns_ = 0;  ///< It is summed over the blocks.
  Likeness<Word> likeness_;
  std::size_t stride_ = stride_for(geometry_);  ///< The bytes from one sampled word to the next.
  std::size_t next_ = shape.bytes;              ///< The offset of the next one in the blocks to come.
  std::array<std::byte, shape.bytes> last_block_{};
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
