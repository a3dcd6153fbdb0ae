#pragma once
// What the queries of the quantile sketches have in common: their checks, the rank that a share stands for,
// and the answer of an empty sketch.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <ranges>
#include <type_traits>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/base/opaque.hpp"
#include "roughly/core/base/printing.hpp"
#include "roughly/core/batch/ranges.hpp"
#include "roughly/detail/quantiles/values.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::quantiles {

/// What an empty sketch answers to `quantile`, `cdf`, `min`, `max` and `mean`.
template <std::floating_point Value>
inline constexpr Value no_answer = std::numeric_limits<Value>::quiet_NaN();

/// The argument of `quantile`. Throws std::invalid_argument unless it is from 0 to 1.
inline double checked_q(double q) { return checked_share("q", q); }

/// The argument of `cdf`, which may be infinite. Throws std::invalid_argument for NaN.
template <std::floating_point Value>
Value checked_point(Value value) {
  if (is_nan(static_cast<double>(value))) {
    fail("value is NaN; it must be a number");
  }
  return value;
}

/// The place, counted from 1, of quantile `q` among `total` sorted values: the first whose share, as `cdf`
/// rounds it, reaches `q`. So 0.9 of 10 values is the ninth, although the double 0.9 is a little more than
/// nine tenths.
inline std::uint64_t nearest_rank(double q, std::uint64_t total) {
  ROUGHLY_ASSERT(total > 0);
  // Being volatile, it is rounded even where registers have more precision.
  const volatile double rounded = q * static_cast<double>(total);
  const double share = rounded;
  if (q >= 1 || share >= 0x1p64) {
    return total;
  }
  const auto whole = static_cast<std::uint64_t>(share);
  // The product can be rounded to just above a whole number, as 0.55 * 200 is, so the quotient decides.
  const volatile double reached = static_cast<double>(whole) / opaque(static_cast<double>(total));
  const std::uint64_t rank = whole + (reached < q ? 1U : 0U);
  return max_of<std::uint64_t>(1, min_of(rank, total));
}

/// The loop behind `quantiles`: checks each of `qs`, and collects what `quantile(q)` gives for it.
template <NumbersFor<double> Shares, std::invocable<double> Quantile>
auto answer_each(Shares& qs, Quantile quantile) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Quantile&, double>>> answers;
  if constexpr (std::ranges::sized_range<Shares>) {
    answers.reserve(narrow_cast<std::size_t>(std::ranges::size(qs)));
  }
  for_each_item(qs, [&](const auto& q, std::size_t) {
    answers.push_back(quantile(checked_q(static_cast<double>(q))));
    return true;
  });
  return answers;
}

/// Prints the total of a sketch of numbers and, unless it is empty, its extremes and its median.
template <class Sketch>
void print_answers(Line& line, const Sketch& sketch) {
  line.field("total", sketch.total());
  if (!sketch.empty()) {
    line.field("min", (sketch.min)()).field("median", sketch.quantile(0.5)).field("max", (sketch.max)());
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::quantiles
