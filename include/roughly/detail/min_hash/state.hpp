#pragma once
// The state of a MinHash (Broder, 1997), filled by a two-stage form of Fast Similarity Sketching (Dahlgaard,
// Knudsen and Thorup, 2017).
//
// Each slot keeps the least value that any key has offered it. Two sets have the same value in a slot if the
// key that wins it in their union is in both, and the chance of that is their Jaccard similarity.
//
// A key's hash chooses its own slot, and a 63-bit value for that. A slot that is some key's own is settled.
// The others are open, and would say nothing about a small set. So a key also offers every slot a 32-bit
// value with the top bit set, which loses to any value of the first kind. Once all slots are settled those
// offers cannot matter, and a key costs one hash and one comparison.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/batch/pipeline.hpp"
#include "roughly/core/format/table_codec.hpp"
#include "roughly/core/simd/extremes.hpp"
#include "roughly/core/simd/lane_choice.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/min_hash/kernels.hpp"
#include "roughly/detail/min_hash/open_slots.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash {

inline constexpr std::uint32_t max_size = std::uint32_t{1} << 20;

/// Checks the option `size`, which a MinHash and a MinHashIndex share.
inline std::uint32_t checked_size(CountSetting size) {
  return narrow_cast<std::uint32_t>(size.within<std::length_error>("size", 1, max_size));
}

template <class Allocator>
class State {
 public:
  static constexpr std::string_view kind = "MinHash";

  State(std::uint32_t size, const Allocator& allocator) : table_(size, allocator), open_slots_(allocator) {
    ROUGHLY_ASSERT(size >= 1 && size <= max_size);
    table_.writable();
  }

