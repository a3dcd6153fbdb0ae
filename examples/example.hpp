// What the examples share: their size argument, and the checking of their claims.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace example {

/// The program's one argument, a whole number of at least `usual`, or `usual` if there is none.
inline std::uint64_t size_argument(int argc, char** argv, std::uint64_t usual) {
  if (argc < 2) {
    return usual;
  }
  const std::string_view text = argv[1];
  std::uint64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (argc > 2 || error != std::errc() || end != text.data() + text.size() || size < usual) {
    throw std::invalid_argument("the argument is a size: a whole number, " + std::to_string(usual) +
                                " or more");
  }
  return size;
}

/// Prints a claim that holds, and throws for one that does not.
inline void check(bool holds, const std::string& claim) {
  if (!holds) {
    throw std::runtime_error("this does not hold: " + claim);
  }
  std::cout << "Checked: " << claim << '\n';
}

inline int fail(const std::exception& error) {
  std::cerr << "Error: " << error.what() << '\n';
  return EXIT_FAILURE;
}

}  // namespace example
