#pragma once
// Defines Vec, a vector of N numbers called lanes, and the portable form of every operation on it. With one
// lane it is a plain number, which is how the same kernels run where there are no vector types. vec_x86.hpp
// and vec_neon.hpp overload a few of the operations with better instructions.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/byte_order.hpp"
#include "roughly/core/base/platform.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Names the compiler's own vector type.
template <class T, std::size_t N>
struct NativeVector {
#if ROUGHLY_VECTOR_TYPES
  using Type [[gnu::vector_size(sizeof(T) * N)]] = T;

  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    Type value;
  };
#endif
};

template <class T>
struct NativeVector<T, 1> {
  using Type = T;
};

/// N numbers of type T. The operators work on each lane separately, and a new vector is all zeros.
template <class T, std::size_t N>
struct Vec {
  using Lane = T;
  using Native = typename NativeVector<T, N>::Type;
  static constexpr std::size_t lanes = N;

  Native native{};

  Vec() = default;
  /// Puts `value` in every lane.
  ROUGHLY_INLINE explicit Vec(T value) { broadcast(*this, value); }

  // This must not be defaulted. A type that is not trivially copyable is passed in memory under every
  // instruction set, so functions compiled for different ones agree on how to return it. Inlining removes the
  // copies.
  ROUGHLY_INLINE Vec(const Vec& other) : native(other.native) {}  // NOLINT(modernize-use-equals-default)
  Vec& operator=(const Vec&) = default;
  ~Vec() = default;

  /// Reads N lanes from an address of any alignment. A memcpy would make GCC keep the vector on the stack.
  ROUGHLY_INLINE static Vec load(const void* from) {
    Vec result;
    if constexpr (N == 1) {
      std::memcpy(&result.native, from, sizeof(Native));
    } else {
      result.native = static_cast<const typename NativeVector<T, N>::Unaligned*>(from)->value;
    }
    return result;
  }

  /// Writes the N lanes to an address of any alignment.
  ROUGHLY_INLINE void store(void* to) const {
    if constexpr (N == 1) {
      std::memcpy(to, &native, sizeof(Native));
    } else {
      static_cast<typename NativeVector<T, N>::Unaligned*>(to)->value = native;
    }
  }

  /// Returns the vector whose lanes are 0, `Step`, 2 * `Step` and so on.
  template <T Step = 1>
  ROUGHLY_INLINE static Vec ramp() {
    return load(ramp_values<Step>.data());
  }

  ROUGHLY_INLINE T operator[](std::size_t lane) const {
    if constexpr (N == 1) {
      return native;
    } else {
      return native[lane];
    }
  }

#define ROUGHLY_LANEWISE(op, Right, right)                              \
  ROUGHLY_INLINE friend Vec operator op(const Vec& a, const Right& b) { \
    Vec result;                                                         \
    result.native = static_cast<Native>(a.native op(right));            \
    return result;                                                      \
  }
  ROUGHLY_LANEWISE(+, Vec, b.native)
  ROUGHLY_LANEWISE(-, Vec, b.native)
  ROUGHLY_LANEWISE(*, Vec, b.native)
  ROUGHLY_LANEWISE(&, Vec, b.native)
  ROUGHLY_LANEWISE(|, Vec, b.native)
  ROUGHLY_LANEWISE(^, Vec, b.native)
  ROUGHLY_LANEWISE(<<, Vec, b.native)
  ROUGHLY_LANEWISE(>>, Vec, b.native)
  ROUGHLY_LANEWISE(<<, int, b)
  ROUGHLY_LANEWISE(>>, int, b)
#undef ROUGHLY_LANEWISE

  ROUGHLY_INLINE Vec operator~() const {
    Vec result;
    result.native = static_cast<Native>(~native);
    return result;
  }

 private:
  template <T Step>
  static constexpr std::array<T, N> ramp_values = [] {
    std::array<T, N> values{};
    for (std::size_t lane = 0; lane < N; ++lane) {
      values[lane] = narrow_cast<T>(lane * Step);
    }
    return values;
  }();
};

/// Puts `value` in every lane of `to`.
template <class T, std::size_t N>
ROUGHLY_INLINE void broadcast(Vec<T, N>& to, T value) {
  to.native = static_cast<typename Vec<T, N>::Native>(value - typename Vec<T, N>::Native{});
}

/// Loads the first `count` lanes, or all N if `count` is larger, and leaves the other lanes as they are. It
/// reads no memory beyond them. `count` must be below 64.
template <std::size_t N>
ROUGHLY_INLINE void load_first(Vec<std::uint64_t, N>& to, const void* from, std::size_t count) {
  ROUGHLY_ASSERT(count < 64);
  std::array<std::uint64_t, N> words;
  to.store(words.data());
  for (std::size_t lane = 0; lane < N && lane < count; ++lane) {
    std::memcpy(&words[lane], static_cast<const std::byte*>(from) + (lane * sizeof words[0]),
                sizeof words[0]);
  }
  to = Vec<std::uint64_t, N>::load(words.data());
}

/// Loads N 32-bit numbers into 64-bit lanes.
template <std::size_t N>
ROUGHLY_INLINE void load_widened(Vec<std::uint64_t, N>& to, const std::uint32_t* from) {
  std::array<std::uint64_t, N> wide{};
  for (std::size_t lane = 0; lane < N; ++lane) {
    wide[lane] = from[lane];
  }
  to = Vec<std::uint64_t, N>::load(wide.data());
}

/// Converts each lane between the machine's byte order and little-endian.
template <class T, std::size_t N>
ROUGHLY_INLINE Vec<T, N> little_endian_lanes(const Vec<T, N>& a) {
  if constexpr (little_endian) {
    return a;
  } else {
    std::array<T, N> swapped{};
    for (std::size_t lane = 0; lane < N; ++lane) {
      swapped[lane] = to_little_endian(a[lane]);
    }
    return Vec<T, N>::load(swapped.data());
  }
}

template <class T, std::size_t N>
ROUGHLY_INLINE Vec<T, N> min_of(const Vec<T, N>& a, const Vec<T, N>& b) {
  Vec<T, N> result;
  result.native = a.native < b.native ? a.native : b.native;
  return result;
}

template <class T, std::size_t N>
ROUGHLY_INLINE Vec<T, N> max_of(const Vec<T, N>& a, const Vec<T, N>& b) {
  Vec<T, N> result;
  result.native = a.native > b.native ? a.native : b.native;
  return result;
}

/// Multiplies the low 32 bits of each lane of `a` by those of `b`, giving 64 bits.
template <std::size_t N>
ROUGHLY_INLINE Vec<std::uint64_t, N> multiply_halves(const Vec<std::uint64_t, N>& a,
                                                     const Vec<std::uint64_t, N>& b) {
  const Vec<std::uint64_t, N> mask(low_half);
  return (a & mask) * (b & mask);
}

/// Adds lane by lane, and gives the largest T where the sum would overflow.
template <class T, std::size_t N>
ROUGHLY_INLINE Vec<T, N> saturating_add(const Vec<T, N>& a, const Vec<T, N>& b) {
  return a + min_of(b, ~a);
}

/// Returns `1 << (number % 64)` in each lane.
template <std::size_t N>
ROUGHLY_INLINE Vec<std::uint64_t, N> single_bit(const Vec<std::uint64_t, N>& number) {
  return Vec<std::uint64_t, N>(1) << (number & Vec<std::uint64_t, N>(63));
}

/// Returns `bits << shift` in each lane, or 0 where `shift` is from 64 to 127. It must not be more.
template <std::size_t N>
ROUGHLY_INLINE Vec<std::uint64_t, N> shift_if_in_word(const Vec<std::uint64_t, N>& bits,
                                                      const Vec<std::uint64_t, N>& shift) {
  return (bits & ((shift >> 6) - Vec<std::uint64_t, N>(1))) << (shift & Vec<std::uint64_t, N>(63));
}

/// Returns `bits` moved left by a signed number of places in each lane, or right if that is negative. From 64
/// places on, nothing is left.
template <std::size_t N>
ROUGHLY_INLINE Vec<std::uint64_t, N> moved_by(const Vec<std::uint64_t, N>& bits,
                                              const Vec<std::uint64_t, N>& places) {
  using Words = Vec<std::uint64_t, N>;
  const auto unless_beyond = [](const Words& distance)
                                 ROUGHLY_KERNEL { return min_of(distance >> 6, Words(1)) - Words(1); };
  const Words back = Words() - places;
  return ((bits << (places & Words(63))) & unless_beyond(places)) |
         ((bits >> (back & Words(63))) & unless_beyond(back));
}

/// Returns the same bytes as lanes of another type.
template <class To, class T, std::size_t N>
ROUGHLY_INLINE auto as_lanes_of(const Vec<T, N>& a) {
  return Vec<To, N * sizeof(T) / sizeof(To)>::load(&a.native);
}

/// Takes the lower of the two in each half of each lane. Only AVX-512 has a minimum of whole words, so this
/// is quicker where it will do as well.
template <std::size_t N>
ROUGHLY_INLINE Vec<std::uint64_t, N> min_of_halves(const Vec<std::uint64_t, N>& a,
                                                   const Vec<std::uint64_t, N>& b) {
  static_assert(N > 1, "a plain word is quicker as a whole");
  return as_lanes_of<std::uint64_t>(min_of(as_lanes_of<std::uint32_t>(a), as_lanes_of<std::uint32_t>(b)));
}

