// GROUP BY as a query engine runs it: a million groups of very unequal size, four partial aggregations, a
// spill of each to bytes, and a merge. Every structure that grows is measured beside exact containers.
//
// The states of a stage lie in one array, and the place of each row's state is known beforehand, so no hash
// table of groups is timed or weighed. The heap is what glibc's malloc has given out, with its own overhead.

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <roughly/exponential_histogram.hpp>
#include <roughly/hyperloglog.hpp>
#include <roughly/kll_sketch.hpp>
#include <roughly/tdigest.hpp>
#include <roughly/theta_sketch.hpp>
#include <roughly/top_k.hpp>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "harness/compare.hpp"
#include "harness/random.hpp"
#include "harness/table.hpp"

namespace bench {
namespace {

using Value = std::int64_t;
using Bytes = std::vector<std::byte>;

constexpr std::size_t group_count = 1'000'000;
constexpr std::size_t row_count = 10'000'000;
constexpr std::size_t part_count = 4;

/// The input of one partial aggregation.
struct Part {
  struct Row {
    std::uint32_t state;
    Value value;
  };

  std::vector<Row> rows;
  std::vector<std::uint32_t> group_of_state;
};

/// Every group has one row, and the other rows fall on the groups by Zipf's law. The values are log-normal.
std::array<Part, part_count> make_parts() {
  Random random(1);
  std::vector<std::uint32_t> groups(row_count);
  for (std::size_t row = 0; row < row_count; ++row) {
    groups[row] = static_cast<std::uint32_t>(
        row < group_count ? static_cast<double>(row) : std::pow(double{group_count}, random.uniform()) - 1);
    std::swap(groups[row], groups[random.below(row + 1)]);
  }
  std::array<Part, part_count> parts;
  auto next_group = groups.begin();
  for (Part& part : parts) {
    constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();
    std::vector<std::uint32_t> state_of_group(group_count, none);
    for (std::size_t row = 0; row < row_count / part_count; ++row) {
      const std::uint32_t group = *next_group++;
      if (state_of_group[group] == none) {
        state_of_group[group] = static_cast<std::uint32_t>(part.group_of_state.size());
        part.group_of_state.push_back(group);
      }
      part.rows.push_back({state_of_group[group], std::llround(std::exp(9 + (1.5 * random.normal())))});
    }
  }
  return parts;
}

// Each kind of state has `insert`, `spill` and `merge_spilled`, and the answers that are asked of it.

template <class Sketch, class Item = Value>
struct Sketched {
  Sketch sketch;

  void insert(Value value) { sketch.insert(static_cast<Item>(value)); }
  void merge_spilled(std::span<const std::byte> bytes) { sketch.merge(roughly::deserialize<Sketch>(bytes)); }

  void spill(Bytes& out) const {
    const Bytes image = roughly::serialize(sketch);
    out.insert(out.end(), image.begin(), image.end());
  }

  [[nodiscard]] double median() const { return static_cast<double>(sketch.quantile(0.5)); }
  [[nodiscard]] double distinct() const { return sketch.estimate(); }
  [[nodiscard]] double top_count() const { return static_cast<double>(sketch.top(1).front().estimate); }
};

struct ExactRows {
  std::vector<Value> rows;

  void insert(Value value) { rows.push_back(value); }

  void spill(Bytes& out) const {
    const auto bytes = std::as_bytes(std::span(rows));
    out.insert(out.end(), bytes.begin(), bytes.end());
  }

  void merge_spilled(std::span<const std::byte> bytes) {
    const std::size_t before = rows.size();
    rows.resize(before + (bytes.size() / sizeof(Value)));
    std::memcpy(&rows[before], bytes.data(), bytes.size());
  }

  double median() {
    const auto middle = rows.begin() + static_cast<std::ptrdiff_t>((rows.size() - 1) / 2);
    std::nth_element(rows.begin(), middle, rows.end());
    return static_cast<double>(*middle);
  }

  double distinct() {
    std::sort(rows.begin(), rows.end());
    return static_cast<double>(std::unique(rows.begin(), rows.end()) - rows.begin());
  }

  double top_count() {
    std::sort(rows.begin(), rows.end());
    std::size_t most = 1;
    for (std::size_t last = most; last < rows.size(); ++last) {
      most += rows[last] == rows[last - most] ? 1U : 0U;
    }
    return static_cast<double>(most);
  }
};

struct ExactCounts {
  using Entry = std::array<Value, 2>;

  std::unordered_map<Value, Value> counts;

  void insert(Value value) { ++counts[value]; }

  void spill(Bytes& out) const {
    for (const auto& [value, count] : counts) {
      const Entry entry{value, count};
      const auto bytes = std::as_bytes(std::span(entry));
      out.insert(out.end(), bytes.begin(), bytes.end());
    }
  }

  void merge_spilled(std::span<const std::byte> bytes) {
    for (Entry entry{}; !bytes.empty(); bytes = bytes.subspan(sizeof entry)) {
      std::memcpy(entry.data(), bytes.data(), sizeof entry);
      counts[entry[0]] += entry[1];
    }
  }

  [[nodiscard]] double distinct() const { return static_cast<double>(counts.size()); }

  [[nodiscard]] double top_count() const {
    Value most = 0;
    for (const auto& entry : counts) {
      most = std::max(most, entry.second);
    }
    return static_cast<double>(most);
  }
};

/// It is NaN where the C library does not tell.
double heap_megabytes() {
#if defined(__GLIBC__)
  const auto usage = mallinfo2();
  return static_cast<double>(usage.uordblks + usage.hblkhd) / 1e6;
#else
  return std::numeric_limits<double>::quiet_NaN();
#endif
}

template <class Work>
double seconds_for(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The saved states of one part, one after another.
struct Spill {
  Bytes bytes;
  std::vector<std::size_t> starts{0};
};

/// Runs the query once, and gives a row of the table.
template <class State, class Ask>
std::vector<std::string> run_query(const std::string& name, const std::array<Part, part_count>& parts,
                                   Ask ask) {
  double filling = 0;
  double spilling = 0;
  double partial_heap = 0;
  double spilled = 0;
  std::array<Spill, part_count> spills;
  for (std::size_t index = 0; index < part_count; ++index) {
    const double heap_before = heap_megabytes();
    std::vector<State> states;
    filling += seconds_for([&] {
      states.resize(parts[index].group_of_state.size());
      for (const Part::Row& row : parts[index].rows) {
        states[row.state].insert(row.value);
      }
    });
    partial_heap += heap_megabytes() - heap_before;
    Spill& spill = spills[index];
    spilling += seconds_for([&] {
      for (const State& state : states) {
        state.spill(spill.bytes);
        spill.starts.push_back(spill.bytes.size());
      }
      states.clear();
    });
    spilled += static_cast<double>(spill.bytes.size()) / 1e6;
  }

  const double heap_before = heap_megabytes();
  std::vector<State> merged;
  const double merging = seconds_for([&] {
    merged.resize(group_count);
    for (std::size_t index = 0; index < part_count; ++index) {
      const Spill& spill = spills[index];
      for (std::size_t state = 0; state + 1 < spill.starts.size(); ++state) {
        merged[parts[index].group_of_state[state]].merge_spilled(
            std::span(spill.bytes).first(spill.starts[state + 1]).subspan(spill.starts[state]));
      }
    }
  });
  const double merged_heap = heap_megabytes() - heap_before;
  double sum = 0;
  const double asking = seconds_for([&] {
    for (State& state : merged) {
      sum += ask(state);
    }
  });
  return {name,
          figure(filling),
          figure(spilling),
          figure(merging),
          figure(asking),
          figure(filling + spilling + merging + asking),
          figure(partial_heap),
          figure(spilled),
          figure(merged_heap),
          figure(sum / group_count)};
}

/// Registers a table of one question, with a row for each of the named states.
template <class... States, class Ask>
void add_table(const std::string& question, const std::array<std::string, sizeof...(States)>& names,
               Ask ask) {
  tabulate("groups/" + question, [=] {
    TextTable table{"GROUP BY, " + question + ": 1e7 rows in 1e6 groups; seconds of one run, and megabytes",
                    {"State", "Fill", "Spill", "Merge", "Ask", "All", "Heap of the 4 parts", "Spilled",
                     "Heap when merged", "Mean answer"}};
    const auto parts = make_parts();
    (table.rows.push_back(run_query<States>(names[table.rows.size()], parts, ask)), ...);
    return table;
  });
}

}  // namespace

void add_rows() {
  add_table<ExactRows, Sketched<roughly::TDigest<double>, double>, Sketched<roughly::KllSketch<Value>>,
            Sketched<roughly::ExponentialHistogram<double>, double>>(
      "median", {"std::vector", "TDigest", "KllSketch", "ExponentialHistogram"},
      [](auto& state) { return state.median(); });
  add_table<ExactRows, ExactCounts, Sketched<roughly::HyperLogLog<Value>>,
            Sketched<roughly::ExaLogLog<Value>>, Sketched<roughly::FlajoletMartin<Value>>,
            Sketched<roughly::ThetaSketch<Value>>>(
      "distinct",
      {"std::vector", "std::unordered_map", "HyperLogLog", "ExaLogLog", "FlajoletMartin", "ThetaSketch"},
      [](auto& state) { return state.distinct(); });
  add_table<ExactRows, ExactCounts, Sketched<roughly::TopK<Value>>>(
      "top_count", {"std::vector", "std::unordered_map", "TopK"},
      [](auto& state) { return state.top_count(); });
}

}  // namespace bench
