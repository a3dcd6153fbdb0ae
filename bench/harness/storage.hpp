// Rows for serializing, loading and merging, against memcpy of as many bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <roughly/core/format/serialization.hpp>
#include <span>
#include <string>
#include <vector>

#include "harness/compare.hpp"
#include "harness/lazy.hpp"
#include "harness/memory.hpp"
#include "harness/operations.hpp"
#include "harness/subject.hpp"

namespace bench {

/// The target for large tables: at most twice the time of memcpy.
inline constexpr Targets near_memcpy{.whole = 0.5};

template <class Sketch, class Item>
void compare_serialization(const std::string& program, Subject<Sketch, Item> ours, Targets targets = {}) {
  using Bytes = std::vector<std::byte>;
  const Lazy<Bytes> saved([filled = ours.filled] { return roughly::serialize(*filled); });
  ours.footprint = Lazy<Footprint>([=] { return Footprint{saved->size()}; });
  const std::size_t repeats = targets.whole ? 1 : 16;
  const auto add = [&](const std::string& operation, const auto& call, const std::vector<Side>& peers) {
    compare(program + "/" + operation + "/" + ours.input.name, reading(ours, repeats, call), peers, targets);
  };

  add(
      "serialize", [](const Sketch& sketch) { return roughly::serialize(sketch); },
      allocating_and_copying(ours.footprint));
  add("serialize_into",
      [saved, buffer = Bytes()](const Sketch& sketch) mutable {
        buffer.resize(saved->size());
        roughly::serialize_into(sketch, buffer);
        return std::span(buffer);
      },
      {copying(ours.footprint)});
  add(
      "load", [saved](const Sketch& /*original*/) { return roughly::deserialize<Sketch>(*saved); },
      allocating_and_copying(ours.footprint));
}

template <class Sketch, class Item>
void compare_merge(const std::string& program, const Subject<Sketch, Item>& ours, Targets targets = {}) {
  compare(program + "/merge/" + ours.input.name, merging(ours, 2), {copying(ours.footprint)}, targets);
}

}  // namespace bench
