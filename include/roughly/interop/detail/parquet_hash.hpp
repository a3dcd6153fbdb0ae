#pragma once
// XXH64 with seed 0 of a Parquet value. For the two fixed widths it is spelled out, to run on vectors.

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "roughly/core/bits.hpp"
#include "roughly/core/dispatch.hpp"
#include "roughly/core/key_families.hpp"
#include "roughly/interop/detail/foreign_format.hpp"

namespace roughly::detail::parquet {

template <class Key>
concept Number = PortableInteger<Key> || OneOf<Key, float, double>;

/// The name of the physical type that holds a Key.
template <class Key>
constexpr std::string_view hasher_name() {
  if constexpr (std::is_floating_point_v<Key>) {
    return sizeof(Key) == 4 ? "parquet-f32" : "parquet-f64";
  } else if constexpr (std::is_integral_v<Key>) {
    return sizeof(Key) <= 4 ? "parquet-i32" : "parquet-i64";
  } else {
    return "parquet-bin";
  }
}

/// The bits that Parquet stores. Integers of 8 and 16 bits are widened to 32.
template <Number Key>
ROUGHLY_INLINE auto stored_bits(Key key) {
  using Bits = std::conditional_t<sizeof(Key) <= 4, std::uint32_t, std::uint64_t>;
  if constexpr (std::is_integral_v<Key>) {
    return static_cast<Bits>(key);
  } else {
    return std::bit_cast<Bits>(key);
  }
}

/// XXH64 of the lowest `Width` bytes of a word, or of each word of a vector. The other bytes are zero.
template <std::size_t Width, class Word>
ROUGHLY_INLINE Word xxh64_of_word(const Word& word) {
  constexpr std::uint64_t prime1 = 0x9e37'79b1'85eb'ca87;
  constexpr std::uint64_t prime2 = 0xc2b2'ae3d'27d4'eb4f;
  constexpr std::uint64_t prime3 = 0x1656'67b1'9e37'79f9;
  constexpr std::uint64_t prime4 = 0x85eb'ca77'c2b2'ae63;
  constexpr std::uint64_t prime5 = 0x27d4'eb2f'1656'67c5;
  const auto rotate = [](const Word& value, int bits)
                          ROUGHLY_KERNEL { return (value << bits) | (value >> (64 - bits)); };
  Word hash(prime5 + Width);
  if constexpr (Width == 8) {
    hash = hash ^ (rotate(word * Word(prime2), 31) * Word(prime1));
    hash = (rotate(hash, 27) * Word(prime1)) + Word(prime4);
  } else {
    hash = (rotate(hash ^ (word * Word(prime1)), 23) * Word(prime2)) + Word(prime3);
  }
  hash = (hash ^ (hash >> 33)) * Word(prime2);
  hash = (hash ^ (hash >> 29)) * Word(prime3);
  return hash ^ (hash >> 32);
}

template <Number Key>
ROUGHLY_INLINE std::uint64_t hash_number(Key key) {
  return xxh64_of_word<sizeof(stored_bits(key)), std::uint64_t>(stored_bits(key));
}

template <Number Key>
void hash_numbers(std::span<const Key> keys, std::uint64_t* hashes) {
  dispatch([keys, hashes]<class Isa>(Isa) ROUGHLY_KERNEL {
    using Words = VecOf<Isa, std::uint64_t>;
    constexpr std::size_t lanes = Words::lanes;
    const std::size_t in_vectors = keys.size() / lanes * lanes;
    ROUGHLY_UNROLL
    for (std::size_t at = 0; at < in_vectors; at += lanes) {
      if constexpr (sizeof(Key) == 8) {
        xxh64_of_word<8>(Words::load(&keys[at])).store(hashes + at);
      } else {
        std::array<std::uint32_t, lanes> bits;
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          bits[lane] = stored_bits(keys[at + lane]);
        }
        Words words;
        load_widened(words, bits.data());
        xxh64_of_word<4>(words).store(hashes + at);
      }
    }
    for (std::size_t at = in_vectors; at < keys.size(); ++at) {
      hashes[at] = hash_number(keys[at]);
    }
  });
}

}  // namespace roughly::detail::parquet
