#pragma once
// The counts for which the table of a cuckoo filter or of a counting Bloom filter has no room.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/core/storage/table.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// A map from ids of `IdWords` words to counts above 0: a hash table with linear probing, at most three
/// quarters full. It owns memory only while it has an entry, and only `reserve`, `add` and copying allocate.
template <std::size_t IdWords, class Allocator>
class ExtraCounts {
 public:
  using Id = std::array<std::uint64_t, IdWords>;

  struct Entry {
    Id id;
    std::uint64_t count;  ///< A count of 0 marks a free cell.
  };

  /// A count that gets this far may stand for any larger one, and so never changes again.
  static constexpr std::uint64_t lost_count = largest<std::uint64_t>;

  explicit ExtraCounts(const Allocator& allocator) : cells_(0, allocator) {}

  ExtraCounts(const ExtraCounts& other, const Allocator& allocator) : ExtraCounts(other, allocator, 0) {}

  // A plain copy would leave the entries where the address of the original put them: see `home_of`.
  ExtraCounts(const ExtraCounts&) = delete;
  ExtraCounts& operator=(const ExtraCounts&) = delete;
  ExtraCounts(ExtraCounts&&) noexcept = default;
  ~ExtraCounts() = default;

  /// Takes the memory of `other`, whose allocator must be equal to this one's.
  ExtraCounts& operator=(ExtraCounts&& other) noexcept {
    ROUGHLY_ASSERT(cells_.allocator() == other.cells_.allocator());
    cells_ = std::move(other.cells_);
    size_ = std::move(other.size_);
    return *this;
  }

  [[nodiscard]] ROUGHLY_INLINE bool empty() const noexcept { return size_.value == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_.value; }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return cells_.heap_bytes(); }

  void clear() noexcept {
    cells_.release();
    size_ = {};
  }

  /// The count of `id`, or 0 if it has no entry.
  [[nodiscard]] std::uint64_t get(const Id& id) const { return empty() ? 0 : cells_.data()[find(id)].count; }

  /// Makes sure that `more` new ids can be added without allocating.
  void reserve(std::size_t more) {
    if (size() + more > cells_.cells().size() / 4 * 3) {
      *this = ExtraCounts(*this, cells_.allocator(), more);
    }
  }

  /// Moves the entries to the smallest table that holds them. If this throws, it has changed nothing.
  void shrink_to_fit() {
    if (cells_for(size()) < cells_.cells().size()) {
      *this = ExtraCounts(*this, cells_.allocator());
    }
  }

  /// Raises a count, which stops at `lost_count`. If this throws, it has changed nothing.
  void add(const Id& id, std::uint64_t count) {
    ROUGHLY_ASSERT(count != 0);
    if (!add_if_present(id, count)) {
      reserve(1);
      put_new({.id = id, .count = count});
    }
  }

  /// As add, but returns false, changing nothing, if `id` has no entry.
  ROUGHLY_INLINE bool add_if_present(const Id& id, std::uint64_t count) noexcept {
    if (empty()) {
      return false;
    }
    std::uint64_t& held = cells_.present()[find(id)].count;
    if (held != 0) {
      held = saturating_add(held, count);
    }
    return held != 0;
  }

  /// Lowers a count by 1, and drops its entry at 0. Returns the count that it had, which is 0 without an
  /// entry.
  std::uint64_t decrement(const Id& id) noexcept {
    if (empty()) {
      return 0;
    }
    const std::size_t at = find(id);
    std::uint64_t& held = cells_.present()[at].count;
    const std::uint64_t before = held;
    if (held != 0 && held != lost_count && --held == 0) {
      close_gap(at);
    }
    return before;
  }

  /// Calls `visit(entry)` for each entry. The order differs from run to run, so no result may depend on it.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Entry& entry : cells_.cells()) {
      if (entry.count != 0) {
        visit(entry);
      }
    }
  }

  bool operator==(const ExtraCounts& other) const {
    bool same = size() == other.size();
    for_each([&](const Entry& entry) { same = same && other.get(entry.id) == entry.count; });
    return same;
  }

  /// Writes the entries in the order of their ids, but not their number. Format 1 has no entries.
  void write_entries(Writer& out) const {
    if (empty()) {
      return;
    }
    out.require_version(2);
    out.write_costly(std::uint64_t{size()} * sizeof(Entry), [&] {
      // This does not use the sketch's allocator, since many threads may be saving one sketch.
      std::vector<Entry> sorted;
      sorted.reserve(size());
      for_each([&](const Entry& entry) { sorted.push_back(entry); });
      std::sort(sorted.begin(), sorted.end(), [](const Entry& a, const Entry& b) { return a.id < b.id; });
      for (const Entry& entry : sorted) {
        out.write_array<std::uint64_t>(entry.id);
        out.write(entry.count);
      }
    });
  }

  /// Reads `count` entries into an empty map. `belongs(entry)` says whether the filter can have that entry.
  template <class Belongs>
  void read_entries(Reader& in, std::uint64_t count, Belongs belongs) {
    ROUGHLY_ASSERT(empty());
    if (!in.require_items(count, sizeof(Entry)) ||
        !in.require(count <= max_table_bytes / sizeof(Entry) / 4, "there are too many extra counts")) {
      return;
    }
    reserve(narrow_cast<std::size_t>(count));
    Id previous{};
    while (in.ok() && size() < count) {
      Entry entry{};
      in.read_array<std::uint64_t>(entry.id);
      entry.count = in.read<std::uint64_t>();
      if (in.require(empty() || previous < entry.id, "the extra counts are not in ascending order") &&
          in.require(entry.count != 0 && belongs(entry), "extra count ", size(), " does not fit the table")) {
        put_new(entry);
        previous = entry.id;
      }
    }
  }

 private:
  static_assert(sizeof(Entry) == (IdWords + 1) * sizeof(std::uint64_t), "an entry is saved as its words");

  /// Copies `other`, with room for `more` new ids.
  ExtraCounts(const ExtraCounts& other, const Allocator& allocator, std::size_t more)
      : cells_(cells_for(std::uint64_t{other.size()} + more), allocator) {
    if (other.size() + more != 0) {
      cells_.writable();
      other.for_each([this](const Entry& entry) { put_new(entry); });
    }
  }

  /// The least power of two, from 4 on, of which `entries` fill at most three quarters.
  static std::uint64_t cells_for(std::uint64_t entries) {
    return std::bit_ceil(4 * max_of(divide_rounding_up(entries, 3), 1));
  }

  [[nodiscard]] std::size_t wrapped(std::size_t cell) const { return cell & (cells_.size() - 1); }

  /// The cell at which the search for `id` starts. The table's address seeds the hash, so that neither the
  /// order of another table's entries nor ids that were chosen for a saved image can pile up in one run.
  [[nodiscard]] ROUGHLY_INLINE std::size_t home_of(const Id& id) const {
    std::uint64_t hash = reinterpret_cast<std::uintptr_t>(cells_.data());
    for (const std::uint64_t word : id) {
      hash = mix(hash ^ word);
    }
    return wrapped(static_cast<std::size_t>(hash));
  }

  /// The cell that holds `id`, or else the free one where it would go.
  [[nodiscard]] ROUGHLY_INLINE std::size_t find(const Id& id) const {
    const Entry* const cells = cells_.data();
    ROUGHLY_ASSERT(cells != nullptr);
    std::size_t at = home_of(id);
    while (cells[at].count != 0 && cells[at].id != id) {
      at = wrapped(at + 1);
    }
    return at;
  }

  void put_new(const Entry& entry) {
    ROUGHLY_ASSERT(size() < cells_.cells().size() / 4 * 3);
    cells_.present()[find(entry.id)] = entry;
    ++size_.value;
  }

  /// Follows the freeing of the cell `gap`. Each later entry of its run moves back if the gap lies between
  /// its home and itself, since a search for it would stop there (Knuth's Algorithm 6.4R).
  void close_gap(std::size_t gap) noexcept {
    if (--size_.value == 0) {
      clear();
      return;
    }
    const std::span<Entry> cells = cells_.present();
    for (std::size_t at = wrapped(gap + 1); cells[at].count != 0; at = wrapped(at + 1)) {
      if (wrapped(at - home_of(cells[at].id)) >= wrapped(at - gap)) {
        cells[gap] = std::exchange(cells[at], Entry{});
        gap = at;
      }
    }
  }

  Table<Entry, Allocator> cells_;
  ResetOnMove<std::size_t> size_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
