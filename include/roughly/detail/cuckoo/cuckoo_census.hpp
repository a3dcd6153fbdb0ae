#pragma once
// Counts the fingerprints of a loaded cuckoo filter.

#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/bits.hpp"
#include "roughly/core/dispatch.hpp"
#include "roughly/detail/cuckoo/cuckoo_geometry.hpp"

namespace roughly::detail {

/// Counts the taken slots from `bit` on, with a word of slots in each lane, for as long as a whole vector can
/// be read. Moves `bit` on.
template <class Words>
ROUGHLY_INLINE std::uint64_t count_taken(const CuckooGeometry& shape, std::span<const std::byte> bytes,
                                         std::uint64_t& bit) {
  constexpr std::size_t steps_per_sum = 128;  // Few enough to add up within the narrowest slot.
  const std::uint64_t stride = shape.slots_per_word() * shape.bits;
  const std::uint64_t step = Words::lanes * stride;
  // A vector must end within the pairs. A single word may go on into the slack, since its slots do not.
  const std::size_t margin = CuckooGeometry::slack + (Words::lanes == 1 ? 0 : sizeof(Words));
  const std::uint64_t end = 8 * std::uint64_t{bytes.size() - least(bytes.size(), margin)};
  const Words below_top(shape.high_bits - shape.low_bits);
  const Words lane_starts = multiply_halves(Words::ramp(), Words(stride));
  std::uint64_t count = 0;
  while (bit < end) {
    Words sums;
    for (const std::uint64_t stop = least(end, bit + (steps_per_sum * step)); bit < stop; bit += step) {
      const Words words = little_endian_lanes(Words::load(&bytes[narrow<std::size_t>(bit / 8)]));
      const Words starts = lane_starts + Words(bit % 8);
      const Words slots = (permute(words, starts >> 6) >> (starts & Words(63))) |
                          (permute(words, (starts >> 6) + Words(1)) << 1 << (~starts & Words(63)));
      sums = sums + (((((slots & below_top) + below_top) | slots) & Words(shape.high_bits)) >>
                     narrow<int>(shape.bits - 1));
    }
    for (std::size_t lane = 0; lane < Words::lanes; ++lane) {
      for (std::uint64_t at = 0; at < stride; at += shape.bits) {
        count += (sums[lane] >> at) & shape.slot_mask;
      }
    }
  }
  return count;
}

/// `bytes` are whole pairs of buckets, and `slack` further bytes.
template <class Byte>
std::uint64_t count_fingerprints(const CuckooGeometry& geometry, std::span<const Byte> bytes) {
  return dispatch([geometry, bytes]<class Isa>(Isa) ROUGHLY_KERNEL {
    std::uint64_t bit = 0;
    const std::uint64_t in_vectors = count_taken<VecOf<Isa, std::uint64_t>>(geometry, bytes, bit);
    return in_vectors + count_taken<Vec<std::uint64_t, 1>>(geometry, bytes, bit);
  });
}

}  // namespace roughly::detail
