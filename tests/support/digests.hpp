#pragma once
// Values of several shapes, and t-digests of them.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "roughly/tdigest.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

namespace support::digests {

using Digest = roughly::TDigest<double>;
using Values = std::vector<double>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline Digest digest_of(const Values& values, double compression = 200) {
  return laws::filled(Digest({.compression = compression}), values);
}

inline Values shares(int steps) {
  Values all{1e-4, 1e-3, 1 - 1e-3, 1 - 1e-4};
  for (int step = 0; step <= steps; ++step) {
    all.push_back(static_cast<double>(step) / steps);
  }
  std::ranges::sort(all);
  return all;
}

enum class Shape : std::uint8_t {
  uniform,
  skewed,
  ascending,
  descending,
  narrowing,
  repeated,
  signed_log_uniform
};

inline Values sample(Shape shape, std::size_t count, std::uint64_t seed) {
  Random random(seed);
  Values values(count);
  for (double& value : values) {
    value = random.share();
    if (shape == Shape::skewed) {
      value = 1 / (value * value);
    } else if (shape == Shape::narrowing && &value > &values[count / 8]) {
      value = 0.5 + (value * 1e-4);
    } else if (shape == Shape::repeated) {
      value = std::floor(-100 * std::log(value));
    } else if (shape == Shape::signed_log_uniform) {
      value = std::pow(10.0, (200 * value) - 100) * (random.below(2) == 0 ? 1 : -1);
    }
  }
  if (shape == Shape::ascending) {
    std::ranges::sort(values);
  } else if (shape == Shape::descending) {
    std::ranges::sort(values, std::greater());
  }
  return values;
}

inline Digest reloaded(const Digest& digest) {
  return roughly::deserialize<Digest>(roughly::serialize(digest));
}

}  // namespace support::digests
