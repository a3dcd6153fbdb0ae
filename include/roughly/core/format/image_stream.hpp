#pragma once
// Reads one image from a stream, and leaves the stream just after it.

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <ios>
#include <istream>
#include <optional>
#include <span>
#include <system_error>
#include <vector>

#include "roughly/core/format/envelope.hpp"
#include "roughly/core/format/serialization.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The reason for a stream's failure: errno if a system call has set it, and otherwise a general one.
inline std::error_code stream_failure() {
  return errno == 0 ? std::make_error_code(std::io_errc::stream)
                    : std::error_code(errno, std::generic_category());
}

/// Takes bytes from a stream, and tells a stream that has broken from one that has ended.
class StreamSource {
 public:
  /// A stream that has failed before its end, such as a file that did not open, is broken from the start.
  explicit StreamSource(std::istream& stream) : stream_(stream) {
    if (stream.bad() || (stream.fail() && !stream.eof())) {
      failure_ = std::io_errc::stream;
    }
  }

  /// Why the stream broke, or zero if it has not.
  [[nodiscard]] std::error_code failure() const { return failure_; }

  /// Fills as much of `into` as the stream can, and returns that number of bytes.
  std::size_t read(std::span<std::byte> into) {
    errno = 0;
    stream_.read(reinterpret_cast<char*>(into.data()), narrow_cast<std::streamsize>(into.size()));
    const auto got = narrow_cast<std::size_t>(stream_.gcount());
    if (got < into.size() && !failure_ && (stream_.bad() || (hides_read_errors && errno != 0))) {
      failure_ = stream_failure();
    }
    return got;
  }

  /// The number of bytes between here and the end, if the stream can seek.
  std::optional<std::uint64_t> bytes_left() {
    const std::streamoff here = seek(std::ios::cur);
    const std::streamoff end = here < 0 ? here : seek(std::ios::end);
    if (end < 0) {
      return std::nullopt;
    }
    if (std::streamoff(stream_.rdbuf()->pubseekoff(here, std::ios::beg, std::ios::in)) != here) {
      failure_ = std::io_errc::stream;
    }
    return failure_ || end < here ? std::nullopt : std::optional<std::uint64_t>(end - here);
  }

 private:
  // The file streams of libc++ and of MSVC report a failed read as the end of the file. Only errno shows it.
#if defined(__GLIBCXX__)
  static constexpr bool hides_read_errors = false;
#else
  static constexpr bool hides_read_errors = true;
#endif

  /// The new position, or -1 if the stream cannot seek. Some say so by throwing, as Boost's gzip stream does.
  std::streamoff seek(std::ios::seekdir to) {
#if ROUGHLY_EXCEPTIONS
    try {
      return stream_.rdbuf()->pubseekoff(0, to, std::ios::in);
    } catch (const std::exception&) {
      return -1;
    }
#else
    return stream_.rdbuf()->pubseekoff(0, to, std::ios::in);
#endif
  }

  std::istream& stream_;
  std::error_code failure_;
};

/// Loads from a copy of the image that grows as bytes arrive, because the length field may be damaged.
template <class Sketch, class... Context>
Result<Sketch> read_through_copy(StreamSource& source, Bytes header, std::uint64_t payload_size,
                                 const Context&... context) {
  constexpr std::size_t least_step = 4096;
  const std::uint64_t size = saturating_add(payload_size, envelope_size);
  std::vector<std::byte> image(header.begin(), header.end());
  for (bool has_ended = false; image.size() < size && !has_ended;) {
    const std::size_t have = image.size();
    const auto step = narrow_cast<std::size_t>(min_of<std::uint64_t>(size - have, max_of(have, least_step)));
    image.resize(have + step);
    image.resize(have + source.read(std::span(image).subspan(have)));
    has_ended = image.size() < have + step;
  }
  return try_deserialize<Sketch>(image, context...);
}

/// Loads the next image of `source`. The error is about the bytes alone, so check `source.failure()` first.
template <class Sketch, class... Context>
Result<Sketch> read_image(StreamSource& source, const Context&... context) {
  // Below this size, copying the image costs less than asking the stream for its length.
  constexpr std::uint64_t worth_seeking = 1 << 16;
  std::array<std::byte, header_size> buffer{};
  const Bytes header(buffer.data(), source.read(buffer));
  Reader faults(header);
  const std::uint64_t payload_size = parse_header(faults, header, identity_of<Sketch>());
  if (!faults.ok()) {
    return faults.error();
  }
  const std::optional<std::uint64_t> left = payload_size < worth_seeking ? std::nullopt : source.bytes_left();
  if (!left) {
    return read_through_copy<Sketch>(source, header, payload_size, context...);
  }
  if (!require_length(faults, payload_size, header_size + *left)) {
    return faults.error();
  }
  const auto fetch = [&source](std::span<std::byte> into) { return source.read(into); };
  return read_in_one_pass<Sketch>(fetch, header, payload_size, context...);
}

/// Inspects the next image of `source`, of which it holds only a piece at a time.
template <class Byte = std::byte>
Result<SketchInfo> inspect_next(StreamSource& source) {
  std::vector<Byte> piece;
  return inspect_image([&](std::size_t count) {
    piece.resize(max_of(piece.size(), count));
    return Bytes(piece.data(), source.read({piece.data(), count}));
  });
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
