// The entry point of every benchmark program. It takes Google Benchmark's flags, and from the environment:
//   ROUGHLY_BENCH_SIMD    the highest vector level to use
//   ROUGHLY_BENCH_OUTPUT  a folder for PROGRAM.md and PROGRAM.tsv; without it the tables are printed

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <roughly/core/simd/dispatch.hpp>
#include <string>
#include <vector>

#include "harness/compare.hpp"
#include "harness/report.hpp"

namespace {

/// One line of progress for each `compare`, with the median of every call, the slower peers' too.
class Progress : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      GetOutputStream() << run.run_name.function_name;
      for (const auto& [call, nanoseconds] : run.counters) {
        GetOutputStream() << "  [" << call << ": " << bench::figure(nanoseconds) << ']';
      }
      GetOutputStream() << '\n' << std::flush;
    }
  }
};

void write_results(const std::string& program) {
  const std::string title = program + " (" + std::string(roughly::simd_level()) + ")";
  const char* folder = std::getenv("ROUGHLY_BENCH_OUTPUT");
  if (folder == nullptr) {
    bench::write_report(std::cout << '\n', title);
    return;
  }
  const auto create = [&](const char* extension) {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(std::filesystem::path(folder) / (program + extension));
    return file;
  };
  std::ofstream markdown = create(".md");
  bench::write_report(markdown, title);
  std::ofstream tsv = create(".tsv");
  bench::write_tsv(tsv);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string program = std::filesystem::path(*argv).stem().string();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return EXIT_FAILURE;
  }
  if (const char* level = std::getenv("ROUGHLY_BENCH_SIMD")) {
    roughly::limit_simd_level(level);
  }
  bench::add_rows();
  Progress progress;
  benchmark::RunSpecifiedBenchmarks(&progress);
  benchmark::Shutdown();
  write_results(program);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "The benchmark failed: " << error.what() << '\n';
  return EXIT_FAILURE;
}
