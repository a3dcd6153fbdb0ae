// The five structures whose memory does not grow with the stream.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <roughly/count_min_sketch.hpp>
#include <roughly/hyperloglog.hpp>
#include <roughly/min_hash.hpp>
#include <roughly/tdigest.hpp>
#include <roughly/top_k.hpp>
#include <string>
#include <vector>

#include "structures.hpp"
#include "text.hpp"

namespace demo {
namespace {

std::string format_rounded(double value) {
  return format_count(static_cast<std::uint64_t>(std::llround(value)));
}

// The least length that at least `percent` of the stream's words do not exceed.
std::size_t exact_length_percentile(const Corpus& corpus, unsigned percent) {
  std::map<std::size_t, std::uint64_t> words_by_length;
  for (std::size_t id = 0; id < corpus.words().size(); ++id) {
    words_by_length[corpus.words()[id].size()] += corpus.counts()[id];
  }
  const std::uint64_t total = corpus.stream().size();
  std::uint64_t covered = 0;
  for (const auto& [length, words] : words_by_length) {
    covered += words;
    if (covered * 100 >= total * percent) return length;
  }
  return 0;
}

// Two parts that make up the whole stream have all its distinct words as their union.
double exact_similarity(const Corpus& corpus, std::span<const WordId> head, std::span<const WordId> tail) {
  constexpr int in_head = 1;
  constexpr int in_tail = 2;
  std::vector<int> where(corpus.words().size());
  for (const WordId id : head) where[id] |= in_head;
  for (const WordId id : tail) where[id] |= in_tail;
  const auto shared = std::ranges::count(where, in_head | in_tail);
  return where.empty() ? 1 : static_cast<double>(shared) / static_cast<double>(where.size());
}

}  // namespace

Report run_hyperloglog(const Corpus& corpus) {
  roughly::HyperLogLog<std::string> distinct;
  const double speed =
      corpus.replay("HyperLogLog", corpus.stream(), [&](Batch batch) { distinct.insert_many(batch); });

  const Question how_many{"How many distinct words?", format_rounded(distinct.estimate()),
                          format_count(corpus.words().size())};
  return {"HyperLogLog", {how_many}, distinct.memory_bytes(), corpus.set_bytes(), speed};
}

Report run_count_min_sketch(const Corpus& corpus) {
  roughly::CountMinSketch<std::string> counts({.error = 0.0001, .confidence = 0.99});
  const double speed =
      corpus.replay("CountMinSketch", corpus.stream(), [&](Batch batch) { counts.insert_many(batch); });

  Question how_often{"How often does a word occur?"};
  if (!corpus.stream().empty()) {
    const std::string word(corpus.commonest_word());
    how_often = {"How often is " + format_word(word) + " used?", format_count(counts.estimate(word)),
                 format_count(corpus.count(word))};
  }
  return {"CountMinSketch", {how_often}, counts.memory_bytes(), corpus.map_bytes(), speed};
}

Report run_tdigest(const Corpus& corpus) {
  roughly::TDigest<double> lengths;
  std::vector<double> values;
  const double speed = corpus.replay("TDigest", corpus.stream(), [&](Batch batch) {
    values.resize(batch.size());
    std::ranges::transform(batch, values.begin(), [](auto word) { return static_cast<double>(word.size()); });
    lengths.insert_many(values);
  });

  const auto ask = [&](const char* text, unsigned percent) {
    if (lengths.empty()) return Question{text};
    return Question{text, format_rounded(lengths.quantile(percent / 100.0)),
                    format_count(exact_length_percentile(corpus, percent))};
  };
  return {"TDigest",
          {ask("Median word length in bytes?", 50), ask("Its 99th percentile?", 99)},
          lengths.memory_bytes(),
          corpus.stream().size() * sizeof(double),
          speed};
}

Report run_min_hash(const Corpus& corpus) {
  const auto stream = corpus.stream();
  const std::size_t two_thirds = stream.size() - (stream.size() / 3);
  const auto head = stream.first(two_thirds);
  const auto tail = stream.last(two_thirds);

  roughly::MinHash<std::string> early({.size = 1024});
  roughly::MinHash<std::string> late({.size = 1024});
  const double speed = corpus.replay("MinHash", head, [&](Batch batch) { early.insert_many(batch); });
  corpus.replay("MinHash", tail, [&](Batch batch) { late.insert_many(batch); });

  const Question alike{"Jaccard of first and last 2/3?", format_decimal(early.similarity(late), 3),
                       format_decimal(exact_similarity(corpus, head, tail), 3)};
  return {"MinHash", {alike}, early.memory_bytes() + late.memory_bytes(), corpus.set_bytes(), speed};
}

Report run_top_k(const Corpus& corpus) {
  roughly::TopK<std::string> heaviest({.k = 10, .capacity = 1'000});
  const double speed =
      corpus.replay("TopK", corpus.stream(), [&](Batch batch) { heaviest.insert_many(batch); });

  Question which{"Most frequent word?"};
  Question how_often{"How often is that word used?"};
  if (const auto top = heaviest.top(); !top.empty()) {
    const auto& first = top.front();
    const std::string commonest(corpus.commonest_word());
    const auto tied =
        static_cast<std::uint64_t>(std::ranges::count(corpus.counts(), corpus.count(commonest)));
    const bool answer_is_right = corpus.count(first.key) == corpus.count(commonest);

    which.answer = format_word(first.key);
    which.exact = tied > 1 && answer_is_right ? format_count(tied) + " tied" : format_word(commonest);
    how_often.answer = format_count(first.lower);
    if (first.upper != first.lower) how_often.answer += " to " + format_count(first.upper);
    how_often.exact = format_count(corpus.count(first.key));
  }
  return {"TopK", {which, how_often}, heaviest.memory_bytes(), corpus.map_bytes(), speed};
}

}  // namespace demo
