#pragma once

#include <cstddef>

#include "harness/input.hpp"
#include "harness/lazy.hpp"
#include "harness/subject.hpp"

namespace bench {

/// Gives a maker of the largest `with_capacity(capacity)` that still fits in `bytes` after the input, with
/// a capacity of at least `min_of`. The search runs once, on first use.
template <class Key, class WithCapacity>
auto largest_within(std::size_t bytes, const Input<Key>& input, std::size_t least,
                    WithCapacity with_capacity) {
  const Lazy<std::size_t> capacity([=] {
    std::size_t fits = least;
    std::size_t too_large = bytes / sizeof(Key);
    while (fits + 1 < too_large) {
      const std::size_t middle = (fits + too_large) / 2;
      const bool within = filled_with(with_capacity(middle), input.window()).memory_bytes() <= bytes;
      (within ? fits : too_large) = middle;
    }
    return fits;
  });
  return [=] { return with_capacity(*capacity); };
}

}  // namespace bench
