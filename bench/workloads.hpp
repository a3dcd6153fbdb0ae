// The seeded inputs and the error measures that bench/plots and bench/sizing share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace workloads {

inline std::vector<std::uint64_t> consecutive(std::uint64_t first, std::size_t count) {
  std::vector<std::uint64_t> keys(count);
  std::iota(keys.begin(), keys.end(), first);
  return keys;
}

template <class Distribution>
auto draw(Distribution distribution, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<decltype(distribution(random))> values(count);
  std::ranges::generate(values, [&] { return distribution(random); });
  return values;
}

/// Fills a filter to its capacity, and gives the share of `probes` other keys that pass.
template <class Filter>
double fill_and_probe(Filter& filter, std::size_t probes) {
  constexpr std::size_t batch_size = 10'000;
  const auto capacity = static_cast<std::size_t>(filter.options().capacity.value());
  filter.insert_many(consecutive(0, capacity));
  std::vector<std::uint8_t> results(batch_size);
  std::size_t hits = 0;
  std::size_t asked = 0;
  for (; asked < probes; asked += batch_size) {
    hits += filter.contains_many(consecutive(capacity + asked, batch_size), results);
  }
  return static_cast<double>(hits) / static_cast<double>(asked);
}

/// How far `q` is from the ranks that `answer` has among the sorted values, as a share of their number.
inline double rank_error(const std::vector<double>& sorted, double q, double answer) {
  const auto equal = std::ranges::equal_range(sorted, answer);
  const auto rank = [&](auto place) {
    return static_cast<double>(place - sorted.begin()) / static_cast<double>(sorted.size());
  };
  return std::max({rank(equal.begin()) - q, q - rank(equal.end()), 0.0});
}

class RootMeanSquare {
 public:
  void add(double error) {
    squares_ += error * error;
    ++count_;
  }

  [[nodiscard]] double value() const { return std::sqrt(squares_ / count_); }

 private:
  double squares_ = 0;
  double count_ = 0;
};

}  // namespace workloads
