#pragma once
// Sketches to bytes and back. io.hpp adds streams and files.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "roughly/core/concepts.hpp"
#include "roughly/core/envelope.hpp"
#include "roughly/core/errors.hpp"
#include "roughly/core/table.hpp"

namespace roughly {

/// The exact size of `serialize(sketch)`.
template <detail::HasCodec Sketch>
[[nodiscard]] std::size_t serialized_size(const Sketch& sketch) {
  return detail::narrow<std::size_t>(detail::envelope_size + detail::payload_size_of(sketch));
}

/// The sketch as bytes that are the same on every platform.
template <detail::HasCodec Sketch>
[[nodiscard]] std::vector<std::byte> serialize(const Sketch& sketch) {
  const std::size_t size = serialized_size(sketch);
  std::vector<std::byte> bytes;
  bytes.reserve(size);
  detail::advise_huge_pages(bytes.data(), size);
  Writer out(bytes);
  detail::write_image(sketch, size - detail::envelope_size, out);
  return bytes;
}

/// Writes the bytes of `serialize(sketch)` to the start of `buffer`, and returns their number.
/// Throws std::invalid_argument, writing nothing, if they do not fit.
template <detail::HasCodec Sketch>
std::size_t serialize_into(const Sketch& sketch, std::span<std::byte> buffer) {
  const std::size_t size = serialized_size(sketch);
  if (buffer.size() < size) {
    detail::fail("buffer has ", buffer.size(), " bytes; it must have at least ", size);
  }
  auto copy = [next = buffer.data()](std::span<const std::byte> piece) mutable {
    std::memcpy(next, piece.data(), piece.size());
    next += piece.size();
  };
  Writer out(copy);
  detail::write_image(sketch, size - detail::envelope_size, out);
  return size;
}

/// The sketch that `bytes` hold, or why they hold none. `context` is a hasher, an allocator, or both in that
/// order.
template <detail::HasCodec Sketch, class... Context>
Result<Sketch> try_deserialize(std::span<const std::byte> bytes, const Context&... context) {
  const bool fits_cache = bytes.size() <= std::size_t{1}
                                              << 20;  // Then a separate pass for the checksum is free.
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

/// As try_deserialize, but throws the FormatError.
template <detail::HasCodec Sketch, class... Context>
[[nodiscard]] Sketch deserialize(std::span<const std::byte> bytes, const Context&... context) {
  return try_deserialize<Sketch>(bytes, context...).value();
}

}  // namespace roughly
