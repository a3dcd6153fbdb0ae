#include "harness/keys.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/input.hpp"
#include "harness/random.hpp"

namespace bench {
namespace {

std::vector<std::string> shuffled_dictionary() {
  const std::string path = "/usr/share/dict/american-english-insane";
  std::ifstream file(path);
  std::vector<std::string> lines;
  Random random(0);
  for (std::string line; std::getline(file, line);) {
    lines.push_back(line);
    std::swap(lines.back(), lines[random.below(lines.size())]);
  }
  if (lines.empty()) {
    throw std::runtime_error("cannot read " + path + ", which is in Debian's package wamerican-insane");
  }
  return lines;
}

/// Draws rank r, from 0, with probability proportional to (r + 1)^-exponent.
class Zipf {
 public:
  explicit Zipf(double exponent)
      : cumulative_(generate(stream_universe, [=](std::size_t rank) {
          return std::pow(static_cast<double>(rank + 1), -exponent);
        })) {
    std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
    first_rank_ = generate(cumulative_.size(), [&, rank = std::size_t{0}](std::size_t slice) mutable {
      while (cumulative_[rank] < weight_at(static_cast<double>(slice))) {
        ++rank;
      }
      return static_cast<std::uint32_t>(rank);
    });
  }

  std::uint32_t operator()(Random& random) const {
    const double slice = random.uniform() * stream_universe;
    std::uint32_t rank = first_rank_[static_cast<std::size_t>(slice)];
    while (cumulative_[rank] < weight_at(slice)) {
      ++rank;
    }
    return rank;
  }

 private:
  [[nodiscard]] double weight_at(double slice) const { return slice / stream_universe * cumulative_.back(); }

  std::vector<double> cumulative_;
  /// Where the search starts for each equal slice of the total weight.
  std::vector<std::uint32_t> first_rank_;
};

void drift(std::vector<std::uint32_t>& indices) {
  constexpr std::size_t phases = 10;
  for (std::size_t position = 0; position < indices.size(); ++position) {
    const std::size_t shift = position * phases / indices.size() * (stream_universe / phases);
    indices[position] = static_cast<std::uint32_t>((indices[position] + shift) % stream_universe);
  }
}

// Every count stays as it was drawn, so the heaviest keys are those of the steady stream.
void delay_heavy_keys(std::vector<std::uint32_t>& indices, Random& random) {
  const auto is_early = [](std::uint32_t rank) { return rank >= 100 || rank % 2 == 0; };
  std::ranges::stable_partition(indices, is_early);
  const std::size_t last_fifth = indices.size() - (indices.size() / 5);
  for (std::size_t position = last_fifth; position < indices.size(); ++position) {
    std::swap(indices[position], indices[last_fifth + random.below(position - last_fifth + 1)]);
  }
}

}  // namespace

std::string word(std::uint64_t index) {
  static const std::vector<std::string> dictionary = shuffled_dictionary();
  const std::string& stem = dictionary[index % dictionary.size()];
  return index < dictionary.size() ? stem : stem + std::to_string(index / dictionary.size());
}

std::string url(std::uint64_t index) {
  constexpr std::array<std::string_view, 4> sites{
      "https://example.com/articles/", "https://shop.example.org/items/",
      "https://static.example.net/assets/", "http://example.com/search?q="};
  Random random(index);
  const std::size_t length = 60 + random.below(61);
  std::string text;
  text.reserve(length);
  text.append(sites.at(random.below(sites.size()))).append(std::to_string(index));
  while (text.size() < length) {
    text += '/';
    for (std::uint64_t letters = random.bits(); letters != 0 && text.size() < length; letters >>= 8U) {
      text += static_cast<char>('a' + (letters & 15U));
    }
  }
  return text;
}

std::string name_of(Shape shape) {
  constexpr std::array names{"Zipf 0.8",     "Zipf 1.1", "uniform",    "sorted",
                             "few distinct", "drifting", "late risers"};
  return names.at(static_cast<std::size_t>(shape));
}

std::vector<std::uint32_t> draw_indices(Shape shape, std::size_t length, std::uint64_t seed) {
  Random random(seed);
  if (shape == Shape::uniform || shape == Shape::few_distinct) {
    const std::size_t distinct = shape == Shape::uniform ? stream_universe : 20;
    return generate(
        length, [&](std::size_t /*position*/) { return static_cast<std::uint32_t>(random.below(distinct)); });
  }
  const Zipf zipf(shape == Shape::zipf_1_1 ? 1.1 : 0.8);
  auto indices = generate(length, [&](std::size_t /*position*/) { return zipf(random); });
  if (shape == Shape::sorted) {
    std::ranges::sort(indices);
  } else if (shape == Shape::drifting) {
    drift(indices);
  } else if (shape == Shape::late_risers) {
    delay_heavy_keys(indices, random);
  }
  return indices;
}

}  // namespace bench
