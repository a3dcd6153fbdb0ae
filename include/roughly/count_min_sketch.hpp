#pragma once
// CountMinSketch and its options. detail/count_min/state.hpp explains the method.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/detail/count_min/inner_product.hpp"
#include "roughly/detail/count_min/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a CountMinSketch. Give `error` and `confidence`, or else `width` and `depth`.
struct CountMinOptions {
  RealSetting error{};       ///< The largest overestimate, as a share of the total. It is 0.001 unless given.
  RealSetting confidence{};  ///< The chance that a key's estimate keeps to that. It is 0.99 unless given.
  CountSetting width{};      ///< The number of counters in a row, below 2^32.
  CountSetting depth{};      ///< The number of rows, from 1 to 64. It is 5 unless given.
  /// Whether to raise only the counters that must rise. That is closer, slower, and dependent on the order.
  bool conservative = false;
  std::uint64_t seed = default_seed;  ///< Sketches merge only if their seeds are equal.
};

/// How often each key occurred, in fixed memory. An estimate is never too low, and with probability
/// `confidence()` it is too high by at most `error() * total()`. A counter that reaches the largest `Counter`
/// stays there.
///
/// A call with one key hashes it once and touches one counter in each row. A key is anything that converts to
/// `Key`, another holder of the same bytes, or a Prehashed.
template <class Key, Hasher<Key> H = Hash<Key>, std::unsigned_integral Counter = std::uint64_t,
          class Allocator = detail::DefaultAllocator>
class CountMinSketch : public KeyedSketch<CountMinSketch<Key, H, Counter, Allocator>, Key, H,
                                          detail::count_min::State<Counter, Allocator>> {
  static_assert(!std::same_as<Counter, bool> && sizeof(Counter) <= sizeof(std::uint64_t),
                "a Counter is an unsigned integer of 8, 16, 32 or 64 bits");

  using State = detail::count_min::State<Counter, Allocator>;
  using Base = KeyedSketch<CountMinSketch, Key, H, State>;

 public:
  using Options = CountMinOptions;   ///< What the constructor takes.
  using allocator_type = Allocator;  ///< Where the table comes from.

  using Base::Base;

  /// An empty sketch with the default options.
  CountMinSketch() : CountMinSketch(Options{}) {}

  /// An empty sketch, with its whole table allocated. Throws std::invalid_argument for a bad option, and
  /// std::length_error past the size limit.
  explicit CountMinSketch(const Options& options, H hasher = H(), const Allocator& allocator = Allocator())
      : Base(State::allocated(checked(options), allocator), {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  CountMinSketch(const Options& options, const Allocator& allocator)
      : CountMinSketch(options, H(), allocator) {}

  /// Counts the key `weight` times. Throws InvalidValue if that is negative.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key, Weight weight = 1) {
    this->state().insert(this->key_hasher()(key), weight.count());
  }

  /// Counts each key of any input range once, with the same result as a loop and faster.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    detail::insert_all(this->key_hasher(), keys, this->state());
  }

  /// Counts each key as often as its weight says. Throws std::invalid_argument, changing nothing, if the
  /// lengths differ or a weight is negative.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>,
            detail::WeightsFor Weights = std::initializer_list<Weight>>
    requires std::ranges::forward_range<Keys>
  void insert_many(Keys&& keys, Weights&& weights) {
    detail::insert_weighted(this->key_hasher(), keys, weights, this->state());
  }

  /// The least of the key's counters. After a decay it is the whole part of that.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] std::uint64_t estimate(const K& key) const {
    return this->state().estimate(this->key_hasher()(key));
  }

  /// Writes `estimate` of each key to `counts`, whose elements are at least as wide as `Counter`. Throws
  /// std::invalid_argument if `counts` is too short, or if its elements cannot hold an estimate exactly.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::ResultsOf<Counter> Counts>
  void estimate_many(Keys&& keys, Counts&& counts) const {
    detail::answer_all<std::uint64_t>(this->key_hasher(), keys, counts,
                                      [this](const auto&... hashes)
                                          ROUGHLY_KERNEL { return this->state().estimate(hashes...); });
  }

  /// The upper bound always holds, also after saturation and decay. The lower holds with `confidence()`.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] Interval<std::uint64_t> bounds(const K& key) const {
    return this->state().bounds(this->key_hasher()(key));
  }

  /// The sum over all keys of this count times the other's, which is the size of a join on the key. It is
  /// unbiased, and so can be negative where the truth is near 0. It reads both tables. Throws
  /// IncompatibleSketch as `merge` does, and also if a sketch is conservative, saturated or of width 1, or
  /// has counts from a fold by a factor that did not divide the width.
  [[nodiscard]] double inner_product(const CountMinSketch& other) const {
    require_product(other);
    return detail::count_min::estimate_by_rows(this->state(), other.state()).mean;
  }

  /// As `inner_product`, but returns nothing where that throws.
  [[nodiscard]] std::optional<double> try_inner_product(const CountMinSketch& other) const {
    if (!this->is_compatible(other) ||
        detail::count_min::obstacle_to_product(this->state(), other.state()) != nullptr) {
      return std::nullopt;
    }
    return detail::count_min::estimate_by_rows(this->state(), other.state()).mean;
  }

  /// A range that holds the true inner product with at least this probability, also after a decay. It holds
  /// the estimate too, unless that is negative. Throws as `inner_product` does, and std::invalid_argument
  /// unless the confidence is above 0 and below 1.
  [[nodiscard]] Interval<double> inner_product_bounds(const CountMinSketch& other, double confidence) const {
    require_product(other);
    return detail::count_min::inner_product_bounds(this->state(), other.state(),
                                                   detail::checked_probability("confidence", confidence));
  }

  /// The same, with the sketch's own `confidence()`.
  [[nodiscard]] Interval<double> inner_product_bounds(const CountMinSketch& other) const {
    require_product(other);
    return detail::count_min::inner_product_bounds(this->state(), other.state(), confidence());
  }

  /// Multiplies every count by `factor`, in time for the size of the table. Counters of any width keep
  /// fractions in the bits that the highest of them does not need, and `bounds` allows for all rounding.
  /// Throws std::invalid_argument unless the factor is from 0 to 1.
  void decay(double factor) {
    if (detail::checked_share("factor", factor) < 1) {
      this->state().multiply(detail::decay::Factor::of(factor));
    }
  }

  /// Adds the other's counts in one pass over the table. Throws IncompatibleSketch, changing nothing, unless
  /// both have the same `width()`, `depth()`, update rule, seed and hasher.
  void merge(const CountMinSketch& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const CountMinSketch& other) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      this->state().merge(other.state());
    }
    return is_compatible;
  }

  /// Makes the rows `factor` times narrower, rounded up, and frees the old table. Estimates are still never
  /// too low, and `error()` rises. If the factor divides the width, a plain sketch that has not decayed
  /// becomes exactly the one that was built at that size. If not, some counts are put in two columns:
  /// `error()` and `bounds` allow for that, and `inner_product` refuses the sketch. Afterwards `options()`
  /// gives `width` and `depth`. Throws std::invalid_argument, changing nothing, unless the factor is from 1
  /// to `width()`.
  void fold(CountSetting factor) {
    const std::uint64_t columns = detail::divide_rounding_up(width(), factor.within("factor", 1, width()));
    this->state().fold(detail::narrow_cast<std::uint32_t>(columns));
  }

  /// Folds to the width of a sketch with these options, so that the two merge. Throws IncompatibleSketch,
  /// changing nothing, if that sketch is wider, or has another depth, update rule or seed.
  void fold_to(const Options& options) {
    const detail::count_min::Shape wanted = checked(options);
    detail::count_min::Shape at_that_width = this->state().shape();
    at_that_width.width = wanted.width;
    const std::string seeds = detail::difference("seeds", this->seed(), options.seed);
    detail::folding::require_foldable(State::kind, wanted.width, width(), "columns",
                                      seeds.empty() ? at_that_width.mismatch(wanted) : seeds);
    this->state().fold(wanted.width);
  }

  /// Forgets every count, and keeps the options and the memory.
  void clear() noexcept { this->state().clear(); }

  /// Whether every count is 0. It may read the whole table.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// The sum of all weights.
  [[nodiscard]] std::uint64_t total() const noexcept { return this->state().total(); }

  /// Whether a counter or the total has reached its largest value. It reads the whole table if `Counter` has
  /// fewer than 64 bits.
  [[nodiscard]] bool saturated() const { return this->state().saturated(); }

  /// The number of counters in a row.
  [[nodiscard]] std::size_t width() const noexcept { return this->state().shape().width; }

  /// The number of rows.
  [[nodiscard]] std::size_t depth() const noexcept { return this->state().shape().depth; }

  /// The error that the width delivers, which is at most what was asked for until the sketch is folded.
  [[nodiscard]] double error() const { return this->state().shape().delivered_error(); }

  /// The confidence that the depth delivers, which is at least what was asked for.
  [[nodiscard]] double confidence() const { return this->state().shape().delivered_confidence(); }

  /// Options that make an empty sketch which merges with this one.
  [[nodiscard]] Options options() const {
    const detail::count_min::Shape& shape = this->state().shape();
    Options result = shape.was_given_dimensions()
                         ? Options{.width = shape.width, .depth = shape.depth}
                         : Options{.error = shape.error, .confidence = shape.confidence};
    result.conservative = shape.conservative;
    result.seed = this->seed();
    return result;
  }

  /// It prints as its dimensions, its total and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open(this->kind)
        .field("width", width())
        .field("depth", depth())
        .field("conservative", options().conservative)
        .field("total", total())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEY(estimate);
  ROUGHLY_EXPLAIN_WRONG_KEY(bounds);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(estimate_many);

 private:
  void require_product(const CountMinSketch& other) const {
    this->require_compatible("multiply", other);
    if (const char* obstacle = detail::count_min::obstacle_to_product(this->state(), other.state())) {
      detail::fail<IncompatibleSketch>("cannot multiply two of ", State::kind, ": ", obstacle);
    }
  }

  static detail::count_min::Shape checked(const Options& options) {
    if (!options.width.has_value() && !options.depth.has_value()) {
      const double given_error = detail::checked_probability("error", options.error.or_else(0.001));
      const double given_confidence =
          detail::checked_probability("confidence", options.confidence.or_else(0.99));
      return detail::count_min::Shape::for_accuracy(given_error, given_confidence, options.conservative);
    }
    if (options.error.has_value() || options.confidence.has_value()) {
      detail::fail("two sizings are given; give error and confidence, or else width and depth");
    }
    const std::uint64_t columns = options.width.within<std::length_error>("width", 1, detail::low_half);
    const std::uint64_t rows = options.depth.or_else(5).within("depth", 1, detail::max_rounds);
    return {.width = static_cast<std::uint32_t>(columns),
            .depth = static_cast<std::uint32_t>(rows),
            .conservative = options.conservative};
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
