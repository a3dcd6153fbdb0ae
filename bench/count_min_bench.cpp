// CountMinSketch with five rows, against the textbook sketch. Error: the mean overcount, as a share of the
// total.

#include <cstddef>
#include <roughly/count_min_sketch.hpp>
#include <string>

#include "baselines/count_min.hpp"
#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/input.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"

namespace bench {
namespace {

// The widths for errors of 1e-3, 1e-5 and 1e-6.
constexpr std::size_t in_l2 = 2'719;
constexpr std::size_t in_l3 = 271'829;
constexpr std::size_t beyond_cache = 2'718'282;

constexpr Targets on_integers{.one_key = 3, .batch = 6};

template <class Key>
auto compare_calls(std::size_t width, Keys<Key> keys, const Targets& targets) {
  using Baseline = baseline::CountMin<Key>;
  keys.name += "/width " + short_count(width);
  const auto make_ours = [=] {
    return roughly::CountMinSketch<Key>({.width = width, .depth = Baseline::depth});
  };
  auto ours = subject("roughly", keys, make_ours, overcount(keys));
  const auto theirs = subject("baseline", keys, [=] { return Baseline(width); }, overcount(keys));
  compare("count_min/insert/" + keys.name, inserting(ours), {inserting(theirs)}, targets);
  compare("count_min/query/" + keys.name, querying(ours, keys.probes), {querying(theirs, keys.probes)},
          targets);
  return ours;
}

}  // namespace

void add_rows() {
  const auto uniform = key_stream(random_integers, Shape::uniform);
  const auto small = compare_calls(in_l2, uniform, on_integers);
  compare_short_inserts("count_min", small);
  compare_short_queries("count_min", small, uniform.probes);
  compare_merge("count_min", small);
  compare("count_min/inner_product/" + small.input.name,
          reading(small, 16, [](const auto& sketch) { return sketch.inner_product(sketch); }),
          {copying(small.footprint)});
  compare_serialization("count_min", small);

  for (const std::size_t width : {in_l3, beyond_cache}) {
    const auto large = compare_calls(width, uniform, {});
    compare_merge("count_min", large, near_memcpy);
    compare_serialization("count_min", large, near_memcpy);
  }
  for (const Shape shape : {Shape::zipf_0_8, Shape::zipf_1_1, Shape::sorted, Shape::few_distinct}) {
    compare_calls(in_l2, key_stream(random_integers, shape), on_integers);
  }
  compare_calls(in_l2, distinct_keys(sequential_integers, 1'000'000), on_integers);
  for (const auto& strings : {words, urls}) {
    compare_calls(in_l2, key_stream(strings, Shape::zipf_1_1, 250'000), {.batch = 2});
  }
}

}  // namespace bench
