#pragma once
// The state of a SlidingWindow: a ring of sketches, called panes, with one for each period.
//
// Inserts go to the current pane, whose age is 0. Advancing makes every pane one period older, clears the
// oldest and makes that the current one, so nothing is allocated or copied. A question about the whole window
// is put to each pane, or to their merge.
//
// A ring may know the caller's number for its current period. Two such rings are brought to the later of
// their periods before they merge, so that each pane meets the one of its own period. The number tells the
// time and is not part of the contents, so clearing the ring or moving from it leaves it.
//
// The current pane is a member of its own. So an insert goes straight to it, and a ring that was moved from
// still has the shape of its sketch. Such a ring has no older panes, and takes them to be empty until it
// needs them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/access.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/composed/copies.hpp"
#include "roughly/detail/composed/full_precision.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::sliding_window {

inline constexpr std::uint64_t max_panes = std::uint64_t{1} << 20;

/// This bit of the saved number of panes says that a period follows. Version 1 refuses it as too many panes.
inline constexpr std::uint32_t period_follows = std::uint32_t{1} << 31;

/// A name such as "Window<HyperLogLog>". It is short so that the envelope has room for it.
template <class Sketch>
inline constexpr auto kind_name = [] {
  constexpr std::string_view opening = "Window<";
  constexpr std::string_view inner = composed::kind_of<Sketch>();
  std::array<char, opening.size() + inner.size() + 1> name{};
  std::copy(inner.begin(), inner.end(), std::copy(opening.begin(), opening.end(), name.begin()));
  name.back() = '>';
  return name;
}();

/// Whether two loaded panes could merge if they were empty. A few bytes can describe a large sketch, so the
/// library's own are compared without copying or merging them.
template <class Sketch>
bool have_one_shape([[maybe_unused]] const Sketch& a, [[maybe_unused]] const Sketch& b) {
  if constexpr (requires {
                  requires composed::LibrarySketch<Sketch> && HasHasher<Sketch>;
                  requires ComparableState<composed::StateOf<Sketch>>;
                }) {
    return Access::keys(a).mismatch(Access::keys(b)).empty() &&
           Access::state(a).mismatch(Access::state(b)).empty();
  } else if constexpr (composed::Composed<Sketch> && requires { a.current(), a.panes(); }) {
    return a.panes() == b.panes() && sliding_window::have_one_shape(a.current(), b.current());
  } else if constexpr (composed::HasTryMerge<Sketch>) {
    const composed::Clearer<Sketch> clear(a);
    return composed::empty_like(a, clear).try_merge(composed::empty_like(b, clear));
  } else {
    return true;
  }
}

template <class Sketch>
class State {
  using Allocator = composed::AllocatorOf<Sketch>;

 public:
  using Pane = Sketch;

  /// Makes no older panes yet.
  State(Sketch current, std::size_t size)
      : current_(std::move(current)), older_(allocator()), size_(size), clear_(current_) {}

  State(const State& other, const Allocator& allocator)
      : current_(composed::copy_with(other.current_, allocator)),
        older_(allocator),
        newest_(other.newest_),
        size_(other.size_),
        period_(other.period_),
        clear_(other.clear_) {
    older_.reserve(other.older_.size());
    for (const Slot& slot : other.older_) {
      older_.push_back({composed::copy_with(slot.pane, allocator)});
    }
  }

  [[nodiscard]] Allocator allocator() const { return composed::allocator_of(current_); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] ROUGHLY_INLINE Sketch& current() noexcept { return current_; }

  [[nodiscard]] std::optional<std::uint64_t> period() const noexcept { return period_; }

  /// The number of panes that exist. Only ages below it may be indexed.
  [[nodiscard]] std::size_t present() const noexcept { return 1 + older_.size(); }

  const Sketch& operator[](std::size_t age) const noexcept {
    return age == 0 ? current_ : older_[slot_of(age)].pane;
  }
  Sketch& operator[](std::size_t age) noexcept { return age == 0 ? current_ : older_[slot_of(age)].pane; }

  /// Returns a copy of the pane of any age below `size()`.
  [[nodiscard]] Sketch copy_of(std::size_t age) const {
    return age < present() ? composed::copy_of((*this)[age]) : composed::empty_like(current_, clear_);
  }

  /// Returns the merge of the `count` newest panes.
  [[nodiscard]] Sketch merged(std::size_t count) const {
    Sketch all = copy_of(0);
    for (std::size_t age = 1; age < min_of(count, present()); ++age) {
      all.merge((*this)[age]);
    }
    return all;
  }

  /// Returns the merge of all panes, unless `try_merge` refuses one or the sketch lacks that call.
  [[nodiscard]] std::optional<Sketch> merged_if_possible() const {
    if constexpr (composed::HasTryMerge<Sketch>) {
      Sketch all = copy_of(0);
      for (std::size_t age = 1; age < present(); ++age) {
        if (!all.try_merge((*this)[age])) {
          return std::nullopt;
        }
      }
      return all;
    } else {
      return std::nullopt;
    }
  }

