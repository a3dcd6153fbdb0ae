#pragma once
// XXH3 over a saved image, at once or piece by piece.

#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/bits.hpp"
#include "roughly/core/xxhash.hpp"

namespace roughly::detail {

inline constexpr std::size_t checksum_size = sizeof(std::uint64_t);

inline std::uint64_t checksum_of(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

class Checksum {
 public:
  Checksum() { XXH3_64bits_reset(&state_); }

  void add(std::span<const std::byte> bytes) { XXH3_64bits_update(&state_, bytes.data(), bytes.size()); }
  [[nodiscard]] std::uint64_t value() const { return XXH3_64bits_digest(&state_); }

 private:
  XXH3_state_t state_{};
};

/// Cuts `bytes` into pieces that are still in the cache when they are summed after being copied.
template <class Byte, class Visit>
void for_each_piece(std::span<Byte> bytes, Visit visit) {
  constexpr std::size_t piece_size = std::size_t{128} << 10;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    visit(bytes.subspan(at, least(piece_size, bytes.size() - at)));
  }
}

}  // namespace roughly::detail
