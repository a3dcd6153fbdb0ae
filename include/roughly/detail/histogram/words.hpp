#pragma once
// A cell packed into one word, or into half of one, as a small histogram keeps it.

#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/detail/histogram/windows.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram {

/// A key above a count, so that words sort as their keys do.
using Word = std::int64_t;
inline constexpr int count_bits = 30;
inline constexpr std::uint64_t most_in_word = (std::uint64_t{1} << count_bits) - 1;

inline Word word_of(const Cell& cell) { return (cell.key << count_bits) + static_cast<Word>(cell.count); }
inline Cell cell_of(Word word) {
  return {.key = word >> count_bits, .count = static_cast<std::uint64_t>(word) & most_in_word};
}

/// The same in half the bits, which hold the key of any normal number up to scale 11.
using HalfWord = std::int32_t;
inline constexpr int half_count_bits = 8;
inline constexpr std::size_t most_half_words = 2;

inline bool fits_half_word(const Cell& cell) {
  constexpr Key key_limit = Key{1} << (31 - half_count_bits);
  return cell.count >> half_count_bits == 0 && cell.key >= -key_limit && cell.key < key_limit;
}
inline HalfWord half_word_of(const Cell& cell) {
  return narrow_cast<HalfWord>((cell.key << half_count_bits) + static_cast<Key>(cell.count));
}
inline Cell cell_of(HalfWord half) {
  return {.key = half >> half_count_bits, .count = static_cast<std::uint8_t>(half)};
}

/// The number of words with lower keys. Counting them all is quicker than a search's unpredictable
/// branches.
ROUGHLY_INLINE std::size_t place_of(Key key, std::span<const Word> all) {
  const Word least = word_of({.key = key});
  std::size_t place = 0;
  for (const Word word : all) {
    place += word < least ? 1U : 0U;
  }
  return place;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram
