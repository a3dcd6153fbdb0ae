#pragma once
// How a MinHashIndex cuts signatures into bands, and what it keeps of a slot.

#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/bits.hpp"

namespace roughly::detail {

/// Half of a slot. Two different slots share it about once in 2^32. Only an empty signature has zeros.
ROUGHLY_INLINE constexpr std::uint32_t fingerprint_of(std::uint64_t slot) {
  const auto folded = narrow<std::uint32_t>(slot ^ (slot >> 32));
  return folded == 0 ? 1 : folded;
}

ROUGHLY_INLINE constexpr std::uint32_t fingerprint_of(std::uint32_t fingerprint) { return fingerprint; }

/// How many of a signature's slots have the stored fingerprints.
inline std::size_t count_agreeing(std::span<const std::uint64_t> slots, const std::uint32_t* stored) {
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    count += fingerprint_of(slots[i]) == stored[i] ? 1U : 0U;
  }
  return count;
}

/// Two signatures are candidates if they agree in all `rows` slots of any of the `bands` bands.
struct Banding {
  static constexpr double promised_recall = 0.9;

  std::uint32_t bands = 0;
  std::uint32_t rows = 0;

  /// The longest bands, and so the fewest false candidates, that keep the promise. One row if none does.
  static Banding for_threshold(double threshold, std::uint32_t size) {
    // The formula takes slots to be independent, which they are only nearly.
    constexpr double aimed_recall = 0.92;
    // Each band costs 16 to 20 bytes an entry and a cache miss a query, so more are used only if needed.
    constexpr std::uint32_t ample_bands = 32;
    const auto is_enough = [threshold](std::uint32_t count, std::uint32_t length) {
      return Banding{.bands = count, .rows = length}.recall(threshold) >= aimed_recall;
    };
    std::uint32_t rows = 1;
    while (rows < size && is_enough(size / (rows + 1), rows + 1)) {
      ++rows;
    }
    std::uint32_t bands = least(size / rows, ample_bands);
    while (bands < size / rows && !is_enough(bands, rows)) {
      ++bands;
    }
    return {.bands = bands, .rows = rows};
  }

  /// The chance that a pair of this similarity is a candidate.
  [[nodiscard]] double recall(double similarity) const {
    return 1 - power(1 - power(similarity, rows), bands);
  }

  /// A hash of one band of a signature, which may be given as slots or as their fingerprints.
  template <class Slot>
  [[nodiscard]] ROUGHLY_INLINE std::uint32_t tag(const Slot* signature, std::size_t band) const {
    std::uint64_t hash = 0;
    for (const Slot slot : std::span(signature + (band * rows), rows)) {
      hash = (hash + fingerprint_of(slot)) * golden_step;
    }
    return narrow<std::uint32_t>(hash >> 32);
  }

 private:
  /// Unlike std::pow, this rounds alike in every standard library.
  static double power(double base, std::uint32_t exponent) {
    double result = 1;
    for (; exponent != 0; exponent /= 2, base *= base) {
      result *= exponent % 2 == 1 ? base : 1;
    }
    return result;
  }
};

}  // namespace roughly::detail
