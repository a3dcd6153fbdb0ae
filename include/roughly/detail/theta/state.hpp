#pragma once
// The state of a ThetaSketch (Dasgupta, Lang, Rhodes and Thaler, 2016), which builds on the "k minimum
// values" of Beyer and others, 2007. The form with a fixed share is the FracMinHash of Irber and others,
// 2022.
//
// A sketch is a threshold, theta, and every distinct hash below it. Those are its entries, and they are a
// uniform sample of the keys, so the count of keys is about the count of entries over theta's share of the
// range. When an entry makes one more than `size`, the largest is removed and becomes theta. So the state
// depends only on the set of keys, and once the set is large, nearly every key is turned away by one
// comparison.
//
// Sketches with one seed sample the same keys. A set operation therefore takes the lower theta, and does that
// operation on the entries below it, which gives a sample of the result.
//
// A sketch of a fixed share lowers theta to that share at its first key. Until then its theta is the highest,
// like any empty sketch's, which tells it from one that has seen keys and sampled none.
//
// entries.hpp holds the entries, in a list or in ordered_table.hpp. set_operations.hpp combines them, and
// codec.hpp saves them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "roughly/core/batch/hash_batch.hpp"
#include "roughly/core/simd/sort.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/theta/codec.hpp"
#include "roughly/detail/theta/entries.hpp"
#include "roughly/detail/theta/entries_below.hpp"
#include "roughly/detail/theta/ratio.hpp"
#include "roughly/detail/theta/set_operations.hpp"
#include "roughly/detail/theta/sizing.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta {

/// All of the state but its copying and assignment, which AllocatorAware adds.
template <class Allocator>
class Parts {
 public:
  static constexpr std::string_view kind = "ThetaSketch";

  /// An empty sketch, which has no memory.
  Parts(Sizing sizing, const Allocator& allocator) : entries_(sizing, allocator) {}

  /// The sketch of a list of all the entries below its theta. It keeps what the sizing allows of them.
  explicit Parts(Entries<Allocator> list) : entries_(std::move(list)) { entries_.cut_to_sizing(); }

  Parts(const Parts& other, const Allocator& allocator) : entries_(other.entries_, allocator) {}

  ROUGHLY_INLINE void insert(std::uint64_t hash) {
    if (entry_of(hash) < entries_.gate()) [[unlikely]] {
      add(entry_of(hash));
    }
  }

  /// If an allocation fails, the sketch has a prefix of the batch.
  void insert(const HashBatch& batch) {
    std::size_t done = 0;
    if (batch.size <= short_list && entries_.is_new_with_room_for(batch.size)) {
      std::array<std::uint64_t, 2 * chunk_size> passed;
      start_list(passed.data(), min_of(entries_below(batch, max_theta, passed.data()), batch.size));
      return;
    }
    if (empty() && sizing().is_share()) {
      insert(batch[done++]);  // The first key lowers theta to the share, so that few of the others pass.
    } else if (empty() && size() > 2 * short_list && batch.size / 2 >= size()) {
      done = try_shortcut(batch);
    }
    add_batch(batch.slice(done, batch.size));
  }

  /// Sketches of any sizes can be combined.
  [[nodiscard]] std::string mismatch(const Parts& /*other*/) const { return {}; }

  void merge(const Parts& other) {
    // When many sketches are merged into one, each of the later ones has few entries that are low enough.
    constexpr std::size_t cost_of_insert = 4;  // As a multiple of an entry's cost in `united`.
    if (count() > short_list && sizing() <= other.sizing() && theta() <= other.theta()) {
      const std::span<const std::uint64_t> theirs = other.entries_.slots_below(theta());
      if (theirs.size() <= count() / cost_of_insert) {
        if (!theirs.empty()) {
          reserve(count() + theirs.size());  // After this, nothing can fail.
          add_all(theirs);
        }
        return;
      }
    }
    replace_with(united(other));
  }

  /// This and the next two give a list, in memory from this sketch's allocator.
  [[nodiscard]] Parts united(const Parts& other) const {
    const Limits both = limits_with(other);
    const auto write = [&](std::span<std::uint64_t> out) {
      return write_union(sample_below(both.theta), other.sample_below(both.theta), out);
    };
    // One entry more than the size is enough to give the new theta.
    return written(both, min_of(count() + other.count(), both.sizing.size() + 1), write);
  }

  [[nodiscard]] Parts intersected(const Parts& other) const {
    Limits both = limits_with(other);
    if (empty() || other.empty()) {
      both.theta = max_theta;
    }
    return count() <= other.count() ? selected(*this, other, Wanted::shared, both)
                                    : selected(other, *this, Wanted::shared, both);
  }

  [[nodiscard]] Parts without(const Parts& other) const {
    return empty() ? Parts(*this, allocator())
                   : selected(*this, other, Wanted::unshared,
                              {sizing(), full_sizing(), min_of(theta(), other.theta())});
  }

  /// Takes the contents of `other`, which has an equal allocator.
  void replace_with(Parts other) noexcept { entries_.swap(other.entries_); }

  /// Becomes the sketch that has the same keys, and was made with a sizing that is not larger.
  void fold_to(Sizing smaller) { replace_with(Parts(smaller, allocator()).united(*this)); }

  void shrink_to_fit() {
    if (entries_.capacity() > count()) {
      entries_.become_list(entries_.limits(), count());
    }
  }

  [[nodiscard]] Ratio similarity(const Parts& other) const {
    if (empty() || other.empty()) {
      return {.part = 0, .whole = empty() && other.empty() ? 0U : 1U};
    }
    const std::uint64_t lower = min_of(theta(), other.theta());
    const Overlap overlap = overlap_of(sample_below(lower), other.sample_below(lower));
    return {.part = overlap.shared, .whole = overlap.left + overlap.right - overlap.shared, .theta = lower};
  }

  [[nodiscard]] Ratio containment(const Parts& other) const {
    if (empty() || other.empty()) {
      return {.part = 0, .whole = empty() ? 0U : 1U};
    }
    const std::uint64_t lower = min_of(theta(), other.theta());
    const Overlap overlap = overlap_of(sample_below(lower), other.sample_below(lower));
    return {.part = overlap.shared, .whole = overlap.left, .theta = lower};
  }

  void clear() noexcept { entries_.clear(); }

  /// Saved bytes do not hold the full sizing. A loader that knows of a larger one passes it here.
  void raise_full_sizing(Sizing full) {
    if (full > full_sizing()) {
      entries_.set_limits({sizing(), full, theta()});
    }
  }

  [[nodiscard]] double estimate() const noexcept {
    return entries_.is_bare() ? static_cast<double>(count())
                              : static_cast<double>(count()) / share_below(theta());
  }

  [[nodiscard]] bool empty() const noexcept { return theta() == max_theta && count() == 0; }
  [[nodiscard]] ROUGHLY_INLINE std::size_t count() const noexcept { return entries_.count(); }
  [[nodiscard]] std::size_t size() const noexcept { return sizing().size(); }
  [[nodiscard]] std::uint64_t theta() const noexcept { return entries_.theta(); }
  [[nodiscard]] Sizing sizing() const noexcept { return entries_.sizing(); }
  [[nodiscard]] Sizing full_sizing() const noexcept { return entries_.full_sizing(); }
  [[nodiscard]] Sample sample() const noexcept { return {entries_.slots(), entries_.is_table()}; }
  [[nodiscard]] Allocator allocator() const { return entries_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return entries_.heap_bytes(); }

  bool operator==(const Parts& other) const {
    return sizing() == other.sizing() && theta() == other.theta() && count() == other.count() &&
           have_same_entries(sample(), other.sample());
  }

  void write_to(Writer& out) const { write_sketch(out, entries_); }

