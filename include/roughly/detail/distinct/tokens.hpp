#pragma once
// How a distinct counter holds a small set: as tokens, which keep of a hash all that any register could use.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/arithmetic.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct {

/// A token's low 26 bits are those of the hash. Its top 6 bits are 1 plus the number of leading zeros of the
/// hash's other 38 bits, so no token is zero.
using Token = std::uint32_t;

inline constexpr int token_low_bits = 26;
inline constexpr Token token_low_mask = (Token{1} << token_low_bits) - 1;
inline constexpr Token max_token_rank = 64 - token_low_bits + 1;

ROUGHLY_INLINE Token token_of(std::uint64_t hash) {
  const auto rank = static_cast<Token>(std::countl_zero(hash | token_low_mask) + 1);
  return (rank << token_low_bits) | (narrow_cast<Token>(hash) & token_low_mask);
}

/// Returns a hash that has this token. It changes any register just as the original hash would.
ROUGHLY_INLINE std::uint64_t hash_of_token(Token token) {
  const Token rank = token >> token_low_bits;
  return (rank < max_token_rank ? std::uint64_t{1} << (64 - rank) : 0) | (token & token_low_mask);
}

/// Whether some hash has this token.
inline bool is_token(Token token) {
  return token > token_low_mask && token >> token_low_bits <= max_token_rank;
}

/// How many keys were probably lost to sharing a token, given the number of distinct tokens. With x keys for
/// each value of the low bits, the tokens per value are x - x^2/6 + x^3/42 - ...; this is that series,
/// inverted.
inline double token_collisions(std::size_t tokens) {
  const auto count = static_cast<double>(tokens);
  const double share = count / (Token{1} << token_low_bits);
  return (count - 1) * share * ((1.0 / 6) + (share * ((2.0 / 63) + (share * 0.006))));
}

/// The collisions are rounded to 1/1024, which makes the count of a few hundred keys a whole number.
inline double estimate_from_tokens(std::size_t tokens) {
  constexpr std::size_t too_few_to_collide = 256;  // The collisions among these are under 1/2048.
  if (tokens <= too_few_to_collide) {
    return static_cast<double>(tokens);
  }
  return static_cast<double>(tokens) + (std::round(1024 * token_collisions(tokens)) / 1024);
}

/// The number of collisions is Poisson. Bernstein's inequality bounds it where it is not simply 0.
inline Interval<double> bounds_from_tokens(std::size_t tokens, double confidence) {
  const double estimate = estimate_from_tokens(tokens);
  const double expected = token_collisions(tokens);
  const auto count = static_cast<double>(tokens);
  if (expected < 1 - confidence) {
    return {.lower = count, .upper = estimate};
  }
  const double surprise = std::log(2 / (1 - confidence));
  const double spread = std::sqrt(2 * expected * surprise);
  return {.lower = max_of(estimate - spread, count), .upper = estimate + spread + (2 * surprise / 3)};
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct
