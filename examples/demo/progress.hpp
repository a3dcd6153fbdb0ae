// One line on standard error that shows how far a long run is. Nothing is written unless it is a terminal.
#pragma once

#include <cstdint>
#include <string_view>

namespace demo {

/// Replaces the line, at most ten times a second.
void show_progress(std::string_view activity, std::uint64_t words);

/// Erases the line.
void clear_progress();

}  // namespace demo
