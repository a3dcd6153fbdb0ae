#pragma once
// Makes room for a fingerprint whose two buckets are full.

#include <array>
#include <cstddef>
#include <cstdint>

#include "roughly/core/platform.hpp"
#include "roughly/detail/cuckoo_buckets.hpp"

namespace roughly::detail {

/// Searches breadth first for the shortest chain of moves that ends in a free slot, and only then makes them,
/// so a search that fails changes nothing. A shortest chain never meets a bucket twice, so none need be
/// marked.
ROUGHLY_OUTLINE inline bool place_by_evicting(const CuckooBuckets buckets, std::byte* table,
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
    for (const std::size_t end = parent + 2; parent < end; ++parent) {
      ROUGHLY_UNROLL
      for (std::uint32_t slot = 0; slot < bucket_slots; ++slot, ++size) {
        tree[size] = buckets.other(tree[parent], buckets.get(table, tree[parent], slot));
        const bool has_room = buckets.get(table, tree[size], bucket_slots - 1) == 0;
        found = (found == 0 && has_room) ? size : found;
      }
    }
  }

  std::uint32_t free_slot = buckets.used(table, tree[found]);
  while (found >= roots) {
    const std::size_t parent = (found - roots) / bucket_slots;
    const auto slot = narrow<std::uint32_t>((found - roots) % bucket_slots);
    buckets.set(table, tree[found], free_slot, buckets.get(table, tree[parent], slot));
    found = parent;
    free_slot = slot;
  }
  buckets.set(table, tree[found], free_slot, fingerprint);
  return true;
}

}  // namespace roughly::detail
