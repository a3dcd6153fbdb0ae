// The images in tests/golden. With ROUGHLY_WRITE_GOLDEN=1 in the environment, they are first written again.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "roughly/io.hpp"
#include "support/catch.hpp"
#include "support/images.hpp"

namespace support {

template <class Sketch>
std::filesystem::path golden_file(const std::string& name, const Sketch& sketch) {
  std::filesystem::path path = std::filesystem::path(ROUGHLY_GOLDEN_DIR) / (name + ".sketch");
  if (const char* const setting = std::getenv("ROUGHLY_WRITE_GOLDEN");
      setting != nullptr && *setting == '1') {
    std::ofstream(path, std::ios::binary) << as_text(roughly::serialize(sketch));
  }
  return path;
}

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

template <class Sketch>
void check_golden(const std::string& name, const Sketch& sketch) {
  CAPTURE(name);
  const std::filesystem::path path = golden_file(name, sketch);
  CHECK((as_text(roughly::serialize(sketch)) == contents(path)));
  CHECK((roughly::load<Sketch>(path) == sketch));
}

}  // namespace support
