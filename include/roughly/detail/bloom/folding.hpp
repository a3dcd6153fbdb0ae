#pragma once
// Makes a Bloom filter's table smaller, by an OR of neighbouring blocks. The bits that a key sets within its
// block do not depend on the size of the table, so every key is found again. See folding/overlaps.hpp.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/bloom/fill.hpp"
#include "roughly/detail/bloom/layouts.hpp"
#include "roughly/detail/bloom/parameters.hpp"
#include "roughly/detail/folding/overlaps.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

/// The number of blocks that a fold leaves. A quotient that is not whole is rounded up to a size that the
/// layout allows. Throws std::invalid_argument unless the factor is from 1 to the number of blocks.
template <BitLayout Layout>
std::uint32_t blocks_after_fold(Geometry geometry, CountSetting factor) {
  const std::uint64_t divisor = factor.within("factor", 1, geometry.blocks);
  const bool divides = geometry.blocks % divisor == 0;
  geometry.blocks = narrow_cast<std::uint32_t>(divide_rounding_up(geometry.blocks, divisor));
  return divides ? geometry.blocks
                 : Layout::fit(Parameters::sized_in_bits(geometry, Layout::shape)).geometry.blocks;
}

/// The number of blocks of the filter that `options` make. Throws IncompatibleSketch unless a filter with
/// this geometry and seed can be folded into one that merges with it.
template <BitLayout Layout, class Options>
std::uint32_t blocks_to_match(Geometry geometry, std::uint64_t seed, const Options& options) {
  constexpr BlockShape shape = Layout::shape;
  const Geometry wanted = parameters_for<Layout>(options).geometry;
  folding::require_foldable(Layout::kind, wanted.bytes(shape) * 8, geometry.bytes(shape) * 8, "bits",
                            difference("seeds", seed, options.seed, "bits per key",
                                       geometry.cells_per_key(shape), wanted.cells_per_key(shape)));
  return wanted.blocks;
}

/// Fills `to` with the next blocks of the fold of `table`. Both are aligned for 64-bit words.
template <BitLayout Layout>
void fold_blocks(const std::byte* table, folding::Overlaps& overlaps, std::span<std::byte> to) {
  constexpr std::size_t block_bytes = Layout::shape.bytes;
  using Word = std::uint64_t;
  if constexpr (block_bytes == sizeof(Word)) {
    folding::fold_numbers(reinterpret_cast<const Word*>(table), overlaps,
                          std::span(reinterpret_cast<Word*>(to.data()), to.size() / sizeof(Word)),
                          [](Word a, Word b) ROUGHLY_KERNEL { return a | b; });
  } else {
    dispatch([table, &overlaps, to]<class Isa>(Isa) ROUGHLY_KERNEL {
      using Vector = VecOf<Isa, std::uint32_t, block_bytes / sizeof(std::uint32_t)>;
      constexpr std::size_t parts = block_bytes / sizeof(Vector);
      folding::Overlaps walk = overlaps;
      for (std::size_t out = 0; out < to.size(); out += block_bytes) {
        const folding::Run run = walk.next();
        std::array<Vector, parts> bits;
        for (std::size_t block = run.first; block < run.end; ++block) {
          ROUGHLY_UNROLL
          for (std::size_t part = 0; part < parts; ++part) {
            bits[part] = bits[part] | Vector::load(table + (block * block_bytes) + (part * sizeof(Vector)));
          }
        }
        ROUGHLY_UNROLL
        for (std::size_t part = 0; part < parts; ++part) {
          bits[part].store(&to[out + (part * sizeof(Vector))]);
        }
      }
      overlaps = walk;
    });
  }
}

/// The fill that `table` would have if it were folded to so many blocks. It allocates nothing.
template <BitLayout Layout>
Fill<Layout> fill_after_fold(const std::byte* table, Geometry geometry, std::uint32_t blocks) {
  const Geometry folded{.blocks = blocks, .rounds = geometry.rounds};
  Fill<Layout> sums(folded);
  folding::Overlaps overlaps(geometry.blocks, blocks);
  alignas(cache_line) std::array<std::uint64_t, 512> words;
  const std::span<std::byte> buffer = std::as_writable_bytes(std::span(words));
  for (std::uint64_t left = table == nullptr ? 0 : folded.bytes(Layout::shape); left != 0;) {
    const auto piece = buffer.first(narrow_cast<std::size_t>(min_of(left, buffer.size())));
    fold_blocks<Layout>(table, overlaps, piece);
    sums.add(piece);
    left -= piece.size();
  }
  return sums;
}

/// A factor as large as leaves absent keys passing at no more than `rate`, or else 1. The sizing formula
/// gives the first guess from the number of keys, and each guess is checked against the table itself.
template <BitLayout Layout>
std::uint64_t largest_fold_factor(const std::byte* table, Geometry geometry, double keys, double rate) {
  const std::uint64_t needed =
      blocks_needed(Layout::shape, max_of(keys, 1), min_of(rate, 0.5), geometry.rounds);
  // The formula leaves a margin that the table may not need, so the guess is one more than it gives.
  std::uint64_t factor = min_of((geometry.blocks / needed) + 1, geometry.blocks);
  std::uint32_t too_few = 0;
  // Each check reads the whole table, so large factors come down by a share and not by 1.
  constexpr std::uint64_t steps_to_halve = 11;
  for (; factor > 1; factor -= max_of(factor / steps_to_halve / 2, 1)) {
    const std::uint32_t blocks = blocks_after_fold<Layout>(geometry, factor);
    if (blocks != too_few && fill_after_fold<Layout>(table, geometry, blocks).false_positive_rate() <= rate) {
      break;
    }
    too_few = blocks;
  }
  return factor;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
