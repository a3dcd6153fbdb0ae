#pragma once
// The vector loops over a MinHash's slots.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/simd/lane_choice.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash {

/// A slot at or above this is open: no key has it as its own.
inline constexpr std::uint64_t open_slot = std::uint64_t{1} << 63;

/// A key offers slot i the low 32 bits of filler * multipliers[i % 1024] * multipliers[i / 1024]. The first
/// multiplier is 1, so most sketches need no second product.
inline constexpr auto slot_multipliers = [] {
  std::array<std::uint32_t, 1024> multipliers{1};
  for (std::size_t slot = 1; slot < multipliers.size(); ++slot) {
    multipliers[slot] = narrow_cast<std::uint32_t>(mix_seed(slot) >> 32) | 1;
  }
  return multipliers;
}();

inline std::uint32_t multiplier_of(std::size_t slot) {
  return slot_multipliers[slot % slot_multipliers.size()] * slot_multipliers[slot / slot_multipliers.size()];
}

/// The 32 bits of a hash from which its offers to open slots are made.
template <class Word>
ROUGHLY_INLINE Word filler_of(const Word& hash) {
  return multiply_by<golden_step>(hash) >> 32;
}

/// Counts the slots that are not open.
ROUGHLY_INLINE std::uint32_t count_settled(std::span<const std::uint64_t> slots) {
  std::uint64_t open = 0;
  for_each_index<64>(slots.size(), [&](std::size_t at) ROUGHLY_KERNEL { open += slots[at] / open_slot; });
  return narrow_cast<std::uint32_t>(slots.size() - open);
}

struct SlotComparison {
  std::size_t equal = 0;    ///< In so many slots the two sketches agree.
  std::size_t at_most = 0;  ///< In so many the first one is lower, or they agree.
};

/// It is a template so that only its users compile its kernels.
template <class Slots>
SlotComparison compare_slots(Slots a, Slots b) {
  return dispatch([=](auto) ROUGHLY_KERNEL {
    // Both counts share one sum, each in its half.
    std::uint64_t sum = 0;
    for_each_index<64>(a.size(), [&](std::size_t at) ROUGHLY_KERNEL {
      sum += (a[at] == b[at] ? low_half + 1 : 0) + (a[at] <= b[at] ? 1 : 0);
    });
    return SlotComparison{.equal = narrow_cast<std::size_t>(sum >> 32),
                          .at_most = narrow_cast<std::size_t>(sum & low_half)};
  });
}

/// Writes the least offer that the keys make under each of `Count` multipliers.
template <std::size_t Count, class Isa>
ROUGHLY_INLINE void least_offers(Isa, const std::uint32_t* multipliers,
                                 std::span<const std::uint64_t> fillers, std::uint32_t* offers) {
  using Halves = VecOf<Isa, std::uint32_t>;
  constexpr std::size_t vectors = Count / Halves::lanes;
  const auto offer = [&](std::size_t vector, std::size_t key) ROUGHLY_KERNEL {
    return Halves::load(multipliers + (vector * Halves::lanes)) *
           Halves(narrow_cast<std::uint32_t>(fillers[key]));
  };
  std::array<Halves, vectors> minima;
  ROUGHLY_UNROLL
  for (std::size_t i = 0; i < vectors; ++i) {
    minima[i] = offer(i, 0);
  }
  // Two keys a step shorten the chain of minima. With an even number of keys, the first counts twice.
  for (std::size_t key = fillers.size() % 2; key < fillers.size(); key += 2) {
    ROUGHLY_UNROLL
    for (std::size_t i = 0; i < vectors; ++i) {
      minima[i] = min_of(minima[i], min_of(offer(i, key), offer(i, key + 1)));
    }
  }
  ROUGHLY_UNROLL
  for (std::size_t i = 0; i < vectors; ++i) {
    minima[i].store(offers + (i * Halves::lanes));
  }
}

/// The lower of a slot and an offer that has the bit `open_slot`. The high half of an open slot is that of
/// the offer or all ones, so it can be compared in halves.
template <class Words>
ROUGHLY_INLINE Words lowered_if_open(const Words& slots, const Words& offers) {
  if constexpr (Words::lanes == Avx2::lanes<std::uint64_t>) {
    return choose_lanes(slots, min_of_halves(slots, offers), slots);
  } else {
    return min_of(slots, offers);
  }
}

/// Makes the keys' offers to every slot. There is at least one key.
template <class Isa>
ROUGHLY_INLINE void fill_all_slots(Isa isa, std::span<std::uint64_t> slots,
                                   std::span<const std::uint64_t> fillers) {
  ROUGHLY_ASSERT(!fillers.empty());
  constexpr std::size_t group = 64;
  alignas(cache_line) std::array<std::uint32_t, group> later_multipliers;
  alignas(cache_line) std::array<std::uint32_t, group> offers;
  for (std::size_t first = 0; first < slots.size(); first += group) {
    const std::uint32_t* multipliers = &slot_multipliers[first % slot_multipliers.size()];
    if (first >= slot_multipliers.size()) [[unlikely]] {
      for (std::size_t i = 0; i < group; ++i) {
        later_multipliers[i] = multipliers[i] * slot_multipliers[first / slot_multipliers.size()];
      }
      multipliers = later_multipliers.data();
    }
    least_offers<group>(isa, multipliers, fillers, offers.data());
    const auto lower = [&]<class Words>(std::size_t at, Words offer) ROUGHLY_KERNEL {
      load_widened(offer, &offers[at]);
      lowered_if_open(Words::load(&slots[first + at]), offer | Words(open_slot)).store(&slots[first + at]);
    };
    if (first + group <= slots.size()) {
      for_each_vector<std::uint64_t>(isa, group, lower);
    } else {
      for_each_vector<std::uint64_t>(isa, slots.size() % group, lower);
    }
  }
}

/// Makes the keys' offers to the open slots alone, which is quicker if those are few. Returns their number.
template <class Isa>
ROUGHLY_INLINE std::uint32_t fill_open_slots(Isa isa, std::span<std::uint64_t> slots,
                                             std::span<const std::uint64_t> fillers) {
  constexpr std::size_t group = 16;
  constexpr std::size_t stretch = slot_multipliers.size();
  std::array<std::uint64_t, stretch> open;
  alignas(cache_line) std::array<std::uint32_t, stretch + group> multipliers;
  alignas(cache_line) std::array<std::uint32_t, stretch + group> offers;
  std::size_t all_open = 0;
  for (std::size_t first = 0; first < slots.size(); first += stretch) {
    const auto part = slots.subspan(first, min_of(stretch, slots.size() - first));
    std::size_t count = 0;
    for_each_vector<std::uint64_t>(
        isa, part.size(), [&]<class Words>(std::size_t at, const Words&) ROUGHLY_KERNEL {
          const Words if_settled = ~Words::load(&part[at]) & Words(open_slot);
          count += keep_at_most((Words::ramp() + Words(at)) | if_settled, stretch, &open[count]);
        });
    for (std::size_t i = 0; i < count; ++i) {
      multipliers[i] =
          slot_multipliers[narrow_cast<std::size_t>(open[i])] * slot_multipliers[first / stretch];
    }
    std::fill_n(&multipliers[count], group, 0);
    for (std::size_t i = 0; i < count; i += group) {
      least_offers<group>(isa, &multipliers[i], fillers, &offers[i]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      std::uint64_t& slot = part[narrow_cast<std::size_t>(open[i])];
      slot = min_of(slot, open_slot | offers[i]);
    }
    all_open += count;
  }
  return narrow_cast<std::uint32_t>(all_open);
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash
