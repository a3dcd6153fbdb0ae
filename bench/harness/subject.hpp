#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/input.hpp"
#include "harness/lazy.hpp"

namespace bench {

/// One library's sketch on one input. The functions of operations.hpp turn it into a Side.
template <class Sketch, class Item>
struct Subject {
  std::string name;
  Input<Item> input;
  /// Gives an empty sketch.
  std::function<Sketch()> make;
  /// Holds the input's first window.
  Lazy<Sketch> filled;
  Lazy<Footprint> footprint;
};

template <class Sketch, class Item>
Sketch filled_with(Sketch sketch, std::span<const Item> items) {
  insert_all(sketch, items);
  settle(sketch);
  return sketch;
}

/// Gives `part_count` sketches, each filled with the next equal share of the items.
template <class Make, class Item>
auto split_among(std::size_t part_count, const Make& make, std::span<const Item> items) {
  const std::size_t share = items.size() / part_count;
  return generate(part_count,
                  [&](std::size_t part) { return filled_with(make(), items.subspan(part * share, share)); });
}

/// `error` measures the filled sketch; errors.hpp has the measures.
template <class Item, class Make, class Error>
auto subject(std::string name, const Input<Item>& input, const Make& make, const Error& error) {
  using Sketch = decltype(make());
  const Lazy<Sketch> filled([=] { return filled_with(make(), input.window()); });
  const Lazy<Footprint> footprint([=] { return Footprint{filled->memory_bytes(), error(*filled)}; });
  return Subject<Sketch, Item>{std::move(name), input, make, filled, footprint};
}

}  // namespace bench
