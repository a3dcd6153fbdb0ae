#pragma once
// Whether a number keeps its value in another type. C++ converts between numbers silently, so every place
// that takes a user's number as another type asks here first.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/standard_types.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Unlike std::integral, this includes the compilers' 128-bit integers in every language mode.
#if defined(__SIZEOF_INT128__)
template <class T>
concept Integer = std::integral<T> || std::same_as<T, __int128_t> || std::same_as<T, __uint128_t>;
#else
template <class T>
concept Integer = std::integral<T>;
#endif

template <class T>
concept Number = Integer<T> || std::floating_point<T>;

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

/// An enum, a proxy or a wrapper such as std::reference_wrapper, whose number unary plus gives.
template <class T>
concept NumberInDisguise = !Number<T> && requires(const T& value) { requires Number<decltype(+value)>; };

/// Converts to a T and to no other number, which shows what a constructor's parameter is.
template <class T>
struct Exactly {
  template <std::same_as<T> Same>
  operator Same() const;
};

/// The first of `Numbers` that a constructor of `Wrapper` takes as it is, or void.
template <class Wrapper, class... Numbers>
struct ParameterAmong : std::type_identity<void> {};

template <class Wrapper, class First, class... Rest>
struct ParameterAmong<Wrapper, First, Rest...>
    : std::conditional_t<std::is_constructible_v<Wrapper, Exactly<First>>, std::type_identity<First>,
                         ParameterAmong<Wrapper, Rest...>> {};

/// The number that a class, such as an id type, makes of a `From` that it is built from.
template <class Wrapper, class From>
using WrappedNumber =
    typename ParameterAmong<Wrapper, From, long long, unsigned long long, long, unsigned long, double, int,
                            unsigned, float, short, unsigned short, char, signed char, unsigned char>::type;

template <class Wrapper, class From>
concept WrapperOf = std::is_class_v<Wrapper> && !Optional<Wrapper> && !Variant<Wrapper> && Number<From> &&
                    Number<WrappedNumber<Wrapper, From>>;

template <std::size_t Index, class Tuple>
using FieldType = std::remove_cvref_t<std::tuple_element_t<Index, Tuple>>;

/// The bits of a number, for a test of whether it is finite. -ffast-math lets a compiler assume that every
/// number is, and clang 19 then removes even a test of the bits, unless it cannot see where they came from.
template <class Bits, std::floating_point Real>
ROUGHLY_INLINE constexpr Bits true_bits(Real value) {
  const auto bits = std::bit_cast<Bits>(value);
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
  if (!std::is_constant_evaluated()) {
    return [](Bits known) {
      const volatile Bits hidden = known;
      return hidden;
    }(bits);
  }
#endif
  return bits;
}

/// Judges by the bits, because -ffast-math lets a compiler assume that no number is NaN.
constexpr bool is_nan(double value) {
  constexpr std::uint64_t infinity_bits = 0x7ff0'0000'0000'0000;
  return true_bits<std::uint64_t>(value) << 1 > infinity_bits << 1;
}

/// What a conversion can do to a value, from harmless to unacceptable.
enum class Loss : std::uint8_t { none, of_some_values, of_fractions };

/// An alternative of a variant that might change a `From`. A variant refuses by itself to narrow a number
/// that it is given, but does not look inside a class.
template <class To, class From>
concept MayChange = std::is_class_v<To> && std::convertible_to<const From&, To>;

template <Variant To, class From>
constexpr bool has_alternative() {
  return any_alternative<To>([]<std::size_t Index>() { return std::same_as<Alternative<Index, To>, From>; });
}

/// Whether a variant has to convert a `From`, which is neither the variant nor one of its alternatives.
template <class To, class From>
concept ConvertingVariant = Variant<To> && !std::same_as<To, From> && !has_alternative<To, From>();

/// A time that is to be counted in whole ticks of another size or range.
template <class To, class From>
concept RecountedTime = Time<To> && Time<From> && !std::same_as<To, From> && Integer<typename To::rep> &&
                        Integer<typename From::rep>;

/// The worst that converting a `From` to a `To` can do, in any field. A change of sign loses nothing, since
/// numbers that differed still differ.
template <class To, class From>
constexpr Loss loss_of_conversion() {
  using std::numeric_limits;
  if constexpr (Number<To> && NumberInDisguise<From>) {
    return loss_of_conversion<To, decltype(+std::declval<const From&>())>();
  } else if constexpr (Optional<To>) {
    return loss_of_conversion<Held<To>, HeldOrSelf<From>>();
  } else if constexpr (ConvertingVariant<To, From>) {
    Loss worst = Loss::none;
    any_alternative<To>([&]<std::size_t Index>() {
      if constexpr (MayChange<Alternative<Index, To>, From>) {
        const Loss loss = loss_of_conversion<Alternative<Index, To>, From>();
        worst = loss > worst ? loss : worst;
      }
      return false;
    });
    return worst;
  } else if constexpr (RecountedTime<To, From>) {
    return ticks_in_tick<typename To::period, typename From::period> == 0 ? Loss::of_fractions
                                                                          : Loss::of_some_values;
  } else if constexpr (Time<To> && Time<From>) {
    return loss_of_conversion<typename To::rep, typename From::rep>();
  } else if constexpr (WrapperOf<To, From>) {
    return loss_of_conversion<WrappedNumber<To, From>, From>();
  } else if constexpr (Integer<To> && Integer<From>) {
    const bool is_narrower =
        sizeof(To) < sizeof(From) || (std::same_as<To, bool> && !std::same_as<From, bool>);
    return is_narrower ? Loss::of_some_values : Loss::none;
  } else if constexpr (Integer<To> && Number<From>) {
    return Loss::of_fractions;
  } else if constexpr (Number<To> && Number<From>) {
    return numeric_limits<To>::digits < numeric_limits<From>::digits ? Loss::of_some_values : Loss::none;
  } else if constexpr (TupleLike<To> && TupleLike<From> && !std::same_as<To, From>) {
    return []<std::size_t... Fields>(std::index_sequence<Fields...>) {
      Loss worst = Loss::none;
      for (const Loss loss :
           {Loss::none, loss_of_conversion<FieldType<Fields, To>, FieldType<Fields, From>>()...}) {
        worst = loss > worst ? loss : worst;
      }
      return worst;
    }(std::make_index_sequence<min_of(std::tuple_size_v<To>, std::tuple_size_v<From>)>{});
  } else {
    return Loss::none;
  }
}

/// Whether an integer has the same value as a `To`.
template <Number To, Integer From>
ROUGHLY_INLINE constexpr bool fits_in(From value) {
  const bool is_negative = value != From{0} && !(value > From{0});
  if constexpr (Integer<To>) {
    const auto converted = static_cast<To>(value);
    return static_cast<From>(converted) == value &&
           (converted != To{0} && !(converted > To{0})) == is_negative;
  } else {
    // Counting the significant bits needs no floating point, whose precision depends on the compiler's flags.
    const auto word = static_cast<std::uint64_t>(value);
    const std::uint64_t magnitude = is_negative ? 0 - word : word;
    return (fits_in<std::int64_t>(value) || fits_in<std::uint64_t>(value)) &&
           std::countl_zero(magnitude) + std::countr_zero(magnitude) >= 64 - std::numeric_limits<To>::digits;
  }
}

/// Whether `value`, in each of its fields, can be told from every other value once it is a `To`.
template <class To, class From>
ROUGHLY_INLINE bool survives_as(const From& value) {
  static_assert(loss_of_conversion<To, From>() != Loss::of_fractions);
  if constexpr (loss_of_conversion<To, From>() == Loss::none) {
    return true;
  } else if constexpr (Optional<To> && Optional<From>) {
    return !value.has_value() || survives_as<Held<To>>(*value);
  } else if constexpr (Optional<To>) {
    return survives_as<Held<To>>(value);
  } else if constexpr (Variant<To>) {
    return !any_alternative<To>([&]<std::size_t Index>() {
      if constexpr (MayChange<Alternative<Index, To>, From>) {
        return !survives_as<Alternative<Index, To>>(value);
      } else {
        return false;
      }
    });
  } else if constexpr (RecountedTime<To, From>) {
    // A time may not even change its sign.
    using Ticks = typename To::rep;
    using Wide = std::common_type_t<Ticks, std::int64_t>;
    constexpr auto factor = static_cast<Wide>(ticks_in_tick<typename To::period, typename From::period>);
    const auto ticks = static_cast<Wide>(ticks_of(value));
    return fits_in<Ticks>(ticks_of(value)) && ticks <= Wide{largest<Ticks>} / factor &&
           ticks >= Wide{std::numeric_limits<Ticks>::lowest()} / factor;
  } else if constexpr (Time<To> && Time<From>) {
    return survives_as<typename To::rep>(ticks_of(value));
  } else if constexpr (WrapperOf<To, From>) {
    return survives_as<WrappedNumber<To, From>>(value);
  } else if constexpr (TupleLike<To>) {
    return [&]<std::size_t... Fields>(std::index_sequence<Fields...>) {
      using std::get;
      return (survives_as<FieldType<Fields, To>>(get<Fields>(value)) && ...);
    }(std::make_index_sequence<min_of(std::tuple_size_v<To>, std::tuple_size_v<From>)>{});
  } else if constexpr (NumberInDisguise<From>) {
    return survives_as<To>(+value);
  } else if constexpr (std::same_as<To, char>) {
    // A char is signed on some platforms only, and all of them must take the same keys.
    return fits_in<signed char>(value) || fits_in<unsigned char>(value);
  } else if constexpr (Integer<From>) {
    return fits_in<To>(value);
  } else {
    // Being volatile, it is rounded even where registers have more precision.
    const volatile To rounded = static_cast<To>(value);
    return static_cast<From>(rounded) == value || is_nan(static_cast<double>(value));
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
