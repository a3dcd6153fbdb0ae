// What the two near_duplicates programs share: their arguments, the reading of files, and their output.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <roughly/min_hash_index.hpp>
#include <roughly/text.hpp>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "utf16.hpp"

namespace example {

/// A document's id is its place in the sorted list of files.
using Index = roughly::MinHashIndex<roughly::Shingle, std::size_t>;
using Sketch = roughly::MinHash<roughly::Shingle>;
using Clusters = std::vector<std::vector<std::size_t>>;

inline constexpr std::string_view arguments_help = R"([OPTION...] PATH...

Prints the groups of UTF-8 files that are nearly the same, with an empty line after each. A path is a file,
or a folder that is searched to any depth, leaving out symbolic links.

  --threshold T  the least share of their shingles that two files have in common (default: 0.8)
  --length N     the number of words in a shingle (default: 5)
  --characters   make shingles of characters, for languages that are written without spaces

The exit status is 1 if anything could not be read.
)";

struct Job {
  double threshold = 0.8;
  long long length = 5;
  bool by_characters = false;
  bool wants_help = false;
  std::vector<std::filesystem::path> paths;

  [[nodiscard]] Index make_index() const { return Index({.threshold = threshold, .size = 128}); }

  [[nodiscard]] Sketch sketch_of(std::string_view text, const Index& index) const {
    Sketch sketch = index.make_min_hash();
    if (by_characters) {
      sketch.insert_many(roughly::character_shingles(text, length));
    } else {
      sketch.insert_many(roughly::word_shingles(text, length));
    }
    return sketch;
  }
};

template <class Number>
Number positive_number(const std::string& option, const std::string& text) {
  std::istringstream in(text);
  Number number = 0;
  if (!(in >> number) || !in.eof() || number <= 0) {
    throw std::invalid_argument(option + " is '" + text +
                                "'; it must be a number above 0, such as its default");
  }
  return number;
}

inline Job parse_job(std::span<char*> arguments) {
  Job job;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string word = arguments[at];
    const auto value = [&] { return ++at < arguments.size() ? arguments[at] : ""; };
    if (word == "--threshold") {
      job.threshold = positive_number<double>(word, value());
    } else if (word == "--length") {
      job.length = positive_number<long long>(word, value());
    } else if (word == "--characters") {
      job.by_characters = true;
    } else if (word == "--help" || word == "-h") {
      job.wants_help = true;
    } else if (word.starts_with('-')) {
      throw std::invalid_argument("there is no option " + word + "; --help lists them");
    } else {
      job.paths.emplace_back(word);
    }
  }
  if (job.paths.empty() && !job.wants_help) {
    throw std::invalid_argument("no file or folder is given; --help says more");
  }
  return job;
}

/// The files to read, sorted and each once, and a message for each folder that could not be listed.
struct Listing {
  std::vector<std::string> files;
  std::vector<std::string> failures;
};

inline Listing list_files(std::vector<std::filesystem::path> pending) {
  namespace fs = std::filesystem;
  Listing listing;
  while (!pending.empty()) {
    const fs::path path = pending.back();
    pending.pop_back();
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      listing.files.push_back(path.lexically_normal().string());  // Reading it will tell if it is missing.
      continue;
    }
    try {
      for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
        if (!entry.is_symlink() && (entry.is_directory() || entry.is_regular_file())) {
          pending.push_back(entry.path());
        }
      }
    } catch (const fs::filesystem_error& failure) {
      listing.failures.push_back("cannot read " + path.string() + ": " + failure.code().message());
    }
  }
  std::ranges::sort(listing.files);
  listing.files.erase(std::unique(listing.files.begin(), listing.files.end()), listing.files.end());
  return listing;
}

/// Throws std::runtime_error, naming the file and the cause.
inline std::string read_text(const std::string& name) {
  std::ifstream file(name, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> piece;
  while (file.read(piece.data(), piece.size()).gcount() > 0) {
    text.append(piece.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (file.bad() || !file.eof()) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + name);
  }
  refuse_utf16(text, name);
  return text;
}

/// The clusters go to standard output, and a summary goes to standard error.
inline void print_clusters(const Clusters& clusters, std::span<const std::string> files,
                           std::size_t files_read) {
  std::size_t spare = 0;
  for (const std::vector<std::size_t>& cluster : clusters) {
    for (const std::size_t id : cluster) {
      std::cout << files[id] << '\n';
    }
    std::cout << '\n';
    spare += cluster.size() - 1;
  }
  if (!std::cout.flush()) {
    throw std::system_error(errno, std::generic_category(), "cannot write the clusters");
  }
  std::cerr << "Files read: " << files_read << ". Clusters: " << clusters.size()
            << ". Files beyond the first of each: " << spare << ".\n";
}

}  // namespace example
