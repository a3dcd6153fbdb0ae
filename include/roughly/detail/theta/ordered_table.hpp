#pragma once
// A hash table whose entries stay in ascending order, after Amble and Knuth, 1974.
//
// Entries are uniform below theta, so an entry's home slot is just the entry scaled to the table. It lies at
// its home or to the right of it, with no gap in between. An insert moves the larger entries of that run one
// slot to the right, a few slots at a time and without a branch. So the table finds a repeat as a hash table
// does, has its largest entry at the end, and becomes a sorted list when the gaps are left out.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/lane_choice.hpp"
#include "roughly/core/simd/scalar_choice.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta {

/// Entries in ascending order, with nothing else between them.
using Sorted = std::span<const std::uint64_t>;

/// The number of entries below `limit`. Unlike std::lower_bound, this search has no branch to mispredict.
inline std::size_t count_below(Sorted entries, std::uint64_t limit) noexcept {
  std::size_t first = 0;
  std::size_t length = entries.size();
  for (; length > 1; length -= length / 2) {
    first += (length / 2) * std::size_t{entries[first + (length / 2)] < limit};
  }
  return first + std::size_t{length != 0 && entries[first] < limit};
}

/// What a free slot holds. Its top bit is set, which no entry's is.
inline constexpr std::uint64_t gap = largest<std::uint64_t>;

/// Copies the entries among `slots` to `out`, which has room for them, and returns their number. `out` may
/// start where `slots` does.
inline std::size_t copy_without_gaps(std::span<const std::uint64_t> slots, std::span<std::uint64_t> out) {
  return dispatch([slots, out]<class Isa>(Isa) ROUGHLY_KERNEL {
    using Words = ChoiceWords<Isa>;
    std::size_t at = 0;
    std::size_t kept = 0;
    // Each round takes as many slots as cannot overrun `out`, so that the inner loop has one test.
    while (const std::size_t vectors = min_of(slots.size() - at, out.size() - kept) / Words::lanes) {
      ROUGHLY_UNROLL
      for (std::size_t vector = 0; vector < vectors; ++vector) {
        const Words words = Words::load(slots.data() + at + (vector * Words::lanes));
        kept += keep_lanes(words, top_bits(~words), out.data() + kept);
      }
      at += vectors * Words::lanes;
    }
    for (; at < slots.size(); ++at) {
      if (slots[at] != gap) {
        out[kept++] = slots[at];
      }
    }
    return kept;
  });
}

/// A view of the block of words that holds a table: a few fields, one gap, the slots, and a window of gaps.
/// `Word` is std::uint64_t, or its const form for a table that is only read.
template <class Word>
class OrderedTable {
 public:
  explicit OrderedTable(std::span<Word> block)
      : fields_(block.data()), slot_count_(block.size() - fields_and_guards) {}

  /// The size of a block in which `count` entries can be spread out to well below the highest load.
  static constexpr std::size_t words_for(std::size_t count) {
    return max_of(2 * count, (2 * count) - (count / 4) + fields_and_guards + usual_slack);
  }

  [[nodiscard]] std::size_t count() const noexcept { return field(count_field); }

  /// The slots up to the last entry.
  [[nodiscard]] std::span<const std::uint64_t> used_slots() const noexcept {
    return {slots(), field(end_field)};
  }

  /// The slots up to the last entry that is below `theta`, which is at most the table's own.
  [[nodiscard]] std::span<const std::uint64_t> slots_below(std::uint64_t theta) const noexcept {
    std::size_t end = home_of(theta);
    while (slots()[end] < theta) {
      ++end;
    }
    return {slots(), end};
  }

  /// Whether one more entry may go in before the next call of `spread`.
  [[nodiscard]] ROUGHLY_INLINE bool has_room() const noexcept { return fields_[room_field] != 0; }

  /// Fills a new block from `source`, which has `count` entries below `theta` and may have gaps.
  void assign(std::span<const std::uint64_t> source, std::size_t count, std::uint64_t theta) {
    fields_[count_field] = count;
    slots()[-1] = gap;
    std::fill_n(slots() + slot_count_, widest_window, gap);
    copy_without_gaps(source, {slots() + slot_count_ - count, count});
    if (!try_spread(theta, usual_slack)) {
      spread(theta);
    }
  }

  /// Scales the entries to the whole table again. They are all below `theta`.
  void spread(std::uint64_t theta) {
    // With slack for every entry, even a run that starts at the last home fits.
    const std::size_t most_slack = count() + (count() / 2) + usual_slack;
    std::size_t slack = usual_slack;
    for (move_to_end(); !try_spread(theta, slack); move_to_end()) {
      slack = slack < most_slack / 16 ? 16 * slack : most_slack;
    }
  }

