#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <vector>

#include "baselines/hash.hpp"

namespace bench::baseline {

/// The counting Bloom filter of Fan, Cao, Almeida and Broder (2000) at a rate of 1%: seven sticky 4-bit
/// counters anywhere in a table of the textbook size, chosen by double hashing from one XXH3.
template <class Key>
class CountingBloom {
 public:
  static constexpr double rate = 0.01;

  explicit CountingBloom(std::size_t capacity)
      : words_(static_cast<std::size_t>(std::ceil(static_cast<double>(capacity) * -std::log(rate) /
                                                  (std::numbers::ln2 * std::numbers::ln2) /
                                                  counters_per_word))) {}

  void insert(const Key& key) {
    for_each_counter(hash(key), [&](std::size_t word, unsigned shift) {
      words_[word] += std::uint32_t{count(word, shift) != saturated} << shift;
    });
  }

  [[nodiscard]] bool contains(const Key& key) const { return holds(hash(key)); }

  bool erase(const Key& key) {
    const std::uint64_t bits = hash(key);
    if (!holds(bits)) {
      return false;
    }
    for_each_counter(bits, [&](std::size_t word, unsigned shift) {
      words_[word] -= std::uint32_t{count(word, shift) != saturated} << shift;
    });
    return true;
  }

  void clear() { std::ranges::fill(words_, 0); }

  [[nodiscard]] std::size_t memory_bytes() const {
    return sizeof(*this) + (words_.size() * sizeof(std::uint32_t));
  }

 private:
  static constexpr unsigned probes = 7;
  static constexpr unsigned counters_per_word = 8;
  static constexpr std::uint32_t saturated = 15;

  template <class Visit>
  void for_each_counter(std::uint64_t bits, Visit visit) const {
    const std::uint64_t step = std::rotl(bits, 32);
    const std::size_t counters = words_.size() * counters_per_word;
#pragma GCC unroll 7
    for (unsigned probe = 0; probe < probes; ++probe, bits += step) {
      const std::size_t counter = reduce(bits, counters);
      visit(counter / counters_per_word, static_cast<unsigned>(counter % counters_per_word) * 4);
    }
  }

  [[nodiscard]] std::uint32_t count(std::size_t word, unsigned shift) const {
    return (words_[word] >> shift) & saturated;
  }

  // Reading all seven beats stopping at the first zero, which is a mispredicted branch.
  [[nodiscard]] bool holds(std::uint64_t bits) const {
    bool all_set = true;
    for_each_counter(bits, [&](std::size_t word, unsigned shift) { all_set &= count(word, shift) != 0; });
    return all_set;
  }

  std::vector<std::uint32_t> words_;
};

}  // namespace bench::baseline
