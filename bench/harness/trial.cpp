#include "harness/trial.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

constexpr std::chrono::milliseconds shortest_sample{3};
/// A run of this length hardly notices which caches it started with.
constexpr std::chrono::milliseconds needs_no_warm_up{20};

Nanoseconds time_once(const Trial& trial) {
  trial.prepare();
  benchmark::ClobberMemory();
  const auto start = Clock::now();
  trial.run();
  benchmark::ClobberMemory();
  return Clock::now() - start;
}

}  // namespace

double sample(const Trial& trial) {
  std::vector runs{time_once(trial).count()};
  if (Nanoseconds(runs.front()) < needs_no_warm_up) {
    runs.clear();
    const auto deadline = Clock::now() + shortest_sample;
    while (runs.empty() || Clock::now() < deadline) {
      runs.push_back(time_once(trial).count());
    }
  }
  return median(runs) / static_cast<double>(trial.operations);
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace bench
