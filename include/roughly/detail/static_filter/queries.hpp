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
#include "roughly/core/simd/lane_choice.hpp"
#include "roughly/detail/static_filter/layer.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// A key's equation, as a query checks it. `Word` is a number, or a vector for several keys.
template <class Word>
struct Equation {
  Word first_block;   ///< An offset in the table.
  Word second_block;  ///< An offset in the table.
  Word coefficients;  ///< The high half is for the first block, and the low half for the second.
  Word is_wide;       ///< All ones or zero.
  Word results;       ///< Bit i is the parity that column i must have.
};

template <class Word>
ROUGHLY_INLINE Equation<Word> equation_of(const Layer& layer, const Word& hash, const Word& position) {
  const Word block = position >> 5;
  const Word is_wide = layer.is_wide(block);
  const Word offset = layer.offset_of(block);
  return {.first_block = offset,
          .second_block = offset + ((Word(layer.columns) - is_wide) << 2),
          .coefficients = coefficients_of(hash) >> (position & Word(step_slots)),
          .is_wide = is_wide,
          .results = hash};
}

/// The equation of a key in the first layer after `layer` that does not bump it. A sound table's last layer
/// bumps nothing. In a damaged one, the key gets an equation that never holds.
ROUGHLY_INLINE Equation<std::uint64_t> equation_beyond(Layer layer, const std::byte* table,
                                                       std::uint64_t hash) {
  for (const std::byte* data = table;;) {
    const Layer next = layer.next(data);
    if (next.steps == 0) [[unlikely]] {
      return {.first_block = 0, .second_block = 0, .coefficients = 0, .is_wide = 0, .results = 1};
    }
    data += layer.bytes();
    layer = next;
    hash = next_hash(hash);
    const std::uint64_t position = layer.position_of(hash);
    if (position % bucket_slots >= bumped_in_bucket(position, data + layer.thresholds_offset())) [[likely]] {
      Equation<std::uint64_t> equation = equation_of(layer, hash, position);
      equation.first_block += narrow_cast<std::uint64_t>(data - table);
      equation.second_block += narrow_cast<std::uint64_t>(data - table);
      return equation;
    }
  }
}

/// A query checks this many columns at a time, one in each lane. That is at most `padding_bytes`.
template <class Isa>
using Columns = VecOf<Isa, std::uint32_t, 8>;

