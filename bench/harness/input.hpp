#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "harness/lazy.hpp"

namespace bench {

/// What is fed to a sketch. A short input has several windows of the same kind and length, which successive
/// runs take in turn, because a branch predictor would learn one window by heart.
template <class Item>
struct Input {
  std::string name;
  std::size_t length;
  Lazy<std::vector<Item>> pool;

  [[nodiscard]] std::span<const Item> window(std::size_t turn = 0) const {
    const std::size_t windows = pool->size() / length;
    return std::span(*pool).subspan((turn % windows) * length, length);
  }
};

/// How many items the pool of an input of this length holds.
constexpr std::size_t pool_size(std::size_t length) {
  constexpr std::size_t too_many_to_learn = 500'000;
  return length >= too_many_to_learn ? length : too_many_to_learn / length * length;
}

template <class Make>
auto generate(std::size_t count, Make make) {
  std::vector<decltype(make(count))> items;
  items.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    items.push_back(make(index));
  }
  return items;
}

/// A count as the rows name it: 200, 1e5, 1.2e5.
inline std::string short_count(std::size_t count) {
  if (count < 10'000) {
    return std::to_string(count);
  }
  int exponent = 1;
  for (; count >= 100; ++exponent) {
    count = count < 1'000 ? (count + 5) / 10 : count / 10;
  }
  std::string digits = std::to_string(count / 10);
  if (count % 10 != 0) {
    digits.append(".").append(std::to_string(count % 10));
  }
  return digits + "e" + std::to_string(exponent);
}

}  // namespace bench
