#pragma once
// KllSketch and its options. detail/kll/state.hpp explains the method.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <ranges>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/keys/wrong_keys.hpp"
#include "roughly/core/saved_value.hpp"
#include "roughly/detail/kll/batches.hpp"
#include "roughly/detail/kll/queries.hpp"
#include "roughly/detail/kll/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a KllSketch. Give `error` or `k`, or neither.
struct KllOptions {
  /// The most by which a rank may be off, as a share of the total. It is 0.01 unless given, and at least
  /// 0.0000477.
  RealSetting error{};
  CountSetting k{};                   ///< The sketch keeps about 3 k items. It is from 8 to 65,535.
  std::uint64_t seed = default_seed;  ///< It decides which items are kept. Any two seeds merge.
};

/// Quantiles of any ordered type, with a guarantee on the rank (Karnin, Lang and Liberty, 2016). With 99%
/// confidence, all answers of `quantile` and `cdf` are within `error()` in rank, on any input and after any
/// merges. Every answer is an item that was inserted, and all are exact up to 3 k items.
///
/// An argument is anything that converts to `Item`. A number that would change its value is refused, and a
/// floating-point one for an integer item does not compile. An exception from `Compare` or from copying an
/// item passes through and changes nothing.
template <std::copy_constructible Item = double,
          std::strict_weak_order<const Item&, const Item&> Compare = std::less<Item>,
          class Allocator = detail::DefaultAllocator>
class KllSketch
    : public SavedValue<KllSketch<Item, Compare, Allocator>, detail::kll::State<Item, Compare, Allocator>> {
  using State = detail::kll::State<Item, Compare, Allocator>;
  using Base = SavedValue<KllSketch, State>;

 public:
  using value_type = Item;           ///< What it takes and answers.
  using value_compare = Compare;     ///< The order of the items.
  using allocator_type = Allocator;  ///< Where its memory comes from.
  using Options = KllOptions;        ///< What the constructor takes.

  /// An item that the sketch keeps.
  struct Sample {
    Item item;                 ///< It was inserted.
    std::uint64_t weight = 0;  ///< The number of inserted items that it stands for.

    /// Compares both fields.
    bool operator==(const Sample&) const = default;

    /// It prints as its fields, with `<<` or std::format.
    void print_to(detail::Line& line) const {
      line.open("Sample").key("item", item).field("weight", weight).close();
    }
  };

  using Base::Base;

  /// An empty sketch with an error of 1%.
  KllSketch()
    requires std::default_initializable<Compare>
      : KllSketch(Options{}) {}

  /// An empty sketch, which allocates nothing yet. Throws std::invalid_argument for a bad option, and
  /// std::length_error for one that needs a `k` above 65,535.
  explicit KllSketch(const Options& options, const Compare& compare = Compare(),
                     const Allocator& allocator = Allocator())
      : Base(State(checked_k(options), options.seed, compare, allocator)) {}

  /// The same, with the default comparison.
  KllSketch(const Options& options, const Allocator& allocator)
    requires std::default_initializable<Compare>
      : KllSketch(options, Compare(), allocator) {}

  /// A copy whose memory comes from `allocator`.
  template <std::same_as<KllSketch> Other>
  KllSketch(const Other& other, const Allocator& allocator) : Base(State(other.state(), allocator)) {}

  /// Adds an item, in amortised time that is logarithmic in `k`. Throws InvalidValue, changing nothing, if it
  /// is not finite, if it does not keep its value as an `Item`, or if the total would pass 2^64 - 1.
  template <detail::kll::ItemFor<Item> Value = Item>
  void insert(const Value& value) {
    if (!detail::kll::insert_one<Item>(state(), value)) [[unlikely]] {
      detail::kll::refuse<Item>(value, 1);
    }
  }

  /// The same, but moves the item in where it can.
  template <std::same_as<Item> Value>
    requires(!std::is_trivially_copyable_v<Item>)
  void insert(Value&& value) {
    if (!state().insert(std::forward<Value>(value))) [[unlikely]] {
      detail::kll::refuse<Item>(value, 1);  // NOLINT(bugprone-use-after-move): a refused item is not moved.
    }
  }

  /// Adds an item `weight` times, in time that is linear in `k` for each bit that is set in the weight.
  /// Throws as `insert` does, and also for a negative weight.
  template <detail::kll::ItemFor<Item> Value = Item>
  void insert(const Value& value, Weight weight) {
    if (!detail::kll::insert_one<Item>(state(), value, weight.count())) {
      detail::kll::refuse<Item>(value, weight.count());
    }
  }

  /// As `insert`, but returns false where that throws InvalidValue.
  template <detail::kll::ItemFor<Item> Value = Item>
  [[nodiscard]] bool try_insert(const Value& value) {
    return detail::kll::insert_one<Item>(state(), value);
  }

  /// As `insert` with a weight, but returns false where that throws InvalidValue.
  template <detail::kll::ItemFor<Item> Value = Item, std::convertible_to<Weight> Count>
  [[nodiscard]] bool try_insert(const Value& value, Count weight) {
    if constexpr (std::is_signed_v<Count>) {
      if (weight < 0) {
        return false;
      }
    }
    return detail::kll::insert_one<Item>(state(), value, Weight(weight).count());
  }

  /// Adds each item of any input range, with the same result as a loop. Numbers go a vector at a time. Throws
  /// InvalidValue at the first item that `insert` refuses; its `inserted()` is the number before that one.
  template <detail::kll::ItemsOf<Item> Values = std::initializer_list<Item>>
  void insert_many(Values&& values) {
    detail::kll::insert_each<Item>(state(), values, [](const auto& value, std::size_t inserted) {
      detail::kll::refuse<Item>(value, 1, inserted);
    });
  }

  /// Adds each item with its weight, and throws as `insert_many` does. It first throws std::invalid_argument,
  /// changing nothing, if the lengths differ or a weight is negative.
  template <detail::kll::ItemsOf<Item> Values = std::initializer_list<Item>,
            detail::WeightsFor Weights = std::initializer_list<Weight>>
    requires std::ranges::forward_range<Values>
  void insert_many(Values&& values, Weights&& weights) {
    detail::kll::insert_each_weighted<Item>(state(), values, weights);
  }

  /// Stops at the first item that `insert` refuses, and returns the number of items before it.
  template <detail::kll::ItemsOf<Item> Values = std::initializer_list<Item>>
  [[nodiscard]] std::size_t try_insert_many(Values&& values) {
    return detail::kll::insert_each<Item>(state(), values, [](const auto&, std::size_t) {});
  }

  /// Adds the other's items, in time that is linear in `k`. It takes any `k` and any seed, and keeps its own;
  /// `error()` rises if the other was compacted under a smaller `k`. Both comparisons must give one order.
  /// Throws InvalidValue, changing nothing, if the total would pass 2^64 - 1.
  void merge(const KllSketch& other) {
    if (!try_merge(other)) {
      detail::quantiles::refuse_weight(other.total(), detail::kll::max_total);
    }
  }

  /// As `merge`, but returns false where that throws InvalidValue.
  [[nodiscard]] bool try_merge(const KllSketch& other) {
    const bool has_room = state().has_room_for(other.total());
    if (has_room) {
      state().merge(other.state());
    }
    return has_room;
  }

  /// The first kept item whose `cdf` is at least `q`, or the true extreme for the first or last rank. It
  /// sorts the newest items, so use `quantiles` for several. Throws std::invalid_argument unless `q` is from
  /// 0 to 1. An empty sketch answers NaN if its items are floating point, and otherwise throws
  /// std::out_of_range.
  [[nodiscard]] Item quantile(double q) const {
    return QuantileFunction(state().view(), 1)(detail::quantiles::checked_q(q));
  }

  /// The `quantile` of each share, for which the items are sorted only once.
  template <detail::quantiles::NumbersFor<double> Shares = std::initializer_list<double>>
  [[nodiscard]] std::vector<Item> quantiles(Shares&& qs) const {
    const auto view = state().view();
    if constexpr (std::ranges::sized_range<Shares>) {
      return detail::quantiles::answer_each(
          qs, QuantileFunction(view, detail::narrow_cast<std::size_t>(std::ranges::size(qs))));
    } else {
      return detail::quantiles::answer_each(qs, QuantileFunction(view, detail::largest<std::size_t>));
    }
  }

  /// Two items between which the true quantile lies, with 99% confidence. Throws as `quantile` does.
  [[nodiscard]] Interval<Item> bounds(double q) const {
    const double margin = is_exact() ? 0 : error();
    const double share = detail::quantiles::checked_q(q);
    const auto view = state().view();
    QuantileFunction at(view, 2);
    return {.lower = at(detail::max_of(share - margin, 0)), .upper = at(detail::min_of(share + margin, 1))};
  }

  /// The share of the items that do not come after `value`, or NaN if there are none. It allocates nothing.
  /// A wider integer or floating-point number is compared as it is. Throws std::invalid_argument for NaN, and
  /// for any other value that would change as an `Item`.
  template <detail::kll::ItemFor<Item> Value = Item>
  [[nodiscard]] double cdf(const Value& value) const {
    return detail::kll::cdf(state().view(), value);
  }

  // The parentheses keep out the macros of <windows.h>.
  /// The first of all inserted items in the order, exactly. An empty sketch answers as in `quantile`.
  [[nodiscard]] Item(min)() const { return detail::kll::least(state().view()); }

  /// The last of all inserted items in the order, exactly. An empty sketch answers as in `quantile`.
  [[nodiscard]] Item(max)() const { return detail::kll::greatest(state().view()); }

  /// The number of items that were inserted, counting their weights.
  [[nodiscard]] std::uint64_t total() const noexcept { return state().total(); }

  /// The error in rank that is promised, as a share of the total: 2.296 / k^0.9723, for the least `k` under
  /// which any of the items was compacted.
  [[nodiscard]] double error() const noexcept {
    return detail::kll::error_of(is_exact() ? state().k() : state().coarsest_k());
  }

  /// Whether no item has been dropped yet, so that every answer is exact.
  [[nodiscard]] bool is_exact() const noexcept { return state().coarsest_k() == 0; }

  /// The items that are kept, in order. Their weights add up to `total()`.
  [[nodiscard]] std::vector<Sample> samples() const { return detail::kll::samples<Sample>(state().view()); }

  /// Forgets every item, and keeps the options and most of the memory.
  void clear() noexcept { state().clear(); }

  /// Gives back the room that it keeps for new items. It changes no answer, now or after more inserts.
  void shrink_to_fit() { state().shrink_to_fit(); }

  /// Whether it holds no item.
  [[nodiscard]] bool empty() const noexcept { return state().empty(); }

  /// Options that make an empty sketch with this `k` and seed.
  [[nodiscard]] Options options() const { return {.k = state().k(), .seed = state().seed()}; }

  /// It prints as its `k`, its total, its extremes and median, and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open(this->kind).field("k", state().k()).field("total", total());
    if (!empty()) {
      line.key("min", (min)()).key("median", quantile(0.5)).key("max", (max)());
    }
    if (state().seed() != default_seed) {
      line.field("seed", state().seed());
    }
    line.close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_VALUE(insert, Item, detail::kll::ItemFor<Given, Item>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(try_insert, Item, detail::kll::ItemFor<Given, Item>);
  ROUGHLY_EXPLAIN_WRONG_VALUE(cdf, Item, detail::kll::ItemFor<Given, Item>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(insert_many, Item, detail::kll::ItemsOf<Given, Item>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(try_insert_many, Item, detail::kll::ItemsOf<Given, Item>);

 private:
  using QuantileFunction = detail::kll::QuantileFunction<typename State::Items>;

  static std::uint32_t checked_k(const Options& options) {
    namespace kll = detail::kll;
    if (options.k.has_value() && options.error.has_value()) {
      detail::fail("error and k are both given; give one of them");
    }
    if (options.k.has_value()) {
      return detail::narrow_cast<std::uint32_t>(
          options.k.within<std::length_error>("k", kll::min_k, kll::max_k));
    }
    return options.error.has_value() ? kll::k_for(detail::checked_probability("error", options.error))
                                     : kll::default_k;
  }

  State& state() noexcept { return this->saved_state(); }
  [[nodiscard]] const State& state() const noexcept { return this->saved_state(); }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
