#pragma once
// One block of a counting Bloom filter, and the vector code that works on it.
//
// A block is a cache line of four segments, each of two words, and so of 32 four-bit counters. A key's
// pattern has 16 bits for each segment, of which bits 2 to 6 choose the counter.

#include <array>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/bloom/kernels.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::counting_bloom {

/// The most that four bits hold.
inline constexpr std::uint8_t full_counter = 15;
/// The lowest bit of each counter of a word.
inline constexpr std::uint64_t lowest_bits = 0x1111'1111'1111'1111;
/// The highest bit of each counter of a word.
inline constexpr std::uint64_t highest_bits = lowest_bits << 3;

inline constexpr std::size_t segment_bytes = 2 * sizeof(std::uint64_t);

/// It is a bloom::BlockLayout, so the Bloom filter's kernels answer its queries.
struct Layout {
  static constexpr bloom::BlockShape shape{.segments = 4, .cells_per_segment = 32, .bytes = cache_line};
  static constexpr bool takes_fast_hash = false;

  template <class Hashes>
  ROUGHLY_INLINE static auto locate(const Hashes& hash, std::uint32_t round, std::uint32_t blocks) {
    return bloom::locate_block<shape.bytes>(hash, round, blocks);
  }

  /// Whether a chosen counter is at 8 or more. One bit tells that, and it covers all that `add` could fill
  /// up.
  template <class Isa>
  ROUGHLY_INLINE static bool has_high_counter(Isa isa, const std::byte* block, std::uint64_t pattern) {
    using Words = VecOf<Isa, std::uint64_t>;
    Words high;
    for_each_part(isa, block, pattern, 1,
                  [&](const Words& counters, const Words& ones, const std::byte*)
                      ROUGHLY_KERNEL { high = high | ((counters >> 3) & ones); });
    return any_bits(high) != 0;
  }

  /// Whether all the block's counters are below 8, as they nearly always are unless keys repeat. In a loop,
  /// this is quicker to find out than `has_high_counter`.
  template <class Isa>
  ROUGHLY_INLINE static bool is_all_low(Isa, const std::byte* block) {
    using Words = VecOf<Isa, std::uint64_t>;
    Words all;
    ROUGHLY_UNROLL
    for (std::size_t at = 0; at < shape.bytes; at += sizeof(Words)) {
      all = all | Words::load(block + at);
    }
    return any_bits(all & Words(highest_bits)) == 0;
  }

  /// Adds 1 to each chosen counter. None of them may be high.
  template <class Isa>
  ROUGHLY_INLINE static void add(Isa isa, std::byte* block, std::uint64_t pattern) {
    ROUGHLY_ASSERT(!has_high_counter(isa, block, pattern));
    for_each_part(isa, block, pattern, 1,
                  [](const auto& counters, const auto& ones, std::byte* at)
                      ROUGHLY_KERNEL { little_endian_lanes(counters + ones).store(at); });
  }

  /// As `add`, but returns false, changing nothing, if a chosen counter is high.
  template <class Isa>
  ROUGHLY_INLINE static bool try_add(Isa isa, std::byte* block, std::uint64_t pattern) {
    if (has_high_counter(isa, block, pattern)) [[unlikely]] {
      return false;
    }
    add(isa, block, pattern);
    return true;
  }

  /// Takes 1 from each chosen counter that is neither full nor 0. It can be 0 when a false positive is
  /// erased, and chooses one counter in two rounds.
  template <class Isa>
  ROUGHLY_INLINE static void subtract(Isa isa, std::byte* block, std::uint64_t pattern) {
    for_each_part(isa, block, pattern, full_counter,
                  [](const auto& counters, const auto& chosen, std::byte* at) ROUGHLY_KERNEL {
                    const auto ones = one_unless_zero(counters, chosen) & one_unless_zero(~counters, chosen);
                    little_endian_lanes(counters - ones).store(at);
                  });
  }

