#pragma once
// Which arguments a sketch takes for a key, and what its hasher sees of them. The rule is that an argument
// gives the answer that converting it to the key type would give, and that no conversion cuts a value.

#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory>
#include <ranges>
#include <string_view>
#include <type_traits>

#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/concepts.hpp"
#include "roughly/core/keys/hash.hpp"
#include "roughly/core/keys/key_views.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// A hasher that is known to give the same hash for the same bytes, whatever type holds them. It says so, or
/// it has a single signature, which every argument is converted to. Any other might be a template that hashes
/// each type in its own way.
template <class H, class Key>
concept TransparentHasher = IsDefaultHasher<H, Key> || std::is_pointer_v<H> ||
                            requires { typename H::is_transparent; } || requires { &H::operator(); };

/// Another holder of bytes, which the hasher takes as it is.
template <class Argument, class Key, class H>
concept BorrowedKey = BytesKey<Key> && ByteRange<Argument> && !CString<Argument> &&
                      TransparentHasher<H, Key> && Hasher<H, Argument>;

/// A C string, which the hasher takes as a std::string_view. It never sees the pointer or the final zero.
template <class Argument, class Key, class H>
concept ViewedKey = CString<Argument> && BorrowedKey<std::string_view, Key, H>;

template <ByteRange Key>
using BytePointer = const std::remove_pointer_t<decltype(std::data(std::declval<const Key&>()))>*;

/// Another holder of bytes, from which a key can be made.
template <class Argument, class Key>
concept CopiedKey = BytesKey<Key> && ByteArgument<Argument> && !std::is_aggregate_v<Key> &&
                    std::constructible_from<Key, BytePointer<Key>, BytePointer<Key>>;

/// A value of which `checked_key` can make a `Key`.
template <class Argument, class Key>
concept ConvertedKey = ImplicitKey<Argument, Key> || CopiedKey<Argument, Key> || ViewableKey<Argument, Key>;

/// A hasher may bar a type of argument, with `template <class> static constexpr bool refuses`.
template <class Argument, class H>
concept RefusedBy = requires { requires H::template refuses<Argument>; };

/// An array of char that is as long as a key of fixed size. It may well be bytes, which a C string would cut.
template <class Argument, class Key>
concept AmbiguousArray =
    CharArray<Argument> && TupleLike<Key> && std::extent_v<Argument> == std::tuple_size_v<Key>;

/// Whether a tuple has an array of char among its fields, at any depth.
template <class Argument>
constexpr bool has_char_array_field() {
  if constexpr (TupleLike<Argument>) {
    return []<std::size_t... Fields>(std::index_sequence<Fields...>) {
      return (
          (CharArray<FieldType<Fields, Argument>> || has_char_array_field<FieldType<Fields, Argument>>()) ||
          ...);
    }(std::make_index_sequence<std::tuple_size_v<Argument>>{});
  } else {
    return false;
  }
}

template <class Argument, class Key, class H>
concept AcceptedKey =
    (BorrowedKey<Argument, Key, H> || ViewedKey<Argument, Key, H> || ConvertedKey<Argument, Key>) &&
    !RefusedBy<Argument, H> && !AmbiguousArray<Argument, Key>;

/// A compiler that explains why a concept does not hold stops at a variable, which keeps the error short.
template <class Argument, class Key, class H>
inline constexpr bool is_taken_as_key = AcceptedKey<Argument, Key, H>;

template <class Argument, class Key, class H>
inline constexpr bool is_key_or_hash = std::same_as<Argument, Prehashed> || AcceptedKey<Argument, Key, H>;

/// A key itself, as opposed to its hash.
template <class Argument, class Key, class H>
concept ActualKey = is_taken_as_key<Argument, Key, H>;

/// A key, or its hash.
template <class Argument, class Key, class H>
concept KeyFor = is_key_or_hash<Argument, Key, H>;

template <class Range, class Key, class H>
concept KeysFor = std::ranges::input_range<Range> && KeyFor<std::ranges::range_value_t<Range>, Key, H>;

template <class Range, class Key, class H>
concept ActualKeys = std::ranges::input_range<Range> && ActualKey<std::ranges::range_value_t<Range>, Key, H>;

