#include "harness/values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/input.hpp"
#include "harness/lazy.hpp"
#include "harness/random.hpp"

namespace bench {
namespace {

double draw(Distribution distribution, double progress, Random& random) {
  switch (distribution) {
    case Distribution::uniform:
      return random.uniform();
    case Distribution::bimodal:
      return random.uniform() < 0.7 ? 10 + random.normal() : 100 + (10 * random.normal());
    case Distribution::drifting:
      return (10 * progress) + random.normal();
    case Distribution::few_distinct:
      return static_cast<double>(random.below(20));
    case Distribution::whole_numbers:
      return std::round(100 * std::exp(random.normal()));
    case Distribution::nearly_sorted:
      return progress + (2e-5 * random.normal());
    default:
      return std::exp(random.normal());
  }
}

void arrange(Distribution distribution, std::span<double> window) {
  if (distribution == Distribution::sorted || distribution == Distribution::reversed) {
    std::ranges::sort(window);
  }
  if (distribution == Distribution::reversed) {
    std::ranges::reverse(window);
  }
}

}  // namespace

std::string name_of(Distribution distribution) {
  constexpr std::array names{"log-normal", "uniform",      "sorted",        "reversed",     "bimodal",
                             "drifting",   "few distinct", "whole numbers", "nearly sorted"};
  return names.at(static_cast<std::size_t>(distribution));
}

Input<double> value_stream(Distribution distribution, std::size_t length, std::uint64_t seed) {
  const Lazy<std::vector<double>> pool([=] {
    Random random(seed);
    auto values = generate(pool_size(length), [&](std::size_t position) {
      return draw(distribution, static_cast<double>(position % length) / static_cast<double>(length), random);
    });
    for (std::size_t start = 0; start < values.size(); start += length) {
      arrange(distribution, std::span(values).subspan(start, length));
    }
    return values;
  });
  return {name_of(distribution) + " " + short_count(length), length, pool};
}

}  // namespace bench
