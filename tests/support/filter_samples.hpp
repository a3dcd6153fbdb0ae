// Small filters and count-min sketches in the forms that need version 2 of the format: split blocks, and rows
// that were folded by a factor that does not divide them.
#pragma once

#include <cstdint>

#include "roughly/bloom_filter.hpp"
#include "roughly/count_min_sketch.hpp"
#include "support/samples.hpp"

namespace support {

inline auto split_sample() {
  using Filter =
      roughly::BloomFilter<std::uint64_t, roughly::FastHash<std::uint64_t>, roughly::layout::Split>;
  return with_items(Filter({.capacity = 60, .false_positive_rate = 1e-5, .seed = 3}), 60);
}

inline auto folded_counts_sample() {
  using Sketch = roughly::CountMinSketch<std::uint64_t, roughly::Hash<std::uint64_t>, std::uint8_t>;
  Sketch sketch = with_items(Sketch({.width = 23, .depth = 3, .seed = 5}), 100);
  sketch.fold(3);
  return sketch;
}

}  // namespace support
