#pragma once
// Saves and loads registers. Bytes are packed to six bits, lowest first; wider registers are saved as they
// are.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/bits.hpp"
#include "roughly/core/reader.hpp"
#include "roughly/core/writer.hpp"

namespace roughly::detail {

/// Registers are packed this many at a time, into a buffer with room for a last, overlapping word.
inline constexpr std::size_t packing_stretch = 4096;
using PackedRegisters = std::array<std::byte, (packing_stretch / 8 * 6) + 2>;

/// Eight registers, of at most 63 each, into 48 bits.
constexpr std::uint64_t pack_sixes(std::uint64_t word) {
  word = (word & 0x003f'003f'003f'003f) | ((word & 0x3f00'3f00'3f00'3f00) >> 2);
  word = (word & 0x0000'0fff'0000'0fff) | ((word & 0x0fff'0000'0fff'0000) >> 4);
  return (word & 0x00ff'ffff) | ((word >> 32) << 24);
}

constexpr std::uint64_t unpack_sixes(std::uint64_t word) {
  word = (word & 0x00ff'ffff) | ((word << 8) & 0x00ff'ffff'0000'0000);
  word = (word & 0x0000'0fff'0000'0fff) | ((word << 4) & 0x0fff'0000'0fff'0000);
  return (word & 0x003f'003f'003f'003f) | ((word << 2) & 0x3f00'3f00'3f00'3f00);
}

/// The number of registers is a power of two, 8 or more.
template <class Register>
void write_registers(Writer& out, std::span<const Register> registers) {
  if constexpr (sizeof(Register) > 1) {
    out.write_array(registers);
  } else {
    out.write_costly(registers.size() / 8 * 6, [&] {
      PackedRegisters packed;
      const std::size_t words = least(registers.size(), packing_stretch) / 8;
      for (std::size_t first = 0; first < registers.size(); first += 8 * words) {
        for (std::size_t word = 0; word < words; ++word) {
          const auto eight = load_little_endian<std::uint64_t>(&registers[first + (8 * word)]);
          store_little_endian(&packed[6 * word], pack_sixes(eight));
        }
        out.write_bytes(std::span(packed).first(6 * words));
      }
    });
  }
}

template <class Register>
void read_registers(Reader& in, std::span<Register> registers) {
  if constexpr (sizeof(Register) > 1) {
    in.read_array(registers);
  } else {
    PackedRegisters packed{};
    const std::size_t words = least(registers.size(), packing_stretch) / 8;
    for (std::size_t first = 0; first < registers.size(); first += 8 * words) {
      in.read_bytes(std::span(packed).first(6 * words));
      for (std::size_t word = 0; word < words; ++word) {
        const auto eight = load_little_endian<std::uint64_t>(&packed[6 * word]);
        store_little_endian(&registers[first + (8 * word)], unpack_sixes(eight));
      }
    }
  }
}

}  // namespace roughly::detail
