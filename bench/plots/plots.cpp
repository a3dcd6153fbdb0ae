// Prints the points of one accuracy plot, as tab-separated columns under a line of their names.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <random>
#include <roughly/roughly.hpp>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "../workloads.hpp"

namespace {

using Key = std::uint64_t;
using workloads::RootMeanSquare;

constexpr std::size_t million = 1'000'000;

template <class Filter>
double measured_rate(double asked) {
  constexpr double expected_hits = 400;
  Filter filter({.capacity = 20'000, .false_positive_rate = asked});
  return workloads::fill_and_probe(filter,
                                   std::max(million, static_cast<std::size_t>(expected_hits / asked)));
}

void false_positive_rate() {
  using Classic = roughly::BloomFilter<Key, roughly::Hash<Key>, roughly::layout::Classic>;
  std::puts("asked\tBloomFilter\tBloomFilter, classic\tCountingBloomFilter\tCuckooFilter");
  for (const double asked : {0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5}) {
    std::printf("%g\t%g\t%g\t%g\t%g\n", asked, measured_rate<roughly::BloomFilter<Key>>(asked),
                measured_rate<Classic>(asked), measured_rate<roughly::CountingBloomFilter<Key>>(asked),
                measured_rate<roughly::CuckooFilter<Key>>(asked));
  }
}

/// The bits for each key once the filter holds them all.
template <class Filter>
double bits_per_key(std::span<const Key> keys, double rate) {
  const auto filter = [&] {
    if constexpr (!roughly::MembershipFilter<Filter>) {
      return Filter(keys, {.false_positive_rate = rate});
    } else {
      typename Filter::Options options{.false_positive_rate = rate};
      if constexpr (requires { options.capacity; }) {
        options.capacity = keys.size();
      }
      Filter filled(options);
      filled.insert_many(keys);
      return filled;
    }
  }();
  return 8 * static_cast<double>(filter.memory_bytes()) / static_cast<double>(keys.size());
}

void filter_size() {
  using roughly::BloomFilter;
  using Hash = roughly::Hash<Key>;
  const auto keys = workloads::consecutive(0, million);
  std::puts(
      "rate\tCountingBloomFilter\tScalableBloomFilter\tBloomFilter, split\tBloomFilter\tBloomFilter, "
      "classic\t"
      "CuckooFilter\tStaticFilter");
  constexpr int steps_per_decade = 6;
  for (int step = steps_per_decade; step <= 9 * steps_per_decade; ++step) {
    const double rate = std::pow(10, -static_cast<double>(step) / steps_per_decade);
    std::printf("%g\t%g\t%g\t%g\t%g\t%g\t%g\t%g\n", rate,
                bits_per_key<roughly::CountingBloomFilter<Key>>(keys, rate),
                bits_per_key<roughly::ScalableBloomFilter<Key>>(keys, rate),
                bits_per_key<BloomFilter<Key, Hash, roughly::layout::Split>>(keys, rate),
                bits_per_key<BloomFilter<Key>>(keys, rate),
                bits_per_key<BloomFilter<Key, Hash, roughly::layout::Classic>>(keys, rate),
                bits_per_key<roughly::CuckooFilter<Key>>(keys, rate),
                bits_per_key<roughly::StaticFilter<Key>>(keys, rate));
  }
}

/// The relative error at each of the rising counts.
template <class Counter>
std::vector<RootMeanSquare> distinct_errors(const std::vector<std::size_t>& counts) {
  constexpr std::uint64_t seeds = 300;
  const auto keys = workloads::consecutive(0, counts.back());
  std::vector<RootMeanSquare> errors(counts.size());
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    Counter counter({.seed = seed});
    for (std::size_t i = 0; i < counts.size(); ++i) {
      counter.insert_many(std::span(keys).first(counts[i]).subspan(i == 0 ? 0 : counts[i - 1]));
      errors[i].add((counter.estimate() / static_cast<double>(counts[i])) - 1);
    }
  }
  return errors;
}

void distinct_error() {
  constexpr int steps_per_decade = 8;
  std::vector<std::size_t> counts;
  for (int step = steps_per_decade; step <= 6.5 * steps_per_decade; ++step) {
    counts.push_back(static_cast<std::size_t>(std::pow(10, static_cast<double>(step) / steps_per_decade)));
  }
  const auto hyper = distinct_errors<roughly::HyperLogLog<Key>>(counts);
  const auto exa = distinct_errors<roughly::ExaLogLog<Key>>(counts);
  const auto bitmaps = distinct_errors<roughly::FlajoletMartin<Key>>(counts);
  std::puts("keys\tHyperLogLog\tExaLogLog\tFlajoletMartin\tstated\tstated\tstated");
  for (std::size_t i = 0; i < counts.size(); ++i) {
    std::printf("%zu\t%g\t%g\t%g\t%g\t%g\t%g\n", counts[i], hyper[i].value(), exa[i].value(),
                bitmaps[i].value(), roughly::HyperLogLog<Key>().standard_error(),
                roughly::ExaLogLog<Key>().standard_error(), roughly::FlajoletMartin<Key>().standard_error());
  }
}

constexpr std::array qs{1e-4, 1e-3, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999, 0.9999};

/// The rank error at each of `qs`, when a million values are split among `parts` digests that are then
/// merged.
template <class Distribution>
std::array<RootMeanSquare, qs.size()> rank_errors(Distribution distribution, std::size_t parts) {
  constexpr std::uint64_t streams = 10;
  std::array<RootMeanSquare, qs.size()> errors;
  for (std::uint64_t seed = 0; seed < streams; ++seed) {
    std::vector<double> values = workloads::draw(distribution, million, seed);
    roughly::TDigest<> whole;
    for (std::size_t first = 0; first < million; first += million / parts) {
      roughly::TDigest<> part;
      part.insert_many(std::span(values).subspan(first, million / parts));
      whole.merge(part);
    }
    std::ranges::sort(values);
    for (std::size_t i = 0; i < qs.size(); ++i) {
      errors[i].add(workloads::rank_error(values, qs[i], whole.quantile(qs[i])));
    }
  }
  return errors;
}

void quantile_error() {
  const auto signed_log_uniform = [](std::mt19937_64& random) {
    const double magnitude = std::pow(10, std::uniform_real_distribution<>(-100, 100)(random));
    return random() % 2 == 0 ? magnitude : -magnitude;
  };
  const auto uniform = rank_errors(std::uniform_real_distribution<>(), 1);
  const auto skewed = rank_errors(std::lognormal_distribution<>(), 1);
  const auto merged = rank_errors(std::lognormal_distribution<>(), 1'000);
  const auto hard = rank_errors(signed_log_uniform, 1);
  std::puts("q\tuniform\tlog-normal\tlog-normal, 1,000 merged\tsigned log-uniform");
  for (std::size_t i = 0; i < qs.size(); ++i) {
    std::printf("%g\t%g\t%g\t%g\t%g\n", qs[i], uniform[i].value(), skewed[i].value(), merged[i].value(),
                hard[i].value());
  }
}

/// The worst errors of one sketch at one quantile, over several streams.
struct WorstErrors {
  double in_value = 0;
  double in_rank = 0;
};

constexpr std::array upper_qs{0.5, 0.75, 0.9, 0.97, 0.99, 0.997, 0.999, 0.9997, 0.9999};

template <roughly::QuantileSketch Sketch>
void add_errors(const std::vector<double>& values, const std::vector<double>& sorted,
                std::array<WorstErrors, upper_qs.size()>& worst) {
  Sketch sketch;
  sketch.insert_many(values);
  for (std::size_t i = 0; i < upper_qs.size(); ++i) {
    const double answer = sketch.quantile(upper_qs[i]);
    const double truth = sorted[static_cast<std::size_t>(std::llround(upper_qs[i] * million)) - 1];
    worst[i].in_value = std::max(worst[i].in_value, std::abs((answer / truth) - 1));
    worst[i].in_rank = std::max(worst[i].in_rank, workloads::rank_error(sorted, upper_qs[i], answer));
  }
}

/// Latencies are log-normal around 20 ms, but for a few that wait for a timeout of 30 s.
void quantile_sketches() {
  constexpr std::uint64_t streams = 20;
  const auto latency = [](std::mt19937_64& random) {
    const double usual = std::lognormal_distribution<>(std::log(0.02), 0.5)(random);
    return usual + (std::bernoulli_distribution(0.0008)(random) ? 30 : 0);
  };
  std::array<WorstErrors, upper_qs.size()> digest;
  std::array<WorstErrors, upper_qs.size()> histogram;
  std::array<WorstErrors, upper_qs.size()> kll;
  for (std::uint64_t seed = 0; seed < streams; ++seed) {
    const std::vector<double> values = workloads::draw(latency, million, seed);
    std::vector<double> sorted = values;
    std::ranges::sort(sorted);
    add_errors<roughly::TDigest<double>>(values, sorted, digest);
    add_errors<roughly::ExponentialHistogram<double>>(values, sorted, histogram);
    add_errors<roughly::KllSketch<double>>(values, sorted, kll);
  }
  std::puts("q\tTDigest\tExponentialHistogram\tKllSketch\trank\trank\trank");
  for (std::size_t i = 0; i < upper_qs.size(); ++i) {
    std::printf("%g\t%g\t%g\t%g\t%g\t%g\t%g\n", upper_qs[i], digest[i].in_value, histogram[i].in_value,
                kll[i].in_value, digest[i].in_rank, histogram[i].in_rank, kll[i].in_rank);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view plot = argc == 2 ? argv[1] : "";
  if (plot == "filter-size") {
    filter_size();
  } else if (plot == "false-positive-rate") {
    false_positive_rate();
  } else if (plot == "distinct-error") {
    distinct_error();
  } else if (plot == "quantile-error") {
    quantile_error();
  } else if (plot == "quantile-sketches") {
    quantile_sketches();
  } else {
    throw std::invalid_argument(
        "usage: plots filter-size|false-positive-rate|distinct-error|quantile-error|quantile-sketches");
  }
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
