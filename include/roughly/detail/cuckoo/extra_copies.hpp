#pragma once
// The copies of keys that a cuckoo filter counts beside its table, so that they keep no other key out.
//
// A copy takes a slot for as long as one can be found. When a search finds none, a key that is in the table
// already is only counted here. A new key takes over the slots of one that the search met more than once.
// Every key that is counted here keeps at least one slot, so `contains` never looks here.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "roughly/core/base/assert.hpp"
#include "roughly/detail/cuckoo/buckets.hpp"
#include "roughly/detail/cuckoo/eviction.hpp"
#include "roughly/detail/extra_counts/extra_counts.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::cuckoo {

template <class Allocator>
class ExtraCopies {
  /// An id is the number of a key's left pair, and its fingerprint.
  using Counts = ExtraCounts<2, Allocator>;
  using Entry = typename Counts::Entry;

 public:
  /// No more copies than this are counted in all, so that the filter's size cannot wrap.
  static constexpr std::uint64_t max_total = std::uint64_t{1} << 63;

  explicit ExtraCopies(const Allocator& allocator) : counts_(allocator) {}
  ExtraCopies(const ExtraCopies& other, const Allocator& allocator)
      : counts_(other.counts_, allocator), total_(other.total_) {}

  [[nodiscard]] ROUGHLY_INLINE bool empty() const noexcept { return counts_.empty(); }
  [[nodiscard]] std::uint64_t total() const noexcept { return total_.value; }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return counts_.heap_bytes(); }
  bool operator==(const ExtraCopies& other) const { return counts_ == other.counts_; }

  void clear() noexcept {
    counts_.clear();
    total_ = {};
  }

  void shrink_to_fit() { counts_.shrink_to_fit(); }

  [[nodiscard]] std::uint64_t count(const Geometry& geometry, std::uint64_t hash) const {
    return counts_.get(id_of(geometry, geometry.locate(hash)));
  }

  /// Takes out one copy of a key, or returns false if none is counted here.
  bool remove(const Geometry& geometry, std::uint64_t hash) noexcept {
    const bool removed = counts_.decrement(id_of(geometry, geometry.locate(hash))) != 0;
    total_.value -= removed ? 1U : 0U;
    return removed;
  }

  /// Stores a key whose buckets are both full. If it returns false or throws, it has changed nothing.
  template <class Buckets>
  ROUGHLY_OUTLINE bool store(const Buckets& buckets, const Place& place) {
    // A key that has an extra count already is not worth a search.
    if (counts_.get(id_of(buckets, place)) != 0) {
      return add(buckets, place, 1);
    }
    SearchTree tree;
    // In a table that is crowded with copies nearly every search fails, so a short one comes first.
    for (const std::size_t limit : {short_search, full_search}) {
      if (put_or_evict(buckets, place, tree, limit)) {
        return true;
      }
      if (buckets.contains(place)) {
        return add(buckets, place, 1);
      }
      if (const std::optional<Place> repeated = find_repeated(buckets, std::span(tree).first(limit))) {
        return store_in_place_of(buckets, place, *repeated, tree);
      }
    }
    return false;
  }

  /// Adds the other's counts, once its table's keys are in this one's table. Returns false past `max_total`.
  bool try_merge(const ExtraCopies& other) {
    if (other.total() > max_total - total()) {
      return false;
    }
    other.counts_.for_each([this](const Entry& entry) { counts_.add(entry.id, entry.count); });
    total_.value += other.total();
    return true;
  }

  void write_to(Writer& out) const {
    out.write(std::uint64_t{counts_.size()});
    counts_.write_entries(out);
  }

  /// Reads the `entries` entries that follow the table of `buckets`.
  template <class Buckets>
  void read_entries(Reader& in, std::uint64_t entries, const Buckets& buckets) {
    counts_.read_entries(in, entries, [&](const Entry& entry) {
      const auto [pair, fingerprint] = entry.id;
      if (pair >= buckets.pairs || fingerprint == 0 || fingerprint > buckets.slot_mask ||
          entry.count > max_total - total()) {
        return false;
      }
      total_.value += entry.count;
      return buckets.contains(buckets.locate(narrow_cast<Bucket>(2 * pair), fingerprint));
    });
  }

 private:
  static typename Counts::Id id_of(const Geometry& geometry, const Place& place) {
    return {geometry.left_bucket(place) / 2, place.fingerprint};
  }

  bool add(const Geometry& geometry, const Place& place, std::uint64_t copies) {
    if (copies > max_total - total()) {
      return false;
    }
    counts_.add(id_of(geometry, place), copies);
    total_.value += copies;
    return true;
  }

  template <class Buckets>
  ROUGHLY_OUTLINE static bool put_or_evict(const Buckets& buckets, const Place& place, SearchTree& tree,
                                           std::size_t limit) {
    return buckets.put(place) ||
           put_by_evicting(buckets, buckets.left_bucket(place), place.fingerprint, tree, limit);
  }

  /// The first key in these buckets that takes more than one slot.
  template <class Buckets>
  static std::optional<Place> find_repeated(const Buckets& buckets, std::span<const Bucket> visited) {
    for (const Bucket bucket : visited) {
      for (const std::uint64_t fingerprint : buckets.slots_at(buckets.start_of(bucket))) {
        const Place place = buckets.locate(bucket, fingerprint);
        if (fingerprint != 0 && copies_in_slots(buckets, place) > 1) {
          return place;
        }
      }
    }
    return std::nullopt;
  }

  /// Counts all copies of `repeated` but one here, and stores `place`, whose search met `repeated`.
  template <class Buckets>
  bool store_in_place_of(const Buckets& buckets, const Place& place, const Place& repeated,
                         SearchTree& tree) {
    if (!add(buckets, repeated, copies_in_slots(buckets, repeated) - 1U)) {
      return false;
    }
    // Taking out every copy frees a slot in the very bucket that the search met, so it now succeeds. It uses
    // up one of the two or more slots that were freed, which leaves one for the copy that goes back.
    while (buckets.remove(repeated)) {
    }
    [[maybe_unused]] const bool stored = put_or_evict(buckets, place, tree, full_search);
    [[maybe_unused]] const bool restored = put_or_evict(buckets, repeated, tree, full_search);
    ROUGHLY_ASSERT(stored && restored);
    return true;
  }

  Counts counts_;
  ResetOnMove<std::uint64_t> total_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::cuckoo
