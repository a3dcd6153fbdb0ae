// The top 10 hashtags of the last five minutes, in fixed memory. The argument is the number of messages in a
// minute; 1000000 is the full size.

#include <cstdint>
#include <iostream>
#include <map>
#include <random>
#include <roughly/sliding_window.hpp>
#include <roughly/top_k.hpp>
#include <string>

#include "example.hpp"

namespace {

constexpr int minutes = 12;
constexpr int window_minutes = 5;

/// A fifth of the messages are about ten topics, which change after five minutes. The rest are noise.
std::string next_hashtag(std::mt19937_64& random, int minute) {
  if (random() % 5 != 0) {
    return "#noise" + std::to_string(random() % 100'000);
  }
  return (minute < 5 ? "#breakfast" : "#lunch") + std::to_string(random() % 10);
}

}  // namespace

int main(int argc, char** argv) try {
  using Trending = roughly::TopK<std::string>;
  const std::uint64_t messages_per_minute = example::size_argument(argc, argv, 50'000);
  std::mt19937_64 random(1);

  roughly::SlidingWindow<Trending> recent(Trending({.k = 10, .capacity = 500}), window_minutes);
  std::map<std::string, std::uint64_t> true_counts;  // Of the last window, for the checks.
  for (int minute = 0; minute < minutes; ++minute) {
    recent.advance();  // Forgets the oldest minute.
    for (std::uint64_t message = 0; message < messages_per_minute; ++message) {
      const std::string hashtag = next_hashtag(random, minute);
      recent.insert(hashtag);
      true_counts[hashtag] += minute >= minutes - window_minutes ? 1 : 0;
    }
  }

  int current_topics = 0;
  bool bounds_hold = true;
  for (const auto& item : recent.merged().top()) {
    const std::uint64_t truth = true_counts[item.key];
    std::cout << item.key << ": " << item.lower << " to " << item.upper << ", truly " << truth << '\n';
    current_topics += item.key.starts_with("#lunch") ? 1 : 0;
    bounds_hold = bounds_hold && item.lower <= truth && truth <= item.upper;
  }
  std::cout << "The window takes " << recent.memory_bytes() << " bytes.\n";
  example::check(current_topics == 10, "the top 10 are the current topics, and the old ones are gone");
  example::check(bounds_hold, "each true count is within its bounds");
} catch (const std::exception& error) {
  return example::fail(error);
}
