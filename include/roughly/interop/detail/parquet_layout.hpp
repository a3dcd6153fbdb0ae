#pragma once
// Where Parquet's split-block Bloom filter puts a key's bits, and the sizes that its readers accept.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "roughly/detail/bloom/layouts.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::parquet {

/// Eight bits in one block of 32 bytes, as BloomFilter.md of apache/parquet-format lays down.
struct Layout : bloom::SaltPerWord {
  static constexpr std::string_view kind = "ParquetBloomFilter";

  /// Arrow reads only powers of two, up to this.
  static constexpr std::uint64_t max_bytes = std::uint64_t{128} << 20;

  template <class Hashes>
  ROUGHLY_INLINE static std::array<Hashes, 2> locate(const Hashes& hash, std::uint32_t /*round*/,
                                                     std::uint32_t blocks) {
    return {(multiply_halves(hash >> 32, Hashes(blocks)) >> 32) << std::countr_zero(shape.bytes), hash};
  }

  /// The format has one block for each key, however low the rate.
  static bloom::Parameters fit(const bloom::Parameters& wanted) {
    const FilterTarget target = wanted.target;
    const bool sized_in_bits = target.rate == 0;
    if (sized_in_bits && wanted.geometry.rounds != 1) {
      fail("hashes is above ", shape.segments, "; Parquet sets ", shape.segments, " bits per key");
    }
    const std::uint64_t blocks = std::bit_ceil(
        sized_in_bits ? std::uint64_t{wanted.geometry.blocks}
                      : bloom::blocks_needed(shape, static_cast<double>(max_of(target.capacity, 1)),
                                             min_of(target.table_rate(), 0.5), 1));
    if (blocks * shape.bytes > max_bytes) {
      fail<std::length_error>(sized_in_bits ? "bits is " : "capacity is ", target.capacity, ", which takes ",
                              blocks * shape.bytes, " bytes; a Parquet filter may have at most ", max_bytes);
    }
    const bloom::Parameters exact = of_blocks(narrow_cast<std::uint32_t>(blocks));
    return {.target = sized_in_bits ? exact.target : target, .geometry = exact.geometry};
  }

  static bloom::Parameters of_blocks(std::uint32_t blocks) {
    return bloom::Parameters::sized_in_bits({.blocks = blocks, .rounds = 1}, shape);
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::parquet
