#pragma once
// The small value types of the public interface, and the checks that arguments pass through.

#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/base/printing.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// A range that holds the true answer.
template <class T>
struct Interval {
  T lower{};  ///< The answer is at least this.
  T upper{};  ///< The answer is at most this.

  /// Compares both ends.
  bool operator==(const Interval&) const = default;

  /// It prints as `[lower, upper]`.
  void print_to(detail::Line& line) const {
    line.words("[").value(lower).words(", ").value(upper).words("]");
  }
};

/// A numeric field of an Options aggregate. It reads as a plain T, and also knows whether it was given, so
/// that an absent size differs from 0, and whether it was negative, so that -1 is refused and not wrapped
/// around.
template <class T>
class Setting {
 public:
  /// A setting that was not given.
  constexpr Setting() = default;

  /// A setting that was given as an integer of up to 64 bits, or as any number if T is floating point.
  template <class Number>
    requires(std::is_integral_v<Number> && sizeof(Number) <= sizeof(std::uint64_t)) ||
                (std::is_floating_point_v<Number> && std::is_floating_point_v<T>)
  constexpr Setting(Number number) : value_(static_cast<T>(number)), given_(true) {
    if constexpr (std::is_signed_v<Number> && std::is_unsigned_v<T>) {
      negative_ = number < 0;
    }
  }

  /// Does not compile, and says why: a count must be an integer.
  template <std::floating_point Number>
    requires std::is_integral_v<T>
  Setting(Number) {
    static_assert(std::is_integral_v<Number>,
                  "this option is a whole number: write 1'000'000 for 1e6, or round and cast");
  }

  /// Whether it was given.
  [[nodiscard]] constexpr bool has_value() const noexcept { return given_; }
  /// The number, or 0 if none was given.
  [[nodiscard]] constexpr T value() const noexcept { return value_; }
  /// The same as `value()`.
  constexpr operator T() const noexcept { return value_; }

  /// This setting if it was given, else `fallback`.
  [[nodiscard]] constexpr Setting or_else(T fallback) const { return given_ ? *this : Setting(fallback); }

  /// The number, after checking it. Throws std::invalid_argument below `low`, and `TooLarge` above `high`.
  template <class TooLarge = std::invalid_argument>
  [[nodiscard]] T within(const char* name, T low, T high) const {
    if (negative_) {
      detail::fail(name, " is ", detail::narrow_cast<std::int64_t>(value_), "; it must be from ", low, " to ",
                   high);
    }
    const bool is_number = !detail::is_nan(static_cast<double>(value_));
    if (is_number && value_ > high) {
      detail::fail<TooLarge>(name, " is ", value_, "; it must be from ", low, " to ", high);
    }
    if (!is_number || value_ < low) {
      detail::fail(name, " is ", value_, "; it must be from ", low, " to ", high);
    }
    return value_;
  }

  /// Compares `value()`, as the other comparisons do. `has_value()` tells an absent setting from 0.
  constexpr bool operator==(const Setting& other) const { return value_ == other.value_; }

  /// Compares `value()` with a number.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr bool operator==(Number number) const {
    using Common = std::common_type_t<T, Number>;
    return static_cast<Common>(value_) == static_cast<Common>(number);
  }

 private:
  T value_{};
  bool given_ = false;
  bool negative_ = false;
};

using CountSetting = Setting<std::uint64_t>;  ///< An option that is a whole number.
using RealSetting = Setting<double>;          ///< An option that may have a fraction.

/// How many times a key occurred. Any integer of up to 64 bits converts to it.
class Weight {
 public:
  /// Throws InvalidValue if the number is negative.
  template <std::integral Number>
    requires(sizeof(Number) <= sizeof(std::uint64_t))
  Weight(Number number) : count_(static_cast<std::uint64_t>(number)) {
    if constexpr (std::is_signed_v<Number>) {
      if (number < 0) {
        detail::fail<InvalidValue>("weight is ", number, "; it must be 0 or more");
      }
    }
  }

  /// The number.
  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }

 private:
  std::uint64_t count_;
};

namespace detail {

constexpr bool is_probability(double value) { return !is_nan(value) && value > 0 && value < 1; }

inline double checked_probability(const char* name, double value) {
  if (!is_probability(value)) {
    fail(name, " is ", value, "; it must be above 0 and below 1");
  }
  return value;
}

inline double checked_share(const char* name, double value) { return RealSetting(value).within(name, 0, 1); }

}  // namespace detail
}  // namespace roughly::inline ROUGHLY_NAMESPACE
