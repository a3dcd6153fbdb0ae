// KllSketch at k = 200, against the paper's algorithm. Error: the mean rank error at five quantiles.

#include <cstddef>
#include <roughly/kll_sketch.hpp>
#include <string>

#include "baselines/kll.hpp"
#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/input.hpp"
#include "harness/operations.hpp"
#include "harness/random.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"
#include "harness/values.hpp"

namespace bench {
namespace {

auto our_sketch(const Input<double>& values) {
  const auto make = [] { return roughly::KllSketch<double>({.k = baseline::Kll::k}); };
  return subject("roughly", values, make, mean_rank_error(values));
}

/// `side_of(subject)` is the work to time.
template <class SideOf>
void compare_sketches(const std::string& operation, const Input<double>& values, SideOf side_of) {
  const auto theirs = subject("baseline", values, [] { return baseline::Kll(); }, mean_rank_error(values));
  compare("kll/" + operation + "/" + values.name, side_of(our_sketch(values)), {side_of(theirs)});
}

void compare_inserts(const Input<double>& values) {
  compare_sketches("insert", values, [](const auto& sketch) { return inserting(sketch); });
}

}  // namespace

void add_rows() {
  constexpr std::size_t length = 5'000'000;
  const auto values = value_stream(Distribution::log_normal, length);
  compare_inserts(value_stream(Distribution::log_normal, 1'000));
  compare_inserts(value_stream(Distribution::log_normal, 100'000));
  compare_inserts(values);
  for (const Distribution distribution :
       {Distribution::sorted, Distribution::drifting, Distribution::few_distinct}) {
    compare_inserts(value_stream(distribution, length));
  }

  const auto any_quantile = [random = Random(0)](const auto& sketch) mutable {
    return sketch.quantile(random.uniform());
  };
  compare_sketches("quantile", values,
                   [=](const auto& sketch) { return reading(sketch, 100, any_quantile); });
  compare_sketches("merge", values, [](const auto& sketch) { return merging(sketch, 100); });
  compare_short_inserts("kll", our_sketch(value_stream(Distribution::log_normal, 250'000)));
  compare_serialization("kll", our_sketch(values));
}

}  // namespace bench
