// Checks an exception's type and text in one assertion.
#pragma once

#include <string>

#include "support/catch.hpp"
#include "support/images.hpp"

namespace support {

/// Requires that `action` throws an `Error` whose message has `part` in it.
template <class Error, class Action>
void throws(const char* part, Action action) {
  std::string message = "(nothing was thrown)";
  try {
    action();
  } catch (const Error& error) {
    message = error.what();
  }
  CHECK_THAT(message, ContainsSubstring(part));
}

/// Requires that loading fails for a reason that has `part` in it.
template <class Sketch>
void refuses(const char* part, const Image& image) {
  CHECK_THAT(refusal<Sketch>(image), ContainsSubstring(part));
}

}  // namespace support
