#pragma once
// Where a Bloom filter puts a key's bits. These positions are part of the saved format. Tables are
// little-endian in memory too, so that a saved image can be used in place.
//
// A layout turns a hash into a place with `locate`: the byte offset of a block, and a 64-bit pattern that
// chooses the bits in it. `add` sets those bits, and `lacks` is 0 if all of them are set.

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/bloom/parameters.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

/// What kernels.hpp needs of a layout, whether its cells are bits or counters. `takes_fast_hash` says that it
/// is accurate with the values of FastHash as they are.
template <class Layout>
concept BlockLayout = requires(std::byte* block, std::uint64_t word, std::uint32_t count) {
  { Layout::shape } -> std::convertible_to<BlockShape>;
  { Layout::takes_fast_hash } -> std::convertible_to<bool>;
  { Layout::locate(word, count, count) } -> std::same_as<std::array<std::uint64_t, 2>>;
  Layout::add(Baseline{}, block, word);
  { Layout::lacks(Baseline{}, block, word) } -> std::same_as<std::uint8_t>;
};

/// The layout of a BloomFilter. `fit` changes the smallest sufficient table to one that its format allows,
/// and `version` is the first version of the saved format that has the layout.
template <class Layout>
concept BitLayout = BlockLayout<Layout> && requires(const Parameters& smallest) {
  typename Layout::Word;
  { Layout::kind } -> std::convertible_to<std::string_view>;
  { Layout::version } -> std::convertible_to<std::uint16_t>;
  { Layout::fit(smallest) } -> std::same_as<Parameters>;
};

/// The hash that a round works from. Each round after the first has a new one, made by a multiplication.
/// `Hashes` is one hash or a vector of them.
template <class Hashes>
ROUGHLY_INLINE Hashes hash_of_round(const Hashes& hash, std::uint32_t round) {
  Hashes fresh = hash;
  if (round != 0) {
    const Hashes product = hash * Hashes(round_multipliers[round]);
    fresh = product ^ (product >> 32);
  }
  return fresh;
}

/// A round's block, as a byte offset, and a pattern whose 64 bits are all independent of that block.
template <std::uint32_t BlockBytes, class Hashes>
ROUGHLY_INLINE std::array<Hashes, 2> locate_block(const Hashes& hash, std::uint32_t round,
                                                  std::uint32_t blocks) {
  const Hashes fresh = hash_of_round(hash, round);
  // Keys of one block share their top bits. This spreads the low bits, in which they differ, over the top
  // ones. It is close to a multiple of 2^30, or the last word of a block would get some bits more often.
  constexpr std::uint64_t spreader = 0xc035'7aea;
  return {scale(fresh, blocks) << std::countr_zero(BlockBytes),
          fresh + multiply_halves(fresh, Hashes(spreader))};
}

/// The base of a layout that sets one bit in each of the `Words` words of a block. The layout says which with
/// `bits<Vector>(pattern, first_word)`, which gives their numbers in as many words as a vector holds, and
/// with `mask<Vector>`, which gives those words with only these bits set.
template <class Layout, class WordType, std::uint32_t Words>
struct OneBitPerWord {
  using Word = WordType;
  static constexpr BlockShape shape{
      .segments = Words, .cells_per_segment = 8 * sizeof(Word), .bytes = Words * sizeof(Word)};
  static constexpr std::uint16_t version = 1;
  static constexpr bool takes_fast_hash = false;

  /// Any number of blocks will do.
  static Parameters fit(const Parameters& smallest) { return smallest; }

  template <class Isa>
  ROUGHLY_INLINE static void add(Isa, std::byte* block, std::uint64_t pattern) {
    using Vector = VecOf<Isa, Word, Words>;
    ROUGHLY_UNROLL
    for (std::size_t word = 0; word < Words; word += Vector::lanes) {
      std::byte* const at = block + (word * sizeof(Word));
      (Vector::load(at) | little_endian_lanes(Layout::template mask<Vector>(pattern, word))).store(at);
    }
  }

  template <class Isa>
  ROUGHLY_INLINE static std::uint8_t lacks(Isa, const std::byte* block, std::uint64_t pattern) {
    using Vector = VecOf<Isa, Word, Words>;
    if constexpr (Vector::lanes == Words) {
      return any_missing(little_endian_lanes(Layout::template mask<Vector>(pattern, 0)), Vector::load(block));
    } else {
      // Bringing each chosen bit down to the lowest place takes fewer instructions than making the masks.
      Vector found = ~Vector();
      ROUGHLY_UNROLL
      for (std::size_t word = 0; word < Words; word += Vector::lanes) {
        const Vector present = little_endian_lanes(Vector::load(block + (word * sizeof(Word))));
        found = found & (present >> Layout::template bits<Vector>(pattern, word));
      }
      return any_missing(Vector(1), found);
    }
  }
};

