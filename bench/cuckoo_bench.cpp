// CuckooFilter with 16-bit fingerprints, against the textbook filter.

#include <roughly/cuckoo_filter.hpp>

#include "baselines/cuckoo.hpp"
#include "harness/compare.hpp"
#include "harness/erasable_filter.hpp"

void bench::add_rows() {
  // Each size fills over 90% of a power of two of slots, where the baseline wastes the least memory. A merge
  // has to place every fingerprint again, so memcpy is no target for it.
  add_erasable_filter_rows<roughly::CuckooFilter, baseline::Cuckoo>({
      .program = "cuckoo",
      .in_l2 = 120'000,
      .in_l3 = 1'900'000,
      .beyond_cache = 15'600'000,
      .in_l2_targets = {.one_key = 2, .batch = 3},
      .beyond_cache_targets = {.one_key = 2, .batch = 6},
  });
}
