#pragma once
// XXH3 over a saved image, piece by piece.
//
// xxHash fixes its instruction set when it is compiled, and with plain -O2 is slower than copying the bytes.
// So its loop for long inputs is written here as a kernel, from the XXH3 specification. The result is
// XXH3_64bits.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "roughly/core/bits.hpp"
#include "roughly/core/dispatch.hpp"
#include "roughly/core/xxh3_parts.hpp"
#include "roughly/core/xxhash.hpp"

namespace roughly::detail {

inline constexpr std::size_t checksum_size = sizeof(std::uint64_t);

/// A template only so that those who never save do not compile it.
template <class Byte = std::byte>
class Checksum {
 public:
  Checksum() {}  // NOLINT(modernize-use-equals-default): the buffer is filled as it is used.

  void add(std::span<const Byte> bytes) {
    size_ += bytes.size();
    const std::size_t taken = least(bytes.size(), block - pending_);
    std::copy_n(bytes.data(), taken, buffer_.data() + stripe + pending_);
    pending_ += taken;
    bytes = bytes.subspan(taken);
    if (bytes.empty()) {
      return;
    }
    // The last block is treated differently, so one is consumed only when more bytes follow it.
    const std::size_t whole = (bytes.size() - 1) / block * block;
    accumulate(sums_, std::span(buffer_).subspan(stripe), 0);
    accumulate(sums_, bytes.first(whole), 0);
    std::memcpy(buffer_.data(), whole == 0 ? &buffer_[block] : &bytes[whole - stripe], stripe);
    pending_ = bytes.size() - whole;
    std::memcpy(&buffer_[stripe], &bytes[whole], pending_);
  }

  [[nodiscard]] std::uint64_t value() const {
    if (size_ <= block) {
      return XXH3_64bits(&buffer_[stripe], pending_);
    }
    constexpr std::size_t last_stripe_secret = 121;
    constexpr std::size_t merging_secret = 11;
    Sums sums = sums_;
    accumulate(sums, std::span(buffer_).subspan(stripe, (pending_ - 1) / stripe * stripe), 0);
    accumulate(sums, std::span(buffer_).subspan(pending_, stripe), last_stripe_secret);
    std::uint64_t result = size_ * xxh3::primes64[0];
    for (std::size_t i = 0; i < sums.size(); i += 2) {
      result += xxh3::fold(sums[i] ^ xxh3::secret_word(merging_secret + (8 * i)),
                           sums[i + 1] ^ xxh3::secret_word(merging_secret + (8 * i) + 8));
    }
    return xxh3::avalanche(result);
  }

 private:
  using Sums = std::array<std::uint64_t, 8>;
  static constexpr std::size_t stripe = sizeof(Sums);
  static constexpr std::size_t block = 16 * stripe;

  /// Adds whole stripes, and scrambles the sums after each whole block.
  static void accumulate(Sums& sums, std::span<const Byte> bytes, std::size_t secret_offset) {
    dispatch([&sums, bytes, secret = xxh3::secret() + secret_offset]<class Isa>(Isa) ROUGHLY_KERNEL {
      using Words = VecOf<Isa, std::uint64_t>;
      constexpr std::size_t vectors = stripe / sizeof(Words);
      const auto load = [](const Byte* from, std::size_t i) ROUGHLY_KERNEL {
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
            const Words keyed = input ^ load(secret + (8 * n), i);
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
            sum = (sum ^ (sum >> 47) ^ load(secret + (8 * stripes), i)) * Words(xxh3::primes32[0]);
          }
          sum.store(&sums[i * Words::lanes]);
        }
      }
    });
  }

  Sums sums_{xxh3::primes32[2], xxh3::primes64[0], xxh3::primes64[1], xxh3::primes64[2],
             xxh3::primes64[3], xxh3::primes32[1], xxh3::primes64[4], xxh3::primes32[0]};
  std::uint64_t size_ = 0;
  std::size_t pending_ = 0;
  std::array<Byte, stripe + block> buffer_;  ///< The last stripe that was consumed, then the pending bytes.
};

template <class Byte = std::byte>
std::uint64_t checksum_of(std::span<const std::type_identity_t<Byte>> bytes) {
  Checksum<Byte> checksum;
  checksum.add(bytes);
  return checksum.value();
}

/// Cuts `bytes` into pieces that are still in the cache when they are summed after being copied.
template <class Byte, class Visit>
void for_each_piece(std::span<Byte> bytes, Visit visit) {
  constexpr std::size_t piece_size = std::size_t{128} << 10;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    visit(bytes.subspan(at, least(piece_size, bytes.size() - at)));
  }
}

}  // namespace roughly::detail
