#include "progress.hpp"

#include <chrono>
#include <iostream>

#include "text.hpp"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace demo {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

bool on_terminal() {
  constexpr int standard_error = 2;
  static const bool terminal = isatty(standard_error) != 0;
  return terminal;
}

}  // namespace

void show_progress(std::string_view activity, std::uint64_t words) {
  static auto last_shown = std::chrono::steady_clock::now();
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal() || now - last_shown < std::chrono::milliseconds(100)) return;
  last_shown = now;
  std::cerr << erase_line << activity << ": " << format_count(words) << " words";
}

void clear_progress() {
  if (on_terminal()) std::cerr << erase_line;
}

}  // namespace demo
