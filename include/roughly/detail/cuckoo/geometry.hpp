#pragma once
// The size of a cuckoo filter's table, and where in it a key may live.
//
// Buckets have four slots, packed to the bit, and come in pairs of a left and a right one, so that a pair
// fills whole bytes. A key may live in the left bucket of the pair that its hash chooses, or in the right
// bucket of another. The numbers of the two pairs add up to one that depends on the fingerprint alone, so
// either bucket leads to the other in a table of any size.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/filter_target.hpp"
#include "roughly/core/simd/vec.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::cuckoo {

inline constexpr std::uint32_t bucket_slots = 4;
inline constexpr std::uint32_t pair_slots = 2 * bucket_slots;

/// A bucket's number is twice that of its pair, plus 1 for the right bucket.
using Bucket = std::uint32_t;

/// All that the table knows of a key. Keys with the same place cannot be told apart, and count as copies of
/// one key. `Word` is a vector where several keys are located at once.
template <class Word>
struct PlaceOf {
  Word left;         ///< The offset of the byte in which the key's left bucket starts.
  Word right;        ///< The offset of the byte in which its right bucket starts.
  Word fingerprint;  ///< It is never 0, which marks a free slot.
};

using Place = PlaceOf<std::uint64_t>;

/// All fields follow from `pairs` and `bits`. They are kept because each operation needs them.
struct Geometry {
  static constexpr std::uint32_t min_bits = 8;
  static constexpr std::uint32_t max_bits = 56;
  static constexpr std::uint32_t max_pairs = (std::uint32_t{1} << 31) - 1;
  /// Slots are read a word at a time, so this many zero bytes follow the buckets.
  static constexpr std::size_t padding = sizeof(std::uint64_t);

  std::uint32_t pairs;
  std::uint32_t bits;           ///< The bits of a fingerprint, and so also the bytes of a pair.
  std::uint32_t right_start;    ///< The byte of a pair in which its right bucket starts.
  std::uint32_t right_shift;    ///< The bit of that byte at which it starts.
  std::uint64_t slot_mask;      ///< All the bits of a word's first slot.
  std::uint64_t low_bits = 0;   ///< The lowest bit of each slot of a word.
  std::uint64_t high_bits = 0;  ///< The highest bit of each slot of a word.

  Geometry(std::uint32_t pair_count, std::uint32_t width)
      : pairs(pair_count),
        bits(width),
        right_start(width / 2),
        right_shift(width % 2 * 4),
        slot_mask((std::uint64_t{1} << width) - 1) {
    ROUGHLY_ASSERT(pairs >= 1 && pairs <= max_pairs && bits >= min_bits && bits <= max_bits);
    for (std::uint32_t slot = 0; slot < slots_per_word(); ++slot) {
      low_bits |= std::uint64_t{1} << (slot * bits);
    }
    high_bits = low_bits << (bits - 1);
  }

  /// The smallest table that holds the target's keys at its rate.
  static Geometry for_target(FilterTarget target) {
    // Large tables fill past 97%. Small ones vary by the square root of their size, and in the smallest the
    // risk is nine keys with the same two buckets. These margins put each way to fail below one in a million.
    constexpr double load = 0.945;
    const auto keys = static_cast<double>(target.capacity);
    const double at_load = rounded(keys / rounded(load));
    const double margin = rounded(2.5 * rounded(std::sqrt(keys)));
    const double needed = std::ceil(rounded(rounded(at_load + margin) + 24) / pair_slots);
    if (needed > max_pairs) {
      fail<std::length_error>("capacity is ", target.capacity, "; it must be at most ",
                              static_cast<std::uint64_t>(load * pair_slots * 0.9999 * max_pairs));
    }
    // An absent key is compared with keys / pairs fingerprints on average. Two more values are needed because
    // 0 is reserved and 1 has a double share.
    const double values = rounded(rounded(rounded(keys / needed) / rounded(target.table_rate())) + 2);
    const auto width = static_cast<std::uint32_t>(std::ceil(rounded(std::log2(values))));
    return {static_cast<std::uint32_t>(needed), max_of(width, min_bits)};
  }

