#pragma once
// The state of a MinHashIndex: banded locality-sensitive hashing (Indyk and Motwani, 1998).
//
// A signature is cut into bands of a few slots. Two sets of similarity J agree in a whole band of r slots
// with a chance of about J^r, so similar sets are likely to agree in some band and others in none. There is a
// hash table for each band, from the band's tag, which is a hash of its slots, to the entries that have that
// tag. A query looks its own tags up, which gives the candidates, and compares its signature with those
// alone. walk.hpp gathers the candidates, and clusters.hpp groups all the entries.
//
// An entry is a row of fingerprints, 32 bits for each slot, and an id. One more table finds a row by its id.
// Rows are numbered without gaps: the last one takes the place of one that is erased.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/format/key_codec.hpp"
#include "roughly/core/keys/kept_keys.hpp"
#include "roughly/core/keys/key_hasher.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/min_hash/state.hpp"
#include "roughly/detail/min_hash_index/banding.hpp"
#include "roughly/detail/min_hash_index/chained_rows.hpp"
#include "roughly/detail/min_hash_index/clusters.hpp"
#include "roughly/detail/min_hash_index/fingerprints.hpp"
#include "roughly/detail/min_hash_index/sorted_pairs.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

template <class Id, class Allocator>
class State {
  using Rows = ChainedRows<Allocator>;

 public:
  static constexpr std::string_view kind = "MinHashIndex";

  State(double threshold, std::uint32_t slots, const Allocator& allocator)
      : threshold_(threshold),
        slots_(slots),
        banding_(Banding::for_threshold(threshold, slots)),
        rows_(slots, banding_.bands + 1, allocator),
        ids_(allocator) {
    ROUGHLY_ASSERT(Banding::can_reach(threshold, slots));
  }

  State(const State& other, const Allocator& allocator)
      : threshold_(other.threshold_),
        slots_(other.slots_),
        banding_(other.banding_),
        rows_(other.rows_, allocator),
        ids_(other.ids_, allocator) {}

  [[nodiscard]] Allocator allocator() const { return rows_.allocator(); }
  [[nodiscard]] double threshold() const noexcept { return threshold_; }
  [[nodiscard]] std::uint32_t slots() const noexcept { return slots_; }
  [[nodiscard]] Banding banding() const noexcept { return banding_; }
  [[nodiscard]] Row size() const noexcept { return rows_.size(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] const Id& id(Row row) const noexcept { return ids_[row]; }
  [[nodiscard]] std::span<const Id> ids() const noexcept { return ids_; }
  [[nodiscard]] bool contains(const Id& id) const { return find(id) != no_row; }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    std::size_t bytes = rows_.heap_bytes() + (ids_.capacity() * sizeof(Id));
    for (const Id& id : ids_) {
      bytes += key_heap_bytes(id);
    }
    return bytes;
  }

  void clear() noexcept {
    rows_.clear();
    ids_.clear();
  }

  /// Returns false if the id is taken. The row is prepared first, so that its cache misses overlap the
  /// search.
  bool insert(const Id& id, Fingerprints signature) {
    ROUGHLY_ASSERT(signature.size() == slots_);
    const std::uint32_t id_tag = tag_of(id);
    rows_.prepare(signature, [&](std::size_t table) {
      return table < banding_.bands ? banding_.tag(signature, table) : id_tag;
    });
    if (find(id, id_tag) != no_row) {
      return false;
    }
    ids_.push_back(id);
    rows_.commit();
    return true;
  }

  bool erase(const Id& id) {
    const Row row = find(id);
    if (row != no_row) {
      remove(row);
    }
    return row != no_row;
  }

