#pragma once
// Finds the keys that a fold has put in two blocks.
//
// A fold by a factor that does not divide the table copies some keys into two neighbouring blocks, where they
// set the same bits. Nothing else makes neighbours alike. If x such keys fall on each bit, it is clear in
// both blocks e^x times as often as by chance. So the table itself says how many copies it has, also after
// further inserts, merging and loading.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "roughly/core/base/arithmetic.hpp"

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

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
