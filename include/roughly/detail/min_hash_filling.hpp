#pragma once
// The vector loops over a MinHash's slots.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/bits.hpp"
#include "roughly/core/dispatch.hpp"
#include "roughly/core/pipeline.hpp"

namespace roughly::detail {

/// A slot at or above this is open: no key has it as its own.
inline constexpr std::uint64_t open_slot = std::uint64_t{1} << 63;

/// A key offers slot i the low 32 bits of filler * multipliers[i % 1024] * multipliers[i / 1024]. The first
/// multiplier is 1, so most sketches need no second product.
inline constexpr auto slot_multipliers = [] {
  std::array<std::uint32_t, 1024> multipliers{1};
  for (std::size_t slot = 1; slot < multipliers.size(); ++slot) {
    multipliers[slot] = narrow<std::uint32_t>(mix_seed(slot) >> 32) | 1;
  }
  return multipliers;
}();

template <class Word>
ROUGHLY_INLINE Word filler_of(const Word& hash) {
  return (hash * Word(golden_step)) >> 32;
}

/// Calls `visit(index, type)` over `size` slots, with the widest vector type that fits and then with single
/// lanes.
template <class Isa, class Visit>
ROUGHLY_INLINE void for_each_slot_vector(Isa, std::size_t size, Visit visit) {
  using Words = VecOf<Isa, std::uint64_t>;
  const std::size_t whole = size - (size % Words::lanes);
  ROUGHLY_UNROLL
  for (std::size_t at = 0; at < whole; at += Words::lanes) {
    visit(at, Words());
  }
  for (std::size_t at = whole; at < size; ++at) {
    visit(at, Vec<std::uint64_t, 1>());
  }
}

template <class Isa>
ROUGHLY_INLINE std::uint32_t count_settled(Isa isa, std::span<const std::uint64_t> slots) {
  int settled = 0;
  for_each_slot_vector(isa, slots.size(), [&]<class Words>(std::size_t at, const Words&) ROUGHLY_KERNEL {
    settled += count_lanes<Words>(lanes_at_most(Words::load(&slots[at]), Words(open_slot - 1)));
  });
  return narrow<std::uint32_t>(settled);
}

struct SlotComparison {
  std::size_t equal = 0;
  std::size_t at_most = 0;
};

inline SlotComparison compare_slots(std::span<const std::uint64_t> a, std::span<const std::uint64_t> b) {
  return dispatch([=](auto isa) ROUGHLY_KERNEL {
    SlotComparison counts;
    for_each_slot_vector(isa, a.size(), [&]<class Words>(std::size_t at, const Words&) ROUGHLY_KERNEL {
      const std::uint64_t at_most = lanes_at_most(Words::load(&a[at]), Words::load(&b[at]));
      const std::uint64_t at_least = lanes_at_most(Words::load(&b[at]), Words::load(&a[at]));
      counts.at_most += narrow<std::size_t>(count_lanes<Words>(at_most));
      counts.equal += narrow<std::size_t>(count_lanes<Words>(at_most & at_least));
    });
    return counts;
  });
}

/// Slots are filled this many at a time, with their minima in registers while the keys go by.
inline constexpr std::size_t fill_group = 64;

/// Makes the keys' offers to the group of slots that starts at `first`.
template <class Isa>
ROUGHLY_INLINE void fill_group_at(Isa isa, std::span<std::uint64_t> slots, std::size_t first,
                                  std::span<const std::uint64_t> fillers) {
  using Halves = VecOf<Isa, std::uint32_t>;
  constexpr std::size_t vectors = fill_group / Halves::lanes;
  std::array<Halves, vectors> multipliers;
  std::array<Halves, vectors> minima;
  const std::uint32_t block_multiplier = slot_multipliers[first / slot_multipliers.size()];
  ROUGHLY_UNROLL
  for (std::size_t i = 0; i < vectors; ++i) {
    multipliers[i] = Halves::load(&slot_multipliers[(first % slot_multipliers.size()) + (i * Halves::lanes)]);
    if (block_multiplier != 1) {
      multipliers[i] = multipliers[i] * Halves(block_multiplier);
    }
    minima[i] = Halves(largest<std::uint32_t>);
  }
  for (const std::uint64_t filler : fillers) {
    ROUGHLY_UNROLL
    for (std::size_t i = 0; i < vectors; ++i) {
      minima[i] = least(minima[i], multipliers[i] * Halves(narrow<std::uint32_t>(filler)));
    }
  }
  std::array<std::uint32_t, fill_group> offers;
  ROUGHLY_UNROLL
  for (std::size_t i = 0; i < vectors; ++i) {
    minima[i].store(&offers[i * Halves::lanes]);
  }
  const auto lower = [&]<class Words>(std::size_t at, Words offer) ROUGHLY_KERNEL {
    load_widened(offer, &offers[at]);
    least(Words::load(&slots[first + at]), offer | Words(open_slot)).store(&slots[first + at]);
  };
  if (first + fill_group <= slots.size()) {
    for_each_slot_vector(isa, fill_group, lower);
  } else {
    for_each_slot_vector(isa, slots.size() % fill_group, lower);
  }
}

/// For more than a few keys, it pays to look first whether a group has an open slot.
template <class Isa>
ROUGHLY_INLINE void fill_slots(Isa isa, std::span<std::uint64_t> slots,
                               std::span<const std::uint64_t> fillers) {
  for (std::size_t first = 0; first < slots.size(); first += fill_group) {
    const auto group = slots.subspan(first, least(fill_group, slots.size() - first));
    if (fillers.size() <= chunk_size || count_settled(isa, group) < group.size()) {
      fill_group_at(isa, slots, first, fillers);
    }
  }
}

template <class Isa>
ROUGHLY_INLINE void fill_open_slots(Isa isa, std::span<std::uint64_t> slots, const HashBatch& batch) {
  std::array<std::uint64_t, 16 * chunk_size> fillers;
  for (std::size_t at = 0; at < batch.size; at += fillers.size()) {
    const HashBatch slice = batch.slice(at, fillers.size());
    for_each_chunk(isa, slice, [&](std::size_t first, std::size_t, HashChunk<Isa> chunk) ROUGHLY_KERNEL {
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < chunk_vectors<Isa>; ++i) {
        chunk[i] = filler_of(chunk[i]);
      }
      store_chunk(chunk, &fillers[first]);
    });
    fill_slots(isa, slots, {fillers.data(), slice.size});
  }
}

}  // namespace roughly::detail
