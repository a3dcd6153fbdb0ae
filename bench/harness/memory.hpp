// What the memory system allows, as sides to compare with. Each works on as many bytes as `size` has.
#pragma once

#include <vector>

#include "harness/compare.hpp"
#include "harness/lazy.hpp"

namespace bench {

/// memcpy into memory that is already mapped.
Side copying(const Lazy<Footprint>& size);

/// Allocation, memcpy and release, on ordinary pages and on huge ones.
std::vector<Side> allocating_and_copying(const Lazy<Footprint>& size);

/// The memory floor: one access to each of many random cache lines, prefetched far ahead, on huge pages
/// where the system has them.
Side reading_random_lines(const Lazy<Footprint>& size);
Side writing_random_lines(const Lazy<Footprint>& size);

}  // namespace bench
