#pragma once
// The candidates of a TopK: keys in numbered slots, each with bounds on its count. A hash table of chains,
// linked through the slots, finds a key by its tag.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/keys/kept_keys.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/top_k/tag.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

using Slot = std::uint32_t;
inline constexpr Slot no_slot = largest<Slot> / 2;

/// Holds all that is known of a key but the key itself. The counts are stored ones.
struct Candidate {
  /// The key's count is at most this.
  std::uint64_t upper = 0;
  /// This part of `upper` came from guards, so other keys may have caused it. The rest is certain.
  std::uint64_t error = 0;
  Tag tag = 0;
  /// This is the next slot in the same chain, or `no_slot`.
  Slot next = 0;

  [[nodiscard]] std::uint64_t lower() const { return upper - error; }

  /// Returns this candidate with the other's counts added to its own.
  [[nodiscard]] Candidate plus(const Candidate& other) const {
    const std::uint64_t sum = saturating_add(upper, other.upper);
    return {.upper = sum, .error = sum - saturating_add(lower(), other.lower()), .tag = tag, .next = next};
  }
};

/// `Equal` tells whether a kept key and an argument are the same key.
template <class Key, class Equal, class Allocator>
class Candidates {
 public:
  Candidates(const Equal& equal, const Allocator& allocator)
      : heads_(0, allocator), entries_(allocator), keys_(allocator), equal_(equal) {}

  Candidates(const Candidates& other, const Allocator& allocator)
      : heads_(other.heads_, allocator),
        entries_(other.entries_, allocator),
        keys_(other.keys_, allocator),
        size_(other.size_),
        equal_(other.equal_) {}

