#pragma once
// How full a Bloom filter's table is, and what follows from that.

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/bloom/sizing.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

/// Counts the set bits, the patterns that would pass each block, and the bits that neighbouring blocks share.
template <class Layout>
class Fill {
 public:
  explicit Fill(Geometry geometry) : geometry_(geometry) {}

  /// Takes in whole blocks, in order. Those that are never added count as blank.
  void add(std::span<const std::byte> blocks) {
    dispatch([this, blocks](auto) ROUGHLY_KERNEL {
      Sums sums = sums_;
      for (std::size_t block = 0; block < blocks.size(); block += shape.bytes) {
        sums.add(&blocks[block]);
      }
      sums_ = sums;
    });
  }

  /// The number of distinct keys.
  [[nodiscard]] double estimate() const { return max_of(apparent_keys() - copied_keys(), 0); }

  /// The number of keys that would set this many bits in a new filter. It inverts the expected share of clear
  /// bits. A full table counts as having half a bit clear.
  [[nodiscard]] double apparent_keys() const {
    const double size = static_cast<double>(geometry_.blocks) * shape.cells();
    const double set = min_of(static_cast<double>(sums_.set_bits), size - 0.5);
    return size / geometry_.cells_per_key(shape) * std::abs(std::log1p(-set / size));
  }

  /// An absent key passes if its bits are set in every round, or if its whole hash is that of another key.
  [[nodiscard]] double false_positive_rate() const {
    const double all_patterns = std::pow(shape.cells_per_segment, shape.segments);
    const double keys = apparent_keys();
    const double same_patterns = keys * geometry_.rounds * shape.same_pattern;
    const double round_rate = ((sums_.passing_patterns / all_patterns) + same_patterns) / geometry_.blocks;
    return min_of(std::pow(round_rate, geometry_.rounds) + hash_collision_rate(keys), 1);
  }

 private:
  using Word = typename Layout::Word;
  static constexpr BlockShape shape = Layout::shape;
  static constexpr std::uint64_t cells = shape.cells();

  /// Sums over the blocks. Those about neighbours start with a full block before the first, which adds
  /// nothing to them.
  struct Sums {
    std::uint64_t set_bits = 0;
    double passing_patterns = 0;          ///< A block passes the product of its words' counts.
    std::uint64_t clear_in_both = 0;      ///< The bits that are clear in a block and in the one before.
    std::uint64_t clear_products = 0;     ///< The mean of that for unrelated blocks, times `cells`.
    std::uint64_t variance_products = 0;  ///< Its variance, times about the cube of `cells`.
    std::uint64_t last_clear_count = 0;   ///< The number of `last_clear_bits`, which are the latest block's.
    std::array<Word, shape.bytes / sizeof(Word)> last_clear_bits{};

    ROUGHLY_INLINE void add(const std::byte* block) {
      std::int64_t patterns = 1;
      std::uint64_t set = 0;
      ROUGHLY_UNROLL
      for (std::size_t index = 0; index < shape.bytes / sizeof(Word); ++index) {
        const auto word = load_little_endian<Word>(block + (index * sizeof(Word)));
        const auto clear = narrow_cast<Word>(~word);
        patterns *= std::popcount(word);
        set += narrow_cast<std::uint64_t>(std::popcount(word));
        clear_in_both += narrow_cast<std::uint64_t>(std::popcount<Word>(clear & last_clear_bits[index]));
        last_clear_bits[index] = clear;
      }
      set_bits += set;
      passing_patterns += static_cast<double>(patterns);
      const std::uint64_t clear_product = (cells - set) * last_clear_count;
      clear_products += clear_product;
      variance_products += clear_product * set * (cells - last_clear_count);
      last_clear_count = cells - set;
    }
  };

  /// A fold by a factor that does not divide the table copies some keys into two neighbouring blocks, where
  /// they set the same bits. Nothing else makes neighbours alike. If x such keys fall on each bit, it is
  /// clear in both blocks e^x times as often as by chance. A likeness that chance could explain counts as
  /// none.
  [[nodiscard]] double copied_keys() const {
    constexpr double deviations = 6;
    constexpr double rare_coincidences = 7;  // In a sparse table, their number is far from normal.
    const auto found = static_cast<double>(sums_.clear_in_both);
    const double by_chance = static_cast<double>(sums_.clear_products) / cells;
    const double variance = static_cast<double>(sums_.variance_products) / (cells * cells * (cells - 1));
    if (found <= by_chance + (deviations * std::sqrt(variance)) + rare_coincidences) {
      return 0;
    }
    const double paired_bits = static_cast<double>(geometry_.blocks - 1) * cells;
    // The copies also make the blocks' counts alike, which hides this share of them in `by_chance`.
    constexpr double hidden = 1.0 / shape.cells_per_segment;
    return paired_bits / geometry_.cells_per_key(shape) * std::log(found / by_chance) / (1 - hidden);
  }

  Geometry geometry_;
  Sums sums_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
