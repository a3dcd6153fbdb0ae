#pragma once
// The guards of a TopK: hashed counters, each of which is at least the count of every key that maps to it and
// is not a candidate. No guard is above the floor, the count that a key must pass to become a candidate.
//
// The guards are stored as steps of a Window, which this class moves as the floor rises and fits to the
// weights.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/table_codec.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/simd/extremes.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/decay/rescaling.hpp"
#include "roughly/detail/top_k/tag.hpp"
#include "roughly/detail/top_k/window.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

/// All counts and weights here are stored ones.
template <class Allocator>
class Guards {
 public:
  static constexpr std::size_t per_candidate = 24;

  /// Allocates nothing, and leaves the guards inactive.
  Guards(std::size_t candidates, const Allocator& allocator)
      : cells_(candidates * per_candidate, allocator) {}
  Guards(const Guards& other, const Allocator& allocator)
      : cells_(other.cells_, allocator), status_(other.status_) {}

  /// The guards are not needed until the table of candidates has been full. Until then they all read as 0.
  [[nodiscard]] ROUGHLY_INLINE bool active() const noexcept { return status_.value.active; }
  [[nodiscard]] ROUGHLY_INLINE const Window& window() const noexcept { return status_.value.window; }
  [[nodiscard]] std::uint64_t floor() const noexcept { return window().floor(); }
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t step() const noexcept { return window().step(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return cells_.heap_bytes(); }

  /// Takes the memory that `activate` needs.
  void allocate() { cells_.writable(); }

  /// Frees the memory of guards that are inactive.
  void release() noexcept {
    ROUGHLY_ASSERT(!active());
    cells_.release();
  }

  void activate() noexcept {
    ROUGHLY_ASSERT(cells_.data() != nullptr);
    status_.value.active = true;
  }

  /// Makes the guards inactive again, and keeps their memory.
  void clear() noexcept {
    cells_.clear();
    status_ = {};
  }

  /// Returns the guard of the keys with this tag.
  [[nodiscard]] std::uint64_t of(Tag tag) const {
    return active() ? window().count_of(cells_.data()[index_for(tag, cells_.size())]) : 0;
  }

  /// Returns a function from a guard's index to its count. It goes on using the window as that is now.
  [[nodiscard]] auto reader() const {
    ROUGHLY_ASSERT(active());
    return [cells = cells_.data(), now = window()](std::size_t index)
               ROUGHLY_KERNEL { return now.count_of(cells[index]); };
  }

  /// Returns the mean of a sample of the guards. Keys are spread by their hashes, so this is about what a
  /// guard holds for other keys than any given one.
  [[nodiscard]] std::uint64_t typical() const {
    if (!active()) {
      return 0;
    }
    // A loop of a fixed length is vectorised at -O2.
    const auto mean_of_first = [cells = cells_.data()](auto count) {
      std::uint32_t sum = 0;
      for (std::size_t index = 0; index < count; ++index) {
        sum += cells[index];
      }
      return narrow_cast<Cell>(sum / count);
    };
    return window().count_of(cells_.size() < sample_size
                                 ? mean_of_first(cells_.size())
                                 : mean_of_first(std::integral_constant<std::size_t, sample_size>()));
  }

  /// Holds what adding to a guard needs, in a form that fits registers. It is valid until the floor changes.
  class View {
   public:
    View() = default;

    /// The guards must be active.
    ROUGHLY_INLINE explicit View(Guards& guards)
        : cells_(guards.cells_.data()),
          size_(guards.cells_.size()),
          highest_cell_(guards.window().highest_cell()) {}

    /// Adds steps to a key's guard, unless the key is a candidate or the guard would then pass the
    /// floor. Returns whether the key is counted in either place. It takes no branch on `is_candidate`.
    [[nodiscard]] ROUGHLY_INLINE bool try_add(Tag tag, std::uint64_t steps, bool is_candidate) const {
      Cell& cell = cells_[index_for(tag, size_)];
      const std::uint64_t sum = cell + (steps & (std::uint64_t{is_candidate} - 1));
      if (sum > highest_cell_) [[unlikely]] {
        return is_candidate;
      }
      cell = narrow_cast<Cell>(sum);
      return true;
    }

    ROUGHLY_INLINE void prefetch(Tag tag) const { ROUGHLY_PREFETCH(&cells_[index_for(tag, size_)]); }

   private:
    // GCC counts a span's constructor against the size that it is willing to inline.
    Cell* cells_ = nullptr;
    std::size_t size_ = 0;
    std::uint64_t highest_cell_ = 0;
  };

  /// Makes a guard at least `count`.
  void raise(Tag tag, std::uint64_t count) {
    ROUGHLY_ASSERT(active() && count <= floor());
    Cell& cell = cells_.present()[index_for(tag, cells_.size())];
    cell = max_of(cell, window().cell_for(count));
  }

  /// Raises the floor towards `count`, as far as the window reaches. Moving the window only to follow a heavy
  /// candidate would drag every guard up behind it.
  void raise_floor_towards(std::uint64_t count) {
    if (count > floor()) {
      status_.value.window.set_floor(max_of(floor(), min_of(count, window().top())));
    }
  }

  /// Call this for each key that `try_add` refused. It makes sure that the window reaches `count`, and fits
  /// the step to the key's weight.
  void make_room(std::uint64_t count, std::uint64_t weight) {
    std::uint32_t& cooldown = status_.value.cooldown;
    cooldown -= cooldown > 0 ? 1 : 0;
    if (step() > 1 || count > window().top()) [[unlikely]] {
      refit(count, weight);
    }
  }

  /// Activates the guards, and sets each to `count_at(index)`, which is at most `new_floor` and may read that
  /// same guard. The new window has the least shift that spans the guards, but at most `most_shift`.
  template <class CountAt>
  void assign(std::uint64_t new_floor, int most_shift, CountAt count_at) {
    const std::uint64_t lowest = lowest_in_sample(count_at);
    const int shift = min_of(Window::shift_to_span(new_floor - lowest), most_shift);
    const Window next = Window::below(new_floor, shift, lowest);
    dispatch([cells = cells_.overwritable(), base = next.base(), shift, count_at](auto) ROUGHLY_KERNEL {
      // This is Window::cell_for, in a form that vectorises.
      generate_each(cells, [&](std::size_t index) ROUGHLY_KERNEL {
        const std::uint64_t count = count_at(index);
        const std::uint64_t steps = count <= base ? 0 : ((count - base - 1) >> shift) + 1;
        return narrow_cast<Cell>(min_of<std::uint64_t>(steps, largest<Cell>));
      });
    });
    status_.value.window = next;
    activate();
  }

  /// Sets each guard to those of `a` and `b` added up. `new_floor` is at least the sum of their floors. The
  /// counts come from whole streams and not from single weights, so the step is free to be whatever spans
  /// them.
  void assign_sum(const Guards& a, const Guards& b, std::uint64_t new_floor) {
    if (!a.active() && !b.active()) {
      assign(new_floor, Window::max_shift, [](std::size_t) ROUGHLY_KERNEL { return std::uint64_t{0}; });
    } else if (!a.active() || !b.active()) {
      assign(new_floor, Window::max_shift, (a.active() ? a : b).reader());
    } else if (a.window().is_plain() && b.window().is_plain() && new_floor <= Window::steps_below_floor) {
      // In this usual case the cells can be added as they are, four times as many at once.
      dispatch([cells = cells_.overwritable(), in_a = a.cells_.data(), in_b = b.cells_.data()](auto)
                   ROUGHLY_KERNEL {
                     generate_each(cells, [&](std::size_t index) ROUGHLY_KERNEL {
                       return narrow_cast<Cell>(in_a[index] + in_b[index]);
                     });
                   });
      status_.value.window = Window(0, 1, new_floor);
      activate();
    } else {
      assign(new_floor, Window::max_shift,
             [in_a = a.reader(), in_b = b.reader()](std::size_t index) ROUGHLY_KERNEL {
               return in_a(index) +
                      min_of(in_b(index), ~in_a(index));  // Unlike saturating_add, this vectorises.
             });
    }
  }

  /// Passes every guard through the multiplier, which gives the counts `more_bits` more fraction bits.
  void rescale(decay::Multiplier& multiplier, int more_bits) {
    // A slow decay takes less than a step from most cells, and rounding them up would undo it. So the steps
    // themselves shrink, and the cells stay as they are.
    constexpr int slow_drift_bits = 11;
    const bool is_slow = more_bits == 0 && multiplier.factor().drift_bits() >= slow_drift_bits;
    if (is_slow && step() > 1 && floor() != largest<std::uint64_t>) {
      const std::uint64_t new_step = multiply_high(step(), multiplier.factor().numerator) + 1;
      status_.value.window = Window(multiplier(window().base()), new_step, multiplier(floor()));
    } else {
      // A step may become a smaller part of a whole count, but no larger one.
      assign(multiplier(floor()), max_of(window().shift() + more_bits, 0),
             [&multiplier, before = reader()](std::size_t index)
                 ROUGHLY_KERNEL { return multiplier(before(index)); });
    }
  }

  bool operator==(const Guards& other) const {
    return status_.value == other.status_.value && cells_ == other.cells_;
  }

  /// Writes all but the step, which only one of the saved forms has.
  void write_to(Writer& out) const {
    out.write(window().base());
    out.write(window().floor());
    out.write(status_.value.cooldown);
    write_table(out, cells_);
  }

  void read_from(Reader& in, std::uint64_t saved_step) {
    const auto base = in.read<std::uint64_t>();
    const auto saved_floor = in.read<std::uint64_t>();
    const auto cooldown = in.read<std::uint32_t>();
    in.require(saved_step >= 1 && saved_step <= std::uint64_t{1} << Window::max_shift, "the counters' step, ",
               saved_step, ", is out of range");
    in.require(base <= saved_floor && cooldown <= full_cooldown(), "the counters' levels are out of range");
    if (require_table<Cell>(in, cells_.size())) {
      status_.value = {.window = Window(base, saved_step, saved_floor), .cooldown = cooldown, .active = true};
      const std::span<Cell> cells = cells_.overwritable();
      in.read_array(cells);
      // Only the rounding of larger steps can take a cell past the floor.
      in.require(saved_step > 1 || highest_of<Cell>(cells) <= saved_floor - base,
                 "a counter is above the floor");
    }
  }

 private:
  /// A weight of 64 to 127 steps gains under 2% by rounding, and the window then spans some 500 of them.
  static constexpr int weight_bits = 7;

  /// Hashes pick the guards, so the first few are as good a sample as any.
  static constexpr std::size_t sample_size = 4 * per_candidate;

  struct Status {
    Window window;
    /// After the window has moved, this counts down the calls of `make_room` that pay for that.
    std::uint32_t cooldown = 0;
    bool active = false;

    bool operator==(const Status&) const = default;
  };

  [[nodiscard]] std::uint32_t full_cooldown() const {
    return narrow_cast<std::uint32_t>(cells_.size() / 256);
  }

  template <class CountAt>
  [[nodiscard]] std::uint64_t lowest_in_sample(const CountAt& count_at) const {
    std::uint64_t lowest = largest<std::uint64_t>;
    for (std::size_t index = 0; index < min_of(cells_.size(), sample_size); ++index) {
      lowest = min_of(lowest, count_at(index));
    }
    return lowest;
  }

  void refit(std::uint64_t count, std::uint64_t weight) {
    const int shift = window().shift();
    const int suitable_shift = max_of(narrow_cast<int>(std::bit_width(weight)) - weight_bits, 0);
    const bool has_just_moved = status_.value.cooldown > 0;
    // Any new window must reach the count, also one that is made only to have finer steps.
    const std::uint64_t new_floor = max_of(count, floor());
    if (count > window().top()) {
      // One light key among heavy ones must not cost the window more than half of its depth. A window that is
      // outgrown again at once is too small, whatever the weights suggest.
      const int change = has_just_moved && weight > step() ? 1 : -1;
      move_window(new_floor, max_of(suitable_shift, shift + change));
    } else if (suitable_shift < shift && !has_just_moved &&
               Window::shift_to_span(new_floor - lowest_in_sample(reader())) < shift) {
      // The weights have become light, and the guards are close enough to the floor for finer steps.
      move_window(new_floor, shift);
    }
  }

  void move_window(std::uint64_t new_floor, int most_shift) {
    assign(new_floor, most_shift, reader());
    status_.value.cooldown = full_cooldown();
  }

  Table<Cell, Allocator> cells_;
  ResetOnMove<Status> status_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
