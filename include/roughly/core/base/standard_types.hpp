#pragma once
// Recognises the standard library's optionals, variants and times. The last two are known by their members,
// because <variant> and <chrono> would add to the compile time of every program.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

/// The type that an optional may hold.
template <Optional T>
using Held = std::remove_cv_t<typename T::value_type>;

template <class T>
struct HeldOrSelfOf : std::type_identity<T> {};

template <Optional T>
struct HeldOrSelfOf<T> : std::type_identity<Held<T>> {};

/// The type that an optional may hold, or any other type itself.
template <class T>
using HeldOrSelf = typename HeldOrSelfOf<T>::type;

template <class T>
struct AlternativesOf {};

template <template <class...> class Template, class... Types>
struct AlternativesOf<Template<Types...>> {
  static constexpr std::size_t count = sizeof...(Types);

  template <std::size_t Index>
  using At = std::remove_cv_t<std::tuple_element_t<Index, std::tuple<Types...>>>;
};

template <class T>
concept Variant = requires(const T& variant) {
  variant.valueless_by_exception();
  variant.index();
  AlternativesOf<T>::count;
};

template <std::size_t Index, Variant T>
using Alternative = typename AlternativesOf<T>::template At<Index>;

/// Calls `visit.operator()<Index>()` for each alternative of a variant in order, until it returns true, and
/// returns whether it did.
template <Variant T, class Visit>
ROUGHLY_INLINE constexpr bool any_alternative(Visit visit) {
  return [&]<std::size_t... Indices>(std::index_sequence<Indices...>) ROUGHLY_KERNEL {
    return (visit.template operator()<Indices>() || ...);
  }(std::make_index_sequence<AlternativesOf<T>::count>{});
}

/// Calls `visit.operator()<Index>()` for the alternative of this index, and returns whether there is one.
template <Variant T, class Visit>
ROUGHLY_INLINE bool with_alternative(std::uint64_t index, Visit visit) {
  return any_alternative<T>([&]<std::size_t Index>() ROUGHLY_KERNEL {
    if (index == Index) {
      visit.template operator()<Index>();
    }
    return index == Index;
  });
}

template <class T>
concept Duration = requires(const T& duration) {
  { duration.count() } -> std::same_as<typename T::rep>;
  T::period::num;
  T::period::den;
};

template <class T>
concept TimePoint = Duration<typename T::duration> && requires(const T& point) {
  typename T::clock;
  point.time_since_epoch();
};

template <class T>
concept Time = Duration<T> || TimePoint<T>;

/// The number of ticks in a duration, or in a time point since its clock's epoch.
template <Time T>
ROUGHLY_INLINE constexpr typename T::rep ticks_of(const T& time) {
  if constexpr (TimePoint<T>) {
    return time.time_since_epoch().count();
  } else {
    return time.count();
  }
}

template <Time T>
constexpr T time_of_ticks(typename T::rep ticks) {
  if constexpr (TimePoint<T>) {
    return T(typename T::duration(ticks));
  } else {
    return T(ticks);
  }
}

/// How many ticks of the period `Fine` make one of `Coarse`. It is 0 unless that is a whole number below
/// 2^63. A std::ratio is in its lowest terms, so the numerators and the denominators must each divide.
template <class Fine, class Coarse>
inline constexpr std::int64_t ticks_in_tick = [] {
  const bool divides = Coarse::num % Fine::num == 0 && Fine::den % Coarse::den == 0;
  const std::int64_t above = Coarse::num / Fine::num;
  const std::int64_t below = Fine::den / Coarse::den;
  return divides && above <= largest<std::int64_t> / max_of(below, 1) ? above * below : 0;
}();

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
