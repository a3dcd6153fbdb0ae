#pragma once
// The two ways to keep tokens in slots, whose number is a power of two. A few are a plain list, and more are
// an open-addressed set, in which a free slot is zero.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/simd/sort.hpp"
#include "roughly/detail/distinct/tokens.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct {

/// So many tokens take no more room than a pointer to them would.
inline constexpr std::size_t inline_tokens = 2;
/// Up to this many slots are a list.
inline constexpr std::size_t longest_list = 32;

/// The most tokens that a set of so many slots may hold. The free quarter keeps probes short.
constexpr std::size_t set_room(std::size_t slots) { return slots / 4 * 3; }

/// The most tokens that so many slots may hold, as a list or as a set.
constexpr std::size_t token_room(std::size_t slots) {
  return slots <= longest_list ? slots : set_room(slots);
}

/// The fewest slots that have room for so many tokens.
constexpr std::size_t token_slots_for(std::size_t tokens) {
  return std::bit_ceil(tokens <= longest_list ? max_of(tokens, inline_tokens) : (tokens + 2) / 3 * 4);
}

/// Whether a list has the token. Compilers turn each group of comparisons into one, on any CPU with vectors.
ROUGHLY_INLINE bool list_has(std::span<const Token> list, Token token) {
  constexpr std::size_t group = 4;
  const Token* next = list.data();
  std::uint64_t found = 0;
  if (list.size() >= group) {
    std::array<Token, group> matches{};
    for (const Token* const end = next + (list.size() / group * group); next != end; next += group) {
      for (std::size_t i = 0; i < group; ++i) {
        matches[i] |= next[i] == token ? largest<Token> : 0;
      }
    }
    const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(matches);
    found = words[0] | words[1];
  }
  // Where a repeat lies cannot be predicted, so there is no early exit.
  for (; next != list.data() + list.size(); ++next) {
    found |= std::uint64_t{*next == token};
  }
  return found != 0;
}

/// Returns whether the token was absent, and in that case puts it at the list's end if `may_add`.
ROUGHLY_INLINE bool offer_to_list(Token* list, std::size_t length, Token token, bool may_add) {
  const bool is_absent = !list_has({list, length}, token);
  if (is_absent && may_add) {
    list[length] = token;
  }
  return is_absent;
}

/// Returns whether the token was absent, and in that case adds it if `may_add`. A set always has a
/// free slot.
template <class Isa>
ROUGHLY_INLINE bool offer_to_set(Isa, std::span<Token> slots, Token token, bool may_add) {
  constexpr std::size_t group = 8;
  using Tokens = VecOf<Isa, Token, group>;
  // Each size has its own order, or copying a set into a smaller one would pile its tokens up.
  const auto size_bits = narrow_cast<std::size_t>(std::countr_zero(slots.size()));
  const auto home =
      narrow_cast<std::size_t>((token * round_multipliers[size_bits]) >> 32) * group & (slots.size() - 1);
  for (std::size_t at = home;; at = (at + Tokens::lanes) & (slots.size() - 1)) {
    const Tokens held = Tokens::load(&slots[at]);
    if (lanes_at_most(held ^ Tokens(token), Tokens()) != 0) {
      return false;
    }
    if (const std::uint64_t free = lanes_at_most(held, Tokens()); free != 0) [[likely]] {
      // The whole vector is written, since a later read of it would have to wait for a narrower store.
      const Tokens is_other =
          min_of(Tokens::ramp() ^ Tokens(narrow_cast<Token>(std::countr_zero(free))), Tokens(1));
      (held | (Tokens(may_add ? token : 0) & (is_other - Tokens(1)))).store(&slots[at]);
      return true;
    }
  }
}

/// Calls `visit(span of tokens)` until it has given them all. Listing them takes no branch on each slot.
template <class Visit>
ROUGHLY_INLINE void for_each_token_array(std::span<const Token> slots, Visit visit) {
  std::array<Token, 1024> tokens;
  for (std::size_t first = 0; first < slots.size(); first += tokens.size()) {
    const std::size_t end = min_of(first + tokens.size(), slots.size());
    std::size_t count = 0;
    ROUGHLY_UNROLL
    for (std::size_t at = first; at < end; ++at) {
      tokens[count] = slots[at];
      count += slots[at] != 0 ? 1U : 0U;
    }
    visit(std::span<const Token>(tokens.data(), count));
  }
}

/// Lists the `count` tokens of a set in ascending order. It is a template so that only its users compile the
/// sort.
template <class Slots>
std::vector<Token> sorted_tokens_of(Slots slots, std::size_t count) {
  std::vector<Token> sorted(sorting_room<Token>(count));
  for_each_token_array(slots, [next = sorted.begin()](auto tokens) mutable {
    next = std::copy(tokens.begin(), tokens.end(), next);
  });
  sort_numbers(sorted.data(), count);
  sorted.resize(count);
  return sorted;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct
