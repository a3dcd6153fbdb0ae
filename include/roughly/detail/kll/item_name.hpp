#pragma once
// Names the type and the order of a KllSketch's items, such as "i64<" or "(bytes,f64)>". The name is saved,
// and a loader refuses any other than its own.

#include <concepts>
#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/base/conversion.hpp"
#include "roughly/core/format/key_codec.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/detail/kll/items.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll {

template <class T>
concept HasId = requires { std::string_view{T::id}; };

/// A std::string, with any allocator. As a whole item it has a shorter saved form than KeyCodec's.
template <class T>
concept Text = ByteRange<T> && requires(T text) {
  text.resize(1);
  typename T::traits_type;
};

template <class Type>
std::string type_name() {
  constexpr Family family = family_of<Type>();
  if constexpr (std::is_enum_v<Type>) {
    return text("enum ", type_name<std::underlying_type_t<Type>>());
  } else if constexpr (std::same_as<Type, bool>) {
    return "bool";
  } else if constexpr (family == Family::integer || family == Family::real) {
    static_assert(family == Family::integer || OneOf<Type, float, double>,
                  "roughly cannot save a long double, whose width differs between platforms: use double");
    const char* const letter = family == Family::real ? "f" : (std::is_signed_v<Type> ? "i" : "u");
    return text(letter, 8 * sizeof(Type));
  } else if constexpr (family == Family::bytes) {
    return "bytes";
  } else if constexpr (family == Family::tuple) {
    return [&]<std::size_t... Fields>(std::index_sequence<Fields...>) {
      std::string name = "(";
      ((name += Fields == 0 ? "" : ",", name += type_name<FieldType<Fields, Type>>()), ...);
      return name += ')';
    }(std::make_index_sequence<std::tuple_size_v<Type>>{});
  } else if constexpr (family == Family::sequence) {
    return std::string("[") += type_name<std::ranges::range_value_t<const Type>>() + ']';
  } else if constexpr (HasId<KeyCodec<Type>>) {
    return std::string("{").append(std::string_view{KeyCodec<Type>::id}) += '}';
  } else if constexpr (family == Family::wide && !Time<Type>) {
    return static_cast<Type>(-1) < Type{0} ? "i128" : "u128";
  } else if constexpr (family == Family::wide) {
    return TimePoint<Type> ? "time" : "duration";  // It is saved in nanoseconds, whatever its unit.
  } else if constexpr (family == Family::ticks) {
    return text(TimePoint<Type> ? "time(" : "duration(", type_name<typename Type::rep>(), "*",
                Type::period::num, "/", Type::period::den, ")");
  } else if constexpr (family == Family::optional) {
    return text("optional(", type_name<Held<Type>>(), ")");
  } else if constexpr (family == Family::variant) {
    std::string name = "variant(";
    any_alternative<Type>([&name]<std::size_t Index>() {
      name += Index == 0 ? "" : ",";
      if constexpr (!EmptyAlternative<Alternative<Index, Type>>) {
        name += type_name<Alternative<Index, Type>>();
      }
      return false;
    });
    return name += ')';
  } else if constexpr (family == Family::described) {
    return std::string("{") += type_name<Description<Type>>() + '}';
  } else {
    return "{}";
  }
}

/// A comparison of the user's own is named by its `id`, if it has one.
template <class Item, class Compare>
const std::string& item_name() {
  static const std::string name = [] {
    std::string type = Text<Item> ? "string" : type_name<Item>();
    if constexpr (Ascending<Compare, Item> || Descending<Compare, Item>) {
      return type += (Ascending<Compare, Item> ? '<' : '>');
    } else if constexpr (HasId<Compare>) {
      return (type += '?').append(std::string_view{Compare::id});
    } else {
      return type += '?';
    }
  }();
  return name;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll
