// The structures that answer "is this word in the set?".
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <roughly/bloom_filter.hpp>
#include <roughly/counting_bloom_filter.hpp>
#include <roughly/cuckoo_filter.hpp>
#include <roughly/static_filter.hpp>
#include <string>
#include <vector>

#include "structures.hpp"
#include "text.hpp"

namespace demo {
namespace {

template <class Filter, class Words>
std::size_t count_found(const Filter& filter, const Words& words) {
  std::vector<std::uint8_t> found(words.size());
  return filter.contains_many(words, found);
}

// No word of the corpus contains a space, so none of these is in it.
std::vector<std::string> unseen_words(std::size_t count) {
  std::vector<std::string> words(count, "unseen ");
  for (std::size_t i = 0; i < count; ++i) words[i] += std::to_string(i);
  return words;
}

std::vector<WordId> each_word_once(const Corpus& corpus) {
  std::vector<WordId> ids(corpus.words().size());
  std::iota(ids.begin(), ids.end(), WordId{0});
  return ids;
}

template <class Filter>
Report report_on_membership(const Filter& seen, const Corpus& corpus, double speed) {
  const auto words = corpus.words();
  const Question present{"Distinct words recognised?", format_count(count_found(seen, words)),
                         format_count(words.size())};
  const Question absent{"Of 100,000 unseen words?", format_count(count_found(seen, unseen_words(100'000))),
                        "0"};
  return {std::string(Filter::kind), {present, absent}, seen.memory_bytes(), corpus.set_bytes(), speed};
}

}  // namespace

Report run_bloom_filter(const Corpus& corpus) {
  const auto words = corpus.words();
  roughly::BloomFilter<std::string> seen({.capacity = words.size(), .false_positive_rate = 0.01});
  const double speed =
      corpus.replay("BloomFilter", corpus.stream(), [&](Batch batch) { seen.insert_many(batch); });
  return report_on_membership(seen, corpus, speed);
}

Report run_static_filter(const Corpus& corpus) {
  roughly::StaticFilterBuilder<std::string> builder({.false_positive_rate = 0.01});
  auto seen = builder.build();
  std::size_t left = corpus.words().size();
  const double speed = corpus.replay("StaticFilter", each_word_once(corpus), [&](Batch batch) {
    builder.insert_many(batch);
    left -= batch.size();
    if (left == 0) seen = builder.build();
  });
  return report_on_membership(seen, corpus, speed);
}

Report run_counting_bloom_filter(const Corpus& corpus) {
  const auto words = corpus.words();
  roughly::CountingBloomFilter<std::string> counted({.capacity = words.size(), .false_positive_rate = 0.01});
  const double speed =
      corpus.replay("CountingBloomFilter", corpus.stream(), [&](Batch batch) { counted.insert_many(batch); });

  const auto answer = std::ranges::count_if(words, [&](auto word) { return counted.count(word) == 1; });
  const auto exact = std::ranges::count(corpus.counts(), 1U);
  const Question once{"Words that occur only once?", format_count(static_cast<std::uint64_t>(answer)),
                      format_count(static_cast<std::uint64_t>(exact))};
  return {"CountingBloomFilter", {once}, counted.memory_bytes(), corpus.map_bytes(), speed};
}

Report run_cuckoo_filter(const Corpus& corpus) {
  const auto words = corpus.words();
  roughly::CuckooFilter<std::string> live({.capacity = words.size(), .false_positive_rate = 0.001});
  // Each copy of a key takes a slot, so each distinct word goes in once.
  const double speed =
      corpus.replay("CuckooFilter", each_word_once(corpus), [&](Batch batch) { live.insert_many(batch); });

  const auto erased = words.first(words.size() / 2);
  live.erase_many(erased);
  const Question left{"Words left after erasing half?", format_count(count_found(live, words)),
                      format_count(words.size() - erased.size())};
  return {"CuckooFilter", {left}, live.memory_bytes(), corpus.set_bytes(), speed};
}

}  // namespace demo
