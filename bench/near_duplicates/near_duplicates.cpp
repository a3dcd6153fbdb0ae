// How many of the similar pairs of real files an index finds, and how many of those that it reports are
// similar. The truth is the Jaccard similarity of every pair in a sample, counted over the strings of their
// 5-word runs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "../../examples/documents.hpp"
#include "../../tests/support/plain_shingles.hpp"

namespace {

constexpr std::size_t shingle_length = 5;
constexpr std::size_t most_files = 5'000;
constexpr std::size_t most_bytes = 100'000;
constexpr std::uint64_t seeds = 20;
/// A pair that is this far from the threshold is clearly on its side of it.
constexpr double margin = 0.1;

/// Takes files at even steps through the sorted list, and leaves out the large ones.
std::vector<std::string> sample_of(const std::string& folder) {
  const std::vector<std::string> files = example::list_files({folder}).files;
  const std::size_t step = (files.size() / most_files) + 1;
  std::vector<std::string> texts;
  std::size_t bytes = 0;
  for (std::size_t at = 0; at < files.size(); at += step) {
    if (std::string text = example::read_text(files[at]); text.size() <= most_bytes) {
      bytes += text.size();
      texts.push_back(std::move(text));
    }
  }
  std::cout << texts.size() << " of " << files.size() << " files, " << bytes << " bytes, " << seeds
            << " seeds\n";
  return texts;
}

/// The exact similarities of all pairs, from a list of the texts that each run of words is in.
class Truth {
 public:
  explicit Truth(std::span<const std::string> texts)
      : sizes_(texts.size()), shared_(texts.size() * texts.size()) {
    std::unordered_map<std::string, std::vector<std::uint32_t>> holders;
    for (std::uint32_t id = 0; id < texts.size(); ++id) {
      const std::vector<std::string> words = support::plain::split(texts[id], true);
      const std::size_t length = std::min(shingle_length, words.size());
      for (std::size_t first = 0; length != 0 && first + length <= words.size(); ++first) {
        std::string run;
        for (const std::string& word : std::span(words).subspan(first, length)) run += word + ' ';
        if (std::vector<std::uint32_t>& ids = holders[run]; ids.empty() || ids.back() != id) {
          for (const std::uint32_t earlier : ids) ++shared_[(id * sizes_.size()) + earlier];
          ids.push_back(id);
          ++sizes_[id];
        }
      }
    }
  }

  [[nodiscard]] double similarity(std::size_t later, std::size_t earlier) const {
    const double both = shared_[(later * sizes_.size()) + earlier];
    return both == 0 ? 0 : both / (sizes_[later] + sizes_[earlier] - both);
  }

  [[nodiscard]] double pairs_reaching(double threshold) const {
    double pairs = 0;
    for (std::size_t later = 0; later < sizes_.size(); ++later) {
      for (std::size_t earlier = 0; earlier < later; ++earlier)
        pairs += similarity(later, earlier) >= threshold ? 1 : 0;
    }
    return pairs;
  }

 private:
  std::vector<std::uint32_t> sizes_;
  std::vector<std::uint32_t> shared_;
};

/// Pairs that the index reported, summed over the seeds.
struct Reported {
  double all = 0;
  double similar = 0;
  double clearly_similar = 0;
  double nearly_similar = 0;
  double similar_candidates = 0;
  std::uint64_t seeds_with_exact_clusters = 0;
};

/// Whether `clusters` are the connected components of the matches. It joins no others, so it is enough that
/// it parts none.
bool joins_all_matches(const example::Index& index, std::span<const example::Sketch> sketches) {
  std::vector<std::size_t> leaders(sketches.size(), sketches.size());
  for (const std::vector<std::size_t>& cluster : index.clusters()) {
    for (const std::size_t id : cluster) leaders[id] = cluster.front();
  }
  for (std::size_t id = 0; id < sketches.size(); ++id) {
    for (const auto& match : index.query(sketches[id])) {
      if (match.id != id && (leaders[id] == sketches.size() || leaders[id] != leaders[match.id]))
        return false;
    }
  }
  return true;
}

void measure(std::span<const std::string> texts, const Truth& truth, const example::Index::Options& options,
             Reported& reported) {
  example::Index index(options);
  std::vector<example::Sketch> sketches;
  for (std::size_t id = 0; id < texts.size(); ++id) {
    example::Sketch& sketch = sketches.emplace_back(index.make_min_hash());
    sketch.insert_many(roughly::word_shingles(texts[id], shingle_length));
    for (const auto& candidate : index.query(sketch, 0)) {
      const double exact = truth.similarity(id, candidate.id);
      reported.similar_candidates += exact >= options.threshold ? 1 : 0;
      if (candidate.similarity >= options.threshold) {
        reported.all += 1;
        reported.similar += exact >= options.threshold ? 1 : 0;
        reported.clearly_similar += exact >= options.threshold + margin ? 1 : 0;
        reported.nearly_similar += exact >= options.threshold - margin ? 1 : 0;
      }
    }
    index.insert(id, sketch);
  }
  reported.seeds_with_exact_clusters += joins_all_matches(index, sketches) ? 1U : 0U;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("the argument is a folder");
  const std::vector<std::string> texts = sample_of(argv[1]);
  const Truth truth(texts);
  std::cout << truth.pairs_reaching(1) << " pairs have the same shingles.\n\n";
  std::cout
      << "| Threshold | Size | Similar pairs | Recall | Precision | Recall, from 0.1 above | Precision, to "
         "0.1 below "
         "| Recall of `candidates` | Seeds with exact clusters |\n|---|---|---|---|---|---|---|---|---|\n";
  for (const double threshold : {0.5, 0.7, 0.8}) {
    const double similar = truth.pairs_reaching(threshold);
    const double clearly_similar = truth.pairs_reaching(threshold + margin);
    for (const unsigned size : {128U, 512U}) {
      Reported reported;
      for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        measure(texts, truth, {.threshold = threshold, .size = size, .seed = seed}, reported);
      }
      std::printf("| %.1f | %u | %.0f | %.1f%% | %.1f%% | %.1f%% | %.1f%% | %.1f%% | %u |\n", threshold, size,
                  similar, 100 * reported.similar / (seeds * similar), 100 * reported.similar / reported.all,
                  100 * reported.clearly_similar / (seeds * clearly_similar),
                  100 * reported.nearly_similar / reported.all,
                  100 * reported.similar_candidates / (seeds * similar),
                  static_cast<unsigned>(reported.seeds_with_exact_clusters));
    }
  }
} catch (const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return 1;
}
