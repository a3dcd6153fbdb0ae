#pragma once
// Tells the letters of UTF-8 text from the separators between them. Digits count as letters, and so does
// every byte beyond ASCII that is not part of a space, of general punctuation or of a byte-order mark.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/compare.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles {

/// Text is classified so many bytes at a time, into masks that have a bit for each byte.
inline constexpr std::size_t block_size = 64;

/// The bytes at a vector of consecutive places, each with the three that follow it. A question about them is
/// answered for the characters that start at those places.
template <class Vector>
struct Places {
  Vector first;
  Vector second;
  Vector third;
  Vector fourth;

  ROUGHLY_INLINE static Places at(const std::byte* text) {
    return {Vector::load(text), Vector::load(text + 1), Vector::load(text + 2), Vector::load(text + 3)};
  }

  [[nodiscard]] ROUGHLY_INLINE Vector spells(std::uint8_t a, std::uint8_t b, std::uint8_t c) const {
    return where_equal(first, a) & where_equal(second, b) & where_equal(third, c);
  }

  /// U+0085, the next-line control, and U+00A0, the no-break space.
  [[nodiscard]] ROUGHLY_INLINE Vector two_byte_space() const {
    return where_equal(first, 0xc2) & (where_equal(second, 0x85) | where_equal(second, 0xa0));
  }

  /// The Ogham space U+1680, the ideographic space U+3000, and the byte-order mark U+FEFF.
  [[nodiscard]] ROUGHLY_INLINE Vector three_byte_space() const {
    return spells(0xe1, 0x9a, 0x80) | spells(0xe3, 0x80, 0x80) | spells(0xef, 0xbb, 0xbf);
  }

  /// U+2000 to U+206F, which has the other spaces, curly quotes, dashes and the marks of writing direction.
  [[nodiscard]] ROUGHLY_INLINE Vector general_punctuation() const {
    return where_equal(first, 0xe2) & ((where_equal(second, 0x80) & where_between<0x80, 0xbf>(third)) |
                                       (where_equal(second, 0x81) & where_between<0x80, 0xaf>(third)));
  }

  /// The spaces among the general punctuation: U+2000 to U+200B, U+2028, U+2029, U+202F and U+205F.
  [[nodiscard]] ROUGHLY_INLINE Vector space_in_general_punctuation() const {
    const Vector last = where_between<0x80, 0x8b>(third) | where_between<0xa8, 0xa9>(third);
    return (where_equal(first, 0xe2) & where_equal(second, 0x80) & last) | spells(0xe2, 0x80, 0xaf) |
           spells(0xe2, 0x81, 0x9f);
  }
};

/// Returns the length in bytes of the space or byte-order mark that starts the text, or 0 if there is none.
/// These are the separators that are neither punctuation nor controls.
inline std::size_t space_length(std::string_view text) {
  std::array<std::byte, 4> start{};
  std::transform(text.begin(), text.begin() + narrow_cast<std::ptrdiff_t>(min_of(text.size(), start.size())),
                 start.begin(), [](char byte) { return static_cast<std::byte>(byte); });
  const auto place = Places<Vec<std::uint8_t, 1>>::at(start.data());
  if (top_bits(place.first) == 0) {
    return narrow_cast<std::size_t>(
        top_bits(where_between<'\t', '\r'>(place.first) | where_equal(place.first, ' ')));
  }
  return narrow_cast<std::size_t>(
      (2 * top_bits(place.two_byte_space())) +
      (3 * top_bits(place.three_byte_space() | place.space_in_general_punctuation())));
}

/// Returns the mask of a block for which `ask(places)` says "yes". It reads up to 3 bytes beyond the block.
template <class Isa, class Ask>
ROUGHLY_INLINE std::uint64_t mask_of(Isa, const std::byte* block, Ask ask) {
  using Vector = Comparable<Isa, std::uint8_t>;
  std::uint64_t mask = 0;
  ROUGHLY_UNROLL
  for (std::size_t at = 0; at < block_size; at += Vector::lanes) {
    mask |= top_bits(ask(Places<Vector>::at(block + at))) << at;
  }
  return mask;
}

/// Marks the later bytes of characters, of which the last in a block may reach into the next one.
class LaterBytes {
 public:
  /// Each argument marks the first bytes of the characters that have at least that many bytes.
  ROUGHLY_INLINE std::uint64_t next_block(std::uint64_t two, std::uint64_t three, std::uint64_t four) {
    const std::uint64_t later = carried_ | (two << 1) | (three << 2) | (four << 3);
    carried_ = (two >> 63) | (three >> 62) | (four >> 61);
    return later;
  }

 private:
  std::uint64_t carried_ = 0;
};

/// What a block holds, with a bit for each of its bytes.
struct Block {
  std::uint64_t beyond_ascii = 0;
  std::uint64_t letters = 0;     ///< It also has the bytes of separators beyond ASCII but their first.
  std::uint64_t separators = 0;  ///< These are the first bytes of the separators beyond ASCII.
  std::uint64_t three_byte_separators = 0;

  /// Finds the letters of ASCII, and takes every other byte for one until `find_separators` is called.
  template <class Isa>
  ROUGHLY_INLINE Block(Isa isa, const std::byte* bytes)
      : beyond_ascii(mask_of(isa, bytes, [](const auto& places) ROUGHLY_KERNEL { return places.first; })),
        letters(beyond_ascii |
                mask_of(isa, bytes, []<class Vector>(const Places<Vector>& places) ROUGHLY_KERNEL {
                  return where_between<'a', 'z'>(places.first | constant_lanes<Vector>('a' - 'A')) |
                         where_between<'0', '9'>(places.first);
                })) {}

  template <class Isa>
  ROUGHLY_INLINE void find_separators(Isa isa, const std::byte* bytes) {
    three_byte_separators = mask_of(isa, bytes, [](const auto& places) ROUGHLY_KERNEL {
      return places.three_byte_space() | places.general_punctuation();
    });
    separators = three_byte_separators | mask_of(isa, bytes, [](const auto& places) ROUGHLY_KERNEL {
                   return places.two_byte_space();
                 });
    letters &= ~separators;
  }
};

/// Sets bit 5 of each ASCII byte of a word. That makes a capital letter small and a zero a space, and it
/// leaves digits and small letters as they are.
template <class Vector>
ROUGHLY_INLINE Vector fold_case(const Vector& bytes, typename Vector::Lane top_bit_of_each_byte) {
  return bytes | ((~bytes & Vector(top_bit_of_each_byte)) >> 2);
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles
