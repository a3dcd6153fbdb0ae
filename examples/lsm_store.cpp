// A log-structured store writes a filter into each sorted file. A lookup asks the filter's bytes in place,
// and searches only the files that may have the key. The argument is the number of keys in a file.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <roughly/bloom_filter.hpp>
#include <roughly/bloom_filter_view.hpp>
#include <vector>

#include "example.hpp"

namespace {

using Key = std::uint64_t;
constexpr std::uint64_t file_count = 20;
constexpr double wasted_search_rate = 0.01;

/// A real store would map both parts from disk.
struct SortedFile {
  std::vector<Key> keys;
  std::vector<std::byte> filter_block;
};

/// The files' keys interleave, so their ranges would rule no file out.
SortedFile write_file(std::uint64_t number, std::uint64_t key_count) {
  SortedFile file;
  for (std::uint64_t i = 0; i < key_count; ++i) {
    file.keys.push_back((i * file_count) + number);
  }
  roughly::BloomFilter<Key> filter({.capacity = key_count, .false_positive_rate = wasted_search_rate});
  filter.insert_many(file.keys);
  file.filter_block = roughly::serialize(filter);
  return file;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::uint64_t keys_per_file = example::size_argument(argc, argv, 10'000);
  std::vector<SortedFile> files(file_count);
  std::vector<roughly::BloomFilterView<Key>> filters;
  for (std::uint64_t number = 0; number < file_count; ++number) {
    files[number] = write_file(number, keys_per_file);
    filters.emplace_back(files[number].filter_block);  // Checks the bytes, and copies nothing.
  }

  const std::uint64_t lookups = file_count * keys_per_file;
  std::uint64_t searches = 0;
  std::uint64_t found = 0;
  for (Key key = 0; key < lookups; ++key) {
    const roughly::Prehashed hash{filters.front().hash(key)};  // One hash serves every file.
    for (std::uint64_t number = 0; number < file_count; ++number) {
      if (filters[number].contains(hash)) {
        ++searches;
        found += std::ranges::binary_search(files[number].keys, key) ? 1U : 0U;
      }
    }
  }

  std::cout << lookups << " lookups searched " << searches << " files, and not " << lookups * file_count
            << ".\n";
  example::check(found == lookups, "every key is found");
  const double wasted =
      static_cast<double>(searches - found) / static_cast<double>(lookups * (file_count - 1));
  example::check(wasted <= 1.02 * wasted_search_rate, "about 99% of the files without the key are skipped");
} catch (const std::exception& error) {
  return example::fail(error);
}
