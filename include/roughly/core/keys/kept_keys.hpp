#pragma once
// What a sketch needs of the keys or ids that it keeps: to own, copy, compare and weigh them.

#include <concepts>
#include <cstddef>
#include <memory>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/base/platform.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/core/keys/key_views.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Whether a key points into memory that it does not own.
template <class Key>
constexpr bool is_borrowed() {
  if constexpr (TupleLike<Key>) {
    return []<std::size_t... Fields>(std::index_sequence<Fields...>) {
      return (is_borrowed<std::tuple_element_t<Fields, Key>>() || ...);
    }(std::make_index_sequence<std::tuple_size_v<Key>>{});
  } else if constexpr (Optional<Key>) {
    return is_borrowed<Held<Key>>();
  } else if constexpr (Variant<Key>) {
    return any_alternative<Key>([]<std::size_t Index>() { return is_borrowed<Alternative<Index, Key>>(); });
  } else if constexpr (family_of<std::remove_cvref_t<Key>>() == Family::sequence) {
    return std::ranges::borrowed_range<Key> || is_borrowed<std::ranges::range_value_t<Key>>();
  } else {
    return std::is_reference_v<Key> || std::is_pointer_v<Key> || std::ranges::borrowed_range<Key>;
  }
}

/// Keys are the same if the default hasher would take them so. One that it cannot hash needs an operator==.
template <class Key, class Argument>
ROUGHLY_INLINE bool keys_equal(const Key& kept, const Argument& argument) {
  if constexpr (Hashable<Key>) {
    return same_key(kept, argument);
  } else {
    return kept == argument;
  }
}

/// A hasher that says which keys are the same, as one that ignores case must. Keys that it calls equal have
/// to have one hash.
template <class H, class Key>
concept HasherWithEqual = requires(const H& hasher, const Key& key) {
  { hasher.equal(key, key) } -> std::convertible_to<bool>;
};

/// Compares a kept key with an argument by `keys_equal`.
struct PlainEquality {
  /// Whether keys that differ in value may yet be the same key.
  static constexpr bool is_custom = false;

  template <class H>
  explicit PlainEquality(const H&) {
    static_assert(
        !requires { &H::equal; },
        "the hasher's equal cannot be called: declare it as bool equal(const Key&, const Key&) const");
  }

  template <class Key, class Argument>
  ROUGHLY_INLINE bool operator()(const Key& kept, const Argument& argument) const {
    return keys_equal(kept, argument);
  }
};

/// Compares a kept key with an argument by the hasher's `equal`.
template <class H>
class HasherEquality {
 public:
  static constexpr bool is_custom = true;

  explicit HasherEquality(const H& hasher) : hasher_(hasher) {}

  template <class Key, class Argument>
  ROUGHLY_INLINE bool operator()(const Key& kept, const Argument& argument) const {
    if constexpr (requires { hasher_.equal(kept, argument); }) {
      return hasher_.equal(kept, argument);
    } else {
      return hasher_.equal(kept, own_key<Key>(argument, std::allocator<std::byte>()));
    }
  }

 private:
  ROUGHLY_NO_UNIQUE_ADDRESS H hasher_;
};

/// The way in which a sketch with this hasher tells its keys apart. It is made from the hasher.
template <class Key, class H>
using EqualityFor = std::conditional_t<HasherWithEqual<H, Key>, HasherEquality<H>, PlainEquality>;

/// The memory that a key owns outside itself, as far as can be seen.
template <class Key>
std::size_t key_heap_bytes(const Key& key) {
  std::size_t bytes = 0;
  if constexpr (Described<Key>) {
    if constexpr (std::is_reference_v<decltype(roughly_key(key))> || is_borrowed<Description<Key>>()) {
      bytes = key_heap_bytes(roughly_key(key));
    }
  } else if constexpr (TupleLike<Key>) {
    std::apply([&](const auto&... fields) { ((bytes += key_heap_bytes(fields)), ...); }, key);
  } else if constexpr (Optional<Key>) {
    bytes = key.has_value() ? key_heap_bytes(*key) : 0;
  } else if constexpr (Variant<Key>) {
    if (!key.valueless_by_exception()) {
      visit_value(key, [&](const auto& value) { bytes = key_heap_bytes(value); });
    }
  } else if constexpr (requires { key.capacity() * sizeof(*key.data()); }) {
    const std::size_t terminator = requires { key.c_str(); } ? 1 : 0;
    bytes = key.capacity() > Key().capacity() ? (key.capacity() + terminator) * sizeof(*key.data()) : 0;
    if constexpr (!ByteRange<Key>) {
      for (const auto& element : key) {
        bytes += key_heap_bytes(element);
      }
    }
  }
  return bytes;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
