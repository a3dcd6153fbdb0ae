#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace bench {

/// The value at one position of the SplitMix64 sequence (Steele, Lea and Flood, 2014). No two positions share
/// a value.
constexpr std::uint64_t scramble(std::uint64_t position) {
  std::uint64_t bits = (position + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// Unlike the distributions of <random>, this gives the same inputs with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : position_(scramble(seed)) {}

  std::uint64_t bits() { return scramble(position_++); }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

  std::size_t below(std::size_t limit) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(limit));
  }

  /// Standard normal, by the Box-Muller transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::uint64_t position_;
};

}  // namespace bench
