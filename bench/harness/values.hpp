#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "harness/input.hpp"

namespace bench {

enum class Distribution : std::uint8_t {
  log_normal,
  uniform,
  sorted,         ///< log-normal, ascending
  reversed,       ///< log-normal, descending
  bimodal,        ///< 70% near 10 and 30% near 100
  drifting,       ///< normal, about a mean that climbs by ten deviations
  few_distinct,   ///< 20 values
  whole_numbers,  ///< log-normal, about 100, and rounded like latencies in milliseconds
  nearly_sorted,  ///< a steady climb, with noise of some 20 places
};

std::string name_of(Distribution distribution);

Input<double> value_stream(Distribution distribution, std::size_t length, std::uint64_t seed = 0);

}  // namespace bench
