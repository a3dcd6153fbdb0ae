#pragma once
// Estimates the number of keys in a Bloom filter, and counts those that a fold has put in two blocks once.
//
// A fold by a factor that does not divide the table copies some keys into two neighbouring blocks, where they
// set the same bits. Nothing else makes neighbours alike. If x such keys fall on each bit, it is clear in
// both blocks e^x times as often as by chance. So the table itself says how many copies it has, also after
// further inserts, merging and loading.

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/bloom/fill.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

/// Measures how alike some words are to the same words of the block before.
template <std::unsigned_integral Word>
class Likeness {
 public:
  ROUGHLY_INLINE void add(Word word, Word before) {
    const auto clear = narrow_cast<std::uint64_t>(std::popcount<Word>(~word));
    const auto clear_before = narrow_cast<std::uint64_t>(std::popcount<Word>(~before));
    clear_in_both_ += narrow_cast<std::uint64_t>(std::popcount<Word>(~(word | before)));
    products_ += clear * clear_before;
    variances_ += clear * clear_before * (bits - clear) * (bits - clear_before);
  }

  /// The x above. A likeness that chance could explain counts as none.
  [[nodiscard]] double copies_per_bit() const {
    constexpr double deviations = 6;
    constexpr double rare_coincidences = 7;  // In a sparse table, their number is far from normal.
    const auto found = static_cast<double>(clear_in_both_);
    const double by_chance = static_cast<double>(products_) / bits;
    const double variance = static_cast<double>(variances_) / (bits * bits * (bits - 1));
    if (found <= by_chance + (deviations * std::sqrt(variance)) + rare_coincidences) {
      return 0;
    }
    // The copies also make the words' counts alike, which hides a share of them in `by_chance`.
    return std::log(found / by_chance) * bits / (bits - 1);
  }

 private:
  static constexpr std::uint64_t bits = std::numeric_limits<Word>::digits;

  std::uint64_t clear_in_both_ = 0;
  std::uint64_t products_ = 0;   ///< The mean of `clear_in_both_` for unrelated words, times `bits`.
  std::uint64_t variances_ = 0;  ///< Its variance, times about the cube of `bits`.
};

template <class Layout>
class KeyCount {
 public:
  explicit KeyCount(Geometry geometry)
      : geometry_(geometry), fill_(geometry), stride_(stride_for(geometry)) {}

  /// Takes in whole blocks, in order. Those that are never added count as blank.
  void add(std::span<const std::byte> blocks) {
    if (blocks.empty()) {
      return;
    }
    fill_.add(blocks);
    dispatch([this, blocks](auto) ROUGHLY_KERNEL {
      Likeness<Word> likeness = likeness_;
      std::size_t at = next_;
      for (; at < blocks.size(); at += stride_) {
        const std::byte* const before = at < shape.bytes ? &last_block_[at] : &blocks[at - shape.bytes];
        likeness.add(load_little_endian<Word>(&blocks[at]), load_little_endian<Word>(before));
      }
      likeness_ = likeness;
      next_ = at - blocks.size();
    });
    std::memcpy(last_block_.data(), blocks.last(shape.bytes).data(), shape.bytes);
  }

  [[nodiscard]] double estimate() const {
    const double paired_bits = static_cast<double>(geometry_.blocks - 1) * shape.cells();
    const double copies = paired_bits / geometry_.cells_per_key(shape) * likeness_.copies_per_bit();
    return max_of(fill_.estimate() - copies, 0);
  }

 private:
  using Word = typename Layout::Word;
  static constexpr BlockShape shape = Layout::shape;

  /// A sample of the words is enough. A prime stride seldom keeps step with the pattern of a fold.
  static std::size_t stride_for(Geometry geometry) {
    constexpr std::uint64_t enough_bytes = 16 << 10;
    std::size_t words = 1;
    for (const std::size_t prime : {3U, 7U, 13U, 31U, 61U}) {
      words = geometry.bytes(shape) >= prime * enough_bytes ? prime : words;
    }
    return words * sizeof(Word);
  }

  Geometry geometry_;
  Fill<Layout> fill_;
  Likeness<Word> likeness_;
  std::size_t stride_;              ///< The bytes from one sampled word to the next.
  std::size_t next_ = shape.bytes;  ///< The offset of the next one in the blocks to come.
  std::array<std::byte, shape.bytes> last_block_{};
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
