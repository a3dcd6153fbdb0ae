#pragma once
// Walks along the chains of several bands at once, so that a row which is in many of them is read only once.
//
// A new row goes to the head of its chains, so their numbers fall along each. The walk keeps a cursor in
// every chain, visits the highest row that any points to, and moves on all the cursors that point to it.
// Erasing renumbers a row and so upsets that order. The walk still finds every row then, but may visit some
// again.

#include <array>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/compare.hpp"
#include "roughly/detail/min_hash_index/paged_rows.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

class Cursors {
 public:
  static constexpr std::size_t capacity = 256;
  /// A walk reads a row's links in vectors of up to so many, and ignores those beyond its chains.
  static constexpr std::size_t most_lanes = 8;

  /// Each of the `size` chains must then be given its `start`.
  explicit Cursors(std::size_t size) : size_(size) {
    ROUGHLY_ASSERT(size <= capacity);
    for (std::size_t lane = 0; lane < most_lanes; ++lane) {
      cursors_[size + lane] = 0;
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  void start(std::size_t chain, Row head) noexcept {
    cursors_[chain] = head + 1;
    highest_ = max_of(highest_, head + 1);
  }

  /// Calls `visit(row, its words)` for the rows of all chains, of which there is at least one. `fetch(row)`
  /// gives a row's words and prefetches them. Its successors in the chains start at the word `links`.
  template <class Isa, class Fetch, class Visit>
  ROUGHLY_INLINE void walk(Isa, std::size_t links, Fetch fetch, Visit visit) {
    ROUGHLY_ASSERT(highest_ != 0);
    using Rows = VecOf<Isa, Row, most_lanes>;
    const std::size_t size = size_;
    const std::uint32_t* next_words = fetch(highest_ - 1);
    for (Row highest = highest_; highest != 0;) {
      const Row row = highest - 1;
      const std::uint32_t* const words = next_words;
      const Rows current(highest);
      Rows highs;
      for (std::size_t at = 0; at < size; at += Rows::lanes) {
        const Rows before = Rows::load(&cursors_[at]);
        const Rows step = Rows::load(words + links + at) + Rows(1) - current;
        const Rows after = before + (step & where_equal(before, current));
        after.store(&cursors_[at]);
        highs = max_of(highs, after);
      }
      highest = fold_lanes(highs, [](const Rows& a, const Rows& b) ROUGHLY_KERNEL { return max_of(a, b); });
      // The next row is on its way from memory while this one is visited.
      next_words = highest == 0 ? words : fetch(highest - 1);
      visit(row, words);
    }
  }

 private:
  /// A cursor is its row's number plus 1. That turns `no_row` into 0, which is below every row.
  alignas(cache_line) std::array<Row, capacity + most_lanes> cursors_;
  std::size_t size_;
  Row highest_ = 0;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
