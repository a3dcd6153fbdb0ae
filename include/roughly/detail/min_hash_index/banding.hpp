#pragma once
// How a MinHashIndex cuts signatures into bands.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/conversion.hpp"
#include "roughly/detail/min_hash_index/fingerprints.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

/// Two signatures are candidates if they agree in all `rows` slots of any of the `bands` bands.
struct Banding {
  static constexpr double promised_recall = 0.9;

  std::uint32_t bands = 0;
  std::uint32_t rows = 0;

  /// Whether any banding of `size` slots keeps the promise at this threshold. Bands of one row find the most.
  static bool can_reach(double threshold, std::uint32_t size) {
    return !is_nan(threshold) && threshold > 0 && threshold <= 1 &&
           Banding{.bands = size, .rows = 1}.recall(threshold) >= promised_recall;
  }

  /// Chooses the longest bands, and so the fewest false candidates, that keep the promise, or one row if none
  /// does. Loaders call it for each index however small its image, so it takes only logarithmic time.
  static Banding for_threshold(double threshold, std::uint32_t size) {
    // The formula takes slots to be independent, which they are only nearly.
    constexpr double aimed_recall = 0.92;
    // Each band costs 19 to 30 bytes an entry and a cache miss a query, so more are used only if needed.
    constexpr std::uint32_t ample_bands = 32;
    const auto is_enough = [threshold](std::uint32_t count, std::uint32_t length) {
      return Banding{.bands = count, .rows = length}.recall(threshold) >= aimed_recall;
    };
    const std::uint32_t rows = first_where(
        1, size, [&](std::uint32_t length) { return !is_enough(size / (length + 1), length + 1); });
    const std::uint32_t bands = first_where(min_of(size / rows, ample_bands), size / rows,
                                            [&](std::uint32_t count) { return is_enough(count, rows); });
    return {.bands = bands, .rows = rows};
  }

  /// The chance that a pair of this similarity is a candidate.
  [[nodiscard]] double recall(double similarity) const {
    return rounded(1 - power(rounded(1 - power(similarity, rows)), bands));
  }

  [[nodiscard]] Fingerprints band_of(Fingerprints signature, std::size_t band) const {
    return signature.subspan(band * rows, rows);
  }

  /// Returns a hash of one band of a signature.
  [[nodiscard]] ROUGHLY_INLINE std::uint32_t tag(Fingerprints signature, std::size_t band) const {
    std::uint64_t hash = 0;
    for (const std::uint32_t fingerprint : band_of(signature, band)) {
      hash = (hash + fingerprint) * golden_step;
    }
    return narrow_cast<std::uint32_t>(hash >> 32);
  }

  /// Returns a wider and stronger hash of one band, which users keep. docs/format-composed.md defines it.
  [[nodiscard]] std::uint64_t key(Fingerprints signature, std::size_t band) const {
    std::uint64_t hash = mix_seed(band);
    for (const std::uint32_t fingerprint : band_of(signature, band)) {
      hash = mix<std::uint64_t>(hash ^ fingerprint);
    }
    return hash;
  }

  /// Whether two signatures agree in a whole band. Equal tags only make that very likely.
  [[nodiscard]] ROUGHLY_OUTLINE bool agree_in_a_band(Fingerprints a, Fingerprints b) const {
    for (std::size_t band = 0; band < bands; ++band) {
      if (std::equal(band_of(a, band).begin(), band_of(a, band).end(), band_of(b, band).begin())) {
        return true;
      }
    }
    return false;
  }

  /// The same, for signatures that are known to differ in so many slots. Fewer of those than there are bands
  /// must leave a band whole.
  [[nodiscard]] ROUGHLY_INLINE bool agree_in_a_band(Fingerprints a, Fingerprints b,
                                                    std::uint32_t differing) const {
    return differing < bands || agree_in_a_band(a, b);
  }

 private:
  /// Returns the first number from `low` on for which `holds` is true, or `high` if none below that is. Once
  /// it is true it must stay so.
  template <class Holds>
  static std::uint32_t first_where(std::uint32_t low, std::uint32_t high, Holds holds) {
    while (low < high) {
      const std::uint32_t middle = low + ((high - low) / 2);
      if (holds(middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  /// Keeps the compiler from fusing or reordering arithmetic across this value, even under -ffast-math.
  static double rounded(double value) {
    const volatile double stored = value;
    return stored;
  }

  /// Unlike std::pow, this rounds alike in every standard library and under all flags.
  static double power(double base, std::uint32_t exponent) {
    double result = 1;
    for (; exponent != 0; exponent /= 2, base = rounded(base * base)) {
      result = rounded(result * (exponent % 2 == 1 ? base : 1));
    }
    return result;
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
