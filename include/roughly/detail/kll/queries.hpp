#pragma once
// The answers of a KllSketch, in its user's terms.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/detail/kll/arguments.hpp"
#include "roughly/detail/kll/selection.hpp"
#include "roughly/detail/kll/view.hpp"
#include "roughly/detail/quantiles/queries.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll {

/// What an empty sketch answers where an item is due. Only floating point has a value to say so.
template <class Item>
Item no_item() {
  if constexpr (std::floating_point<Item>) {
    return quantiles::no_answer<Item>;
  } else {
    fail<std::out_of_range>("the sketch is empty, so it has no item to answer with");
  }
}

template <class Items>
typename Items::Item least(const View<Items>& view) {
  return view.cells.empty() ? no_item<typename Items::Item>() : Items::item_of(view.extremes().least);
}

template <class Items>
typename Items::Item greatest(const View<Items>& view) {
  return view.cells.empty() ? no_item<typename Items::Item>() : Items::item_of(view.extremes().greatest);
}

/// Answers any number of quantiles of a view, which must outlive it.
template <class Items>
class QuantileFunction {
  using Item = typename Items::Item;
  using Handle = typename Items::Handle;

 public:
  /// `calls` is how often it will be called, which decides between selecting and merging the levels.
  QuantileFunction(const View<Items>& view, std::size_t calls) : view_(view) {
    if constexpr (Items::are_numbers) {
      if (view.levels.height == 1 ||
          calls <= max_of<std::size_t>(1, view.cells.size() / items_for_a_selection)) {
        selector_.emplace(view);
        return;
      }
    }
    ranked_ = view.ranked();
  }

  /// The first and the last rank are known exactly, though their items may have been dropped.
  Item operator()(double q) {
    if (view_.cells.empty()) {
      return no_item<Item>();
    }
    const std::uint64_t rank = quantiles::nearest_rank(q, view_.levels.total);
    if (rank == 1 || rank == view_.levels.total) {
      if (!extremes_) {
        extremes_ = view_.extremes();
      }
      return Items::item_of(rank == 1 ? extremes_->least : extremes_->greatest);
    }
    return Items::item_of(at_rank(rank));
  }

 private:
  /// A selection costs about as much as merging the levels does for so many items.
  static constexpr std::size_t items_for_a_selection = 128;

  [[nodiscard]] Handle at_rank(std::uint64_t rank) const {
    if constexpr (Items::are_numbers) {
      if (selector_) {
        return selector_->at_rank(rank);
      }
    }
    const auto is_before = [rank](const Ranked<Handle>& entry) { return rank > entry.rank; };
    return std::partition_point(ranked_.begin(), ranked_.end(), is_before)->item;
  }

  const View<Items>& view_;
  /// Objects are never selected, since that would pick an arbitrary one of several equivalent items.
  std::optional<std::conditional_t<Items::are_numbers, Selector<Items>, std::nullptr_t>> selector_;
  std::vector<Ranked<Handle>> ranked_;
  std::optional<Extremes<Handle>> extremes_;
};

/// The weight of the items that do not come after a value that no `Item` has.
template <class Items, class Value>
std::uint64_t weight_up_to_other(const View<Items>& view, const Value& value) {
  using Item = typename Items::Item;
  if constexpr (Items::are_numbers && Integer<Item> && Integer<Value>) {
    return (value > Value{0}) != Items::is_reversed ? view.levels.total : 0;
  } else if constexpr (Items::are_numbers && std::floating_point<Item> && std::floating_point<Value>) {
    return view.weight_of([value](auto key) {
      return (static_cast<Value>(Items::item_of(key)) < value) != Items::is_reversed;
    });
  } else {
    refuse_conversion(value);
  }
}

template <class Items, class Value>
double cdf(const View<Items>& view, const Value& value) {
  using Item = typename Items::Item;
  std::uint64_t weight = 0;
  if (keeps_value<Item>(value)) {
    const Item& item = as_item<Item>(value);
    all_reals_in(item, [](auto real) {
      quantiles::checked_point(real);
      return true;
    });
    const auto point = Items::handle_of(Items::cell_of(item));
    weight = view.weight_of([&](auto handle) { return !view.order.less(point, handle); });
  } else {
    weight = weight_up_to_other(view, value);
  }
  return view.cells.empty() ? quantiles::no_answer<double>
                            : static_cast<double>(weight) / static_cast<double>(view.levels.total);
}

/// Each kept item in order, as a `Sample{item, weight}`.
template <class Sample, class Items>
std::vector<Sample> samples(const View<Items>& view) {
  std::vector<Sample> all;
  all.reserve(view.cells.size());
  std::uint64_t before = 0;
  for (const auto& entry : view.ranked()) {
    all.push_back(
        {.item = Items::item_of(entry.item), .weight = entry.rank - std::exchange(before, entry.rank)});
  }
  return all;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll
