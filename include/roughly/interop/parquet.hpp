#pragma once
// The split-block Bloom filter of a Parquet column chunk. See docs/interop.md.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/bloom_filter.hpp"
#include "roughly/core/base/byte_span.hpp"
#include "roughly/core/format/table_codec.hpp"
#include "roughly/interop/detail/foreign_format.hpp"
#include "roughly/interop/detail/parquet_hash.hpp"
#include "roughly/interop/detail/parquet_header.hpp"
#include "roughly/interop/detail/parquet_layout.hpp"
#include "roughly/interop/detail/parquet_strings.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::layout {

/// Parquet's split blocks: eight bits in one block of 32 bytes. interop::ParquetBloomFilter uses it.
struct Parquet {
  using Blocks = detail::parquet::Layout;  ///< The code that places the bits.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::layout

namespace roughly::inline ROUGHLY_NAMESPACE::interop {

/// Hashes a value as Parquet stores it. Unlike roughly::Hash it tells widths apart, and 0.0 from -0.0.
template <class Key>
struct ParquetHash final {
  using is_avalanching = std::true_type;             ///< Its values are used without further mixing.
  using is_transparent = void;                       ///< It takes any holder of bytes as it is.
  using StringBatch = detail::parquet::StringBatch;  ///< It hashes many strings at once.
  /// The name in saved images, which is that of the physical type.
  static constexpr std::string_view id = detail::parquet::hasher_name<Key>();
  /// A 64-bit argument does not compile for a narrower key, since Parquet would hash it differently.
  template <class Argument>
  static constexpr bool refuses = detail::TooWideFor<Argument, Key>;

  /// Does not compile unless `Key` is one of Parquet's physical types.
  constexpr ParquetHash() {
    static_assert(detail::parquet::Number<Key> || detail::ByteRange<Key>,
                  "the key of a Parquet filter is its column's physical type: std::int32_t, std::int64_t, "
                  "float, double, or a string or other range of bytes");
  }

  /// XXH64 of the 4 or 8 bytes that Parquet stores for a number.
  std::uint64_t operator()(const Key& value) const
    requires(!detail::ByteRange<Key>)
  {
    return detail::parquet::hash_number(value);
  }

  /// XXH64 of the bytes.
  template <detail::ByteArgument Text>
    requires detail::ByteRange<Key>
  std::uint64_t operator()(const Text& value) const {
    return detail::parquet::hash_string(detail::bytes_of(value));
  }

  /// Writes the hash of each number to `hashes`, a vector at a time.
  void hash_many(std::span<const Key> values, std::uint64_t* hashes) const
    requires detail::parquet::Number<Key>
  {
    detail::parquet::hash_numbers(values, hashes);
  }
};

/// `Key` must be the column's physical type, which the stored filter does not record. Either sizing is
/// rounded up to a power of two bytes, and throws std::length_error past 128 MiB: Arrow reads no other size.
template <class Key, class Allocator = detail::DefaultAllocator>
using ParquetBloomFilter = BloomFilter<Key, ParquetHash<Key>, layout::Parquet, Allocator>;

/// Whether the column may hold a number that compares equal to `value`. `contains` asks for one bit pattern;
/// this tries both zeros, and is true for NaN, which has too many patterns to rule out.
template <std::floating_point Key, class Allocator>
[[nodiscard]] bool may_equal(const ParquetBloomFilter<Key, Allocator>& filter,
                             std::type_identity_t<Key> value) {
  // It is judged by its bits, so that -ffast-math cannot change the result.
  const auto bits = detail::parquet::stored_bits(value);
  const auto magnitude = bits << 1 >> 1;
  const auto sign = ~(detail::largest<std::remove_const_t<decltype(bits)>> >> 1);
  return magnitude > detail::parquet::stored_bits(std::numeric_limits<Key>::infinity()) ||
         filter.contains(value) ||
         (magnitude == 0 && filter.contains(Prehashed{detail::parquet::hash_number(bits ^ sign)}));
}

/// The header and the bitset, as they stand in a file. Throws std::invalid_argument for a seed other than
/// the default.
template <class Key, class Allocator>
[[nodiscard]] std::vector<std::byte> to_parquet(const ParquetBloomFilter<Key, Allocator>& filter) {
  detail::require_default_seed(filter, "Parquet");
  const auto& table = detail::Access::state(filter).table();
  if (table.size() > detail::parquet::max_bitset_bytes) {
    detail::fail<std::length_error>("the filter has ", table.size(),
                                    " bytes; for Parquet it may have at most ",
                                    detail::parquet::max_bitset_bytes);
  }
  std::vector<std::byte> bytes;
  bytes.reserve(detail::parquet::max_header_bytes + table.size());
  Writer out(bytes);
  detail::parquet::write_header(out, detail::narrow_cast<std::uint32_t>(table.size()));
  detail::write_table(out, table);
  return bytes;
}

/// The length of the filter at the start of `bytes`, of which the first 19 are enough. It is for older
/// files, whose footer has a bloom_filter_offset and no bloom_filter_length.
inline Result<std::size_t> parquet_filter_length(ByteSpan bytes) {
  Reader in(bytes);
  const std::size_t bitset_bytes = detail::parquet::read_header(in);
  if (!in.ok()) {
    return in.error();
  }
  return bytes.size() - detail::narrow_cast<std::size_t>(in.remaining()) + bitset_bytes;
}

/// The filter that `bytes` hold exactly, with any number of blocks, or why they hold none. Bytes after the
/// last whole block hold no keys, and are dropped.
template <class Key, class Allocator = detail::DefaultAllocator>
Result<ParquetBloomFilter<Key, Allocator>> try_from_parquet(ByteSpan bytes, const Allocator& allocator = {}) {
  Reader in(bytes);
  const std::uint32_t size = detail::parquet::read_header(in);
  if (!detail::require_table<std::byte>(in, size)) {
    return in.error();
  }
  using Layout = detail::parquet::Layout;
  detail::bloom::State<Layout, Allocator> state(Layout::of_blocks(size / detail::parquet::block_bytes),
                                                allocator);
  in.read_bytes(state.overwritable());
  std::array<std::byte, detail::parquet::block_bytes> unused{};
  in.read_bytes(std::span(unused).first(size % unused.size()));
  if (!detail::require_end(in)) {
    return in.error();
  }
  return detail::with_default_seed<ParquetBloomFilter<Key, Allocator>>(std::move(state));
}

/// As try_from_parquet, but throws the FormatError.
template <class Key, class Allocator = detail::DefaultAllocator>
[[nodiscard]] ParquetBloomFilter<Key, Allocator> from_parquet(ByteSpan bytes,
                                                              const Allocator& allocator = {}) {
  return try_from_parquet<Key>(bytes, allocator).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::interop
