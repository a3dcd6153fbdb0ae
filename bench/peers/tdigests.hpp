#pragma once

#include <cstddef>

#ifdef ROUGHLY_BENCH_FOLLY
#include "peers/folly_tdigest.hpp"
#endif
#ifdef ROUGHLY_BENCH_ARROW
#include "peers/arrow_tdigest.hpp"
#endif

namespace bench::peer {

/// Calls `visit(name, make)` for each t-digest that is installed. `make()` gives an empty one.
template <class Visit>
void for_each_tdigest([[maybe_unused]] std::size_t centroids, [[maybe_unused]] Visit visit) {
#ifdef ROUGHLY_BENCH_FOLLY
  visit("folly", [centroids] { return FollyTDigest(centroids); });
#endif
#ifdef ROUGHLY_BENCH_ARROW
  visit("Arrow", [centroids] { return ArrowTDigest(centroids); });
#endif
}

}  // namespace bench::peer
