#pragma once
// Finds the number that has a given rank in a KllSketch, without merging the levels.
//
// Each level is a sorted run. The middle item of the heaviest run is a pivot, and a binary search in every
// run gives its rank. That rules out all items on one side of it, and the search goes on among the rest.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/assert.hpp"
#include "roughly/detail/kll/view.hpp"
#include "roughly/detail/quantiles/scratch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll {

/// It sorts a copy of the unsorted levels, and reads the others where they are. It is valid until the sketch
/// changes.
template <class Items>
class Selector {
  using Key = typename Items::Cell;

 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  explicit Selector(const View<Items>& view)
      : copies_(unsorted_count(view.levels) + Items::spare_cells(0), {}) {
    Key* spare = copies_.elements().data();
    view.levels.for_each([&](int level, std::size_t first, std::size_t size) {
      if (size == 0) {
        return;
      }
      const Key* keys = view.cells.data() + first;
      if (!view.levels.is_sorted(level)) {
        const std::span<Key> copy(spare, size);
        spare = std::copy_n(keys, size, spare);
        Items::sort(copy, spare);
        keys = copy.data();
      }
      runs_[run_count_++] = {.first = keys, .size = size, .level = level};
    });
  }

  /// The first item whose weight, with that of all before it, reaches `rank`. That is from 1 to the total.
  [[nodiscard]] Key at_rank(std::uint64_t rank) const {
    ROUGHLY_ASSERT(run_count_ > 0);
    return run_count_ == 1 ? runs_[0].at_rank(rank) : search(rank);
  }

 private:
  struct Run {
    const Key* first;
    std::size_t size;
    int level;

    [[nodiscard]] std::uint64_t weight() const { return std::uint64_t{size} << level; }
    [[nodiscard]] Key at_rank(std::uint64_t rank) const { return first[(rank - 1) >> level]; }

    /// A binary search without branches. The run is not empty.
    [[nodiscard]] ROUGHLY_INLINE std::size_t count_at_most(Key limit) const {
      const Key* base = first;
      for (std::size_t count = size; count > 1; count -= count / 2) {
        base = base[count / 2] <= limit ? base + (count / 2) : base;
      }
      return narrow_cast<std::size_t>(base - first) + (*base <= limit ? 1 : 0);
    }
  };

  static std::size_t unsorted_count(const Levels& levels) {
    std::size_t count = 0;
    for (int level = 0; level < levels.unsorted; ++level) {
      count += levels.size(level);
    }
    return count;
  }

  [[nodiscard]] Key search(std::uint64_t rank) const {
    std::array<Run, max_height> room;
    std::array<std::size_t, max_height> counts;
    std::span<Run> runs(room.data(), std::copy_n(runs_.data(), run_count_, room.data()));
    Key enough{};  // The least pivot so far that reached the rank.
    while (!runs.empty()) {
      const auto is_lighter = [](const Run& a, const Run& b) { return a.weight() < b.weight(); };
      const Run& heaviest = *std::max_element(runs.begin(), runs.end(), is_lighter);
      const Key pivot = heaviest.first[heaviest.size / 2];
      std::uint64_t weight = 0;
      for (std::size_t i = 0; i < runs.size(); ++i) {
        counts[i] = runs[i].count_at_most(pivot);
        weight += std::uint64_t{counts[i]} << runs[i].level;
      }
      const bool reaches = weight >= rank;
      enough = reaches ? pivot : enough;
      rank -= reaches ? 0 : weight;
      std::size_t kept = 0;
      for (std::size_t i = 0; i < runs.size(); ++i) {
        const Run rest = reaches ? below(runs[i], counts[i], pivot) : above(runs[i], counts[i]);
        runs[kept] = rest;
        kept += rest.size > 0 ? 1 : 0;
      }
      runs = runs.first(kept);
    }
    return enough;
  }

  /// The items of a run that are below the pivot, given how many are at most the pivot.
  ROUGHLY_INLINE static Run below(Run run, std::size_t count, Key pivot) {
    run.size = count;
    while (run.size > 0 && run.first[run.size - 1] == pivot) {
      --run.size;
    }
    return run;
  }

  ROUGHLY_INLINE static Run above(const Run& run, std::size_t count) {
    return {.first = run.first + count, .size = run.size - count, .level = run.level};
  }

  /// The stack has room for a full level 0 at the default `k`.
  quantiles::Scratch<Key, 1024, DefaultAllocator> copies_;
  std::array<Run, max_height> runs_;
  std::size_t run_count_ = 0;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll
