// The distinct counters, against the textbook HyperLogLog at precision 14. Error: that of one estimate.

#include <cstddef>
#include <cstdint>
#include <roughly/roughly.hpp>
#include <string>
#include <utility>
#include <vector>

#include "baselines/hyperloglog.hpp"
#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"

namespace bench {
namespace {

constexpr Targets on_integers{.one_key = 2.5, .batch = 10};

template <class Key>
auto compare_inserts(const Keys<Key>& keys, const Targets& targets) {
  const auto error = distinct_count_error(keys);
  const auto make_ours = [] {
    return roughly::HyperLogLog<Key>({.precision = baseline::HyperLogLog<Key>::precision});
  };
  const auto ours = subject("roughly", keys, make_ours, error);
  const auto theirs = subject("baseline", keys, [] { return baseline::HyperLogLog<Key>(); }, error);
  compare("hyperloglog/insert/" + keys.name, inserting(ours), {inserting(theirs)}, targets);
  return std::pair{ours, theirs};
}

template <class Ours, class Theirs>
void compare_whole_sketches(const std::string& prefix, const Ours& ours, const Theirs& theirs) {
  constexpr std::size_t parts = 17;
  constexpr std::size_t repeats = 8;
  const auto estimate = [](const auto& counter) { return counter.estimate(); };
  compare(prefix + "/merge/" + ours.input.name, merging(ours, parts), {merging(theirs, parts)});
  compare(prefix + "/estimate/" + ours.input.name, reading(ours, repeats, estimate),
          {reading(theirs, repeats, estimate)});
}

/// Compact saving and loading, beside the plain forms. They are slower by design, so there is no target.
template <class Counter>
void compare_compact(const std::string& prefix, const Subject<Counter, std::uint64_t>& plain) {
  using Bytes = std::vector<std::byte>;
  constexpr std::size_t repeats = 8;
  const auto save_coded = [](const Counter& counter) {
    return roughly::serialize(roughly::compact(counter));
  };
  const auto save_plain = [](const Counter& counter) { return roughly::serialize(counter); };
  const auto sides = [&](const std::string& name, auto save) {
    const Lazy<Bytes> saved([save, filled = plain.filled] { return save(*filled); });
    auto side = plain;
    side.name = name;
    side.footprint = Lazy<Footprint>([=] { return Footprint{saved->size()}; });
    const auto load = [saved](const Counter& /*original*/) { return roughly::deserialize<Counter>(*saved); };
    return std::pair{reading(side, repeats, save), reading(side, repeats, load)};
  };
  const auto coded = sides("roughly", save_coded);
  const auto uncoded = sides("plain form", save_plain);
  compare(prefix + "/compact_serialize/" + plain.input.name, coded.first, {uncoded.first});
  compare(prefix + "/compact_load/" + plain.input.name, coded.second, {uncoded.second});
}

template <class Counter, class Theirs>
void compare_relative(const std::string& name, const Keys<std::uint64_t>& keys, const Theirs& theirs) {
  const auto ours = subject("roughly", keys, [] { return Counter(); }, distinct_count_error(keys));
  compare("hyperloglog/" + name + "/insert/" + keys.name, inserting(ours), {inserting(theirs)});
  compare_whole_sketches("hyperloglog/" + name, ours, theirs);
  compare_compact("hyperloglog/" + name, ours);
}

}  // namespace

void add_rows() {
  const auto [sparse, their_small] = compare_inserts(distinct_keys(random_integers, 1'000), {});
  compare_whole_sketches("hyperloglog", sparse, their_small);

  const auto keys = distinct_keys(random_integers, 1'000'000);
  const auto [ours, theirs] = compare_inserts(keys, on_integers);
  compare_short_inserts("hyperloglog", ours);
  compare_whole_sketches("hyperloglog", ours, theirs);
  compare_serialization("hyperloglog", ours);
  compare_compact("hyperloglog", ours);
  compare_relative<roughly::ExaLogLog<std::uint64_t>>("ExaLogLog", keys, theirs);
  compare_relative<roughly::FlajoletMartin<std::uint64_t>>("FlajoletMartin", keys, theirs);

  compare_inserts(distinct_keys(random_integers, 10'000'000), on_integers);
  compare_inserts(distinct_keys(sequential_integers, 1'000'000), on_integers);
  for (const Shape shape : {Shape::zipf_1_1, Shape::few_distinct}) {
    compare_inserts(key_stream(random_integers, shape), on_integers);
  }
  compare_inserts(distinct_keys(words, 660'000), {.batch = 3});
  compare_inserts(distinct_keys(urls, 250'000), {.batch = 2});
}

}  // namespace bench
