#pragma once
// Overloads the operations of vec.hpp that compilers do not turn into the right AVX2 or AVX-512 instruction
// unaided. A 32-byte vector exists only in a kernel for AVX2 or better, and a 64-byte one only in one for
// AVX-512.

#include "roughly/core/simd/vec.hpp"

#if ROUGHLY_X86_KERNELS
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

template <class T, std::size_t N>
concept Avx2Sized = sizeof(T) * N == 32;
template <class T, std::size_t N>
concept Avx512Sized = sizeof(T) * N == 64;

using Words4 = Vec<std::uint64_t, 4>;
using Words8 = Vec<std::uint64_t, 8>;

// These have the bodies of the portable forms, but a compiler picks the shape of a broadcast or a comparison
// by the instruction set of the function that it is written in, before inlining.
#define ROUGHLY_RETARGET(Sized, target)                                        \
  template <class T, std::size_t N>                                            \
    requires Sized<T, N>                                                       \
  [[target]] inline void broadcast(Vec<T, N>& to, T value) {                   \
    to.native = value - typename Vec<T, N>::Native{};                          \
  }                                                                            \
  template <class T, std::size_t N>                                            \
    requires Sized<T, N>                                                       \
  [[target]] inline Vec<T, N> min_of(const Vec<T, N>& a, const Vec<T, N>& b) { \
    const auto left = a.native;                                                \
    const auto right = b.native;                                               \
    Vec<T, N> result;                                                          \
    result.native = left < right ? left : right;                               \
    return result;                                                             \
  }                                                                            \
  template <class T, std::size_t N>                                            \
    requires Sized<T, N>                                                       \
  [[target]] inline Vec<T, N> max_of(const Vec<T, N>& a, const Vec<T, N>& b) { \
    const auto left = a.native;                                                \
    const auto right = b.native;                                               \
    Vec<T, N> result;                                                          \
    result.native = left > right ? left : right;                               \
    return result;                                                             \
  }
ROUGHLY_RETARGET(Avx2Sized, ROUGHLY_AVX2)
ROUGHLY_RETARGET(Avx512Sized, ROUGHLY_AVX512)
#undef ROUGHLY_RETARGET

// The compilers' own builtins stand in for <immintrin.h>, which would add half to the time that a header
// takes to compile. They take vectors of signed lanes.
using Signed4 = NativeVector<long long, 4>::Type;
using Signed8 = NativeVector<long long, 8>::Type;
using Halves8 = NativeVector<int, 8>::Type;
using Halves16 = NativeVector<int, 16>::Type;

// These are the values of the AVX-512 builtins' mask, comparison and rounding arguments.
inline constexpr unsigned char all_lanes = 0xff;
inline constexpr int compare_at_most = 2;
inline constexpr int compare_unequal = 4;
inline constexpr int current_rounding = 4;

[[ROUGHLY_AVX2]] inline Words4 multiply_halves(const Words4& a, const Words4& b) {
  const auto product = __builtin_ia32_pmuludq256(Halves8(a.native), Halves8(b.native));
  return Words4::load(&product);
}

/// Clang makes this a comparison and a blend where the lanes were integers before.
[[ROUGHLY_AVX2]] inline Vec<double, 4> min_of(const Vec<double, 4>& a, const Vec<double, 4>& b) {
  Vec<double, 4> result;
  result.native = __builtin_ia32_minpd256(a.native, b.native);
  return result;
}

/// One multiplication of 32-bit lanes gives both of the crossed products, as far as they count.
template <std::uint64_t Factor>
[[ROUGHLY_AVX2]] inline Words4 multiply_by(const Words4& a) {
  const auto crossed = as_lanes_of<std::uint64_t>(as_lanes_of<std::uint32_t>(a) *
                                                  as_lanes_of<std::uint32_t>(Words4(std::rotl(Factor, 32))));
  return (multiply_halves(a, Words4(Factor)) + (crossed & Words4(~low_half))) + (crossed << 32);
}

[[ROUGHLY_AVX2]] inline Words4 shift_if_in_word(const Words4& bits, const Words4& shift) {
  const auto bit = __builtin_ia32_psllv4di(Signed4(bits.native), Signed4(shift.native));
  return Words4::load(&bit);
}

[[ROUGHLY_AVX2]] inline Words4 moved_by(const Words4& bits, const Words4& places) {
  const auto moved = __builtin_ia32_psllv4di(Signed4(bits.native), Signed4(places.native)) |
                     __builtin_ia32_psrlv4di(Signed4(bits.native), Signed4(-places.native));
  return Words4::load(&moved);
}

[[ROUGHLY_AVX512]] inline Words8 moved_by(const Words8& bits, const Words8& places) {
  const auto back = Signed8(-places.native);
#if defined(__clang__)
  const auto right = __builtin_ia32_psrlv8di(Signed8(bits.native), back);
  const auto moved = __builtin_ia32_psllv8di(Signed8(bits.native), Signed8(places.native)) | right;
#else
  const auto right = __builtin_ia32_psrlv8di_mask(Signed8(bits.native), back, Signed8{}, all_lanes);
  const auto moved =
      __builtin_ia32_psllv8di_mask(Signed8(bits.native), Signed8(places.native), Signed8{}, all_lanes) |
      right;
#endif
  return Words8::load(&moved);
}

