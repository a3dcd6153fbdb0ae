#pragma once
// The ways to turn a word into a hash, which the hasher of one key and the vector code of a batch share.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/vec.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The second step of hashing, which turns a word into a hash.
enum class Finish : std::uint8_t { none, mix, fast_mix };

/// FastHash of a word, or of a Vec of them. Its top bits are as good as random, and its lowest few are not.
/// Many numbers share a square, so the word is added, which leaves collisions as rare as 64 bits allow.
///
/// A product with a constant is linear, so it maps evenly spaced keys to evenly spaced hashes. For a few
/// strides in a hundred these crowd into a part of the table. Shifts around the product, or folding its 128
/// bits, make that rarer and do not end it. Squaring the product does, and takes few vector instructions.
template <class Word>
ROUGHLY_INLINE constexpr Word fast_mix(const Word& word, const Word& seed) {
  constexpr std::uint64_t multiplier = 0xbf58'476d'1ce4'e5b9;
  const Word seeded = word ^ seed;
  // This brings the high bits down. An exclusive or, or a shift by 32, would cancel two halves that are
  // equal.
  const Word folded = seeded + (seeded >> 29);
  if constexpr (std::is_integral_v<Word>) {
    const Word turned = std::rotl(folded * multiplier, 32);
    return (turned * turned) + word;
  } else if constexpr (Word::lanes == 1) {
    return Word(fast_mix(word[0], seed[0]));
  } else {
    // This is the same in products of 32 bits. Only the low halves of `low` and `high` count.
    const Word low = multiply_halves(folded, Word(multiplier));
    const auto crossed =
        as_lanes_of<std::uint32_t>(folded) * as_lanes_of<std::uint32_t>(Word(std::rotl(multiplier, 32)));
    const Word high = as_lanes_of<std::uint64_t>(crossed) +
                      (as_lanes_of<std::uint64_t>(crossed + as_lanes_of<std::uint32_t>(low)) >> 32);
    return multiply_halves(high, high) + (multiply_halves(high, low) << 33) + word;
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
