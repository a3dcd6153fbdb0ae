// What each structure reports, and the table that shows it.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

namespace demo {

/// Stands for an answer that an empty stream does not have.
inline constexpr const char* no_answer = "-";

struct Question {
  std::string text;
  std::string answer = no_answer;
  std::string exact = no_answer;
};

struct Report {
  std::string structure;
  std::vector<Question> questions;
  std::size_t bytes = 0;
  std::size_t exact_bytes = 0;
  double words_per_second = 0;
};

/// Prints a line for each question. A structure's first line also has its name, memory and throughput.
void print_table(std::ostream& out, std::span<const Report> reports);

}  // namespace demo
