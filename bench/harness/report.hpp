#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>

#include "harness/table.hpp"

namespace bench {

struct Timing {
  std::string name;
  double nanoseconds = 0;
  std::size_t bytes = 0;
  std::optional<double> error;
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
