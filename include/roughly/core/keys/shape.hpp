#pragma once
// Names the shape of a key, such as "(bytes,integer)". Keys of one shape hash and save alike, so a loader
// compares shapes where it cannot compare types.

#include <array>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/keys/families.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

template <class Put>
constexpr void spell_number(std::int64_t number, Put& put) {
  if (number >= 10) {
    spell_number(number / 10, put);
  }
  put(std::string_view("0123456789").substr(narrow_cast<std::size_t>(number % 10), 1));
}

/// Calls `put` with each piece of the name.
template <class Key, class Put>
constexpr void spell_shape(Put& put) {
  constexpr Family family = family_of<Key>();
  if constexpr (family == Family::described) {
    spell_shape<Description<Key>>(put);
  } else if constexpr (family == Family::tuple) {
    put("(");
    [&]<std::size_t... Fields>(std::index_sequence<Fields...>) {
      ((put(Fields == 0 ? "" : ","),
        spell_shape<std::remove_cvref_t<std::tuple_element_t<Fields, Key>>>(put)),
       ...);
    }(std::make_index_sequence<std::tuple_size_v<Key>>{});
    put(")");
  } else if constexpr (family == Family::sequence) {
    put("[");
    spell_shape<std::ranges::range_value_t<const Key>>(put);
    put("]");
  } else if constexpr (family == Family::optional) {
    spell_shape<Held<Key>>(put);
    put("?");
  } else if constexpr (family == Family::variant) {
    any_alternative<Key>([&]<std::size_t Index>() {
      put(Index == 0 ? "<" : "|");
      if constexpr (EmptyAlternative<Alternative<Index, Key>>) {
        put("empty");
      } else {
        spell_shape<Alternative<Index, Key>>(put);
      }
      return false;
    });
    put(">");
  } else if constexpr (family == Family::ticks) {
    put(TimePoint<Key> ? "time:" : "duration:");
    spell_shape<typename Key::rep>(put);
    put("*");
    spell_number(Key::period::num, put);
    put("/");
    spell_number(Key::period::den, put);
  } else if constexpr (family == Family::wide && Time<Key>) {
    put(TimePoint<Key> ? "time" : "duration");
  } else if constexpr (family == Family::wide) {
    put("integer128");
  } else if constexpr (family == Family::bytes) {
    put("bytes");
  } else if constexpr (family != Family::none) {
    put(family == Family::integer ? "integer" : "float");
  }
}

template <class Key>
inline constexpr std::size_t shape_length = [] {
  std::size_t length = 0;
  auto count = [&](std::string_view piece) { length += piece.size(); };
  spell_shape<Key>(count);
  return length;
}();

template <class Key>
inline constexpr auto shape_letters = [] {
  std::array<char, shape_length<Key>> letters{};
  std::size_t length = 0;
  auto append = [&](std::string_view piece) {
    for (const char letter : piece) {
      letters[length++] = letter;
    }
  };
  spell_shape<Key>(append);
  return letters;
}();

/// The name is empty for a key that the default hasher does not know.
template <class Key>
inline constexpr std::string_view shape_name{shape_letters<Key>.data(), shape_letters<Key>.size()};

/// Whether version 1 of the format knows the shape.
template <class Key>
inline constexpr bool is_shape_of_version_1 = [] {
  bool is_known = true;
  auto check = [&](std::string_view piece) {
    bool is_listed = false;
    for (const std::string_view known : {"bytes", "integer", "float", "(", ",", ")", "[", "]", ""}) {
      is_listed = is_listed || piece == known;
    }
    is_known = is_known && is_listed;
  };
  spell_shape<Key>(check);
  return is_known;
}();

/// The number of optionals in a key's shape, at any depth.
template <class Key>
inline constexpr std::uint64_t optionals_in = [] {
  std::uint64_t count = 0;
  for (const char letter : shape_letters<Key>) {
    count += letter == '?' ? 1 : 0;
  }
  return count;
}();

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
