#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "harness/table.hpp"
#include "harness/work.hpp"

namespace bench {

/// What was measured of one call of one side.
struct Timing {
  std::string name;
  std::vector<double> samples;  ///< The nanoseconds of an operation in each round.
  std::size_t bytes = 0;
  std::optional<double> error;

  [[nodiscard]] double nanoseconds() const { return median(samples); }
};

struct Row {
  std::string name;
  Timing ours;
  std::optional<Timing> peer;
  std::optional<double> target;
  bool at_floor = false;
};

/// Keeps a result for the end of the run.
void report(Row row);
void report(TextTable table);

/// Writes the rows as one table, then the other tables.
void write_report(std::ostream& out, const std::string& title);

/// Writes the rows unrounded, under a header line, with an empty field for what does not apply.
void write_tsv(std::ostream& out);

}  // namespace bench
