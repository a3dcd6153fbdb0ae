#pragma once
// ScalableBloomFilter and its options. detail/scalable_bloom/state.hpp explains the method.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/selection.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/scalable_bloom/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a ScalableBloomFilter. All have defaults.
struct ScalableBloomOptions {
  CountSetting initial_capacity =
      1024;  ///< The number of keys in the first layer. Less than 64 counts as 64.
  RealSetting false_positive_rate = 0.01;  ///< The share of absent keys that may pass, over all layers.
  CountSetting max_bytes{};                ///< A limit on `memory_bytes()`. There is none unless it is given.
  std::uint64_t seed = default_seed;       ///< The seed of the hasher.
};

/// A Bloom filter for an unknown number of keys. It adds a layer whenever the newest is full, and absent keys
/// pass all layers together at no more than `false_positive_rate`. Repeated keys take no room.
///
/// An insert, and a query for an absent key, probe each layer, and each doubling of the keys adds one. It has
/// no `merge`, which would add up the rates of the two filters.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class ScalableBloomFilter
    : public KeyedSketch<ScalableBloomFilter<Key, H, Allocator>, Key, H,
                         detail::AllocatorAware<detail::scalable_bloom::State<Allocator>>> {
  using Plan = detail::scalable_bloom::Plan;
  using State = detail::AllocatorAware<detail::scalable_bloom::State<Allocator>>;
  using Base = KeyedSketch<ScalableBloomFilter, Key, H, State>;

 public:
  using Options = ScalableBloomOptions;  ///< What the constructor takes.
  using allocator_type = Allocator;      ///< Where the layers come from.

  using Base::Base;

  /// An empty filter with the default options.
  ScalableBloomFilter() : ScalableBloomFilter(Options{}) {}

  /// An empty filter, which allocates nothing before its first key. Throws std::invalid_argument for a bad
  /// option, and std::length_error if the first layer would pass the size limit.
  explicit ScalableBloomFilter(const Options& options, H hasher = H(),
                               const Allocator& allocator = Allocator())
      : Base(State(plan_of(options), allocator), {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  ScalableBloomFilter(const Options& options, const Allocator& allocator)
      : ScalableBloomFilter(options, H(), allocator) {}

  /// Adds a key. Throws FilterFull, changing nothing, if it needs a layer that would pass `max_bytes`, or
  /// whose rate 64-bit hashes cannot keep. The message says which.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    insert_if_absent(key);
  }

  /// As `insert`, but returns false where that throws FilterFull.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] bool try_insert(const K& key) {
    bool was_new = false;
    return this->state().insert(this->key_hasher()(key), &was_new) == 1;
  }

  /// As `insert`, and returns whether the key was certainly absent before.
  template <detail::KeyFor<Key, H> K = Key>
  bool insert_if_absent(const K& key) {
    bool was_new = false;
    if (this->state().insert(this->key_hasher()(key), &was_new) == 0) {
      this->state().refuse(0);
    }
    return was_new;
  }

  /// Adds each key of any input range, with the same result as a loop and faster. Throws FilterFull at the
  /// first key without room, and its `inserted()` is the number of keys before that one.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    insert_if_absent_many(keys, detail::NoResults{});
  }

  /// Stops at the first key without room, and returns the number of keys before it. It takes no later key
  /// from a single-pass range.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  [[nodiscard]] std::size_t try_insert_many(Keys&& keys) {
    return detail::scalable_bloom::insert_until_full(this->key_hasher(), keys, detail::NoResults{},
                                                     this->state())
        .inserted;
  }

  /// Writes `insert_if_absent` of each key to `results`, and returns how many are true. Throws
  /// std::invalid_argument if `results` is too short. If it throws FilterFull, the results of the keys before
  /// that one are written.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::ResultsOf<bool> Results>
  std::size_t insert_if_absent_many(Keys&& keys, Results&& results) {
    const auto outcome =
        detail::scalable_bloom::insert_until_full(this->key_hasher(), keys, results, this->state());
    if (outcome.refused) {
      this->state().refuse(outcome.inserted);
    }
    return outcome.were_new;
  }

  /// True for every key that was inserted, and for a few others.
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

  /// Forgets every key and frees the layers. It keeps the options.
  void clear() noexcept { this->state().clear(); }

  /// Gives back the room that the list of layers has for more. The layers themselves keep their sizes.
  void shrink_to_fit() { this->state().shrink_to_fit(); }

  /// Whether it holds no key.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// The number of distinct keys, less those that were false positives when they were inserted.
  [[nodiscard]] double estimate() const noexcept { return static_cast<double>(this->state().size()); }

  /// The sum of the layers' rates as they are filled now. It bounds the chance that an absent key passes, and
  /// at low rates is all but equal to it. It reads every layer.
  [[nodiscard]] double false_positive_rate() const { return this->state().false_positive_rate(); }

  /// The number of tables that a query may probe. It is 0 while the filter is empty.
  [[nodiscard]] std::size_t layers() const noexcept { return this->state().layers(); }

  /// Options that make an empty filter which grows as this one does.
  [[nodiscard]] Options options() const {
    const Plan& plan = this->state().plan();
    return {.initial_capacity = plan.initial_capacity,
            .false_positive_rate = plan.rate,
            .max_bytes = plan.max_bytes == Plan::no_limit ? CountSetting() : CountSetting(plan.max_bytes),
            .seed = this->seed()};
  }

  /// It prints as its options, its layers, its estimate and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open("ScalableBloomFilter")
        .field("initial_capacity", options().initial_capacity)
        .field("false_positive_rate", options().false_positive_rate)
        .field("layers", layers())
        .field("estimate", estimate())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEY(try_insert);
  ROUGHLY_EXPLAIN_WRONG_KEY(insert_if_absent);
  ROUGHLY_EXPLAIN_WRONG_KEY(contains);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(try_insert_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_if_absent_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(contains_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(select_many);

 private:
  static Plan plan_of(const Options& options) {
    const Plan plan{
        .initial_capacity = options.initial_capacity.template within<std::length_error>(
            "initial_capacity", 0, detail::FilterTarget::max_capacity),
        .rate = detail::checked_probability("false_positive_rate", options.false_positive_rate),
        .max_bytes = options.max_bytes.or_else(Plan::no_limit).within("max_bytes", 0, Plan::no_limit)};
    plan.require_first_layer();
    return plan;
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