template <class Key, class Argument>
[[noreturn]] ROUGHLY_COLD void refuse_narrowing(const char* name, const Argument& argument,
                                                std::size_t index) {
  const std::string place = index == 0 ? "" : text(" (after ", index, " others of the batch)");
  if constexpr (std::is_arithmetic_v<Argument> && sizeof(Argument) <= 8 && Integer<Key> && sizeof(Key) <= 8) {
    detail::raise(InvalidValue(text(name, " is ", +argument, place, "; it must be from ",
                                    +std::numeric_limits<Key>::lowest(), " to ", +largest<Key>),
                               index));
  } else if constexpr (std::is_arithmetic_v<Argument> && sizeof(Argument) <= 8 && std::floating_point<Key>) {
    detail::raise(InvalidValue(text(name, " is ", +argument, place, "; it must be a number that a ",
                                    sizeof(Key) == sizeof(float) ? "float" : "double", " holds exactly"),
                               index));
  } else {
    detail::raise(InvalidValue(
        text(name, " has a number that its type would change", place, "; each number must fit exactly"),
        index));
  }
}

/// The argument as a `Key`. Throws InvalidValue if that would change a number in it. `name` is what the error
/// calls the argument, and `index` is its place in a batch.
template <class Key, ImplicitKey<Key> Argument>
ROUGHLY_INLINE Key checked_conversion(const Argument& argument, std::size_t index, const char* name) {
  if constexpr (std::is_pointer_v<Argument> && CString<Argument>) {
    if constexpr (ByteRange<HeldOrSelf<Key>> || Variant<Key>) {
      static_cast<void>(bytes_of(argument));  // This refuses a null pointer.
    }
  }
  if (!survives_as<Key>(argument)) [[unlikely]] {
    refuse_narrowing<Key>(name, argument, index);
  }
  if constexpr (WrapperOf<Key, Argument>) {
    return static_cast<Key>(static_cast<WrappedNumber<Key, Argument>>(argument));
  } else {
    return static_cast<Key>(argument);
  }
}

/// The argument as a view (see key_views.hpp), with its other fields checked by `checked_conversion`.
template <class Key, ViewableKey<Key> Argument>
ROUGHLY_INLINE auto checked_view(const Argument& argument, std::size_t index, const char* name) {
  return view_as<Key>(argument, [=]<class Field>(const auto& field, std::type_identity<Field>)
                                    ROUGHLY_KERNEL { return checked_conversion<Field>(field, index, name); });
}

/// As `checked_conversion`, but it also copies strings from other holders of bytes.
template <class Key, ConvertedKey<Key> Argument>
ROUGHLY_INLINE Key checked_key(const Argument& argument, std::size_t index = 0, const char* name = "key") {
  require_no_char_array<has_char_array_field<Argument>()>();
  if constexpr (!BytesKey<Key> && ViewableKey<Argument, Key>) {
    return own_key<Key>(checked_view<Key>(argument, index, name), std::allocator<std::byte>());
  } else if constexpr (ImplicitKey<Argument, Key>) {
    return checked_conversion<Key>(argument, index, name);
  } else if constexpr (CopiedKey<Argument, Key>) {
    const Bytes bytes = bytes_of(argument);
    const auto first = reinterpret_cast<BytePointer<Key>>(bytes.data());
    return Key(first, first + bytes.size());
  } else {
    return own_key<Key>(argument, std::allocator<std::byte>());
  }
}

/// Calls `use` with the argument as the hasher is to see it. `index` is its place in a batch.
template <class Key, class H, ActualKey<Key, H> Argument, class Use>
ROUGHLY_INLINE auto with_key(const Argument& argument, Use use, std::size_t index = 0) {
  if constexpr (std::same_as<Argument, Key> || BorrowedKey<Argument, Key, H>) {
    return use(argument);
  } else if constexpr (ViewedKey<Argument, Key, H>) {
    const Bytes bytes = bytes_of(argument);
    return use(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  } else if constexpr (IsDefaultHasher<H, Key> && ViewableKey<Argument, Key>) {
    require_no_char_array<has_char_array_field<Argument>()>();
    return use(checked_view<Key>(argument, index, "key"));
  } else {
    return use(checked_key<Key>(argument, index));
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
