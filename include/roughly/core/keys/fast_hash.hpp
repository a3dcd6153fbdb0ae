#pragma once
// FastHash, the cheapest hash of integers that was found to keep a Bloom filter's rate on structured keys.
// finish.hpp has its formula.

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/keys/finish.hpp"
#include "roughly/core/keys/hash.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {
namespace detail {

/// This check is in a function and not in FastHash itself, where a failure would bring further errors with
/// it.
template <class Key>
void require_integer_key() {
  constexpr bool is_integer = family_of<Key>() == Family::integer;
  static_assert(
      is_integer,
      "roughly::FastHash takes integers and enums of up to 64 bits: use roughly::Hash for this key");
}

}  // namespace detail

/// A hasher of integers and enums of up to 64 bits, for a Bloom filter with layout::Split. It multiplies
/// the key by one constant and squares the result, which takes fewer instructions than Hash does.
///
/// Every other structure and layout mixes the result again. It is then as accurate as with Hash, and slower.
template <class Key>
struct FastHash {
  /// The name in saved images.
  static constexpr std::string_view id = "fast-integer";

  /// The key's hash, which is the same on every platform. `seed` is a sketch's seed after mixing.
  constexpr std::uint64_t operator()(const Key& key,
                                     std::uint64_t seed = detail::mix_seed(default_seed)) const noexcept {
    if constexpr (detail::family_of<Key>() == detail::Family::integer) {
      return detail::fast_mix(detail::word_of(key), seed);
    } else {
      detail::require_integer_key<Key>();
      return seed;
    }
  }
};

namespace detail {

/// Stands for FastHash in a KeyHasher whose hashes are not mixed again.
template <class Key>
struct UnmixedFastHash : FastHash<Key> {
  UnmixedFastHash(FastHash<Key> /*hasher*/ = {}) {}
};

/// A state that is known to be accurate with the values of FastHash as they are. It says so with
/// `static constexpr bool takes_fast_hash = true`. States that share a saved form must agree in this.
template <class State>
concept TakesFastHash = requires { requires State::takes_fast_hash; };

/// The hasher in the KeyHasher of a sketch that has this hasher and state.
template <class Key, class H, class State>
using HasherInUse =
    std::conditional_t<std::same_as<H, FastHash<Key>> && TakesFastHash<State>, UnmixedFastHash<Key>, H>;

}  // namespace detail
}  // namespace roughly::inline ROUGHLY_NAMESPACE
