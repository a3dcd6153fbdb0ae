#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "baselines/hash.hpp"

namespace bench::baseline {

/// HyperLogLog as in Flajolet, Fusy, Gandouet and Meunier (2007), at precision 14: a byte for each register,
/// the harmonic mean, and linear counting for small sets.
template <class Key>
class HyperLogLog {
 public:
  static constexpr unsigned precision = 14;

  void insert(const Key& key) {
    const std::uint64_t bits = hash(key);
    const auto rank =
        static_cast<std::uint8_t>(std::countr_zero(bits | (std::uint64_t{1} << (64 - precision))) + 1);
    std::uint8_t& highest = registers_[bits >> (64 - precision)];
    highest = std::max(highest, rank);
  }

  /// Takes another sketch, never this one, which lets the compiler vectorise the loop at -O2.
  void merge(const HyperLogLog& __restrict other) __restrict {
    for (std::size_t index = 0; index < size; ++index) {
      const std::uint8_t ours = registers_[index];
      const std::uint8_t theirs = other.registers_[index];
      registers_[index] = ours > theirs ? ours : theirs;
    }
  }

  [[nodiscard]] double estimate() const {
    std::array<std::uint32_t, 64> histogram{};
    for (const std::uint8_t rank : registers_) {
      ++histogram[rank];
    }
    double sum = 0;
    for (auto count = histogram.rbegin(); count != histogram.rend(); ++count) {
      sum = (sum / 2) + *count;
    }
    constexpr double m = size;
    const double raw = 0.7213 / (1 + 1.079 / m) * m * m / sum;
    return raw <= 2.5 * m && histogram[0] != 0 ? m * std::log(m / histogram[0]) : raw;
  }

  void clear() { registers_.fill(0); }

  [[nodiscard]] std::size_t memory_bytes() const { return sizeof(*this); }

 private:
  static constexpr std::size_t size = std::size_t{1} << precision;

  alignas(64) std::array<std::uint8_t, size> registers_{};
};

}  // namespace bench::baseline
