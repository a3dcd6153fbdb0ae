#pragma once
// Finds the highest of a list of items, in order. Sorting plain numbers in vectors is several times as fast
// as sorting by a comparison, so the comparison is asked only about items that the numbers leave tied.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/sort.hpp"
#include "roughly/core/storage/table.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

/// Returns a vector of T that takes its memory from a sketch's allocator.
template <class T, class Allocator>
std::vector<T, Rebound<Allocator, T>> vector_of(const Allocator& allocator) {
  return std::vector<T, Rebound<Allocator, T>>(Rebound<Allocator, T>(allocator));
}

/// Returns the indices of the `count` highest of `size` items, highest first. `before(a, b)` is their strict
/// order, in which an item with a higher `score(index)` comes first.
template <class Score, class Before, class Allocator = DefaultAllocator>
auto highest_first(std::uint32_t size, std::size_t count, Score score, Before before,
                   const Allocator& allocator = Allocator()) {
  // Each item becomes one number: the top bits of its score, inverted, over its index.
  const int index_bits = narrow_cast<int>(std::bit_width(size));
  auto numbers = vector_of<std::uint64_t>(allocator);
  numbers.resize(sorting_room<std::uint64_t>(size));
  std::uint64_t all_scores = 0;
  for (std::uint32_t index = 0; index < size; ++index) {
    all_scores |= numbers[index] = score(index);
  }
  const int dropped = max_of(narrow_cast<int>(std::bit_width(all_scores)) + index_bits - 64, 0);
  for (std::uint32_t index = 0; index < size; ++index) {
    numbers[index] = (~(numbers[index] >> dropped) << index_bits) | index;
  }

  // A long list is first cut down to the items that reach the `count`th score of a sample.
  count = min_of<std::size_t>(count, size);
  std::size_t kept = size;
  const auto sample =
      narrow_cast<std::size_t>(std::sqrt(static_cast<double>(size) * static_cast<double>(count)));
  if (count != 0 && 4 * sample < size) {
    auto some = vector_of<std::uint64_t>(allocator);
    some.assign(numbers.data(), numbers.data() + sorting_room<std::uint64_t>(sample));
    sort_numbers(some.data(), sample);
    const std::uint64_t limit = some[count - 1] >> index_bits;
    const auto is_too_low = [=](std::uint64_t number) { return number >> index_bits > limit; };
    kept = narrow_cast<std::size_t>(std::remove_if(numbers.data(), numbers.data() + size, is_too_low) -
                                    numbers.data());
  }
  sort_numbers(numbers.data(), kept);

  // Each run of numbers with the same score bits is then put in its true order.
  auto indices = vector_of<std::uint32_t>(allocator);
  indices.resize(kept);
  for (std::size_t first = 0, end = 0; first < count; first = end) {
    for (; end < kept && (numbers[end] ^ numbers[first]) >> index_bits == 0; ++end) {
      indices[end] = narrow_cast<std::uint32_t>(numbers[end] & ((std::uint64_t{1} << index_bits) - 1));
    }
    if (end - first > 1) {
      std::partial_sort(&indices[first], indices.data() + min_of(end, count), indices.data() + end, before);
    }
  }
  indices.resize(count);
  return indices;
}

/// Sets `indices` to those of the highest of a few `ranks`, highest first, and the later first among equals.
/// It changes `ranks`, and allocates nothing.
inline void few_highest_first(std::span<std::uint64_t> ranks, std::span<std::uint8_t> indices) {
  // This is an insertion sort that keeps the first `indices.size()` places only.
  std::size_t kept = 0;
  for (std::size_t index = 0; index < ranks.size() && !indices.empty(); ++index) {
    const std::uint64_t rank = ranks[index];
    if (kept < indices.size()) {
      ++kept;
    } else if (rank < ranks[kept - 1]) {
      continue;
    }
    std::size_t place = kept - 1;
    for (; place > 0 && ranks[place - 1] <= rank; --place) {
      ranks[place] = ranks[place - 1];
      indices[place] = indices[place - 1];
    }
    ranks[place] = rank;
    indices[place] = narrow_cast<std::uint8_t>(index);
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
