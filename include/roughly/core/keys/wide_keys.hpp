#pragma once
// The keys whose value takes 128 bits: integers of that size, and times. A time counts as its number of
// nanoseconds, so that equal times are the same key in any unit, and none is too long or too short for that.

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/standard_types.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// A number of 128 bits, in two's complement.
struct WideValue {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  bool operator==(const WideValue&) const = default;
};

struct Nanosecond {
  static constexpr std::int64_t num = 1;
  static constexpr std::int64_t den = 1'000'000'000;
};

template <Time T>
inline constexpr auto nanoseconds_in_tick =
    static_cast<std::uint64_t>(ticks_in_tick<Nanosecond, typename T::period>);

/// A time that is always a whole number of nanoseconds, as every named unit from nanoseconds to years is.
template <class T>
concept WholeTime =
    Time<T> && std::integral<typename T::rep> && sizeof(typename T::rep) <= 8 && nanoseconds_in_tick<T> != 0;

template <class T>
concept WideInteger = (Integer<T> || std::is_enum_v<T>) && sizeof(T) == 16;

template <class Key>
ROUGHLY_INLINE constexpr WideValue wide_value_of(const Key& key) {
  if constexpr (WholeTime<Key>) {
    constexpr std::uint64_t unit = nanoseconds_in_tick<Key>;
    const auto ticks = static_cast<std::uint64_t>(ticks_of(key));
    const bool is_negative = std::is_signed_v<typename Key::rep> && ticks >> 63 != 0;
    return {.low = ticks * unit, .high = multiply_high(ticks, unit) - (is_negative ? unit : 0)};
  } else if constexpr (std::is_enum_v<Key>) {
    return wide_value_of(static_cast<std::underlying_type_t<Key>>(key));
  } else {
    return {.low = static_cast<std::uint64_t>(key), .high = static_cast<std::uint64_t>(key >> 64)};
  }
}

/// The key that has this value. If no `Key` has it, the result is some key with another value.
template <class Key>
constexpr Key key_of_wide_value(WideValue value) {
  if constexpr (WholeTime<Key>) {
    // A division without a remainder is a shift, and a product with the inverse of the divisor's odd part.
    constexpr int twos = std::countr_zero(nanoseconds_in_tick<Key>);
    constexpr std::uint64_t odd = nanoseconds_in_tick<Key> >> twos;
    std::uint64_t inverse = odd;
    while (inverse * odd != 1) {
      inverse *= 2 - (inverse * odd);  // Each of Newton's steps doubles the number of bits that are right.
    }
    const std::uint64_t shifted = (value.low >> twos) | (value.high << 1 << (63 - twos));
    return time_of_ticks<Key>(static_cast<typename Key::rep>(shifted * inverse));
  } else if constexpr (std::is_enum_v<Key>) {
    return static_cast<Key>(key_of_wide_value<std::underlying_type_t<Key>>(value));
  } else {
    return (static_cast<Key>(value.high) << 64) | static_cast<Key>(value.low);
  }
}

/// The word that is hashed for a wide key. It is the value itself if that fits in a std::int64_t.
template <class Key>
ROUGHLY_INLINE constexpr std::uint64_t folded_word_of(const Key& key, std::uint64_t seed) {
  if constexpr (WholeTime<Key>) {
    // This is the same for a time within 292 years, without the product's high half.
    constexpr auto limit = static_cast<std::uint64_t>(largest<std::int64_t>) / nanoseconds_in_tick<Key>;
    constexpr std::uint64_t below_zero = std::is_signed_v<typename Key::rep> ? limit : 0;
    if (const auto ticks = static_cast<std::uint64_t>(ticks_of(key));
        ticks + below_zero <= limit + below_zero) [[likely]] {
      return ticks * nanoseconds_in_tick<Key>;
    }
  }
  const WideValue value = wide_value_of(key);
  const std::uint64_t excess = value.high + (value.low >> 63);
  // The seed is inverted so that a low half which holds the Hash of the high half does not cancel it.
  return excess == 0 ? value.low : value.low ^ mix<std::uint64_t>(excess ^ ~seed);
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
