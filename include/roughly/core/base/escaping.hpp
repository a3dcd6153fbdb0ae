#pragma once
// Makes any bytes safe to print: they cannot end a line of a log, or steer a terminal.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "roughly/core/base/platform.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The length of the character that `text` starts with, or 0 if that is a control or is not valid UTF-8.
/// `text` must not be empty. Unicode's separators of lines and its controls of direction count as controls.
inline std::size_t printable_length(std::string_view text) {
  const std::uint32_t lead = static_cast<unsigned char>(text[0]);
  if (lead < 0xC2 || lead > 0xF4) {
    return lead >= ' ' && lead <= '~' ? 1 : 0;
  }
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  std::uint32_t code = lead & (0x7FU >> length);
  for (std::size_t at = 1; at < length; ++at) {
    const std::uint32_t next = at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
    if ((next & 0xC0) != 0x80) {
      return 0;
    }
    code = (code << 6) | (next & 0x3F);
  }
  const bool is_overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool is_character = code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  const bool is_control =
      code < 0xA0 || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_character && !is_overlong && !is_control ? length : 0;
}

/// Appends `text`, with `\n`, `\r`, `\t` or `\xHH` for each byte that is not part of a printable character.
/// Text that `is_quoted` also gets a backslash before each quote and backslash.
inline std::string& append_escaped(std::string& out, std::string_view text, bool is_quoted) {
  constexpr std::string_view named = "\n\r\t";
  constexpr std::string_view hex = "0123456789abcdef";
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length == 0 || (is_quoted && (byte == '"' || byte == '\\'))) {
      out += '\\';
    }
    if (length != 0) {
      out += text.substr(0, length);
    } else if (const std::size_t name = named.find(text[0]); name != std::string_view::npos) {
      out += "nrt"[name];
    } else {
      out += {'x', hex[byte / 16], hex[byte % 16]};
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return out;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