  static Result<AllocatorAware<Parts>> read_from(Reader& in, const Allocator& allocator) {
    return AllocatorAware<Parts>(Parts(read_sketch(in, allocator)));
  }

 private:
  /// The sketch of the list that `write` puts in a span of `most` entries, and whose length it returns. A
  /// short one is written on the stack, so that it is allocated once and at its exact length.
  template <class Write>
  [[nodiscard]] Parts written(const Limits& limits, std::size_t most, Write write) const {
    if (most <= 2 * short_list) {
      std::array<std::uint64_t, 2 * short_list> buffer;
      const Sorted entries(buffer.data(), write(std::span(buffer.data(), most)));
      return Parts(Entries<Allocator>(limits, entries, allocator()));
    }
    Entries<Allocator> list(limits, most, allocator());
    list.set_list_length(write(list.block()));
    return Parts(std::move(list));
  }

  [[nodiscard]] ROUGHLY_INLINE Sample sample_below(std::uint64_t limit) const noexcept {
    return {entries_.slots_below(limit), entries_.is_table()};
  }

  /// The limits of a union or an intersection, which is cleared to the same sizing as this sketch.
  [[nodiscard]] ROUGHLY_INLINE Limits limits_with(const Parts& other) const {
    return {(std::min)(sizing(), other.sizing()), full_sizing(), min_of(theta(), other.theta())};
  }

  /// The sketch of the wanted entries of `a`, in this one's memory.
  [[nodiscard]] Parts selected(const Parts& a, const Parts& b, Wanted wanted, const Limits& limits) const {
    const std::uint64_t lower = min_of(a.theta(), b.theta());
    const Sample candidates = a.sample_below(lower);
    const auto write = [&](std::span<std::uint64_t> out) {
      return write_selection(candidates, b.sample_below(lower), wanted, out.data());
    };
    return written(limits, min_of(a.count(), candidates.slots.size()), write);
  }

  /// Most of the entries that a new sketch takes from a long batch are pushed out again by later ones. So
  /// this guesses where theta will end if the keys are distinct, and takes only what is below that. If that
  /// overfills the sketch, nothing above it mattered. Returns the number of keys dealt with, which is 0 after
  /// a bad guess.
  ROUGHLY_OUTLINE std::size_t try_shortcut(const HashBatch& batch) {
    constexpr std::uint64_t most_keys_per_entry = 32;  // This limits the work that a bad guess wastes.
    const auto keys =
        narrow_cast<std::size_t>(min_of<std::uint64_t>(batch.size, most_keys_per_entry * size()));
    const std::size_t margin = (size() / 16) + short_list;
    const std::uint64_t guess = max_theta / keys * (size() + margin);
    Parts trial(*this, allocator());
    trial.entries_.set_theta(guess);
    trial.reserve(size());
    trial.add_batch(batch.slice(0, keys));
    if (trial.theta() == guess) {
      return 0;
    }
    replace_with(std::move(trial));
    return keys;
  }

  void add_batch(const HashBatch& batch) {
    constexpr std::size_t capacity = 16 * chunk_size;
    std::array<std::uint64_t, capacity> passed;
    for_each_slice(batch, capacity, [&](const HashBatch& slice, std::size_t /*first*/) {
      // Any beyond the size of the slice are repeats, from the padding of its last chunk.
      const std::size_t count = min_of(entries_below(slice, theta(), passed.data()), slice.size);
      // A few first entries are sorted at once, unless theta has yet to be lowered to the share.
      const bool is_first = entries_.count() == 0 && theta() <= sizing().highest_theta();
      if (is_first && count <= min_of(short_list, size())) {
        start_list(passed.data(), count);
      } else {
        add_all({passed.data(), count});
      }
    });
  }

  /// Gives a sketch without entries those among `count` values, which have their `sorting_room`.
  ROUGHLY_INLINE void start_list(std::uint64_t* values, std::size_t count) {
    sort_numbers(values, count);
    const auto length = static_cast<std::size_t>(std::unique(values, values + count) - values);
    Entries<Allocator> list(entries_.limits(), Sorted(values, length), allocator());
    entries_.swap(list);
  }

