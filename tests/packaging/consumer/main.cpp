#include <cmath>
#include <cstdlib>
#include <iostream>
#include <roughly/roughly.hpp>
#include <string>

#include "visitors.hpp"

int main() {
  const std::string version = std::to_string(ROUGHLY_VERSION_MAJOR) + '.' +
                              std::to_string(ROUGHLY_VERSION_MINOR) + '.' +
                              std::to_string(ROUGHLY_VERSION_PATCH);
  const auto visitors = roughly::deserialize<roughly::HyperLogLog<std::string>>(saved_visitors(1'000));
  std::cout << "roughly " << version << " counted " << visitors.estimate() << " of 1000\n";

#ifdef PACKAGE_VERSION
  if (version != PACKAGE_VERSION) return EXIT_FAILURE;
#endif
  return std::abs(visitors.estimate() - 1'000) < 30 ? EXIT_SUCCESS : EXIT_FAILURE;
}
