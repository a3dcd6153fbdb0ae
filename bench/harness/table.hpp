#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace bench {

struct TextTable {
  std::string title;
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows = {};
};

void write_markdown(std::ostream& out, const TextTable& table);

/// Three significant digits, or more where the whole part has them: 0.0123, 1.23, 12,345.
std::string figure(double value);

/// "yes", or a "no" that stands out.
std::string verdict(bool met);

}  // namespace bench
