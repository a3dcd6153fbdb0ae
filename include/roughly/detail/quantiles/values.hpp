#pragma once
// The values that the quantile sketches take, and how they refuse the others.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>

#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/batch/inserts.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::quantiles {

/// A range of numbers that convert to `Value`.
template <class Range, class Value>
concept NumbersFor =
    std::ranges::input_range<Range> && std::convertible_to<std::ranges::range_value_t<Range>, Value>;

/// Judges by the bits, so that -ffast-math cannot remove the check.
ROUGHLY_INLINE bool is_finite(double value) { return true_bits<std::uint64_t>(value) << 1 >> 53 != 0x7ff; }

/// Judges by the bits, so that -ffast-math cannot remove the check.
ROUGHLY_INLINE bool is_finite(float value) { return true_bits<std::uint32_t>(value) << 1 >> 24 != 0xff; }

/// Throws InvalidValue for a value that is not finite, and that came after `inserted` others in a batch.
[[noreturn]] ROUGHLY_COLD inline void refuse_value(double value, std::size_t inserted = 0) {
  raise_after<InvalidValue>(inserted, text("value is ", value, "; it must be finite"));
}

/// Throws InvalidValue for a whole weight, or another sketch's total, that would take the total past `limit`.
[[noreturn]] ROUGHLY_COLD inline void refuse_weight(std::uint64_t weight, std::uint64_t limit,
                                                    std::size_t inserted = 0) {
  raise_after<InvalidValue>(inserted, text("weight is ", weight, "; the total must stay at most ", limit));
}

/// Rounds each number to `Value` and inserts it, up to the first that the state refuses.
/// `state.insert(Value)` returns whether it took the value, and `state.insert(std::span<const Value>)` how
/// many leading values it took. `state.expect(count)` hears first how many are to come, if that is known.
template <class Value, NumbersFor<Value> Values, class State>
ROUGHLY_INLINE Progress<Value> insert_numbers(Values& values, State& state) {
  if constexpr (std::ranges::sized_range<Values>) {
    state.expect(narrow_cast<std::size_t>(std::ranges::size(values)));
  }
  return insert_until_refused(NumberReader<Value>{}, values,
                              [&state](const auto& some) ROUGHLY_KERNEL { return state.insert(some); });
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::quantiles
