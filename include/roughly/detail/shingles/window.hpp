#pragma once
// Walks over a text in windows of whole blocks, and lists the places that a scanner marks in each. Kernels
// may read a little beyond a window, so the last bytes of the text are copied to where that is safe.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/shingles/letters.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles {

/// A scanner is given room for this many hashes at least, and for so many at most.
inline constexpr std::size_t least_room = 2 * block_size;
inline constexpr std::size_t most_room = 1024;

/// Kernels write and read whole vectors, and so need up to this many elements beyond the end of an array.
inline constexpr std::size_t slack = 32;

/// For each byte, the numbers of its set bits in order, and how many those are.
struct SetBits {
  alignas(16) std::array<std::array<std::uint16_t, 8>, 256> numbers{};
  std::array<std::uint8_t, 256> counts{};
};

template <class Table = SetBits>
inline constexpr Table set_bits = [] {
  Table table;
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned rest = byte; rest != 0; rest &= rest - 1) {
      table.numbers[byte][table.counts[byte]++] = narrow_cast<std::uint16_t>(std::countr_zero(rest));
    }
  }
  return table;
}();

inline constexpr std::array<std::uint16_t, 8> eights = {8, 8, 8, 8, 8, 8, 8, 8};

/// Writes `first` plus the number of each set bit, and returns their count. `out` has room for 64. No branch
/// depends on that count, which the CPU could not predict, except for one that serves long runs of letters.
template <class Isa>
ROUGHLY_INLINE std::size_t list_bits(Isa, std::uint64_t mask, std::size_t first, std::uint16_t* out) {
  constexpr int few = 4;
  if (const int all = std::popcount(mask); all <= few) {
    ROUGHLY_UNROLL
    for (int i = 0; i < few; ++i) {
      out[i] = narrow_cast<std::uint16_t>(first + narrow_cast<std::size_t>(std::countr_zero(mask)));
      mask &= mask - 1;
    }
    return narrow_cast<std::size_t>(all);
  }
  using Numbers = VecOf<Isa, std::uint16_t, 8>;
  Numbers start(narrow_cast<std::uint16_t>(first));
  // If GCC knew the step, it would add it to `first` and broadcast the sum each time.
  const Numbers step = Numbers::load(in_register(eights.data()));
  std::size_t count = 0;
  ROUGHLY_UNROLL
  for (std::size_t shift = 0; shift < block_size; shift += 8) {
    const auto byte = narrow_cast<std::uint8_t>(mask >> shift);
    for (std::size_t i = 0; i < 8; i += Numbers::lanes) {
      (Numbers::load(&set_bits<>.numbers[byte][i]) + start).store(out + count + i);
    }
    count += set_bits<>.counts[byte];
    start = start + step;
  }
  return count;
}

/// How far a text has been read.
struct Cursor {
  Bytes text;
  std::size_t at = 0;

  /// The text is read as if zeros followed it. The first of those ends its last word.
  [[nodiscard]] bool finished() const noexcept { return at > text.size(); }
};

/// A stretch of text, and up to `Capacity` places in it.
template <std::size_t Capacity>
class Window {
 public:
  /// So many bytes may be read from any place of a window.
  static constexpr std::size_t reach = 16;

  /// Moves the cursor on by at least a block, and lists the bits of `mark(block)` for each block. It stops
  /// before there could be more than `room` places.
  template <class Isa, class Mark>
  ROUGHLY_INLINE Window(Isa isa, Cursor& cursor, std::size_t room, Mark mark)
      : bytes_(cursor.text.data() + cursor.at), start_(cursor.at) {
    ROUGHLY_ASSERT(!cursor.finished() && room >= block_size && room <= Capacity);
    const std::size_t rest = cursor.text.size() - start_;
    std::size_t last_block = rest;
    if (rest >= block_size + reach) [[likely]] {
      last_block = min_of(rest - block_size - reach, longest - block_size);
    } else {
      padded_end_.fill(std::byte{0});
      std::copy_n(bytes_, rest, padded_end_.begin());
      bytes_ = padded_end_.data();
    }
    const std::byte* const bytes = bytes_;
    std::size_t length = 0;
    std::size_t count = 0;
    for (; length <= last_block && count + block_size <= room; length += block_size) {
      count += list_bits(isa, mark(bytes + length), length, &places_[count]);
    }
    count_ = count;
    cursor.at += length;
  }

  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() = default;

  [[nodiscard]] const std::byte* bytes() const noexcept { return bytes_; }
  /// The offset of the window in the text.
  [[nodiscard]] std::size_t start() const noexcept { return start_; }
  /// The offsets in the window that were marked, in order.
  [[nodiscard]] const std::uint16_t* places() const noexcept { return places_.data(); }
  [[nodiscard]] std::size_t count() const noexcept { return count_; }

 private:
  /// A window is read twice, and so is kept short enough to stay in the L1 cache.
  static constexpr std::size_t longest = 16 << 10;

  const std::byte* bytes_;
  std::size_t start_;
  std::size_t count_ = 0;
  std::array<std::uint16_t, Capacity> places_;
  std::array<std::byte, (2 * block_size) + reach> padded_end_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles
