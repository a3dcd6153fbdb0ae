// Rows that hold batch calls of a few keys against the loop that they replace.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/lazy.hpp"
#include "harness/operations.hpp"
#include "harness/subject.hpp"

namespace bench {

/// `in_batches(length, batched)` times the work in pieces of that length, by the batch call or by a loop.
template <class InBatches>
void compare_short_batches(const std::string& name, const Lazy<Footprint>& footprint, InBatches in_batches) {
  for (const std::size_t length : std::array<std::size_t, 3>{1, 5, 100}) {
    compare(name + "/batches of " + std::to_string(length),
            {.name = "roughly", .footprint = footprint, .whole = in_batches(length, true)},
            {{.name = "our own loop", .footprint = footprint, .whole = in_batches(length, false)}},
            {.whole = 1});
  }
}

template <class Visit>
void for_each_piece(std::size_t count, std::size_t length, Visit visit) {
  for (std::size_t start = 0; start + length <= count; start += length) {
    visit(start);
  }
}

template <class Sketch, class Item>
void compare_short_inserts(const std::string& program, const Subject<Sketch, Item>& ours) {
  compare_short_batches(program + "/insert", ours.footprint, [&](std::size_t length, bool batched) {
    const auto by = [&](auto insert) {
      return feeding(ours, [=](Sketch& sketch, std::span<const Item> items) {
        for_each_piece(items.size(), length,
                       [&](std::size_t start) { insert(sketch, items.subspan(start, length)); });
      });
    };
    return batched ? by([](Sketch& sketch, auto items) { sketch.insert_many(items); })
                   : by([](Sketch& sketch, auto items) { insert_each(sketch, items); });
  });
}

template <class Sketch, class Key>
void compare_short_queries(const std::string& program, const Subject<Sketch, Key>& ours,
                           const Lazy<std::vector<Key>>& probes) {
  compare_short_batches(program + "/query", ours.footprint, [&](std::size_t length, bool batched) {
    const auto by = [&](auto ask) {
      return asking(ours, probes, [=](const Sketch& sketch, std::span<const Key> keys, auto answers) {
        for_each_piece(keys.size(), length, [&](std::size_t start) {
          ask(sketch, keys.subspan(start, length), answers.subspan(start, length));
        });
      });
    };
    const auto answer_each = [](const Sketch& sketch, auto keys, auto answers) {
      for (std::size_t index = 0; index < keys.size(); ++index) {
        answers[index] = answer(sketch, keys[index]);
      }
    };
    return batched
               ? by([](const Sketch& sketch, auto keys, auto answers) { answer_many(sketch, keys, answers); })
               : by(answer_each);
  });
}

}  // namespace bench
