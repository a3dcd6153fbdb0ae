// StaticFilter, against a BloomFilter of the same rate, which is the library's other way to do its job. The
// usual peer, the binary fuse filter, is in no package. Error: the measured false-positive rate.

#include <cstddef>
#include <cstdint>
#include <roughly/bloom_filter.hpp>
#include <roughly/static_filter.hpp>
#include <span>
#include <string>

#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/subject.hpp"

namespace bench {
namespace {

/// A subject whose filter is `build(keys)`.
template <class Key, class Build>
auto built_subject(const std::string& name, const Keys<Key>& keys, Build build) {
  using Filter = decltype(build(keys.window()));
  const Lazy<Filter> filled([=] { return build(keys.window()); });
  const Lazy<Footprint> footprint(
      [=] { return Footprint{filled->memory_bytes(), false_positive_rate(keys)(*filled)}; });
  return Subject<Filter, Key>{name, keys, nullptr, filled, footprint};
}

/// Times the whole build, with its allocations.
template <class Filter, class Key, class Build>
Side building(const Subject<Filter, Key>& subject, Build build) {
  const SetUp set_up = [input = subject.input, build] {
    return Work{.operations = input.length, .run = [input, build, turn = std::size_t{0}]() mutable {
                  keep(build(input.window(turn++)));
                }};
  };
  return {.name = subject.name, .footprint = subject.footprint, .batch = set_up};
}

template <class Key>
void compare_on(const Keys<Key>& keys, double rate, const std::string& suffix = "") {
  const auto build_on = [rate](unsigned threads) {
    return [=](std::span<const Key> some) {
      return roughly::StaticFilter<Key>(some, {.false_positive_rate = rate, .threads = threads});
    };
  };
  const auto build_bloom = [rate](std::span<const Key> some) {
    return filled_with(roughly::BloomFilter<Key>({.capacity = some.size(), .false_positive_rate = rate}),
                       some);
  };
  const auto ours = built_subject("roughly", keys, build_on(1));
  const auto bloom = built_subject("BloomFilter", keys, build_bloom);
  const std::string input = keys.name + suffix;
  compare("static_filter/build/" + input, building(ours, build_on(1)), {building(bloom, build_bloom)});
  Side one_thread = building(ours, build_on(1));
  one_thread.name = "one thread";
  compare("static_filter/build on 2 threads/" + input, building(ours, build_on(2)), {one_thread});
  compare("static_filter/query/" + input, querying(ours, keys.probes), {querying(bloom, keys.probes)});
}

}  // namespace

void add_rows() {
  constexpr double eight_bits = 1.0 / 256;
  for (const std::size_t size : {1'000U, 100'000U, 10'000'000U, 100'000'000U}) {
    compare_on(distinct_keys(random_integers, size), eight_bits);
  }
  compare_on(distinct_keys(sequential_integers, 1'000'000), 1e-6, " at 1e-6");
  compare_on(distinct_keys(words, 660'000), eight_bits);
  compare_on(distinct_keys(urls, 250'000), eight_bits);
}

}  // namespace bench
