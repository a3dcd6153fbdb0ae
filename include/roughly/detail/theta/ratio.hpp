#pragma once
// A similarity or a containment. Both are the share of some sampled keys that have a property, so the count
// of those that do is binomial.

#include <cstddef>
#include <cstdint>
#include <limits>

#include "roughly/core/base/arguments.hpp"
#include "roughly/detail/statistics/binomial.hpp"
#include "roughly/detail/theta/sizing.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta {

/// The share of a set's keys that are in some part of it, as seen among the entries below `theta`.
struct Ratio {
  std::size_t part = 0;
  std::size_t whole = 0;
  std::uint64_t theta = max_theta;

  /// It is 1 if the whole is known to be empty. If the sample merely missed it, nothing is known, and the
  /// answer is NaN, as a MinHash's is.
  [[nodiscard]] double estimate() const {
    if (whole == 0) {
      return theta == max_theta ? 1 : std::numeric_limits<double>::quiet_NaN();
    }
    return static_cast<double>(part) / static_cast<double>(whole);
  }

  [[nodiscard]] Interval<double> bounds(double confidence) const {
    if (theta == max_theta) {
      return {estimate(), estimate()};
    }
    return statistics::bounds_on_chance(part, whole, confidence);
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta
