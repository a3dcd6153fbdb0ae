#pragma once
// Lets other holders of bytes stand for the strings inside a key: a tuple of string_views or C strings for a
// tuple of strings, and the same for an optional string. Such an argument becomes a view, which has the key's
// shape and so its hash. Its bytes are copied only by a sketch that has to keep them.

#include <concepts>
#include <cstddef>
#include <cstring>
#include <iterator>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/keys/families.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// A value that converts to `Key` by the language's rules, other than by dropping a fraction.
template <class Argument, class Key>
concept ImplicitKey =
    std::convertible_to<const Argument&, Key> && loss_of_conversion<Key, Argument>() != Loss::of_fractions;

/// A string or a vector of bytes, which can hold any bytes.
template <class Key>
concept StringKey = BytesKey<Key> && requires(Key& key) { key.resize(1); };

/// A user's own tuple-like type is left out, since its fields may be temporaries that a view would outlive.
template <class T>
inline constexpr bool is_standard_tuple = false;
template <class... Fields>
inline constexpr bool is_standard_tuple<std::tuple<Fields...>> = true;
template <class First, class Second>
inline constexpr bool is_standard_tuple<std::pair<First, Second>> = true;

/// Whether the argument has bytes for at least one string of the key, and converts in all its other fields.
template <class Key, class Argument>
constexpr bool can_view_as() {
  if constexpr (StringKey<Key>) {
    return ByteArgument<Argument>;
  } else if constexpr (Described<Key>) {
    return false;
  } else if constexpr (Optional<Key>) {
    return !Optional<Held<Key>> && can_view_as<Held<Key>, HeldOrSelf<Argument>>();
  } else if constexpr (is_standard_tuple<Key> && is_standard_tuple<Argument>) {
    if constexpr (std::tuple_size_v<Key> == std::tuple_size_v<Argument>) {
      return []<std::size_t... Fields>(std::index_sequence<Fields...>) {
        return (can_view_as<FieldType<Fields, Key>, FieldType<Fields, Argument>>() || ...) &&
               ((can_view_as<FieldType<Fields, Key>, FieldType<Fields, Argument>>() ||
                 ImplicitKey<FieldType<Fields, Argument>, FieldType<Fields, Key>>) &&
                ...);
      }(std::make_index_sequence<std::tuple_size_v<Key>>{});
    }
  }
  return false;
}

template <class Argument, class Key>
concept ViewableKey = !std::same_as<Argument, Key> && can_view_as<Key, Argument>();

/// The argument in the shape of `Key`, with Bytes for each string and a reference for each field that has the
/// right type. `convert(field, type_identity<T>)` makes a T of any other field.
template <class Key, class Argument, class Convert>
ROUGHLY_INLINE decltype(auto) view_as(const Argument& argument, [[maybe_unused]] Convert convert) {
  if constexpr (!can_view_as<Key, Argument>() && std::same_as<Key, Argument>) {
    return argument;
  } else if constexpr (!can_view_as<Key, Argument>()) {
    return convert(argument, std::type_identity<Key>{});
  } else if constexpr (StringKey<Key>) {
    return bytes_of(argument);
  } else if constexpr (Optional<Key> && Optional<Argument>) {
    return argument.has_value() ? view_as<Key>(*argument, convert) : std::nullopt;
  } else if constexpr (Optional<Key>) {
    return std::optional(view_as<Held<Key>>(argument, convert));
  } else {
    return [&]<std::size_t... Fields>(std::index_sequence<Fields...>) ROUGHLY_KERNEL {
      return std::tuple<decltype(view_as<FieldType<Fields, Key>>(std::get<Fields>(argument), convert))...>{
          view_as<FieldType<Fields, Key>>(std::get<Fields>(argument), convert)...};
    }(std::make_index_sequence<std::tuple_size_v<Key>>{});
  }
}

/// A Key with the value of an argument, which may be another holder of the same bytes, or a view.
template <class Key, class Argument, class Allocator>
Key own_key(const Argument& argument, const Allocator& allocator) {
  if constexpr (std::same_as<Key, Argument>) {
    return std::make_obj_using_allocator<Key>(allocator, argument);
  } else if constexpr (Optional<Key>) {
    return argument.has_value() ? Key(own_key<Held<Key>>(*argument, allocator)) : Key();
  } else if constexpr (is_standard_tuple<Key>) {
    return [&]<std::size_t... Fields>(std::index_sequence<Fields...>) {
      return Key(own_key<FieldType<Fields, Key>>(std::get<Fields>(argument), allocator)...);
    }(std::make_index_sequence<std::tuple_size_v<Key>>{});
  } else {
    const Bytes bytes = bytes_of(argument);
    auto key = std::make_obj_using_allocator<Key>(allocator);
    if constexpr (requires { key.resize(1); }) {
      key.resize(bytes.size());
    }
    if (std::size(key) != bytes.size()) {
      fail("key has ", bytes.size(), " bytes; it must have ", std::size(key));
    }
    if (!bytes.empty()) {
      std::memcpy(std::data(key), bytes.data(), bytes.size());
    }
    return key;
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
