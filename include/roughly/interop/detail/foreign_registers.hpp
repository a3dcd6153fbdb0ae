#pragma once
// Between a HyperLogLog's state and the plain array of ranks that other systems hold.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "roughly/core/table.hpp"
#include "roughly/detail/distinct_state.hpp"

namespace roughly::detail {

/// The registers that the same keys give at `precision`, which is at most the state's own.
template <class Family, class Allocator>
std::vector<std::uint8_t> ranks_at(const DistinctState<Family, Allocator>& state, int precision) {
  std::vector<std::uint8_t> ranks(std::size_t{1} << precision);
  if (state.dense()) {
    fold_registers<Family>(ranks, precision, state.registers(), state.precision());
  } else {
    for (const Token token : state.sorted_tokens()) {
      Family::update(ranks.data(), Family::low_mask(precision), hash_of_token(token));
    }
  }
  return ranks;
}

/// A state with these registers. A rank above the highest that a 64-bit hash can give becomes that one.
template <class Family, class Allocator>
DistinctState<Family, Allocator> state_of_ranks(std::span<const std::uint8_t> ranks, int precision,
                                                const Allocator& allocator) {
  if (std::all_of(ranks.begin(), ranks.end(), [](std::uint8_t rank) { return rank == 0; })) {
    return {precision, allocator};
  }
  auto state = DistinctState<Family, Allocator>::make_dense(precision, allocator);
  const auto highest = narrow<std::uint8_t>(Family::max_rank(precision));
  std::transform(ranks.begin(), ranks.end(), state.registers().begin(),
                 [highest](std::uint8_t rank) { return least(rank, highest); });
  return state;
}

}  // namespace roughly::detail
