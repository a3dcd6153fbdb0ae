// The programs that read text take UTF-8. They would split UTF-16 at every character, so they refuse it.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace example {

/// Throws if a file starts with the byte-order mark of UTF-16.
inline void refuse_utf16(std::string_view start, const std::string& name) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw std::runtime_error("cannot read " + name +
                             ": it is UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
  }
}

}  // namespace example
