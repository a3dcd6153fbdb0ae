#pragma once
// Finds the words of a text and hashes them.
//
// A word is padded with spaces to a multiple of 16 bytes and cut into pieces of 8. Its hash is the sum of
// mix(piece + number * golden_step). Nearly every word has two pieces, so a vector of words is hashed without
// a branch on their lengths. The few that are longer are hashed again, a vector of pieces at a time.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/shingles/letters.hpp"
#include "roughly/detail/shingles/window.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles {

class WordScanner {
 public:
  WordScanner() = default;
  explicit WordScanner(Bytes text) noexcept : cursor_{.text = text} {}

  [[nodiscard]] bool finished() const noexcept { return cursor_.finished(); }

  /// Writes the hashes of up to `room` further words, and returns their number, which may be 0.
  template <class Isa>
  ROUGHLY_INLINE std::size_t read(Isa isa, std::uint64_t* hashes, std::size_t room) {
    const bool starts_in_word = in_word_ != 0;
    // The edges are each word's first byte and the byte after its last.
    const Window<2 * most_room> window(isa, cursor_, 2 * room, [&](const std::byte* bytes) ROUGHLY_KERNEL {
      Block block(isa, bytes);
      if (block.beyond_ascii != 0) {
        block.find_separators(isa, bytes);
        block.letters &= ~later_bytes_.next_block(block.separators, block.three_byte_separators, 0);
      }
      const std::uint64_t edges = block.letters ^ ((block.letters << 1) | in_word_);
      in_word_ = block.letters >> 63;
      return edges;
    });
    if (window.count() == 0) {
      return 0;
    }
    const std::size_t carried = starts_in_word ? 1 : 0;
    if (starts_in_word) {
      hashes[0] = hash_word(isa, word_start_, window.start() + window.places()[0] - word_start_);
    }
    word_start_ = window.start() + window.places()[window.count() - 1];

    const std::size_t whole = (window.count() - carried) / 2;
    for (std::size_t first = 0; first < whole; first += group) {
      hash_words(isa, window, window.places() + carried + (2 * first), min_of(group, whole - first),
                 hashes + carried + first);
    }
    return carried + whole;
  }

 private:
  static constexpr std::size_t short_word = 16;
  static constexpr std::size_t group = 64;
  static constexpr std::size_t widest_mask = 32;

  static constexpr auto mask_bytes = [] {
    std::array<std::uint8_t, 2 * widest_mask> bytes{};
    for (std::size_t at = 0; at < widest_mask; ++at) {
      bytes[at] = 0xff;
    }
    return bytes;
  }();

  /// Returns bytes of which the first `count` have all bits set, and the rest, up to `widest_mask`, none.
  ROUGHLY_INLINE static const std::uint8_t* first_bytes(std::size_t count) {
    return &mask_bytes[widest_mask - count];
  }

  /// Returns what pieces add to their words' hashes. They are as they were loaded, with zeros for padding.
  template <class Words>
  ROUGHLY_INLINE static Words term_of(const Words& pieces, const Words& steps) {
    return mix(fold_case(little_endian_lanes(pieces), 0x8080'8080'8080'8080) + steps);
  }

  template <std::size_t First>
  struct EverySecondLane {
    constexpr std::size_t operator()(std::size_t lane) const { return First + (2 * lane); }
  };

  /// Hashes up to a `group` of the window's words, each of which is given by two edges.
  template <class Isa, class AnyWindow>
  ROUGHLY_INLINE void hash_words(Isa isa, const AnyWindow& window, const std::uint16_t* edges,
                                 std::size_t count, std::uint64_t* hashes) const {
    static_assert(short_word <= AnyWindow::reach);
    using Words = VecOf<Isa, std::uint64_t>;
    using Pair = VecOf<Isa, std::uint64_t, 2>;
    alignas(cache_line) std::array<std::uint64_t, 2 * group> pieces;
    std::uint64_t long_words = 0;  // It has a bit for each word, with the last word's lowest.
    const std::byte* const bytes = window.bytes();
    ROUGHLY_UNROLL_BY(4)
    for (std::size_t word = 0; word < count; ++word) {
      const std::size_t start = edges[2 * word];
      const std::size_t length = edges[(2 * word) + 1] - start;
      // This is the mask of `length` bytes. A long word gets some other, and is hashed again below.
      const std::uint8_t* const mask = first_bytes(short_word) + ((0 - length) % short_word);
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < 2; i += Pair::lanes) {
        (Pair::load(bytes + start + (8 * i)) & Pair::load(mask + (8 * i))).store(&pieces[(2 * word) + i]);
      }
      long_words += long_words + (length > short_word ? 1U : 0U);
    }
    for (std::size_t word = 0; word < count; word += Words::lanes) {
      const Words left = Words::load(&pieces[2 * word]);
      const Words right = Words::load(&pieces[(2 * word) + Words::lanes]);
      (term_of(shuffle<EverySecondLane<0>>(left, right), Words(0)) +
       term_of(shuffle<EverySecondLane<1>>(left, right), Words(golden_step)))
          .store(hashes + word);
    }
    for (; long_words != 0; long_words &= long_words - 1) {
      const std::size_t word = count - 1 - narrow_cast<std::size_t>(std::countr_zero(long_words));
      const std::size_t start = edges[2 * word];
      hashes[word] = hash_word(isa, window.start() + start, edges[(2 * word) + 1] - start);
    }
  }

  /// Hashes one word of the text, of any length.
  template <class Isa>
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t hash_word(Isa, std::size_t start, std::size_t length) const {
    using Words = VecOf<Isa, std::uint64_t, widest_mask / 8>;
    constexpr std::size_t vector_bytes = 8 * Words::lanes;
    Words sum;
    Words steps = Words::template ramp<golden_step>();
    const auto next_term = [&](const Words& pieces) ROUGHLY_KERNEL {
      const Words term = term_of(pieces, steps);
      steps = steps + Words(Words::lanes * golden_step);
      return term;
    };
    const std::size_t rest = ((length - 1) % widest_mask) + 1;
    const std::byte* const last = cursor_.text.data() + start + (length - rest);
    for (const std::byte* bytes = cursor_.text.data() + start; bytes != last; bytes += vector_bytes) {
      sum = sum + next_term(Words::load(bytes));
    }

    std::array<std::byte, widest_mask> padded;
    const std::byte* readable = last;
    if (start + (length - rest) + widest_mask > cursor_.text.size()) [[unlikely]] {
      padded.fill(std::byte{0});
      std::copy_n(last, rest, padded.begin());
      readable = padded.data();
    }
    const std::uint8_t* const letters = first_bytes(rest);
    const std::uint8_t* const pieces = first_bytes((rest + short_word - 1) / short_word * short_word);
    for (std::size_t at = 0; at < widest_mask; at += vector_bytes) {
      sum = sum +
            (next_term(Words::load(readable + at) & Words::load(letters + at)) & Words::load(pieces + at));
    }
    return sum_of_lanes(sum);
  }

  Cursor cursor_;
  LaterBytes later_bytes_;
  std::uint64_t in_word_ = 0;   ///< It is 1 if the byte before the cursor is a letter.
  std::size_t word_start_ = 0;  ///< If so, the word that it belongs to starts at this offset in the text.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles
