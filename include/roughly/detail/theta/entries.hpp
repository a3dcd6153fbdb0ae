#pragma once
// Owns the entries of a theta sketch, in one block of memory that is either a sorted list or an OrderedTable.
// A list is the smaller, and is what a copy, a set operation or a loader makes. Inserting turns all but a
// short list into a table.
//
// The object is two words: theta, and a pointer to the block, whose header has the other numbers. A query
// engine keeps a million sketches of a few keys, and those are "bare": theta is the highest, so its word can
// hold those numbers instead, and the block has no header. A single entry takes the place of the pointer.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/theta/ordered_table.hpp"
#include "roughly/detail/theta/sizing.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta {

/// Up to this many entries are inserted straight into a list.
inline constexpr std::size_t short_list = 48;

/// Says which entries a sketch keeps.
struct Limits {
  Sizing sizing;                ///< A union or an intersection may have lowered this.
  Sizing full_sizing = sizing;  ///< The sketch has this again once it is cleared or moved from.
  std::uint64_t theta = max_theta;
};

template <class Allocator>
class Entries {
  using WordAllocator = Rebound<Allocator, std::uint64_t>;
  using Traits = std::allocator_traits<WordAllocator>;

 public:
  using Table = OrderedTable<std::uint64_t>;

  /// An empty list without memory.
  Entries(Sizing sizing, const Allocator& allocator) : allocator_(allocator) { reset(sizing); }

  /// An empty list with room for `capacity` entries.
  ROUGHLY_INLINE Entries(const Limits& limits, std::size_t capacity, const Allocator& allocator)
      : Entries(limits.sizing, allocator) {
    const bool can_be_bare = limits.theta == max_theta && limits.sizing == limits.full_sizing &&
                             capacity <= (limits.sizing.is_share() ? 0 : most_bare_entries);
    if (!can_be_bare) {
      allocate_with_header(limits, capacity);
    } else if (capacity > 1) {
      cells_.block = allocate_bare(capacity);
    }
  }

  /// A list of just these entries.
  ROUGHLY_INLINE Entries(const Limits& limits, Sorted entries, const Allocator& allocator)
      : Entries(limits, entries.size(), allocator) {
    std::copy(entries.begin(), entries.end(), block().data());
    set_list_length(entries.size());
  }

  /// A list of the other's entries, with no room for more.
  Entries(const Entries& other, const Allocator& allocator) : allocator_(allocator) {
    if (other.is_inline()) {
      gate_ = other.gate_;
      cells_ = other.cells_;
    } else if (other.is_bare() && other.list_length() > 1) {
      gate_ = other.gate_;
      cells_.block = allocate_bare(other.list_length());
      std::copy_n(other.cells_.block, other.list_length(), cells_.block);
    } else {
      Entries list = other.listed(other.limits(), other.count(), allocator);
      swap(list);
    }
  }

  Entries(Entries&& other) noexcept : gate_(other.gate_), cells_(other.cells_), allocator_(other.allocator_) {
    other.reset(other.full_sizing());
  }

  Entries(const Entries&) = delete;
  Entries& operator=(const Entries&) = delete;
  Entries& operator=(Entries&&) = delete;
  ~Entries() { release(); }

  /// Exchanges all but the allocators, which are equal.
  void swap(Entries& other) noexcept {
    std::swap(gate_, other.gate_);
    std::swap(cells_, other.cells_);
  }

  /// Leaves an empty list without memory, of the full sizing.
  void clear() noexcept {
    const Sizing full = full_sizing();
    release();
    reset(full);
  }

  [[nodiscard]] ROUGHLY_INLINE bool is_bare() const noexcept { return gate_ >= bare_mark; }

  /// Whether it is an empty bare list whose size is at least `count`.
  [[nodiscard]] bool is_new_with_room_for(std::size_t count) const noexcept {
    return is_bare() && list_length() == 0 && count <= bare_size();
  }

  /// No entry that reaches this is wanted. It is theta, or something higher if the list is bare.
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t gate() const noexcept { return gate_; }
  [[nodiscard]] std::uint64_t theta() const noexcept { return min_of(gate_, max_theta); }
  [[nodiscard]] Sizing sizing() const noexcept { return is_bare() ? bare_sizing() : header().sizing; }
  [[nodiscard]] Sizing full_sizing() const noexcept {
    return is_bare() ? bare_sizing() : header().full_sizing;
  }

  [[nodiscard]] ROUGHLY_INLINE Limits limits() const noexcept {
    return is_bare() ? Limits{bare_sizing()} : Limits{header().sizing, header().full_sizing, gate_};
  }

  /// It allocates if a bare list can no longer be so. A failure changes nothing.
  void set_limits(const Limits& limits) {
    if (is_bare()) {
      become_list(limits, count());
    } else {
      header().sizing = limits.sizing;
      header().full_sizing = limits.full_sizing;
      gate_ = limits.theta;
    }
  }

  /// The same, for theta alone.
  void set_theta(std::uint64_t lower) {
    if (lower != theta()) {
      set_limits({sizing(), full_sizing(), lower});
    }
  }

  [[nodiscard]] Allocator allocator() const { return Allocator(allocator_); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return heap_words() * sizeof(std::uint64_t); }
  [[nodiscard]] ROUGHLY_INLINE bool is_table() const noexcept {
    return !is_bare() && header().length == table_mark;
  }

  /// The size of the block, in words.
  [[nodiscard]] std::size_t capacity() const noexcept {
    return is_bare() ? bare_field(capacity_shift) : header().capacity;
  }

  [[nodiscard]] ROUGHLY_INLINE std::size_t count() const noexcept {
    return is_table() ? table().count() : list_length();
  }

  /// The entries in ascending order. Those of a table have gaps between them.
  [[nodiscard]] ROUGHLY_INLINE std::span<const std::uint64_t> slots() const noexcept {
    return is_table() ? table().used_slots()
                      : Sorted(is_inline() ? &cells_.word : cells_.block, list_length());
  }

  /// The leading slots that have the entries below `limit`, which is at most theta.
  [[nodiscard]] ROUGHLY_INLINE std::span<const std::uint64_t> slots_below(
      std::uint64_t limit) const noexcept {
    if (is_table()) {
      return table().slots_below(limit);
    }
    return limit == theta() ? slots() : slots().first(count_below(slots(), limit));
  }

  /// All the room for entries. After writing a list there, call `set_list_length`.
  [[nodiscard]] std::span<std::uint64_t> block() noexcept {
    return {is_inline() ? &cells_.word : cells_.block, capacity()};
  }

  void set_list_length(std::size_t length) noexcept {
    ROUGHLY_ASSERT(length <= capacity());
    if (is_bare()) {
      set_bare_field(length_shift, length);
    } else {
      header().length = narrow_cast<std::uint32_t>(length);
    }
  }

  /// Moves the entries to a list with room for `capacity`.
  void become_list(const Limits& limits, std::size_t capacity) {
    Entries list = listed(limits, capacity, allocator());
    swap(list);
  }

  /// Lowers a list's theta until it has what the sizing allows, and frees its room if much of that is spare.
  ROUGHLY_INLINE void cut_to_sizing() {
    if (!is_bare() || list_length() > bare_size() || list_length() < capacity()) {
      cut_slowly();
    }
  }

  /// Adds an entry to a bare list unless it is there. Returns false, changing nothing, if that takes more
  /// than a place in a short list.
  ROUGHLY_INLINE bool try_add_to_bare(std::uint64_t entry) {
    const std::size_t length = bare_field(length_shift);
    if (length >= min_of(bare_size(), short_list) || entry == max_theta) [[unlikely]] {
      return false;
    }
    // In so short a list, loops whose lengths can be predicted beat a binary search and a memmove.
    std::uint64_t* const list = block().data();
    std::size_t place = 0;
    ROUGHLY_UNROLL_BY(4)
    for (std::size_t at = 0; at < length; ++at) {
      place += std::size_t{list[at] < entry};
    }
    if (length == 0 || list[min_of(place, length - 1)] != entry) {
      insert_in_bare(place, entry);
    }
    return true;
  }

  /// Puts an entry into the list at `place`. It has fewer than `most` entries, and never gets room for more.
  void insert_at(std::size_t place, std::uint64_t entry, std::size_t most) {
    const std::size_t length = list_length();
    if (length == capacity()) {
      become_list(limits(), grown_capacity(length, most));
    }
    std::uint64_t* const list = block().data();
    std::copy_backward(list + place, list + length, list + length + 1);
    list[place] = entry;
    set_list_length(length + 1);
  }

  /// Moves the entries to a table with room for `room`.
  void become_table(std::size_t room) {
    Entries larger(sizing(), allocator());
    larger.allocate_with_header(limits(), Table::words_for(room));
    larger.table().assign(slots(), count(), theta());
    larger.header().length = table_mark;
    swap(larger);
  }

  // The next members are for a table, which is never bare.

  [[nodiscard]] ROUGHLY_INLINE Table table() noexcept { return Table({cells_.block, header().capacity}); }

  [[nodiscard]] ROUGHLY_INLINE OrderedTable<const std::uint64_t> table() const noexcept {
    return OrderedTable<const std::uint64_t>({cells_.block, header().capacity});
  }

  /// Adds an entry to `table()`, which has room. If that makes one too many, the largest becomes theta.
  template <class Isa>
  ROUGHLY_INLINE void add_to_table(Isa isa, Table view, std::uint64_t entry) {
    view.insert(isa, entry);
    if (view.count() > header().sizing.size()) {
      gate_ = view.take_largest(isa);
    }
  }

 private:
  struct Header {
    Sizing sizing;
    Sizing full_sizing;
    std::uint32_t capacity = 0;
    std::uint32_t length = 0;  ///< The length of the list, or `table_mark`.
  };

  union Cells {
    std::uint64_t word = 0;  ///< The one entry of a bare list, or its share if it has no size.
    std::uint64_t* block;
  };

  static constexpr std::size_t header_words = sizeof(Header) / sizeof(std::uint64_t);
  static constexpr std::uint32_t table_mark = largest<std::uint32_t>;

  // The gate of a bare list has its top bit set. The low half is the size, or 0 for a share, whose list is
  // bare only while it has no room. Above that are a byte for the length and one for the capacity.
  static constexpr std::uint64_t bare_mark = max_theta + 1;
  static constexpr int length_shift = 32;
  static constexpr int capacity_shift = 40;
  static constexpr std::uint64_t field_mask = 0xff;
  static constexpr std::size_t most_bare_entries = field_mask;

  [[nodiscard]] bool is_inline() const noexcept { return is_bare() && bare_field(capacity_shift) <= 1; }
  [[nodiscard]] std::size_t bare_field(int shift) const noexcept {
    return narrow_cast<std::uint8_t>(gate_ >> shift);
  }

  void set_bare_field(int shift, std::size_t value) noexcept {
    gate_ = (gate_ & ~(field_mask << shift)) | (std::uint64_t{value} << shift);
  }

  [[nodiscard]] std::size_t bare_size() const noexcept { return narrow_cast<std::uint32_t>(gate_); }

  [[nodiscard]] Sizing bare_sizing() const noexcept {
    return bare_size() != 0 ? Sizing::of_size(bare_size())
                            : Sizing::of_share(std::bit_cast<double>(cells_.word));
  }

  [[nodiscard]] ROUGHLY_INLINE Header& header() const noexcept {
    ROUGHLY_ASSERT(!is_bare());
    return reinterpret_cast<Header*>(cells_.block)[-1];
  }

  [[nodiscard]] std::size_t list_length() const noexcept {
    return is_bare() ? bare_field(length_shift) : header().length;
  }

  [[nodiscard]] std::size_t heap_words() const noexcept {
    return is_inline() ? 0 : capacity() + (is_bare() ? 0 : header_words);
  }

  /// Makes it an empty bare list, and frees nothing.
  void reset(Sizing sizing) noexcept {
    if (sizing.is_share()) {
      gate_ = bare_mark;
      cells_.word = std::bit_cast<std::uint64_t>(sizing.share());
    } else {
      gate_ = bare_mark | (std::uint64_t{1} << capacity_shift) | sizing.size();
      cells_.word = 0;
    }
  }

  /// These are the capacities that a vector of the keys would have.
  static std::size_t grown_capacity(std::size_t length, std::size_t most) {
    return min_of(std::bit_ceil(length + 1), most);
  }

  /// A list of the entries, with room for `capacity`.
  [[nodiscard]] Entries listed(const Limits& limits, std::size_t capacity, const Allocator& allocator) const {
    Entries list(limits, capacity, allocator);
    if (is_table()) {
      copy_without_gaps(slots(), list.block());
    } else {
      std::copy_n(slots().data(), list_length(), list.block().data());
    }
    list.set_list_length(count());
    return list;
  }

  ROUGHLY_OUTLINE void cut_slowly() {
    Limits cut = limits();
    Sorted list = slots();
    const bool is_empty = cut.theta == max_theta && list.empty();
    if (!is_empty && cut.theta > cut.sizing.highest_theta()) {
      cut.theta = cut.sizing.highest_theta();
      list = list.first(count_below(list, cut.theta));
    }
    if (list.size() > cut.sizing.size()) {
      cut.theta = list[cut.sizing.size()];
      list = list.first(cut.sizing.size());
    }
    set_list_length(list.size());
    if (!is_inline() && capacity() > list.size() + (list.size() / 8)) {
      become_list(cut, list.size());
    }
    set_theta(cut.theta);
  }

  ROUGHLY_OUTLINE void insert_in_bare(std::size_t place, std::uint64_t entry) {
    const std::size_t length = bare_field(length_shift);
    if (length == bare_field(capacity_shift)) {
      std::uint64_t* const old = block().data();
      std::uint64_t* const larger = allocate_bare(grown_capacity(length, min_of(bare_size(), short_list)));
      std::copy_n(old, length, larger);
      if (length > 1) {
        deallocate(old, length);
      }
      cells_.block = larger;
    }
    std::uint64_t* const list = block().data();
    gate_ += std::uint64_t{1} << length_shift;
    list[length] = entry;
    ROUGHLY_UNROLL_BY(4)
    for (std::size_t at = length; at > 0; --at) {
      list[at] = list[at - std::size_t{at > place}];
    }
    list[place] = entry;
  }

  /// Returns a bare list's new block, and notes its capacity. The caller frees any old one.
  std::uint64_t* allocate_bare(std::size_t capacity) {
    std::uint64_t* const start = std::to_address(Traits::allocate(allocator_, capacity));
    set_bare_field(capacity_shift, capacity);
    return start;
  }

  /// Gives an empty list that has no memory a block with a header.
  void allocate_with_header(const Limits& limits, std::size_t capacity) {
    std::uint64_t* const start = std::to_address(Traits::allocate(allocator_, header_words + capacity));
    std::construct_at(reinterpret_cast<Header*>(start),
                      Header{limits.sizing, limits.full_sizing, narrow_cast<std::uint32_t>(capacity)});
    cells_.block = start + header_words;
    gate_ = limits.theta;
  }

  /// Frees the block, and leaves the fields as they are.
  ROUGHLY_INLINE void release() noexcept {
    if (!is_inline()) {
      deallocate(cells_.block - (is_bare() ? 0 : header_words), heap_words());
    }
  }

  void deallocate(std::uint64_t* start, std::size_t words) noexcept {
    Traits::deallocate(allocator_, std::pointer_traits<typename Traits::pointer>::pointer_to(*start), words);
  }

  std::uint64_t gate_ = bare_mark;
  Cells cells_;
  ROUGHLY_NO_UNIQUE_ADDRESS WordAllocator allocator_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta
