#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace bench {

/// A piece of work with its state, ready to be timed again and again.
struct Work {
  /// How many keys, values or whole-sketch calls one `run` handles.
  std::size_t operations = 1;
  /// Restores the starting state before each `run`, off the clock.
  std::function<void()> prepare = [] {};
  std::function<void()> run;
};

/// Allocates what the work needs. It is called only if its row is selected.
using SetUp = std::function<Work()>;

/// One timing, in nanoseconds per operation. Short work is warmed up, and gives the median of as many runs
/// as fit in a few milliseconds.
double sample(const Work& work);

double median(std::vector<double> samples);

}  // namespace bench
