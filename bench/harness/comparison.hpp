#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/lazy.hpp"
#include "harness/table.hpp"
#include "harness/trial.hpp"

namespace bench {

/// What a sketch costs besides time, once it holds the input.
struct Footprint {
  std::size_t bytes = 0;
  std::optional<double> error = std::nullopt;
};

/// One library's ways of doing one piece of work. Those that it lacks stay empty.
struct Side {
  std::string name;
  Lazy<Footprint> footprint;
  SetUp one_key = nullptr;
  SetUp batch = nullptr;
  /// A call on a whole sketch, such as a merge.
  SetUp whole = nullptr;
};

/// The least ratio of the peer's time to ours that each of our calls aims for.
struct Targets {
  std::optional<double> one_key = std::nullopt;
  std::optional<double> batch = std::nullopt;
  std::optional<double> whole = std::nullopt;
};

/// Gives a row for each of our calls. One key at a time is held against the fastest peer that is also given
/// one key at a time; anything else against the fastest call of any peer.
struct Comparison {
  /// "program/operation/input", which is what a filter is matched against.
  std::string name;
  Side ours;
  std::vector<Side> peers = {};
  Targets targets = {};
  /// The hardware's limit. A batch that comes within 10% of it has met its target, whatever the ratio.
  std::optional<Side> floor = std::nullopt;
};

/// Registers a comparison. Every round times every call of every side once; the rows show the medians.
void compare(Comparison comparison);

/// Registers a measurement that is not a race, such as one of accuracy.
void tabulate(const std::string& name, std::function<TextTable()> measure);

/// Each program defines this, and calls `compare` and `tabulate` from it.
void add_rows();

}  // namespace bench
