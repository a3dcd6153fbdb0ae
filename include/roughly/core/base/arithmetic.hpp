#pragma once
// Integer arithmetic for hashes and sizes. A function on `Word` works alike on std::uint64_t and on a Vec of
// them.

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/byte_order.hpp"
#include "roughly/core/base/platform.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

inline constexpr std::size_t cache_line = 64;
/// A piece of this size is still in the cache after it was copied, so a second pass over it is cheap.
inline constexpr std::size_t cached_piece_bytes = std::size_t{128} << 10;
inline constexpr std::uint64_t low_half = 0xffff'ffff;

// These three stand in for `min` and `max`, which <windows.h> defines as macros.
template <class T>
inline constexpr T largest = (std::numeric_limits<T>::max)();

template <class T>
ROUGHLY_INLINE constexpr T min_of(T a, std::type_identity_t<T> b)
  requires std::is_arithmetic_v<T>
{
  return a < b ? a : b;
}

template <class T>
ROUGHLY_INLINE constexpr T max_of(T a, std::type_identity_t<T> b)
  requires std::is_arithmetic_v<T>
{
  return a > b ? a : b;
}

/// Keeps a number that was loaded in a plain register. Compilers would otherwise gather such loads into a
/// vector, which is slower, or turn a choice between two of them into a branch.
template <class T>
ROUGHLY_INLINE T in_register(T value) {
#if ROUGHLY_GNU && defined(__x86_64__)
  __asm__("" : "+r"(value));
#endif
  return value;
}

/// Keeps clang from splitting a test of this number into a branch on each of its parts, which the CPU may not
/// be able to predict.
ROUGHLY_INLINE std::uint64_t tested_whole(std::uint64_t value) {
#if defined(__clang__)
  return in_register(value);
#else
  return value;
#endif
}

/// The same as `min_of`, for numbers of which either is as likely to be the lower. In a loop, clang would
/// turn `min_of` into a branch that the CPU cannot predict.
ROUGHLY_INLINE std::uint64_t min_without_branch(std::uint64_t a, std::uint64_t b) {
#if ROUGHLY_GNU && defined(__clang__) && defined(__x86_64__)
  __asm__("cmp {%1, %0|%0, %1}\n\tcmova {%1, %0|%0, %1}" : "+r"(a) : "r"(b) : "cc");
  return a;
#else
  return min_of(a, b);
#endif
}

/// Converts a number that is known to fit, without checking, as `gsl::narrow_cast` does. Unlike a
/// static_cast, it draws no warning on the targets where the two types are the same.
template <class To, class From>
ROUGHLY_INLINE constexpr To narrow_cast(From value) {
  return static_cast<To>(value);
}

constexpr std::uint64_t divide_rounding_up(std::uint64_t a, std::uint64_t b) {
  ROUGHLY_ASSERT(b != 0);
  return (a / b) + (a % b == 0 ? 0 : 1);
}

/// Divides `a` by 2^`bits`, rounding up.
constexpr std::uint64_t shift_rounding_up(std::uint64_t a, int bits) {
  ROUGHLY_ASSERT(bits >= 0 && bits < 64);
  return (a >> bits) + (a >> bits << bits == a ? 0 : 1);
}

/// Returns the sum, or the largest T if the sum would overflow.
template <std::unsigned_integral T>
ROUGHLY_INLINE constexpr T saturating_add(T a, std::uint64_t b) {
  return b > narrow_cast<T>(largest<T> - a) ? largest<T> : narrow_cast<T>(a + b);
}

/// Multiplies the low 32 bits of `a` by those of `b`, giving 64 bits.
ROUGHLY_INLINE constexpr std::uint64_t multiply_halves(std::uint64_t a, std::uint64_t b) {
  return (a & low_half) * (b & low_half);
}

/// Multiplies two numbers that are below 2^32. Vectors do that faster than a full multiplication.
template <class Word>
ROUGHLY_INLINE constexpr Word multiply_small(const Word& a, const Word& b) {
  if constexpr (std::is_integral_v<Word>) {
    return a * b;
  } else {
    return multiply_halves(a, b);
  }
}

/// Returns the low 64 bits of the product. AVX2 has a shorter way to that if the factor is a constant.
template <std::uint64_t Factor, class Word>
ROUGHLY_INLINE constexpr Word multiply_by(const Word& word) {
  return word * Word(Factor);
}

/// Returns the top 64 bits of the 128-bit product.
template <class Word>
ROUGHLY_INLINE constexpr Word multiply_high(const Word& a, const std::type_identity_t<Word>& b) {
#if ROUGHLY_GNU && defined(__SIZEOF_INT128__)
  if constexpr (std::is_integral_v<Word>) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(a) * b) >> 64);
  }
#elif ROUGHLY_MSVC && (defined(_M_X64) || defined(_M_ARM64))
  if constexpr (std::is_integral_v<Word>) {
    if (!std::is_constant_evaluated()) {
      return __umulh(a, b);
    }
  }
#endif
  const Word middle = multiply_halves(a >> 32, b) + (multiply_halves(a, b) >> 32);
  const Word crossed = multiply_halves(a, b >> 32) + (middle & Word(low_half));
  return multiply_halves(a >> 32, b >> 32) + (middle >> 32) + (crossed >> 32);
}

/// Maps a hash evenly onto [0, range) by its top bits, without a division.
template <class Word>
ROUGHLY_INLINE constexpr Word scale(const Word& hash, std::uint32_t range) {
  if constexpr (std::is_integral_v<Word>) {
    return multiply_high(hash, range);
  } else {
    const Word wide_range(range);
    return (multiply_halves(hash >> 32, wide_range) + (multiply_halves(hash, wide_range) >> 32)) >> 32;
  }
}

/// Scrambles a word with Stafford's "Mix13", a bijection in which each input bit flips each output bit half
/// of the time.
template <class Word>
ROUGHLY_INLINE constexpr Word mix(const Word& word) {
  const Word once = multiply_by<0xbf58'476d'1ce4'e5b9>(word ^ (word >> 30));
  const Word twice = multiply_by<0x94d0'49bb'1331'11eb>(once ^ (once >> 27));
  return twice ^ (twice >> 31);
}

/// This is 2^64 divided by the golden ratio. Its multiples are spread evenly over all words.
inline constexpr std::uint64_t golden_step = 0x9e37'79b9'7f4a'7c15;

/// Turns seeds that are close together into ones that are unrelated.
constexpr std::uint64_t mix_seed(std::uint64_t seed) { return mix<std::uint64_t>(seed + golden_step); }

/// The most places of a table that one key may touch.
inline constexpr std::uint32_t max_rounds = 64;

/// Multiplying a key's hash by each of these odd numbers gives it one hash for each place. Whether two keys
/// collide in the top bits of one is independent of whether they do in another.
inline constexpr auto round_multipliers = [] {
  std::array<std::uint64_t, max_rounds> multipliers{};
  for (std::size_t round = 0; round < max_rounds; ++round) {
    multipliers[round] = mix_seed(round) | 1;
  }
  return multipliers;
}();

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
