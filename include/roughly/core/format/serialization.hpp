#pragma once
// Turns sketches into bytes and back. io.hpp adds streams and files.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ranges>
#include <span>
#include <vector>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/concepts.hpp"
#include "roughly/core/format/envelope.hpp"
#include "roughly/core/format/inspection.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// Returns the exact size of `serialize(sketch)`, without making the bytes.
template <detail::HasCodec Sketch>
[[nodiscard]] std::size_t serialized_size(const Sketch& sketch) {
  return detail::Image(sketch).size();
}

/// Returns the sketch as bytes that are the same on every platform. They include its options, its seed and a
/// checksum, so `deserialize` needs only the type.
template <detail::HasCodec Sketch>
[[nodiscard]] std::vector<std::byte> serialize(const Sketch& sketch) {
  return detail::Image(sketch).bytes();
}

/// Writes the bytes of `serialize(sketch)` to the start of `buffer`, and returns their number.
/// Throws std::invalid_argument, writing nothing, if they do not fit.
template <detail::HasCodec Sketch>
std::size_t serialize_into(const Sketch& sketch, std::span<std::byte> buffer) {
  const detail::Image image(sketch);
  if (buffer.size() < image.size()) {
    detail::fail("buffer has ", buffer.size(), " bytes; it must have at least ", image.size());
  }
  image.write([next = buffer.data()](std::span<const std::byte> piece) mutable {
    std::memcpy(next, piece.data(), piece.size());
    next += piece.size();
  });
  return image.size();
}

/// The same, for a buffer of another type of byte, such as a std::string that has been sized.
template <detail::HasCodec Sketch, detail::ContiguousBytes Buffer>
  requires(!std::same_as<std::ranges::range_value_t<Buffer&>, std::byte>) &&
          std::ranges::borrowed_range<Buffer> &&
          std::ranges::output_range<Buffer&, std::ranges::range_value_t<Buffer&>>
std::size_t serialize_into(const Sketch& sketch, Buffer&& buffer) {
  return roughly::serialize_into<Sketch>(
      sketch, {reinterpret_cast<std::byte*>(std::ranges::data(buffer)), std::ranges::size(buffer)});
}

/// Returns the one sketch that `bytes` hold, or an error if they are damaged, cut short, overlong, newer than
/// this library or those of another type. It allocates in proportion to the bytes. `context` is a hasher, an
/// allocator, or both in that order.
template <detail::HasCodec Sketch, class... Context>
Result<Sketch> try_deserialize(ByteSpan bytes, const Context&... context) {
  // An image that stays in the cache is summed first and read afterwards. A larger one is summed as it is
  // read.
  constexpr std::size_t cached_bytes = std::size_t{1} << 20;
  const bool fits_cache = bytes.size() <= cached_bytes;
  const auto payload = detail::open_image(bytes, detail::identity_of<Sketch>(), fits_cache);
  if (!payload) {
    return payload.error();
  }
  if (fits_cache) {
    Reader in(*payload);
    return detail::read_payload<Sketch>(in, context...);
  }
  const auto fetch = [in = Reader(bytes.subspan(detail::header_size))](std::span<std::byte> into) mutable {
    in.read_bytes(into);
    return into.size();
  };
  return detail::read_in_one_pass<Sketch>(fetch, bytes.first(detail::header_size), payload->size(),
                                          context...);
}

/// The same as `try_deserialize`, but throws the FormatError.
template <detail::HasCodec Sketch, class... Context>
[[nodiscard]] Sketch deserialize(ByteSpan bytes, const Context&... context) {
  return try_deserialize<Sketch>(bytes, context...).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE
