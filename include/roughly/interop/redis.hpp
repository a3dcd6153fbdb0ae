#pragma once
// The HyperLogLog of Redis and Valkey. GET exports one, and SET imports one. See docs/interop.md.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/hyperloglog.hpp"
#include "roughly/interop/detail/foreign_format.hpp"
#include "roughly/interop/detail/foreign_registers.hpp"
#include "roughly/interop/detail/murmur.hpp"
#include "roughly/interop/detail/redis_string.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::interop {

/// Gives a string the register and the rank that PFADD gives it.
struct RedisHash {
  using is_avalanching = std::true_type;           ///< The result is used without further mixing.
  using is_transparent = void;                     ///< Any holder of the same bytes has the same hash.
  static constexpr std::string_view id = "redis";  ///< The hasher's name in saved images.

  /// The hash of an element's bytes.
  template <detail::ByteArgument Text>
  std::uint64_t operator()(const Text& element) const {
    constexpr std::uint64_t seed = 0xadc8'3b19;
    constexpr std::uint64_t index_mask = detail::redis::register_count - 1;
    const std::uint64_t hash = detail::murmur2_64(detail::bytes_of(element), seed);
    // Redis counts the trailing zeros of the bits above the index, and HyperLogLog the leading ones.
    return detail::reverse_bits(hash >> detail::redis::precision) | (hash & index_mask);
  }
};

/// Elements are strings, as in Redis: `PFADD key 42` is `insert("42")`.
using RedisHyperLogLog = HyperLogLog<std::string, RedisHash>;

/// The value to SET: sparse up to 3,000 bytes, else dense. A precision above 14 is lowered to it. Throws
/// std::invalid_argument for a lower precision, or a seed other than the default.
template <class Key, class Allocator>
[[nodiscard]] std::string to_redis(const HyperLogLog<Key, RedisHash, Allocator>& sketch) {
  detail::require_default_seed(sketch, "Redis");
  if (sketch.precision() < detail::redis::precision) {
    detail::fail("precision is ", sketch.precision(), "; for Redis it must be at least ",
                 detail::redis::precision);
  }
  return detail::redis::encode(detail::ranks_at(detail::Access::state(sketch), detail::redis::precision));
}

/// The bytes that GET gave, in a string, a vector or any other contiguous range.
struct RedisValue : ByteSpan {
  using ByteSpan::ByteSpan;

  /// The bytes of a C string.
  RedisValue(const char* text) : ByteSpan(std::string_view(text)) {}
};

/// The sketch in a value that GET gave, or why there is none. Redis keeps only registers, so unless the
/// sketch is empty it takes 16 KB, and has the error of its registers at small counts too.
template <class Allocator = detail::DefaultAllocator>
Result<HyperLogLog<std::string, RedisHash, Allocator>> try_from_redis(RedisValue value,
                                                                      const Allocator& allocator = {}) {
  Reader in(value);
  std::array<std::uint8_t, detail::redis::register_count> ranks{};
  detail::redis::decode(in, ranks);
  if (!detail::require_end(in)) {
    return in.error();
  }
  return detail::with_default_seed<HyperLogLog<std::string, RedisHash, Allocator>>(
      detail::state_of_ranks<registers::HyperLogLog>(ranks, detail::redis::precision, allocator));
}

/// As try_from_redis, but throws the FormatError.
template <class Allocator = detail::DefaultAllocator>
[[nodiscard]] HyperLogLog<std::string, RedisHash, Allocator> from_redis(RedisValue value,
                                                                        const Allocator& allocator = {}) {
  return try_from_redis(value, allocator).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::interop
