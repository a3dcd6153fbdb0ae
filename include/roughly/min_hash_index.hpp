#pragma once
// MinHashIndex and its options. detail/min_hash_index/state.hpp explains the method.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/ranges.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/core/keys/wrong_keys.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/min_hash_index/state.hpp"
#include "roughly/min_hash.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a MinHashIndex.
struct MinHashIndexOptions {
  RealSetting threshold = 0.8;        ///< The least similarity of a match. It is above 0, and at most 1.
  CountSetting size = 128;            ///< The size of the MinHashes that the index takes.
  std::uint64_t seed = default_seed;  ///< The seed of the MinHashes that the index takes.
};

namespace detail::min_hash_index {

template <class Key, class H, class Allocator>
void take_set(const MinHash<Key, H, Allocator>&);

/// A range of MinHashes of this key and hasher, with any allocator.
template <class Sets, class Key, class H>
concept SetsOf = std::ranges::input_range<Sets> && requires(const std::ranges::range_value_t<Sets>& set) {
  min_hash_index::take_set<Key, H>(set);
};

template <class Ids, class Id>
concept IdsOf = std::ranges::input_range<Ids> && ConvertedKey<std::ranges::range_value_t<Ids>, Id>;

}  // namespace detail::min_hash_index

/// Finds the stored sets that are similar to a given one without comparing it to them all. A pair at the
/// threshold is a candidate at least 9 times in 10, and a closer pair more often.
///
/// Every call that takes a MinHash throws IncompatibleSketch for one of another size, seed or hasher. An id
/// is anything that converts to `Id`, and every call throws InvalidValue for a number that `Id` would change.
template <class Key, class Id = std::uint64_t, Hasher<Key> H = Hash<Key>,
          class Allocator = detail::DefaultAllocator>
