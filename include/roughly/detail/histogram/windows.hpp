#pragma once
// The counters of a histogram that is past its first few dozen values.
//
// Each sign has a window: an array with a counter for every key of a range, where the values are dense. The
// cells outside the windows are in a sorted list, so an outlier costs one entry however far away it is. When
// inserts have missed the windows often enough to pay for it, the owner has them placed anew
// (placement.hpp).

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/histogram/placement.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram {

template <class Allocator>
class Windows {
 public:
  Windows(std::span<const Cell> cells, const WindowRules& rules, Purpose purpose, const Allocator& allocator)
      : windows_{place_window(cells, {~rules.keys.upper, ~rules.keys.lower}, purpose),
                 place_window(cells, rules.keys, purpose)},
        least_open_count_(rules.least_open_count),
        counters_(narrow_cast<std::size_t>(windows_[0].size + 1 + windows_[1].size), allocator),
        settled_(allocator),
        recent_(allocator),
        occupied_(cells.size()) {
    point_at_counters();
    settled_.reserve(static_cast<std::size_t>(
        std::count_if(cells.begin(), cells.end(), [this](const Cell& cell) { return !in_array(cell.key); })));
    for (const Cell& cell : cells) {
      if (std::uint64_t* const counter = in_array(cell.key)) {
        *counter = cell.count;
      } else {
        settled_.push_back(cell);
      }
    }
  }

  Windows(const Windows& other, const Allocator& allocator)
      : windows_(other.windows_),
        least_open_count_(other.least_open_count_),
        counters_(other.counters_, allocator),
        settled_(other.settled_, allocator),
        recent_(other.recent_, allocator),
        occupied_(other.occupied_),
        misses_(other.misses_) {
    point_at_counters();
  }

  Windows(const Windows&) = delete;
  Windows& operator=(const Windows&) = delete;
  ~Windows() = default;

  /// `sign` is -1 for the negative window and 0 for the positive one, whose `counters[-1]` counts the zeros.
  [[nodiscard]] ROUGHLY_INLINE const Window& window(std::int64_t sign) const {
    return windows_[static_cast<std::size_t>(sign + 1)];
  }

  /// A counter that is at least this may be raised directly, without `add`.
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t least_open_count() const { return least_open_count_; }

  /// The counter of a cell, or null if it has none yet.
  [[nodiscard]] std::uint64_t* find(Key key) {
    if (std::uint64_t* const counter = in_array(key)) {
      return counter;
    }
    for (Cells<Allocator>* const list : {&settled_, &recent_}) {
      const auto place = place_in(*list, key);
      if (place != list->end() && place->key == key) {
        return &place->count;
      }
    }
    return nullptr;
  }

  /// It allocates only for a cell that has no counter, and not even then after `reserve`.
  void add(const Cell& cell) {
    std::uint64_t* counter = in_array(cell.key);
    if (counter == nullptr) {
      ++misses_;
      counter = find(cell.key);
    }
    if (counter == nullptr) {
      counter = &recent_.insert(place_in(recent_, cell.key), Cell{.key = cell.key})->count;
    }
    occupied_ += *counter == 0 ? 1U : 0U;
    *counter += cell.count;
  }

  /// What adding some counts would take.
  struct Needs {
    std::size_t counters = 0;  ///< So many cells have no counter yet.
    std::size_t cells = 0;     ///< `occupied()` would rise by this.
  };

  /// Adds to `needs` what a run of consecutive keys would take.
  void count_needs(Key first, std::span<const std::uint64_t> counts, Needs& needs) {
    split_run(
        first, counts, [&](auto counters, auto added) { needs.cells += newly_occupied(counters, added); },
        [&](const Cell& cell) {
          const std::uint64_t* const counter = find(cell.key);
          needs.counters += counter == nullptr ? 1U : 0U;
          needs.cells += counter == nullptr || *counter == 0 ? 1U : 0U;
        });
  }

  /// Adds a run of consecutive keys, which may be one of its own. It allocates as `add` does.
  void add_run(Key first, std::span<const std::uint64_t> counts) {
    const auto add_to_window = [this](auto counters, auto added) {
      occupied_ += newly_occupied(counters, added);
      combine_lanes<std::uint64_t>(std::as_writable_bytes(counters), std::as_bytes(added),
                                   [](const auto& a, const auto& b) ROUGHLY_KERNEL { return a + b; });
    };
    split_run(first, counts, add_to_window, [this](const Cell& cell) { add(cell); });
  }

  /// Makes room for so many cells that have no counter.
  void reserve(std::size_t cells) {
    if (cells > recent_.capacity() - recent_.size()) {
      recent_.reserve(recent_.size() + max_of(cells, recent_.size()));
    }
  }

  /// Whether the misses have by now cost about as much as new windows would.
  [[nodiscard]] bool is_misplaced() const {
    return misses_ > 24 + ((counters_.size() + settled_.size()) / 8);
  }

  /// About how many cells a list may take one by one: the square root of those that would have to move.
  [[nodiscard]] std::size_t room_for_recent() const {
    return std::size_t{16} + (std::size_t{2} << (std::bit_width(settled_.size()) / 2));
  }

  /// Moves the recent cells among the settled ones, if they have become many.
  void settle() {
    if (recent_.size() < room_for_recent()) {
      return;
    }
    std::size_t unmoved = settled_.size();
    settled_.resize(unmoved + recent_.size());
    for (std::size_t place = settled_.size(); !recent_.empty();) {
      if (unmoved > 0 && settled_[unmoved - 1].key > recent_.back().key) {
        settled_[--place] = settled_[--unmoved];
      } else {
        settled_[--place] = recent_.back();
        recent_.pop_back();
      }
    }
  }

  /// Calls `visit(first key, counts)` for runs of consecutive keys, in order, until it returns false.
  template <class Visit>
  void for_each_run(Visit visit) const {
    auto settled = settled_.begin();
    auto recent = recent_.begin();
    const auto visit_listed_below = [&](Key end) {
      while (true) {
        const bool has_recent = recent != recent_.end() && recent->key < end;
        const bool has_settled = settled != settled_.end() && settled->key < end;
        if (!has_recent && !has_settled) {
          return true;
        }
        const Cell& cell =
            has_recent && (!has_settled || recent->key < settled->key) ? *recent++ : *settled++;
        if (!visit(cell.key, std::span(&cell.count, 1))) {
          return false;
        }
      }
    };
    for (const Window& run : {windows_[0], Window{.size = 1, .counters = zeros()}, windows_[1]}) {
      const std::span<const std::uint64_t> counts(run.counters, narrow_cast<std::size_t>(run.size));
      if (!counts.empty() && !(visit_listed_below(run.first) && visit(run.first, counts))) {
        return;
      }
    }
    visit_listed_below(largest<Key>);
  }

  /// Keeps the windows where they are, since the next values are likely to resemble the last.
  void clear() noexcept {
    std::fill(counters_.begin(), counters_.end(), 0);
    settled_.clear();
    recent_.clear();
    occupied_ = 0;
  }

  /// The number of occupied cells. It may be too low if `least_open_count()` is 0.
  [[nodiscard]] std::size_t occupied() const { return occupied_; }

  /// No more cells than this are occupied.
  [[nodiscard]] std::size_t counters() const { return counters_.size() + settled_.size() + recent_.size(); }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return (counters_.capacity() * sizeof(std::uint64_t)) +
           ((settled_.capacity() + recent_.capacity()) * sizeof(Cell));
  }

 private:
  static auto place_in(Cells<Allocator>& list, Key key) {
    return std::partition_point(list.begin(), list.end(), [key](const Cell& cell) { return cell.key < key; });
  }

  /// Calls `covered(counters, counts)` for the part of a long run that a window covers, and `other(cell)` for
  /// each occupied cell of the rest. The keys of a run have one sign.
  template <class Covered, class Other>
  void split_run(Key first, std::span<const std::uint64_t> counts, Covered covered, Other other) {
    const Window& side = window(first >> 63);
    const Key end = first + static_cast<Key>(counts.size());
    const Key low = max_of(first, side.first);
    const Key high = min_of(end, side.first + static_cast<Key>(side.size));
    const auto visit_cells = [&](Key from, Key to) {
      for (Key key = from; key < to; ++key) {
        if (const std::uint64_t count = counts[narrow_cast<std::size_t>(key - first)]; count != 0) {
          other(Cell{.key = key, .count = count});
        }
      }
    };
    if (high <= low + 1) {
      visit_cells(first, end);
      return;
    }
    const auto length = narrow_cast<std::size_t>(high - low);
    visit_cells(first, low);
    covered(std::span(side.counters + side.place_of(low), length),
            counts.subspan(narrow_cast<std::size_t>(low - first), length));
    visit_cells(high, end);
  }

  /// How many of the counters are 0 and would not stay so. It does not count where `occupied()` may be low.
  [[nodiscard]] std::size_t newly_occupied(std::span<const std::uint64_t> counters,
                                           std::span<const std::uint64_t> added) const {
    std::size_t cells = 0;
    for (std::size_t place = 0; least_open_count_ != 0 && place < counters.size(); ++place) {
      cells += std::size_t{counters[place] == 0} & std::size_t{added[place] != 0};
    }
    return cells;
  }

  void point_at_counters() {
    windows_[0].counters = counters_.data();
    windows_[1].counters = counters_.data() + windows_[0].size + 1;
  }

  [[nodiscard]] std::uint64_t* zeros() const { return windows_[1].counters - 1; }

  /// The counter of a cell that is not for the lists, or else null.
  [[nodiscard]] std::uint64_t* in_array(Key key) const {
    const Window& side = window(key >> 63);
    if (side.covers(key)) {
      return side.counters + side.place_of(key);
    }
    return key == 0 ? zeros() : nullptr;
  }

  std::array<Window, 2> windows_;
  std::uint64_t least_open_count_;
  /// The negative window's counters, then the count of zeros, then the positive window's counters.
  std::vector<std::uint64_t, Rebound<Allocator, std::uint64_t>> counters_;
  // The other cells are in two sorted lists. New ones go into the short one, where little has to move.
  Cells<Allocator> settled_;
  Cells<Allocator> recent_;
  std::size_t occupied_;
  std::size_t misses_ = 0;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram
