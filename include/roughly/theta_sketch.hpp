#pragma once
// ThetaSketch and its options. detail/theta/state.hpp explains the method.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/opaque.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/detail/composed/full_precision.hpp"
#include "roughly/detail/statistics/binomial.hpp"
#include "roughly/detail/theta/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a ThetaSketch. Give at most one of `size`, `error` and `share`.
struct ThetaOptions {
  /// The most hashes that are kept, from 2 to 2^26. It is 4,096 unless given.
  CountSetting size{};
  /// The largest relative standard error that will do, from which `size` follows.
  RealSetting error{};
  /// The share of all hashes that is kept, from 1e-12 to 1. Memory then grows with the set.
  RealSetting share{};
  std::uint64_t seed = default_seed;  ///< Sketches combine only if their seeds are equal.
};

/// A uniform sample of a set's hashes, which counts distinct keys and takes union, intersection and
/// difference. It is exact up to `size` keys, and beyond that has a relative standard error of about 1 /
/// sqrt(`size`). Its state depends only on the set.
///
/// Sketches of any sizes and shares combine, and the result is a sketch like any other, which has the left
/// one's allocator. Every call that takes two sketches costs one pass over their hashes. It throws
/// IncompatibleSketch, changing nothing, unless they have the same seed and hasher.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class ThetaSketch
    : public KeyedSketch<ThetaSketch<Key, H, Allocator>, Key, H, detail::theta::State<Allocator>> {
  using State = detail::theta::State<Allocator>;
  using Base = KeyedSketch<ThetaSketch, Key, H, State>;

 public:
  using Options = ThetaOptions;      ///< What the constructor takes.
  using allocator_type = Allocator;  ///< Where the memory comes from.

  using Base::Base;

  /// An empty sketch of size 4,096.
  ThetaSketch() : ThetaSketch(Options{}) {}

  /// An empty sketch, which allocates as it fills. Throws std::invalid_argument for a bad option, and
  /// std::length_error past the size limit.
  explicit ThetaSketch(const Options& options, H hasher = H(), const Allocator& allocator = Allocator())
      : Base(State(detail::theta::Sizing::checked(options.size, options.error, options.share), allocator),
             {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  ThetaSketch(const Options& options, const Allocator& allocator) : ThetaSketch(options, H(), allocator) {}

  /// Adds a key, in constant time on average.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    this->state().insert(this->key_hasher()(key));
  }

  /// Adds each key of any input range, with the same result as a loop, and faster.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    // A new sketch sorts its first batch and allocates once, so there even a short one gains.
    constexpr std::size_t shortest_first_batch = 3;
    detail::insert_all(this->key_hasher(), keys, this->state(),
                       empty() ? shortest_first_batch : detail::shortest_batch);
  }

  /// Adds the other's keys, which gives exactly the sketch of all the keys. The result has the smaller size.
  /// If only one has a size it has that, and if neither does it has the smaller share.
  void merge(const ThetaSketch& other) { this->state().merge(checked("merge", other)); }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const ThetaSketch& other) { return if_compatible(other, &ThetaSketch::merge); }

  /// Keeps the keys that are in both. The result has the size or share that `merge` would give it.
  void intersect(const ThetaSketch& other) {
    this->state().replace_with(this->state().intersected(checked("intersect", other)));
  }

  /// As `intersect`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_intersect(const ThetaSketch& other) {
    return if_compatible(other, &ThetaSketch::intersect);
  }

  /// Keeps the keys that are not in `other`, and its own size or share.
  void subtract(const ThetaSketch& other) {
    this->state().replace_with(this->state().without(checked("subtract", other)));
  }

  /// As `subtract`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_subtract(const ThetaSketch& other) {
    return if_compatible(other, &ThetaSketch::subtract);
  }

  /// The same as `merge`.
  ThetaSketch& operator|=(const ThetaSketch& other) {
    merge(other);
    return *this;
  }

  /// The same as `intersect`.
  ThetaSketch& operator&=(const ThetaSketch& other) {
    intersect(other);
    return *this;
  }

  /// The same as `subtract`.
  ThetaSketch& operator-=(const ThetaSketch& other) {
    subtract(other);
    return *this;
  }

  /// The sketch of the keys that are in either, as `merge` makes it.
  [[nodiscard]] ThetaSketch operator|(const ThetaSketch& other) const {
    return ThetaSketch(State(this->state().united(checked("merge", other))), this->key_hasher());
  }

  /// The sketch of the keys that are in both, as `intersect` makes it.
  [[nodiscard]] ThetaSketch operator&(const ThetaSketch& other) const {
    return ThetaSketch(State(this->state().intersected(checked("intersect", other))), this->key_hasher());
  }

  /// The sketch of the keys that are in this one and not in `other`, as `subtract` makes it.
  [[nodiscard]] ThetaSketch operator-(const ThetaSketch& other) const {
    return ThetaSketch(State(this->state().without(checked("subtract", other))), this->key_hasher());
  }

  /// About how many distinct keys the set has, in constant time. It is unbiased and never negative, and its
  /// relative standard error is about sqrt((1 - `theta()`) / `retained()`).
  [[nodiscard]] double estimate() const noexcept { return detail::opaque(this->state().estimate()); }

  /// A range that holds the true count with at least this probability, even if few hashes or none are left.
  /// Throws std::invalid_argument unless `confidence` is above 0 and below 1.
  [[nodiscard]] Interval<double> bounds(double confidence = 0.95) const {
    return detail::statistics::bounds_on_trials(retained(), theta(), checked(confidence));
  }

  /// The Jaccard similarity, which is the size of the intersection over that of the union. It is 1 for two
  /// empty sets. If neither has a hash in the common sample it is NaN, with bounds of 0 and 1.
  [[nodiscard]] double similarity(const ThetaSketch& other) const {
    return this->state().similarity(checked("compare", other)).estimate();
  }

  /// A range that holds the true similarity with at least this probability, which is checked as in `bounds`.
  [[nodiscard]] Interval<double> similarity_bounds(const ThetaSketch& other, double confidence = 0.95) const {
    return this->state().similarity(checked("compare", other)).bounds(checked(confidence));
  }

  /// The share of this set's keys that `other` has too. It is 1 if this set is empty. If this set has no hash
  /// in the common sample it is NaN, with bounds of 0 and 1.
  [[nodiscard]] double containment(const ThetaSketch& other) const {
    return this->state().containment(checked("compare", other)).estimate();
  }

  /// A range that holds the true containment with at least this probability, which is checked as in `bounds`.
  [[nodiscard]] Interval<double> containment_bounds(const ThetaSketch& other,
                                                    double confidence = 0.95) const {
    return this->state().containment(checked("compare", other)).bounds(checked(confidence));
  }

  /// Divides the size or the share by `factor`, which gives exactly the sketch that was made so and saw the
  /// same keys. `options` and `clear` then go by the new one. Throws std::invalid_argument, changing nothing,
  /// unless `factor` divides `size()` and leaves at least 2, or leaves a share of at least 1e-12.
  void fold(CountSetting factor) {
    const detail::theta::Sizing smaller = this->state().sizing().divided_by(factor);
    if (factor != 1) {
      this->state().fold_to(smaller);
    }
  }

  /// Frees the room that inserts have kept for more, which leaves 8 bytes for each hash. A later insert may
  /// allocate it again.
  void shrink_to_fit() { this->state().shrink_to_fit(); }

  /// Forgets every key, frees the memory, and returns to the size or share that it was made, loaded or folded
  /// with.
  void clear() noexcept { this->state().clear(); }

  /// Whether the set is known to have no key. One whose keys all missed the sample is not empty, although its
  /// estimate is 0.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// Whether it has the hash of every key, so that `estimate` is the true count.
  [[nodiscard]] bool is_exact() const noexcept { return this->state().theta() == detail::theta::max_theta; }

  /// The number of hashes that it holds.
  [[nodiscard]] std::size_t retained() const noexcept { return this->state().count(); }

  /// The chance that a key of the set is in the sample: above 0, and 1 while the sketch is exact.
  [[nodiscard]] double theta() const noexcept { return detail::theta::share_below(this->state().theta()); }

  /// The most hashes that it keeps, which an operation may have lowered. With a fixed share, that is 2^30.
  [[nodiscard]] std::size_t size() const noexcept { return this->state().size(); }

  /// Options that make the sketch which `clear` would leave. They have either `size` or `share`.
  [[nodiscard]] Options options() const {
    const detail::theta::Sizing sizing = this->state().full_sizing();
    return sizing.is_share() ? Options{.share = sizing.share(), .seed = this->seed()}
                             : Options{.size = sizing.size(), .seed = this->seed()};
  }

  /// It prints as its present size or share, its estimate, its sample and its memory, with `<<` or
  /// std::format.
  void print_to(detail::Line& line) const {
    const detail::theta::Sizing sizing = this->state().sizing();
    line.open("ThetaSketch");
    if (sizing.is_share()) {
      line.field("share", sizing.share());
    } else {
      line.field("size", size());
    }
    line.field("estimate", estimate()).field("retained", retained()).field("theta", theta()).close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);

 private:
  static double checked(double confidence) { return detail::checked_probability("confidence", confidence); }

  /// The other's state, if the two can be combined.
  const State& checked(const char* action, const ThetaSketch& other) const {
    this->require_compatible(action, other);
    return other.state();
  }

  bool if_compatible(const ThetaSketch& other, void (ThetaSketch::*combine)(const ThetaSketch&)) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      (this->*combine)(other);
    }
    return is_compatible;
  }
};

template <class Key, class H, class Allocator>
struct detail::composed::FullPrecision<ThetaSketch<Key, H, Allocator>> {
  static void raise(ThetaSketch<Key, H, Allocator>& loaded, const ThetaSketch<Key, H, Allocator>& model) {
    Access::state(loaded).raise_full_sizing(Access::state(model).full_sizing());
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