/// Blocks of 64-bit words, where the low six bits of byte i of the pattern choose the bit in word i.
template <std::uint32_t Words>
struct BytePerWord : OneBitPerWord<BytePerWord<Words>, std::uint64_t, Words> {
  template <class Hashes>
  ROUGHLY_INLINE static std::array<Hashes, 2> locate(const Hashes& hash, std::uint32_t round,
                                                     std::uint32_t blocks) {
    return locate_block<Words * sizeof(std::uint64_t)>(hash, round, blocks);
  }

  template <class Vector>
  ROUGHLY_INLINE static Vector mask(std::uint64_t pattern, std::size_t first_word) {
    return single_bit(bytes_from<Vector>(pattern, first_word));
  }

  template <class Vector>
  ROUGHLY_INLINE static Vector bits(std::uint64_t pattern, std::size_t first_word) {
    return bytes_from<Vector>(pattern, first_word) & Vector(63);
  }

 private:
  /// Has byte `first` of the pattern at the bottom of the first lane, the next byte in the next lane, and so
  /// on.
  template <class Vector>
  ROUGHLY_INLINE static Vector bytes_from(std::uint64_t pattern, std::size_t first) {
    return Vector(pattern) >> (Vector::template ramp<8>() + Vector(8 * first));
  }
};

/// Blocks of eight 32-bit words. The low half of the pattern is multiplied by an odd number for each word,
/// and the top five bits of the product choose the bit. The numbers are those of Parquet's split-block
/// filter.
struct SaltPerWord : OneBitPerWord<SaltPerWord, std::uint32_t, 8> {
  template <class Vector>
  ROUGHLY_INLINE static Vector mask(std::uint64_t pattern, std::size_t first_word) {
    return Vector(1) << bits<Vector>(pattern, first_word);
  }

  template <class Vector>
  ROUGHLY_INLINE static Vector bits(std::uint64_t pattern, std::size_t first_word) {
    return (Vector(narrow_cast<std::uint32_t>(pattern)) * Vector::load(&salts[first_word])) >> 27;
  }

 private:
  alignas(shape.bytes) static constexpr std::array<std::uint32_t, 8> salts{
      0x47b6'137b, 0x4497'4d91, 0x8824'ad5b, 0xa2b7'289d, 0x7054'95c7, 0x2df1'424b, 0x9efc'4947, 0x5c6b'fb31};
};

/// A block is one AVX2 vector. The hash is its own pattern: there are fewer than 2^32 blocks, so the keys of
/// one block can have any low half.
struct Split : SaltPerWord {
  static constexpr std::string_view kind = "SplitBloomFilter";
  static constexpr std::uint16_t version = 2;
  static constexpr bool takes_fast_hash = true;
  static constexpr BlockShape shape = SaltPerWord::shape.with_pattern_bits(32);

  /// A table that is sized by its capacity gets up to 1/128 more blocks, so that powers of two divide it, and
  /// fold it exactly.
  static Parameters fit(Parameters smallest) {
    if (smallest.target.rate != 0) {
      const std::uint64_t unit = std::bit_floor((std::uint64_t{smallest.geometry.blocks} / 128) | 1);
      const std::uint64_t blocks = divide_rounding_up(smallest.geometry.blocks, unit) * unit;
      smallest.geometry.blocks = narrow_cast<std::uint32_t>(min_of(blocks, shape.max_blocks()));
    }
    return smallest;
  }

  template <class Hashes>
  ROUGHLY_INLINE static std::array<Hashes, 2> locate(const Hashes& hash, std::uint32_t round,
                                                     std::uint32_t blocks) {
    const Hashes fresh = hash_of_round(hash, round);
    return {scale(fresh, blocks) << std::countr_zero(shape.bytes), fresh};
  }
};

/// A block is a cache line of eight words.
struct Blocked : BytePerWord<8> {
  static constexpr std::string_view kind = "BloomFilter";
};

/// A block is one word, so a round sets one bit anywhere in the table.
struct Classic : BytePerWord<1> {
  static constexpr std::string_view kind = "ClassicBloomFilter";
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
