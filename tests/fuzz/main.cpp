// One libFuzzer program for all targets. ROUGHLY_FUZZ_TARGET chooses one; without it their names are printed.
// If ROUGHLY_FUZZ_SEEDS names a folder, the target's seeds are written there first.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>

#include "fuzz/harness.hpp"

namespace {

const fuzz::Target& chosen_target() {
  const char* const name = std::getenv("ROUGHLY_FUZZ_TARGET");
  if (name == nullptr) {
    for (const auto& [known, target] : fuzz::targets()) {
      std::puts(known.c_str());
    }
    std::exit(0);
  }
  fuzz::require(fuzz::targets().contains(name), "ROUGHLY_FUZZ_TARGET names a target");
  return fuzz::targets().at(name);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const fuzz::Target& target = chosen_target();
  if (const char* const folder = std::getenv("ROUGHLY_FUZZ_SEEDS")) {
    for (std::size_t i = 0; i < target.seeds.size(); ++i) {
      std::ofstream(std::filesystem::path(folder) / ("seed-" + std::to_string(i)), std::ios::binary)
          << support::as_text(target.seeds[i]);
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const fuzz::Target& target = chosen_target();
  target.run(std::as_bytes(std::span(data, size)));
  return 0;
}
// NOLINTEND(readability-identifier-naming)
