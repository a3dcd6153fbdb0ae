#pragma once
// The queries of a static filter, for one key and for a batch. The table may lie anywhere, at any alignment.

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/batch/pipeline.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/static_filter/layer.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// A key's equation, as a query checks it. `Word` is a number, or a vector for several keys.
template <class Word>
struct Equation {
  Word first_block;   ///< The index in the table of the block's first word.
  Word second_block;  ///< The same for the next block.
  Word coefficients;  ///< The high half is for the first block, and the low half for the second.
  Word is_wide;       ///< All ones or zero.
  Word hash;          ///< The key's hash in the equation's layer, which gives the results.
};

template <class Word>
ROUGHLY_INLINE Equation<Word> equation_of(const Layer& layer, const Word& hash, const Word& position) {
  const Word block = position >> 5;
  const Word is_wide = layer.is_wide(block);
  const Word first_word = layer.first_word_of(block);
  return {.first_block = first_word,
          .second_block = first_word + Word(layer.columns) - is_wide,
          .coefficients = coefficients_of(hash) >> (position & Word(step_slots)),
          .is_wide = is_wide,
          .hash = hash};
}

/// The equation of a key in the first layer after `layer` that does not bump it. A sound table's last layer
/// bumps nothing. In a damaged one, the key gets an equation that never holds.
ROUGHLY_INLINE Equation<std::uint64_t> equation_beyond(Layer layer, const std::byte* table,
                                                       std::uint64_t hash) {
  for (const std::byte* data = table;;) {
    const Layer next = layer.next(data);
    if (next.steps == 0) [[unlikely]] {
      return {.first_block = 0, .second_block = 0, .coefficients = 0, .is_wide = 0, .hash = 0};
    }
    data += layer.bytes();
    layer = next;
    hash = next_hash(hash);
    const std::uint64_t position = layer.position_of(hash);
    if (is_bumped(position / segment_slots, data + layer.thresholds_offset()) == 0) [[likely]] {
      Equation<std::uint64_t> equation = equation_of(layer, hash, position);
      equation.first_block += narrow_cast<std::uint64_t>(data - table) / sizeof(std::uint32_t);
      equation.second_block += narrow_cast<std::uint64_t>(data - table) / sizeof(std::uint32_t);
      return equation;
    }
  }
}

/// A query checks this many columns at a time, one in each lane. That is at most `padding_bytes`.
template <class Isa>
using Columns = VecOf<Isa, std::uint32_t, 8>;

/// For each of a few columns, a word whose parity is what an equation gives there. `words` is the table,
/// moved on to the first of those columns.
template <class Words>
ROUGHLY_INLINE Words terms_of(const std::byte* words, std::uint64_t first_block, std::uint64_t second_block,
                              std::uint32_t first_coefficients, std::uint32_t second_coefficients) {
  const auto block = [words](std::uint64_t index) ROUGHLY_KERNEL {
    return little_endian_lanes(Words::load(words + (index * sizeof(std::uint32_t))));
  };
  return (block(first_block) & Words(first_coefficients)) ^
         (block(second_block) & Words(second_coefficients));
}

/// A null table is that of a filter without keys.
template <std::same_as<std::uint64_t> Hash>
ROUGHLY_INLINE bool contains(const Layer& first_layer, const std::byte* first_table, Hash key_hash) {
  if (first_table == nullptr) [[unlikely]] {
    return false;
  }
  return dispatch_inline(
      []<class Isa>(Isa, const Layer* layer, const std::byte* table, std::uint64_t hash) ROUGHLY_KERNEL {
        using Words = Columns<Isa>;
        const std::uint64_t position = layer->position_of(hash);
        const auto equation = is_bumped(position / segment_slots, table + layer->thresholds_offset()) != 0
                                  ? equation_beyond(*layer, table, hash)
                                  : equation_of(*layer, hash, position);
        const auto columns = narrow_cast<std::uint32_t>(layer->columns - equation.is_wide);
        Words wrong;
        for (std::uint32_t column = 0; column < columns; column += Words::lanes) {
          const Words results(narrow_cast<std::uint32_t>(results_of(equation.hash) >> column));
          Words parity =
              terms_of<Words>(table + (column * sizeof(std::uint32_t)), equation.first_block,
                              equation.second_block, narrow_cast<std::uint32_t>(equation.coefficients >> 32),
                              narrow_cast<std::uint32_t>(equation.coefficients)) ^
              (results & (Words(1) << Words::ramp()));
          ROUGHLY_UNROLL
          for (int half = 16; half > 0; half /= 2) {
            parity = parity ^ (parity << half);
          }
          // The difference has its top bit set in the lanes whose columns exist.
          wrong = wrong | (parity & (Words::ramp() + Words(column - columns)));
        }
        return any_bits(wrong >> 31) == 0;
      },
      &first_layer, first_table, key_hash);
}

/// The equations of a chunk of keys, between being located and being checked.
class ChunkOfEquations {
  static_assert(chunk_size == 32, "a word has one bit for each key");

 public:
  /// `hashes` holds a whole chunk.
  template <class Isa>
  ROUGHLY_INLINE void locate(Isa, const Layer& layer, const std::byte* table, const std::byte* hashes) {
    using Words = VecOf<Isa, std::uint64_t>;
    alignas(cache_line) Field segments;
    std::uint64_t narrow = 0;
    ROUGHLY_UNROLL_BY(2)
    for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
      const Words hash = Words::load(hashes + (key * sizeof(std::uint64_t)));
      const Words position = layer.position_of(hash);
      const Equation<Words> equation = equation_of(layer, hash, position);
      (position >> 3).store(&segments[key]);
      equation.first_block.store(&first_blocks_[key]);
      equation.second_block.store(&second_blocks_[key]);
      equation.coefficients.store(&coefficients_[key]);
      hash.store(&hashes_[key]);
      narrow |= lanes_at_most(equation.is_wide, Words()) << key;
    }
    wide_ = ~narrow_cast<std::uint32_t>(narrow);

    const std::byte* const thresholds = table + layer.thresholds_offset();
    std::uint32_t bumped = 0;
    ROUGHLY_UNROLL_BY(32)
    for (std::size_t later = 1; later <= chunk_size; ++later) {
      bumped = (2 * bumped) + is_bumped(in_register(segments[chunk_size - later]), thresholds);
    }
    bumped_ = bumped;
  }

  /// Gives the few keys that the first layer bumps their equations in later ones.
  ROUGHLY_INLINE void follow_bumped(const Layer& layer, const std::byte* table) {
    for (std::uint32_t rest = bumped_; rest != 0; rest &= rest - 1) {
      const auto key = narrow_cast<std::size_t>(std::countr_zero(rest));
      const auto equation = equation_beyond(layer, table, hashes_[key]);
      first_blocks_[key] = equation.first_block;
      second_blocks_[key] = equation.second_block;
      coefficients_[key] = equation.coefficients;
      hashes_[key] = equation.hash;
      wide_ ^= (wide_ ^ narrow_cast<std::uint32_t>(equation.is_wide)) & (std::uint32_t{1} << key);
    }
  }

  ROUGHLY_INLINE void prefetch(const Layer& layer, const std::byte* table) const {
    const std::size_t last = layer.columns - 1;
    const auto* const words = reinterpret_cast<const std::array<std::byte, sizeof(std::uint32_t)>*>(table);
    ROUGHLY_UNROLL_BY(4)
    for (std::size_t key = 0; key < chunk_size; ++key) {
      ROUGHLY_PREFETCH(words + first_blocks_[key]);
      if (last >= 8) {
        ROUGHLY_PREFETCH(words + second_blocks_[key]);
      }
      ROUGHLY_PREFETCH(words + last + second_blocks_[key]);
    }
  }

  /// A mask of the keys whose equations do not hold.
  template <class Isa>
  [[nodiscard]] ROUGHLY_INLINE std::uint32_t absent(Isa, const Layer& layer, const std::byte* table) const {
    using Words = Columns<Isa>;
    // The extra column is left out if only keys that have already failed have it.
    std::uint32_t failed = 0;
    for (std::uint32_t column = 0;
         column <= layer.columns && (~failed & (column < layer.columns ? ~0U : wide_)) != 0;
         column += Words::lanes) {
      const Words beyond = Words(layer.columns - column) - Words::ramp();
      const Words has_column =
          ((beyond >> 31) - Words(1)) & (Words(wide_) | (Words() - ((Words() - beyond) >> 31)));
      const Words wrong = mismatches<Isa>(table, column) & has_column;
      ROUGHLY_UNROLL
      for (std::size_t lane = 0; lane < Words::lanes; ++lane) {
        failed |= wrong[lane];
      }
    }
    return failed;
  }

 private:
  using Field = std::array<std::uint64_t, chunk_size>;

  /// A choice for `shuffle` of so many 16-bit lanes. It is one instruction, where masks are three.
  template <std::size_t Lanes>
  struct LowHalvesOfFirst {
    constexpr std::size_t operator()(std::size_t lane) const {
      return (lane % 2 == 0) == little_endian ? lane : Lanes + lane;
    }
  };

  /// Halves the fields of `Width` bits of two words, keeping each one's parity, and interleaves them.
  template <int Width, class Words>
  ROUGHLY_INLINE static Words fold(const Words& low, const Words& high) {
    constexpr int half = Width / 2;
    if constexpr (Width == 32 && Words::lanes > 1) {
      return as_lanes_of<std::uint32_t>(
          shuffle<LowHalvesOfFirst<2 * Words::lanes>>(as_lanes_of<std::uint16_t>(low ^ (low >> half)),
                                                      as_lanes_of<std::uint16_t>(high ^ (high << half))));
    }
    const Words low_halves(~std::uint32_t{0} / ((std::uint32_t{1} << half) + 1));
    return ((low ^ (low >> half)) & low_halves) | ((high ^ (high << half)) & ~low_halves);
  }

  /// In lane i, bit k is set if key k's equation does not hold in column `column + i`. Folding the keys'
  /// words together takes a third of the work of finding each one's parity alone.
  template <class Isa, class Words = Columns<Isa>>
  [[nodiscard]] ROUGHLY_INLINE Words mismatches(const std::byte* table, std::uint32_t column) const {
    // Keys k, k + 8, k + 16 and k + 24 meet in the four bytes of a word, where their results join them.
    using Wide = VecOf<Isa, std::uint64_t>;
    alignas(cache_line) std::array<std::uint64_t, 8> results;
    ROUGHLY_UNROLL
    for (std::size_t key = 0; key < 8; key += Wide::lanes) {
      Wide four;
      ROUGHLY_UNROLL
      for (int byte = 0; byte < 4; ++byte) {
        const Wide hash = Wide::load(&hashes_[key + (8 * narrow_cast<std::size_t>(byte))]);
        four = four | ((results_of(hash >> narrow_cast<int>(column)) & Wide(0xff)) << (8 * byte));
      }
      four.store(&results[key]);
    }

    // Halves of the fields are read from memory, from where a broadcast costs no arithmetic.
    const auto half_of = [](const std::uint64_t& word, bool high) ROUGHLY_KERNEL {
      return Vec<std::uint32_t, 1>::load(reinterpret_cast<const std::byte*>(&word) +
                                         (high == little_endian ? sizeof(std::uint32_t) : 0))[0];
    };
    const auto terms = [&, words = table + (column * sizeof(std::uint32_t))](std::size_t key) ROUGHLY_KERNEL {
      return terms_of<Words>(words, first_blocks_[key], second_blocks_[key],
                             half_of(coefficients_[key], true), half_of(coefficients_[key], false));
    };
    const auto four_keys = [&](std::size_t key) ROUGHLY_KERNEL {
      return fold<16>(fold<32>(terms(key), terms(key + 16)), fold<32>(terms(key + 8), terms(key + 24))) ^
             (Words(half_of(results[key], false)) & (Words(0x0101'0101) << Words::ramp()));
    };
    Words all;
    ROUGHLY_UNROLL_BY(1)
    for (std::size_t turn = 0; turn < 4; ++turn) {
      Words eight = fold<8>(four_keys(3 - turn), four_keys(7 - turn));
      eight = eight ^ (eight >> 2);
      all = (all << 1) | ((eight ^ (eight >> 1)) & Words(0x1111'1111));
    }
    return all;
  }

  alignas(cache_line) Field first_blocks_;
  Field second_blocks_;
  Field coefficients_;
  Field hashes_;
  std::uint32_t wide_;    ///< A bit for each key.
  std::uint32_t bumped_;  ///< A bit for each key.
};

/// Each turn locates one chunk, and checks an earlier one, whose cache lines have arrived meanwhile.
template <class Answer>
void contains(const Layer& layer, const std::byte* table, const HashBatch& batch, Answer* found) {
  if (table == nullptr) {
    std::memset(found, 0, batch.size);
    return;
  }
  dispatch([=](auto isa) ROUGHLY_KERNEL {
    constexpr std::size_t ring_size = 4;
    const bool prefetching = layer.bytes() > cached_table_bytes;
    const std::size_t lag = prefetching ? ring_size - 1 : 1;
    const std::size_t chunks = (batch.size + chunk_size - 1) / chunk_size;
    std::array<ChunkOfEquations, ring_size> ring;
    alignas(cache_line) std::array<std::uint64_t, chunk_size> buffer;
    for (std::size_t turn = 0; turn < chunks + lag; ++turn) {
      ChunkOfEquations& next = ring[turn % ring_size];
      if (turn < chunks) {
        next.locate(isa, layer, table, chunk_of_hashes(isa, batch, turn * chunk_size, buffer.data()));
      }
      if (turn >= lag) {
        const std::size_t first = (turn - lag) * chunk_size;
        write_answers(ring[(turn - lag) % ring_size].absent(isa, layer, table),
                      min_of(chunk_size, batch.size - first), found + first);
      }
      if (turn < chunks) {
        next.follow_bumped(layer, table);
        if (prefetching) {
          batch.prefetch_beyond(turn * chunk_size);
          next.prefetch(layer, table);
        }
      }
    }
  });
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
