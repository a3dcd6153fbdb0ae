#pragma once
// What a MinHashIndex keeps of a signature: 32 bits of each slot, which two different slots share about once
// in 2^32. Only an empty signature has zeros.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/compare.hpp"
#include "roughly/core/simd/dispatch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

using Fingerprints = std::span<const std::uint32_t>;

/// Counts the slots in which two signatures have the same fingerprint.
template <class Isa>
ROUGHLY_INLINE std::uint32_t count_agreeing(Isa, Fingerprints a, Fingerprints b) {
  ROUGHLY_ASSERT(a.size() == b.size());
  using Halves = Comparable<Isa, std::uint32_t>;
  constexpr std::size_t step = 4 * Halves::lanes;
  const auto equal = [&](std::size_t at)
                         ROUGHLY_KERNEL { return where_equal(Halves::load(&a[at]), Halves::load(&b[at])); };
  // A lane that says "yes" is -1.
  Halves counts;
  std::size_t at = 0;
  for (; at + step <= a.size(); at += step) {
    counts = counts - ((equal(at) + equal(at + Halves::lanes)) +
                       (equal(at + (2 * Halves::lanes)) + equal(at + (3 * Halves::lanes))));
  }
  for (; at + Halves::lanes <= a.size(); at += Halves::lanes) {
    counts = counts - equal(at);
  }
  std::uint32_t count =
      fold_lanes(counts, [](const Halves& x, const Halves& y) ROUGHLY_KERNEL { return x + y; });
  for (; at < a.size(); ++at) {
    count += a[at] == b[at] ? 1U : 0U;
  }
  return count;
}

/// The estimated similarity of two signatures that agree in so many of their slots. It passes through memory
/// so that x87 rounds it as every other processor does.
inline double similarity_of(std::uint32_t agreeing, std::uint32_t slots) {
  const volatile double similarity = static_cast<double>(agreeing) / slots;
  return similarity;
}

/// The fewest slots in which two signatures must agree to reach a threshold from 0 to 1.
inline std::uint32_t least_agreeing(double threshold, std::uint32_t slots) {
  const auto rounded_down = static_cast<std::uint32_t>(threshold * slots);
  return rounded_down + (similarity_of(rounded_down, slots) < threshold ? 1 : 0);
}

/// Whether these are the fingerprints of an empty set.
inline bool is_empty(Fingerprints signature) { return signature[0] == 0; }

/// The fingerprints of one MinHash, on the stack for the usual sizes.
class FingerprintBuffer {
 public:
  /// `slots` are `size` slots, or none for an empty MinHash.
  FingerprintBuffer(std::span<const std::uint64_t> slots, std::size_t size) : size_(size) {
    if (size > usual_.size()) {
      large_.resize(size);
    }
    std::uint32_t* const out = large_.empty() ? usual_.data() : large_.data();
    if (slots.empty()) {
      std::fill_n(out, size, 0);
    }
    dispatch([=](auto) ROUGHLY_KERNEL {
      generate_each(std::span(out, slots.size()), [=](std::size_t i) ROUGHLY_KERNEL {
        return max_of(narrow_cast<std::uint32_t>(slots[i] ^ (slots[i] >> 32)), 1);
      });
    });
  }

  [[nodiscard]] Fingerprints view() const noexcept {
    return {large_.empty() ? usual_.data() : large_.data(), size_};
  }

 private:
  std::array<std::uint32_t, 512> usual_;
  std::vector<std::uint32_t> large_;
  std::size_t size_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
