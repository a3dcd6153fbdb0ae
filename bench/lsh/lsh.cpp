// Our side of the comparison with datasketch: lsh ENTRIES FILE. Writes the signatures to the file, and prints
// the nanoseconds of an insert and of a query, the bytes of an entry, and the share of queries that matched.

#include <cstdio>
#include <fstream>
#include <span>
#include <string>

#include "workload.hpp"

int main(int argc, char** argv) {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  if (arguments.size() != 3) {
    std::fputs("Usage: lsh ENTRIES FILE\n", stderr);
    return 2;
  }
  const std::size_t entries = std::stoul(arguments[1]);
  const bench::IndexFigures figures = bench::measure_index(entries);

  // A second pass, so that writing does not disturb the timings.
  std::ofstream file(arguments[2], std::ios::binary);
  bench::measure_index(entries, [&](const bench::IndexedSet& set) {
    const roughly::Signature slots = set.signature();
    file.write(reinterpret_cast<const char*>(slots.data()), static_cast<std::streamsize>(slots.size_bytes()));
  });
  std::printf("%f %f %f %f\n", figures.insert_nanoseconds, figures.query_nanoseconds, figures.bytes_per_entry,
              figures.found_share);
  return file.flush() ? 0 : 1;
}
