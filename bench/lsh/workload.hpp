// Fills a MinHashIndex of threshold 0.8 and size 128, and queries it. Signatures are made off the clock.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <roughly/min_hash_index.hpp>
#include <vector>

namespace bench {

using IndexedSet = roughly::MinHash<std::uint64_t>;

struct IndexFigures {
  double insert_nanoseconds = 0;  ///< Growing the index included.
  double query_nanoseconds = 0;
  double bytes_per_entry = 0;
  double found_share = 0;
};

inline constexpr std::size_t index_queries = 50'000;
inline constexpr double signature_bytes = 128 * 8;

/// Entries are disjoint sets of 38 keys. A query shares 36 keys with one of them: a similarity of 0.9.
/// `observe` sees every entry, and then every query.
inline IndexFigures measure_index(
    std::size_t entries, const std::function<void(const IndexedSet&)>& observe = [](const IndexedSet&) {}) {
  constexpr std::uint64_t spacing = 40;
  constexpr std::uint64_t shift = 2;
  std::vector<IndexedSet> sets(250);
  std::vector<std::uint64_t> keys(spacing - shift);

  // The mean time of `use(number, set)`, for `count` sets that start at the keys `first_key(number)`.
  const auto time_each = [&](std::size_t count, auto first_key, auto use) {
    std::chrono::duration<double, std::nano> spent{};
    for (std::size_t done = 0; done < count; done += sets.size()) {
      const std::size_t now = std::min(sets.size(), count - done);
      for (std::size_t i = 0; i < now; ++i) {
        std::ranges::generate(keys, [key = first_key(done + i)]() mutable { return key++; });
        sets[i].clear();
        sets[i].insert_many(keys);
        observe(sets[i]);
      }
      const auto start = std::chrono::steady_clock::now();
      for (std::size_t i = 0; i < now; ++i) {
        use(done + i, sets[i]);
      }
      spent += std::chrono::steady_clock::now() - start;
    }
    return spent.count() / static_cast<double>(count);
  };

  roughly::MinHashIndex<std::uint64_t> index({.threshold = 0.8, .size = 128});
  IndexFigures figures;
  figures.insert_nanoseconds = time_each(
      entries, [](std::uint64_t number) { return number * spacing; },
      [&](std::size_t number, const IndexedSet& set) { index.insert(number, set); });

  constexpr std::uint64_t scattering_prime = 2'654'435'761;
  std::size_t found = 0;
  figures.query_nanoseconds = time_each(
      index_queries,
      [=](std::uint64_t number) { return (number * scattering_prime % entries * spacing) + shift; },
      [&](std::size_t /*number*/, const IndexedSet& set) { found += index.query(set).size(); });
  figures.bytes_per_entry = static_cast<double>(index.memory_bytes()) / static_cast<double>(entries);
  figures.found_share = static_cast<double>(found) / index_queries;
  return figures;
}

}  // namespace bench
