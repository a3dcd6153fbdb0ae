#pragma once

#include <parquet/bloom_filter.h>
#include <parquet/types.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace bench::peer {

/// The split-block filter of Arrow's Parquet library. Its size is always a power of two.
template <class Key>
class ParquetBloom {
 public:
  explicit ParquetBloom(std::uint64_t bytes) { filter_.Init(static_cast<std::uint32_t>(bytes)); }

  ParquetBloom(std::size_t capacity, double rate)
      : ParquetBloom(
            parquet::BlockSplitBloomFilter::OptimalNumOfBytes(static_cast<std::uint32_t>(capacity), rate)) {}

  void insert(const Key& key) { filter_.InsertHash(hash(key)); }

  void insert_many(std::span<const Key> keys) {
    hash_in_chunks(keys, [&](std::size_t /*start*/, std::span<const std::uint64_t> hashes) {
      filter_.InsertHashes(hashes.data(), static_cast<int>(hashes.size()));
    });
  }

  /// Arrow hashes in batches, and finds one hash at a time.
  std::size_t contains_many(std::span<const Key> keys, std::span<bool> found) const {
    std::size_t hits = 0;
    hash_in_chunks(keys, [&](std::size_t start, std::span<const std::uint64_t> hashes) {
      for (std::size_t i = 0; i < hashes.size(); ++i) {
        found[start + i] = filter_.FindHash(hashes[i]);
        hits += found[start + i] ? 1U : 0U;
      }
    });
    return hits;
  }

  [[nodiscard]] bool contains(const Key& key) const { return filter_.FindHash(hash(key)); }

  void clear() { filter_.Init(filter_.GetBitsetSize()); }

  [[nodiscard]] std::size_t memory_bytes() const { return sizeof(*this) + filter_.GetBitsetSize(); }

 private:
  static constexpr std::size_t chunk = 256;

  static auto value_of(const Key& key) {
    if constexpr (std::is_integral_v<Key>) {
      return static_cast<std::make_signed_t<Key>>(key);
    } else if constexpr (std::is_floating_point_v<Key>) {
      return key;
    } else {
      return parquet::ByteArray(std::string_view(key));
    }
  }

  template <class Use>
  void hash_in_chunks(std::span<const Key> keys, Use use) const {
    using Value = decltype(value_of(keys[0]));
    std::array<Value, chunk> values{};
    std::array<std::uint64_t, chunk> hashes{};
    for (std::size_t start = 0; start < keys.size(); start += chunk) {
      const auto piece = keys.subspan(start, std::min(chunk, keys.size() - start));
      const Value* first = values.data();
      if constexpr (std::is_same_v<Value, Key>) {
        first = piece.data();
      } else {
        std::ranges::transform(piece, values.begin(), [](const Key& key) { return value_of(key); });
      }
      filter_.Hashes(first, static_cast<int>(piece.size()), hashes.data());
      use(start, std::span(hashes).first(piece.size()));
    }
  }

  [[nodiscard]] std::uint64_t hash(const Key& key) const {
    const auto value = value_of(key);
    return filter_.Hash(&value);
  }

  parquet::BlockSplitBloomFilter filter_;
};

}  // namespace bench::peer