[[ROUGHLY_AVX512]] inline Words8 shift_if_in_word(const Words8& bits, const Words8& shift) {
#if defined(__clang__)
  const auto bit = __builtin_ia32_psllv8di(Signed8(bits.native), Signed8(shift.native));
#else
  const auto bit =
      __builtin_ia32_psllv8di_mask(Signed8(bits.native), Signed8(shift.native), Signed8{}, all_lanes);
#endif
  return Words8::load(&bit);
}

// Clang names these builtins otherwise, and does well enough with the portable forms.
#if !defined(__clang__)
[[ROUGHLY_AVX512]] inline Words8 multiply_halves(const Words8& a, const Words8& b) {
  const auto product =
      __builtin_ia32_pmuludq512_mask(Halves16(a.native), Halves16(b.native), Signed8{}, all_lanes);
  return Words8::load(&product);
}

[[ROUGHLY_AVX512]] inline Words8 single_bit(const Words8& number) {
  const auto bit = __builtin_ia32_prolvq512_mask(Signed8{} + 1, Signed8(number.native), Signed8{}, all_lanes);
  return Words8::load(&bit);
}

[[ROUGHLY_AVX2]] inline void load_widened(Words4& to, const std::uint32_t* from) {
  const auto wide = __builtin_ia32_pmovzxdq256(Vec<int, 4>::load(from).native);
  to = Words4::load(&wide);
}

[[ROUGHLY_AVX512]] inline void load_widened(Words8& to, const std::uint32_t* from) {
  const auto wide = __builtin_ia32_pmovzxdq512_mask(Vec<int, 8>::load(from).native, Signed8{}, all_lanes);
  to = Words8::load(&wide);
}
#endif

[[ROUGHLY_AVX2]] inline void load_first(Words4& to, const void* from, std::size_t count) {
  const auto wanted = Signed4(Words4::ramp().native) < Signed4(Words4(count).native);
  const Signed4 loaded = __builtin_ia32_maskloadq256(static_cast<const Signed4*>(from), Signed4(wanted));
  to.native = wanted ? Words4::Native(loaded) : to.native;
}

[[ROUGHLY_AVX512]] inline void load_first(Words8& to, const void* from, std::size_t count) {
  ROUGHLY_ASSERT(count < 64);
  const auto wanted = narrow_cast<unsigned char>((std::uint64_t{1} << count) - 1);
  to.native = Words8::Native(
      __builtin_ia32_loaddqudi512_mask(static_cast<const long long*>(from), Signed8(to.native), wanted));
}

template <class T, std::size_t N>
  requires Avx2Sized<T, N>
[[ROUGHLY_AVX2]] inline std::uint8_t any_bits(const Vec<T, N>& a) {
  return __builtin_ia32_ptestz256(Signed4(a.native), Signed4(a.native)) == 0 ? 1 : 0;
}

[[ROUGHLY_AVX512]] inline std::uint8_t any_bits(const Words8& a) {
  return __builtin_ia32_ucmpq512_mask(Signed8(a.native), Signed8{}, compare_unequal, all_lanes);
}

template <class T, std::size_t N>
  requires Avx2Sized<T, N>
[[ROUGHLY_AVX2]] inline std::uint8_t any_missing(const Vec<T, N>& wanted, const Vec<T, N>& present) {
  return __builtin_ia32_ptestc256(Signed4(present.native), Signed4(wanted.native)) == 0 ? 1 : 0;
}

[[ROUGHLY_AVX2]] inline std::uint64_t lanes_at_most(const Vec<std::uint32_t, 8>& a,
                                                    const Vec<std::uint32_t, 8>& b) {
  return narrow_cast<unsigned>(__builtin_ia32_movmskps256(Vec<float, 8>::Native(a.native <= b.native)));
}

template <class T>
  requires Avx2Sized<T, 4>
[[ROUGHLY_AVX2]] inline std::uint64_t lanes_at_most(const Vec<T, 4>& a, const Vec<T, 4>& b) {
  return narrow_cast<unsigned>(__builtin_ia32_movmskpd256(Vec<double, 4>::Native(a.native <= b.native)));
}

[[ROUGHLY_AVX512]] inline std::uint64_t lanes_at_most(const Vec<double, 8>& a, const Vec<double, 8>& b) {
  return __builtin_ia32_cmppd512_mask(a.native, b.native, compare_at_most, all_lanes, current_rounding);
}

[[ROUGHLY_AVX512]] inline std::uint64_t lanes_at_most(const Words8& a, const Words8& b) {
  return __builtin_ia32_ucmpq512_mask(Signed8(a.native), Signed8(b.native), compare_at_most, all_lanes);
}

/// For each subset of four 64-bit lanes, given as a mask, this is the order of the 32-bit halves that moves
/// the subset to the front.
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
  const auto packed =
      __builtin_ia32_permvarsi256(Halves8(a.native), Vec<int, 8>::load(&packing_orders[kept]).native);
  Words4::load(&packed).store(out);
  return static_cast<std::size_t>(std::popcount(kept));
}

[[ROUGHLY_AVX512]] inline std::size_t keep_at_most(const Words8& a, std::uint64_t limit, std::uint64_t* out) {
  const auto kept = narrow_cast<unsigned char>(lanes_at_most(a, Words8(limit)));
  const auto packed = __builtin_ia32_compressdi512_mask(Signed8(a.native), Signed8(a.native), kept);
  Words8::load(&packed).store(out);
  return static_cast<std::size_t>(std::popcount(kept));
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
#endif
