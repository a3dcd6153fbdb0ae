#pragma once
// XXH64 of many strings. It branches on every bit of the length, which real text makes unpredictable, so the
// strings are put in order of length by a counting sort, and hashed in that order.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "roughly/core/bits.hpp"
#include "roughly/core/key_families.hpp"
#include "roughly/core/xxhash.hpp"

namespace roughly::detail::parquet {

ROUGHLY_INLINE std::uint64_t hash_string(Bytes bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

/// Is used like ByteBatch.
class StringBatch {
 public:
  static constexpr std::size_t capacity = 1024;

  StringBatch() {}  // NOLINT(modernize-use-equals-default): the arrays are filled as they are used.

  ROUGHLY_INLINE void set(std::size_t index, Bytes key) {
    ROUGHLY_PREFETCH(key.data());
    const std::size_t length = least(key.size(), longest_sorted);
    keys_[index] = {.data = key.data(), .size = key.size()};
    place_in_length_[index] = counts_[length]++;
    size_ = index + 1;
  }

  /// Parquet's seed is fixed.
  ROUGHLY_OUTLINE ROUGHLY_FLATTEN void hash_into(std::uint64_t* hashes, std::uint64_t /*seed*/) {
    const std::size_t size = std::exchange(size_, 0);
    std::array<std::uint16_t, longest_sorted + 1> starts;
    for (std::size_t length = 0, start = 0; start < size; ++length) {
      starts[length] = narrow<std::uint16_t>(start);
      start += std::exchange(counts_[length], std::uint16_t{0});
    }
    std::array<std::uint16_t, capacity> order;
    for (std::size_t index = 0; index < size; ++index) {
      const std::size_t start = starts[least(keys_[index].size, longest_sorted)];
      order[start + place_in_length_[index]] = narrow<std::uint16_t>(index);
    }
    for (std::size_t place = 0; place < size; ++place) {
      const Span key = keys_[order[place]];
      hashes[order[place]] = hash_string({key.data, key.size});
    }
  }

 private:
  /// Longer strings count as this long. Their hash costs more than its branches.
  static constexpr std::size_t longest_sorted = 191;

  struct Span {
    const std::byte* data;
    std::size_t size;
  };

  std::array<Span, capacity> keys_;
  std::array<std::uint16_t, capacity> place_in_length_;
  std::array<std::uint16_t, longest_sorted + 1> counts_{};
  std::size_t size_ = 0;
};

}  // namespace roughly::detail::parquet