  /// Returns the rows that agree with the signature in a whole band and reach the threshold, each after the
  /// number of slots in which it differs. They are sorted, and so the best comes first. An empty set has
  /// none.
  [[nodiscard]] std::vector<Pair> matches(Fingerprints signature, double threshold) const {
    const std::uint32_t most_differing = slots_ - least_agreeing(threshold, slots_);
    std::vector<Pair> found;
    std::size_t count = 0;
    rows_.find_any(
        is_empty(signature) ? 0 : banding_.bands,
        [&](std::size_t band) { return banding_.tag(signature, band); },
        [this, signature, most_differing, &found, &count](auto isa, Row row, const std::uint32_t* data)
            ROUGHLY_KERNEL {
              const Fingerprints entry(data, signature.size());
              const std::uint32_t differing = slots_ - count_agreeing(isa, signature, entry);
              if (differing <= most_differing && banding_.agree_in_a_band(signature, entry, differing)) {
                if (count == found.size()) [[unlikely]] {
                  grow(found);
                }
                found[count++] = Pair::of(differing, row);
                ROUGHLY_PREFETCH(&ids_[row]);
              }
            });
    found.resize(count);
    // Rows are found from the highest down, so copies of one set are now sorted already.
    std::reverse(found.begin(), found.end());
    sort_pairs(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  /// Returns the rows that agree with the signature in a whole band, in order, each after a 0.
  [[nodiscard]] std::vector<Pair> candidates(Fingerprints signature) const {
    std::vector<Pair> found = matches(signature, 0);
    for (Pair& pair : found) {
      pair = Pair::of(0, pair.second());
    }
    sort_pairs(found);
    return found;
  }

  /// Returns every row in the order of its id, or in its stored order if ids have none.
  [[nodiscard]] std::vector<Row> rows_by_id() const {
    std::vector<Row> order(size());
    for (Row row = 0; row < size(); ++row) {
      order[row] = row;
    }
    if constexpr (std::totally_ordered<Id>) {
      if (!std::is_sorted(ids_.begin(), ids_.end())) {
        std::sort(order.begin(), order.end(), [this](Row a, Row b) { return ids_[a] < ids_[b]; });
      }
    }
    return order;
  }

  [[nodiscard]] Clustering<Rows> clustering() const {
    return Clustering<Rows>(rows_, banding_, slots_, least_agreeing(threshold_, slots_), rows_by_id());
  }

  /// Returns the same entries, in no more memory than they would have taken without any erasures.
  [[nodiscard]] State rebuilt() const {
    State state(threshold_, slots_, allocator());
    state.ids_.reserve(size());
    for (Row row = 0; row < size(); ++row) {
      state.insert(ids_[row], fingerprints(row));
    }
    return state;
  }

  [[nodiscard]] std::string mismatch(const State& other) const {
    return difference("sizes", slots_, other.slots_, "thresholds", threshold_, other.threshold_);
  }

  /// Adds all entries, or returns false and adds none if an id is in both.
  bool try_merge(const State& other) {
    if (std::any_of(other.ids_.begin(), other.ids_.end(), [this](const Id& id) { return contains(id); })) {
      return false;
    }
    const Row before = size();
    run_or_salvage(
        [&] {
          for (Row row = 0; row < other.size(); ++row) {
            insert(other.ids_[row], other.fingerprints(row));
          }
        },
        [&] {
          while (size() > before) {
            remove(size() - 1);
          }
        });
    return true;
  }

  /// The order of the entries does not matter.
  bool operator==(const State& other) const {
    bool equal = mismatch(other).empty() && size() == other.size();
    for (Row row = 0; equal && row < size(); ++row) {
      const Row theirs = other.find(ids_[row]);
      equal =
          theirs != no_row && std::equal(rows_.data(row), rows_.data(row) + slots_, other.rows_.data(theirs));
    }
    return equal;
  }

  void write_to(Writer& out) const {
    out.write(id_shape());
    out.write(threshold_);
    out.write(slots_);
    out.write(size());
    for (Row row = 0; row < size(); ++row) {
      KeyCodec<Id>::write(out, ids_[row]);
      out.write_array(fingerprints(row));
    }
  }

  static Result<AllocatorAware<State>> read_from(Reader& in, const Allocator& allocator) {
    in.require(in.read<std::uint64_t>() == id_shape(), "the ids are not of the shape '", shape_name<Id>, "'");
    const auto threshold = in.read<double>();
    const auto slots = in.read<std::uint32_t>();
    const auto count = in.read<Row>();
    if (!in.require(slots >= 1 && slots <= min_hash::max_size && count <= Rows::max_rows &&
                        Banding::can_reach(threshold, slots),
                    "the threshold, the size or the number of entries is out of range") ||
        !in.require_items(count, slots * sizeof(std::uint32_t))) {
      return in.error();
    }
    AllocatorAware<State> state(threshold, slots, allocator);
    std::vector<std::uint32_t> signature(count == 0 ? 0 : slots);
    for (Row row = 0; row < count && in.ok(); ++row) {
      const Id id = KeyCodec<Id>::read(in);
      in.read_array(std::span(signature));
      const auto zeros = narrow_cast<std::size_t>(std::count(signature.begin(), signature.end(), 0U));
      if (in.require(zeros == 0 || zeros == slots, "the signature of entry ", row, " is partly empty")) {
        in.require(state.insert(id, signature), "the id of entry ", row, " is repeated");
      }
    }
    return state;
  }

 private:
  /// Tells the type of the ids in a saved image.
  static std::uint64_t id_shape() { return XXH3_64bits(shape_name<Id>.data(), shape_name<Id>.size()); }

  static std::uint32_t tag_of(const Id& id) {
    return narrow_cast<std::uint32_t>(KeyHasher<Id, Hash<Id>>({}, default_seed)(id) >> 32);
  }

  /// Keeps the growth of a vector out of the kernel that fills it.
  ROUGHLY_OUTLINE static void grow(std::vector<Pair>& pairs) { pairs.resize(8 + (2 * pairs.size())); }

  [[nodiscard]] Fingerprints fingerprints(Row row) const { return {rows_.data(row), slots_}; }

  [[nodiscard]] Row find(const Id& id) const { return find(id, tag_of(id)); }

  [[nodiscard]] Row find(const Id& id, std::uint32_t tag) const {
    Row row = rows_.first_with(banding_.bands, tag);
    while (row != no_row && !same_key(ids_[row], id)) {
      row = rows_.next(row)[banding_.bands];
    }
    return row;
  }

  /// The last entry takes the number of the one that is removed.
  void remove(Row row) {
    rows_.remove(row, [this](Row which, std::size_t table) {
      return table < banding_.bands ? banding_.tag(fingerprints(which), table) : tag_of(ids_[which]);
    });
    if (row != size()) {
      ids_[row] = std::move(ids_.back());
    }
    ids_.pop_back();
  }

  double threshold_;
  std::uint32_t slots_;
  Banding banding_;
  Rows rows_;
  std::vector<Id, Rebound<Allocator, Id>> ids_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