  [[nodiscard]] std::uint64_t table_bytes() const { return (std::uint64_t{pairs} * bits) + padding; }
  [[nodiscard]] std::uint64_t slots() const { return std::uint64_t{pairs} * pair_slots; }
  bool operator==(const Geometry&) const = default;

  /// Whether a whole bucket can be worked on in one word.
  [[nodiscard]] ROUGHLY_INLINE bool is_narrow() const { return bits <= 64 / bucket_slots; }

  /// How many slots one word holds, at whichever bit of a byte it has to start.
  [[nodiscard]] ROUGHLY_INLINE std::uint32_t slots_per_word() const {
    return is_narrow() ? bucket_slots : (2 * bits <= max_bits ? 2 : 1);
  }

  /// How far past a bucket's first byte its words go, or 0 if that is always within its cache line.
  [[nodiscard]] std::size_t reach() const {
    const std::size_t last_word = is_narrow() ? 0 : ((bucket_slots - 1) * bits + 4) / 8;
    return bits * bucket_slots == 64 ? 0 : last_word + sizeof(std::uint64_t) - 1;
  }

  /// The place of a key. The low bits of its hash are the fingerprint, and the high ones choose the left
  /// pair.
  template <class Word>
  [[nodiscard]] ROUGHLY_INLINE PlaceOf<Word> locate(const Word& hash) const {
    const Word fingerprint = max_of(hash & Word(slot_mask), Word(1));
    const Word left = scale(hash, pairs);
    return place_of(left, other_pair(left, fingerprint), fingerprint);
  }

  /// The place of a fingerprint that is in this bucket.
  [[nodiscard]] ROUGHLY_INLINE Place locate(Bucket bucket, std::uint64_t fingerprint) const {
    const std::uint64_t own = bucket / 2;
    const std::uint64_t partner = other_pair(own, fingerprint);
    return bucket % 2 == 0 ? place_of(own, partner, fingerprint) : place_of(partner, own, fingerprint);
  }

  /// The bucket to which a fingerprint that is in `bucket` can move.
  [[nodiscard]] ROUGHLY_INLINE Bucket other_bucket(Bucket bucket, std::uint64_t fingerprint) const {
    return narrow_cast<Bucket>(2 * other_pair<std::uint64_t>(bucket / 2, fingerprint)) + 1 - (bucket % 2);
  }

  [[nodiscard]] Bucket left_bucket(const Place& place) const {
    return narrow_cast<Bucket>(2 * (place.left / bits));
  }

  // These three give the bit of the table at which a bucket starts.
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t start_of(Bucket bucket) const {
    return std::uint64_t{bucket} * bits * bucket_slots;
  }
  [[nodiscard]] ROUGHLY_INLINE static std::uint64_t left_of(const Place& place) { return place.left * 8; }
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t right_of(const Place& place) const {
    return (place.right * 8) + right_shift;
  }

 private:
  /// Makes the compiler round a step to a double and forget where it came from. The size decides which
  /// filters merge, so -ffast-math must not reorder the steps, fuse them, or turn a division into a
  /// multiplication.
  static double rounded(double value) {
    const volatile double stored = value;
    return stored;
  }

  /// The sum of the two pairs is quadratic in the fingerprint. With a linear one, chains of moves keep
  /// arriving at the same few buckets, and a large table of narrow fingerprints refuses keys early.
  template <class Word>
  [[nodiscard]] ROUGHLY_INLINE Word other_pair(const Word& pair, const Word& fingerprint) const {
    const Word spread = multiply_halves(multiply_halves(fingerprint, fingerprint), Word(golden_step >> 32));
    const Word difference = (multiply_halves(spread, Word(pairs)) >> 32) - pair;
    if constexpr (sizeof(Word) == sizeof(std::uint64_t)) {
      return min_of(difference, difference + Word(pairs));
    } else {
      return min_of_halves(difference, difference + Word(pairs));  // Only its low half is used.
    }
  }

  template <class Word>
  [[nodiscard]] ROUGHLY_INLINE PlaceOf<Word> place_of(const Word& left_pair, const Word& right_pair,
                                                      const Word& fingerprint) const {
    return {.left = multiply_small(left_pair, Word(bits)),
            .right = multiply_small(right_pair, Word(bits)) + Word(right_start),
            .fingerprint = fingerprint};
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::cuckoo
