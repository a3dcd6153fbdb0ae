#include "harness/table.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

namespace bench {

void write_markdown(std::ostream& out, const TextTable& table) {
  std::vector<std::size_t> widths(table.columns.size());
  const auto widen = [&](const std::vector<std::string>& cells) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      widths[column] = std::max(widths[column], cells[column].size());
    }
  };
  const auto write = [&](const std::vector<std::string>& cells) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      out << "| " << cells[column] << std::string(widths[column] - cells[column].size() + 1, ' ');
    }
    out << "|\n";
  };
  widen(table.columns);
  std::ranges::for_each(table.rows, widen);

  out << "### " << table.title << "\n\n";
  write(table.columns);
  for (const std::size_t width : widths) {
    out << '|' << std::string(width + 2, '-');
  }
  out << "|\n";
  std::ranges::for_each(table.rows, write);
  out << '\n';
}

std::string figure(double value) {
  if (value == 0 || !std::isfinite(value)) {
    return value == 0 ? "0" : std::to_string(value);
  }
  constexpr double rounds_up = 1.0005;  // 9.996 is written as 10.0.
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value) * rounds_up)));
  std::ostringstream text;
  text << std::fixed << std::setprecision(std::max(0, 2 - magnitude)) << value;
  std::string digits = text.str();
  for (int group = 3; group <= magnitude; group += 3) {
    digits.insert(digits.end() - (group + (group / 3) - 1), ',');
  }
  return digits;
}

std::string verdict(bool met) { return met ? "yes" : "**no**"; }

}  // namespace bench
