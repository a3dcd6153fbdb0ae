#pragma once
// Sorts key types into the families that the default hasher knows, and gives each key its canonical form.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <ranges>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/base/platform.hpp"
#include "roughly/core/base/standard_types.hpp"
#include "roughly/core/keys/wide_keys.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

using Bytes = std::span<const std::byte>;

/// The ways in which the default hasher treats a key. docs/format.md defines the hash of each.
enum class Family : std::uint8_t {
  bytes,
  integer,
  real,
  wide,   ///< A 128-bit integer, or a time of whole nanoseconds.
  ticks,  ///< Any other time, which counts as its number of ticks.
  tuple,
  sequence,
  optional,
  variant,
  described,
  none
};

template <class T, class... Choices>
concept OneOf = (std::same_as<std::remove_cv_t<T>, Choices> || ...);

template <class T>
concept ByteRange = requires(const T& range) {
  std::size(range);
  requires OneOf<std::remove_pointer_t<decltype(std::data(range))>, char, signed char, unsigned char, char8_t,
                 std::byte>;
};

template <class T>
concept CharArray = std::is_array_v<T> && OneOf<std::remove_extent_t<T>, char, char8_t>;

/// Text that ends at its first zero.
template <class T>
concept CString = OneOf<T, char*, const char*> || CharArray<T>;

template <class T>
concept ByteArgument = ByteRange<T> || CString<T>;

/// A user's type whose `roughly_key` names the fields that are to be hashed.
template <class T>
concept Described = requires(const T& key) { roughly_key(key); };

/// A key that is nothing but its bytes. One that has a `roughly_key` is what that says, whatever it holds.
template <class Key>
concept BytesKey = ByteRange<Key> && !Described<Key>;

template <Described T>
using Description = std::remove_cvref_t<decltype(roughly_key(std::declval<const T&>()))>;

template <class Key>
constexpr Family family_of();

template <class Key>
concept Hashable = family_of<std::remove_cvref_t<Key>>() != Family::none;

/// An alternative of a variant that has no value to hash or to save, such as std::monostate.
template <class T>
concept EmptyAlternative = std::is_empty_v<T> && !Described<T>;

template <class Tuple, std::size_t... Fields>
constexpr bool all_hashable(std::index_sequence<Fields...>) {
  return (Hashable<std::tuple_element_t<Fields, Tuple>> && ...);
}

template <class Key>
constexpr Family family_of() {
  if constexpr (Described<Key>) {
    return Hashable<Description<Key>> ? Family::described : Family::none;
  } else if constexpr (ByteRange<Key>) {
    return Family::bytes;
  } else if constexpr (WideInteger<Key> || WholeTime<Key>) {
    return Family::wide;
  } else if constexpr (Time<Key>) {
    return Hashable<typename Key::rep> ? Family::ticks : Family::none;
  } else if constexpr (Optional<Key>) {
    return Hashable<Held<Key>> ? Family::optional : Family::none;
  } else if constexpr (Variant<Key>) {
    const bool has_unknown = any_alternative<Key>([]<std::size_t Index>() {
      return !EmptyAlternative<Alternative<Index, Key>> && !Hashable<Alternative<Index, Key>>;
    });
    return has_unknown ? Family::none : Family::variant;
  } else if constexpr (std::is_integral_v<Key> || std::is_enum_v<Key>) {
    return Family::integer;
  } else if constexpr (std::is_floating_point_v<Key>) {
    return Family::real;
  } else if constexpr (TupleLike<Key>) {
    return all_hashable<Key>(std::make_index_sequence<std::tuple_size_v<Key>>{}) ? Family::tuple
                                                                                 : Family::none;
  } else if constexpr (std::ranges::contiguous_range<const Key>) {
    return Hashable<std::ranges::range_value_t<const Key>> ? Family::sequence : Family::none;
  } else {
    return Family::none;
  }
}

/// Whether a key is a number, or a tuple of such keys. Hashing one is then a few operations without a branch,
/// which cannot fail. A long double does not count, since it may be refused.
template <class Key>
constexpr bool is_numeric() {
  if constexpr (family_of<Key>() == Family::tuple) {
    return []<std::size_t... Fields>(std::index_sequence<Fields...>) {
      return (is_numeric<std::remove_cvref_t<std::tuple_element_t<Fields, Key>>>() && ...);
    }(std::make_index_sequence<std::tuple_size_v<Key>>{});
  } else {
    return family_of<Key>() == Family::integer || OneOf<Key, float, double>;
  }
}

