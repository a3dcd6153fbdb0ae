// Finds the near-duplicates among the files given, by their runs of three words, without comparing all pairs.
// With no file, it looks for edited copies that it plants among generated documents.

#include <array>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <random>
#include <roughly/min_hash.hpp>
#include <roughly/min_hash_index.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "example.hpp"

namespace {

using Shingle = std::array<std::string, 3>;
using Index = roughly::MinHashIndex<Shingle, std::string>;
constexpr std::size_t slots = 256;

/// Indexes a document, and prints and returns the names of the earlier ones that it resembles.
std::vector<std::string> add_document(Index& index, const std::string& name, std::istream& text) {
  roughly::MinHash<Shingle> shingles({.size = slots});
  Shingle last_words;
  for (std::string word; text >> word;) {
    last_words = {last_words[1], last_words[2], word};
    shingles.insert(last_words);
  }
  if (!text.eof()) {
    throw std::runtime_error("cannot read " + name);
  }
  std::vector<std::string> originals;
  for (const auto& match : index.query(shingles)) {
    std::cout << name << " resembles " << match.id << ": " << match.similarity << '\n';
    originals.push_back(match.id);
  }
  index.insert(name, shingles);
  return originals;
}

std::stringstream generate_document(std::uint64_t seed, bool edited) {
  std::mt19937_64 random(seed);
  std::stringstream text;
  for (int place = 0; place < 500; ++place) {
    text << (edited && place % 100 == 0 ? "edit" : "word") << random() % 5'000 << ' ';
  }
  return text;
}

void find_planted_copies(Index& index) {
  std::size_t false_matches = 0;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    auto text = generate_document(seed, false);
    false_matches += add_document(index, "document " + std::to_string(seed), text).size();
  }
  int found = 0;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    auto text = generate_document(seed, true);
    const std::vector original{"document " + std::to_string(seed)};
    found += add_document(index, "copy " + std::to_string(seed), text) == original ? 1 : 0;
  }
  example::check(false_matches == 0, "unrelated documents do not match");
  example::check(found == 5, "each copy matches its original alone");
}

}  // namespace

int main(int argc, char** argv) try {
  Index index({.threshold = 0.7, .size = slots});
  for (int argument = 1; argument < argc; ++argument) {
    std::ifstream file(argv[argument]);
    add_document(index, argv[argument], file);
  }
  if (argc < 2) {
    find_planted_copies(index);
  }
} catch (const std::exception& error) {
  return example::fail(error);
}
