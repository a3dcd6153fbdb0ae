// ThetaSketch, against the textbook's hash table with quickselect, at size 4,096. Error: that of one
// estimate.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <roughly/theta_sketch.hpp>
#include <utility>

#include "baselines/theta.hpp"
#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"

namespace bench {
namespace {

template <class Key>
auto compare_inserts(const Keys<Key>& keys) {
  const auto error = distinct_count_error(keys);
  const auto make_ours = [] { return roughly::ThetaSketch<Key>({.size = baseline::Theta<Key>::size}); };
  const auto ours = subject("roughly", keys, make_ours, error);
  const auto theirs = subject("baseline", keys, [] { return baseline::Theta<Key>(); }, error);
  compare("theta/insert/" + keys.name, inserting(ours), {inserting(theirs)});
  return std::pair{ours, theirs};
}

/// Times `combine(a, b)` on the sketches of the first and the last two thirds of an input. Each run has
/// another window of the input, so that no branch predictor learns the entries.
template <class Sketch, class Key, class Combine>
Side combining(const Subject<Sketch, Key>& subject, Combine combine) {
  const SetUp set_up = [input = subject.input, make = subject.make, combine] {
    struct State {
      Sketch a;
      Sketch b;
      std::size_t turn = 0;
    };
    const auto state = std::make_shared<State>(State{make(), make()});
    const auto prepare = [=] {
      const auto keys = input.window(state->turn++);
      state->a = filled_with(make(), keys.first(keys.size() / 3 * 2));
      state->b = filled_with(make(), keys.last(keys.size() / 3 * 2));
    };
    return Work{1, prepare, [=] { keep(combine(state->a, state->b)); }};
  };
  return {.name = subject.name, .footprint = subject.footprint, .whole = set_up};
}

}  // namespace

void add_rows() {
  const auto [few, their_few] = compare_inserts(distinct_keys(random_integers, 20'000));
  compare("theta/union/" + few.input.name,
          combining(few, [](const auto& a, const auto& b) { return (a | b).estimate(); }),
          {combining(their_few, [](auto a, const auto& b) {
            a.merge(b);
            return a.estimate();
          })});
  compare("theta/intersection/" + few.input.name,
          combining(few, [](const auto& a, const auto& b) { return (a & b).estimate(); }),
          {combining(their_few, [](const auto& a, const auto& b) { return a.overlap(b); })});

  const auto [many, their_many] = compare_inserts(distinct_keys(random_integers, 5'000'000));
  constexpr std::size_t parts = 101;
  compare("theta/merge/" + many.input.name, merging(many, parts), {merging(their_many, parts)});
  compare_short_inserts("theta", many);
  compare_serialization("theta", many);

  compare_inserts(distinct_keys(random_integers, 1'000));
  compare_inserts(distinct_keys(sequential_integers, 1'000'000));
  for (const Shape shape : {Shape::zipf_1_1, Shape::few_distinct}) {
    compare_inserts(key_stream(random_integers, shape));
  }
  compare_inserts(distinct_keys(words, 660'000));
  compare_inserts(distinct_keys(urls, 250'000));
}

}  // namespace bench