/// The bytes of a key. Those of a C string end before its first zero.
template <ByteArgument T>
ROUGHLY_INLINE Bytes bytes_of(const T& key) {
  if constexpr (std::is_pointer_v<T>) {
    if (key == nullptr) {
      fail("key is a null pointer; it must point to a string");
    }
    return bytes_of(std::string_view(key));
  } else if constexpr (CString<T>) {
    const std::basic_string_view all(key, std::size(key));
    return bytes_of(all.substr(0, all.find(std::remove_extent_t<T>{0})));
  } else {
    return std::as_bytes(std::span(std::data(key), static_cast<std::size_t>(std::size(key))));
  }
}

/// An integer by its value, and a floating-point number by its bits as a double, with one zero and one NaN.
template <class Key>
ROUGHLY_INLINE constexpr std::uint64_t word_of(Key key) {
  if constexpr (std::is_enum_v<Key>) {
    return word_of(static_cast<std::underlying_type_t<Key>>(key));
  } else if constexpr (OneOf<Key, char, wchar_t>) {
    // These two are signed on some platforms only.
    return static_cast<std::make_unsigned_t<Key>>(key);
  } else if constexpr (std::is_integral_v<Key>) {
    return static_cast<std::uint64_t>(key);
  } else {
    if constexpr (std::same_as<Key, long double>) {
      if (!survives_as<double>(key)) {
        fail<InvalidValue>("key is a long double near ", key,
                           "; it must be a number that a double holds exactly");
      }
    }
    // It is judged by its bits, so that -ffast-math cannot change the result.
    constexpr std::uint64_t infinity = 0x7ff0'0000'0000'0000;
    constexpr std::uint64_t quiet_nan = 0x7ff8'0000'0000'0000;
    const auto bits = true_bits<std::uint64_t>(static_cast<double>(key));
    const std::uint64_t magnitude = bits << 1 >> 1;
    const std::uint64_t one_zero = magnitude == 0 ? 0 : bits;
    return magnitude > infinity ? quiet_nan : one_zero;
  }
}

/// Calls `visit(value)` with what a variant holds, unless that is an EmptyAlternative. Throws InvalidValue if
/// an exception has left it with nothing.
template <Variant Key, class Visit>
ROUGHLY_INLINE void visit_value(const Key& key, Visit visit) {
  const bool has_value = with_alternative<Key>(key.index(), [&]<std::size_t Index>() ROUGHLY_KERNEL {
    if constexpr (!EmptyAlternative<Alternative<Index, Key>>) {
      using std::get;
      visit(get<Index>(key));
    }
  });
  if (!has_value) {
    fail<InvalidValue>("key is a variant without a value; it must hold one of its alternatives");
  }
}

/// Whether the default hasher takes two keys for the same one.
template <class A, class B>
ROUGHLY_INLINE bool same_key(const A& a, const B& b) {
  constexpr Family family = family_of<A>();
  if constexpr (family == Family::described) {
    return same_key(roughly_key(a), roughly_key(b));
  } else if constexpr (family == Family::bytes) {
    const Bytes left = bytes_of(a);
    const Bytes right = bytes_of(b);
    return left.size() == right.size() &&
           (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
  } else if constexpr (family == Family::tuple) {
    return [&]<std::size_t... Fields>(std::index_sequence<Fields...>) {
      using std::get;
      return (same_key(get<Fields>(a), get<Fields>(b)) && ...);
    }(std::make_index_sequence<std::tuple_size_v<A>>{});
  } else if constexpr (family == Family::sequence) {
    bool is_same = std::size(a) == std::size(b);
    for (std::size_t at = 0; is_same && at < std::size(a); ++at) {
      is_same = same_key(std::ranges::data(a)[at], std::ranges::data(b)[at]);
    }
    return is_same;
  } else if constexpr (family == Family::optional) {
    return a.has_value() && b.has_value() ? same_key(*a, *b) : a.has_value() == b.has_value();
  } else if constexpr (family == Family::variant) {
    return a.index() == b.index() && !any_alternative<A>([&]<std::size_t Index>() {
             if constexpr (EmptyAlternative<Alternative<Index, A>>) {
               return false;
             } else {
               using std::get;
               return a.index() == Index && !same_key(get<Index>(a), get<Index>(b));
             }
           });
  } else if constexpr (family == Family::ticks) {
    return same_key(ticks_of(a), ticks_of(b));
  } else if constexpr (family == Family::wide) {
    return a == b;
  } else {
    return word_of(a) == word_of(b);
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