template <class T, std::size_t N>
ROUGHLY_INLINE T sum_of_lanes(const Vec<T, N>& a) {
  T sum = 0;
  ROUGHLY_UNROLL
  for (std::size_t lane = 0; lane < N; ++lane) {
    sum += a[lane];
  }
  return sum;
}

/// Returns zero if every lane is zero, and some other number if not.
template <class T, std::size_t N>
ROUGHLY_INLINE std::uint8_t any_bits(const Vec<T, N>& a) {
  T any = 0;
  ROUGHLY_UNROLL
  for (std::size_t lane = 0; lane < N; ++lane) {
    any |= a[lane];
  }
  return any == 0 ? 0 : 1;
}

/// Returns zero if `present` has every bit of `wanted`, and some other number if not.
template <class T, std::size_t N>
ROUGHLY_INLINE std::uint8_t any_missing(const Vec<T, N>& wanted, const Vec<T, N>& present) {
  return any_bits(wanted & ~present);
}

/// Returns a mask in which bit i is set if lane i of `a` is at most lane i of `b`.
template <class T, std::size_t N>
ROUGHLY_INLINE std::uint64_t lanes_at_most(const Vec<T, N>& a, const Vec<T, N>& b) {
  std::uint64_t mask = 0;
  ROUGHLY_UNROLL
  for (std::size_t lane = 0; lane < N; ++lane) {
    mask |= std::uint64_t{a[lane] <= b[lane]} << lane;
  }
  return mask;
}

/// Counts the bits of a mask from `lanes_at_most`. A mask of one or two lanes is counted by arithmetic,
/// because the CPU may then have no instruction for it.
template <class Vector>
ROUGHLY_INLINE int count_lanes(std::uint64_t mask) {
  return Vector::lanes <= 2 ? narrow_cast<int>(mask - (mask >> 1)) : std::popcount(mask);
}

/// Writes the lanes that are at most `limit` to `out`, which has room for all N, and returns their number.
template <std::size_t N>
ROUGHLY_INLINE std::size_t keep_at_most(const Vec<std::uint64_t, N>& a, std::uint64_t limit,
                                        std::uint64_t* out) {
  std::size_t kept = 0;
  ROUGHLY_UNROLL
  for (std::size_t lane = 0; lane < N; ++lane) {
    out[kept] = a[lane];
    kept += a[lane] <= limit ? 1U : 0U;
  }
  return kept;
}

template <class Choice, class T, std::size_t N, std::size_t... Lanes>
ROUGHLY_INLINE Vec<T, N> shuffle(const Vec<T, N>& a, const Vec<T, N>& b, std::index_sequence<Lanes...>) {
  Vec<T, N> result;
  if constexpr (N == 1) {
    result = Choice{}(0) == 0 ? a : b;
  } else {
#if ROUGHLY_VECTOR_TYPES && defined(__clang__)
    result.native = __builtin_shufflevector(a.native, b.native, Choice{}(Lanes)...);
#elif ROUGHLY_VECTOR_TYPES
    // GCC has clang's builtin only from version 12. Its own takes a vector of integers as wide as the lanes.
    using Indices = decltype(a.native < b.native);
    using Index = std::remove_cvref_t<decltype(Indices{}[0])>;
    result.native = __builtin_shuffle(a.native, b.native, Indices{static_cast<Index>(Choice{}(Lanes))...});
#endif
  }
  return result;
}

/// Picks lanes from two vectors. With the lanes of `a` numbered from 0 and those of `b` from N, lane i of the
/// result is number `Choice{}(i)`.
template <class Choice, class T, std::size_t N>
ROUGHLY_INLINE Vec<T, N> shuffle(const Vec<T, N>& a, const Vec<T, N>& b) {
  return shuffle<Choice>(a, b, std::make_index_sequence<N>{});
}

/// Lane i of the result is lane `from[i] % N` of `a`.
template <std::size_t N>
ROUGHLY_INLINE Vec<std::uint64_t, N> permute(const Vec<std::uint64_t, N>& a,
                                             [[maybe_unused]] const Vec<std::uint64_t, N>& from) {
  Vec<std::uint64_t, N> result;
  if constexpr (N == 1) {
    result = a;
  } else {
#if ROUGHLY_VECTOR_TYPES && defined(__clang__)
    ROUGHLY_UNROLL
    for (std::size_t lane = 0; lane < N; ++lane) {
      result.native[lane] = a.native[from.native[lane] % N];
    }
#elif ROUGHLY_VECTOR_TYPES
    result.native = __builtin_shuffle(a.native, from.native);
#endif
  }
  return result;
}

/// A choice for `shuffle` that swaps each lane with the one whose number differs in the bits of `Mask`.
template <std::size_t Mask>
struct PartnerLane {
  constexpr std::size_t operator()(std::size_t lane) const { return lane ^ Mask; }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
