#pragma once
// The work on one block of layouts.hpp as AVX2 assembly, for calls with one key in a build without AVX2.
// core/simd/assembly.hpp says why. An operand `%t[a]` is the whole of register a, and `%[a]` its low half.
//
// An insert shifts a 1 up to each chosen bit. A query shifts each chosen bit down, and tests the lowest bits.

#include "roughly/core/simd/assembly.hpp"

#if ROUGHLY_ASSEMBLY
#include <array>
#include <cstddef>
#include <cstdint>

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom::assembly {

using Register = NativeVector<std::uint32_t, 4>::Type;

/// As much memory as one instruction reads or writes. It may have any type and any alignment.
struct [[gnu::may_alias]] Memory {
  std::array<std::byte, 32> bytes;
};

using Halves = std::array<std::uint32_t, 8>;
alignas(Avx2::lanes<std::byte>) inline constexpr Halves one_in_each_half{1, 1, 1, 1, 1, 1, 1, 1};
alignas(Avx2::lanes<std::byte>) inline constexpr Halves one_in_each_word{1, 0, 1, 0, 1, 0, 1, 0};
inline constexpr std::uint64_t six_bits_of_each_byte = 0x3f3f'3f3f'3f3f'3f3f;

// clang-format off

// This leaves the numbers of the eight chosen bits in a.
#define ROUGHLY_SALTED_BITS                              \
  ROUGHLY_OP2("vmovd", "%[pattern]", "%[a]")             \
  ROUGHLY_OP2("vpbroadcastd", "%[a]", "%t[a]")           \
  ROUGHLY_OP3("vpmulld", "%[salts]", "%t[a]", "%t[a]")   \
  ROUGHLY_OP3("vpsrld", "%[shift]", "%t[a]", "%t[a]")

// This leaves the numbers of the first four chosen bits in a, and of the others in b.
#define ROUGHLY_BYTE_BITS                                \
  ROUGHLY_OP2("vmovq", "%[pattern]", "%[a]")             \
  ROUGHLY_OP3("vpsrlq", "%[shift]", "%[a]", "%[b]")      \
  ROUGHLY_OP2("vpmovzxbq", "%[a]", "%t[a]")              \
  ROUGHLY_OP2("vpmovzxbq", "%[b]", "%t[b]")

/// SaltPerWord::add.
ROUGHLY_INLINE void add_salted(std::byte* block, std::uint32_t pattern, const Halves& salts) {
  Register a, b, c;  // NOLINT(readability-isolate-declaration)
  __asm__ volatile(
      ROUGHLY_SALTED_BITS
      ROUGHLY_OP2("vmovdqa", "%[ones]", "%t[c]")
      ROUGHLY_OP3("vpsllvd", "%t[a]", "%t[c]", "%t[a]")
      ROUGHLY_OP3("vpor", "%[block]", "%t[a]", "%t[a]")
      ROUGHLY_OP2("vmovdqu", "%t[a]", "%[block]")
      "vzeroupper"
      : [a] "=x"(a), [b] "=x"(b), [c] "=x"(c), [block] "+m"(*reinterpret_cast<Memory*>(block))
      : [pattern] "r"(pattern), [salts] "m"(salts), [shift] "i"(27), [ones] "m"(one_in_each_half)
      : ROUGHLY_OTHER_VECTORS);
}

/// SaltPerWord::lacks.
ROUGHLY_INLINE bool lacks_salted(const std::byte* block, std::uint32_t pattern, const Halves& salts) {
  Register a, b, c;  // NOLINT(readability-isolate-declaration)
  bool lacks = false;
  __asm__ volatile(
      ROUGHLY_SALTED_BITS
      ROUGHLY_OP2("vmovdqu", "%[block]", "%t[c]")
      ROUGHLY_OP3("vpsrlvd", "%t[a]", "%t[c]", "%t[a]")
      ROUGHLY_OP2("vptest", "%[ones]", "%t[a]")
      "vzeroupper"
      : [a] "=x"(a), [b] "=x"(b), [c] "=x"(c), "=@ccnc"(lacks)
      : [block] "m"(*reinterpret_cast<const Memory*>(block)), [pattern] "r"(pattern), [salts] "m"(salts),
        [shift] "i"(27), [ones] "m"(one_in_each_half)
      : ROUGHLY_OTHER_VECTORS);
  return lacks;
}

/// Blocked::add.
ROUGHLY_INLINE void add_bytes(std::byte* block, std::uint64_t pattern) {
  Register a, b, c;  // NOLINT(readability-isolate-declaration)
  auto* const parts = reinterpret_cast<Memory*>(block);
  __asm__ volatile(
      ROUGHLY_BYTE_BITS
      ROUGHLY_OP2("vmovdqa", "%[ones]", "%t[c]")
      ROUGHLY_OP3("vpsllvq", "%t[a]", "%t[c]", "%t[a]")
      ROUGHLY_OP3("vpsllvq", "%t[b]", "%t[c]", "%t[b]")
      ROUGHLY_OP3("vpor", "%[first]", "%t[a]", "%t[a]")
      ROUGHLY_OP3("vpor", "%[second]", "%t[b]", "%t[b]")
      ROUGHLY_OP2("vmovdqu", "%t[a]", "%[first]")
      ROUGHLY_OP2("vmovdqu", "%t[b]", "%[second]")
      "vzeroupper"
      : [a] "=x"(a), [b] "=x"(b), [c] "=x"(c), [first] "+m"(parts[0]), [second] "+m"(parts[1])
      : [pattern] "r"(pattern & six_bits_of_each_byte), [shift] "i"(32), [ones] "m"(one_in_each_word)
      : ROUGHLY_OTHER_VECTORS);
}

/// Blocked::lacks.
ROUGHLY_INLINE bool lacks_bytes(const std::byte* block, std::uint64_t pattern) {
  Register a, b, c;  // NOLINT(readability-isolate-declaration)
  const auto* const parts = reinterpret_cast<const Memory*>(block);
  bool lacks = false;
  __asm__ volatile(
      ROUGHLY_BYTE_BITS
      ROUGHLY_OP2("vmovdqu", "%[first]", "%t[c]")
      ROUGHLY_OP3("vpsrlvq", "%t[a]", "%t[c]", "%t[a]")
      ROUGHLY_OP2("vmovdqu", "%[second]", "%t[c]")
      ROUGHLY_OP3("vpsrlvq", "%t[b]", "%t[c]", "%t[b]")
      ROUGHLY_OP3("vpand", "%t[b]", "%t[a]", "%t[a]")
      ROUGHLY_OP2("vptest", "%[ones]", "%t[a]")
      "vzeroupper"
      : [a] "=x"(a), [b] "=x"(b), [c] "=x"(c), "=@ccnc"(lacks)
      : [first] "m"(parts[0]), [second] "m"(parts[1]), [pattern] "r"(pattern & six_bits_of_each_byte),
        [shift] "i"(32), [ones] "m"(one_in_each_word)
      : ROUGHLY_OTHER_VECTORS);
  return lacks;
}

// clang-format on

#undef ROUGHLY_SALTED_BITS
#undef ROUGHLY_BYTE_BITS

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom::assembly
#endif
