// MinHash against vectorised permutations. A run makes the signatures of many sets, emptying the sketch
// before each, on the clock for both sides. Error: the root mean square error of the similarity of two sets.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <roughly/min_hash.hpp>
#include <span>
#include <string>
#include <utility>

#include "baselines/min_hash.hpp"
#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"
#include "harness/work.hpp"

namespace bench {
namespace {

constexpr std::size_t usual_size = 128;
constexpr std::size_t keys_per_run = 100'000;

/// Measured on pairs of sets that share half of their keys, and so a third of their union.
template <class Key, class Make>
double similarity_error(const Keys<Key>& sets, Make make) {
  const std::span pool(*sets.pool);
  const std::size_t pairs = std::min<std::size_t>(pool.size() / (2 * sets.length), 200);
  double squares = 0;
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const auto keys = pool.subspan(2 * pair * sets.length);
    const auto first = filled_with(make(), keys.first(sets.length));
    const auto second = filled_with(make(), keys.subspan(sets.length / 2, sets.length));
    squares += std::pow(first.similarity(second) - (1.0 / 3), 2);
  }
  return std::sqrt(squares / static_cast<double>(pairs));
}

template <class Key, class Make>
auto signer(const std::string& name, const Keys<Key>& sets, Make make) {
  return subject(name, sets, make, [=](const auto& /*filled*/) { return similarity_error(sets, make); });
}

template <class Sketch, class Key>
Side signing(const Subject<Sketch, Key>& subject) {
  const auto by = [&](auto insert) -> SetUp {
    return [sets = subject.input, make = subject.make, insert] {
      const std::size_t set_count = keys_per_run / sets.length;
      const auto run = [=, sketch = make(), turn = std::size_t{0}]() mutable {
        for (std::size_t set = 0; set < set_count; ++set) {
          sketch.clear();
          insert(sketch, sets.window(turn++));
          keep(sketch);
        }
      };
      return Work{.operations = set_count * sets.length, .run = run};
    };
  };
  return {.name = subject.name,
          .footprint = subject.footprint,
          .one_key = by([](Sketch& sketch, auto keys) { insert_each(sketch, keys); }),
          .batch = by([](Sketch& sketch, auto keys) { sketch.insert_many(keys); })};
}

template <std::size_t Size = usual_size, class Key>
auto compare_signing(KeyKind<Key> kind, std::size_t set_size, const Targets& targets) {
  Keys<Key> sets = distinct_keys(kind, set_size);
  sets.name += "/size " + std::to_string(Size);
  const auto ours = signer("roughly", sets, [] { return roughly::MinHash<Key>({.size = Size}); });
  const auto theirs = signer("baseline", sets, [] { return baseline::MinHash<Key, Size>(); });
  compare("min_hash/insert/" + sets.name, signing(ours), {signing(theirs)}, targets);
  return std::pair{ours, theirs};
}

template <class Sketch, class Key>
Side comparing_sets(const Subject<Sketch, Key>& subject) {
  const Lazy<Sketch> other([=] { return filled_with(subject.make(), subject.input.window(1)); });
  return reading(subject, 1'000, [other](const Sketch& sketch) { return sketch.similarity(*other); });
}

}  // namespace

void add_rows() {
  compare_signing(random_integers, 20, {.batch = 1});
  compare_signing(random_integers, 200, {.batch = 1});
  const auto [ours, theirs] = compare_signing(random_integers, 2'000, {.batch = 3});
  compare_signing<1'024>(random_integers, 100'000, {.batch = 20});
  compare_signing(sequential_integers, 2'000, {.batch = 3});
  for (const auto& strings : {words, urls}) {
    compare_signing(strings, 2'000, {.batch = 2});
  }

  compare("min_hash/similarity/" + ours.input.name, comparing_sets(ours), {comparing_sets(theirs)});
  compare("min_hash/merge/" + ours.input.name, merging(ours, 20), {merging(theirs, 20)});
  compare_short_inserts("min_hash", ours);
  compare_serialization("min_hash", ours);
}

}  // namespace bench
