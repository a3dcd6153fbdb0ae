#pragma once
// The HLL sketch of Apache DataSketches, which Spark's hll_* functions use, and its t-digest. See
// docs/interop.md.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/hyperloglog.hpp"
#include "roughly/interop/datasketches_kll.hpp"
#include "roughly/interop/datasketches_theta.hpp"
#include "roughly/interop/detail/datasketches_digest.hpp"
#include "roughly/interop/detail/datasketches_hll.hpp"
#include "roughly/interop/detail/datasketches_items.hpp"
#include "roughly/interop/detail/foreign_digest.hpp"
#include "roughly/interop/detail/foreign_format.hpp"
#include "roughly/interop/detail/murmur.hpp"
#include "roughly/tdigest.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::interop {

/// Gives an item the coupon that DataSketches gives it. Integers go by value, floats as doubles, and strings
/// as their bytes, which for Spark are UTF-8.
template <class Key>
struct DataSketchesHash {
  using is_transparent = void;            ///< It takes any holder of bytes as it is.
  using is_avalanching = std::true_type;  ///< Its hashes are used as they are.
  /// Its name in saved images.
  static constexpr std::string_view id =
      detail::ByteRange<Key> ? "ds-bytes" : (std::is_integral_v<Key> ? "ds-integer" : "ds-float");
  /// An argument that would be cut to fit `Key` does not compile.
  template <class Argument>
  static constexpr bool refuses = detail::TooWideFor<Argument, Key>;
  /// The hash of the empty string, which DataSketches does not count. No other item has it.
  static constexpr std::uint64_t uncounted = detail::largest<std::uint64_t>;

  /// Compiles only for a `Key` that DataSketches hashes alike in every language.
  constexpr DataSketchesHash() { detail::datasketches_items::require_portable<Key>(); }

  /// The hash of a number.
  std::uint64_t operator()(const Key& number) const
    requires(!detail::ByteRange<Key>)
  {
    return hash_of(detail::datasketches_items::bytes_of_number(number));
  }

  /// The hash of a string or of other bytes.
  template <detail::ByteArgument Text>
    requires detail::ByteRange<Key>
  std::uint64_t operator()(const Text& text) const {
    const detail::Bytes bytes = detail::bytes_of(text);
    return bytes.empty() ? uncounted : hash_of(bytes);
  }

 private:
  /// The register comes from the first word's low bits, and the rank from the second word's high ones.
  static std::uint64_t hash_of(detail::Bytes bytes) {
    constexpr std::uint64_t address = detail::distinct::token_low_mask;
    const auto [first, second] = detail::murmur3_128(bytes, detail::datasketches_items::seed);
    const std::uint64_t hash = (second & ~address) | (first & address);
    return hash == uncounted ? hash ^ (address + 1) : hash;  // A bit that neither of the two depends on.
  }
};

/// A HyperLogLog whose `precision` is DataSketches' lgK, by default Spark's 12. Inserting an empty string
/// does nothing, as there.
template <class Key, class Allocator = detail::DefaultAllocator>
using DataSketchesHyperLogLog =
    DistinctCounter<Key, DataSketchesHash<Key>, detail::datasketches::Registers, Allocator>;

/// A compact HLL_8 image, which keeps a small set's count almost exact. A precision above 21 is lowered to
/// it. Throws std::invalid_argument for a seed other than the default.
template <class Key, std::derived_from<registers::HyperLogLog> Registers, class Allocator>
[[nodiscard]] std::vector<std::byte> to_datasketches(
    const DistinctCounter<Key, DataSketchesHash<Key>, Registers, Allocator>& sketch) {
  detail::require_default_seed(sketch, "DataSketches");
  return detail::bytes_written_by(
      [&](Writer& out) { detail::datasketches::write_hll(out, detail::Access::state(sketch)); });
}

/// The sketch in an image of any mode and register width, compact or updatable, or why there is none. The
/// image does not record the type of its items, so `Key` must be of the kind that its writer used.
template <class Key, class Allocator = detail::DefaultAllocator>
Result<DataSketchesHyperLogLog<Key, Allocator>> try_from_datasketches_hll(ByteSpan bytes,
                                                                          const Allocator& allocator = {}) {
  Reader in(bytes);
  auto state = detail::datasketches::read_hll(in, allocator);
  if (!state) {
    return state.error();
  }
  return detail::with_default_seed<DataSketchesHyperLogLog<Key, Allocator>>(std::move(state).value());
}

/// As try_from_datasketches_hll, but throws the FormatError.
template <class Key, class Allocator = detail::DefaultAllocator>
[[nodiscard]] DataSketchesHyperLogLog<Key, Allocator> from_datasketches_hll(ByteSpan bytes,
                                                                            const Allocator& allocator = {}) {
  return try_from_datasketches_hll<Key>(bytes, allocator).value();
}

/// An image for DataSketches' t-digest of the same value type. Throws std::invalid_argument for what that
/// cannot hold: a fractional weight, a total of 2^63 (2^32 for float) or a compression above 32,767.
template <class Value, class Allocator>
[[nodiscard]] std::vector<std::byte> to_datasketches(const TDigest<Value, Allocator>& digest) {
  const auto contents = detail::foreign_digest::exported(digest, "DataSketches");
  return detail::bytes_written_by(
      [&](Writer& out) { detail::datasketches::write_digest<Value>(out, contents); });
}

/// The digest in an image of floats or of doubles, with its k as the compression, or why there is none.
template <class Value = double, class Allocator = detail::DefaultAllocator>
Result<TDigest<Value, Allocator>> try_from_datasketches_tdigest(ByteSpan bytes,
                                                                const Allocator& allocator = {}) {
  Reader in(bytes);
  return detail::foreign_digest::imported<Value>(in, detail::datasketches::read_digest(in), allocator);
}

/// As try_from_datasketches_tdigest, but throws the FormatError.
template <class Value = double, class Allocator = detail::DefaultAllocator>
[[nodiscard]] TDigest<Value, Allocator> from_datasketches_tdigest(ByteSpan bytes,
                                                                  const Allocator& allocator = {}) {
  return try_from_datasketches_tdigest<Value>(bytes, allocator).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::interop