  /// Adds an entry unless it is there. The table must have room.
  template <class Isa>
  ROUGHLY_INLINE void insert(Isa, std::uint64_t entry) {
    using Words = ChoiceWords<Isa>;
    constexpr std::size_t window = 2 * Words::lanes;
    ROUGHLY_ASSERT(has_room() && field(end_field) < slot_count_);
    const Words entries(entry);
    Word* const home = slots() + home_of(entry);

    Word* last = home;  // The window that has the run's first gap.
    unsigned gaps = 0;
    for (;; last += window) {
      const Words low = Words::load(last);
      const Words high = Words::load(last + Words::lanes);
      if (top_bits(equal_lanes(low, entries) | equal_lanes(high, entries)) != 0) {
        return;
      }
      gaps = top_bits(low) | (top_bits(high) << Words::lanes);
      if (gaps != 0) [[likely]] {
        break;
      }
      // Hashes that arrive in ascending order make one long run, which need not be searched.
      if (Word* const end = slots() + field(end_field); end[-1] < entry) [[unlikely]] {
        last = end - window;
      }
    }

    const auto first_gap = static_cast<std::uint64_t>(std::countr_zero(gaps));
    const Words beyond_gap = Words(first_gap) - Words::ramp();
    make_way(last + Words::lanes, entries, beyond_gap - Words(Words::lanes));
    make_way(last, entries, beyond_gap);
    for (Word* at = last; at != home && at[-1] > entry; at -= window) [[unlikely]] {
      make_way(at - Words::lanes, entries, Words());
      make_way(at - window, entries, Words());
    }

    ++fields_[count_field];
    --fields_[room_field];
    if (const auto filled = static_cast<std::uint64_t>(last - slots()) + first_gap;
        filled >= fields_[end_field]) [[unlikely]] {
      fields_[end_field] = filled + 1;
      if (filled + 1 == slot_count_) {
        fields_[room_field] = 0;
      }
    }
  }

  /// Removes the largest entry and returns it. There must be more than a window of entries.
  template <class Isa>
  ROUGHLY_INLINE std::uint64_t take_largest(Isa) {
    using Words = ChoiceWords<Isa>;
    constexpr std::size_t window = 2 * Words::lanes;
    ROUGHLY_ASSERT(count() > widest_window);
    std::size_t start = field(end_field);
    unsigned entries = 0;
    do {
      start -= window;
      const unsigned gaps = top_bits(Words::load(slots() + start)) |
                            (top_bits(Words::load(slots() + start + Words::lanes)) << Words::lanes);
      entries = gaps ^ ((1U << window) - 1);
    } while (entries == 0);
    const std::size_t place = start + static_cast<std::size_t>(std::bit_width(entries)) - 1;
    const std::uint64_t entry = slots()[place];
    slots()[place] = gap;
    fields_[end_field] = place;
    --fields_[count_field];
    return entry;
  }

 private:
  static constexpr std::size_t count_field = 0;  ///< The number of entries.
  static constexpr std::size_t end_field = 1;    ///< All slots from this one on are free.
  static constexpr std::size_t scale_field = 2;  ///< An entry times this, over 2^64, is its home.
  static constexpr std::size_t room_field = 3;   ///< How many more entries may go in before a `spread`.
  static constexpr std::size_t first_slot = 5;   ///< The word before it is a gap, which `make_way` reads.

  static constexpr std::size_t widest_window = 8;
  static constexpr std::size_t fields_and_guards = first_slot + widest_window;
  static constexpr std::size_t usual_slack =
      16;  ///< The number of slots at the end that are no entry's home.
  static constexpr std::size_t free_slots_at_end = 4;
  static constexpr std::uint64_t highest_load_in_16ths = 11;

  [[nodiscard]] ROUGHLY_INLINE Word* slots() const noexcept { return fields_ + first_slot; }

  [[nodiscard]] ROUGHLY_INLINE std::size_t field(std::size_t index) const noexcept {
    return narrow_cast<std::size_t>(fields_[index]);
  }

  [[nodiscard]] ROUGHLY_INLINE std::size_t home_of(std::uint64_t entry) const noexcept {
    return narrow_cast<std::size_t>(multiply_high(entry, fields_[scale_field]));
  }

  /// Does one vector's part of an insert. A slot stays as it is if it has a smaller entry, or if `untouched`
  /// says so. Any other takes the larger of the new entry and its left neighbour.
  template <class Words>
  ROUGHLY_INLINE static void make_way(Word* at, const Words& entries, const Words& untouched) {
    const Words present = Words::load(at);
    const Words left = Words::load(at - 1);
    const Words arriving = choose_lanes(left - entries, entries, left);
    choose_lanes(((present - entries) & ~present) | untouched, present, arriving).store(at);
  }

  /// Packs the entries into the last slots.
  void move_to_end() {
    copy_without_gaps(used_slots(), {slots(), slot_count_});
    std::memmove(slots() + slot_count_ - count(), slots(), count() * sizeof(Word));
  }

  /// Moves the entries from the last slots to their places. If a run would come too near the end, it stops
  /// and returns false, with the entries still in order.
  bool try_spread(std::uint64_t theta, std::size_t slack) {
    // The ratio is taken a little low, so that rounding cannot put a home past the last one.
    const double ratio = static_cast<double>(slot_count_ - slack) / static_cast<double>(theta);
    const auto scale = static_cast<std::uint64_t>(min_of(ratio, 1) * (0x1p64 - 0x1p20));
    fields_[scale_field] = scale;
    // Each insert raises the load, also one that removes the largest entry: as theta falls, the entries crowd
    // into the slots on the left.
    fields_[room_field] = (slot_count_ * highest_load_in_16ths / 16) - count();
    fields_[end_field] = slot_count_;

    Word* const all = slots();
    const std::size_t first = slot_count_ - count();
    const std::size_t stop = slot_count_;
    std::memset(all, 0xff, first * sizeof(Word));
    std::size_t next = 0;
    ROUGHLY_UNROLL
    for (std::size_t from = first; from < stop; ++from) {
      const std::uint64_t entry = all[from];
      std::uint64_t place = multiply_high(entry, scale);
      replace_if_below(place, next, place, next);
      const auto to = narrow_cast<std::size_t>(place);
      if (to > from) [[unlikely]] {
        return false;
      }
      all[from] = gap;
      all[to] = entry;
      next = to + 1;
    }
    fields_[end_field] = next;
    return next + free_slots_at_end <= slot_count_;
  }

  Word* fields_;
  std::size_t slot_count_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta
