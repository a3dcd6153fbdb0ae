#pragma once
// The compact theta sketch of Apache DataSketches, which Spark's theta_* functions and Iceberg's statistics
// files use. See docs/theta-datasketches.md.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/interop/detail/datasketches_items.hpp"
#include "roughly/interop/detail/datasketches_theta_image.hpp"
#include "roughly/interop/detail/foreign_format.hpp"
#include "roughly/interop/detail/murmur.hpp"
#include "roughly/theta_sketch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::interop {

/// Gives an item the hash that DataSketches' theta sketch gives it, which is not that of its HLL sketch.
/// Integers go by value, floats as doubles, and strings as their bytes, which for Spark are UTF-8.
template <class Key>
struct DataSketchesThetaHash {
  using is_transparent = void;            ///< It takes any holder of bytes as it is.
  using is_avalanching = std::true_type;  ///< Its results are used as they are.
  /// Its name in saved images.
  static constexpr std::string_view id =
      detail::ByteRange<Key> ? "dst-bytes" : (std::is_integral_v<Key> ? "dst-integer" : "dst-float");
  /// Whether an argument would be cut to fit `Key`, and so does not compile.
  template <class Argument>
  static constexpr bool refuses = detail::TooWideFor<Argument, Key>;
  /// The hash of the items that DataSketches does not count, such as the empty string.
  static constexpr std::uint64_t uncounted = detail::largest<std::uint64_t>;

  /// Compiles only for a type of key that all of DataSketches' libraries hash alike.
  constexpr DataSketchesThetaHash() { detail::datasketches_items::require_portable<Key>(); }

  /// Hashes a number as eight bytes.
  std::uint64_t operator()(const Key& number) const
    requires(!detail::ByteRange<Key>)
  {
    return hash_of(detail::datasketches_items::bytes_of_number(number));
  }

  /// Hashes a string or any other range of bytes.
  template <detail::ByteArgument Text>
    requires detail::ByteRange<Key>
  std::uint64_t operator()(const Text& text) const {
    const detail::Bytes bytes = detail::bytes_of(text);
    return bytes.empty() ? uncounted : hash_of(bytes);
  }

 private:
  static std::uint64_t hash_of(detail::Bytes bytes) {
    const std::uint64_t hash = detail::murmur3_128(bytes, detail::datasketches_items::seed)[0];
    return detail::theta::entry_of(hash) == 0 ? uncounted : hash;
  }
};

/// A ThetaSketch whose `size` is DataSketches' nominal k. Inserting an empty string does nothing, as there.
template <class Key, class Allocator = detail::DefaultAllocator>
using DataSketchesThetaSketch = ThetaSketch<Key, DataSketchesThetaHash<Key>, Allocator>;

/// How `to_datasketches` writes a theta sketch.
struct DataSketchesThetaFormat {
  /// Either 3, which every reader takes, or 4, which is about a fifth smaller and is what Spark writes.
  int version = 3;
};

/// A compact, ordered image, equal to the one that DataSketches writes for the same items after `trim`.
/// Throws std::invalid_argument for a seed other than the default, or a version other than 3 and 4.
template <class Key, class Allocator>
[[nodiscard]] std::vector<std::byte> to_datasketches(const DataSketchesThetaSketch<Key, Allocator>& sketch,
                                                     DataSketchesThetaFormat format = {}) {
  namespace image = detail::datasketches_theta;
  detail::require_default_seed(sketch, "DataSketches");
  if (format.version != image::plain_version && format.version != image::compressed_version) {
    detail::fail("version is ", format.version, "; it must be 3 or 4");
  }
  const auto& state = detail::Access::state(sketch);
  return detail::bytes_written_by([&](Writer& out) {
    image::write_image(out, state.sample(), state.count(), state.theta(),
                       format.version == image::compressed_version);
  });
}

/// The sketch in a compact image of version 3 or 4, or why there is none. The image does not record the type
/// of its items, so `Key` must be of the kind that its writer used.
///
/// Nor does it record a size. The result has the one in `options`. If that gives none, it has 4,096, or the
/// power of two that holds the image's hashes. A bad option throws as in the constructor, and so does a seed
/// other than the default.
template <class Key, class Allocator = detail::DefaultAllocator>
Result<DataSketchesThetaSketch<Key, Allocator>> try_from_datasketches_theta(ByteSpan bytes,
                                                                            const ThetaOptions& options,
                                                                            const Allocator& allocator = {}) {
  using Sketch = DataSketchesThetaSketch<Key, Allocator>;
  const Sketch model(options, allocator);
  detail::require_default_seed(model, "DataSketches");
  const bool is_sized = options.size.has_value() || options.error.has_value() || options.share.has_value();
  const auto sizing_of = [&](std::uint32_t count) {
    return is_sized ? detail::Access::state(model).sizing() : detail::datasketches_theta::sizing_for(count);
  };
  Reader in(bytes);
  auto state = detail::datasketches_theta::read_image(in, sizing_of, allocator);
  if (!state) {
    return state.error();
  }
  return detail::with_default_seed<Sketch>(std::move(state).value());
}

/// The same, without options.
template <class Key, class Allocator = detail::DefaultAllocator>
  requires requires { typename Allocator::value_type; }
Result<DataSketchesThetaSketch<Key, Allocator>> try_from_datasketches_theta(ByteSpan bytes,
                                                                            const Allocator& allocator = {}) {
  return try_from_datasketches_theta<Key>(bytes, ThetaOptions{}, allocator);
}

/// As try_from_datasketches_theta, but throws the FormatError.
template <class Key, class Allocator = detail::DefaultAllocator>
[[nodiscard]] DataSketchesThetaSketch<Key, Allocator> from_datasketches_theta(
    ByteSpan bytes, const ThetaOptions& options, const Allocator& allocator = {}) {
  return try_from_datasketches_theta<Key>(bytes, options, allocator).value();
}

/// The same, without options.
template <class Key, class Allocator = detail::DefaultAllocator>
  requires requires { typename Allocator::value_type; }
[[nodiscard]] DataSketchesThetaSketch<Key, Allocator> from_datasketches_theta(
    ByteSpan bytes, const Allocator& allocator = {}) {
  return try_from_datasketches_theta<Key>(bytes, allocator).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::interop
