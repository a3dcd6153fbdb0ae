#include "harness/report.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <ostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "harness/table.hpp"

namespace bench {
namespace {

struct Results {
  std::vector<Row> rows;
  std::vector<TextTable> tables;
};

Results& results() {
  static Results so_far;
  return so_far;
}

std::string plain(std::optional<double> value) {
  std::ostringstream text;
  if (value) {
    text << *value;
  }
  return text.str();
}

std::string percent(std::optional<double> share) { return share ? figure(100 * *share) + "%" : ""; }

std::string byte_count(const Timing& timing) { return figure(static_cast<double>(timing.bytes)); }

double ratio(const Timing& ours, const Timing& peer) { return peer.nanoseconds() / ours.nanoseconds(); }

/// The lowest and the highest ratio that a single round gave.
std::pair<double, double> spread(const Timing& ours, const Timing& peer) {
  std::vector<double> ratios(ours.samples.size());
  std::ranges::transform(peer.samples, ours.samples, ratios.begin(), std::divides());
  return {std::ranges::min(ratios), std::ranges::max(ratios)};
}

std::optional<bool> is_met(const Row& row) {
  if (!row.target || !row.peer) {
    return std::nullopt;
  }
  return row.at_floor || ratio(row.ours, *row.peer) >= *row.target;
}

std::vector<std::string> cells(const Row& row) {
  const Timing& ours = row.ours;
  const std::string target = row.target ? plain(row.target) + "x" : "";
  if (!row.peer) {
    return {row.name, figure(ours.nanoseconds()), "", "", "", "", target, "", byte_count(ours),
            "",       percent(ours.error),        ""};
  }
  const Timing& peer = *row.peer;
  const auto [lowest, highest] = spread(ours, peer);
  const std::optional<bool> met = is_met(row);
  return {row.name,
          figure(ours.nanoseconds()),
          peer.name,
          figure(peer.nanoseconds()),
          figure(ratio(ours, peer)) + "x",
          figure(lowest) + " to " + figure(highest),
          target,
          met ? verdict(*met) + (row.at_floor ? ", floor" : "") : "",
          byte_count(ours),
          byte_count(peer),
          percent(ours.error),
          percent(peer.error)};
}

}  // namespace

void report(Row row) { results().rows.push_back(std::move(row)); }

void report(TextTable table) { results().tables.push_back(std::move(table)); }

void write_report(std::ostream& out, const std::string& title) {
  TextTable timings{title,
                    {"Row", "Ours, ns", "Peer", "Peer, ns", "Ratio", "Spread", "Target", "Met", "Our bytes",
                     "Peer bytes", "Our error", "Peer error"}};
  for (const Row& row : results().rows) {
    timings.rows.push_back(cells(row));
  }
  if (!timings.rows.empty()) {
    write_markdown(out, timings);
  }
  for (const TextTable& table : results().tables) {
    write_markdown(out, table);
  }
}

void write_tsv(std::ostream& out) {
  out << "row\tours_ns\tours_bytes\tours_error\ttarget\tmet\tpeer\tpeer_ns\tpeer_bytes\tpeer_"
         "error\tratio\tlowest\thighest\n";
  const auto write = [&](const Timing& timing) {
    out << timing.nanoseconds() << '\t' << timing.bytes << '\t' << plain(timing.error) << '\t';
  };
  for (const Row& row : results().rows) {
    out << row.name << '\t';
    write(row.ours);
    out << plain(row.target) << '\t' << plain(is_met(row)) << '\t';
    if (row.peer) {
      out << row.peer->name << '\t';
      write(*row.peer);
      const auto [lowest, highest] = spread(row.ours, *row.peer);
      out << ratio(row.ours, *row.peer) << '\t' << lowest << '\t' << highest << '\n';
    } else {
      out << "\t\t\t\t\t\t\n";
    }
  }
}

}  // namespace bench
