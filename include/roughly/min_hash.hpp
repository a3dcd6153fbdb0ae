#pragma once
// MinHash, its options and its signature. detail/min_hash/state.hpp explains the method.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/detail/min_hash/bounds.hpp"
#include "roughly/detail/min_hash/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a MinHash.
struct MinHashOptions {
  /// The number of 8-byte slots, from 1 to 2^20. The standard error of a similarity is up to about 0.5 /
  /// sqrt(size).
  CountSetting size = 128;
  std::uint64_t seed = default_seed;  ///< Sketches are compared and merged only if their seeds are equal.
};

/// A view of a MinHash's slots. It is valid until that sketch is moved, assigned to or destroyed.
struct Signature : std::span<const std::uint64_t> {
  /// Compares the slots' values.
  friend bool operator==(const Signature& a, const Signature& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

  /// It prints as its slots.
  void print_to(detail::Line& line) const {
    line.open("Signature").field("slots", std::span<const std::uint64_t>(*this)).close();
  }
};

/// A fixed-size stand-in for a set, from which its overlap with another is estimated (Broder, 1997). Neither
/// the order of the keys nor their repetition changes it.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class MinHash : public KeyedSketch<MinHash<Key, H, Allocator>, Key, H, detail::min_hash::State<Allocator>> {
  using State = detail::min_hash::State<Allocator>;
  using Base = KeyedSketch<MinHash, Key, H, State>;

 public:
  using Options = MinHashOptions;    ///< What the constructor takes.
  using allocator_type = Allocator;  ///< Where the slots come from.

  using Base::Base;

  /// An empty sketch of the default size.
  MinHash() : MinHash(Options{}) {}

  /// An empty sketch, with its slots allocated. Throws std::invalid_argument for a size of 0, and
  /// std::length_error past the limit.
  explicit MinHash(const Options& options, H hasher = H(), const Allocator& allocator = Allocator())
      : Base(State(detail::min_hash::checked_size(options.size), allocator),
             {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  MinHash(const Options& options, const Allocator& allocator) : MinHash(options, H(), allocator) {}

  /// Adds a key. That costs a multiplication for each slot that no key has settled yet, and is constant once
  /// all are, after about size * ln(size) keys. Until then a sketch of over 512 slots may allocate a list of
  /// them.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    this->state().insert(this->key_hasher()(key));
  }

  /// Adds each key of any input range, with the same result as a loop. It is much faster, because it pays
  /// only for the slots that are still unsettled afterwards.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    // While the set is small each call is a pass over the slots, so even a batch of two gains.
    detail::insert_all(this->key_hasher(), keys, this->state(),
                       this->state().complete() ? detail::shortest_batch : 2);
  }

  /// Adds the other's keys in one pass over the slots, which gives exactly the sketch of the union. Throws
  /// IncompatibleSketch, changing nothing, unless both have the same size, seed and hasher.
  void merge(const MinHash& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const MinHash& other) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      this->state().merge(other.state());
    }
    return is_compatible;
  }

  /// Forgets every key, and keeps the options and the slots' memory.
  void clear() noexcept { this->state().clear(); }

  /// Frees the list of unsettled slots that single inserts may have allocated. The next one builds it again.
  void shrink_to_fit() noexcept { this->state().shrink_to_fit(); }

  /// Whether it holds no key.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// The Jaccard similarity J, the size of the intersection over that of the union. It is unbiased, with a
  /// variance of at most J(1 - J) * (1 / size + 2^-20), and is 1 for two empty sets. Throws as `merge` does.
  [[nodiscard]] double similarity(const MinHash& other) const {
    this->require_compatible("compare", other);
    return this->state().similarity(other.state());
  }

  /// A range that holds the true similarity with at least this probability. Throws as `merge` does, and
  /// std::invalid_argument unless the confidence is above 0 and below 1.
  [[nodiscard]] Interval<double> similarity_bounds(const MinHash& other, double confidence = 0.95) const {
    this->require_compatible("compare", other);
    return detail::min_hash::similarity_bounds(this->state(), other.state(),
                                               detail::checked_probability("confidence", confidence));
  }

  /// The share of this set's keys that `other` has too, or 1 if this set is empty. It rests on about
  /// size * |this| / |union| slots, so it is coarse when `other` is far larger, and NaN if it rests on none.
  /// Throws as `merge` does.
  [[nodiscard]] double containment(const MinHash& other) const {
    this->require_compatible("compare", other);
    return this->state().containment(other.state());
  }

  /// A range that holds the true containment with at least this probability. It is from 0 to 1 where
  /// `containment` is NaN. Throws as `similarity_bounds` does.
  [[nodiscard]] Interval<double> containment_bounds(const MinHash& other, double confidence = 0.95) const {
    this->require_compatible("compare", other);
    return detail::min_hash::containment_bounds(this->state(), other.state(),
                                                detail::checked_probability("confidence", confidence));
  }

  /// About how many distinct keys were inserted, with a relative standard error of 1 / sqrt(size).
  [[nodiscard]] double estimate() const { return this->state().estimate(); }

  /// A view of the slots. Two sets agree in any one of them with probability J.
  [[nodiscard]] Signature signature() const& noexcept { return {this->state().slots()}; }

  /// A copy of a temporary's slots, since a view of those would dangle.
  [[nodiscard]] std::vector<std::uint64_t> signature() const&& {
    return {this->state().slots().begin(), this->state().slots().end()};
  }

  /// The number of slots.
  [[nodiscard]] std::size_t size() const noexcept { return this->state().size(); }

  /// Options that make an empty sketch which merges and compares with this one.
  [[nodiscard]] Options options() const { return {.size = size(), .seed = this->seed()}; }

  /// It prints as its size, its estimate and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open("MinHash").field("size", size()).field("estimate", estimate()).close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
