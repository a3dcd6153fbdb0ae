// The loops that are timed. Peers and baselines are given the names of roughly's interface, so every side
// runs through the same loop, inlined into it as it would be in a user's code.
#pragma once

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench {

template <class Sketch, class Key>
concept InsertsMany = requires(Sketch sketch, std::span<const Key> keys) { sketch.insert_many(keys); };

template <class Sketch, class Key>
concept ErasesMany = requires(Sketch sketch, std::span<const Key> keys) { sketch.erase_many(keys); };

template <class Sketch, class Key>
concept AnswersMany = requires(Sketch sketch, std::span<const Key> keys, std::span<bool> found) {
  sketch.contains_many(keys, found);
} || requires(Sketch sketch, std::span<const Key> keys, std::span<std::uint64_t> counts) {
  sketch.estimate_many(keys, counts);
};

/// Makes the compiler produce the value, and all memory that it leads to.
template <class Value>
void keep(const Value& value) {
  const Value* address = &value;
  benchmark::DoNotOptimize(address);
}

/// A filter's or a frequency sketch's answer for one key.
template <class Sketch, class Key>
auto answer(const Sketch& sketch, const Key& key) {
  if constexpr (requires { sketch.contains(key); }) {
    return sketch.contains(key);
  } else {
    return static_cast<std::uint64_t>(sketch.estimate(key));
  }
}

template <class Sketch, class Key>
void answer_many(const Sketch& sketch, std::span<const Key> keys, std::span<bool> found) {
  const std::size_t hits = sketch.contains_many(keys, found);
  keep(hits);
}

template <class Sketch, class Key>
void answer_many(const Sketch& sketch, std::span<const Key> keys, std::span<std::uint64_t> counts) {
  sketch.estimate_many(keys, counts);
}

template <class Sketch, class Key>
std::uint64_t sum_of_answers(const Sketch& sketch, std::span<const Key> keys) {
  std::uint64_t sum = 0;
  for (const Key& key : keys) {
    sum += answer(sketch, key);
  }
  return sum;
}

template <class Sketch, class Key>
void insert_each(Sketch& sketch, std::span<const Key> keys) {
  for (const Key& key : keys) {
    sketch.insert(key);
  }
}

/// Inserts by the batch call, where there is one.
template <class Sketch, class Key>
void insert_all(Sketch& sketch, std::span<const Key> keys) {
  if constexpr (InsertsMany<Sketch, Key>) {
    sketch.insert_many(keys);
  } else {
    insert_each(sketch, keys);
  }
}

template <class Sketch, class Key>
void erase_each(Sketch& sketch, std::span<const Key> keys) {
  std::size_t erased = 0;
  for (const Key& key : keys) {
    erased += sketch.erase(key) ? 1U : 0U;
  }
  keep(erased);
}

/// Merges by the call for many sketches, where there is one.
template <class Sketch>
void merge_all(Sketch& whole, std::span<const Sketch> parts) {
  if constexpr (requires { whole.merge_many(parts); }) {
    whole.merge_many(parts);
  } else {
    for (const Sketch& part : parts) {
      whole.merge(part);
    }
  }
}

/// Finishes the work that a digest has put off in its buffer.
template <class Sketch>
void settle(Sketch& sketch) {
  if constexpr (requires { sketch.compress(); }) {
    sketch.compress();
  }
}

}  // namespace bench
