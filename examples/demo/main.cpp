// Streams words through each structure and prints each answer beside the exact one.
#include <algorithm>
#include <exception>
#include <iostream>
#include <roughly/core/simd/level.hpp>
#include <string>
#include <vector>

#include "input.hpp"
#include "progress.hpp"
#include "structures.hpp"
#include "text.hpp"

namespace demo {
namespace {

constexpr const char* usage = R"(Usage: ./dev demo [FILE...]

Streams the words of the files through each structure. A word is a run of characters between spaces
of any kind. - is standard input. With no file, the words are generated.
)";

constexpr const char* legend = R"(
Throughput is words inserted per second, in batches on one thread. Exact memory is that of a
std::unordered_set or std::unordered_map of the words; for quantiles, a std::vector of their lengths.
The filters are sized for the distinct words, at 1% false positives (CuckooFilter: 0.1%).
CuckooFilter and StaticFilter take each distinct word once, and StaticFilter's time includes its build.
)";

void run(const std::vector<std::string>& paths) {
  Corpus corpus;
  if (paths.empty()) {
    generate_words(corpus);
  } else {
    read_files(paths, corpus);
  }

  std::vector<Report> reports;
  for (const auto run_structure :
       {run_bloom_filter, run_counting_bloom_filter, run_cuckoo_filter, run_static_filter, run_hyperloglog,
        run_theta_sketch, run_count_min_sketch, run_tdigest, run_exponential_histogram, run_kll_sketch,
        run_min_hash, run_top_k}) {
    reports.push_back(run_structure(corpus));
  }
  clear_progress();

  std::cout << (paths.empty() ? "Generated words: " : "Words: ") << format_count(corpus.stream().size())
            << "   Distinct: " << format_count(corpus.words().size())
            << "   Vector level: " << roughly::simd_level() << "\n\n";
  print_table(std::cout, reports);
  std::cout << legend;
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (std::ranges::any_of(arguments, [](const auto& word) { return word == "-h" || word == "--help"; })) {
    std::cout << demo::usage;
  } else {
    demo::run(arguments);
  }
  return 0;
} catch (const std::exception& error) {
  demo::clear_progress();
  std::cerr << "demo: " << error.what() << '\n';
  return 1;
}
