#pragma once
// ConcurrentBloomFilter. detail/concurrent_bloom/state.hpp explains the method.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "roughly/bloom_filter.hpp"
#include "roughly/detail/concurrent_bloom/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// A BloomFilter that any number of threads insert into and query at once, without locks. It has the same
/// options, bits and saved image. Only copying, moving, assigning, `==` and `fold_factor` must not overlap
/// with a change. Nothing may overlap with a fold, or with the first change to a moved-from filter, which
/// allocates.
template <class Key, Hasher<Key> H = Hash<Key>, class Layout = layout::Blocked,
          class Allocator = detail::DefaultAllocator>
class ConcurrentBloomFilter
    : public KeyedSketch<ConcurrentBloomFilter<Key, H, Layout, Allocator>, Key, H,
                         detail::concurrent_bloom::State<typename Layout::Blocks, Allocator>> {
  using Blocks = typename Layout::Blocks;
  using State = detail::concurrent_bloom::State<Blocks, Allocator>;
  using Base = KeyedSketch<ConcurrentBloomFilter, Key, H, State>;

 public:
  using Options = BloomOptions;                           ///< What the constructor takes.
  using allocator_type = Allocator;                       ///< Where the table comes from.
  using Filter = BloomFilter<Key, H, Layout, Allocator>;  ///< The plain filter with the same bits.

  using Base::Base;

  /// An empty filter, with its whole table allocated. Throws std::invalid_argument for a bad option, and
  /// std::length_error past the size limit.
  explicit ConcurrentBloomFilter(const Options& options, H hasher = H(),
                                 const Allocator& allocator = Allocator())
      : ConcurrentBloomFilter(Filter(options, std::move(hasher), allocator)) {}

  /// The same, with the default hasher.
  ConcurrentBloomFilter(const Options& options, const Allocator& allocator)
      : ConcurrentBloomFilter(options, H(), allocator) {}

  /// Takes over a plain filter's keys, and its memory if it is moved in.
  explicit ConcurrentBloomFilter(Filter filter)
      : Base(State(std::move(detail::Access::state(filter))), detail::Access::keys(filter)) {}

  /// A plain filter with every key whose insert finished before this call. It copies the table.
  [[nodiscard]] Filter snapshot() const { return Filter(this->state().snapshot(), this->key_hasher()); }

  /// The same as `snapshot()`. It is explicit because it copies the table.
  explicit operator Filter() const { return snapshot(); }

  /// Adds a key, with an atomic operation for each word that lacks its bit.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    this->state().insert(this->key_hasher()(key));
  }

  /// Adds each key of any input range, with the same result as a loop and faster.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    detail::insert_all(this->key_hasher(), keys, this->state());
  }

  /// Adds the key, and returns whether it was certainly absent before. Of threads that race with one new
  /// key, at least one gets true, unless the key is a false positive. Several may.
  template <detail::KeyFor<Key, H> K = Key>
  bool insert_if_absent(const K& key) {
    return this->state().insert_if_absent(this->key_hasher()(key));
  }

  /// Writes `insert_if_absent` of each key to `results`, and returns how many are true. Throws
  /// std::invalid_argument if `results` is too short.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::ResultsOf<bool> Results>
  std::size_t insert_if_absent_many(Keys&& keys, Results&& results) {
    return detail::answer_all(this->key_hasher(), keys, results, [this](const auto&... hashes) {
      return this->state().insert_if_absent(hashes...);
    });
  }

  /// True for every key whose insert finished before this call, and for a few others. It writes nothing.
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

  /// Adds the other's keys, a word at a time, while threads may go on with both. Throws IncompatibleSketch,
  /// changing nothing, unless both have the same `bits()`, `hashes()`, seed and hasher.
  void merge(const ConcurrentBloomFilter& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const ConcurrentBloomFilter& other) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      this->state().merge(other.state());
    }
    return is_compatible;
  }

  /// As BloomFilter::fold. It replaces the table, so no other call may overlap with it.
  void fold(CountSetting factor) {
    this->state().fold(detail::bloom::blocks_after_fold<Blocks>(this->state().parameters().geometry, factor));
  }

  /// As BloomFilter::fold_to. It replaces the table, so no other call may overlap with it.
  void fold_to(const Options& options) {
    this->state().fold(
        detail::bloom::blocks_to_match<Blocks>(this->state().parameters().geometry, this->seed(), options));
  }

  /// As BloomFilter::fold_factor. It must not overlap with a change.
  [[nodiscard]] std::uint64_t fold_factor(double rate) const {
    return this->state().fold_factor(detail::checked_probability("rate", rate));
  }

  /// Forgets every key, a word at a time. A key that is inserted meanwhile may be kept or forgotten.
  void clear() noexcept { this->state().clear(); }

  /// Whether it holds no key. It may read the whole table.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// About how many distinct keys were inserted, as `snapshot()` would say. It reads the whole table.
  [[nodiscard]] double estimate() const { return this->state().estimate(); }

  /// The chance that an absent key passes, as `snapshot()` would say. It reads the whole table.
  [[nodiscard]] double false_positive_rate() const { return this->state().fill().false_positive_rate(); }

  /// The size of the table.
  [[nodiscard]] std::uint64_t bits() const noexcept {
    return 8 * this->state().parameters().geometry.bytes(Blocks::shape);
  }

  /// The number of bits that a key sets.
  [[nodiscard]] std::uint32_t hashes() const noexcept {
    return this->state().parameters().geometry.cells_per_key(Blocks::shape);
  }

  /// Options that make an empty filter which merges with this one.
  [[nodiscard]] Options options() const {
    return detail::bloom::options_of<Options>(this->state().parameters(), Blocks::shape, this->seed());
  }

  /// It prints as its size, its estimate and its memory, with `<<` or std::format. That reads the whole
  /// table.
  void print_to(detail::Line& line) const {
    line.open("ConcurrentBloomFilter")
        .field("bits", bits())
        .field("hashes", hashes())
        .field("estimate", estimate())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEY(insert_if_absent);
  ROUGHLY_EXPLAIN_WRONG_KEY(contains);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_if_absent_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(contains_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(select_many);
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
