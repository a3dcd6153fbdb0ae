#pragma once
// CountingBloomFilter. detail/counting_bloom/state.hpp explains the method.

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
#include "roughly/detail/counting_bloom/state.hpp"
#include "roughly/detail/extra_counts/count_all.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// A Bloom filter that can erase, at four times the size. It is a multiset: a key stays until it has been
/// erased as often as it was inserted, and it never refuses one.
///
/// While it holds at most `capacity` distinct keys, absent keys pass at no more than `false_positive_rate`,
/// however many have come and gone. What passes a counter's four bits becomes an extra count, which takes
/// memory until it is erased. A call with one key hashes it once, and touches two cache lines at a rate of
/// 1%.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class CountingBloomFilter
    : public KeyedSketch<CountingBloomFilter<Key, H, Allocator>, Key, H,
                         detail::AllocatorAware<detail::counting_bloom::State<Allocator>>> {
  using State = detail::AllocatorAware<detail::counting_bloom::State<Allocator>>;
  using Base = KeyedSketch<CountingBloomFilter, Key, H, State>;

 public:
  using Options = FilterOptions;     ///< What the constructor takes.
  using allocator_type = Allocator;  ///< Where the table and the extra counts come from.

  /// The most that one counter of the table holds. A `count` can be higher.
  static constexpr std::uint64_t max_count = detail::counting_bloom::full_counter;

  using Base::Base;

  /// An empty filter, with its whole table allocated. Throws std::invalid_argument for a bad option, and
  /// std::length_error past the size limit.
  explicit CountingBloomFilter(const Options& options, H hasher = H(),
                               const Allocator& allocator = Allocator())
      : Base(State(target_of(options), allocator), {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  CountingBloomFilter(const Options& options, const Allocator& allocator)
      : CountingBloomFilter(options, H(), allocator) {}

  /// The `memory_bytes()` of a filter with these options and no extra counts, without making one.
  [[nodiscard]] static std::size_t bytes_for(const Options& options) {
    const std::uint64_t bytes = detail::counting_bloom::parameters_for(target_of(options))
                                    .geometry.bytes(detail::counting_bloom::Layout::shape);
    return sizeof(CountingBloomFilter) + detail::table_heap_bytes(detail::narrow_cast<std::size_t>(bytes));
  }

  /// Adds one copy of a key. The filter is never too full for that.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    this->state().insert(this->key_hasher()(key));
  }

  /// Adds each key of any input range, with the same result as a loop and faster.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    detail::insert_all(this->key_hasher(), keys, this->state());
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

  /// The number of copies of the key. It is too high about as often as an absent key passes, and is never too
  /// low, except that in a filter that is `saturated()`, `max_count` means that many or more.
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

  /// Adds the other's keys with their copies, which gives exactly the filter of all of them. It takes time in
  /// proportion to the table. Throws IncompatibleSketch, changing nothing, unless both have the same table
  /// size, counters per key, seed and hasher.
  void merge(const CountingBloomFilter& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const CountingBloomFilter& other) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      this->state().merge(other.state());
    }
    return is_compatible;
  }

  /// Forgets every key. It keeps the options and the table's memory, and frees that of the extra counts.
  void clear() noexcept { this->state().clear(); }

  /// Gives back the memory of extra counts that have been erased. The table keeps its size.
  void shrink_to_fit() { this->state().shrink_to_fit(); }

  /// Whether it holds no key. It may read the whole table.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// About how many distinct keys it holds. It reads the whole table.
  [[nodiscard]] double estimate() const { return this->state().fill().estimate(); }

  /// The chance that an absent key passes, as the filter is filled now. It reads the whole table.
  [[nodiscard]] double false_positive_rate() const { return this->state().fill().false_positive_rate(); }

  /// Whether a counter has lost its count, and so stays full until `clear()`. That happens only to one that
  /// was saved at 15 in format 1, or that passed 2^64. It reads the whole table.
  [[nodiscard]] bool saturated() const { return this->state().saturated(); }

  /// Options that make an empty filter which merges with this one.
  [[nodiscard]] Options options() const {
    const detail::FilterTarget target = this->state().target();
    return {.capacity = target.capacity, .false_positive_rate = target.rate, .seed = this->seed()};
  }

  /// It prints as its options, its estimate and its memory, with `<<` or std::format. That reads the whole
  /// table.
  void print_to(detail::Line& line) const {
    line.open(this->kind)
        .field("capacity", options().capacity)
        .field("false_positive_rate", options().false_positive_rate)
        .field("estimate", estimate())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEY(contains);
  ROUGHLY_EXPLAIN_WRONG_KEY(count);
  ROUGHLY_EXPLAIN_WRONG_KEY(erase);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(contains_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(select_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(count_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(erase_many);

 private:
  static detail::FilterTarget target_of(const Options& options) {
    return detail::FilterTarget::checked(options.capacity, options.false_positive_rate);
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
