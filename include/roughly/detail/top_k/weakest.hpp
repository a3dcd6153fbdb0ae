#pragma once
// Finds the candidate with the lowest count. Counting a candidate is the common case, and must not pay for
// keeping a heap in order. So each node of this tree holds only a lower bound on the counts beneath it, which
// they are free to outgrow. A search follows the lowest bounds to a leaf. If that leaf's bound is out of
// date, the search mends the path and starts again.

#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/top_k/candidates.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

template <class Allocator>
class WeakestFinder {
 public:
  WeakestFinder(std::size_t slots, const Allocator& allocator)
      : bounds_(first_leaf(slots) + leaves(slots), allocator), first_leaf_(first_leaf(slots)) {}

  WeakestFinder(const WeakestFinder& other, const Allocator& allocator)
      : bounds_(other.bounds_, allocator), first_leaf_(other.first_leaf_) {}

  [[nodiscard]] std::size_t heap_bytes() const noexcept { return bounds_.heap_bytes(); }

  /// Frees the memory until the next `reset`.
  void release() noexcept { bounds_.release(); }

  /// Sets every bound to 0. Call it before the first search, and after any count has gone down. Only the
  /// first call allocates.
  void reset() {
    const std::span<std::uint64_t> bounds = bounds_.writable();
    for (std::size_t node = bounds.size(); node-- > 0;) {
      bounds[node] = node >= first_leaf_ ? 0 : lowest_child(node).value;
    }
  }

  /// Returns the first of the slots with the lowest count. Every slot must hold a candidate.
  Slot find(std::span<const Candidate> entries) {
    ROUGHLY_ASSERT(bounds_.data() != nullptr && leaves(entries.size()) == bounds_.size() - first_leaf_);
    const std::span<std::uint64_t> bounds = bounds_.present();
    while (true) {
      std::size_t node = 0;
      while (node < first_leaf_) {
        node = lowest_child(node).index;
      }
      const std::size_t first = (node - first_leaf_) * fan_out;
      const Lowest weakest =
          lowest(first, entries.size(), [&](std::size_t slot) { return entries[slot].upper; });
      if (weakest.value == bounds[node]) {
        return narrow_cast<Slot>(weakest.index);
      }
      bounds[node] = weakest.value;
      while (node > fan_out) {  // The root's own bound is never read.
        node = (node - 1) / fan_out;
        bounds[node] = lowest_child(node).value;
      }
    }
  }

 private:
  // The children of node n are 16n + 1 to 16n + 16, and a leaf stands for 16 slots.
  static constexpr std::size_t fan_out = 16;

  struct Lowest {
    std::uint64_t value = largest<std::uint64_t>;
    std::size_t index = 0;
  };

  static std::size_t leaves(std::size_t slots) { return (slots + fan_out - 1) / fan_out; }

  /// Returns the number of nodes above the leaves.
  static std::size_t first_leaf(std::size_t slots) {
    std::size_t first = 0;
    for (std::size_t reach = 1; reach < leaves(slots); reach *= fan_out) {
      first += reach;
    }
    return first;
  }

  /// Finds the lowest among up to `fan_out` values from `first` on, with no branch on their order.
  template <class Value>
  ROUGHLY_INLINE static Lowest lowest(std::size_t first, std::size_t end, Value value_at) {
    Lowest result{.index = first};
    for (std::size_t index = first; index < min_of(first + fan_out, end); ++index) {
      const std::uint64_t value = value_at(index);
      result.index = value < result.value ? index : result.index;
      result.value = min_of(value, result.value);
    }
    return result;
  }

  [[nodiscard]] Lowest lowest_child(std::size_t node) const {
    return lowest((node * fan_out) + 1, bounds_.size(),
                  [this](std::size_t child) { return bounds_.data()[child]; });
  }

  Table<std::uint64_t, Allocator> bounds_;
  std::size_t first_leaf_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
