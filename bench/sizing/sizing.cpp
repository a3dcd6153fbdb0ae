// Prints the sizing table of each structure's page.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <initializer_list>
#include <random>
#include <roughly/roughly.hpp>
#include <string>
#include <vector>

#include "../workloads.hpp"

namespace {

using Key = std::uint64_t;
using workloads::consecutive;
using workloads::RootMeanSquare;

constexpr std::size_t million = 1'000'000;

void begin_table(const char* title, std::initializer_list<const char*> columns) {
  std::string names = "|";
  std::string rule = "|";
  for (const char* column : columns) {
    names.append(" ").append(column).append(" |");
    rule += "---|";
  }
  std::printf("\n## %s\n\n%s\n%s\n", title, names.c_str(), rule.c_str());
}

template <class Filter>
void size_filter(const char* title) {
  begin_table(title, {"Asked rate", "Bits per key", "Measured rate", "Bytes at capacity 100"});
  for (const double rate : {1e-1, 1e-2, 1e-3, 1e-4, 1e-5}) {
    Filter filter({.capacity = million, .false_positive_rate = rate});
    const double measured = workloads::fill_and_probe(filter, 50 * million);
    std::printf("| %g%% | %.1f | %#.3g%% | %zu |\n", 100 * rate,
                8 * static_cast<double>(filter.memory_bytes()) / million, 100 * measured,
                Filter::bytes_for({.capacity = 100, .false_positive_rate = rate}));
  }
}

void size_static_filter() {
  begin_table("StaticFilter", {"Rate", "The least possible", "1,000 keys", "100,000 keys", "1,000,000 keys"});
  for (const double rate : {1e-2, 1e-3, 1e-4, 1e-6, 1e-9}) {
    std::printf("| %g | %.2f |", rate, -std::log2(rate));
    for (const std::size_t count : {million / 1000, million / 10, million}) {
      const roughly::StaticFilter<Key> filter(consecutive(0, count), {.false_positive_rate = rate});
      std::printf(" %.2f |", 8 * static_cast<double>(filter.memory_bytes()) / static_cast<double>(count));
    }
    std::puts("");
  }
}

template <class Counter>
void size_counter(std::initializer_list<int> precisions) {
  constexpr std::uint64_t seeds = 200;
  const auto keys = consecutive(0, million);
  for (const int precision : precisions) {
    RootMeanSquare error;
    Counter counter;
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      counter = Counter({.precision = precision, .seed = seed});
      counter.insert_many(keys);
      error.add((counter.estimate() / million) - 1);
    }
    std::printf("| %s | %d | %.2f%% | %.2f%% | %zu | %zu |\n", std::string(Counter::kind).c_str(), precision,
                100 * counter.standard_error(), 100 * error.value(), counter.memory_bytes(),
                roughly::serialized_size(counter));
  }
}

void size_counters() {
  begin_table("Distinct counters",
              {"Counter", "Precision", "`standard_error()`", "Measured", "Bytes in memory", "Bytes saved"});
  size_counter<roughly::HyperLogLog<Key>>({10, 12, 14, 16});
  size_counter<roughly::ExaLogLog<Key>>({7, 9, 11, 13});
  size_counter<roughly::FlajoletMartin<Key>>({10, 12});
  begin_table("A default HyperLogLog as it grows", {"Keys", "Bytes in memory", "Bytes saved"});
  for (const std::size_t count : {0U, 10U, 100U, 1'000U, 10'000U}) {
    roughly::HyperLogLog<Key> counter;
    counter.insert_many(consecutive(0, count));
    std::printf("| %zu | %zu | %zu |\n", count, counter.memory_bytes(), roughly::serialized_size(counter));
  }
}

/// Ten million draws from a million keys, with a key's chance about inverse to its number.
struct SkewedStream {
  std::vector<Key> keys = workloads::draw(
      [](auto& random) {
        return static_cast<Key>(std::pow(million, std::uniform_real_distribution<>()(random)));
      },
      10 * million, 1);
  std::vector<std::uint64_t> counts = std::vector<std::uint64_t>(million + 1);

  SkewedStream() {
    for (const Key key : keys) {
      ++counts[key];
    }
  }
};

double mean_excess(const roughly::CountMinSketch<Key>& sketch, const SkewedStream& stream) {
  double excess = 0;
  for (Key key = 1; key <= million; ++key) {
    excess += static_cast<double>(sketch.estimate(key) - stream.counts[key]);
  }
  return excess / million;
}

void size_count_min(const SkewedStream& stream) {
  begin_table("CountMinSketch",
              {"`error`", "Width x depth", "Bytes", "Bound", "Mean excess", "Mean excess, conservative"});
  for (const double error : {1e-2, 1e-3, 1e-4, 1e-5}) {
    roughly::CountMinSketch<Key> plain({.error = error});
    roughly::CountMinSketch<Key> conservative({.error = error, .conservative = true});
    plain.insert_many(stream.keys);
    conservative.insert_many(stream.keys);
    std::printf("| %.3g%% | %zu x %zu | %zu | %.0f | %.1f | %.1f |\n", 100 * error, plain.width(),
                plain.depth(), plain.memory_bytes(), error * static_cast<double>(plain.total()),
                mean_excess(plain, stream), mean_excess(conservative, stream));
  }
}

void size_top_k(const SkewedStream& stream) {
  constexpr std::size_t k = 100;
  auto heaviest = stream.counts;
  std::ranges::sort(heaviest, std::greater());
  begin_table("TopK", {"`capacity`", "Bytes", "Of the true top 100", "Widest `upper - lower`"});
  for (const std::size_t capacity : {100U, 200U, 500U, 1'000U, 10'000U}) {
    roughly::TopK<Key> top({.k = k, .capacity = capacity});
    top.insert_many(stream.keys);
    int found = 0;
    std::uint64_t widest = 0;
    for (const auto& item : top.top()) {
      found += stream.counts[item.key] >= heaviest[k - 1] ? 1 : 0;
      widest = std::max(widest, item.upper - item.lower);
    }
    std::printf("| %zu | %zu | %d | %s |\n", capacity, top.memory_bytes(), found,
                std::to_string(widest).c_str());
  }
}

void size_digest() {
  constexpr std::uint64_t streams = 10;
  constexpr std::array qs{0.5, 0.99, 0.999};
  std::vector<std::vector<double>> values;
  for (std::uint64_t seed = 0; seed < streams; ++seed) {
    values.push_back(workloads::draw(std::lognormal_distribution<>(), million, seed));
  }
  auto sorted = values;
  std::ranges::for_each(sorted, std::ranges::sort);
  begin_table("TDigest", {"`compression`", "Bytes in memory", "Bytes saved", "Error at P50", "P99", "P99.9"});
  for (const double compression : {50, 100, 200, 500, 1'000}) {
    std::array<RootMeanSquare, qs.size()> errors;
    roughly::TDigest<> digest;
    for (std::size_t stream = 0; stream < streams; ++stream) {
      digest = roughly::TDigest<>({.compression = compression});
      digest.insert_many(values[stream]);
      for (std::size_t i = 0; i < qs.size(); ++i) {
        errors[i].add(million * workloads::rank_error(sorted[stream], qs[i], digest.quantile(qs[i])));
      }
    }
    std::printf("| %g | %zu | %zu | %.0f | %.0f | %.0f |\n", compression, digest.memory_bytes(),
                roughly::serialized_size(digest), errors[0].value(), errors[1].value(), errors[2].value());
  }
}

/// For two sets that share half of their union.
double similarity_error(std::size_t size, std::size_t union_size) {
  constexpr std::uint64_t seeds = 1'000;
  const auto left = consecutive(0, union_size / 4 * 3);
  const auto right = consecutive(union_size / 4, union_size / 4 * 3);
  RootMeanSquare error;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    roughly::MinHash<Key> a({.size = size, .seed = seed});
    roughly::MinHash<Key> b(a.options());
    a.insert_many(left);
    b.insert_many(right);
    error.add(a.similarity(b) - 0.5);
  }
  return error.value();
}

void size_min_hash() {
  begin_table("MinHash", {"`size`", "Bytes", "Bound", "Measured, union of 200", "Union of 20,000"});
  for (const std::size_t size : {32U, 128U, 512U, 2'048U}) {
    std::printf("| %zu | %zu | %.3f | %.3f | %.3f |\n", size,
                roughly::MinHash<Key>({.size = size}).memory_bytes(),
                0.5 / std::sqrt(static_cast<double>(size)), similarity_error(size, 200),
                similarity_error(size, 20'000));
  }
}

}  // namespace

int main() try {
  size_filter<roughly::BloomFilter<Key>>("BloomFilter");
  size_filter<roughly::BloomFilter<Key, roughly::FastHash<Key>, roughly::layout::Split>>("Split BloomFilter");
  size_filter<roughly::BloomFilter<Key, roughly::Hash<Key>, roughly::layout::Classic>>("Classic BloomFilter");
  size_filter<roughly::CountingBloomFilter<Key>>("CountingBloomFilter");
  size_filter<roughly::CuckooFilter<Key>>("CuckooFilter");
  size_static_filter();
  size_counters();
  const SkewedStream stream;
  size_count_min(stream);
  size_top_k(stream);
  size_digest();
  size_min_hash();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
