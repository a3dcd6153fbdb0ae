#pragma once
// The buckets of a cuckoo filter (Fan, Andersen, Kaminsky and Mitzenmacher, 2014), packed to the bit.
//
// Buckets have four slots and come in pairs, a left and a right one, so that a pair fills whole bytes. A key
// may live in the left bucket of the pair that its hash chooses, or in the right bucket of a pair that lies a
// step further on. The step depends on the fingerprint alone, so either bucket leads to the other in a table
// of any size. A slot of zero is free, and a bucket's free slots are its last ones.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "roughly/core/bits.hpp"

namespace roughly::detail {

inline constexpr std::uint32_t bucket_slots = 4;

/// The byte offsets of a key's two buckets, and its fingerprint.
template <class Word>
using CuckooPlace = std::array<Word, 3>;

class CuckooBuckets {
 public:
  static constexpr std::uint32_t min_bits = 8;
  static constexpr std::uint32_t max_bits = 56;
  static constexpr std::uint32_t max_pairs = (std::uint32_t{1} << 31) - 1;
  /// Slots are read a word at a time, so this many zero bytes follow the table.
  static constexpr std::size_t slack = sizeof(std::uint64_t);

  /// Twice the number of the pair, plus 1 for the right bucket.
  using Bucket = std::uint32_t;
  using Slots = std::array<std::uint64_t, bucket_slots>;

  CuckooBuckets(std::uint32_t pairs, std::uint32_t bits)
      : pairs_(pairs), bits_(bits), slot_mask_((std::uint64_t{1} << bits) - 1) {
    for (std::uint32_t slot = 0; slot < slots_per_word(); ++slot) {
      low_bits_ |= std::uint64_t{1} << (slot * bits);
    }
    high_bits_ = low_bits_ << (bits - 1);
  }

  [[nodiscard]] std::uint32_t pairs() const { return pairs_; }
  [[nodiscard]] std::uint32_t bits() const { return bits_; }
  [[nodiscard]] std::uint64_t bytes() const { return std::uint64_t{pairs_} * bits_; }
  [[nodiscard]] std::uint64_t slots() const { return std::uint64_t{pairs_} * 2 * bucket_slots; }
  bool operator==(const CuckooBuckets&) const = default;

  /// Whether a whole bucket can be worked on in one word.
  [[nodiscard]] ROUGHLY_INLINE bool fits_word() const { return bits_ * bucket_slots <= 64; }

  template <class Word>
  [[nodiscard]] ROUGHLY_INLINE CuckooPlace<Word> locate(const Word& hash) const {
    const Word fingerprint = most(hash & Word(slot_mask_), Word(1));
    const Word left = scale(hash, pairs_);
    const Word ahead = left + step(fingerprint);
    const Word right = least(ahead, ahead - Word(pairs_));
    return {multiply_halves(left, Word(bits_)), multiply_halves(right, Word(bits_)) + Word(bits_ / 2),
            fingerprint};
  }

  [[nodiscard]] Bucket bucket_at(std::uint64_t left_offset) const {
    return narrow<Bucket>(2 * (left_offset / bits_));
  }

  [[nodiscard]] ROUGHLY_INLINE Bucket other(Bucket bucket, std::uint64_t fingerprint) const {
    const std::uint64_t forward = step(fingerprint);
    const std::uint64_t ahead = (bucket / 2) + (bucket % 2 == 0 ? forward : pairs_ - forward);
    return narrow<Bucket>((2 * least(ahead, ahead - pairs_)) + 1 - (bucket % 2));
  }

  [[nodiscard]] ROUGHLY_INLINE std::uint64_t first_bit(Bucket bucket) const {
    return std::uint64_t{bucket} * bits_ * bucket_slots;
  }

  /// How far past a bucket's first byte its words go, or 0 if that is always within its cache line.
  [[nodiscard]] std::size_t reach() const {
    const std::size_t last_word = fits_word() ? 0 : ((bucket_slots - 1) * bits_ + 4) / 8;
    return bits_ * bucket_slots == 64 ? 0 : last_word + sizeof(std::uint64_t) - 1;
  }

  // `InWord` below is fits_word(), made a constant. With it, no byte is read beyond the word that holds a
  // bucket.

  template <bool InWord>
  [[nodiscard]] ROUGHLY_INLINE Slots slots_of(const std::byte* table, Bucket bucket) const {
    if constexpr (InWord) {
      const std::uint64_t word = read(table, first_bit(bucket), largest<std::uint64_t>);
      return {word & slot_mask_, (word >> bits_) & slot_mask_, (word >> (2 * bits_)) & slot_mask_,
              (word >> (3 * bits_)) & slot_mask_};
    } else {
      return slots_at(table, first_bit(bucket));
    }
  }

  template <bool InWord>
  ROUGHLY_INLINE void set(std::byte* table, Bucket bucket, std::uint32_t slot,
                          std::uint64_t fingerprint) const {
    const std::uint32_t offset = slot * bits_;
    if constexpr (InWord) {
      write(table, first_bit(bucket), slot_mask_ << offset, fingerprint << offset);
    } else {
      write(table, first_bit(bucket) + offset, slot_mask_, fingerprint);
    }
  }

  template <bool InWord>
  [[nodiscard]] ROUGHLY_INLINE bool is_full(const std::byte* table, std::uint64_t bit) const {
    const std::uint32_t last = (bucket_slots - 1) * bits_;
    return (InWord ? read(table, bit, slot_mask_ << last) : read(table, bit + last, slot_mask_)) != 0;
  }

  template <bool InWord>
  [[nodiscard]] ROUGHLY_INLINE bool both_full(const std::byte* table,
                                              const CuckooPlace<std::uint64_t>& place) const {
    return int{is_full<InWord>(table, left_bit(place))} + int{is_full<InWord>(table, right_bit(place))} == 2;
  }

  ROUGHLY_INLINE static std::uint32_t used_in(const Slots& bucket) {
    return narrow<std::uint32_t>(std::countr_zero(matches(bucket, 0) | (1U << bucket_slots)));
  }

  template <bool InWord>
  [[nodiscard]] ROUGHLY_INLINE bool contains(const std::byte* table,
                                             const CuckooPlace<std::uint64_t>& place) const {
    if constexpr (InWord) {
      const std::uint64_t copies = place[2] * low_bits_;
      const auto left = load_little_endian<std::uint64_t>(table + place[0]);
      const auto right = load_little_endian<std::uint64_t>(table + place[1]) >> right_shift();
      return ((zero_slots(left ^ copies) | zero_slots(right ^ copies)) & high_bits_) != 0;
    } else {
      const std::uint64_t copies = place[2] * low_bits_;
      const auto look = [&](std::uint32_t slot) ROUGHLY_KERNEL {
        const std::uint32_t offset = slot * bits_;
        return zero_slots(read(table, left_bit(place) + offset, largest<std::uint64_t>) ^ copies) |
               zero_slots(read(table, right_bit(place) + offset, largest<std::uint64_t>) ^ copies);
      };
      return ((look(0) | look(2) | (slots_per_word() == 1 ? look(1) | look(3) : 0)) & high_bits_) != 0;
    }
  }

  /// Puts the fingerprint in the emptier bucket, unless both are full.
  template <bool InWord>
  ROUGHLY_INLINE bool place(std::byte* table, const CuckooPlace<std::uint64_t>& place) const {
    if constexpr (InWord) {
      // Free slots are the high ones, so the emptier bucket is the smaller number.
      const std::uint64_t left = read(table, left_bit(place), bucket_mask());
      const std::uint64_t right = read(table, right_bit(place), bucket_mask());
      const std::uint64_t emptier = least(left, right);
      if (emptier > bucket_mask() >> bits_) [[unlikely]] {
        return false;
      }
      write(table, choose(left <= right, left_bit(place), right_bit(place)), bucket_mask(),
            (emptier << bits_) | place[2]);
    } else {
      const std::uint64_t left = used_in(slots_at(table, left_bit(place)));
      const std::uint64_t right = used_in(slots_at(table, right_bit(place)));
      const std::uint64_t slot = least(left, right);
      if (slot == bucket_slots) [[unlikely]] {
        return false;
      }
      write(table, choose(left <= right, left_bit(place), right_bit(place)) + (slot * bits_), slot_mask_,
            place[2]);
    }
    return true;
  }

  /// Takes out one copy of the fingerprint, and moves the slots after it down.
  template <bool InWord>
  ROUGHLY_INLINE bool remove(std::byte* table, const CuckooPlace<std::uint64_t>& place) const {
    if constexpr (InWord) {
      const std::uint64_t copies = place[2] * low_bits_;
      const bool is_left =
          (zero_slots(read(table, left_bit(place), bucket_mask()) ^ copies) & high_bits_) != 0;
      const std::uint64_t bit = choose(is_left, left_bit(place), right_bit(place));
      const std::uint64_t bucket = read(table, bit, bucket_mask());
      const std::uint64_t found = zero_slots(bucket ^ copies) & high_bits_;
      const std::uint64_t staying = ((found & (0 - found)) >> (bits_ - 1)) - 1;  // All, if nothing was found.
      write(table, bit, bucket_mask(), (bucket & staying) | ((bucket >> bits_) & ~staying));
      return found != 0;
    } else {
      const bool is_left = matches(slots_at(table, left_bit(place)), place[2]) != 0;
      const std::uint64_t bit = choose(is_left, left_bit(place), right_bit(place));
      const Slots bucket = slots_at(table, bit);
      const std::uint32_t found = matches(bucket, place[2]);
      for (auto slot = narrow<std::size_t>(std::countr_zero(found)); slot < bucket_slots; ++slot) {
        write(table, bit + (slot * bits_), slot_mask_, slot + 1 < bucket_slots ? bucket[slot + 1] : 0);
      }
      return found != 0;
    }
  }

