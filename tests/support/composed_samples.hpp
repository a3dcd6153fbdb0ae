// Small values of the types that are built on the eight structures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "roughly/min_hash_index.hpp"
#include "roughly/scalable_bloom_filter.hpp"
#include "roughly/sliding_window.hpp"
#include "support/keys.hpp"
#include "support/samples.hpp"

namespace support {

/// The MinHash, as `index` takes it, of `count` numbers from `first`.
template <class Index>
auto set_for(const Index& index, std::uint64_t first, std::size_t count) {
  auto set = index.make_min_hash();
  for (const std::uint64_t key : numbers(count, first)) {
    set.insert(key);
  }
  return set;
}

/// Three layers, of which the last was cut down to fit.
inline auto scalable_sample() {
  return with_items(roughly::ScalableBloomFilter<Key>({.initial_capacity = 64, .max_bytes = 1500, .seed = 4}),
                    200);
}

/// Advanced more often than it has panes.
template <class Sketch>
auto window_sample(const Sketch& prototype) {
  roughly::SlidingWindow<Sketch> window(prototype, 3);
  for (std::uint64_t period = 1; period <= 5; ++period) {
    window.advance();
    window = with_items(window, 4 * period);
  }
  return window;
}

/// Has an empty set, two equal ones, and a gap that an erase has filled.
inline auto index_sample() {
  roughly::MinHashIndex<Key, std::string> index({.threshold = 0.6, .size = 12, .seed = 5});
  index.insert("erased", set_for(index, 100, 10));
  index.insert("", set_for(index, 0, 0));
  index.insert("twin", set_for(index, 0, 30));
  index.insert("other twin", set_for(index, 0, 30));
  index.insert("near", set_for(index, 3, 30));
  index.erase("erased");
  return index;
}

}  // namespace support
