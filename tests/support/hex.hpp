// Bytes as hexadecimal text, which is how specifications give their vectors.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace support {

inline constexpr std::string_view hex_digits = "0123456789abcdef";

/// Skips spaces.
inline std::vector<std::byte> from_hex(std::string_view text) {
  std::vector<std::byte> bytes;
  bool starts_byte = true;
  for (const char digit : text) {
    if (digit != ' ') {
      if (starts_byte) {
        bytes.emplace_back();
      }
      bytes.back() = (bytes.back() << 4) | static_cast<std::byte>(hex_digits.find(digit));
      starts_byte = !starts_byte;
    }
  }
  return bytes;
}

inline std::string to_hex(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte byte : bytes) {
    text += hex_digits[std::to_integer<std::size_t>(byte) / 16];
    text += hex_digits[std::to_integer<std::size_t>(byte) % 16];
  }
  return text;
}

}  // namespace support
