#pragma once
// The first few keys of a TopK, with their exact counts. A query engine keeps a million sketches, most of
// which never outgrow this. It is one array, whose entries also carry the links of a hash table with chains.
// It is read as Candidates are.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/keys/kept_keys.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/top_k/candidates.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

/// A short list has at most this many keys.
inline constexpr Slot most_listed_keys = 48;
/// Its counts add up to at most this.
inline constexpr std::uint64_t most_listed_total = (std::uint64_t{1} << 20) - 1;

/// Whether a short list can have so many keys and such a total, in a sketch of this capacity. It is never
/// full, because a full sketch has guards.
constexpr bool fits_short_list(std::size_t keys, std::uint64_t total, std::size_t capacity) {
  return keys <= most_listed_keys && keys < capacity && total <= most_listed_total;
}

template <class Key, class Equal, class Allocator>
class ShortList {
  /// A link is a slot plus 1, or 0 at the end of a chain.
  struct Entry {
    Entry() : count(0), first(0), next(0) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() {}  // NOLINT(modernize-use-equals-default): the union would make that a deleted one.

    union {
      Key key;  ///< Only the slots below `size_` have one.
    };
    Tag tag = 0;
    std::uint32_t count : 20;
    std::uint32_t first : 6;  ///< This link starts the chain of the tags that choose this slot.
    std::uint32_t next : 6;   ///< This link goes on with the chain that this slot's key is in.
  };

  static constexpr std::uint32_t link_mask = 63;
  static_assert(most_listed_keys <= link_mask);

  using EntryAllocator = Rebound<Allocator, Entry>;
  using Traits = std::allocator_traits<EntryAllocator>;

 public:
  /// Allocates nothing.
  ShortList(const Equal& equal, const Allocator& allocator) : equal_(equal), allocator_(allocator) {}

  /// The equality is copied, so that the other list still works.
  ShortList(ShortList&& other) noexcept : equal_(other.equal_), allocator_(other.allocator_) { swap(other); }

  ShortList(const ShortList&) = delete;
  ShortList& operator=(const ShortList&) = delete;
  ShortList& operator=(ShortList&&) = delete;
  ~ShortList() { release(); }

  [[nodiscard]] const Equal& equality() const noexcept { return equal_; }
  [[nodiscard]] Allocator allocator() const { return Allocator(allocator_); }
  [[nodiscard]] Slot size() const noexcept { return size_; }
  [[nodiscard]] std::uint64_t total() const noexcept { return total_; }
  [[nodiscard]] const Key& key(Slot slot) const { return entries_[slot].key; }
  [[nodiscard]] Candidate entry(Slot slot) const {
    return {.upper = entries_[slot].count, .tag = entries_[slot].tag};
  }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    std::size_t bytes = room_ * sizeof(Entry);
    for (Slot slot = 0; slot < size_; ++slot) {
      bytes += key_heap_bytes(key(slot));
    }
    return bytes;
  }

  /// Returns the key's slot, or `no_slot`.
  template <class Argument>
  [[nodiscard]] ROUGHLY_INLINE Slot find(const Argument& wanted, Tag tag) const {
    // The slot of the link 0 wraps around, and so is past the size.
    for (Slot slot = size_ == 0 ? no_slot : head_of(tag).first - 1U; slot < size_;
         slot = entries_[slot].next - 1U) {
      if (entries_[slot].tag == tag && equal_(key(slot), wanted)) {
        return slot;
      }
    }
    return no_slot;
  }

  /// Counts a key and returns true, unless the list cannot take it, or has had so many inserts that a
  /// Summary, which counts a little faster, is worth its memory.
  template <class Argument>
  ROUGHLY_INLINE bool try_count(const Argument& wanted, Tag tag, std::uint64_t weight, std::size_t capacity) {
    constexpr std::uint32_t many_inserts = 512;
    if (weight == 1 ? total_ >= many_inserts : weight > most_listed_total - total_) [[unlikely]] {
      return false;
    }
    if (const Slot slot = find(wanted, tag); slot != no_slot) {
      add_to(slot, weight);
    } else if (!fits_short_list(size_ + 1U, 0, capacity)) {
      return false;
    } else if (weight != 0) {
      reserve_more(1);
      append([&] { return own_key<Key>(wanted, allocator()); }, {.upper = weight, .tag = tag});
    }
    return true;
  }

  /// Adds the keys of `other`, which may be this list, and returns true, unless they do not fit. `other` has
  /// exact counts that add up to `other_total`, and would fit by itself. A failure changes nothing.
  template <class Listed>
  bool try_merge(const Listed& other, std::uint64_t other_total, std::size_t capacity) {
    const Slot other_size = other.size();
    std::array<Slot, most_listed_keys> slots;
    std::size_t new_keys = 0;
    for (Slot slot = 0; slot < other_size; ++slot) {
      slots[slot] = find(other.key(slot), other.entry(slot).tag);
      new_keys += slots[slot] == no_slot ? 1U : 0U;
    }
    if (!fits_short_list(size_ + new_keys, total_ + other_total, capacity)) {
      return false;
    }
    reserve_more(new_keys);
    Undo undo(*this);
    for (Slot slot = 0; slot < other_size; ++slot) {
      if (slots[slot] == no_slot) {
        append_copy(other, slot);
      }
    }
    undo.dismiss();
    for (Slot slot = 0; slot < other_size; ++slot) {
      if (slots[slot] != no_slot) {
        add_to(slots[slot], other.entry(slot).upper);
      }
    }
    return true;
  }

  /// Gives an empty list the keys of `other`, which fit. A failure leaves some of them.
  template <class Listed>
  void assign(const Listed& other) {
    if constexpr (std::is_same_v<Listed, ShortList> && std::is_trivially_copyable_v<Key>) {
      // A little spare room is copied too, because the links then stay as they are.
      if (other.size_ != 0 && other.room_ <= room_for(other.size_)) {
        entries_ = std::to_address(Traits::allocate(allocator_, other.room_));
        std::memcpy(static_cast<void*>(entries_), static_cast<const void*>(other.entries_),
                    other.room_ * sizeof(Entry));
        total_ = other.total_;
        size_ = other.size_;
        room_ = other.room_;
        return;
      }
    }
    set_room(other.size());
    for (Slot slot = 0; slot < other.size(); ++slot) {
      append_copy(other, slot);
    }
  }

  /// Adds the key that `make_key()` returns. There must be room for it.
  template <class MakeKey>
  ROUGHLY_INLINE void append(MakeKey make_key, const Candidate& entry) {
    ROUGHLY_ASSERT(size_ < room_ && entry.error == 0 && entry.upper <= most_listed_total - total_);
    Entry& added = entries_[size_];
    ::new (static_cast<void*>(std::addressof(added.key))) Key(make_key());
    added.tag = entry.tag;
    added.count = entry.upper & most_listed_total;
    total_ += narrow_cast<std::uint32_t>(entry.upper);
    Entry& head = head_of(entry.tag);
    added.next = head.first;
    head.first = ++size_ & link_mask;
  }

  /// Returns a key for another home. It is moved out if that cannot fail, and otherwise copied.
  Key take_key(Slot slot) {
    if constexpr (std::is_nothrow_move_constructible_v<Key>) {
      return std::move(entries_[slot].key);
    } else {
      return own_key<Key>(key(slot), allocator());
    }
  }

  /// Makes room for exactly `room` keys, which is at least its size.
  void set_room(std::size_t room) {
    if (room == room_) {
      return;
    }
    ShortList moved(equal_, allocator());
    if (room != 0) {
      moved.entries_ = std::to_address(Traits::allocate(moved.allocator_, room));
      moved.room_ = narrow_cast<std::uint16_t>(room);
      std::uninitialized_default_construct_n(moved.entries_, room);
    }
    for (Slot slot = 0; slot < size_; ++slot) {
      moved.append([&] { return take_key(slot); }, entry(slot));
    }
    swap(moved);
  }

  /// Forgets every key, and keeps the room.
  void clear() noexcept { truncate(0); }

  /// Exchanges all but the equalities and the allocators, which are equal.
  void swap(ShortList& other) noexcept {
    std::swap(entries_, other.entries_);
    std::swap(total_, other.total_);
    std::swap(size_, other.size_);
    std::swap(room_, other.room_);
  }

 private:
  /// Unless it is dismissed, this takes back the keys that were appended in its lifetime.
  class Undo {
   public:
    explicit Undo(ShortList& list) : list_(&list), size_(list.size_) {}
    Undo(const Undo&) = delete;
    Undo& operator=(const Undo&) = delete;

    ~Undo() {
      if (list_ != nullptr) {
        list_->truncate(size_);
      }
    }

    void dismiss() noexcept { list_ = nullptr; }

   private:
    ShortList* list_;
    Slot size_;
  };

  [[nodiscard]] ROUGHLY_INLINE Entry& head_of(Tag tag) const { return entries_[index_for(tag, room_)]; }

  ROUGHLY_INLINE void add_to(Slot slot, std::uint64_t weight) {
    entries_[slot].count = (entries_[slot].count + weight) & most_listed_total;
    total_ += narrow_cast<std::uint32_t>(weight);
  }

  /// Takes back the latest keys, each of which is by then the first of its chain.
  void truncate(Slot size) noexcept {
    while (size_ > size) {
      Entry& last = entries_[--size_];
      head_of(last.tag).first = last.next;
      total_ -= last.count;
      std::destroy_at(std::addressof(last.key));
    }
  }

  /// Growing by a quarter keeps a sketch of 8-byte keys within two and a half times a vector of them.
  static std::size_t room_for(std::size_t keys) {
    return min_of<std::size_t>(5 * (keys + 1) / 4, most_listed_keys);
  }

  ROUGHLY_INLINE void reserve_more(std::size_t more) {
    if (const std::size_t needed = size_ + more; needed > room_) {
      set_room(room_for(needed));
    }
  }

  template <class Listed>
  ROUGHLY_INLINE void append_copy(const Listed& other, Slot slot) {
    append([&] { return own_key<Key>(other.key(slot), allocator()); }, other.entry(slot));
  }

  void release() noexcept {
    if (entries_ != nullptr) {
      for (Slot slot = 0; slot < size_; ++slot) {
        std::destroy_at(std::addressof(entries_[slot].key));
      }
      Traits::deallocate(allocator_, std::pointer_traits<typename Traits::pointer>::pointer_to(*entries_),
                         room_);
    }
  }

  Entry* entries_ = nullptr;
  std::uint32_t total_ = 0;
  std::uint16_t size_ = 0;
  std::uint16_t room_ = 0;
  ROUGHLY_NO_UNIQUE_ADDRESS Equal equal_;
  ROUGHLY_NO_UNIQUE_ADDRESS EntryAllocator allocator_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
