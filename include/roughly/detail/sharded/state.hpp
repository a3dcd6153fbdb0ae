#pragma once
// The state of a Sharded: several sketches of one shape, called shards, each behind a light lock.
//
// A writer locks one shard and inserts there. A reader merges all of them, which gives the sketch of all the
// inserts, whichever shard each went to.
//
// A thread keeps to the shard that it used last, and moves on only when that is busy. So nothing is
// registered for a thread, threads that run at once end up on different shards, and a shard's sketch is made
// only when it is needed. The first shard is a member and always has a sketch, so a Sharded that was moved
// from works, with that one shard.
//
// Shards that are windows always stand at the same period, and so does the blank from which later ones are
// made. Whatever moves their time holds all the locks, and waits for any snapshot that is part way through.

#include <array>
#include <cstddef>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/composed/copies.hpp"
#include "roughly/detail/composed/full_precision.hpp"
#include "roughly/detail/sharded/lock.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::sharded {

/// The shard that this thread used last, in any Sharded. It is only a hint, so they can share it.
inline thread_local std::size_t last_shard = 0;

template <class Sketch>
class State {
  using Allocator = composed::AllocatorOf<Sketch>;

 public:
  /// The first shard keeps the contents of `first`.
  State(Sketch first, std::size_t count) : State(composed::Clearer<Sketch>(first), std::move(first), count) {}

  State(const State& other, const Allocator& allocator)
      : State(other.clear_, composed::copy_with(other.snapshot(), allocator), other.size()) {}

  State(State&& other) noexcept
      : others_(std::move(other.others_)), clear_(other.clear_), blank_(std::move(other.blank_)) {
    first_.sketch.emplace(std::move(other.first()));
  }

  [[nodiscard]] Allocator allocator() const { return Allocator(others_.get_allocator()); }
  [[nodiscard]] std::size_t size() const noexcept { return 1 + others_.size(); }

  /// An empty sketch of the shards' shape, which any thread may read without a lock unless it is a window.
  [[nodiscard]] const Sketch& blank() const noexcept { return blank_; }

  /// Calls `change(sketch, args...)` on a shard that no other thread is using.
  template <class Change, class... Args>
  ROUGHLY_INLINE auto call(Change change, Args&... args) {
    const std::size_t index = last_shard;
    Shard* shard = index != 0 && index < size() ? &others_[index - 1] : &first_;
    if (!shard->lock.try_lock()) [[unlikely]] {
      shard = &lock_another();
    }
    const std::lock_guard held(shard->lock, std::adopt_lock);
    return change(shard->sketch ? *shard->sketch : make_sketch(*shard), args...);
  }

  [[nodiscard]] Sketch snapshot() const {
    std::unique_lock time_held(time_lock_, std::defer_lock);
    if constexpr (composed::Windowed<Sketch>) {
      time_held.lock();
    }
    std::unique_lock first_held(first_.lock);
    Sketch all = composed::copy_of(first());
    first_held.unlock();
    for (const Shard& shard : others_) {
      const std::lock_guard held(shard.lock);
      if (shard.sketch) {
        all.merge(*shard.sketch);
      }
    }
    return all;
  }

  /// Returns `question(sketch)` of the first shard.
  template <class Question>
  [[nodiscard]] auto ask_first(Question question) const {
    const std::lock_guard held(first_.lock);
    return question(first());
  }

  /// Returns `question(blank())`. Any shard's lock keeps a window from advancing meanwhile.
  template <class Question>
  auto ask_blank(Question question) const {
    std::unique_lock held(first_.lock, std::defer_lock);
    if constexpr (composed::Windowed<Sketch>) {
      held.lock();
    }
    return question(blank_);
  }

  /// Calls `advance(window)` on every shard in one step. If it throws, it must do so for the first.
  template <class Advance>
  void advance_all(Advance advance) {
    const std::lock_guard time_held(time_lock_);
    const std::lock_guard held(*this);
    make_missing_panes();
    for_each_window(advance);
  }

  /// Calls `merge(sketch)` on a shard, to add `other` to it, and returns whether that succeeded. A window may
  /// bring a later period, to which all shards then advance.
  template <class Merge>
  bool merge([[maybe_unused]] const Sketch& other, Merge merge) {
    if constexpr (composed::Windowed<Sketch>) {
      if (other.has_period()) {
        const std::lock_guard time_held(time_lock_);
        const std::lock_guard held(*this);
        make_missing_panes();
        if (!merge(first())) {
          return false;
        }
        for_each_window([period = first().period()](Sketch& window) { window.advance_to(period); });
        return true;
      }
    }
    return call(merge);
  }

  /// Clears no shard until all are merged, so that a failure loses nothing.
  Sketch take() {
    const std::lock_guard held(*this);
    Sketch all = composed::copy_of(first());
    for (const Shard& shard : others_) {
      if (shard.sketch) {
        all.merge(*shard.sketch);
      }
    }
    clear_all();
    return all;
  }

