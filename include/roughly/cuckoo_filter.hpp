#pragma once
// CuckooFilter. detail/cuckoo/state.hpp explains the method.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/batch/selection.hpp"
#include "roughly/core/filter_target.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/cuckoo/state.hpp"
#include "roughly/detail/extra_counts/count_all.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// A filter that can erase, and is smaller than a Bloom filter at rates of 0.1% and below. It is a multiset:
/// a key stays until it has been erased as often as it was inserted.
///
/// `capacity` distinct keys fit, whatever their copies, except once in more than a million tries. A few
/// percent later it refuses new keys. Copies for which the table has no room become extra counts, which take
/// memory until they are erased. A call with one key hashes it once and, as a rule, touches two buckets.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class CuckooFilter : public KeyedSketch<CuckooFilter<Key, H, Allocator>, Key, H,
                                        detail::AllocatorAware<detail::cuckoo::State<Allocator>>> {
  using State = detail::AllocatorAware<detail::cuckoo::State<Allocator>>;
  using Base = KeyedSketch<CuckooFilter, Key, H, State>;

 public:
  using Options = FilterOptions;     ///< What the constructor takes.
  using allocator_type = Allocator;  ///< Where the table and the extra counts come from.

  /// The most copies of one key that the table itself holds. Further ones are accepted, as extra counts.
  static constexpr std::uint64_t max_copies = detail::cuckoo::pair_slots;

  using Base::Base;

  /// An empty filter, with its whole table allocated. Throws std::invalid_argument for a bad option, and
  /// std::length_error past the size limit.
  explicit CuckooFilter(const Options& options, H hasher = H(), const Allocator& allocator = Allocator())
      : Base(State(target_of(options), allocator), {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  CuckooFilter(const Options& options, const Allocator& allocator) : CuckooFilter(options, H(), allocator) {}

  /// The `memory_bytes()` of a filter with these options and no extra counts, without making one.
  [[nodiscard]] static std::size_t bytes_for(const Options& options) {
    const std::uint64_t bytes = detail::cuckoo::Geometry::for_target(target_of(options)).table_bytes();
    return sizeof(CuckooFilter) + detail::table_heap_bytes(detail::narrow_cast<std::size_t>(bytes));
  }

  /// Adds one copy of a key. Throws FilterFull, changing nothing, if there is no room. It takes longer as the
  /// table fills, since other keys must be moved.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    if (!this->state().insert(this->key_hasher()(key))) {
      this->state().refuse(0);
    }
  }

  /// As `insert`, but returns false where that throws FilterFull.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] bool try_insert(const K& key) {
    return this->state().insert(this->key_hasher()(key));
  }

  /// Adds each key of any input range, with the same result as a loop and faster. Throws FilterFull at the
  /// first key without room, and its `inserted()` is the number of keys before that one.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    if (const auto progress = insert_until_full(keys); progress.refused) {
      this->state().refuse(progress.inserted);
    }
  }

  /// Stops at the first key without room, and returns the number of keys before it. It takes no later key
  /// from a single-pass range.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  [[nodiscard]] std::size_t try_insert_many(Keys&& keys) {
    return insert_until_full(keys).inserted;
  }

  /// True for every key that was inserted more often than erased, and for a few others.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] bool contains(const K& key) const {
    return this->state().contains(this->key_hasher()(key));
  }

  /// Writes `contains` of each key to `results`, and returns how many are true. Throws std::invalid_argument
  /// if `results` is too short.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::ResultsOf<bool> Results>
  std::size_t contains_many(Keys&& keys, Results&& results) const {
    return detail::contains_all(this->key_hasher(), keys, results, this->state());
  }

  /// Writes the position of each key that `contains` is true for to `positions`, in order, and returns their
  /// number. Throws std::invalid_argument unless `positions` has an element for each key, wide enough for the
  /// last.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::PositionRange Positions>
  std::size_t select_many(Keys&& keys, Positions&& positions) const {
    return detail::select_all(this->key_hasher(), keys, positions, this->state());
  }

  /// The number of copies of the key. It is never too low, and is too high about as often as an absent key
  /// passes.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] std::uint64_t count(const K& key) const {
    return this->state().count(this->key_hasher()(key));
  }

  /// Writes `count` of each key to `counts`. An element's largest value, such as 255 for a byte, stands for
  /// that many or more. Throws std::invalid_argument if `counts` is too short.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::ResultsOf<std::uint8_t> Counts>
  void count_many(Keys&& keys, Counts&& counts) const {
    detail::count_all(this->key_hasher(), keys, counts, this->state());
  }

  /// Takes out one copy. Returns false, changing nothing, if the key is certainly absent. Erase only keys
  /// that were inserted: erasing a false positive can take other keys with it.
  template <detail::KeyFor<Key, H> K = Key>
  bool erase(const K& key) {
    return this->state().erase(this->key_hasher()(key));
  }

  /// Writes `erase` of each key to `results`, and returns how many are true. Throws std::invalid_argument if
  /// `results` is too short.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::ResultsOf<bool> Results>
  std::size_t erase_many(Keys&& keys, Results&& results) {
    return detail::answer_all(this->key_hasher(), keys, results,
                              [this](const auto&... hashes) { return this->state().erase(hashes...); });
  }

  /// Erases each key, and returns how many times that took out a copy.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  std::size_t erase_many(Keys&& keys) {
    return erase_many(keys, detail::NoResults{});
  }

  /// Adds the other's keys with their copies, working on a copy of the table. Throws IncompatibleSketch
  /// unless both have the same table size, `fingerprint_bits()`, seed and hasher. Throws FilterFull if the
  /// distinct keys of both do not fit, or if the extra counts would pass 2^63. Either way it changes nothing.
  void merge(const CuckooFilter& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch or FilterFull.
  [[nodiscard]] bool try_merge(const CuckooFilter& other) {
    return this->is_compatible(other) && this->state().try_merge(other.state());
  }

  /// Forgets every key. It keeps the options and the table's memory, and frees that of the extra counts.
  void clear() noexcept { this->state().clear(); }

  /// Gives back the memory of extra counts that have been erased. The table keeps its size.
  void shrink_to_fit() { this->state().shrink_to_fit(); }

  /// Whether it holds no key.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// The exact number of keys that it holds, counting every copy. With copies it can pass `capacity()`.
  [[nodiscard]] std::uint64_t size() const noexcept { return this->state().size(); }

  /// About how many distinct keys it holds, which is the number to compare with `capacity()`. It reads the
  /// whole table.
  [[nodiscard]] double estimate() const { return this->state().estimate(); }

  /// The chance that an absent key passes, as the filter is filled now. It reads the whole table.
  [[nodiscard]] double false_positive_rate() const { return this->state().false_positive_rate(); }

  /// The number of distinct keys that it was sized for.
  [[nodiscard]] std::uint64_t capacity() const noexcept { return this->state().target().capacity; }

  /// The width of the fingerprint that stands for a key, from 8 to 56.
  [[nodiscard]] std::uint32_t fingerprint_bits() const noexcept { return this->state().geometry().bits; }

  /// Options that make an empty filter which merges with this one.
  [[nodiscard]] Options options() const {
    const detail::FilterTarget target = this->state().target();
    return {.capacity = target.capacity, .false_positive_rate = target.rate, .seed = this->seed()};
  }

  /// It prints as its options, its `size()` and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open(this->kind)
        .field("capacity", options().capacity)
        .field("false_positive_rate", options().false_positive_rate)
        .field("size", size())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEY(try_insert);
  ROUGHLY_EXPLAIN_WRONG_KEY(contains);
  ROUGHLY_EXPLAIN_WRONG_KEY(count);
  ROUGHLY_EXPLAIN_WRONG_KEY(erase);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(try_insert_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(contains_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(select_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(count_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(erase_many);

 private:
  static detail::FilterTarget target_of(const Options& options) {
    return detail::FilterTarget::checked(options.capacity, options.false_positive_rate);
  }

  template <class Keys>
  ROUGHLY_INLINE auto insert_until_full(Keys& keys) {
    return detail::insert_until_refused(this->key_hasher(), keys, [this](const auto& hashes) ROUGHLY_KERNEL {
      return this->state().insert(hashes);
    });
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
