// The stream of words, recorded exactly. It supplies the true answers, and it can be replayed, so that each
// structure is timed alone and the filters are sized for the input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace demo {

/// A word's place in the order of first appearance.
using WordId = std::uint32_t;
using Batch = std::span<const std::string_view>;

class Corpus {
 public:
  Corpus() = default;
  // A copy's `words_` would point into the original.
  Corpus(const Corpus&) = delete;
  Corpus& operator=(const Corpus&) = delete;

  /// Adds a word to the end of the stream.
  void append(const std::string& word);

  std::span<const WordId> stream() const { return stream_; }
  /// The distinct words, by id.
  std::span<const std::string_view> words() const { return words_; }
  /// How often each word occurs, by id.
  std::span<const std::uint64_t> counts() const { return counts_; }
  /// How often a word of the corpus occurs.
  std::uint64_t count(const std::string& word) const { return counts_[ids_.at(word)]; }
  /// The earliest of the most frequent words. The corpus must not be empty.
  std::string_view commonest_word() const;

  /// The memory of a `std::unordered_set` of the distinct words, without the allocator's overhead.
  std::size_t set_bytes() const;
  /// The same for a `std::unordered_map` from word to count.
  std::size_t map_bytes() const { return set_bytes() + (words_.size() * sizeof(std::uint64_t)); }

  /// Hands the words to `consume` in batches, and returns the words per second that it took them at.
  double replay(std::string_view activity, std::span<const WordId> ids,
                const std::function<void(Batch)>& consume) const;

 private:
  std::unordered_map<std::string, WordId> ids_;
  std::vector<std::string_view> words_;
  std::vector<std::uint64_t> counts_;
  std::vector<WordId> stream_;
};

}  // namespace demo
