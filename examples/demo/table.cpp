#include "table.hpp"

#include <algorithm>
#include <array>
#include <ostream>

#include "text.hpp"

namespace demo {
namespace {

constexpr std::size_t columns = 7;
constexpr std::size_t left_aligned_columns = 2;
using Line = std::array<std::string, columns>;
using Widths = std::array<std::size_t, columns>;

std::string format_throughput(double words_per_second) {
  return words_per_second > 0 ? format_decimal(words_per_second / 1e6, 1) + " M/s" : no_answer;
}

void append_lines(const Report& report, std::vector<Line>& lines) {
  const Question& first = report.questions.front();
  lines.push_back({report.structure, first.text, first.answer, first.exact, format_bytes(report.bytes),
                   format_bytes(report.exact_bytes), format_throughput(report.words_per_second)});
  for (const Question& next : std::span(report.questions).subspan(1)) {
    lines.push_back({"", next.text, next.answer, next.exact, "", "", ""});
  }
}

void print_line(std::ostream& out, const Line& line, const Widths& widths) {
  std::string text;
  for (std::size_t column = 0; column < columns; ++column) {
    const std::string padding(widths[column] - count_characters(line[column]), ' ');
    text += column < left_aligned_columns ? line[column] + padding : padding + line[column];
    text += "  ";
  }
  text.erase(text.find_last_not_of(' ') + 1);
  out << text << '\n';
}

}  // namespace

void print_table(std::ostream& out, std::span<const Report> reports) {
  std::vector<Line> lines = {
      {"Structure", "Question", "Answer", "Exact", "Memory", "Exact memory", "Throughput"}};
  for (const Report& report : reports) append_lines(report, lines);

  Widths widths{};
  Line rule;
  for (std::size_t column = 0; column < columns; ++column) {
    for (const Line& line : lines) widths[column] = std::max(widths[column], count_characters(line[column]));
    rule[column].assign(widths[column], '-');
  }
  lines.insert(lines.begin() + 1, rule);
  for (const Line& line : lines) print_line(out, line, widths);
}

}  // namespace demo
