// Keys with a field of each kind that a table's columns have.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ratio>
#include <string>
#include <tuple>
#include <variant>

namespace support {

using Cell = std::variant<std::monostate, int, std::string>;
using Second = std::chrono::time_point<std::chrono::system_clock, std::chrono::duration<std::int64_t>>;
using Frames = std::chrono::duration<float, std::ratio<1, 60>>;
using Row = std::tuple<std::optional<std::string>, Cell, std::chrono::milliseconds, Second, Frames>;

/// Most of the time points are too far from 1970 for 64 bits of nanoseconds.
inline Row sample_row(int i) {
  const Cell value = i % 3 == 1 ? Cell(-i) : Cell(std::string(static_cast<std::size_t>(i), 'x'));
  return {i % 2 == 1 ? std::optional(std::to_string(i)) : std::nullopt, i % 3 == 0 ? Cell() : value,
          std::chrono::milliseconds(i - 3), Second(Second::duration((i - 3) * (std::int64_t{1} << 40))),
          Frames(static_cast<float>(i) / 4)};
}

/// The sketch with rows 0 to 6, each once more than its number.
template <class Sketch>
Sketch with_sample_rows(Sketch sketch) {
  for (int i = 0; i < 7; ++i) {
    for (int copy = 0; copy <= i; ++copy) {
      sketch.insert(sample_row(i));
    }
  }
  return sketch;
}

}  // namespace support
