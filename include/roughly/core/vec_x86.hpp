#pragma once
// The operations of vec.hpp that compilers do not turn into the right AVX2 or AVX-512 instruction unaided.
// A 32-byte vector exists only in a kernel for AVX2 or better, and a 64-byte one only in one for AVX-512.

#include "roughly/core/vec.hpp"

#if ROUGHLY_X86_KERNELS
#include <immintrin.h>

#include <bit>
#include <cstddef>
#include <cstdint>

namespace roughly::detail {

template <class T, std::size_t N>
concept Avx2Sized = sizeof(T) * N == 32;
template <class T, std::size_t N>
concept Avx512Sized = sizeof(T) * N == 64;

using Words4 = Vec<std::uint64_t, 4>;
using Words8 = Vec<std::uint64_t, 8>;

// These have the bodies of the portable forms, but a compiler picks the shape of a broadcast or a comparison
// by the instruction set of the function that it is written in, before inlining.
#define ROUGHLY_RETARGET(Sized, target)                                       \
  template <class T, std::size_t N>                                           \
    requires Sized<T, N>                                                      \
  [[target]] inline void broadcast(Vec<T, N>& to, T value) {                  \
    to.native = value - typename Vec<T, N>::Native{};                         \
  }                                                                           \
  template <class T, std::size_t N>                                           \
    requires Sized<T, N>                                                      \
  [[target]] inline Vec<T, N> least(const Vec<T, N>& a, const Vec<T, N>& b) { \
    const auto left = a.native;                                               \
    const auto right = b.native;                                              \
    Vec<T, N> result;                                                         \
    result.native = left < right ? left : right;                              \
    return result;                                                            \
  }                                                                           \
  template <class T, std::size_t N>                                           \
    requires Sized<T, N>                                                      \
  [[target]] inline Vec<T, N> most(const Vec<T, N>& a, const Vec<T, N>& b) {  \
    const auto left = a.native;                                               \
    const auto right = b.native;                                              \
    Vec<T, N> result;                                                         \
    result.native = left > right ? left : right;                              \
    return result;                                                            \
  }
ROUGHLY_RETARGET(Avx2Sized, ROUGHLY_AVX2)
ROUGHLY_RETARGET(Avx512Sized, ROUGHLY_AVX512)
#undef ROUGHLY_RETARGET

template <class Vector>
[[ROUGHLY_AVX2]] inline __m256i ymm(const Vector& a) {
  return reinterpret_cast<__m256i>(a.native);
}

template <class Vector>
[[ROUGHLY_AVX512]] inline __m512i zmm(const Vector& a) {
  return reinterpret_cast<__m512i>(a.native);
}

// The unmasked forms of many AVX-512 intrinsics draw a false -Wmaybe-uninitialized from GCC 12.
inline constexpr __mmask8 all_lanes = 0xff;

[[ROUGHLY_AVX2]] inline Words4 multiply_halves(const Words4& a, const Words4& b) {
  const __m256i product = _mm256_mul_epu32(ymm(a), ymm(b));
  return Words4::load(&product);
}

[[ROUGHLY_AVX512]] inline Words8 multiply_halves(const Words8& a, const Words8& b) {
  const __m512i product = _mm512_maskz_mul_epu32(all_lanes, zmm(a), zmm(b));
  return Words8::load(&product);
}

[[ROUGHLY_AVX512]] inline Words8 single_bit(const Words8& number) {
  const __m512i bit = _mm512_maskz_rolv_epi64(all_lanes, _mm512_set1_epi64(1), zmm(number));
  return Words8::load(&bit);
}

[[ROUGHLY_AVX2]] inline void load_widened(Words4& to, const std::uint32_t* from) {
  const __m256i wide = _mm256_cvtepu32_epi64(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  to = Words4::load(&wide);
}

[[ROUGHLY_AVX512]] inline void load_widened(Words8& to, const std::uint32_t* from) {
  const __m512i wide = _mm512_maskz_cvtepu32_epi64(all_lanes, ymm(Words4::load(from)));
  to = Words8::load(&wide);
}

template <class T, std::size_t N>
  requires Avx2Sized<T, N>
[[ROUGHLY_AVX2]] inline bool all_zero(const Vec<T, N>& a) {
  return _mm256_testz_si256(ymm(a), ymm(a)) != 0;
}

template <class T, std::size_t N>
  requires Avx512Sized<T, N>
[[ROUGHLY_AVX512]] inline bool all_zero(const Vec<T, N>& a) {
  return _mm512_test_epi32_mask(zmm(a), zmm(a)) == 0;
}

[[ROUGHLY_AVX2]] inline std::uint64_t lanes_at_most(const Vec<double, 4>& a, const Vec<double, 4>& b) {
  return static_cast<unsigned>(_mm256_movemask_pd(_mm256_cmp_pd(a.native, b.native, _CMP_LE_OQ)));
}

[[ROUGHLY_AVX512]] inline std::uint64_t lanes_at_most(const Vec<double, 8>& a, const Vec<double, 8>& b) {
  return _mm512_cmp_pd_mask(a.native, b.native, _CMP_LE_OQ);
}

[[ROUGHLY_AVX2]] inline std::uint64_t lanes_at_most(const Words4& a, const Words4& b) {
  const Words4 sign(std::uint64_t{1} << 63);  // AVX2 compares only signed words.
  const __m256i above = _mm256_cmpgt_epi64(ymm(a ^ sign), ymm(b ^ sign));
  return static_cast<unsigned>(_mm256_movemask_pd(_mm256_castsi256_pd(above))) ^ 0xfU;
}

[[ROUGHLY_AVX512]] inline std::uint64_t lanes_at_most(const Words8& a, const Words8& b) {
  return _mm512_cmple_epu64_mask(zmm(a), zmm(b));
}

/// For each set of four words, the order of 32-bit lanes that moves them to the front.
inline constexpr auto packing_orders = [] {
  std::array<std::array<std::uint32_t, 8>, 16> orders{};
  for (std::uint32_t set = 0; set < orders.size(); ++set) {
    std::size_t next = 0;
    for (std::uint32_t lane = 0; lane < 8; ++lane) {
      if (((set >> (lane / 2)) & 1) != 0) {
        orders[set][next++] = lane;
      }
    }
  }
  return orders;
}();

[[ROUGHLY_AVX2]] inline std::size_t keep_at_most(const Words4& a, std::uint64_t limit, std::uint64_t* out) {
  const std::uint64_t kept = lanes_at_most(a, Words4(limit));
  const __m256i packed = _mm256_permutevar8x32_epi32(ymm(a), ymm(Words4::load(&packing_orders[kept])));
  Words4::load(&packed).store(out);
  return static_cast<std::size_t>(std::popcount(kept));
}

[[ROUGHLY_AVX512]] inline std::size_t keep_at_most(const Words8& a, std::uint64_t limit, std::uint64_t* out) {
  const std::uint64_t kept = lanes_at_most(a, Words8(limit));
  _mm512_storeu_si512(out, _mm512_mask_compress_epi64(zmm(a), static_cast<__mmask8>(kept), zmm(a)));
  return static_cast<std::size_t>(std::popcount(kept));
}

}  // namespace roughly::detail
#endif
