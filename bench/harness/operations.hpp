// The operations that rows time. Each function gives a Side, with every call that the
// subject's sketch has for the work.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <valarray>
#include <vector>

#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/input.hpp"
#include "harness/lazy.hpp"
#include "harness/subject.hpp"
#include "harness/work.hpp"

namespace bench {

/// A longer input is timed on this many of its keys, in a table of the full size.
inline constexpr std::size_t most_inserts = 16'000'000;
inline constexpr std::size_t most_erasures = 1'000'000;

/// Times `feed(sketch, items)` on an emptied sketch, with a new window each run.
template <class Sketch, class Item, class Feed>
SetUp feeding(const Subject<Sketch, Item>& subject, Feed feed) {
  return [input = subject.input, make = subject.make, feed] {
    struct State {
      Sketch sketch;
      std::size_t turn = 0;
      std::span<const Item> items = {};
    };
    const auto state = std::make_shared<State>(State{make()});
    const std::size_t count = std::min(input.length, most_inserts);
    const auto prepare = [=] {
      state->sketch.clear();
      state->items = input.window(state->turn++).first(count);
    };
    const auto run = [=] {
      feed(state->sketch, state->items);
      settle(state->sketch);
    };
    return Work{count, prepare, run};
  };
}

template <class Sketch, class Item>
Side inserting(const Subject<Sketch, Item>& subject) {
  Side side{subject.name, subject.footprint};
  side.one_key = feeding(subject, [](Sketch& sketch, auto items) { insert_each(sketch, items); });
  if constexpr (InsertsMany<Sketch, Item>) {
    side.batch = feeding(subject, [](Sketch& sketch, auto items) { sketch.insert_many(items); });
  }
  return side;
}

/// Times `ask(sketch, probes, answers)` on the filled sketch.
template <class Sketch, class Key, class Ask>
SetUp asking(const Subject<Sketch, Key>& subject, const Lazy<std::vector<Key>>& probes, Ask ask) {
  return [filled = subject.filled, probes, ask] {
    const Sketch* sketch = &*filled;
    const std::span keys(*probes);
    // A valarray, because a vector of bool has no array to span.
    const auto answers = std::make_shared<std::valarray<decltype(answer(*sketch, keys[0]))>>(keys.size());
    return Work{.operations = keys.size(),
                .run = [=] { ask(*sketch, keys, std::span(&(*answers)[0], keys.size())); }};
  };
}

template <class Sketch, class Key>
Side querying(const Subject<Sketch, Key>& subject, const Lazy<std::vector<Key>>& probes) {
  Side side{subject.name, subject.footprint};
  side.one_key = asking(subject, probes, [](const Sketch& sketch, auto keys, auto /*answers*/) {
    keep(sum_of_answers(sketch, keys));
  });
  if constexpr (AnswersMany<Sketch, Key>) {
    side.batch = asking(subject, probes, [](const Sketch& sketch, auto keys, auto answers) {
      answer_many(sketch, keys, answers);
    });
  }
  return side;
}

/// Times `drain(sketch, keys)` on a fresh copy of the filled sketch.
template <class Sketch, class Key, class Drain>
SetUp draining(const Subject<Sketch, Key>& subject, Drain drain) {
  return [input = subject.input, filled = subject.filled, drain] {
    const auto sketch = std::make_shared<Sketch>(*filled);
    const auto keys = input.window().first(std::min(input.length, most_erasures));
    return Work{keys.size(), [=] { *sketch = *filled; }, [=] { drain(*sketch, keys); }};
  };
}

template <class Sketch, class Key>
Side erasing(const Subject<Sketch, Key>& subject) {
  Side side{subject.name, subject.footprint};
  side.one_key = draining(subject, [](Sketch& sketch, auto keys) { erase_each(sketch, keys); });
  if constexpr (ErasesMany<Sketch, Key>) {
    side.batch = draining(subject, [](Sketch& sketch, auto keys) { sketch.erase_many(keys); });
  }
  return side;
}

/// Times replacing each key of the filled sketch with one of `fresh`, per replacement.
template <class Sketch, class Key>
Side churning(const Subject<Sketch, Key>& subject, const Lazy<std::vector<Key>>& fresh) {
  const auto churn = [fresh](Sketch& sketch, std::span<const Key> keys) {
    for (std::size_t index = 0; index < keys.size(); ++index) {
      keep(sketch.erase(keys[index]));
      sketch.insert((*fresh)[index]);
    }
  };
  return {.name = subject.name, .footprint = subject.footprint, .one_key = draining(subject, churn)};
}

/// Splits the input among `part_count` sketches, and times merging the others into the first, per merge.
template <class Sketch, class Item>
Side merging(const Subject<Sketch, Item>& subject, std::size_t part_count) {
  const SetUp set_up = [input = subject.input, make = subject.make, part_count] {
    const auto items = input.window().first(std::min(input.length, most_inserts));
    const auto parts = std::make_shared<std::vector<Sketch>>(split_among(part_count, make, items));
    const auto whole = std::make_shared<Sketch>(make());
    // Not every peer can be copied, but all can merge.
    const auto prepare = [=] {
      whole->clear();
      whole->merge(parts->front());
      settle(*whole);
    };
    const auto run = [=] {
      merge_all(*whole, std::span(std::as_const(*parts)).subspan(1));
      settle(*whole);
    };
    return Work{part_count - 1, prepare, run};
  };
  return {.name = subject.name, .footprint = subject.footprint, .whole = set_up};
}

/// Times `read(sketch)` on the filled sketch, `repeats` times in a row so that the clock's cost vanishes.
template <class Sketch, class Item, class Read>
Side reading(const Subject<Sketch, Item>& subject, std::size_t repeats, const Read& read) {
  const SetUp set_up = [filled = subject.filled, repeats, read] {
    const auto run = [sketch = &*filled, repeats, reader = read]() mutable {
      for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
        keep(reader(*sketch));
      }
    };
    return Work{.operations = repeats, .run = run};
  };
  return {.name = subject.name, .footprint = subject.footprint, .whole = set_up};
}

}  // namespace bench
