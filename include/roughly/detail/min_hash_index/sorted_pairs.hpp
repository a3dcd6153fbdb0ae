#pragma once
// Pairs of 32-bit numbers, and a sort for them that takes linear time.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

/// Pairs are ordered by their first numbers, and then by their second ones.
struct Pair {
  std::uint64_t word = 0;

  static Pair of(std::uint32_t first, std::uint32_t second) {
    return {(std::uint64_t{first} << 32) | second};
  }
  [[nodiscard]] std::uint32_t first() const { return narrow_cast<std::uint32_t>(word >> 32); }
  [[nodiscard]] std::uint32_t second() const { return narrow_cast<std::uint32_t>(word); }

  bool operator==(const Pair&) const = default;
  bool operator<(const Pair& other) const { return word < other.word; }
};

/// A radix sort, from the lowest byte up, that skips the bytes in which all pairs agree.
inline void sort_pairs(std::vector<Pair>& pairs) {
  constexpr std::size_t byte_values = 256;
  if (std::is_sorted(pairs.begin(), pairs.end())) {
    return;
  }
  if (pairs.size() < byte_values) {
    std::sort(pairs.begin(), pairs.end());
    return;
  }
  std::uint64_t varying = 0;
  for (const Pair pair : pairs) {
    varying |= pair.word ^ pairs[0].word;
  }
  std::vector<Pair> sorted(pairs.size());
  for (int shift = 0; shift < 64; shift += 8) {
    const auto byte_of = [shift](std::uint64_t word) { return narrow_cast<std::uint8_t>(word >> shift); };
    if (byte_of(varying) == 0) {
      continue;
    }
    std::array<std::size_t, byte_values> places{};
    for (const Pair pair : pairs) {
      ++places[byte_of(pair.word)];
    }
    std::size_t before = 0;
    for (std::size_t& place : places) {
      before += std::exchange(place, before);
    }
    for (const Pair pair : pairs) {
      sorted[places[byte_of(pair.word)]++] = pair;
    }
    pairs.swap(sorted);
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