  /// The number of fingerprints in the table, unless one of them follows a free slot.
  template <bool InWord>
  [[nodiscard]] ROUGHLY_INLINE std::optional<std::uint64_t> count_all(const std::byte* table) const {
    const std::uint32_t flag_distance = InWord ? bits_ : 1;
    std::uint64_t count = 0;
    std::uint64_t gaps = 0;
    for (const std::byte* pair = table; pair != table + bytes(); pair += bits_) {
      const std::uint64_t left = taken_slots<InWord>(pair, 0);
      const std::uint64_t right = taken_slots<InWord>(pair + (bits_ / 2), right_shift());
      gaps |= ((left >> flag_distance) & ~left) | ((right >> flag_distance) & ~right);
      count +=
          narrow<std::uint64_t>(std::popcount(InWord ? left | (right >> 1) : left | (right << bucket_slots)));
    }
    return gaps == 0 ? std::optional(count) : std::nullopt;
  }

 private:
  /// How many slots one word holds, at whichever bit of a byte it has to start.
  [[nodiscard]] ROUGHLY_INLINE std::uint32_t slots_per_word() const {
    return fits_word() ? bucket_slots : (2 * bits_ <= max_bits ? 2 : 1);
  }

  /// The middle of a square. With steps that are linear in the fingerprint, chains of moves keep arriving at
  /// the same few buckets, and a large table of narrow fingerprints refuses keys early.
  template <class Word>
  [[nodiscard]] ROUGHLY_INLINE Word step(const Word& fingerprint) const {
    const Word spread = (fingerprint * Word(golden_step)) >> 32;
    return multiply_halves(multiply_halves(spread, spread) >> 16, Word(pairs_)) >> 32;
  }

  [[nodiscard]] ROUGHLY_INLINE std::uint32_t right_shift() const { return bits_ % 2 * 4; }
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t bucket_mask() const { return low_bits_ * slot_mask_; }
  ROUGHLY_INLINE static std::uint64_t left_bit(const CuckooPlace<std::uint64_t>& place) {
    return place[0] * 8;
  }
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t right_bit(const CuckooPlace<std::uint64_t>& place) const {
    return (place[1] * 8) + right_shift();
  }

  /// A choice that is a coin toss, and so must not become a branch.
  ROUGHLY_INLINE static std::uint64_t choose(bool first, std::uint64_t a, std::uint64_t b) {
    return b ^ ((a ^ b) & (0 - std::uint64_t{first}));
  }

  /// Sets the top bit of the first slot that is zero, and of no slot before it.
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t zero_slots(std::uint64_t bucket) const {
    return (bucket - low_bits_) & ~bucket;
  }

  ROUGHLY_INLINE static std::uint64_t read(const std::byte* table, std::uint64_t bit, std::uint64_t mask) {
    return (load_little_endian<std::uint64_t>(table + (bit / 8)) >> (bit % 8)) & mask;
  }

  ROUGHLY_INLINE static void write(std::byte* table, std::uint64_t bit, std::uint64_t mask,
                                   std::uint64_t value) {
    const auto word = load_little_endian<std::uint64_t>(table + (bit / 8));
    store_little_endian(table + (bit / 8), (word & ~(mask << (bit % 8))) | (value << (bit % 8)));
  }

  [[nodiscard]] ROUGHLY_INLINE Slots slots_at(const std::byte* table, std::uint64_t bit) const {
    Slots bucket{};
    ROUGHLY_UNROLL
    for (std::size_t slot = 0; slot < bucket_slots; ++slot) {
      bucket[slot] = read(table, bit + (slot * bits_), slot_mask_);
    }
    return bucket;
  }

  /// Bit i is set if slot i holds the fingerprint.
  ROUGHLY_INLINE static std::uint32_t matches(const Slots& bucket, std::uint64_t fingerprint) {
    std::uint32_t found = 0;
    ROUGHLY_UNROLL
    for (std::uint32_t slot = 0; slot < bucket_slots; ++slot) {
      found |= std::uint32_t{bucket[slot] == fingerprint} << slot;
    }
    return found;
  }

  /// A bit for each slot that is not free: its top bit if the bucket fits a word, and else bits 0 to 3.
  template <bool InWord>
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t taken_slots(const std::byte* start, std::uint32_t bit) const {
    if constexpr (InWord) {
      const std::uint64_t bucket = load_little_endian<std::uint64_t>(start) >> bit;
      const std::uint64_t below_top = high_bits_ - low_bits_;
      return (((bucket & below_top) + below_top) | bucket) & high_bits_;
    } else {
      return matches(slots_at(start, bit), 0) ^ 0xfU;
    }
  }

  std::uint32_t pairs_;
  std::uint32_t bits_;
  std::uint64_t slot_mask_;
  std::uint64_t low_bits_ = 0;   ///< The lowest bit of each slot of a word,
  std::uint64_t high_bits_ = 0;  ///< and the highest.
};

}  // namespace roughly::detail
