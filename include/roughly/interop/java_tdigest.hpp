#pragma once
// The t-digests of Java's MergingDigest (com.tdunning, 3.2 and later) and of Trino. See docs/interop.md.
//
// A digest that is read keeps its compression, and is compressed if it has more centroids than that.

#include <cstddef>
#include <vector>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/interop/detail/foreign_digest.hpp"
#include "roughly/interop/detail/java_digest.hpp"
#include "roughly/tdigest.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::interop {

/// The bytes for `MergingDigest.fromBytes`, in the lossless layout of `asBytes`. Throws std::invalid_argument
/// if a centroid has a fractional weight, which Java would misread.
template <class Value, class Allocator>
[[nodiscard]] std::vector<std::byte> to_java_tdigest(const TDigest<Value, Allocator>& digest) {
  const auto contents = detail::foreign_digest::exported(digest, "MergingDigest");
  return detail::bytes_written_by([&](Writer& out) { detail::java::write_merging_digest(out, contents); });
}

/// The digest that a MergingDigest's `asBytes` or `asSmallBytes` wrote, or why there is none.
template <class Value = double, class Allocator = detail::DefaultAllocator>
Result<TDigest<Value, Allocator>> try_from_java_tdigest(ByteSpan bytes, const Allocator& allocator = {}) {
  Reader in(bytes);
  return detail::foreign_digest::imported<Value>(in, detail::java::read_merging_digest(in), allocator);
}

/// As try_from_java_tdigest, but throws the FormatError.
template <class Value = double, class Allocator = detail::DefaultAllocator>
[[nodiscard]] TDigest<Value, Allocator> from_java_tdigest(ByteSpan bytes, const Allocator& allocator = {}) {
  return try_from_java_tdigest<Value>(bytes, allocator).value();
}

/// The `varbinary` that Trino casts to a `tdigest`. Throws std::invalid_argument if a centroid has a
/// fractional weight, which Trino would misread.
template <class Value, class Allocator>
[[nodiscard]] std::vector<std::byte> to_trino(const TDigest<Value, Allocator>& digest) {
  const auto contents = detail::foreign_digest::exported(digest, "Trino");
  return detail::bytes_written_by([&](Writer& out) { detail::java::write_trino(out, contents); });
}

/// The digest in a `tdigest` that Trino cast to `varbinary`, or why there is none.
template <class Value = double, class Allocator = detail::DefaultAllocator>
Result<TDigest<Value, Allocator>> try_from_trino(ByteSpan bytes, const Allocator& allocator = {}) {
  Reader in(bytes);
  return detail::foreign_digest::imported<Value>(in, detail::java::read_trino(in), allocator);
}

/// As try_from_trino, but throws the FormatError.
template <class Value = double, class Allocator = detail::DefaultAllocator>
[[nodiscard]] TDigest<Value, Allocator> from_trino(ByteSpan bytes, const Allocator& allocator = {}) {
  return try_from_trino<Value>(bytes, allocator).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::interop