  [[nodiscard]] const Equal& equality() const noexcept { return equal_; }
  [[nodiscard]] Allocator allocator() const { return heads_.allocator(); }
  [[nodiscard]] ROUGHLY_INLINE Slot size() const noexcept { return size_.value; }
  [[nodiscard]] const Key& key(Slot slot) const { return keys_[slot]; }
  [[nodiscard]] const Candidate& entry(Slot slot) const { return entries_[slot]; }
  [[nodiscard]] std::span<const Candidate> entries() const noexcept { return entries_; }
  std::span<Candidate> entries() noexcept { return entries_; }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    std::size_t bytes =
        heads_.heap_bytes() + (entries_.capacity() * sizeof(Candidate)) + (keys_.capacity() * sizeof(Key));
    for (Slot slot = 0; slot < size(); ++slot) {
      bytes += key_heap_bytes(key(slot));
    }
    return bytes;
  }

  void clear() noexcept {
    heads_.clear();
    entries_.clear();
    keys_.clear();
    size_ = {};
  }

  /// Returns the key's slot, or `no_slot`.
  template <class Argument>
  [[nodiscard]] ROUGHLY_INLINE Slot find(const Argument& wanted, Tag tag) const {
    Slot slot = entries_.empty() ? no_slot : first_in(heads_.data()[index_for(tag, heads_.size())]);
    while (slot != no_slot && !(entries_[slot].tag == tag && equal_(key(slot), wanted))) {
      slot = entries_[slot].next;
    }
    return slot;
  }

  /// Holds what counting needs, in a form that fits registers. It is valid until a candidate is added.
  class View {
   public:
    ROUGHLY_INLINE explicit View(Candidates& table)
        : table_(&table),
          heads_(table.heads_.data()),
          head_count_(table.heads_.size()),
          entries_(table.entries_.data()),
          keys_(table.keys_.data()) {}

    /// Adds `weight` to the key's count if it is a candidate, and tells whether it is. The table must not be
    /// empty, and the count must not wrap.
    template <class Argument>
    ROUGHLY_INLINE bool count(const Argument& wanted, Tag tag, std::uint64_t weight) const {
      if constexpr (std::is_scalar_v<Key>) {
        if (bool found = false; try_count_at_head(wanted, tag, weight, found)) [[likely]] {
          return found;
        }
      }
      const Slot slot = table_->find(wanted, tag);
      if (slot != no_slot) {
        entries_[slot].upper += weight;
      }
      return slot != no_slot;
    }

    /// Does what `count` does, with its result in `found`, if the key is the first of its chain or the chain
    /// has no second. Otherwise it returns false. Whether a key is a candidate cannot be predicted, so this
    /// takes no branch on it: an empty chain leads to slot 0, whose key cannot be the one wanted.
    ROUGHLY_INLINE bool try_count_at_head(const Key& wanted, Tag tag, std::uint64_t weight,
                                          bool& found) const {
      const Slot head = head_for(tag);
      const Slot slot = head & slot_mask;
      found = table_->equal_(keys_[slot], wanted);
      if (tested_whole(head & (std::uint64_t{found} - 1)) >= has_more) [[unlikely]] {
        return false;
      }
      entries_[slot].upper += weight * std::uint64_t{found};
      return true;
    }

    ROUGHLY_INLINE void prefetch_head(Tag tag) const { ROUGHLY_PREFETCH(&head_for(tag)); }

    ROUGHLY_INLINE void prefetch_entry(Tag tag) const {
      ROUGHLY_PREFETCH(entries_ + (head_for(tag) & slot_mask));
      ROUGHLY_PREFETCH(keys_ + (head_for(tag) & slot_mask));
    }

   private:
    [[nodiscard]] ROUGHLY_INLINE const Slot& head_for(Tag tag) const {
      return heads_[index_for(tag, head_count_)];
    }

    const Candidates* table_;
    const Slot* heads_;
    std::size_t head_count_;
    Candidate* entries_;
    const Key* keys_;
  };

  /// Makes room for `more` candidates, or up to `capacity` if that is less. The room at least doubles when it
  /// grows, so filling the table takes linear time.
  void reserve_more(std::size_t more, std::size_t capacity) {
    const std::size_t needed = min_of(size() + more, capacity);
    if (heads_.data() == nullptr || needed > min_of(entries_.capacity(), keys_.capacity())) {
      reserve(min_of(capacity, max_of(needed, max_of<std::size_t>(2 * std::size_t{size()}, 4))), capacity);
    }
  }

  /// Makes room for exactly `slots` candidates. A table that is below its capacity has memory to spare for
  /// more chains, which are then shorter, unless it is tiny.
  void reserve(std::size_t slots, std::size_t capacity) {
    const std::size_t chains = slots * std::clamp<std::size_t>(slots / 2, heads_per_slot, 4 * heads_per_slot);
    Table<Slot, Allocator> heads(min_of(chains, capacity * heads_per_slot), allocator());
    heads.writable();
    entries_.reserve(slots);
    keys_.reserve(slots);
    heads_ = std::move(heads);
    for (Slot slot = 0; slot < size(); ++slot) {
      link(slot);
    }
  }

  /// Leaves no room for more candidates.
  void shrink_to_fit(std::size_t capacity) {
    if (size() < max_of(entries_.capacity(), keys_.capacity())) {
      // Whichever step fails, `reserve_more` will see that room is missing.
      entries_.shrink_to_fit();
      keys_.shrink_to_fit();
      reserve(size(), capacity);
    }
  }

  /// Adds a key in the next slot. Room must have been reserved, so that only moving the key can fail.
  void append(Key key, const Candidate& entry) {
    ROUGHLY_ASSERT(heads_.data() != nullptr && size() < min_of(entries_.capacity(), keys_.capacity()));
    keys_.push_back(std::move(key));
    entries_.push_back(entry);
    link(size_.value++);
  }

  /// Gives a slot to another key.
  void replace(Slot slot, Key key, const Candidate& entry) {
    keys_[slot] = std::move(key);
    unlink(slot);
    entries_[slot] = entry;
    link(slot);
  }

 private:
  static constexpr std::size_t heads_per_slot = 4;
  // A head is 0 for an empty chain, and otherwise its first slot with these flags.
  static constexpr Slot has_more = Slot{1} << 31;
  static constexpr Slot has_first = Slot{1} << 30;
  static constexpr Slot slot_mask = has_first - 1;

  static constexpr Slot first_in(Slot head) { return head == 0 ? no_slot : head & slot_mask; }

  Slot& head_of(Slot slot) { return heads_.present()[index_for(entries_[slot].tag, heads_.size())]; }

  void set_head(Slot& head, Slot first) const {
    head = first == no_slot ? 0 : first | has_first | (entries_[first].next == no_slot ? 0 : has_more);
  }

  /// Puts a slot at the end of its chain, so that long-standing candidates, which are the frequent ones, are
  /// met first.
  void link(Slot slot) {
    Slot& head = head_of(slot);
    Slot first = first_in(head);
    *link_to(no_slot, first) = slot;
    entries_[slot].next = no_slot;
    set_head(head, first);
  }

  void unlink(Slot slot) {
    Slot& head = head_of(slot);
    Slot first = first_in(head);
    *link_to(slot, first) = entries_[slot].next;
    set_head(head, first);
  }

  /// Returns the link that leads to `target` in the chain that starts at `first`.
  Slot* link_to(Slot target, Slot& first) {
    Slot* link = &first;
    while (*link != target) {
      link = &entries_[*link].next;
    }
    return link;
  }

  Table<Slot, Allocator> heads_;
  std::vector<Candidate, Rebound<Allocator, Candidate>> entries_;
  std::vector<Key, Rebound<Allocator, Key>> keys_;
  /// This repeats the size of the vectors, which would take a division to find.
  ResetOnMove<Slot> size_;
  ROUGHLY_NO_UNIQUE_ADDRESS Equal equal_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
