#include "corpus.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <stdexcept>

#include "progress.hpp"

namespace demo {
namespace {

constexpr std::size_t batch_size = 4096;

}  // namespace

void Corpus::append(const std::string& word) {
  if (words_.size() == std::numeric_limits<WordId>::max()) throw std::length_error("too many distinct words");
  const auto [entry, is_new] = ids_.try_emplace(word, static_cast<WordId>(words_.size()));
  if (is_new) {
    words_.emplace_back(entry->first);
    counts_.push_back(0);
  }
  ++counts_[entry->second];
  stream_.push_back(entry->second);
  if (stream_.size() % batch_size == 0) show_progress("Reading", stream_.size());
}

std::string_view Corpus::commonest_word() const {
  return words_[static_cast<std::size_t>(std::ranges::max_element(counts_) - counts_.begin())];
}

std::size_t Corpus::set_bytes() const {
  constexpr std::size_t node_bytes = sizeof(void*) + sizeof(std::string) + sizeof(std::size_t);
  const std::size_t longest_inline = std::string().capacity();
  std::size_t bytes = (ids_.bucket_count() * sizeof(void*)) + (words_.size() * node_bytes);
  for (const std::string_view word : words_) {
    if (word.size() > longest_inline) bytes += word.size() + 1;
  }
  return bytes;
}

double Corpus::replay(std::string_view activity, std::span<const WordId> ids,
                      const std::function<void(Batch)>& consume) const {
  std::chrono::duration<double> busy{};
  std::string text;
  std::vector<std::string_view> batch;
  for (std::size_t done = 0; done < ids.size(); done += batch.size()) {
    show_progress(activity, done);

    // The words are laid side by side, as a reader's buffer holds them. Otherwise the clock would mostly
    // measure cache misses in the dictionary.
    const auto batch_ids = ids.subspan(done, std::min(batch_size, ids.size() - done));
    text.clear();
    for (const WordId id : batch_ids) text += words_[id];
    batch.clear();
    std::string_view rest = text;
    for (const WordId id : batch_ids) {
      batch.push_back(rest.substr(0, words_[id].size()));
      rest.remove_prefix(batch.back().size());
    }

    const auto start = std::chrono::steady_clock::now();
    consume(batch);
    busy += std::chrono::steady_clock::now() - start;
  }
  return busy.count() > 0 ? static_cast<double>(ids.size()) / busy.count() : 0;
}

}  // namespace demo
