#pragma once
// Reads the counters of a saved count-min sketch, and checks each row against the total.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/format/table_codec.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/count_min/shape.hpp"
#include "roughly/detail/decay/scale.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min {

/// Adds up the counters of a row. A row has fewer than 2^32 of them.
struct RowSum {
  /// This is the sum of the counters that have not saturated. It stops at 2^64 - 1.
  std::uint64_t unsaturated = 0;
  /// This counts the others, if counters are narrower than the total.
  std::uint64_t saturated_counters = 0;

  template <class Counter>
  void add(std::span<const Counter> counters) {
    dispatch([this, counters](auto) ROUGHLY_KERNEL {
      // The halves of the counters are added apart, so that neither sum can wrap.
      std::uint64_t highs = 0;
      std::uint64_t lows = 0;
      std::uint64_t stuck = 0;
      for_each_index<128>(counters.size(), [&](std::size_t index) ROUGHLY_KERNEL {
        const std::uint64_t count = counters[index];
        highs += count >> 32;
        lows += count & low_half;
        stuck += sizeof(Counter) < sizeof count && count == largest<Counter> ? 1U : 0U;
      });
      unsaturated = saturating_add(unsaturated, highs > low_half ? largest<std::uint64_t> : highs << 32);
      unsaturated = saturating_add(unsaturated, lows - (stuck * largest<Counter>));
      saturated_counters += stuck;
    });
  }
};

/// Fills `counters`, whose bytes are known to follow. `total` is a stored count, at this scale.
template <class Counter>
void read_rows(Reader& in, std::span<Counter> counters, const Shape& shape, std::uint64_t total,
               const decay::Scale& scale) {
  const bool was_decayed = scale.loss != 0;
  // A row adds up to the total, or to less if it was updated conservatively, rounded or saturated.
  const auto agrees_with_total = [&](const RowSum& row) {
    const std::uint64_t sum =
        saturating_add(row.unsaturated, was_decayed ? 0 : row.saturated_counters * largest<Counter>);
    const bool may_fall_short = shape.conservative || was_decayed || row.saturated_counters != 0;
    return total == largest<std::uint64_t> || sum == total || (sum < total && may_fall_short);
  };
  // A blurred row may add up to anything, but only a counter that saturated before a decay is above the
  // total.
  const auto is_within_total = [&](Counter count) {
    return count <= total || (sizeof count < sizeof total && count == largest<Counter> && was_decayed);
  };

  for (std::size_t first = 0; first < counters.size(); first += shape.width) {
    const std::span<Counter> row = counters.subspan(first, shape.width);
    RowSum sum;
    read_and_check(in, row, cached_piece_bytes / sizeof(Counter), [&](auto part) { sum.add(part); });
    in.require(sum.saturated_counters == 0 || !scale.has_fraction(), "a saturated counter has fraction bits");
    in.require(shape.is_blurred() ? std::ranges::all_of(row, is_within_total) : agrees_with_total(sum),
               "the counters of a row do not agree with the total");
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min
