#pragma once
// The default hasher. Its values are part of the saved format, and the same on every platform.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/printing.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/core/keys/shape.hpp"
#include "roughly/core/xxh3/long_inputs.hpp"
#include "roughly/core/xxh3/xxhash.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// A key's hash, as `sketch.hash(key)` gives it. Every sketch with that hasher and seed takes it for the key.
struct Prehashed {
  std::uint64_t value = 0;  ///< The hash, which is used without a check and without mixing.

  /// Compares the hashes.
  bool operator==(const Prehashed&) const = default;

  /// It prints as its value, with `<<` or std::format.
  void print_to(detail::Line& line) const { line.open("Prehashed").field("value", value).close(); }
};

/// The seed of a sketch that is given none. It is fixed so that sketches from different machines merge.
inline constexpr std::uint64_t default_seed = 0;

namespace detail {

/// XXH3 of the bytes. It is a template only so that those who hash no strings do not compile it.
template <class Byte = std::byte>
ROUGHLY_INLINE std::uint64_t hash_bytes(std::span<const std::type_identity_t<Byte>> bytes,
                                        std::uint64_t seed) {
  if (bytes.size() >= xxh3::shortest_long_input) [[unlikely]] {
    return xxh3::hash_long(bytes, seed);
  }
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

/// Explains why the default hasher refuses a key. The checks are in a function and not in Hash itself, where
/// a failure would bring further errors with it.
template <class Key>
void require_hashable() {
  static_assert(
      !std::is_pointer_v<Key>,
      "roughly does not hash pointers: use what they point to as the key (std::string for C strings)");
  static_assert(std::is_pointer_v<Key> || Hashable<Key>,
                "roughly cannot hash this key: beside its type, write "
                "`auto roughly_key(const T& key) { return std::tie(key.a, key.b); }`, or pass a hasher");
}

template <bool IsChained = false, class Key>
ROUGHLY_INLINE std::uint64_t hash_key(const Key& key, std::uint64_t seed);

/// An array of char as a field could be text or could be bytes, and a wrong guess would either cut the key at
/// its first zero or take in what follows the text.
template <bool IsCharArray>
ROUGHLY_INLINE void require_no_char_array() {
  static_assert(
      !IsCharArray,
      "roughly does not hash an array of char as a field: pass std::string_view(field) for text, or "
      "std::as_bytes(std::span(field)) for all of its bytes");
}

template <bool IsChained, class Field>
ROUGHLY_INLINE std::uint64_t hash_field(const Field& field, std::uint64_t seed) {
  require_no_char_array<CharArray<Field>>();
  return hash_key<IsChained>(field, seed);
}

/// Each field's hash is the next one's seed, which keeps fields apart and in order. `IsChained` says that
/// `seed` is such a hash.
template <bool IsChained, class Key>
ROUGHLY_INLINE std::uint64_t hash_key(const Key& key, std::uint64_t seed) {
  constexpr Family family = family_of<Key>();
  if constexpr (family == Family::described) {
    return hash_field<IsChained>(roughly_key(key), seed);
  } else if constexpr (family == Family::bytes) {
    return hash_bytes(bytes_of(key), seed);
  } else if constexpr (family == Family::integer || family == Family::real) {
    // A field that holds the hash of the fields before it would cancel them, and give 0 for every such key.
    const std::uint64_t word = word_of(key);
    return mix<std::uint64_t>((IsChained && word == seed ? word + golden_step : word ^ seed));
  } else if constexpr (family == Family::wide) {
    return hash_key<IsChained>(folded_word_of(key, seed), seed);
  } else if constexpr (family == Family::ticks) {
    return hash_key<IsChained>(ticks_of(key), seed);
  } else if constexpr (family == Family::optional) {
    // Counting the optionals keeps an empty one apart from one that holds an empty one.
    return key.has_value() ? hash_field<IsChained>(*key, seed)
                           : mix<std::uint64_t>(mix_seed(seed) + optionals_in<Key>);
  } else if constexpr (family == Family::variant) {
    seed = hash_key<IsChained>(std::uint64_t{key.index()}, seed);
    visit_value(key, [&](const auto& value) ROUGHLY_KERNEL { seed = hash_field<true>(value, seed); });
    return seed;
  } else if constexpr (family == Family::tuple) {
    [&]<std::size_t... Fields>(std::index_sequence<Fields...>) ROUGHLY_KERNEL {
      using std::get;
      ((seed = hash_field<(IsChained || Fields != 0)>(get<Fields>(key), seed)), ...);
    }(std::make_index_sequence<std::tuple_size_v<Key>>{});
    return seed;
  } else if constexpr (family == Family::sequence) {
    const std::span elements(std::ranges::data(key), narrow_cast<std::size_t>(std::size(key)));
    if (elements.empty()) {
      return hash_key<IsChained>(elements.size(), seed);
    }
    seed = hash_field<IsChained>(elements.front(), seed);
    for (const auto& element : elements.subspan(1)) {
      seed = hash_field<true>(element, seed);
    }
    return hash_key<true>(elements.size(), seed);
  } else {
    require_hashable<Key>();
    return 0;
  }
}

}  // namespace detail

/// The default hasher. It takes strings and other byte ranges, integers, enums, floating point, std::chrono
/// times, and pairs, tuples, arrays, vectors, optionals and variants of those. A struct takes part through a
/// function beside it: `auto roughly_key(const T&)`.
template <class Key>
struct Hash {
  /// Says that every bit of the result depends on every bit of the key, so that it needs no further mixing.
  using is_avalanching = std::true_type;

  /// The name in saved images: the shape of the key, such as "(bytes,integer)".
  static constexpr std::string_view id = detail::shape_name<Key>;

  /// Marks the library's own hasher for `Key`, which a user's specialisation of Hash is not.
  using default_hasher_of = Key;

  /// The key's hash. `seed` is a sketch's seed after mixing.
  std::uint64_t operator()(const Key& key, std::uint64_t seed = detail::mix_seed(default_seed)) const {
    return detail::hash_key(key, seed);
  }

  /// The same bytes are the same key, whatever holds them.
  template <detail::ByteArgument Other>
    requires(detail::family_of<Key>() == detail::Family::bytes)
  std::uint64_t operator()(const Other& key, std::uint64_t seed = detail::mix_seed(default_seed)) const {
    return detail::hash_bytes(detail::bytes_of(key), seed);
  }
};

namespace detail {

template <class H, class Key>
concept IsDefaultHasher = std::same_as<H, Hash<Key>> && std::same_as<typename H::default_hasher_of, Key>;

}  // namespace detail
}  // namespace roughly::inline ROUGHLY_NAMESPACE