  /// Returns 0 unless a chosen counter is 0.
  template <class Isa>
  ROUGHLY_INLINE static std::uint8_t lacks(Isa isa, const std::byte* block, std::uint64_t pattern) {
    using Words = VecOf<Isa, std::uint64_t>;
    Words missing;
    for_each_part(isa, block, pattern, full_counter,
                  [&](const Words& counters, const Words& chosen, const std::byte*) ROUGHLY_KERNEL {
                    missing = missing | (one_unless_zero(counters, chosen) ^ (chosen & Words(lowest_bits)));
                  });
    return any_bits(missing);
  }

  /// The least of the chosen counters.
  ROUGHLY_INLINE static std::uint8_t least(const std::byte* block, std::uint64_t pattern) {
    std::uint64_t smallest = full_counter;
    ROUGHLY_UNROLL
    for (std::size_t segment = 0; segment < shape.segments; ++segment) {
      const std::uint64_t field = pattern >> (16 * segment);
      const auto word =
          load_little_endian<std::uint64_t>(block + (segment * segment_bytes) + ((field >> 3) & 8));
      smallest = min_of(smallest, (word >> (field & 0x3c)) & full_counter);
    }
    return narrow_cast<std::uint8_t>(smallest);
  }

  /// The numbers, within the whole table, of the chosen counters of the block at byte `offset`.
  static std::array<std::uint64_t, 4> counters_of(std::uint64_t offset, std::uint64_t pattern) {
    std::array<std::uint64_t, shape.segments> numbers{};
    ROUGHLY_UNROLL
    for (std::size_t segment = 0; segment < shape.segments; ++segment) {
      const std::uint64_t field = pattern >> (16 * segment);
      numbers[segment] = (2 * offset) + (segment * shape.cells_per_segment) + ((field & 0x7c) >> 2);
    }
    return numbers;
  }

 private:
  /// Gives a 1 in each chosen counter that is not 0. `chosen` has all bits of at most one counter in each
  /// lane.
  template <class Words>
  ROUGHLY_INLINE static Words one_unless_zero(const Words& counters, const Words& chosen) {
    const Words ones = chosen & Words(lowest_bits);
    if constexpr (Words::lanes == 1) {
      return min_of(counters & chosen, ones);
    } else {
      return min_of_halves(counters & chosen, ones);  // No counter spans two halves.
    }
  }

  /// Calls `visit(counters, marks, address)` for each vector of the block's words. `marks` has the value
  /// `mark` in each chosen counter, and 0 in the others.
  template <class Isa, class Byte, class Visit>
  ROUGHLY_INLINE static void for_each_part(Isa, Byte* block, std::uint64_t pattern, std::uint64_t mark,
                                           Visit visit) {
    using Words = VecOf<Isa, std::uint64_t>;
    ROUGHLY_UNROLL
    for (std::size_t first = 0; first < 8; first += Words::lanes) {
      const Words word = Words::ramp() + Words(first);
      const Words field = Words(pattern) >> (word >> 1 << 4);
      // This is 64 or more in that word of a segment which does not have the chosen counter.
      const Words bit_in_word = (field & Words(0x7c)) ^ ((word & Words(1)) << 6);
      Byte* const at = block + (first * sizeof(std::uint64_t));
      visit(little_endian_lanes(Words::load(at)), shift_if_in_word(Words(mark), bit_in_word), at);
    }
  }
};

/// The layout of the plain Bloom filter that has a bit for each counter, as far as bloom::Fill needs it.
struct BitsLayout {
  using Word = std::uint32_t;
  static constexpr bloom::BlockShape shape{.segments = Layout::shape.segments,
                                           .cells_per_segment = Layout::shape.cells_per_segment,
                                           .bytes = Layout::shape.segments * sizeof(Word)};

  /// Has a bit set for each counter of a segment that is not 0, in no particular order.
  static Word bits_of(const std::byte* segment) {
    Word bits = 0;
    for (std::size_t part = 0; part < segment_bytes / sizeof(Word); ++part) {
      const auto counters = load_little_endian<Word>(segment + (part * sizeof(Word)));
      const Word halves = counters | (counters >> 2);
      bits |= ((halves | (halves >> 1)) & static_cast<Word>(lowest_bits)) << part;
    }
    return bits;
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::counting_bloom
