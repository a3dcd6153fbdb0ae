#pragma once
// TopK and its options. detail/top_k/state.hpp explains the method.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/format/key_codec.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/core/keys/kept_keys.hpp"
#include "roughly/core/keys/wrong_keys.hpp"
#include "roughly/detail/top_k/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a TopK.
struct TopKOptions {
  CountSetting k = 10;  ///< How many keys `top()` gives.
  /// The number of candidates that are kept, from `k` to 2^24, at about 100 bytes each. Unless given, it is
  /// 10 times `k`, and at least 100.
  CountSetting capacity{};
  std::uint64_t seed = default_seed;  ///< Sketches merge only if their seeds are equal.
};

/// The most frequent keys of a stream, with bounds on their counts that always hold. Any key heavier than
/// `total() / capacity()` is among the candidates, and counts are exact while the distinct keys fit. It
/// starts small, and a rare key costs no allocation.
///
/// A key is anything that converts to `Key`, or another holder of the same bytes. If the hasher has
/// `equal(a, b)`, that says which keys are the same, and a key is listed as it was spelled when it became a
/// candidate.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class TopK : public KeyedSketch<TopK<Key, H, Allocator>, Key, H,
                                detail::top_k::State<Key, detail::EqualityFor<Key, H>, Allocator>> {
  static_assert(!detail::is_borrowed<Key>(),
                "TopK keeps its keys, so they must own their data: use std::string, not std::string_view");

  using Equality = detail::EqualityFor<Key, H>;
  using State = detail::top_k::State<Key, Equality, Allocator>;
  using Base = KeyedSketch<TopK, Key, H, State>;

 public:
  using Options = TopKOptions;       ///< What the constructor takes.
  using allocator_type = Allocator;  ///< Where the candidates and their keys get their memory.

  /// A candidate, as `top` lists it.
  struct Item {
    Key key;                     ///< A copy of the key.
    std::uint64_t estimate = 0;  ///< The likeliest count, which is within the bounds.
    std::uint64_t lower = 0;     ///< The true count is at least this.
    std::uint64_t upper = 0;     ///< The true count is at most this.

    /// Compares all four fields.
    bool operator==(const Item&) const = default;

    /// It prints as its fields, with `<<` or std::format. Control characters in the key are escaped.
    void print_to(detail::Line& line) const {
      line.open("Item")
          .key("key", key)
          .field("estimate", estimate)
          .field("lower", lower)
          .field("upper", upper)
          .close();
    }
  };

  using Base::Base;

  /// An empty sketch with the default options.
  TopK() : TopK(Options{}) {}

  /// An empty sketch, which allocates nothing yet. Throws std::invalid_argument for a bad option, and
  /// std::length_error past the size limit.
  explicit TopK(const Options& options, H hasher = H(), const Allocator& allocator = Allocator())
      : Base(State(checked(options), Equality(hasher), allocator), {hasher, options.seed}) {}

  /// The same, with the default hasher.
  TopK(const Options& options, const Allocator& allocator) : TopK(options, H(), allocator) {}

  /// Counts the key once, in constant time on average.
  template <detail::ActualKey<Key, H> K = Key>
  void insert(const K& key) {
    insert_one(key, 1);
  }

  /// Counts the key `weight` times. Throws InvalidValue if that is negative.
  template <detail::ActualKey<Key, H> K = Key>
  void insert(const K& key, Weight weight) {
    insert_one(key, weight.count());
  }

  /// Counts each key of any input range once, with the same result as a loop and faster.
  template <detail::ActualKeys<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    insert_weighted(keys, detail::UnitWeights{});
  }

  /// Counts each key as often as its weight says. Throws std::invalid_argument, changing nothing, if the
  /// lengths differ or a weight is negative.
  template <detail::ActualKeys<Key, H> Keys = std::initializer_list<Key>,
            detail::WeightsFor Weights = std::initializer_list<Weight>>
    requires std::ranges::forward_range<Keys>
  void insert_many(Keys&& keys, Weights&& weights) {
    insert_weighted(keys, detail::checked_weights(keys, weights));
  }

  /// At most `k()` keys, highest estimate first. It reads every candidate.
  [[nodiscard]] std::vector<Item> top() const { return top(k()); }

  /// At most `count` keys, highest estimate first. `top(capacity())` gives every candidate.
  [[nodiscard]] std::vector<Item> top(std::size_t count) const {
    return this->state().template top<Item>(count);
  }

  /// The same for a count of another numeric type. Throws std::invalid_argument if it is negative, and does
  /// not compile for floating point.
  template <class Count>
    requires std::is_arithmetic_v<Count>
  [[nodiscard]] std::vector<Item> top(Count count) const {
    const std::uint64_t wanted = CountSetting(count).within("count", 0, detail::largest<std::uint64_t>);
    return top(detail::narrow_cast<std::size_t>(detail::min_of<std::uint64_t>(wanted, capacity())));
  }

  /// The true count of any key, candidate or not, is within these.
  template <detail::ActualKey<Key, H> K = Key>
  [[nodiscard]] Interval<std::uint64_t> bounds(const K& key) const {
    return detail::with_key<Key, H>(
        key, [&](const auto& real) { return this->state().bounds(real, this->key_hasher()(real)); });
  }

  /// The key's estimate as `top` gives it, or 0 if the key is no candidate. It takes constant time.
  template <detail::ActualKey<Key, H> K = Key>
  [[nodiscard]] std::uint64_t estimate(const K& key) const {
    return estimate_at(key, 0);
  }

  /// Writes `estimate` of each key to `counts`. Throws std::invalid_argument if `counts` is too short, or if
  /// its elements cannot hold an estimate exactly.
  template <detail::ActualKeys<Key, H> Keys = std::initializer_list<Key>,
            detail::ResultsOf<std::uint64_t> Counts>
  void estimate_many(Keys&& keys, Counts&& counts) const {
    detail::answer_each<std::uint64_t>(
        keys, counts, [this](const auto& key, std::size_t index) { return this->estimate_at(key, index); });
  }

  /// Multiplies every count by `factor`, in one pass. Fractions are kept, estimates are rounded down, and the
  /// bounds allow for all rounding. Throws std::invalid_argument unless the factor is from 0 to 1.
  void decay(double factor) {
    if (detail::checked_share("factor", factor) < 1) {
      this->state().multiply(detail::decay::Factor::of(factor));
    }
  }

  /// Adds the other's counts, and keeps this one's `k()`. It takes time in proportion to the capacity, or to
  /// the other's keys if those are few. Throws IncompatibleSketch, changing nothing, unless both have the
  /// same `capacity()`, seed and hasher.
  void merge(const TopK& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const TopK& other) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      this->state().merge(other.state());
    }
    return is_compatible;
  }

  /// Forgets every key, and keeps the options and the tables' memory.
  void clear() noexcept { this->state().clear(); }

  /// Frees the memory that its present contents do not need, such as what `clear` kept.
  void shrink_to_fit() { this->state().shrink_to_fit(); }

  /// Whether it holds no key.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// The sum of all weights.
  [[nodiscard]] std::uint64_t total() const noexcept { return this->state().total(); }

  /// Whether the total has reached 2^64 - 1, where it stays, as does any count.
  [[nodiscard]] bool saturated() const noexcept { return total() == detail::largest<std::uint64_t>; }

  /// How many keys `top()` gives.
  [[nodiscard]] std::size_t k() const noexcept { return this->state().parameters().k; }

  /// The most candidates that it keeps.
  [[nodiscard]] std::size_t capacity() const noexcept { return this->state().parameters().capacity; }

  /// Options that make an empty sketch which merges with this one.
  [[nodiscard]] Options options() const { return {.k = k(), .capacity = capacity(), .seed = this->seed()}; }

  /// It prints as its options, its total, its top key with that key's estimate, and its memory, with `<<` or
  /// std::format.
  void print_to(detail::Line& line) const {
    line.open("TopK").field("k", k()).field("capacity", capacity()).field("total", total());
    for (const Item& item : top(1)) {
      line.key("top", item.key).field("estimate", item.estimate);
    }
    line.close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_VALUE(insert, Key, detail::ActualKey<Given, Key, H>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(bounds, Key, detail::ActualKey<Given, Key, H>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(estimate, Key, detail::ActualKey<Given, Key, H>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(insert_many, Key, detail::ActualKeys<Given, Key, H>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(estimate_many, Key, detail::ActualKeys<Given, Key, H>);

 private:
  static detail::top_k::Parameters checked(const Options& options) {
    constexpr std::uint64_t most = detail::top_k::max_capacity;
    const std::uint64_t listed = options.k.within<std::length_error>("k", 1, most);
    const CountSetting wanted = options.capacity.or_else(std::clamp<std::uint64_t>(10 * listed, 100, most));
    const std::uint64_t kept = wanted.within<std::length_error>("capacity", listed, most);
    return {.k = static_cast<std::uint32_t>(listed), .capacity = static_cast<std::uint32_t>(kept)};
  }

  template <class K>
  ROUGHLY_INLINE void insert_one(const K& key, std::uint64_t weight) {
    detail::with_key<Key, H>(key, [&](const auto& real) ROUGHLY_KERNEL {
      this->state().insert(real, this->key_hasher()(real), weight);
    });
  }

  template <class Keys, class NextWeight>
  ROUGHLY_INLINE void insert_weighted(Keys& keys, NextWeight next_weight) {
    const auto insert_some = [this](auto&&... some) ROUGHLY_KERNEL { this->state().insert(some...); };
    detail::insert_with_keys(this->key_hasher(), keys, next_weight, insert_some, insert_some);
  }

  /// `index` is the key's place in a batch, for the error if it does not fit `Key`.
  template <class K>
  [[nodiscard]] std::uint64_t estimate_at(const K& key, std::size_t index) const {
    return detail::with_key<Key, H>(
        key, [&](const auto& real) { return this->state().estimate(real, this->key_hasher()(real)); }, index);
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