/// For each of a few columns, a word whose parity is 0 if the equation holds there. `results` starts with the
/// bit of the first of them.
template <class Words>
ROUGHLY_INLINE Words residue(const std::byte* first_words, const std::byte* second_words,
                             std::uint32_t first_coefficients, std::uint32_t second_coefficients,
                             std::uint32_t results) {
  return (little_endian_lanes(Words::load(first_words)) & Words(first_coefficients)) ^
         (little_endian_lanes(Words::load(second_words)) & Words(second_coefficients)) ^
         (Words(results) & (Words(1) << Words::ramp()));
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
        const bool is_bumped =
            position % bucket_slots < bumped_in_bucket(position, table + layer->thresholds_offset());
        const auto equation =
            is_bumped ? equation_beyond(*layer, table, hash) : equation_of(*layer, hash, position);
        const auto columns = narrow_cast<std::uint32_t>(layer->columns - equation.is_wide);
        Words wrong;
        for (std::uint32_t column = 0; column < columns; column += Words::lanes) {
          const std::byte* const words = table + (column * sizeof(std::uint32_t));
          Words parity = residue<Words>(words + equation.first_block, words + equation.second_block,
                                        narrow_cast<std::uint32_t>(equation.coefficients >> 32),
                                        narrow_cast<std::uint32_t>(equation.coefficients),
                                        narrow_cast<std::uint32_t>(equation.results >> column));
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
    alignas(cache_line) Field positions;
    alignas(cache_line) Field threshold_bytes;
    std::uint64_t narrow = 0;
    ROUGHLY_UNROLL_BY(2)
    for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
      const Words hash = Words::load(hashes + (key * sizeof(std::uint64_t)));
      const Words position = layer.position_of(hash);
      const Equation<Words> equation = equation_of(layer, hash, position);
      position.store(&positions[key]);
      equation.first_block.store(&first_blocks_[key]);
      equation.second_block.store(&second_blocks_[key]);
      equation.coefficients.store(&coefficients_[key]);
      equation.results.store(&results_[key]);
      narrow |= lanes_at_most(equation.is_wide, Words()) << key;
    }
    wide_ = ~narrow_cast<std::uint32_t>(narrow);

    const std::byte* const thresholds = table + layer.thresholds_offset();
    ROUGHLY_UNROLL
    for (std::size_t key = 0; key < chunk_size; ++key) {
      threshold_bytes[key] =
          in_register(std::to_integer<std::uint64_t>(thresholds[positions[key] >> threshold_byte_shift]));
    }
    std::uint64_t kept = 0;
    ROUGHLY_UNROLL_BY(2)
    for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
      const Words position = Words::load(&positions[key]);
      kept |= lanes_at_most(bumped_in_bucket(position, Words::load(&threshold_bytes[key])),
                            position & Words(bucket_slots - 1))
              << key;
    }
    bumped_ = ~narrow_cast<std::uint32_t>(kept);
  }

  /// Gives the few keys that the first layer bumps their equations in later ones.
  ROUGHLY_INLINE void follow_bumped(const Layer& layer, const std::byte* table) {
    for (std::uint32_t rest = bumped_; rest != 0; rest &= rest - 1) {
      const auto key = narrow_cast<std::size_t>(std::countr_zero(rest));
      const auto equation = equation_beyond(layer, table, results_[key]);
      first_blocks_[key] = equation.first_block;
      second_blocks_[key] = equation.second_block;
      coefficients_[key] = equation.coefficients;
      results_[key] = equation.results;
      wide_ ^= (wide_ ^ narrow_cast<std::uint32_t>(equation.is_wide)) & (std::uint32_t{1} << key);
    }
  }

  ROUGHLY_INLINE void prefetch(const Layer& layer, const std::byte* table) const {
    const std::size_t last = (layer.columns * sizeof(std::uint32_t)) - 1;
    ROUGHLY_UNROLL_BY(4)
    for (std::size_t key = 0; key < chunk_size; ++key) {
      ROUGHLY_PREFETCH(table + first_blocks_[key]);
      if (last >= cache_line / 2) {
        ROUGHLY_PREFETCH(table + second_blocks_[key]);
      }
      ROUGHLY_PREFETCH(table + last + second_blocks_[key]);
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
      const Words wrong = parities<Words>(table, column) & has_column;
      ROUGHLY_UNROLL
      for (std::size_t lane = 0; lane < Words::lanes; ++lane) {
        failed |= wrong[lane];
      }
    }
    return failed;
  }

 private:
  using Field = std::array<std::uint64_t, chunk_size>;

  /// Halves the fields of `Width` bits of two words, keeping each one's parity, and interleaves them.
  template <int Width, class Words>
  ROUGHLY_INLINE static Words fold(const Words& low, const Words& high) {
    constexpr int half = Width / 2;
    const Words low_halves(~std::uint32_t{0} / ((std::uint32_t{1} << half) + 1));
    return ((low ^ (low >> half)) & low_halves) | ((high ^ (high << half)) & ~low_halves);
  }

  /// In lane i, bit k is the parity of key k's residue in column `column + i`. Folding the keys together
  /// takes a third of the work of finding each one's parity alone.
  template <class Words>
  [[nodiscard]] ROUGHLY_INLINE Words parities(const std::byte* table, std::uint32_t column) const {
    const std::byte* const words = table + (column * sizeof(std::uint32_t));
    // Halves of the fields are read from memory, from where a broadcast costs no arithmetic.
    const auto half_of = [](const std::uint64_t& word, bool high) ROUGHLY_KERNEL {
      return Vec<std::uint32_t, 1>::load(reinterpret_cast<const std::byte*>(&word) +
                                         (high == little_endian ? sizeof(std::uint32_t) : 0))[0];
    };
    alignas(cache_line) Field shifted;
    const Field* results = &results_;
    if (column != 0) {
      for_each_index(chunk_size,
                     [&](std::size_t key) ROUGHLY_KERNEL { shifted[key] = results_[key] >> column; });
      results = &shifted;
    }
    const auto residue_of = [&](std::size_t key) ROUGHLY_KERNEL {
      return residue<Words>(words + first_blocks_[key], words + second_blocks_[key],
                            half_of(coefficients_[key], true), half_of(coefficients_[key], false),
                            half_of((*results)[key], false));
    };
    Words all;
    ROUGHLY_UNROLL_BY(1)
    for (std::size_t turn = 0; turn < 4; ++turn) {
      const std::size_t key = 3 - turn;
      const auto pair = [&](std::size_t first) ROUGHLY_KERNEL {
        return fold<32>(residue_of(key + first), residue_of(key + first + 16));
      };
      Words eight = fold<8>(fold<16>(pair(0), pair(8)), fold<16>(pair(4), pair(12)));
      eight = eight ^ (eight >> 2);
      all = (all << 1) | ((eight ^ (eight >> 1)) & Words(0x1111'1111));
    }
    return all;
  }

  alignas(cache_line) Field first_blocks_;
  Field second_blocks_;
  Field coefficients_;
  Field results_;
  std::uint32_t wide_;    ///< A bit for each key.
  std::uint32_t bumped_;  ///< A bit for each key.
};

/// Sets `found[i]` to whether bit i of `absent` is clear, for `count` keys.
ROUGHLY_INLINE void write_answers(std::uint32_t absent, std::size_t count, bool* found) {
  std::size_t key = 0;
  for (; key + 8 <= count; key += 8) {
    // The product has the eight bits in every byte, and each byte keeps its own.
    const std::uint64_t own = (((~absent >> key) & 0xff) * 0x0101'0101'0101'0101ULL) & 0x8040'2010'0804'0201;
    store_little_endian(found + key, ((own + 0x7f7f'7f7f'7f7f'7f7f) >> 7) & 0x0101'0101'0101'0101);
  }
  for (; key < count; ++key) {
    found[key] = ((absent >> key) & 1) == 0;
  }
}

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