  [[nodiscard]] bool empty() const {
    return current_.empty() &&
           std::all_of(older_.begin(), older_.end(), [](const Slot& slot) { return slot.pane.empty(); });
  }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    std::size_t bytes = older_.capacity() * sizeof(Slot);
    for (std::size_t age = 0; age < present(); ++age) {
      bytes += (*this)[age].memory_bytes() - sizeof(Sketch);
    }
    return bytes;
  }

  [[nodiscard]] bool equals(const State& other) const {
    bool equal = size_ == other.size_ && period_ == other.period_;
    for (std::size_t age = 0; equal && age < size_; ++age) {
      const bool both_exist = age < present() && age < other.present();
      equal = both_exist ? (*this)[age] == other[age] : copy_of(age) == other.copy_of(age);
    }
    return equal;
  }

  /// Makes the panes that are missing.
  void complete() {
    if (present() < size_) {
      older_.reserve(size_ - 1);
      const Sketch blank = composed::empty_like(current_, clear_);
      while (present() < size_) {
        older_.push_back({composed::copy_of(blank)});
      }
    }
  }

  /// Takes at most one turn of the ring, however many the steps. The period must have room for them.
  void advance(std::uint64_t steps) {
    ROUGHLY_ASSERT(steps <= largest<std::uint64_t> - period_.value_or(0));
    complete();
    for (std::uint64_t step = 0; step < steps && step < size_; ++step) {
      if (!older_.empty()) {
        newest_.value = slot_of(older_.size());
        std::swap(current_, older_[newest_.value].pane);
      }
      clear_(current_);
    }
    if (period_) {
      *period_ += steps;
    }
  }

  void advance_to(std::uint64_t period) {
    if (!period_) {
      period_ = period;
    } else if (period > *period_) {
      advance(period - *period_);
    }
  }

  /// Returns the pane of any age below `size()`, which is made if it is missing.
  Sketch& pane_to_change(std::size_t age) {
    if (age >= present()) {
      complete();
    }
    return (*this)[age];
  }

  /// Calls `merge_pane(ours, theirs)` for the panes that belong together, until it returns false. A failure
  /// leaves the ring half merged, so call this on a copy.
  template <class MergePane>
  bool merge(const State& other, MergePane merge_pane) {
    ROUGHLY_ASSERT(size_ == other.size_);
    complete();
    if (other.period_) {
      advance_to(*other.period_);
    }
    const std::uint64_t lag = period_ && other.period_ ? *period_ - *other.period_ : 0;
    if (lag >= size_) {
      // All of the other's panes are too old, but one of another shape must still be refused.
      Sketch trial = composed::empty_like(current_, clear_);
      return merge_pane(trial, composed::empty_like(other.current_, other.clear_));
    }
    const auto shift = narrow_cast<std::size_t>(lag);
    for (std::size_t age = 0; age < min_of(other.present(), size_ - shift); ++age) {
      if (!merge_pane((*this)[age + shift], other[age])) {
        return false;
      }
    }
    return true;
  }

  void clear() {
    for (std::size_t age = 0; age < present(); ++age) {
      clear_((*this)[age]);
    }
  }

  void shrink_to_fit() {
    for (std::size_t age = 0; age < present(); ++age) {
      (*this)[age].shrink_to_fit();
    }
  }

  /// Makes `clear` leave each pane at least as precise as it leaves `model`.
  void raise_full_precision(const Sketch& model) {
    for (std::size_t age = 0; age < present(); ++age) {
      composed::FullPrecision<Sketch>::raise((*this)[age], model);
    }
  }

  void write_to(Writer& out) const {
    out.write(narrow_cast<std::uint32_t>(size_) | (period_ ? period_follows : 0U));
    if (period_) {
      out.require_version(2);
      out.write(*period_);
    }
    for (std::size_t age = 0; age < size_; ++age) {
      if (age < present()) {
        (*this)[age].write_to(out);
      } else {
        copy_of(age).write_to(out);
      }
    }
  }

  /// Merges may have lowered the precision of some panes. The others show what all are to return to.
  template <class... Context>
  static Result<State> read_from(Reader& in, const Context&... context) {
    const auto size_and_flag = in.read<std::uint32_t>();
    const std::uint32_t size = size_and_flag & ~period_follows;
    in.require(size >= 1 && size <= max_panes, "the number of panes, ", size, ", is out of range");
    const bool has_period = size != size_and_flag;
    const std::uint64_t period = has_period ? in.read<std::uint64_t>() : 0;
    Result<Sketch> current = Sketch::read_from(in, context...);
    if (!current || !in.ok()) {
      return in.error();
    }
    State ring(std::move(current).value(), size);
    if (has_period) {
      ring.period_ = period;
    }
    while (ring.present() < size) {
      Result<Sketch> pane = Sketch::read_from(in, context...);
      if (!pane || !in.require(sliding_window::have_one_shape(ring[ring.present() - 1], *pane), "pane ",
                               ring.present(), " does not merge with pane 0")) {
        return in.error();
      }
      composed::FullPrecision<Sketch>::raise(ring.current_, *pane);
      ring.older_.push_back({std::move(pane).value()});
    }
    ring.older_.shrink_to_fit();
    ring.raise_full_precision(ring.current_);
    return ring;
  }

 private:
  /// Hides the sketch's `allocator_type`, for which std::pmr would look for constructors that it lacks.
  struct Slot {
    Sketch pane;
  };

  [[nodiscard]] std::size_t slot_of(std::size_t age) const noexcept {
    ROUGHLY_ASSERT(age >= 1 && age < present());
    const std::size_t slot = newest_.value + age - 1;
    return slot < older_.size() ? slot : slot - older_.size();
  }

  Sketch current_;
  std::vector<Slot, Rebound<Allocator, Slot>> older_;
  ResetOnMove<std::size_t> newest_;  ///< This slot has the pane of age 1.
  std::size_t size_;
  std::optional<std::uint64_t> period_;
  ROUGHLY_NO_UNIQUE_ADDRESS composed::Clearer<Sketch> clear_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::sliding_window
