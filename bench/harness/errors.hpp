// The measures behind the error columns. Each gives a function from a filled sketch to a share.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <stdexcept>
#include <unordered_map>
#include <utility>
#include <vector>

#include "harness/calls.hpp"
#include "harness/input.hpp"
#include "harness/keys.hpp"
#include "harness/lazy.hpp"

namespace bench {

template <class Sketch, class Key>
double mean_answer(const Sketch& sketch, std::span<const Key> keys) {
  return static_cast<double>(sum_of_answers(sketch, keys)) / static_cast<double>(keys.size());
}

/// Throws if the filter has lost a key: its timings would mean nothing.
template <class Key>
auto false_positive_rate(const Keys<Key>& keys) {
  return [keys](const auto& filter) {
    if (mean_answer(filter, keys.window().first(std::min<std::size_t>(keys.length, 100'000))) < 1) {
      throw std::logic_error("a filter has false negatives on " + keys.name);
    }
    return mean_answer(filter, std::span(*keys.absent));
  };
}

/// The mean count of keys that were never inserted, as a share of the total.
template <class Key>
auto overcount(const Keys<Key>& keys) {
  return [keys](const auto& sketch) {
    return mean_answer(sketch, std::span(*keys.absent)) / static_cast<double>(keys.length);
  };
}

/// The relative error of one estimate.
template <class Key>
auto distinct_count_error(const Keys<Key>& keys) {
  return [distinct = keys.distinct](const auto& counter) {
    return std::abs((counter.estimate() / static_cast<double>(*distinct)) - 1);
  };
}

inline constexpr std::array checked_quantiles{0.5, 0.9, 0.99, 0.999, 0.9999};

/// How far `quantile` lies from the ranks that `estimate` has among the values.
inline double rank_error(std::span<const double> values, double quantile, double estimate) {
  std::size_t below = 0;
  std::size_t up_to = 0;
  for (const double value : values) {
    below += value < estimate ? 1U : 0U;
    up_to += value <= estimate ? 1U : 0U;
  }
  const auto count = static_cast<double>(values.size());
  return std::max({0.0, (static_cast<double>(below) / count) - quantile,
                   quantile - (static_cast<double>(up_to) / count)});
}

inline auto mean_rank_error(const Input<double>& values) {
  return [values](const auto& digest) {
    double sum = 0;
    for (const double quantile : checked_quantiles) {
      sum += rank_error(values.window(), quantile, digest.quantile(quantile));
    }
    return sum / checked_quantiles.size();
  };
}

/// The share of the `k` heaviest keys that `top()` misses. A key that ties with the lightest of them counts.
template <class Key>
auto missed_share(const Keys<Key>& keys, std::size_t k) {
  using Counts = std::unordered_map<Key, std::size_t>;
  const Lazy<Counts> heaviest([keys, k] {
    Counts counts(stream_universe);
    for (const Key& key : keys.window()) {
      ++counts[key];
    }
    auto ranked = generate(
        counts.size(), [entry = counts.begin()](std::size_t /*index*/) mutable { return (entry++)->second; });
    std::ranges::sort(ranked, std::greater{});
    const std::size_t least = ranked[std::min(k, ranked.size()) - 1];
    std::erase_if(counts, [&](const auto& entry) { return entry.second < least; });
    return counts;
  });
  return [heaviest, k](const auto& sketch) {
    const auto found =
        std::ranges::count_if(sketch.top(), [&](const auto& item) { return heaviest->contains(item.key); });
    return 1 - (static_cast<double>(found) / static_cast<double>(std::min(k, heaviest->size())));
  };
}

}  // namespace bench
