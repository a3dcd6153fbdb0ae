#pragma once
// StaticFilter, its builder and their options. detail/static_filter/state.hpp explains the method.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/batch/selection.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/detail/static_filter/builder_state.hpp"
#include "roughly/detail/static_filter/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a StaticFilter and of its builder.
struct StaticFilterOptions {
  RealSetting false_positive_rate{};  ///< The share of absent keys that may pass. It is 0.01 unless given.
  /// The most threads that the build may use, the caller's among them. It is 1 unless given. The filter is
  /// the same with any number.
  CountSetting threads{};
  std::uint64_t seed = default_seed;  ///< Builders merge only if their seeds are equal.
};

template <class Key, Hasher<Key> H, class Allocator>
class StaticFilterBuilder;

/// The smallest filter, for a set of keys that is known beforehand. From 100,000 keys on it takes at most 3%
/// more than log2(1 / `false_positive_rate`) bits for each, which is the least that any filter can. It cannot
/// be changed once it is built.
///
/// It depends only on the set of keys, and not on their order or repeats. A query reads one or two cache
/// lines at usual rates.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class StaticFilter
    : public KeyedSketch<StaticFilter<Key, H, Allocator>, Key, H, detail::static_filter::State<Allocator>> {
  using Base = KeyedSketch<StaticFilter, Key, H, detail::static_filter::State<Allocator>>;

 public:
  using Options = StaticFilterOptions;  ///< What the constructor takes.
  using allocator_type = Allocator;     ///< Where the table comes from, and the build's working memory.

  /// The size limit: 2^35 keys, or 2^27 on a 32-bit platform.
  static constexpr std::uint64_t max_size = detail::static_filter::max_keys;

  using Base::Base;

  /// The filter of the keys of any input range, which is read once. Throws as StaticFilterBuilder's calls do.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  explicit StaticFilter(Keys&& keys, const Options& options = {}, H hasher = H(),
                        const Allocator& allocator = Allocator())
      : StaticFilter(built_from(
            keys, StaticFilterBuilder<Key, H, Allocator>(options, std::move(hasher), allocator))) {}

  /// The same, with the default hasher.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  StaticFilter(Keys&& keys, const Options& options, const Allocator& allocator)
      : StaticFilter(keys, options, H(), allocator) {}

  /// True for every key that the filter was built from, and for a few others.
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

  /// The number of distinct keys. Keys that have the same 64-bit hash count as one.
  [[nodiscard]] std::uint64_t size() const noexcept { return this->state().view().header.target.capacity; }

  /// Whether it holds no key. It then contains nothing at all.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// The chance that an absent key passes, which is at most the rate that was asked for. It reads about one
  /// byte for every 256 keys.
  [[nodiscard]] double false_positive_rate() const { return this->state().view().false_positive_rate(); }

  /// The size of the table.
  [[nodiscard]] std::uint64_t bits() const noexcept {
    return 8 * std::uint64_t{this->state().view().table.size()};
  }

  /// Options that build the same filter from the same keys.
  [[nodiscard]] Options options() const {
    return {
        .false_positive_rate = this->state().view().header.target.rate, .threads = {}, .seed = this->seed()};
  }

  /// It prints as its rate, its number of keys and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    this->state().view().describe(line.open("StaticFilter")).close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(contains);
  ROUGHLY_EXPLAIN_WRONG_KEYS(contains_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(select_many);

 private:
  template <class Keys>
  static StaticFilter built_from(Keys& keys, StaticFilterBuilder<Key, H, Allocator> builder) {
    builder.insert_many(keys);
    return std::move(builder).build();
  }
};

/// Collects keys for a StaticFilter, from a stream or from several sources. It keeps an 8-byte hash of each
/// key, and drops repeats as it grows. With the build's own working memory, that is at most 16 bytes for each
/// key. A builder can be saved and merged, so each thread or host may fill its own.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class StaticFilterBuilder : public KeyedSketch<StaticFilterBuilder<Key, H, Allocator>, Key, H,
                                               detail::static_filter::BuilderState<Allocator>> {
  using State = detail::static_filter::BuilderState<Allocator>;
  using Base = KeyedSketch<StaticFilterBuilder, Key, H, State>;

 public:
  using Options = StaticFilterOptions;             ///< What the constructor takes.
  using allocator_type = Allocator;                ///< Where its memory comes from, and the filter's.
  using Filter = StaticFilter<Key, H, Allocator>;  ///< What it builds.

  using Base::Base;

  /// An empty builder with the default options.
  StaticFilterBuilder() : StaticFilterBuilder(Options()) {}

  /// An empty builder, which allocates nothing yet. Throws std::invalid_argument for a bad option.
  explicit StaticFilterBuilder(const Options& options, H hasher = H(),
                               const Allocator& allocator = Allocator())
      : Base(State(options.false_positive_rate, options.threads, allocator),
             {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  StaticFilterBuilder(const Options& options, const Allocator& allocator)
      : StaticFilterBuilder(options, H(), allocator) {}

  /// Adds a key.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    this->state().insert(this->key_hasher()(key));
  }

  /// Adds each key of any input range. Throws std::length_error, before it reads or allocates anything, if
  /// the range has a size and that is over `Filter::max_size`.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    if constexpr (std::ranges::sized_range<Keys>) {
      this->state().prepare_for(detail::narrow_cast<std::uint64_t>(std::ranges::size(keys)),
                                detail::StoredRange<Keys>);
    }
    detail::insert_all(this->key_hasher(), keys, this->state());
  }

  /// Adds the other's keys. Throws IncompatibleSketch, changing nothing, unless both have the same rate, seed
  /// and hasher.
  void merge(const StaticFilterBuilder& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const StaticFilterBuilder& other) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      this->state().merge(other.state());
    }
    return is_compatible;
  }

  /// The filter of the keys so far. The builder keeps them, so that more can be added and built again.
  ///
  /// No set of keys makes it fail. It throws std::length_error past `Filter::max_size`, and
  /// std::invalid_argument if the rate is below twice the chance that two 64-bit hashes are equal. After
  /// those, and after running out of memory, the builder still has its keys.
  [[nodiscard]] Filter build() & { return Filter(this->state().build(), this->key_hasher()); }

  /// The same, but once the filter is built, the builder is left empty.
  [[nodiscard]] Filter build() && {
    Filter filter = build();
    clear();
    return filter;
  }

  /// Forgets every key, and gives the memory back.
  void clear() noexcept { this->state().hashes().clear(); }

  /// Drops the repeats, and gives back the memory that the other keys do not need.
  void shrink_to_fit() { this->state().shrink_to_fit(); }

  /// Whether it holds no key.
  [[nodiscard]] bool empty() const noexcept { return this->state().hashes().size() == 0; }

  /// Options that make an empty builder which merges with this one. `threads` is not saved, so a builder that
  /// was loaded has 1.
  [[nodiscard]] Options options() const {
    return {.false_positive_rate = this->state().rate(),
            .threads = this->state().threads(),
            .seed = this->seed()};
  }

  /// It prints as its rate, its number of hashes with any repeats, and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open(this->kind)
        .field("false_positive_rate", this->state().rate())
        .field("hashes", this->state().hashes().size())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
