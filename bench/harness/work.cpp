#include "harness/work.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <vector>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

constexpr std::chrono::milliseconds shortest_sample{3};
/// A run of this length hardly notices which caches it started with.
constexpr std::chrono::milliseconds needs_no_warm_up{20};

std::chrono::nanoseconds processor_time() {
  std::timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

// The processor's clock is too slow to read for a short run, but it is the lesser of the two only when
// another process has taken the core, and then it is the true one.
Nanoseconds time_once(const Work& work) {
  work.prepare();
  const auto used_before = processor_time();
  const auto start = Clock::now();
  benchmark::ClobberMemory();
  work.run();
  benchmark::ClobberMemory();
  const Nanoseconds elapsed = Clock::now() - start;
  return std::min<Nanoseconds>(elapsed, processor_time() - used_before);
}

}  // namespace

double sample(const Work& work) {
  std::vector runs{time_once(work).count()};
  if (Nanoseconds(runs.front()) < needs_no_warm_up) {
    runs.clear();
    const auto deadline = Clock::now() + shortest_sample;
    while (runs.empty() || Clock::now() < deadline) {
      runs.push_back(time_once(work).count());
    }
  }
  return median(runs) / static_cast<double>(work.operations);
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace bench
