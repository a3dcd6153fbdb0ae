#pragma once
// Defines the saved form of the keys that a TopK keeps, and of the ids in a MinHashIndex.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <span>
#include <tuple>
#include <type_traits>

#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/core/keys/shape.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// Saves and loads the keys that a sketch keeps. It covers numbers, enums, strings, times, and vectors,
/// pairs, tuples, arrays, optionals and variants of those. Specialise it, with the same two functions, for a
/// key type of your own.
template <class Key>
struct KeyCodec {
  static_assert(detail::Hashable<Key> && !detail::Described<Key>,
                "roughly cannot save this key: specialise roughly::KeyCodec<Key> with "
                "`static void write(Writer&, const Key&)` and `static Key read(Reader&)`");

  /// Writes `key` as bytes that are the same on every platform.
  static void write(Writer& out, const Key& key) {
    if constexpr (!detail::is_shape_of_version_1<Key>) {
      out.require_version(2);
    }
    if constexpr (is_word) {
      out.write(detail::word_of(key));
    } else if constexpr (family == detail::Family::wide) {
      const detail::WideValue value = detail::wide_value_of(key);
      out.write(value.low);
      out.write(value.high);
    } else if constexpr (family == detail::Family::ticks) {
      write_part(out, detail::ticks_of(key));
    } else if constexpr (family == detail::Family::optional) {
      out.write(static_cast<std::uint8_t>(key.has_value()));
      if (key.has_value()) {
        write_part(out, *key);
      }
    } else if constexpr (family == detail::Family::variant) {
      out.write(static_cast<std::uint32_t>(key.index()));
      detail::visit_value(key, [&](const auto& value) { write_part(out, value); });
    } else if constexpr (family == detail::Family::bytes) {
      out.write(std::uint64_t{std::size(key)});
      out.write_bytes(detail::bytes_of(key));
    } else if constexpr (family == detail::Family::tuple) {
      std::apply([&](const auto&... fields) { (write_part(out, fields), ...); }, key);
    } else if constexpr (family == detail::Family::sequence) {
      out.write(std::uint64_t{std::size(key)});
      for (const auto& element : key) {
        write_part(out, element);
      }
    }
  }

  /// Reads what `write` wrote, allocating in proportion to the bytes that are there. It reports bad bytes
  /// through `in.require`, and the key that it then returns is meaningless.
  static Key read(Reader& in) {
    Key key{};
    if constexpr (is_word) {
      const auto word = in.read<std::uint64_t>();
      if constexpr (family == detail::Family::real) {
        key = static_cast<Key>(std::bit_cast<double>(word));
      } else {
        key = static_cast<Key>(word);
      }
      in.require(detail::word_of(key) == word, "a key does not fit its type");
    } else if constexpr (family == detail::Family::wide) {
      const detail::WideValue value{.low = in.read<std::uint64_t>(), .high = in.read<std::uint64_t>()};
      key = detail::key_of_wide_value<Key>(value);
      in.require(detail::wide_value_of(key) == value, "a key does not fit its type");
    } else if constexpr (family == detail::Family::ticks) {
      key = detail::time_of_ticks<Key>(KeyCodec<typename Key::rep>::read(in));
    } else if constexpr (family == detail::Family::optional) {
      const auto flag = in.read<std::uint8_t>();
      if (in.require(flag <= 1, "an optional key is marked ", +flag, ", not 0 or 1") && flag == 1) {
        key.emplace(KeyCodec<detail::Held<Key>>::read(in));
      }
    } else if constexpr (family == detail::Family::variant) {
      read_variant(in, key);
    } else if constexpr (family == detail::Family::bytes) {
      read_string(in, key);
    } else if constexpr (family == detail::Family::tuple) {
      std::apply([&](auto&... fields) { (read_part(in, fields), ...); }, key);
    } else if constexpr (family == detail::Family::sequence) {
      read_sequence(in, key);
    }
    return key;
  }

 private:
  static constexpr detail::Family family = detail::family_of<Key>();
  static constexpr bool is_word = family == detail::Family::integer || family == detail::Family::real;
  static constexpr bool is_resizable = requires(Key& key) { key.resize(1); };

  template <class Part>
  static void write_part(Writer& out, const Part& part) {
    KeyCodec<Part>::write(out, part);
  }

  template <class Part>
  static void read_part(Reader& in, Part& part) {
    part = KeyCodec<Part>::read(in);
  }

  static void read_variant(Reader& in, Key& key) {
    const auto index = in.read<std::uint32_t>();
    const bool is_known = detail::with_alternative<Key>(index, [&]<std::size_t Index>() {
      if constexpr (detail::EmptyAlternative<detail::Alternative<Index, Key>>) {
        key.template emplace<Index>();
      } else {
        key.template emplace<Index>(KeyCodec<detail::Alternative<Index, Key>>::read(in));
      }
    });
    in.require(is_known, "a key holds alternative ", index, ", which its variant does not have");
  }

  /// Reads the number of elements, and gives 0 if a `Key` cannot have so many.
  static std::size_t read_size(Reader& in, const Key& key) {
    const auto size = in.read<std::uint64_t>();
    bool fits = is_resizable ? size <= detail::largest<std::size_t> : size == std::size(key);
    if constexpr (requires { key.max_size(); }) {
      fits = fits && size <= static_cast<std::uint64_t>(key.max_size());
    }
    return in.require(fits, "a key has ", size, " elements, which its type cannot hold")
               ? detail::narrow_cast<std::size_t>(size)
               : 0;
  }

  static void read_string(Reader& in, Key& key) {
    [[maybe_unused]] const std::size_t size = read_size(in, key);
    if constexpr (is_resizable) {
      key.resize(in.require_items(size, 1) ? size : 0);
    }
    in.read_bytes(std::as_writable_bytes(std::span(std::data(key), std::size(key))));
  }

  // The size may be damaged, and an element may take far more memory than it takes saved bytes. So the key
  // starts with no more memory than there are bytes left, and grows only as its elements are read.
  static void read_sequence(Reader& in, Key& key) {
    const std::size_t size = read_size(in, key);
    if constexpr (is_resizable) {
      key.resize(detail::narrow_cast<std::size_t>(
          detail::min_of<std::uint64_t>(size, in.remaining() / sizeof(*std::ranges::data(key)))));
    }
    for (std::size_t index = 0; index < size && in.ok(); ++index) {
      if constexpr (is_resizable) {
        if (index == std::size(key)) {
          key.resize(index + 1);
        }
      }
      const std::uint64_t before = in.remaining();
      read_part(in, std::ranges::data(key)[index]);
      if (in.remaining() == before) {
        in.count_empty_item();
      }
    }
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
