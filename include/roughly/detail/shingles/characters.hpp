#pragma once
// Finds the characters of a text's words and hashes them.
//
// A character is a lead byte of UTF-8 with all the continuation bytes that it announces. Any other letter is
// a character of one byte, so invalid text loses nothing.

#include <array>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/compare.hpp"
#include "roughly/detail/shingles/letters.hpp"
#include "roughly/detail/shingles/window.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles {

class CharacterScanner {
 public:
  CharacterScanner() = default;
  explicit CharacterScanner(Bytes text) noexcept : cursor_{.text = text} {}

  [[nodiscard]] bool finished() const noexcept { return cursor_.finished(); }

  /// Writes the hashes of up to `room` further characters, and returns their number, which may be 0.
  template <class Isa>
  ROUGHLY_INLINE std::size_t read(Isa isa, std::uint64_t* hashes, std::size_t room) {
    const Window<most_room> window(isa, cursor_, room, [&](const std::byte* bytes) ROUGHLY_KERNEL {
      Block block(isa, bytes);
      if (block.beyond_ascii != 0) {
        block.find_separators(isa, bytes);
        const std::uint64_t four = leads<0xf0, 0xf7, 3>(isa, bytes);
        const std::uint64_t three = leads<0xe0, 0xef, 2>(isa, bytes) | four;
        block.letters &= ~later_bytes_.next_block(leads<0xc0, 0xdf, 1>(isa, bytes) | three, three, four);
      }
      return block.letters;
    });

    const std::size_t count = window.count();
    const std::byte* const bytes = window.bytes();
    alignas(cache_line) std::array<std::uint32_t, most_room> characters;
    ROUGHLY_UNROLL
    for (std::size_t i = 0; i < count; ++i) {
      characters[i] = in_register(load_little_endian<std::uint32_t>(bytes + window.places()[i]));
    }
    using Halves = Comparable<Isa, std::uint32_t>;
    ROUGHLY_UNROLL_BY(2)
    for (std::size_t i = 0; i < count; i += Halves::lanes) {
      first_character(Halves::load(&characters[i])).store(&characters[i]);
    }
    using Words = VecOf<Isa, std::uint64_t>;
    ROUGHLY_UNROLL_BY(4)
    for (std::size_t i = 0; i < count; i += Words::lanes) {
      Words wide;
      load_widened(wide, &characters[i]);
      hash_of(wide).store(hashes + i);
    }
    return count;
  }

 private:
  /// Marks the bytes from `Low` to `High` that are followed by `Continuations` continuation bytes.
  template <std::uint8_t Low, std::uint8_t High, int Continuations, class Isa>
  ROUGHLY_INLINE static std::uint64_t leads(Isa isa, const std::byte* block) {
    return mask_of(isa, block, [](const auto& places) ROUGHLY_KERNEL {
      auto whole = where_between<Low, High>(places.first) & where_between<0x80, 0xbf>(places.second);
      if constexpr (Continuations >= 2) {
        whole = whole & where_between<0x80, 0xbf>(places.third);
      }
      if constexpr (Continuations >= 3) {
        whole = whole & where_between<0x80, 0xbf>(places.fourth);
      }
      return whole;
    });
  }

  /// Keeps the character that starts each lane of four bytes, with its case folded, and clears the rest.
  template <class Halves>
  ROUGHLY_INLINE static Halves first_character(const Halves& bytes) {
    const Halves two = where_equal(bytes & Halves(0xc0e0), 0x80c0) & Halves(0xffff);
    const Halves three = where_equal(bytes & Halves(0xc0'c0f0), 0x80'80e0) & Halves(0xff'ffff);
    const Halves four = where_equal(bytes & Halves(0xc0c0'c0f8), 0x8080'80f0);
    return fold_case(bytes & (Halves(0xff) | two | three | four), 0x80);
  }

  /// Spreads a character over 64 bits. A shingle is a weighted sum of these, so what matters is that they
  /// have no linear relations. Two narrow multiplications see to that, at a quarter of the cost of `mix`.
  template <class Words>
  ROUGHLY_INLINE static Words hash_of(const Words& characters) {
    const Words once = multiply_small(characters, Words(0x9e37'79b9));
    return once ^ multiply_halves(once ^ (once >> 32), Words(0xbf58'476d));
  }

  Cursor cursor_;
  LaterBytes later_bytes_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles
