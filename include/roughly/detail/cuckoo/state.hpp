#pragma once
// The state of a CuckooFilter (Fan, Andersen, Kaminsky and Mitzenmacher, 2014).
//
// The table is a row of buckets with four slots each. A key's hash gives it a short fingerprint and two
// buckets, and either bucket can be worked out from the other and the fingerprint (geometry.hpp).
//
// - A query looks for the fingerprint in both buckets, and an erasure takes it out of one.
// - An insert puts it in the emptier bucket. If both are full, it finds the shortest chain of fingerprints
//   that can each move to their other bucket, and so frees a slot (eviction.hpp).
// - If there is no such chain, copies of keys leave the table to be counted beside it (extra_copies.hpp). A
//   key is refused only if all the buckets within reach are full of distinct keys.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/pipeline.hpp"
#include "roughly/core/filter_target.hpp"
#include "roughly/core/format/table_codec.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/cuckoo/buckets.hpp"
#include "roughly/detail/cuckoo/eviction.hpp"
#include "roughly/detail/cuckoo/extra_copies.hpp"
#include "roughly/detail/cuckoo/kernels.hpp"
#include "roughly/detail/cuckoo/scans.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::cuckoo {

/// It owns two allocations, so AllocatorAware gives it its copying and assignment.
template <class Allocator>
class State {
 public:
  static constexpr std::string_view kind = "CuckooFilter";

  State(FilterTarget target, const Allocator& allocator)
      : State(target, Geometry::for_target(target), allocator) {
    table_.writable();
  }

  State(const State& other, const Allocator& allocator)
      : table_(other.table_, allocator),
        geometry_(other.geometry_),
        size_(other.size_),
        extras_(other.extras_, allocator),
        target_(other.target_) {}

  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes() + extras_.heap_bytes(); }
  [[nodiscard]] FilterTarget target() const noexcept { return target_; }
  [[nodiscard]] const Geometry& geometry() const noexcept { return geometry_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return size_.value; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] bool has_extra_counts() const noexcept { return !extras_.empty(); }

  void shrink_to_fit() { extras_.shrink_to_fit(); }

  void clear() noexcept {
    table_.clear();
    extras_.clear();
    size_ = {};
  }

  /// Returns false, changing nothing, if there is no room.
  ROUGHLY_INLINE bool insert(std::uint64_t hash) {
    const bool stored = with_buckets(geometry_, table_.writable().data(),
                                     [&](const auto& buckets)
                                         ROUGHLY_KERNEL { return store(buckets, buckets.locate(hash)); });
    size_.value += stored ? 1U : 0U;
    return stored;
  }

  /// Returns how many leading keys were stored.
  std::size_t insert(const HashBatch& batch) {
    std::size_t stored = extras_.empty() ? insert_into_slots(batch) : 0;
    for (; stored < batch.size; ++stored) {
      prefetch_after(batch, stored);
      if (!insert(batch[stored])) {
        break;
      }
    }
    return stored;
  }

  [[nodiscard]] ROUGHLY_INLINE bool contains(std::uint64_t hash) const {
    if (table_.data() == nullptr) [[unlikely]] {
      return false;
    }
    return with_buckets(geometry_, table_.data(), [hash](const auto& buckets) ROUGHLY_KERNEL {
      return buckets.contains(buckets.locate(hash));
    });
  }

  void contains(const HashBatch& batch, bool* found) const {
    if (empty()) {
      std::fill_n(found, batch.size, false);
    } else if (table_.size() <= cached_table_bytes && geometry_.slots_per_word() > 1) {
      find_in_cache(geometry_, table_.data(), batch, found);
    } else {
      touch_places(geometry_, table_.cells(), batch,
                   [found](const auto& buckets, std::size_t index, const Place& place)
                       ROUGHLY_KERNEL { found[index] = buckets.contains(place); });
    }
  }

  [[nodiscard]] std::uint64_t count(std::uint64_t hash) const {
    if (!extras_.empty()) [[unlikely]] {
      return count_beside_extras(hash);
    }
    return empty() ? 0 : count_in_slots(hash);
  }

  /// A byte holds every count only while there are no extra ones.
  void count(const HashBatch& batch, std::uint8_t* counts) const {
    ROUGHLY_ASSERT(!has_extra_counts());
    if (empty()) {
      std::fill_n(counts, batch.size, std::uint8_t{0});
    } else {
      touch_places(geometry_, table_.cells(), batch,
                   [counts](const auto& buckets, std::size_t index, const Place& place)
                       ROUGHLY_KERNEL { counts[index] = copies_in_slots(buckets, place); });
    }
  }

  /// A key's extra copies go first, so that it keeps a slot for as long as it has any copy.
  ROUGHLY_INLINE bool erase(std::uint64_t hash) {
    if (!extras_.empty()) [[unlikely]] {
      return erase_beside_extras(hash);
    }
    return erase_from_slots(hash);
  }

  void erase(const HashBatch& batch, bool* erased) {
    if (!extras_.empty()) {
      for (std::size_t index = 0; index < batch.size; ++index) {
        prefetch_after(batch, index);
        erased[index] = erase_beside_extras(batch[index]);
      }
      return;
    }
    touch_places(geometry_, table_.writable(), batch,
                 [erased](const auto& buckets, std::size_t index, const Place& place)
                     ROUGHLY_KERNEL { erased[index] = buckets.remove(place); });
    size_.value -= count_true({erased, batch.size});
  }

  /// Keys that share a place show as one, so this inverts the expected number of places that n keys take.
  [[nodiscard]] double estimate() const {
    const double places = possible_places();
    return places * std::abs(std::log1p(-static_cast<double>(census().places) / places));
  }

  /// The share of all hashes that lead to a place which is taken.
  [[nodiscard]] double false_positive_rate() const {
    const Census taken = census();
    return static_cast<double>(taken.places + taken.places_with_fingerprint_one) / possible_places();
  }

  /// Throws the FilterFull for a key that was refused after `inserted` others of its batch.
  [[noreturn]] ROUGHLY_COLD void refuse(std::size_t inserted) const {
    raise_after<FilterFull>(inserted,
                            text("the CuckooFilter is full: it holds ", size(),
                                 " keys with their copies, and its capacity is ", target_.capacity));
  }

  /// Merges into a copy, so that a key without room leaves this state as it was.
  bool try_merge(const State& other) {
    ROUGHLY_ASSERT(geometry_ == other.geometry_);
    if (other.empty()) {
      return true;
    }
    State merged(empty() ? other : *this, allocator());
    if (!empty() && !merged.store_keys_of(other)) {
      return false;
    }
    table_ = std::move(merged.table_);
    extras_ = std::move(merged.extras_);
    size_.value += other.size();
    return true;
  }

  void merge(const State& other) {
    if (!try_merge(other)) {
      fail<FilterFull>("cannot merge ", other.size(), " keys into a CuckooFilter that holds ", size(),
                       ": it would be full (its capacity is ", target_.capacity, ")");
    }
  }

  [[nodiscard]] std::string mismatch(const State& other) const {
    return difference("numbers of slots", geometry_.slots(), other.geometry_.slots(), "fingerprint widths",
                      geometry_.bits, other.geometry_.bits);
  }

  bool operator==(const State& other) const {
    return geometry_ == other.geometry_ && table_ == other.table_ && extras_ == other.extras_;
  }

  /// The number of extra counts is saved where the table has its padding, which format 1 requires to be 0.
  void write_to(Writer& out) const {
    target_.write_to(out);
    out.write(geometry_.pairs);
    out.write(geometry_.bits);
    if (table_.data() == nullptr) {
      out.write_repeated(std::byte{0}, table_.size() - padding);
    } else {
      out.write_bytes(table_.cells().first(table_.size() - padding));
    }
    extras_.write_to(out);
  }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    const auto target = FilterTarget::read_from(in);
    const auto pairs = in.read<std::uint32_t>();
    const auto bits = in.read<std::uint32_t>();
    in.require(target.valid(), "the capacity or the false-positive rate is out of range");
    in.require(pairs >= 1 && pairs <= Geometry::max_pairs, "the number of buckets is out of range");
    in.require(bits >= Geometry::min_bits && bits <= Geometry::max_bits, "the fingerprint width, ", bits,
               ", is out of range");
    if (!in.ok() || !require_table<std::byte>(in, Geometry(pairs, bits).table_bytes())) {
      return in.error();
    }
    State state(target, {pairs, bits}, allocator);
    state.read_contents(in);
    return state;
  }

 private:
  static constexpr std::size_t padding = Geometry::padding;
  /// Above this size, a cache miss costs more than looking ahead for it.
  static constexpr std::size_t far_table_bytes = std::size_t{8} << 20;

  /// Allocates nothing yet.
  State(FilterTarget target, const Geometry& geometry, const Allocator& allocator)
      : table_(geometry.table_bytes(), allocator), geometry_(geometry), extras_(allocator), target_(target) {}

  /// Stores a key without counting it in `size_`.
  template <class Buckets>
  ROUGHLY_INLINE bool store(const Buckets& buckets, const Place& place) {
    return buckets.put(place) || make_room<Buckets>(place.left, place.right, place.fingerprint);
  }

  /// The rare part of `store`. It takes the place in three registers, so that the caller keeps none in
  /// memory. Once copies crowd the table, a full search would nearly always be wasted, so `extras_` decides
  /// on one.
  template <class Buckets>
  ROUGHLY_OUTLINE bool make_room(std::uint64_t left, std::uint64_t right, std::uint64_t fingerprint) {
    const Place place{.left = left, .right = right, .fingerprint = fingerprint};
    return (extras_.empty() && evict_for<Buckets>(geometry_, table_.present().data(), place)) ||
           extras_.store(Buckets{{geometry_, table_.present().data()}}, place);
  }

  /// Inserts up to the first key for which no slot can be freed by eviction, and returns the number before
  /// it.
  std::size_t insert_into_slots(const HashBatch& batch) {
    std::size_t stored = batch.size;
    const auto store_in_turn = [this, &stored]<class Buckets>(const Buckets& buckets, std::size_t index,
                                                              const Place& place) ROUGHLY_KERNEL {
      if (index < stored && !buckets.put(place) && !evict_for<Buckets>(geometry_, buckets.table, place))
          [[unlikely]] {
        stored = index;
      }
    };
    if (table_.size() > far_table_bytes && size() + batch.size > geometry_.slots() / 4 * 3) {
      touch_places_prefetching_evictions(geometry_, table_.writable(), batch, store_in_turn);
    } else {
      touch_places(geometry_, table_.writable(), batch, store_in_turn);
    }
    size_.value += stored;
    return stored;
  }

  [[nodiscard]] ROUGHLY_INLINE std::uint64_t count_in_slots(std::uint64_t hash) const {
    return with_buckets(geometry_, table_.data(), [hash](const auto& buckets) ROUGHLY_KERNEL {
      return copies_in_slots(buckets, buckets.locate(hash));
    });
  }

  [[nodiscard]] ROUGHLY_OUTLINE std::uint64_t count_beside_extras(std::uint64_t hash) const {
    return count_in_slots(hash) + extras_.count(geometry_, hash);
  }

  ROUGHLY_INLINE bool erase_from_slots(std::uint64_t hash) {
    const bool erased = with_buckets(geometry_, table_.writable().data(),
                                     [hash](const auto& buckets)
                                         ROUGHLY_KERNEL { return buckets.remove(buckets.locate(hash)); });
    size_.value -= erased ? 1U : 0U;
    return erased;
  }

  ROUGHLY_OUTLINE bool erase_beside_extras(std::uint64_t hash) {
    if (extras_.remove(geometry_, hash)) {
      --size_.value;
      return true;
    }
    return erase_from_slots(hash);
  }

  /// Prefetches the buckets of a later key, for the loops that take a batch one key at a time.
  void prefetch_after(const HashBatch& batch, std::size_t index) const {
    constexpr std::size_t distance = 16;
    if (table_.cells().size() > cached_table_bytes && index + distance < batch.size) {
      const Place place = geometry_.locate(batch[index + distance]);
      ROUGHLY_PREFETCH(table_.data() + place.left);
      ROUGHLY_PREFETCH(table_.data() + place.right);
    }
  }

  /// Adds the other's keys without counting them in `size_`. If it returns false, some of them are missing.
  bool store_keys_of(const State& other) {
    return store_all(geometry_, table_.present().data(), other.table_.data(),
                     [this](const auto& buckets, const Place& place)
                         ROUGHLY_KERNEL { return this->store(buckets, place); }) &&
           extras_.try_merge(other.extras_);
  }

  [[nodiscard]] Census census() const {
    if (empty()) {
      return {};
    }
    return with_buckets(geometry_, table_.data(), [](const auto& buckets) { return take_census(buckets); });
  }

  /// A hash can lead to any left pair with any fingerprint, but there are only 2^64 hashes.
  [[nodiscard]] double possible_places() const {
    return min_of(std::ldexp(static_cast<double>(geometry_.pairs), narrow_cast<int>(geometry_.bits)), 0x1p64);
  }

  void read_contents(Reader& in) {
    // The fingerprints of each piece are counted while it is in the cache. Counting reads a word past its
    // piece, so the reading is kept that far ahead.
    const std::span<std::byte> bytes = table_.overwritable();
    const std::size_t piece_bytes = cached_piece_bytes / geometry_.bits * geometry_.bits;
    in.read_bytes(bytes.first(padding));
    read_and_check(in, bytes.subspan(padding), piece_bytes, [&](std::span<const std::byte> piece) {
      size_.value += count_fingerprints(geometry_, std::span(piece.data() - padding, piece.size() + padding));
    });

    const auto extra_counts = load_little_endian<std::uint64_t>(bytes.last(padding).data());
    store_little_endian(bytes.last(padding).data(), std::uint64_t{0});
    with_buckets(geometry_, table_.data(),
                 [&](const auto& buckets) { extras_.read_entries(in, extra_counts, buckets); });
    size_.value += extras_.total();
  }

  Table<std::byte, Allocator> table_;
  Geometry geometry_;
  ResetOnMove<std::uint64_t> size_;  ///< The taken slots and the extra copies together.
  ExtraCopies<Allocator> extras_;
  FilterTarget target_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::cuckoo
