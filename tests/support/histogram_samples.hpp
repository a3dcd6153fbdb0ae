// Small histograms in each saved form, for the golden images and the fuzzers.
#pragma once

#include <bit>
#include <cstdint>

#include "roughly/exponential_histogram.hpp"

namespace support {

/// Calls `visit(name, histogram)`. Every value is made without rounding, and .ci/docs/golden makes the
/// same.
template <class Visit>
void for_each_histogram_sample(Visit visit) {
  using namespace roughly;
  // These values have 53 significant bits, so the sum depends on the order and the rounding of its additions.
  ExponentialHistogram<double> spread;
  for (std::uint64_t i = 0; i < 300; ++i) {
    spread.insert(std::bit_cast<double>(0x4000'0000'0000'0000 + ((i * 0x9e37'79b9'7f4a'7c15) >> 11)));
  }
  spread.insert(0.0, 3);
  spread.insert(-0x1.8p-3, 1'000'000'007);
  spread.insert(std::bit_cast<double>(std::uint64_t{93}));
  spread.insert(0x1p20);
  visit("histogram", spread);

  ExponentialHistogram<float> limited({.scale = 12, .max_buckets = 10});
  for (int i = -20; i < 100; ++i) {
    limited.insert(static_cast<float>(i));
  }
  visit("histogram_float", limited);
  visit("histogram_empty", ExponentialHistogram<double>({.scale = -3, .max_buckets = 160}));
}

}  // namespace support