class MinHashIndex
    : public KeyedSketch<MinHashIndex<Key, Id, H, Allocator>, Key, H,
                         detail::AllocatorAware<detail::min_hash_index::State<Id, Allocator>>> {
  static_assert(
      !detail::is_borrowed<Id>(),
      "MinHashIndex keeps its ids, so they must own their data: use std::string, not std::string_view");

  using State = detail::AllocatorAware<detail::min_hash_index::State<Id, Allocator>>;
  using Base = KeyedSketch<MinHashIndex, Key, H, State>;
  using SetList = std::initializer_list<MinHash<Key, H, Allocator>>;

 public:
  using Options = MinHashIndexOptions;  ///< What the constructor takes.
  using allocator_type = Allocator;     ///< Where the entries' memory comes from.
  using id_type = Id;                   ///< What names an entry.

  /// An entry that a query found.
  struct Match {
    Id id;                  ///< The entry's id.
    double similarity = 0;  ///< Its estimated similarity to the query.

    /// Compares both fields.
    bool operator==(const Match&) const = default;

    /// It prints as its fields.
    void print_to(detail::Line& line) const {
      line.open("Match").key("id", id).field("similarity", similarity).close();
    }
  };

  using Base::Base;

  /// An empty index with the default options.
  MinHashIndex() : MinHashIndex(Options{}) {}

  /// An empty index, which has allocated nothing yet. Throws std::invalid_argument for a bad option or a
  /// threshold that is too low for the size, and std::length_error past the size limit.
  explicit MinHashIndex(const Options& options, H hasher = H(), const Allocator& allocator = Allocator())
      : Base(state_for(options, allocator), {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  MinHashIndex(const Options& options, const Allocator& allocator) : MinHashIndex(options, H(), allocator) {}

  /// An empty MinHash of the size, seed and hasher that this index takes.
  [[nodiscard]] MinHash<Key, H, Allocator> make_min_hash() const {
    return MinHash<Key, H, Allocator>({.size = this->state().slots(), .seed = this->seed()}, this->hasher(),
                                      this->get_allocator());
  }

  /// Adds an entry, at the cost of a cache miss for each band. Throws InvalidValue, changing nothing, if the
  /// id is taken. An empty set is kept, and matches nothing.
  template <detail::ConvertedKey<Id> I = Id, class A>
  void insert(const I& id, const MinHash<Key, H, A>& set) {
    if (!try_insert(id, set)) {
      refuse_id(0);
    }
  }

  /// As `insert`, but returns false if the id is taken.
  template <detail::ConvertedKey<Id> I = Id, class A>
  [[nodiscard]] bool try_insert(const I& id, const MinHash<Key, H, A>& set) {
    return this->state().insert(checked_id(id), fingerprints_of(set).view());
  }

  /// Inserts each id with its set. Throws InvalidValue at the first id that is taken, and its `inserted()` is
  /// the number of ids before that one. Throws std::invalid_argument, changing nothing, if the lengths differ
  /// or any set is incompatible. That check reads both ranges first, so neither may be single-pass.
  template <detail::min_hash_index::IdsOf<Id> Ids = std::initializer_list<Id>,
            detail::min_hash_index::SetsOf<Key, H> Sets = SetList>
    requires std::ranges::forward_range<Ids> && std::ranges::forward_range<Sets>
  void insert_many(Ids&& ids, Sets&& sets) {
    const std::size_t count = checked_length(ids, sets);
    if (const std::size_t inserted = insert_until_taken(ids, sets); inserted < count) {
      refuse_id(inserted);
    }
  }

  /// As `insert_many`, but stops at the first id that is taken, and returns the number of ids before it.
  template <detail::min_hash_index::IdsOf<Id> Ids = std::initializer_list<Id>,
            detail::min_hash_index::SetsOf<Key, H> Sets = SetList>
    requires std::ranges::forward_range<Ids> && std::ranges::forward_range<Sets>
  [[nodiscard]] std::size_t try_insert_many(Ids&& ids, Sets&& sets) {
    checked_length(ids, sets);
    return insert_until_taken(ids, sets);
  }

  /// Removes an entry, and returns whether it was there. Its memory is kept for later inserts, or until
  /// `shrink_to_fit`.
  template <detail::ConvertedKey<Id> I = Id>
  bool erase(const I& id) {
    return this->state().erase(checked_id(id));
  }

  /// Erases each id of any input range, and returns how many were there.
  template <detail::min_hash_index::IdsOf<Id> Ids = std::initializer_list<Id>>
  std::size_t erase_many(Ids&& ids) {
    std::size_t erased = 0;
    detail::for_each_item(ids, [&](const auto& id, std::size_t index) {
      erased += this->state().erase(checked_id(id, index)) ? 1U : 0U;
      return true;
    });
    return erased;
  }

  /// Whether an entry has this id.
  template <detail::ConvertedKey<Id> I = Id>
  [[nodiscard]] bool contains(const I& id) const {
    return this->state().contains(checked_id(id));
  }

  /// The candidates whose estimated similarity is at or above the threshold, best first. It takes time in
  /// proportion to the bands and the candidates.
  template <class A>
  [[nodiscard]] std::vector<Match> query(const MinHash<Key, H, A>& set) const {
    return best_matches(set, threshold(), size());
  }

  /// The same, with another threshold. The bands stay those of the index's own, so below that ever more pairs
  /// are missed, as `recall` tells. Throws std::invalid_argument unless the threshold is from 0 to 1.
  template <class A>
  [[nodiscard]] std::vector<Match> query(const MinHash<Key, H, A>& set, double threshold) const {
    return best_matches(set, detail::checked_share("threshold", threshold), size());
  }

  /// The `count` most similar candidates, best first, whether or not they reach the threshold. An entry that
  /// shares no band with the set is no candidate, so there may be fewer. Throws std::invalid_argument for a
  /// negative count.
  template <class A>
  [[nodiscard]] std::vector<Match> nearest(const MinHash<Key, H, A>& set, CountSetting count) const {
    return best_matches(set, 0, count.within("count", 0, detail::largest<std::uint64_t>));
  }

  /// The `query` of each set of any input range.
  template <detail::min_hash_index::SetsOf<Key, H> Sets = SetList>
  [[nodiscard]] std::vector<std::vector<Match>> query_many(Sets&& sets) const {
    std::vector<std::vector<Match>> all;
    detail::for_each_item(sets, [&](const auto& set, std::size_t) {
      all.push_back(this->query(set));
      return true;
    });
    return all;
  }

  /// The id of every entry that agrees with the set in a whole band, once each, however similar it is.
  template <class A>
  [[nodiscard]] std::vector<Id> candidates(const MinHash<Key, H, A>& set) const {
    std::vector<Id> found;
    for (const auto candidate : this->state().candidates(fingerprints_of(set).view())) {
      found.push_back(this->state().id(candidate.second()));
    }
    return found;
  }

  /// A key for each band, which is the same on every platform. Two sets are candidates if they have a key in
  /// common, so sorting these on disk or sending them between hosts finds the candidates of a corpus that no
  /// index could hold. The keys of different bands differ. An empty set matches nothing, and has no keys.
  template <class A>
  [[nodiscard]] std::vector<std::uint64_t> band_keys(const MinHash<Key, H, A>& set) const {
    const auto fingerprints = fingerprints_of(set);
    std::vector<std::uint64_t> keys(set.empty() ? 0 : bands());
    for (std::size_t band = 0; band < keys.size(); ++band) {
      keys[band] = this->state().banding().key(fingerprints.view(), band);
    }
    return keys;
  }

  /// The groups of two or more entries that are connected by matches, directly or through others. Each group
  /// is sorted by id, and the groups by their first ids, so the order of the inserts does not matter. If `Id`
  /// has no `<`, the stored order takes its place.
  ///
  /// It links exactly the pairs that `query` reports. Copies, near-copies and pages that share boilerplate
  /// take time in proportion to their number. It can take more where very many pages are just below the
  /// threshold.
  [[nodiscard]] std::vector<std::vector<Id>> clusters() const {
    return this->state().clustering().template groups<Id>(
        [this](auto row) -> const Id& { return this->state().id(row); });
  }

  /// A copy of every entry's id, in the order of the inserts, except that the last entry takes the place of
  /// one that is erased.
  [[nodiscard]] std::vector<Id> ids() const {
    return {this->state().ids().begin(), this->state().ids().end()};
  }

  /// Inserts all the other's entries. Throws IncompatibleSketch unless both have the same options and hasher,
  /// and InvalidValue if an id is in both. Either way nothing changes.
  void merge(const MinHashIndex& other) {
    this->require_compatible("merge", other);
    if (!this->state().try_merge(other.state())) {
      detail::fail<InvalidValue>(
          "cannot merge two of MinHashIndex: an id is in both, and each must be in only one");
    }
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch or InvalidValue.
  [[nodiscard]] bool try_merge(const MinHashIndex& other) {
    return this->is_compatible(other) && this->state().try_merge(other.state());
  }

  /// Removes every entry, and frees the memory of their signatures and bands.
  void clear() noexcept { this->state().clear(); }

  /// Gives back the memory that erased entries have left, by building the index anew beside itself.
  void shrink_to_fit() { this->state() = State(this->state().rebuilt()); }

  /// Whether it has no entry.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// The chance that an entry of this similarity is among the candidates. Throws std::invalid_argument unless
  /// the similarity is from 0 to 1.
  [[nodiscard]] double recall(double similarity) const {
    return this->state().banding().recall(detail::checked_share("similarity", similarity));
  }

  /// The number of entries.
  [[nodiscard]] std::size_t size() const noexcept { return this->state().size(); }

  /// The least similarity of a match.
  [[nodiscard]] double threshold() const noexcept { return this->state().threshold(); }

  /// The number of bands that a signature is cut into.
  [[nodiscard]] std::size_t bands() const noexcept { return this->state().banding().bands; }

  /// The number of slots in a band.
  [[nodiscard]] std::size_t rows() const noexcept { return this->state().banding().rows; }

  /// Options that make an empty index which merges with this one.
  [[nodiscard]] Options options() const {
    return {.threshold = threshold(), .size = this->state().slots(), .seed = this->seed()};
  }

  /// It prints as its options, its number of entries and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open("MinHashIndex")
        .field("threshold", threshold())
        .field("size", this->state().slots())
        .field("bands", bands())
        .field("rows", rows())
        .field("entries", size())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_VALUE(insert, Id, detail::ConvertedKey<Given, Id>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(try_insert, Id, detail::ConvertedKey<Given, Id>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(erase, Id, detail::ConvertedKey<Given, Id>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(contains, Id, detail::ConvertedKey<Given, Id>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(insert_many, Id, detail::min_hash_index::IdsOf<Given, Id>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(try_insert_many, Id, detail::min_hash_index::IdsOf<Given, Id>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(erase_many, Id, detail::min_hash_index::IdsOf<Given, Id>);

 private:
  static State state_for(const Options& options, const Allocator& allocator) {
    const double threshold = options.threshold.within("threshold", 0, 1);
    const std::uint32_t size = detail::min_hash::checked_size(options.size);
    if (!detail::min_hash_index::Banding::can_reach(threshold, size)) {
      detail::fail("threshold is ", threshold, "; for a size of ", size,
                   " it must be higher, or a pair at the threshold would be missed more than 1 time in 10");
    }
    return State(threshold, size, allocator);
  }

  /// Returns the argument as an `Id`. `index` is its place in a batch.
  template <class I>
  static decltype(auto) checked_id(const I& id, [[maybe_unused]] std::size_t index = 0) {
    if constexpr (std::same_as<I, Id>) {
      return id;
    } else {
      return detail::checked_key<Id>(id, index, "id");
    }
  }

  template <class A>
  void require_fitting(const MinHash<Key, H, A>& set) const {
    const std::string reason =
        this->state().slots() == set.size()
            ? this->key_hasher().mismatch(detail::Access::keys(set))
            : detail::difference("sizes", std::size_t{this->state().slots()}, set.size());
    if (!reason.empty()) {
      detail::fail<IncompatibleSketch>("cannot use this MinHashIndex with this MinHash: ", reason,
                                       ", and must be the same");
    }
  }

  template <class A>
  [[nodiscard]] detail::min_hash_index::FingerprintBuffer fingerprints_of(
      const MinHash<Key, H, A>& set) const {
    require_fitting(set);
    return {set.empty() ? Signature() : set.signature(), set.size()};
  }

  template <class A>
  [[nodiscard]] std::vector<Match> best_matches(const MinHash<Key, H, A>& set, double least_similarity,
                                                std::uint64_t most) const {
    auto found = this->state().matches(fingerprints_of(set).view(), least_similarity);
    found.resize(detail::narrow_cast<std::size_t>(detail::min_of(most, found.size())));
    const std::uint32_t slots = this->state().slots();
    std::vector<Match> matches;
    matches.reserve(found.size());
    for (const auto pair : found) {
      matches.push_back({.id = this->state().id(pair.second()),
                         .similarity = detail::min_hash_index::similarity_of(slots - pair.first(), slots)});
    }
    return matches;
  }

  /// Checks that there is one fitting set for each id, and returns their number.
  template <class Ids, class Sets>
  std::size_t checked_length(Ids& ids, Sets& sets) const {
    const auto id_count = detail::narrow_cast<std::size_t>(std::ranges::distance(ids));
    const auto set_count = detail::narrow_cast<std::size_t>(std::ranges::distance(sets));
    if (id_count != set_count) {
      detail::fail("sets has ", set_count, " elements; it must have one for each of the ", id_count, " ids");
    }
    detail::for_each_item(sets, [this](const auto& set, std::size_t) {
      this->require_fitting(set);
      return true;
    });
    return id_count;
  }

  template <class Ids, class Sets>
  std::size_t insert_until_taken(Ids& ids, Sets& sets) {
    std::size_t inserted = 0;
    auto next_set = std::ranges::begin(sets);
    detail::for_each_item(ids, [&](const auto& id, std::size_t index) {
      const std::ranges::range_value_t<Sets>& set = *next_set;
      if (!this->try_insert(checked_id(id, index), set)) {
        return false;
      }
      ++next_set;
      ++inserted;
      return true;
    });
    return inserted;
  }

  [[noreturn]] static void refuse_id(std::size_t inserted) {
    detail::raise_after<InvalidValue>(inserted, "id is already in the index; each entry must have its own");
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
