// Saved images are the same on every platform and from release to release. After a deliberate change of the
// format, run these tests with ROUGHLY_WRITE_GOLDEN=1 in the environment to write them again.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "roughly/io.hpp"
#include "support/catch.hpp"
#include "support/images.hpp"
#include "support/samples.hpp"

using namespace roughly;
using namespace support;

namespace {

template <class Sketch>
std::filesystem::path golden_file(const std::string& name, const Sketch& sketch) {
  std::filesystem::path path = std::filesystem::path(ROUGHLY_GOLDEN_DIR) / (name + ".sketch");
  if (const char* const setting = std::getenv("ROUGHLY_WRITE_GOLDEN");
      setting != nullptr && *setting == '1') {
    std::ofstream(path, std::ios::binary) << as_text(serialize(sketch));
  }
  return path;
}

std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace

TEST_CASE("Each structure saves its golden image, and loads from it") {
  for_each_sample([]<class Sketch>(const std::string& name, const Sketch& sketch) {
    CAPTURE(name);
    const std::filesystem::path path = golden_file(name, sketch);
    CHECK((as_text(serialize(sketch)) == contents(path)));
    CHECK((load<Sketch>(path) == sketch));
  });
}

TEST_CASE("A lossy t-digest from another platform loads, answers and saves as it was") {
  const auto path = golden_file("tdigest_lossy", with_items(TDigest<double>({.compression = 30}), 3000));
  const auto digest = load<TDigest<double>>(path);
  CHECK((digest.min() == 0 && digest.max() == 2999 && digest.total() == 4000));
  CHECK_THAT(digest.quantile(0.9), WithinAbs(2700, 5));
  CHECK((as_text(serialize(digest)) == contents(path)));
}

TEST_CASE("Each platform's file calls replace a file with the same bytes") {
  const auto path = std::filesystem::temp_directory_path() / ("roughly-" + std::to_string(random_seed()));
  const auto counter = with_items(HyperLogLog<Key>(), 5000);
  save(HyperLogLog<Key>(), path);
  save(counter, path);
  CHECK((contents(path) == as_text(serialize(counter))));
  std::filesystem::remove(path);
}
