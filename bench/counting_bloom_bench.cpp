// CountingBloomFilter at 1%, against the textbook filter.

#include <roughly/counting_bloom_filter.hpp>

#include "baselines/counting_bloom.hpp"
#include "harness/compare.hpp"
#include "harness/erasable_filter.hpp"
#include "harness/storage.hpp"

void bench::add_rows() {
  add_erasable_filter_rows<roughly::CountingBloomFilter, baseline::CountingBloom>({
      .program = "counting_bloom",
      .in_l2 = 120'000,
      .in_l3 = 2'000'000,
      .beyond_cache = 10'000'000,
      .in_l2_targets = {.one_key = 2, .batch = 3},
      .beyond_cache_targets = {.one_key = 2, .batch = 8},
      .merge_targets = near_memcpy,
  });
}
