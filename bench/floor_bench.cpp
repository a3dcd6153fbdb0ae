// What the memory system allows, at the three sizes that the structures are measured at.

#include <cstddef>
#include <string>
#include <vector>

#include "harness/compare.hpp"
#include "harness/input.hpp"
#include "harness/lazy.hpp"
#include "harness/memory.hpp"
#include "harness/table.hpp"
#include "harness/work.hpp"

namespace bench {
namespace {

std::string median_time(const Side& side) {
  const Work trial = side.whole();
  return figure(median(generate(5, [&](std::size_t /*round*/) { return sample(trial); })));
}

TextTable measure_floors() {
  TextTable table{"The memory floor, in ns per line or per copy", {"Bytes"}};
  for (const std::size_t bytes : {128U << 10U, 12U << 20U, 128U << 20U}) {
    const Lazy<Footprint> size([=] { return Footprint{bytes}; });
    std::vector<Side> sides = allocating_and_copying(size);
    sides.insert(sides.begin(), {reading_random_lines(size), writing_random_lines(size), copying(size)});

    table.columns.resize(1);
    std::vector row{figure(static_cast<double>(bytes))};
    for (const Side& side : sides) {
      table.columns.push_back(side.name);
      row.push_back(median_time(side));
    }
    table.rows.push_back(row);
  }
  return table;
}

}  // namespace

void add_rows() { tabulate("floor/memory", measure_floors); }

}  // namespace bench