  State(const State& other, const Allocator& allocator)
      : table_(other.table_, allocator), settled_(other.settled_), open_slots_(allocator) {}

  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return table_.heap_bytes() + open_slots_.heap_bytes();
  }
  [[nodiscard]] std::uint32_t size() const noexcept { return narrow_cast<std::uint32_t>(table_.size()); }
  [[nodiscard]] std::span<const std::uint64_t> slots() const noexcept { return table_.cells(); }
  [[nodiscard]] bool empty() const noexcept { return settled_.value == 0; }

  /// Whether no slot is open any more.
  [[nodiscard]] ROUGHLY_INLINE bool complete() const { return settled_.value == size(); }

  void clear() noexcept {
    table_.clear();
    settled_ = {};
    open_slots_.release();
  }

  void shrink_to_fit() noexcept { open_slots_.release(); }

  ROUGHLY_INLINE void insert(std::uint64_t hash) {
    if (complete()) [[likely]] {
      offer(table_.present().data(), locate(hash, size()));
    } else {
      insert_beside_open_slots(hash);
    }
  }

  void insert(const HashBatch& batch) {
    if (batch.size > few) {
      insert_long(batch);
      release_list_if_complete();
    } else if (complete() || settled_.value < max_of(size() / 2, settled_for_list_in_batch)) {
      dispatch([this, &batch](auto isa) ROUGHLY_KERNEL { this->add_few(isa, batch); });
      release_list_if_complete();
    } else {
      for (std::size_t i = 0; i < batch.size; ++i) {
        insert(batch[i]);
      }
    }
  }

  void merge(const State& other) {
    table_.template merge<std::uint64_t>(
        other.table_, [](const auto& a, const auto& b) ROUGHLY_KERNEL { return min_of(a, b); });
    recount();
    release_list_if_complete();
  }

  /// Returns the share of slots that are equal.
  [[nodiscard]] double similarity(const State& other) const {
    if (empty() || other.empty()) {
      return empty() && other.empty() ? 1 : 0;
    }
    return static_cast<double>(compare_slots(slots(), other.slots()).equal) / size();
  }

  /// The slots that this set wins or ties are a fair sample of its keys, and the ties are those that both
  /// have.
  [[nodiscard]] double containment(const State& other) const {
    if (empty() || other.empty()) {
      return empty() ? 1 : 0;
    }
    const SlotComparison slots_that = compare_slots(slots(), other.slots());
    return slots_that.at_most == 0
               ? std::numeric_limits<double>::quiet_NaN()
               : static_cast<double>(slots_that.equal) / static_cast<double>(slots_that.at_most);
  }

  /// A slot's value is the wait for its first key, cut off at 1. This is the most likely rate, less its bias.
  [[nodiscard]] double estimate() const {
    double waited = 0x1p-64;
    for (const std::uint64_t slot : slots()) {
      waited += static_cast<double>(narrow_cast<std::int64_t>(min_of(slot, open_slot) / 2)) * 0x1p-62;
    }
    const double settled = settled_.value;
    return max_of(size() * (settled - (settled / size() * settled / size())) / waited, settled);
  }

  [[nodiscard]] std::string mismatch(const State& other) const {
    return difference("sizes", size(), other.size());
  }

  bool operator==(const State& other) const { return table_ == other.table_; }

  void write_to(Writer& out) const {
    out.write(size());
    write_table(out, table_);
  }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    const auto size = in.read<std::uint32_t>();
    in.require(size >= 1 && size <= max_size, "the size, ", size, ", is out of range");
    if (!require_table<std::uint64_t>(in, size)) {
      return in.error();
    }
    State state(size, allocator);
    in.read_array(state.table_.overwritable());
    state.recount();
    const auto slots = state.slots();
    in.require(state.empty() ? state.table_.blank() : highest_of(slots) <= (open_slot | low_half),
               "a slot holds an impossible value");
    return state;
  }

 private:
  /// Returns a key's own slot, as a byte offset, and its value for it. They are the two halves of hash *
  /// size.
  template <class Word>
  ROUGHLY_INLINE static std::array<Word, 2> locate(const Word& hash, std::uint32_t size) {
    if constexpr (sizeof(Word) == sizeof(std::uint64_t)) {
      return {scale(hash, size) << 3, (hash * Word(size)) >> 1};
    } else {
      // In a vector, both halves come from the same two products.
      const Word low = multiply_halves(hash, Word(size));
      const Word high = multiply_halves(hash >> 32, Word(size));
      return {(high + (low >> 32)) >> 32 << 3, (low + (high << 32)) >> 1};
    }
  }

  /// Offers a key's own slot its value, and returns what the slot held before.
  ROUGHLY_INLINE static std::uint64_t offer(std::uint64_t* all, const std::array<std::uint64_t, 2>& place) {
    std::uint64_t& slot = at_byte_offset(all, place[0]);
    return std::exchange(slot, min_of(slot, place[1]));
  }

  /// Up to this many keys leave so many slots open that listing those does not pay.
  static constexpr std::size_t few = 3 * chunk_size;

  /// Before so many slots are settled, most keys lower a slot in each group of OpenSlots, and it saves
  /// nothing.
  static constexpr std::uint32_t settled_for_list = 512;

  /// The keys of a short batch share one pass over the slots, so the list pays only later.
  static constexpr std::uint32_t settled_for_list_in_batch = 4096;

  /// Keys are sifted so many at a time, and only in a sketch whose highest slot is quick to find beside that.
  static constexpr std::size_t sifted_at_once = 32 * chunk_size;

  /// Once the set is large, nearly every key's value is above all the slots. Such keys are sifted out in
  /// vectors, and never touch one.
  void insert_long(const HashBatch& batch) {
    // Sixteen distinct keys for each slot hardly ever leave one open, so little is lost by ending a slice
    // there.
    const std::size_t unsifted =
        size() > sifted_at_once ? batch.size : max_of(sifted_at_once, std::size_t{16} * size());
    for (std::size_t first = 0; first < batch.size;) {
      const bool may_sift = complete() && size() <= min_of(sifted_at_once, batch.size - first);
      const std::uint64_t highest = may_sift ? highest_of(slots()) : open_slot;
      const bool sifts = highest < open_slot / 2;
      const HashBatch slice = batch.slice(first, sifts ? sifted_at_once : unsifted);
      if (sifts) {
        dispatch([this, &slice](auto isa, std::uint64_t limit)
                     ROUGHLY_KERNEL { this->add_below(isa, slice, limit); },
                 highest);
      } else {
        dispatch([this, &slice](auto isa) ROUGHLY_KERNEL { this->add_many(isa, slice); });
      }
      first += slice.size;
    }
  }

  /// Inserts up to `sifted_at_once` keys into a complete sketch that has no slot above `highest`.
  template <class Isa>
  ROUGHLY_INLINE void add_below(Isa isa, const HashBatch batch, std::uint64_t highest) {
    using Words = ChoiceWords<Isa>;
    const std::uint32_t slot_count = size();
    alignas(cache_line) std::array<std::uint64_t, chunk_size> buffer;
    std::array<std::uint64_t, sifted_at_once> kept;
    std::size_t count = 0;
    for (std::size_t first = 0; first < batch.size; first += chunk_size) {
      // The last chunk is padded with repeats, which change nothing.
      const std::byte* const hashes = chunk_of_hashes(isa, batch, first, buffer.data());
      ROUGHLY_UNROLL_BY(2)
      for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
        const Words some = Words::load(hashes + (key * sizeof(std::uint64_t)));
        count += keep_lanes(some, top_bits(locate(some, slot_count)[1] - Words(highest)), &kept[count]);
      }
    }
    std::uint64_t* const all = table_.present().data();
    for (std::size_t i = 0; i < count; ++i) {
      offer(all, locate(kept[i], slot_count));
    }
  }

  ROUGHLY_OUTLINE void insert_beside_open_slots(std::uint64_t hash) {
    if (settled_.value < settled_for_list) {
      dispatch([](auto isa, State* self, std::uint64_t key) ROUGHLY_KERNEL { self->add_one(isa, key); }, this,
               hash);
    } else {
      add_through_list(hash);
    }
  }

  /// Inserts a key with a pass over all slots.
  template <class Isa>
  ROUGHLY_INLINE void add_one(Isa isa, std::uint64_t hash) {
    const std::span<std::uint64_t> all = table_.writable();
    const auto place = locate(hash, size());
    if (at_byte_offset(all.data(), place[0]) != place[1]) {  // Else the key is a repeat.
      const std::uint64_t filler = filler_of(hash);
      fill_all_slots(isa, all, {&filler, 1});
      settled_.value += narrow_cast<std::uint32_t>(offer(all.data(), place) / open_slot);
    }
  }

  /// Inserts a key with a pass over the open slots alone.
  ROUGHLY_OUTLINE void add_through_list(std::uint64_t hash) {
    const std::span<std::uint64_t> all = table_.present();
    const auto place = locate(hash, size());
    if (at_byte_offset(all.data(), place[0]) != place[1]) {  // Else the key is a repeat.
      open_slots_.refresh(all, size() - settled_.value, allocator());
      dispatch([](auto isa, State* self, std::uint32_t filler)
                   ROUGHLY_KERNEL { self->open_slots_.fill(isa, self->table_.present(), filler); },
               this, narrow_cast<std::uint32_t>(filler_of(hash)));
      settled_.value += narrow_cast<std::uint32_t>(offer(all.data(), place) / open_slot);
      release_list_if_complete();
    }
  }

  void release_list_if_complete() noexcept {
    if (complete()) {
      open_slots_.release();
    }
  }

  /// Inserts up to `few` keys with one pass over all slots.
  template <class Isa>
  ROUGHLY_INLINE void add_few(Isa isa, const HashBatch keys) {
    const std::span<std::uint64_t> all = table_.writable();
    alignas(cache_line) std::array<std::uint64_t, few> offsets;
    alignas(cache_line) std::array<std::uint64_t, few> values;
    alignas(cache_line) std::array<std::uint64_t, few> fillers;
    for_each_hash_vector(isa, keys, [&](std::size_t at, const auto& hashes) ROUGHLY_KERNEL {
      const auto place = locate(hashes, narrow_cast<std::uint32_t>(all.size()));
      filler_of(hashes).store(&fillers[at]);
      place[0].store(&offsets[at]);
      place[1].store(&values[at]);
    });
    if (!complete()) {
      fill_all_slots(isa, all, {fillers.data(), keys.size});
    }
    std::uint64_t newly_settled = 0;
    for (std::size_t i = 0; i < keys.size; ++i) {
      newly_settled += offer(all.data(), {offsets[i], values[i]}) / open_slot;
    }
    settled_.value += narrow_cast<std::uint32_t>(newly_settled);
  }

  /// Gives every key its own slot first, so that only the slots that stay open need the keys' other offers.
  template <class Isa>
  ROUGHLY_INLINE void add_many(Isa isa, const HashBatch batch) {
    const std::span<std::uint64_t> all = table_.writable();
    run_pipeline(
        isa, batch, std::as_bytes(all), OneRound{},
        [all](const auto& hashes, std::uint32_t)
            ROUGHLY_KERNEL { return locate(hashes, narrow_cast<std::uint32_t>(all.size())); },
        [all](std::size_t, std::uint32_t, const auto& place) ROUGHLY_KERNEL { offer(all.data(), place); });
    if (!complete() && count_settled(all) == size()) {
      settled_.value = size();
    }
    alignas(cache_line) std::array<std::uint64_t, 32 * chunk_size> fillers;
    for (std::size_t at = 0; at < batch.size && !complete(); at += fillers.size()) {
      const HashBatch slice = batch.slice(at, fillers.size());
      for_each_chunk(isa, slice, [&](std::size_t first, std::size_t, HashChunk<Isa> chunk) ROUGHLY_KERNEL {
        ROUGHLY_UNROLL
        for (std::size_t i = 0; i < chunk_vectors<Isa>; ++i) {
          chunk[i] = filler_of(chunk[i]);
        }
        store_chunk(chunk, &fillers[first]);
      });
      settled_.value = size() - fill_open_slots(isa, all, {fillers.data(), slice.size});
    }
  }

  void recount() {
    settled_.value = dispatch([all = slots()](auto) ROUGHLY_KERNEL { return count_settled(all); });
  }

  Table<std::uint64_t, Allocator, 0xff> table_;
  ResetOnMove<std::uint32_t> settled_;  ///< So many slots are not open.
  OpenSlots<Allocator> open_slots_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash
