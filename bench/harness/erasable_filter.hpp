// The rows that the filters with `erase` share. Error: the false-positive rate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"

namespace bench {

struct FilterPlan {
  std::string program;
  std::size_t in_l2;
  std::size_t in_l3;
  std::size_t beyond_cache;
  Targets in_l2_targets;
  Targets beyond_cache_targets;
  Targets merge_targets = {};
};

/// Adds the insert, query and erase rows for one set of keys, and gives our side for further ones.
template <template <class...> class Filter, template <class> class Baseline, class Key>
auto compare_erasable(const std::string& program, const Keys<Key>& keys, const Targets& targets) {
  const std::size_t count = keys.length;
  const auto make_ours = [=] {
    return Filter<Key>({.capacity = count, .false_positive_rate = Baseline<Key>::rate});
  };
  auto ours = subject("roughly", keys, make_ours, false_positive_rate(keys));
  const auto theirs =
      subject("baseline", keys, [=] { return Baseline<Key>(count); }, false_positive_rate(keys));
  compare(program + "/insert/" + keys.name, inserting(ours), {inserting(theirs)}, targets);
  compare(program + "/query/" + keys.name, querying(ours, keys.probes), {querying(theirs, keys.probes)},
          targets);
  compare(program + "/erase/" + keys.name, erasing(ours), {erasing(theirs)});
  if (count < most_erasures && std::is_integral_v<Key>) {
    compare(program + "/churn/" + keys.name, churning(ours, keys.absent), {churning(theirs, keys.absent)});
  }
  return ours;
}

template <template <class...> class Filter, template <class> class Baseline>
void add_erasable_filter_rows(const FilterPlan& plan) {
  const auto add = [&](const auto& keys, const Targets& targets) {
    return compare_erasable<Filter, Baseline>(plan.program, keys, targets);
  };

  const auto few = distinct_keys(random_integers, plan.in_l2);
  const auto small = add(few, plan.in_l2_targets);
  compare_short_inserts(plan.program, small);
  compare_short_queries(plan.program, small, few.probes);

  const auto medium = add(distinct_keys(random_integers, plan.in_l3), {});
  compare_merge(plan.program, medium, plan.merge_targets);

  const auto large = add(distinct_keys(random_integers, plan.beyond_cache), plan.beyond_cache_targets);
  compare_serialization(plan.program, large, near_memcpy);

  add(distinct_keys(sequential_integers, plan.in_l2), plan.in_l2_targets);
  for (const auto& strings : {words, urls}) {
    add(distinct_keys(strings, plan.in_l2), {.batch = 2});
  }
}

}  // namespace bench
