// Checks that every decoder of another system's format must pass.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "support/catch.hpp"
#include "support/hex.hpp"
#include "support/images.hpp"

namespace support {

inline constexpr std::string_view fox = "The quick brown fox jumps over the lazy dog";

/// The image with the bytes from `offset` on replaced.
inline Image overwritten(Image image, std::size_t offset, std::string_view hex) {
  for (const std::byte byte : from_hex(hex)) {
    image.at(offset++) = byte;
  }
  return image;
}

/// Why `try_decode` refuses the image; empty if it does not.
template <class Decode>
std::string fault_in(Decode try_decode, const Image& image) {
  const auto result = try_decode(image);
  return result ? "" : result.error().what();
}

template <class Decode>
void refuses_with(Decode try_decode, const char* cause, const Image& image) {
  CHECK_THAT(fault_in(try_decode, image), ContainsSubstring(cause));
}

/// The image must load, and neither a part of it nor more than it.
template <class Decode>
void needs_exact_length(Decode try_decode, Image image) {
  CHECK(fault_in(try_decode, image).empty());
  image.emplace_back();
  refuses_with(try_decode, "overlong", image);
  image.pop_back();
  while (!image.empty()) {
    image.resize(image.size() - 1 - (image.size() / 64));
    refuses_with(try_decode, "cut short", image);
  }
}

}  // namespace support
