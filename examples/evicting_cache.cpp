// A cache on slow storage keeps a filter in memory, so that a miss seldom touches the storage. An evicted key
// leaves the filter too, which therefore never fills up. The argument is the number of entries.

#include <cstdint>
#include <deque>
#include <iostream>
#include <random>
#include <roughly/cuckoo_filter.hpp>
#include <unordered_set>

#include "example.hpp"

int main(int argc, char** argv) try {
  const std::uint64_t entries = example::size_argument(argc, argv, 50'000);
  constexpr double wasted_read_rate = 0.001;
  std::mt19937_64 random(1);

  roughly::CuckooFilter<std::uint64_t> cached({.capacity = entries, .false_positive_rate = wasted_read_rate});
  std::unordered_set<std::uint64_t> storage;
  std::deque<std::uint64_t> oldest_first;
  std::uint64_t misses = 0;
  std::uint64_t wasted_reads = 0;
  std::uint64_t stored_twice = 0;

  for (std::uint64_t request = 0; request < 20 * entries; ++request) {
    const std::uint64_t key = random() % (4 * entries);
    if (cached.contains(key)) {
      if (storage.contains(key)) {
        continue;
      }
      ++wasted_reads;
    }
    ++misses;
    if (oldest_first.size() == entries) {
      // Only keys that are known to be inside are erased: erasing a false positive would drop another key.
      cached.erase(oldest_first.front());
      storage.erase(oldest_first.front());
      oldest_first.pop_front();
    }
    cached.insert(key);  // Also after a false positive, since the key will be erased one day.
    stored_twice += storage.insert(key).second ? 0U : 1U;
    oldest_first.push_back(key);
  }

  std::cout << "A filter of " << cached.memory_bytes() << " bytes kept all but " << wasted_reads << " of "
            << misses << " misses from the storage.\n";
  example::check(stored_twice == 0, "no cached key is taken for a miss");
  example::check(cached.size() == storage.size(), "the filter has as many keys as the cache");
  example::check(static_cast<double>(wasted_reads) <= 1.1 * wasted_read_rate * static_cast<double>(misses),
                 "about 0.1% of the misses read the storage, however many keys have passed through");
} catch (const std::exception& error) {
  return example::fail(error);
}
