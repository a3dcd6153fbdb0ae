#include "input.hpp"

#include <cerrno>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <random>
#include <roughly/text.hpp>
#include <string_view>
#include <system_error>

#include "../utf16.hpp"

namespace demo {
namespace {

// A stream stops at the spaces of ASCII alone, so what it gives may still hold those of Unicode.
void append_words(std::string_view run, Corpus& corpus) {
  using roughly::detail::shingles::space_length;
  while (!run.empty()) {
    std::size_t end = 0;
    while (end < run.size() && space_length(run.substr(end)) == 0) ++end;
    if (end != 0) corpus.append(std::string(run.substr(0, end)));
    run.remove_prefix(end + space_length(run.substr(end)));
  }
}

void read_words(std::istream& in, const std::string& name, Corpus& corpus) {
  bool is_first = true;
  for (std::string run; in >> run; is_first = false) {
    if (is_first) example::refuse_utf16(run, name);
    append_words(run, corpus);
  }
  if (in.bad() || !in.eof()) throw std::system_error(errno, std::generic_category(), "cannot read " + name);
}

// A different word for each rank, shorter for the smaller ranks.
std::string spell(std::size_t rank) {
  constexpr std::string_view consonants = "bdfgklmnprst";
  constexpr std::string_view vowels = "aeiou";
  std::string word;
  for (; rank > 0; rank /= consonants.size() * vowels.size()) {
    word += consonants[rank % consonants.size()];
    word += vowels[rank / consonants.size() % vowels.size()];
  }
  return word;
}

}  // namespace

void read_files(std::span<const std::string> paths, Corpus& corpus) {
  for (const std::string& path : paths) {
    if (path == "-") {
      read_words(std::cin, "standard input", corpus);
    } else {
      std::ifstream file(path, std::ios::binary);
      read_words(file, path, corpus);
    }
  }
}

void generate_words(Corpus& corpus) {
  constexpr int words = 3'000'000;
  constexpr double vocabulary = 2'000'000;
  std::mt19937 random(1);
  for (int i = 0; i < words; ++i) {
    // A rank whose logarithm is uniform has a probability proportional to 1 / rank.
    const double uniform = std::ldexp(static_cast<double>(random()), -32);
    corpus.append(spell(static_cast<std::size_t>(std::pow(vocabulary, uniform))));
  }
}

}  // namespace demo
