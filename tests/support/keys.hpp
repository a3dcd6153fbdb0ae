// Keys and random numbers that are the same on every platform, which those of <random> are not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace support {

/// `count` keys from `first * stride`, `stride` apart.
inline std::vector<std::uint64_t> numbers(std::size_t count, std::uint64_t first = 0,
                                          std::uint64_t stride = 1) {
  std::vector<std::uint64_t> keys(count);
  for (std::size_t i = 0; i < count; ++i) {
    keys[i] = (first + i) * stride;
  }
  return keys;
}

/// Distinct keys of up to `longest_prefix` equal letters and a number.
inline std::vector<std::string> words(std::size_t count, std::uint64_t first = 0,
                                      std::size_t longest_prefix = 20) {
  std::vector<std::string> keys;
  keys.reserve(count);
  for (const std::uint64_t number : numbers(count, first)) {
    keys.emplace_back(static_cast<std::size_t>(number % (longest_prefix + 1)), 'w');
    keys.back() += std::to_string(number);
  }
  return keys;
}

/// Calls `visit(keys)` with sequential keys, keys that differ in their top bits only, and text.
template <class Visit>
void for_each_key_pattern(std::size_t count, Visit visit) {
  visit(numbers(count));
  visit(numbers(count, 0, std::uint64_t{1} << 40));
  visit(words(count));
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::size_t below(std::size_t limit) { return static_cast<std::size_t>(bits() % limit); }
  /// Above 0 and below 1.
  double share() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  /// Below 2^`octaves`, with a chance that falls about as 1 / key.
  std::uint64_t skewed(std::size_t octaves) {
    const std::uint64_t limit = std::uint64_t{2} << below(octaves);
    return bits() % limit;
  }

  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (std::size_t count = items.size(); count > 1; --count) {
      std::swap(items[count - 1], items[below(count)]);
    }
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace support
