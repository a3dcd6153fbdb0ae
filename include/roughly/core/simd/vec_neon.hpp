#pragma once
// Overloads the operations of vec.hpp that compilers do not turn into the right NEON instructions unaided.

#include "roughly/core/simd/vec.hpp"

#if ROUGHLY_VECTOR_TYPES && defined(__ARM_NEON)
#include <arm_neon.h>

#include <cstddef>
#include <cstdint>

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

ROUGHLY_INLINE Vec<std::uint64_t, 2> multiply_halves(const Vec<std::uint64_t, 2>& a,
                                                     const Vec<std::uint64_t, 2>& b) {
  const uint64x2_t product = vmull_u32(vmovn_u64(uint64x2_t(a.native)), vmovn_u64(uint64x2_t(b.native)));
  return Vec<std::uint64_t, 2>::load(&product);
}

/// NEON cannot multiply 64-bit lanes. Mixing each in a plain register moves it there once, and not twice.
ROUGHLY_INLINE Vec<std::uint64_t, 2> mix(const Vec<std::uint64_t, 2>& words) {
  Vec<std::uint64_t, 2> mixed;
  mixed.native = Vec<std::uint64_t, 2>::Native{mix(words[0]), mix(words[1])};
  return mixed;
}

#if defined(__aarch64__)
/// The larger of each two neighbours brings the whole vector into one word.
template <class T, std::size_t N>
  requires(sizeof(T) * N == sizeof(uint32x4_t))
ROUGHLY_INLINE std::uint8_t any_bits(const Vec<T, N>& a) {
  const auto halves = uint32x4_t(a.native);
  return vgetq_lane_u64(vreinterpretq_u64_u32(vpmaxq_u32(halves, halves)), 0) == 0 ? 0 : 1;
}

/// This differs from the portable form only for NaN and for zeros of both signs, which no kernel compares.
ROUGHLY_INLINE Vec<double, 2> min_of(const Vec<double, 2>& a, const Vec<double, 2>& b) {
  const float64x2_t lower = vminq_f64(float64x2_t(a.native), float64x2_t(b.native));
  return Vec<double, 2>::load(&lower);
}
#endif

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
#endif
