#pragma once
// Compares unsigned lanes. The answer is a vector too: a lane has all its bits set for "yes" and none for
// "no", so answers combine with `&` and `|`. The vectors may have up to 32 bytes.

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/simd/dispatch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The widest vector of `Isa` that the functions here take.
template <class Isa, class T>
using Comparable = VecOf<Isa, T, 32 / sizeof(T)>;

template <std::unsigned_integral T, std::size_t N>
ROUGHLY_INLINE Vec<T, N> where_equal(const Vec<T, N>& a, const Vec<T, N>& b) {
  Vec<T, N> result;
  if constexpr (N == 1) {
    result.native = a.native == b.native ? largest<T> : T{0};
  } else {
    result.native = typename Vec<T, N>::Native(a.native == b.native);
  }
  return result;
}

/// Compares the lanes as signed numbers, which is the only order that x86 has an instruction for.
template <std::unsigned_integral T, std::size_t N>
ROUGHLY_INLINE Vec<T, N> where_signed_less(const Vec<T, N>& a, const Vec<T, N>& b) {
  using Signed = typename NativeVector<std::make_signed_t<T>, N>::Type;
  Vec<T, N> result;
  if constexpr (N == 1) {
    result.native = Signed(a.native) < Signed(b.native) ? largest<T> : T{0};
  } else {
    result.native = typename Vec<T, N>::Native(Signed(a.native) < Signed(b.native));
  }
  return result;
}

/// Returns a mask in which bit i is the top bit of byte i.
template <std::size_t N>
ROUGHLY_INLINE std::uint64_t top_bits(const Vec<std::uint8_t, N>& a) {
  if constexpr (N == 1) {
    return a.native >> 7U;
  } else {
    // The product has a copy of each byte's top bit in its own top byte, and nothing carries into that.
    std::uint64_t mask = 0;
    ROUGHLY_UNROLL
    for (std::size_t word = 0; word < N / 8; ++word) {
      const std::uint64_t tops =
          to_little_endian(as_lanes_of<std::uint64_t>(a)[word]) & 0x8080'8080'8080'8080;
      mask |= (tops * 0x0002'0408'1020'4081) >> 56 << (8 * word);
    }
    return mask;
  }
}

/// Returns `1 << number` in each byte, or 0 where the number is 8 or more.
template <std::size_t N>
ROUGHLY_INLINE Vec<std::uint8_t, N> bit_if_in_byte(const Vec<std::uint8_t, N>& number) {
  using Vector = Vec<std::uint8_t, N>;
  return (Vector(1) - min_of(number >> 3, Vector(1))) << (number & Vector(7));
}

#if ROUGHLY_X86_KERNELS
/// AVX2 cannot shift bytes, but it can look them up in a table of 16.
[[ROUGHLY_AVX2]] inline Vec<std::uint8_t, 32> bit_if_in_byte(const Vec<std::uint8_t, 32>& number) {
  using Vector = Vec<std::uint8_t, 32>;
  constexpr long long bits = std::bit_cast<long long>(0x8040'2010'0804'0201);
  const auto found = __builtin_ia32_pshufb256(Vec<char, 32>::Native(Signed4{bits, 0, bits, 0}),
                                              Vec<char, 32>::Native(min_of(number, Vector(8)).native));
  return Vector::load(&found);
}

// A compiler picks the shape of a comparison by the instruction set of the function that it is written in.
template <std::unsigned_integral T, std::size_t N>
  requires Avx2Sized<T, N>
[[ROUGHLY_AVX2]] inline Vec<T, N> where_equal(const Vec<T, N>& a, const Vec<T, N>& b) {
  Vec<T, N> result;
  result.native = typename Vec<T, N>::Native(a.native == b.native);
  return result;
}

template <std::unsigned_integral T, std::size_t N>
  requires Avx2Sized<T, N>
[[ROUGHLY_AVX2]] inline Vec<T, N> where_signed_less(const Vec<T, N>& a, const Vec<T, N>& b) {
  using Signed = typename NativeVector<std::make_signed_t<T>, N>::Type;
  Vec<T, N> result;
  result.native = typename Vec<T, N>::Native(Signed(a.native) < Signed(b.native));
  return result;
}

inline std::uint64_t top_bits(const Vec<std::uint8_t, 16>& a) {
  return narrow_cast<unsigned>(__builtin_ia32_pmovmskb128(Vec<char, 16>::Native(a.native)));
}

[[ROUGHLY_AVX2]] inline std::uint64_t top_bits(const Vec<std::uint8_t, 32>& a) {
  return narrow_cast<unsigned>(__builtin_ia32_pmovmskb256(Vec<char, 32>::Native(a.native)));
}
#endif

/// Each byte value, `N` times over.
template <std::size_t N>
alignas(N) inline constexpr auto repeated_bytes = [] {
  std::array<std::uint8_t, 256 * N> bytes{};
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    bytes[at] = narrow_cast<std::uint8_t>(at / N);
  }
  return bytes;
}();

/// Puts a constant in every lane. With AVX2, a kernel that has more constants than registers reads them from
/// a table, because GCC would build each anew from three instructions wherever it is used.
template <class Vector>
ROUGHLY_INLINE Vector constant_lanes(typename Vector::Lane value) {
  if constexpr (std::same_as<Vector, Vec<std::uint8_t, 32>>) {
    return Vector::load(in_register(repeated_bytes<Vector::lanes>.data()) + (Vector::lanes * value));
  } else {
    return Vector(value);
  }
}

template <std::unsigned_integral T, std::size_t N>
ROUGHLY_INLINE Vec<T, N> where_equal(const Vec<T, N>& a, std::type_identity_t<T> constant) {
  return where_equal(a, constant_lanes<Vec<T, N>>(constant));
}

/// Combines all the lanes into one number, by a commutative and associative operation on vectors.
template <std::size_t Distance = 1, class T, std::size_t N, class Combine>
ROUGHLY_INLINE T fold_lanes(const Vec<T, N>& a, [[maybe_unused]] Combine combine) {
  if constexpr (Distance >= N) {
    return a[0];
  } else {
    return fold_lanes<2 * Distance>(combine(a, shuffle<PartnerLane<Distance>>(a, a)), combine);
  }
}

/// Says "yes" where a byte is from `Low` to `High`.
template <std::uint8_t Low, std::uint8_t High, std::size_t N>
ROUGHLY_INLINE Vec<std::uint8_t, N> where_between(const Vec<std::uint8_t, N>& a) {
  static_assert(Low <= High && High - Low < 0xff);
  using Vector = Vec<std::uint8_t, N>;
  // The addition turns `Low` into 0x80, the least signed byte.
  const Vector shifted = Low == 0x80 ? a : a + constant_lanes<Vector>(narrow_cast<std::uint8_t>(0x80 - Low));
  return where_signed_less(shifted, constant_lanes<Vector>(narrow_cast<std::uint8_t>(0x81 + High - Low)));
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
