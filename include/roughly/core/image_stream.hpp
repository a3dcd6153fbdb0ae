#pragma once
// Reads one image from a stream, and leaves the stream just after it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <ios>
#include <istream>
#include <optional>
#include <span>
#include <vector>

#include "roughly/core/checksum.hpp"
#include "roughly/core/envelope.hpp"
#include "roughly/core/serialization.hpp"

namespace roughly::detail {

inline std::size_t read_some(std::istream& stream, std::span<std::byte> into) {
  stream.read(reinterpret_cast<char*>(into.data()), narrow<std::streamsize>(into.size()));
  return narrow<std::size_t>(stream.gcount());
}

/// The bytes between here and the end, if the stream can seek.
inline std::optional<std::uint64_t> bytes_left(std::istream& stream) {
  std::streambuf& buffer = *stream.rdbuf();
  const std::streamoff here = buffer.pubseekoff(0, std::ios::cur, std::ios::in);
  const std::streamoff end =
      here < 0 ? here : std::streamoff(buffer.pubseekoff(0, std::ios::end, std::ios::in));
  if (end < 0 || std::streamoff(buffer.pubseekpos(here, std::ios::in)) != here || end < here) {
    return std::nullopt;
  }
  return end - here;
}

/// Grows a copy of the image as bytes arrive, since its length field may be a lie.
template <class Sketch, class... Context>
Result<Sketch> read_through_copy(std::istream& stream, const Header& header, std::uint64_t payload_size,
                                 const Context&... context) {
  const std::uint64_t size = saturating_add(payload_size, envelope_size);
  std::vector<std::byte> image(header.begin(), header.end());
  while (image.size() < size && stream) {
    const std::size_t have = image.size();
    image.resize(have +
                 narrow<std::size_t>(least<std::uint64_t>(size - have, most<std::size_t>(have, 4096))));
    image.resize(have + read_some(stream, std::span(image).subspan(have)));
  }
  return try_deserialize<Sketch>(image, context...);
}

/// Reads straight into the sketch's tables. The payload is known to be there.
template <class Sketch, class... Context>
Result<Sketch> read_in_place(std::istream& stream, const Header& header, std::uint64_t payload_size,
                             const Context&... context) {
  Checksum checksum;
  checksum.add(header);
  auto read_and_sum = [&](std::span<std::byte> bytes) {
    for_each_piece(bytes,
                   [&](std::span<std::byte> piece) { checksum.add(piece.first(read_some(stream, piece))); });
    return !stream.fail();
  };
  Reader in(read_and_sum, payload_size);
  Result<Sketch> sketch = read_payload<Sketch>(in, context...);

  // Damage is the likelier cause of a broken invariant, so the checksum has the last word.
  std::array<std::byte, 4096> rest{};
  for (std::uint64_t left = in.remaining(); left > 0 && stream;
       left -= least<std::uint64_t>(left, rest.size())) {
    read_and_sum(std::span(rest).first(narrow<std::size_t>(least<std::uint64_t>(left, rest.size()))));
  }
  if (read_some(stream, std::span(rest).first(checksum_size)) != checksum_size) {
    return FormatError("the data is cut short");
  }
  if (load_little_endian<std::uint64_t>(rest.data()) != checksum.value()) {
    return FormatError(checksum_mismatch);
  }
  return sketch;
}

template <class Sketch, class... Context>
Result<Sketch> read_image(std::istream& stream, const Context&... context) {
  constexpr std::uint64_t worth_seeking = 1 << 16;
  Header header{};
  const std::size_t got = read_some(stream, header);
  const Result<std::uint64_t> payload_size =
      parse_header(std::span(header).first(got), identity_of<Sketch>());
  if (!payload_size) {
    return payload_size.error();
  }
  const std::optional<std::uint64_t> left = *payload_size < worth_seeking ? std::nullopt : bytes_left(stream);
  if (!left) {
    return read_through_copy<Sketch>(stream, header, *payload_size, context...);
  }
  if (Reader faults(header); !require_length(faults, *payload_size, header_size + *left, false)) {
    return faults.error();
  }
  return read_in_place<Sketch>(stream, header, *payload_size, context...);
}

}  // namespace roughly::detail
