#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "baselines/hash.hpp"
#include "harness/random.hpp"

namespace bench::baseline {

/// The count-min sketch of Cormode and Muthukrishnan (2005), with five rows of 64-bit counters. A key is
/// hashed once, and each row multiplies the hash by its own odd number.
template <class Key>
class CountMin {
 public:
  static constexpr std::size_t depth = 5;

  explicit CountMin(std::size_t width) : width_(width), counters_(depth * width) {}

  void insert(const Key& key) {
    for_each_counter(key, [&](std::size_t counter) { ++counters_[counter]; });
  }

  [[nodiscard]] std::uint64_t estimate(const Key& key) const {
    std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
    for_each_counter(key, [&](std::size_t counter) { least = std::min(least, counters_[counter]); });
    return least;
  }

  void clear() { std::ranges::fill(counters_, 0); }

  [[nodiscard]] std::size_t memory_bytes() const {
    return sizeof(*this) + (counters_.size() * sizeof(std::uint64_t));
  }

 private:
  template <class Visit>
  void for_each_counter(const Key& key, Visit visit) const {
    const std::uint64_t bits = hash(key);
    const std::size_t width = width_;
#pragma GCC unroll 5
    for (std::size_t row = 0; row < depth; ++row) {
      visit((row * width) + reduce(bits * (scramble(row) | 1U), width));
    }
  }

  std::size_t width_;
  std::vector<std::uint64_t> counters_;
};

}  // namespace bench::baseline
