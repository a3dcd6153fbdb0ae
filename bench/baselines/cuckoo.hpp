#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "baselines/hash.hpp"
#include "harness/random.hpp"

namespace bench::baseline {

/// The cuckoo filter of Fan, Andersen, Kaminsky and Mitzenmacher (2014): a power of two of buckets, each one
/// word of four 16-bit fingerprints that are compared at once, and eviction by a random walk.
template <class Key>
class Cuckoo {
 public:
  /// The rate of a full table.
  static constexpr double rate = 8.0 / 65'535;

  explicit Cuckoo(std::size_t capacity)
      : buckets_(std::bit_ceil((capacity * 100 / highest_load_percent / slots) + 1)) {}

  void insert(const Key& key) {
    auto [bucket, fingerprint] = place(key);
    if (replace(bucket, 0, fingerprint)) {
      return;
    }
    for (int move = 0; move < most_moves; ++move) {
      bucket = other(bucket, fingerprint);
      if (replace(bucket, 0, fingerprint)) {
        return;
      }
      const std::uint64_t shift = random_.bits() % slots * slot_bits;
      const std::uint64_t evicted = (buckets_[bucket] >> shift) & slot_mask;
      buckets_[bucket] ^= (evicted ^ fingerprint) << shift;
      fingerprint = evicted;
    }
    throw std::runtime_error("the baseline cuckoo filter is full");
  }

  [[nodiscard]] bool contains(const Key& key) const {
    const auto [bucket, fingerprint] = place(key);
    return (matches(bucket, fingerprint) | matches(other(bucket, fingerprint), fingerprint)) != 0;
  }

  bool erase(const Key& key) {
    const auto [bucket, fingerprint] = place(key);
    return replace(bucket, fingerprint, 0) || replace(other(bucket, fingerprint), fingerprint, 0);
  }

  void clear() { std::ranges::fill(buckets_, 0); }

  [[nodiscard]] std::size_t memory_bytes() const {
    return sizeof(*this) + (buckets_.size() * sizeof(std::uint64_t));
  }

 private:
  static constexpr std::size_t highest_load_percent = 94;
  static constexpr int most_moves = 2'000;
  static constexpr unsigned slots = 4;
  static constexpr unsigned slot_bits = 16;
  static constexpr std::uint64_t slot_mask = 0xffff;
  static constexpr std::uint64_t in_every_slot = 0x0001'0001'0001'0001;

  struct Place {
    std::size_t bucket;
    std::uint64_t fingerprint;
  };

  [[nodiscard]] Place place(const Key& key) const {
    const std::uint64_t bits = hash(key);
    return {bits & (buckets_.size() - 1), std::max<std::uint64_t>(bits >> (64 - slot_bits), 1)};
  }

  [[nodiscard]] std::size_t other(std::size_t bucket, std::uint64_t fingerprint) const {
    return (bucket ^ ((fingerprint * 0x9e3779b97f4a7c15U) >> 32U)) & (buckets_.size() - 1);
  }

  /// Zero if no slot holds the fingerprint; otherwise the lowest set bit tops the first slot that does.
  [[nodiscard]] std::uint64_t matches(std::size_t bucket, std::uint64_t fingerprint) const {
    const std::uint64_t difference = buckets_[bucket] ^ (fingerprint * in_every_slot);
    return (difference - in_every_slot) & ~difference & (in_every_slot << (slot_bits - 1));
  }

  bool replace(std::size_t bucket, std::uint64_t from, std::uint64_t to) {
    const std::uint64_t found = matches(bucket, from);
    if (found == 0) {
      return false;
    }
    buckets_[bucket] ^= (from ^ to) << (static_cast<unsigned>(std::countr_zero(found)) - (slot_bits - 1));
    return true;
  }

  std::vector<std::uint64_t> buckets_;
  Random random_{0};
};

}  // namespace bench::baseline
