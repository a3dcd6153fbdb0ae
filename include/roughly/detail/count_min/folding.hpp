#pragma once
// Makes the rows of a count-min sketch narrower. See folding/overlaps.hpp for which counters go together.
//
// Plain counters are added. Conservative ones are each an upper bound for their keys already, so the greatest
// of them will do, and is closer. Either way a key's new counter is at least its old one.

#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/extremes.hpp"
#include "roughly/detail/count_min/shape.hpp"
#include "roughly/detail/decay/rescaling.hpp"
#include "roughly/detail/folding/overlaps.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min {

/// What the stored counters of a table are measured by.
struct Totals {
  std::uint64_t total;
  decay::Scale scale;
};

/// Folds plain counters that have no room for their sums beside the fraction, and drops fraction bits to make
/// that room. The sums are rounded, and not their parts, which would lose more.
template <class Counter>
Totals fold_with_fewer_bits(const Counter* from, const folding::Overlaps& overlaps, std::span<Counter> to,
                            const Totals& before) {
  const auto next_sum = [&](folding::Overlaps& walk) {
    const auto add = [](std::uint64_t a, std::uint64_t b) { return a + b; };
    return min_of(folding::combine_run<std::uint64_t>(from, walk.next(), add), before.total);
  };
  folding::Overlaps walk = overlaps;
  std::uint64_t highest = 0;
  for (std::size_t at = 0; at < to.size(); ++at) {
    highest = max_of(highest, next_sum(walk));
  }
  const int bits = before.scale.finest_for(highest, (8 * narrow_cast<int>(sizeof(Counter))) - 1);
  ROUGHLY_ASSERT(bits < before.scale.fraction_bits);
  decay::Multiplier divide({.numerator = std::uint64_t{1} << (64 - before.scale.fraction_bits + bits)}, 0);
  walk = overlaps;
  for (Counter& count : to) {
    count = narrow_cast<Counter>(min_of(divide(next_sum(walk)), largest<Counter>));
  }
  const std::uint64_t total = divide(before.total);
  return {.total = total, .scale = divide.scale_after(before.scale, bits)};
}

/// Folds the counters of a table of `shape` into `to`, which has as many rows, and narrower ones.
template <class Counter>
Totals fold_counters(std::span<const Counter> from, const Shape& shape, std::span<Counter> to,
                     Totals totals) {
  const folding::Overlaps overlaps(shape.width, narrow_cast<std::uint32_t>(to.size() / shape.depth));
  folding::Overlaps walk = overlaps;
  if (shape.conservative) {
    folding::fold_numbers(from.data(), walk, to,
                          [](Counter a, Counter b) ROUGHLY_KERNEL { return max_of(a, b); });
    return totals;
  }
  folding::fold_numbers(from.data(), walk, to, [](Counter a, Counter b) ROUGHLY_KERNEL {
    return narrow_cast<Counter>(a + min_of(b, narrow_cast<Counter>(~a)));
  });
  // A sum has lost what each of its parts has.
  const std::uint64_t parts = overlaps.longest_run();
  const std::uint64_t loss = totals.scale.loss;
  totals.scale.loss = loss > largest<std::uint64_t> / parts ? largest<std::uint64_t> : loss * parts;

  // A count that an earlier fold put into two counters may now have been added to itself. Only a counter that
  // saturated before a decay may be above the total, and inserts rely on that.
  if (shape.is_blurred() && totals.total < largest<Counter>) {
    const bool was_saturated = highest_of(from) == largest<Counter>;
    for (Counter& count : to) {
      if (!was_saturated || count != largest<Counter>) {
        count = min_of(count, narrow_cast<Counter>(totals.total));
      }
    }
  }
  if constexpr (sizeof(Counter) < sizeof(std::uint64_t)) {
    if (totals.scale.has_fraction() && highest_of<Counter>(to) == largest<Counter>) {
      return fold_with_fewer_bits(from.data(), overlaps, to, totals);
    }
  }
  return totals;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min
