#pragma once

#include <parquet/bloom_filter.h>
#include <parquet/types.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace bench::peer {

/// The split-block filter of Arrow's Parquet library. Its size is always a power of two.
template <class Key>
class ParquetBloom {
 public:
  ParquetBloom(std::size_t capacity, double rate) {
    filter_.Init(
        parquet::BlockSplitBloomFilter::OptimalNumOfBytes(static_cast<std::uint32_t>(capacity), rate));
  }

  void insert(const Key& key) { filter_.InsertHash(hash(key)); }

  void insert_many(std::span<const Key> keys) {
    std::array<decltype(value_of(keys[0])), chunk> values{};
    std::array<std::uint64_t, chunk> hashes{};
    for (std::size_t start = 0; start < keys.size(); start += chunk) {
      const auto piece = keys.subspan(start, std::min(chunk, keys.size() - start));
      std::ranges::transform(piece, values.begin(), [](const Key& key) { return value_of(key); });
      filter_.Hashes(values.data(), static_cast<int>(piece.size()), hashes.data());
      filter_.InsertHashes(hashes.data(), static_cast<int>(piece.size()));
    }
  }

  [[nodiscard]] bool contains(const Key& key) const { return filter_.FindHash(hash(key)); }

  void clear() { filter_.Init(filter_.GetBitsetSize()); }

  [[nodiscard]] std::size_t memory_bytes() const { return sizeof(*this) + filter_.GetBitsetSize(); }

 private:
  static constexpr std::size_t chunk = 256;

  static std::int64_t value_of(std::uint64_t key) { return static_cast<std::int64_t>(key); }
  static parquet::ByteArray value_of(std::string_view key) { return {key}; }

  [[nodiscard]] std::uint64_t hash(const Key& key) const {
    const auto value = value_of(key);
    return filter_.Hash(&value);
  }

  parquet::BlockSplitBloomFilter filter_;
};

}  // namespace bench::peer
