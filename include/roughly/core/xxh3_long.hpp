#pragma once
// XXH3 of inputs over 240 bytes, from its specification. xxHash fixes its instruction set when it is
// compiled, and with plain -O2 is slower than copying the bytes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/bits.hpp"
#include "roughly/core/dispatch.hpp"
#include "roughly/core/xxh3_parts.hpp"

namespace roughly::detail::xxh3 {

using Sums = std::array<std::uint64_t, 8>;

inline constexpr Sums initial_sums{primes32[2], primes64[0], primes64[1], primes64[2],
                                   primes64[3], primes32[1], primes64[4], primes32[0]};
inline constexpr std::size_t stripe = sizeof(Sums);
inline constexpr std::size_t block = 16 * stripe;
inline constexpr std::size_t shortest_long_input = 241;

/// Adds whole stripes, and scrambles the sums after each whole block.
template <class Isa>
ROUGHLY_INLINE void accumulate(Isa, Sums& sums, std::span<const std::byte> bytes, const std::byte* key) {
  using Words = VecOf<Isa, std::uint64_t>;
  constexpr std::size_t vectors = stripe / sizeof(Words);
  const auto load = [](const std::byte* from, std::size_t i) ROUGHLY_KERNEL {
    return little_endian_lanes(Words::load(from + (i * sizeof(Words))));
  };
  for (std::size_t first = 0; first < bytes.size(); first += block) {
    const std::size_t stripes = least(block, bytes.size() - first) / stripe;
    std::array<Words, vectors> products;
    std::array<Words, vectors> inputs;
    ROUGHLY_UNROLL
    for (std::size_t n = 0; n < stripes; ++n) {
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < vectors; ++i) {
        const Words input = load(&bytes[first + (n * stripe)], i);
        const Words keyed = input ^ load(key + (8 * n), i);
        products[i] = products[i] + multiply_halves(keyed, keyed >> 32);
        inputs[i] = inputs[i] + input;
      }
    }
    ROUGHLY_UNROLL
    for (std::size_t i = 0; i < vectors; ++i) {
      // Each input word is added to its neighbour's sum.
      const Words neighbours = Words::lanes == 1 ? inputs[i ^ (vectors > 1 ? 1 : 0)]
                                                 : shuffle<PartnerLane<1>>(inputs[i], inputs[i]);
      Words sum = Words::load(&sums[i * Words::lanes]) + products[i] + neighbours;
      if (stripes == block / stripe) {
        sum = (sum ^ (sum >> 47) ^ load(key + (8 * stripes), i)) * Words(xxh3::primes32[0]);
      }
      sum.store(&sums[i * Words::lanes]);
    }
  }
}

/// The hash of an input of `size` bytes. `rest` is all that `sums` lack: it starts on a block, and is not
/// empty. A whole stripe can be read up to its end.
template <class Isa>
ROUGHLY_INLINE std::uint64_t finish(Isa isa, Sums sums, std::span<const std::byte> rest, std::uint64_t size,
                                    const std::byte* key) {
  constexpr std::size_t last_stripe_key = 121;
  constexpr std::size_t merging_key = 11;
  accumulate(isa, sums, rest.first((rest.size() - 1) / stripe * stripe), key);
  accumulate(isa, sums, {rest.data() + rest.size() - stripe, stripe}, key + last_stripe_key);
  const auto keyed = [&](std::size_t i) ROUGHLY_KERNEL {
    return sums[i] ^ load_little_endian<std::uint64_t>(key + merging_key + (8 * i));
  };
  std::uint64_t result = size * primes64[0];
  ROUGHLY_UNROLL
  for (std::size_t i = 0; i < stripe / 8; i += 2) {
    result += fold(keyed(i), keyed(i + 1));
  }
  return avalanche(result);
}

/// XXH3_64bits_withSeed.
template <class Byte>
ROUGHLY_OUTLINE std::uint64_t hash_long(std::span<const Byte> input, std::uint64_t input_seed) {
  const auto kernel = []<class Isa>(Isa isa, std::span<const Byte> bytes, std::uint64_t seed,
                                    const Byte* plain) ROUGHLY_KERNEL {
    using Words = VecOf<Isa, std::uint64_t>;
    alignas(Words) std::array<Byte, XXH3_SECRET_DEFAULT_SIZE> key;
    ROUGHLY_UNROLL
    for (std::size_t at = 0; at < XXH3_SECRET_DEFAULT_SIZE; at += sizeof(Words)) {
      // The seed is added to the even words, and taken from the odd ones.
      const Words is_odd = Words() - ((Words::ramp() + Words(at / 8)) & Words(1));
      const Words word = little_endian_lanes(Words::load(plain + at));
      little_endian_lanes(word + ((Words(seed) ^ is_odd) - is_odd)).store(&key[at]);
    }
    return finish(isa, initial_sums, bytes, bytes.size(), key.data());
  };
  return dispatch(kernel, input, input_seed, secret());
}

}  // namespace roughly::detail::xxh3
