// The loaders of split filters and of folded counts. Whatever loads can be folded, and then loses no key.
#include <algorithm>
#include <cstdint>

#include "fuzz/harness.hpp"
#include "support/filter_samples.hpp"
#include "support/keys.hpp"

namespace {

using fuzz::require;

template <class Filter>
void use_filter(Filter& filter) {
  const auto keys = support::numbers(40, 0, 7);
  filter.insert_many(keys);
  filter.fold(filter.fold_factor(0.3));
  filter.fold(std::min<std::uint64_t>(filter.bits() / 256, 2));
  require(std::ranges::all_of(keys, [&](std::uint64_t key) { return filter.contains(key); }),
          "no false negatives");
  require(filter.false_positive_rate() <= 1, "the rate is a share");
}

template <class Sketch>
void use_counts(Sketch& sketch) {
  for (const std::uint64_t factor : {2U, 3U}) {
    sketch.insert(1, 100);
    sketch.fold(std::min<std::uint64_t>(factor, sketch.width()));
    fuzz::require_round_trip(sketch);
    require(sketch.bounds(1).upper >= 100, "an upper bound is never too low");
    require(sketch.bounds(1).lower <= sketch.bounds(1).upper, "bounds are in order");
    sketch.decay(0.7);
  }
}

[[maybe_unused]] const bool added =
    fuzz::add_loader("split_bloom", support::split_sample(), [](auto& filter) { use_filter(filter); }) &&
    fuzz::add_loader("count_min_folded", support::folded_counts_sample(),
                     [](auto& sketch) { use_counts(sketch); });

}  // namespace
