#pragma once
// How full a Bloom filter's table is, and what follows from that.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/dispatch.hpp"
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
      using Word = typename Layout::Word;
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
    });
  }

  /// Inverts the expected share of clear bits. A full table counts as having half a bit clear.
  [[nodiscard]] double estimate() const {
    const double size = static_cast<double>(geometry_.blocks) * shape.cells();
    const double set = min_of(static_cast<double>(set_bits_), size - 0.5);
    return size / (geometry_.rounds * shape.segments) * std::abs(std::log1p(-set / size));
  }

  /// An absent key passes if its bits are set in every round, or if its whole hash is that of another key.
  [[nodiscard]] double false_positive_rate() const {
    const double all_patterns = std::pow(shape.cells_per_segment, shape.segments);
    const double keys = estimate();
    const double same_patterns = keys * geometry_.rounds * shape.same_pattern;
    const double round_rate = ((passing_patterns_ / all_patterns) + same_patterns) / geometry_.blocks;
    return min_of(std::pow(round_rate, geometry_.rounds) + hash_collision_rate(keys), 1);
  }

 private:
  static constexpr BlockShape shape = Layout::shape;

  Geometry geometry_;
  std::uint64_t set_bits_ = 0;
  double passing_patterns_ = 0;  ///< It is summed over the blocks.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
