// Groups the files of some folders into clusters of near-duplicates, without comparing all pairs:
//
//   near_duplicates --threshold 0.8 /usr/include
//
// With no argument, it looks for edited copies that it plants among generated documents.

#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include "documents.hpp"
#include "example.hpp"

namespace {

/// A line on standard error that is rewritten as the work goes on, if that is a terminal.
class Progress {
 public:
  void show(std::size_t done, std::size_t all) {
    if (on_terminal_ && Clock::now() >= due_) {
      due_ = Clock::now() + std::chrono::milliseconds(100);
      erase();
      std::cerr << "Reading file " << done + 1 << " of " << all;
    }
  }

  void erase() const { std::cerr << (on_terminal_ ? "\r\x1b[K" : ""); }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int standard_error = 2;
  bool on_terminal_ = isatty(standard_error) != 0;
  Clock::time_point due_;
};

/// Leaves out what cannot be read, and returns whether there was none such.
bool cluster_files(const example::Job& job) {
  example::Index index = job.make_index();
  const auto [files, failures] = example::list_files(job.paths);
  for (const std::string& failure : failures) {
    std::cerr << "Error: " << failure << '\n';
  }
  Progress progress;
  for (std::size_t id = 0; id < files.size(); ++id) {
    progress.show(id, files.size());
    try {
      index.insert(id, job.sketch_of(example::read_text(files[id]), index));
    } catch (const std::runtime_error& error) {
      progress.erase();
      example::fail(error);
    }
  }
  progress.erase();
  example::print_clusters(index.clusters(), files, index.size());
  return failures.empty() && index.size() == files.size();
}

/// An edited document has one word in 200 changed, and is saved as a word processor would save it.
std::string generate_document(std::size_t seed, bool edited) {
  std::mt19937_64 random(seed);
  std::string text = edited ? "\xef\xbb\xbf" : "";
  for (int place = 1; place <= 600; ++place) {
    const std::string number = std::to_string(random() % 5'000);
    if (edited) {
      text +=
          (place % 200 == 0 ? "Edit" : "Word") + number + (place % 10 == 0 ? "\xe2\x80\x9d\r\n" : "\xc2\xa0");
    } else {
      text += "word" + number + (place % 10 == 0 ? "\"\n" : " ");
    }
  }
  return text;
}

void find_planted_copies() {
  constexpr std::size_t originals = 500;
  const example::Job job;
  example::Index index = job.make_index();
  example::Clusters planted;
  for (std::size_t id = 0; id < originals; ++id) {
    index.insert(id, job.sketch_of(generate_document(id, false), index));
    if (id % 100 == 0) {
      index.insert(originals + id, job.sketch_of(generate_document(id, true), index));
      planted.push_back({id, originals + id});
    }
  }
  example::check(index.clusters() == planted,
                 "among 500 documents, each of 5 edited copies joins its original alone");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) {
    find_planted_copies();
    return EXIT_SUCCESS;
  }
  const example::Job job = example::parse_job({argv + 1, argv + argc});
  if (job.wants_help) {
    std::cout << "Usage: near_duplicates " << example::arguments_help;
    return EXIT_SUCCESS;
  }
  return cluster_files(job) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  return example::fail(error);
}
