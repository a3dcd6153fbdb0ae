#pragma once
// Makes room for a fingerprint whose two buckets are full.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "roughly/core/platform.hpp"
#include "roughly/detail/cuckoo_buckets.hpp"

namespace roughly::detail {

/// Asks for the buckets that place_by_evicting will look at first.
template <bool InWord>
ROUGHLY_INLINE void prefetch_evictions(const CuckooBuckets& buckets, const std::byte* table,
                                       CuckooBuckets::Bucket first, std::uint64_t fingerprint) {
  for (const CuckooBuckets::Bucket bucket : {first, buckets.other(first, fingerprint)}) {
    const CuckooBuckets::Slots held = buckets.slots_of<InWord>(table, bucket);
    ROUGHLY_UNROLL
    for (std::uint32_t slot = 0; slot < bucket_slots; ++slot) {
      [[maybe_unused]] const std::byte* const target =
          table + (buckets.first_bit(buckets.other(bucket, held[slot])) / 8);
      ROUGHLY_PREFETCH(target);
      ROUGHLY_PREFETCH(target + buckets.reach());
    }
  }
}

/// Searches breadth first for the shortest chain of moves that ends in a free slot, and only then makes them,
/// so a search that fails changes nothing. A shortest chain never meets a bucket twice, so none need be
/// marked.
template <bool InWord>
ROUGHLY_OUTLINE bool place_by_evicting(const CuckooBuckets buckets, std::byte* table,
                                       CuckooBuckets::Bucket first, std::uint64_t fingerprint) {
  constexpr std::size_t roots = 2;
  constexpr std::size_t search_limit = roots + (std::size_t{1024} * bucket_slots);
  // Entry `roots + 4 * n + slot` is where the fingerprint in that slot of entry n could move.
  std::array<CuckooBuckets::Bucket, search_limit> tree;
  tree[0] = first;
  tree[1] = buckets.other(first, fingerprint);

  std::size_t size = roots;
  std::size_t found = 0;
  for (std::size_t parent = 0; found == 0;) {
    if (size == search_limit) {
      return false;
    }
    // Two parents at a time and no early exit: the eight cache misses overlap, and there is one branch to
    // guess.
    std::uint32_t with_room = 0;
    ROUGHLY_UNROLL
    for (std::uint32_t side = 0; side < roots; ++side) {
      const CuckooBuckets::Bucket bucket = tree[parent + side];
      const CuckooBuckets::Slots held = buckets.slots_of<InWord>(table, bucket);
      ROUGHLY_UNROLL
      for (std::uint32_t slot = 0; slot < bucket_slots; ++slot) {
        const std::uint32_t child = (side * bucket_slots) + slot;
        const CuckooBuckets::Bucket target = tree[size + child] = buckets.other(bucket, held[slot]);
        with_room |= std::uint32_t{!buckets.is_full<InWord>(table, buckets.first_bit(target))} << child;
      }
    }
    found = with_room == 0 ? 0 : size + narrow<std::size_t>(std::countr_zero(with_room));
    parent += roots;
    size += roots * bucket_slots;
  }

  std::uint32_t free_slot = CuckooBuckets::used_in(buckets.slots_of<InWord>(table, tree[found]));
  while (found >= roots) {
    const std::size_t parent = (found - roots) / bucket_slots;
    const auto slot = narrow<std::uint32_t>((found - roots) % bucket_slots);
    buckets.set<InWord>(table, tree[found], free_slot, buckets.slots_of<InWord>(table, tree[parent])[slot]);
    found = parent;
    free_slot = slot;
  }
  buckets.set<InWord>(table, tree[found], free_slot, fingerprint);
  return true;
}

}  // namespace roughly::detail
