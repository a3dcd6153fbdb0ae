// One step of bench/scale/run. Prints a row of a Markdown table for each figure, and fails if one is too
// high.

#include <sys/resource.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <numbers>
#include <numeric>
#include <roughly/bloom_filter.hpp>
#include <roughly/hyperloglog.hpp>
#include <roughly/io.hpp>
#include <roughly/static_filter.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

using Filter = roughly::BloomFilter<std::uint64_t>;
using Static = roughly::StaticFilter<std::uint64_t>;
using Counter = roughly::HyperLogLog<std::uint64_t>;

constexpr std::uint64_t filter_keys = 1'000'000'000;
constexpr std::uint64_t static_keys = 500'000'000;
constexpr std::uint64_t absent_keys = 1'000'000'000;
constexpr std::uint64_t counter_keys = 10'000'000'000;
constexpr std::size_t batch_size = 10'000;
constexpr double asked_rate = 0.001;
constexpr double megabyte = 1e6;
/// For the program itself and its batch of keys.
constexpr double allowed_overhead = 16 * megabyte;

class Report {
 public:
  void at_most(const std::string& figure, double measured, double bound) {
    const bool met = measured <= bound;
    std::printf("| %s | %.5g | %.5g | %s |\n", figure.c_str(), measured, bound, met ? "yes" : "NO");
    all_met_ = all_met_ && met;
  }

  void peak_memory(const std::string& when, std::size_t sketch_bytes) {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    at_most(when + ": peak memory, MB", static_cast<double>(usage.ru_maxrss) * 1024 / megabyte,
            (static_cast<double>(sketch_bytes) + allowed_overhead) / megabyte);
  }

  [[nodiscard]] bool all_met() const { return all_met_; }

 private:
  bool all_met_ = true;
};

/// Hands `count` consecutive integers to `use`, a batch at a time.
template <class Use>
void for_each_batch(std::uint64_t first, std::uint64_t count, Use use) {
  std::vector<std::uint64_t> keys(batch_size);
  for (std::uint64_t done = 0; done < count; done += batch_size) {
    std::iota(keys.begin(), keys.end(), first + done);
    use(keys);
  }
}

template <class AnyFilter>
double hits(const AnyFilter& filter, std::uint64_t first, std::uint64_t count) {
  std::vector<std::uint8_t> results(batch_size);
  std::uint64_t found = 0;
  for_each_batch(first, count, [&](const auto& keys) { found += filter.contains_many(keys, results); });
  return static_cast<double>(found);
}

template <class Sketch>
void fill_and_save(Sketch sketch, std::uint64_t count, const std::filesystem::path& image, Report& report) {
  const std::string name(Sketch::kind);
  for_each_batch(0, count, [&](const auto& keys) { sketch.insert_many(keys); });
  report.peak_memory(name + ", filled", sketch.memory_bytes());
  roughly::save(sketch, image);
  report.peak_memory(name + ", saved", sketch.memory_bytes());
}

/// The keys come in batches, so the builder does not know their number, which costs it the most memory.
void build_and_save(const std::filesystem::path& image, Report& report) {
  constexpr std::size_t working_bytes_per_key = 16;
  roughly::StaticFilterBuilder<std::uint64_t> builder({.false_positive_rate = asked_rate, .threads = 2});
  for_each_batch(0, static_keys, [&](const auto& keys) { builder.insert_many(keys); });
  const Static filter = std::move(builder).build();
  roughly::save(filter, image);
  report.peak_memory("StaticFilter, built and saved",
                     filter.memory_bytes() + (working_bytes_per_key * static_keys));
}

template <class AnyFilter>
void check_filter(const std::filesystem::path& image, std::uint64_t keys, double most_bits, Report& report) {
  const std::string name(AnyFilter::kind);
  const auto filter = roughly::load<AnyFilter>(image);
  report.peak_memory(name + ", loaded", filter.memory_bytes());
  report.at_most(name + ": bits per key",
                 8 * static_cast<double>(filter.memory_bytes()) / static_cast<double>(keys), most_bits);
  report.at_most(name + ": false negatives", static_cast<double>(keys) - hits(filter, 0, keys), 0);
  const double sampling_error = std::sqrt(asked_rate / absent_keys);
  report.at_most(name + ": false positives, %", 100 * hits(filter, keys, absent_keys) / absent_keys,
                 100 * (asked_rate + (3 * sampling_error)));
}

void check_counter(const std::filesystem::path& image, Report& report) {
  const auto counter = roughly::load<Counter>(image);
  report.peak_memory("HyperLogLog, loaded", counter.memory_bytes());
  report.at_most("HyperLogLog: error, %", 100 * std::abs((counter.estimate() / counter_keys) - 1),
                 100 * 3 * counter.standard_error());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view step = argc == 3 ? argv[1] : "";
  Report report;
  if (step == "bloom-save") {
    fill_and_save(Filter({.capacity = filter_keys, .false_positive_rate = asked_rate}), filter_keys, argv[2],
                  report);
  } else if (step == "bloom-load") {
    const double textbook_bits = -std::log2(asked_rate) / std::numbers::ln2;
    check_filter<Filter>(argv[2], filter_keys, 1.12 * textbook_bits, report);
  } else if (step == "static-save") {
    build_and_save(argv[2], report);
  } else if (step == "static-load") {
    check_filter<Static>(argv[2], static_keys, 1.03 * -std::log2(asked_rate), report);
  } else if (step == "hyperloglog-save") {
    fill_and_save(Counter(), counter_keys, argv[2], report);
  } else if (step == "hyperloglog-load") {
    check_counter(argv[2], report);
  } else {
    throw std::invalid_argument("usage: scale {bloom,static,hyperloglog}-{save,load} FILE");
  }
  return report.all_met() ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
