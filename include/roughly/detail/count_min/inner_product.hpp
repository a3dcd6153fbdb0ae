#pragma once
// The inner product I of two sketches' counts: the sum over all keys of one count times the other.
//
// The product of two rows of w counters is I plus the products of different keys that share a column. So it
// is never below I, and is above it by (A B - I) / w on average, where A and B are the totals (Cormode and
// Muthukrishnan, 2005). Taking that off leaves an unbiased estimate (Thorup and Zhang, 2004) whose variance
// is at most (F G + I^2) / (w - 1), where F and G are the inner products of each sketch with itself.
//
// The bounds assume no distribution. By Cantelli's inequality, a row errs to one side by k deviations with a
// chance of at most 1 / (1 + k^2), and all the rows do so with that chance to the power of their number.

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/detail/count_min/row_product.hpp"
#include "roughly/detail/decay/scale.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min {

/// Says why two sketches that would merge have no inner product, or returns null if they have one.
template <class State>
const char* obstacle_to_product(const State& a, const State& b) {
  if (a.shape().conservative) {
    return "conservative counters are not sums of counts";
  }
  if (a.shape().is_blurred() || b.shape().is_blurred()) {
    return "one has counts from a fold by a factor that did not divide the width";
  }
  if (a.shape().width < 2) {
    return "the width is 1, and must be at least 2";
  }
  return a.saturated() || b.saturated() ? "a counter or a total is saturated" : nullptr;
}

/// What the rows say of an inner product, in whole counts.
struct RowEstimates {
  double mean = 0;
  double lowest = largest<double>;
  double highest = -largest<double>;
  double least_product = largest<double>;
  double left_total = 0;  ///< The largest sum of a row of the first sketch.
  double right_total = 0;
};

template <class State>
RowEstimates estimate_by_rows(const State& a, const State& b) {
  const std::size_t width = a.shape().width;
  ROUGHLY_ASSERT(width >= 2);
  const auto columns = static_cast<double>(width);
  const double a_unit = std::ldexp(1.0, -a.scale().fraction_bits);
  const double b_unit = std::ldexp(1.0, -b.scale().fraction_bits);
  const bool have_rows = !a.cells().empty() && !b.cells().empty();
  RowEstimates rows;
  for (std::size_t row = 0; row < a.shape().depth; ++row) {
    const RowProduct sums = have_rows ? multiply_rows(a.cells().subspan(row * width, width),
                                                      b.cells().subspan(row * width, width))
                                      : RowProduct{};
    const double product = sums.products * a_unit * b_unit;
    const double left = static_cast<double>(sums.left) * a_unit;
    const double right = static_cast<double>(sums.right) * b_unit;
    const double estimate = ((product * columns) - (left * right)) / (columns - 1);
    rows.mean += estimate;
    rows.lowest = min_of(rows.lowest, estimate);
    rows.highest = max_of(rows.highest, estimate);
    rows.least_product = min_of(rows.least_product, product);
    rows.left_total = max_of(rows.left_total, left);
    rows.right_total = max_of(rows.right_total, right);
  }
  rows.mean /= a.shape().depth;
  return rows;
}

/// Upper bounds on what one sketch brings to the error of a product.
struct Magnitude {
  double lost;     ///< Decay has rounded at most so much off any counter.
  double total;    ///< The sum of the counts.
  double norm;     ///< The root of any row's estimate of F, which is a norm of that row.
  double blur;     ///< The same norm of what was rounded off.
  double squares;  ///< F itself. It alone can fail, if all rows are too low by so many deviations.
};

template <class State>
Magnitude magnitude_of(const State& state, double deviations) {
  const double columns = state.shape().width;
  const RowEstimates rows = estimate_by_rows(state, state);
  const double lost = std::ldexp(static_cast<double>(state.scale().loss),
                                 -(decay::Scale::loss_bits + state.scale().fraction_bits));
  const double blur = lost / 2 * columns / std::sqrt(columns - 1);
  const double norm = std::sqrt(max_of(rows.highest, 0) + (rows.least_product * 0x1p-48)) + blur;
  const double certain = rows.least_product + (lost * ((2 * rows.left_total) + (lost * columns)));
  const double least_share = 1 - (deviations * std::sqrt(2 / (columns - 1)));
  return {.lost = lost,
          .total = rows.left_total + (lost * columns),
          .norm = norm,
          .blur = blur,
          .squares = least_share > 0 ? min_of(certain, norm * norm / least_share) : certain};
}

template <class State>
Interval<double> inner_product_bounds(const State& a, const State& b, double confidence) {
  // Five things can fail: the bounds on F and G, Cantelli's on either side, and Markov's from below.
  const double row_risk = std::pow(max_of(1 - confidence, 0x1p-53) / 5, 1.0 / a.shape().depth);
  const double deviations = std::sqrt((1 / row_risk) - 1);
  const double columns = a.shape().width;
  const Magnitude left = magnitude_of(a, deviations);
  const Magnitude right = magnitude_of(b, deviations);
  const RowEstimates rows = estimate_by_rows(a, b);

  // Whole numbers are exact in a double up to 2^53. Beyond that, this covers a few roundings.
  const double rounding = rows.least_product < 0x1p53 ? 0 : rows.least_product * 0x1p-48;
  const double certain =
      rows.least_product + (left.lost * right.total) + (right.lost * left.total) + rounding;
  const double squares = left.squares * right.squares;
  const auto reach_if_at_most = [&](double product) {
    const double deviation = std::sqrt((squares + min_of(squares, product * product)) / (columns - 1));
    return (deviations * deviation) + (left.norm * right.blur) + (right.norm * left.blur) + rounding;
  };
  // The variance depends on I, so a first upper bound on that leads to closer ones.
  const double reach = reach_if_at_most(min_of(rows.highest + reach_if_at_most(certain), certain));
  const double by_markov = rows.least_product - rounding - (left.total * right.total / columns / row_risk);

  // The range is widened to the estimate, which one unlucky row can move further than it moves the bounds.
  return {.lower = max_of(min_of(max_of(rows.lowest - reach, by_markov), rows.mean), 0),
          .upper = max_of(max_of(min_of(rows.highest + reach, certain), rows.mean), 0)};
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min
