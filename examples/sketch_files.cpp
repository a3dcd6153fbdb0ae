// Says what saved sketches are, and merges those of one kind.
//
//   sketch_files FILE...                  checks each file, and prints what it holds
//   sketch_files --merge OUTPUT FILE...   merges the files into OUTPUT, which must not exist yet
//   sketch_files                          checks itself, in a temporary folder
//
// `inspect` identifies any file. Loading one takes its type, so this program opens the types in `KnownTypes`.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <roughly/roughly.hpp>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <vector>

#include "example.hpp"

namespace {

namespace fs = std::filesystem;
using Paths = std::span<const fs::path>;

template <class... Sketches>
struct Types {
  /// Loads the file as the first of the types that takes it, and calls `use(sketch)`. Returns whether one
  /// did.
  template <class Use>
  static bool open(const fs::path& path, const roughly::SketchInfo& info, Use use) {
    const auto open_as = [&]<class Sketch>(std::type_identity<Sketch>) {
      if (!info.holds<Sketch>()) {
        return false;
      }
      roughly::Result<Sketch> sketch = roughly::try_load<Sketch>(path);
      if (sketch) {
        use(*sketch);
      }
      return sketch.has_value();
    };
    return (open_as(std::type_identity<Sketches>()) || ...);
  }
};

/// Add your own types here. All integer keys hash alike, so one integer type serves for all of them.
using KnownTypes =
    Types<roughly::BloomFilter<std::string>, roughly::BloomFilter<std::int64_t>,
          roughly::HyperLogLog<std::string>, roughly::HyperLogLog<std::int64_t>,
          roughly::ExaLogLog<std::string>, roughly::ExaLogLog<std::int64_t>,
          roughly::ThetaSketch<std::string>, roughly::ThetaSketch<std::int64_t>,
          roughly::CountMinSketch<std::string>, roughly::CountMinSketch<std::int64_t>,
          roughly::MinHash<std::string>, roughly::MinHash<std::int64_t>, roughly::TopK<std::string>,
          roughly::TDigest<double>, roughly::KllSketch<double>, roughly::ExponentialHistogram<double>>;

template <class... Parts>
std::runtime_error error(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  return std::runtime_error(message.str());
}

/// Prints what each file holds, and goes on after a bad one. Returns whether all were good.
bool describe(Paths files, std::ostream& out, std::ostream& errors) {
  bool are_good = true;
  for (const fs::path& file : files) {
    const roughly::Result<roughly::SketchInfo> info = roughly::try_inspect(file);
    if (!info) {
      errors << "Error: " << info.error().what() << '\n';
      are_good = false;
      continue;
    }
    out << file.string() << ": " << *info << '\n';
    if (!KnownTypes::open(file, *info, [&](const auto& sketch) { out << "  " << sketch << '\n'; })) {
      out << "  The checksum is right, but it loads as none of this program's KnownTypes.\n";
    }
  }
  return are_good;
}

/// Writes the merge of the files, or throws and writes nothing. It replaces no file, so that a forgotten
/// OUTPUT, as in `--merge *.sketch`, cannot destroy an input.
void merge(const fs::path& output, Paths files, std::ostream& out) {
  if (fs::exists(fs::symlink_status(output))) {
    throw error(output, " exists already; the output must be a new file");
  }
  const roughly::SketchInfo first = roughly::inspect(files[0]);
  const bool is_known = KnownTypes::open(files[0], first, [&]<class Sketch>(Sketch& all) {
    for (const fs::path& file : files.subspan(1)) {
      try {
        all.merge(roughly::load<Sketch>(file));
      } catch (const std::invalid_argument& mismatch) {
        throw error(file, " does not merge with ", files[0], ": ", mismatch.what());
      }
    }
    roughly::save(all, output);
    out << output.string() << ": " << all << '\n';
  });
  if (!is_known) {
    throw error(files[0], " loads as none of this program's KnownTypes: ", first);
  }
}

/// A new folder, which is removed with all that is in it.
struct TemporaryFolder {
  fs::path path = fs::temp_directory_path() / ("sketch-files-" + std::to_string(roughly::random_seed()));

  TemporaryFolder() { fs::create_directory(path); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

bool refuses_to_merge(const fs::path& output, const std::vector<fs::path>& files) {
  try {
    merge(output, files, std::cout);
  } catch (const std::runtime_error& refusal) {
    std::cout << "Refused: " << refusal.what() << '\n';
    return true;
  }
  return false;
}

void check_itself() {
  using Visitors = roughly::HyperLogLog<std::int64_t>;
  const TemporaryFolder folder;
  const std::vector<fs::path> days{folder.path / "monday", folder.path / "tuesday"};
  const fs::path week = folder.path / "week";
  const fs::path latency = folder.path / "latency";

  Visitors monday;
  Visitors tuesday;
  Visitors both;
  for (std::int64_t visitor = 0; visitor < 10'000; ++visitor) {
    (visitor % 3 == 0 ? monday : tuesday).insert(visitor);
    both.insert(visitor);
  }
  roughly::save(monday, days[0]);
  roughly::save(tuesday, days[1]);
  roughly::save(roughly::TDigest<double>(), latency);

  example::check(describe(days, std::cout, std::cout), "good files are identified");
  example::check(refuses_to_merge(week, {days[0], latency}) && !fs::exists(week),
                 "files of two kinds do not merge");
  example::check(refuses_to_merge(days[0], days) && roughly::load<Visitors>(days[0]) == monday,
                 "an input is never replaced");
  merge(week, days, std::cout);
  example::check(roughly::load<Visitors>(week) == both, "the merged file is the sketch of all the visitors");

  std::fstream(days[1], std::ios::in | std::ios::out | std::ios::binary).seekp(100) << "damage";
  example::check(!describe(days, std::cout, std::cout), "a damaged file is reported");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<fs::path> arguments(argv + 1, argv + argc);
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (arguments.empty()) {
    check_itself();
  } else if (first == "--merge" && arguments.size() >= 3) {
    merge(arguments[1], Paths(arguments).subspan(2), std::cout);
  } else if (first.starts_with('-')) {
    std::cerr << "Usage: sketch_files FILE...\n       sketch_files --merge OUTPUT FILE...\n";
    return first == "--help" ? EXIT_SUCCESS : EXIT_FAILURE;
  } else if (!describe(arguments, std::cout, std::cerr)) {
    return EXIT_FAILURE;
  }
} catch (const std::exception& failure) {
  return example::fail(failure);
}