  /// Adds an entry that has passed the gate.
  ROUGHLY_OUTLINE void add(std::uint64_t entry) {
    if (entries_.is_bare()) {
      add_to_bare(entry);
    } else if (has_room()) [[likely]] {
      dispatch_inline([](auto isa, Parts* self, std::uint64_t added)
                          ROUGHLY_KERNEL { self->entries_.add_to_table(isa, self->entries_.table(), added); },
                      this, entry);
    } else {
      add_slowly(entry);
    }
  }

  ROUGHLY_OUTLINE void add_to_bare(std::uint64_t entry) {
    if (!entries_.try_add_to_bare(entry)) [[unlikely]] {
      add_slowly(entry);
    }
  }

  ROUGHLY_OUTLINE void add_slowly(std::uint64_t entry) {
    if (entry >= theta()) {
      return;  // The gate of a bare list lets every entry pass.
    }
    if (!entries_.is_table() && (count() < short_list || size() <= short_list)) {
      add_to_list(entry);
    } else {
      make_room_and_add(entry);
    }
  }

  /// Adds those of `candidates` that are below theta, which no gap is.
  void add_all(std::span<const std::uint64_t> candidates) {
    const std::uint64_t* const end = candidates.data() + candidates.size();
    for (const std::uint64_t* next = candidates.data(); next != end;) {
      if (has_room()) {
        next = dispatch([](auto isa, Parts* self, const std::uint64_t* at, const std::uint64_t* stop)
                            ROUGHLY_KERNEL { return self->add_while_room(isa, at, stop); },
                        this, next, end);
      } else if (const std::uint64_t entry = *next++; entry < entries_.gate()) {
        add(entry);
      }
    }
  }

  template <class Isa>
  ROUGHLY_INLINE const std::uint64_t* add_while_room(Isa isa, const std::uint64_t* next,
                                                     const std::uint64_t* end) {
    const auto table = entries_.table();
    for (; next != end && table.has_room(); ++next) {
      if (*next < entries_.gate()) [[likely]] {
        entries_.add_to_table(isa, table, *next);
      }
    }
    return next;
  }

  /// A sketch's first key always comes here, so this is where theta is lowered to the share. In each case,
  /// only the first step can fail.
  void add_to_list(std::uint64_t entry) {
    const Sorted list = entries_.slots();
    const std::size_t most = size();
    const std::uint64_t limit = list.empty() && empty() ? sizing().highest_theta() : theta();
    const std::size_t place = count_below(list, entry);
    if (entry >= limit || (place < list.size() && list[place] == entry)) {
      entries_.set_theta(limit);
    } else if (place == most) {
      entries_.set_theta(entry);
    } else if (list.size() == most) {
      entries_.set_theta(list.back());
      entries_.set_list_length(most - 1);
      entries_.insert_at(place, entry, most);
    } else {
      entries_.insert_at(place, entry, min_of(most, short_list));
      entries_.set_theta(limit);
    }
  }

  [[nodiscard]] ROUGHLY_INLINE bool has_room() const noexcept {
    return entries_.is_table() && entries_.table().has_room();
  }

  /// Makes a table that holds `wanted` entries without another allocation, and returns whether that is new.
  bool reserve(std::size_t wanted) {
    const std::size_t needed = min_of(wanted, size());
    if (entries_.is_table() && entries_.capacity() >= OrderedTable<std::uint64_t>::words_for(needed)) {
      return false;
    }
    entries_.become_table(min_of(needed + (needed / 2), size()));
    return true;
  }

  void make_room_and_add(std::uint64_t entry) {
    if (!reserve(count() + 1)) {
      entries_.table().spread(theta());
    }
    entries_.add_to_table(Baseline(), entries_.table(), entry);
  }

  Entries<Allocator> entries_;
};

template <class Allocator>
using State = AllocatorAware<Parts<Allocator>>;

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta
