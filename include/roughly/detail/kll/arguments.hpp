#pragma once
// The values that a KllSketch takes as items, and how it refuses the others.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/detail/kll/sizing.hpp"
#include "roughly/detail/quantiles/values.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll {

/// A type that converts to `Item` without dropping a fraction, or other text from which one can be made.
template <class From, class Item>
concept ItemFor = (std::convertible_to<const From&, Item> ||
                   (ByteRange<Item> && ByteArgument<From> && std::constructible_from<Item, const From&>)) &&
                  loss_of_conversion<Item, From>() != Loss::of_fractions;

template <class Range, class Item>
concept ItemsOf = std::ranges::input_range<Range> && ItemFor<std::ranges::range_value_t<Range>, Item>;

/// Whether every `From` is a number that keeps its value as a `To`.
template <class From, class To>
concept AlwaysFits =
    Number<From> && Number<To> && loss_of_conversion<To, From>() == Loss::none &&
    (std::is_signed_v<From> == std::is_signed_v<To> || (std::is_signed_v<To> && sizeof(From) < sizeof(To)));

/// Whether `value` stays the same as a `To`, in each of its fields. Unlike a key, an item may not change its
/// sign, since that would change its place in the order.
template <class To, class From>
ROUGHLY_INLINE bool keeps_value(const From& value) {
  if constexpr (std::same_as<To, From>) {
    return true;
  } else if constexpr (Number<To> && NumberInDisguise<From>) {
    return keeps_value<To>(+value);
  } else if constexpr (Integer<To> && Integer<From>) {
    return fits_in<To>(value);
  } else if constexpr (Optional<To> && Optional<From>) {
    return !value.has_value() || keeps_value<Held<To>>(*value);
  } else if constexpr (Optional<To> && Number<From>) {
    return keeps_value<Held<To>>(value);
  } else if constexpr (TupleLike<To> && TupleLike<From>) {
    return [&]<std::size_t... Fields>(std::index_sequence<Fields...>) {
      using std::get;
      return (keeps_value<FieldType<Fields, To>>(get<Fields>(value)) && ...);
    }(std::make_index_sequence<min_of(std::tuple_size_v<To>, std::tuple_size_v<From>)>{});
  } else {
    return survives_as<To>(value);
  }
}

/// Whether `holds` is true of each floating-point number that can be seen in the item.
template <class Item, class Predicate>
ROUGHLY_INLINE bool all_reals_in(const Item& item, [[maybe_unused]] Predicate holds) {
  if constexpr (OneOf<Item, float, double>) {
    return holds(item);
  } else if constexpr (std::floating_point<Item>) {
    return holds(static_cast<double>(item));
  } else if constexpr (Described<Item>) {
    return all_reals_in(roughly_key(item), holds);
  } else if constexpr (TupleLike<Item>) {
    return [&]<std::size_t... Fields>(std::index_sequence<Fields...>) {
      using std::get;
      return (all_reals_in(get<Fields>(item), holds) && ...);
    }(std::make_index_sequence<std::tuple_size_v<Item>>{});
  } else if constexpr (family_of<Item>() == Family::sequence) {
    return std::all_of(std::ranges::begin(item), std::ranges::end(item),
                       [holds](const auto& element) { return all_reals_in(element, holds); });
  } else if constexpr (Optional<Item>) {
    return !item.has_value() || all_reals_in(*item, holds);
  } else if constexpr (Variant<Item>) {
    bool all_hold = true;
    visit_value(item, [&](const auto& value) { all_hold = all_reals_in(value, holds); });
    return all_hold;
  } else if constexpr (Time<Item>) {
    return all_reals_in(ticks_of(item), holds);
  } else {
    return true;
  }
}

template <class Item>
ROUGHLY_INLINE bool is_finite_item(const Item& item) {
  return all_reals_in(item, [](auto real) ROUGHLY_KERNEL { return quantiles::is_finite(real); });
}

/// `value` as an item: itself if it is one, and otherwise a new one.
template <class Item, class From>
ROUGHLY_INLINE decltype(auto) as_item(const From& value) {
  if constexpr (std::same_as<Item, From>) {
    return (value);
  } else {
    return static_cast<Item>(value);
  }
}

template <class From>
[[noreturn]] ROUGHLY_COLD void refuse_conversion([[maybe_unused]] const From& value,
                                                 std::size_t inserted = 0) {
  constexpr const char* rule = "it must keep its value as the sketch's type of item";
  if constexpr (std::is_arithmetic_v<From> && sizeof(From) <= sizeof(std::uint64_t)) {
    raise_after<InvalidValue>(inserted, text("value is ", value, "; ", rule));
  } else {
    raise_after<InvalidValue>(inserted, text("value has a number that does not fit; ", rule));
  }
}

/// Throws InvalidValue with the reason why a sketch did not take `value` with this weight.
template <class Item, class From>
[[noreturn]] ROUGHLY_COLD void refuse(const From& value, std::uint64_t weight, std::size_t inserted = 0) {
  if (!keeps_value<Item>(value)) {
    refuse_conversion(value, inserted);
  }
  all_reals_in(as_item<Item>(value), [inserted](auto real) {
    if (!quantiles::is_finite(real)) {
      quantiles::refuse_value(static_cast<double>(real), inserted);
    }
    return true;
  });
  quantiles::refuse_weight(weight, max_total, inserted);
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll
