// The one assertion of the programs that run without Catch2.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace support {

/// Ends the process unless the promise holds. Under mpirun, that ends the other ranks too.
inline void expect(bool holds, const char* promise) {
  if (!holds) {
    std::fprintf(stderr, "broken promise: %s\n", promise);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace support
