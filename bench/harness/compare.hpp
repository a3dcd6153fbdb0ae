// A row of a report holds one of our calls against a peer's. Each library gives its calls as a Side.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/lazy.hpp"
#include "harness/table.hpp"
#include "harness/work.hpp"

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

/// Registers a row for each of our calls. `name` is "program/operation/input", which a filter is matched
/// against. Every round times every call of every side once, and the rows show the medians.
///
/// One key at a time is held against the fastest peer that is also given one key at a time, and anything else
/// against the fastest call of any peer. `floor` is the hardware's limit: a batch that comes within 15% of it
/// has met its target, whatever the ratio.
void compare(const std::string& name, Side ours, std::vector<Side> peers = {}, Targets targets = {},
             std::optional<Side> floor = std::nullopt);

/// Registers a table that compares no times, such as one of accuracy.
void tabulate(const std::string& name, std::function<TextTable()> measure);

/// Each program defines this, and calls `compare` and `tabulate` from it.
void add_rows();

}  // namespace bench