  void clear() {
    const std::lock_guard held(*this);
    clear_all();
  }

  void shrink_to_fit() {
    for_each(*this, [](Sketch& sketch) { sketch.shrink_to_fit(); });
  }

  [[nodiscard]] bool empty() const {
    bool all_empty = true;
    for_each(*this, [&](const Sketch& sketch) { all_empty = all_empty && sketch.empty(); });
    return all_empty;
  }

  /// Makes `clear` leave each shard at least as precise as it leaves `model`. No other thread may be at work.
  void raise_full_precision(const Sketch& model) {
    for_each(*this, [&](Sketch& sketch) { composed::FullPrecision<Sketch>::raise(sketch, model); });
    composed::FullPrecision<Sketch>::raise(blank_, model);
    clear_(blank_);
  }

  [[nodiscard]] std::size_t heap_bytes() const {
    std::size_t bytes = others_.capacity() * sizeof(Shard);
    bytes += ask_blank([](const Sketch& blank) { return blank.memory_bytes() - sizeof(Sketch); });
    for_each(*this, [&](const Sketch& sketch) { bytes += sketch.memory_bytes() - sizeof(Sketch); });
    return bytes;
  }

  /// Locks all shards, always in the same order, so that two readers cannot wait for each other.
  void lock() {
    for (std::size_t index = 0; index < size(); ++index) {
      at(*this, index).lock.lock();
    }
  }

  void unlock() noexcept {
    for (std::size_t index = 0; index < size(); ++index) {
      at(*this, index).lock.unlock();
    }
  }

 private:
  struct Shard {
    mutable Lock lock;
    std::optional<Sketch> sketch;
    /// Keeps neighbours off each other's pair of cache lines, also with an allocator that ignores alignas.
    std::array<std::byte, 2 * cache_line> padding{};
  };

  State(const composed::Clearer<Sketch>& clear, Sketch&& first, std::size_t count)
      : others_(count - 1, composed::allocator_of(first)),
        clear_(clear),
        blank_(composed::empty_like(first, clear)) {
    ROUGHLY_ASSERT(count >= 1);
    if constexpr (composed::LibrarySketch<Sketch>) {
      // An empty filter is as large as a full one, but a state that was moved from has only its shape.
      [[maybe_unused]] const auto memory = std::move(Access::state(blank_));
    }
    first_.sketch.emplace(std::move(first));
  }

  /// Calls `visit(sketch)` on each shard that has one, locking one at a time.
  template <class Self, class Visit>
  static void for_each(Self& self, Visit visit) {
    for (std::size_t index = 0; index < self.size(); ++index) {
      auto& shard = at(self, index);
      const std::lock_guard held(shard.lock);
      if (shard.sketch) {
        visit(*shard.sketch);
      }
    }
  }

  template <class Self>
  static auto& at(Self& self, std::size_t index) noexcept {
    return index == 0 ? self.first_ : self.others_[index - 1];
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access)
  Sketch& first() noexcept { return *first_.sketch; }
  [[nodiscard]] const Sketch& first() const noexcept { return *first_.sketch; }
  // NOLINTEND(bugprone-unchecked-optional-access)

  /// Locks the lowest free shard, since low ones are the likeliest to exist. If all are busy, waits for the
  /// next.
  ROUGHLY_OUTLINE Shard& lock_another() {
    for (std::size_t index = 0; index < size(); ++index) {
      if (index != last_shard && at(*this, index).lock.try_lock()) {
        last_shard = index;
        return at(*this, index);
      }
    }
    last_shard = (last_shard + 1) % size();
    Shard& shard = at(*this, last_shard);
    shard.lock.lock();
    return shard;
  }

  ROUGHLY_OUTLINE Sketch& make_sketch(Shard& shard) {
    return shard.sketch.emplace(composed::copy_of(blank_));
  }

  /// The caller holds all the locks.
  void clear_all() {
    for (std::size_t index = 0; index < size(); ++index) {
      if (auto& sketch = at(*this, index).sketch) {
        clear_(*sketch);
      }
    }
  }

  /// Visits the shards and the blank. The caller holds all the locks.
  template <class Visit>
  void for_each_window(Visit visit) {
    for (std::size_t index = 0; index < size(); ++index) {
      if (auto& window = at(*this, index).sketch) {
        visit(*window);
      }
    }
    visit(blank_);
  }

  /// A window that was moved from allocates its panes when it next advances. Doing that first, with no step,
  /// keeps a failure from leaving the shards at different periods.
  void make_missing_panes() {
    for_each_window([](Sketch& window) { window.advance(0); });
  }

  Shard first_;
  std::vector<Shard, Rebound<Allocator, Shard>> others_;
  ROUGHLY_NO_UNIQUE_ADDRESS composed::Clearer<Sketch> clear_;
  Sketch blank_;
  mutable Lock time_lock_;  ///< Only windows use it. It is taken before any shard's lock.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::sharded
