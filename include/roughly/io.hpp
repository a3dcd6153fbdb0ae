#pragma once
// Saves sketches to streams and files, loads them again, and says what they hold.

#include <array>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <ios>
#include <istream>
#include <ostream>
#include <span>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

#include "roughly/core/base/errors.hpp"
#include "roughly/core/format/atomic_file.hpp"
#include "roughly/core/format/envelope.hpp"
#include "roughly/core/format/image_stream.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {
namespace detail {

inline constexpr const char* cannot_load_stream = "cannot load from the stream";

inline std::string cannot_load_file(const std::string& path) { return text("cannot load from '", path, "'"); }

/// Returns `read(source)` for a stream, or the reason why the stream broke.
template <class Read>
std::invoke_result_t<Read, StreamSource&> read_stream(std::istream& stream, Read read) {
  StreamSource source(stream);
  auto result = read(source);
  if (const std::error_code code = source.failure()) {
    return FormatError(text(cannot_load_stream, ": ", code.message()), code, "");
  }
  return result;
}

/// Returns `read(source)` for a file, which must end where that stops. An error names the file.
template <class Read>
std::invoke_result_t<Read, StreamSource&> read_file(const std::filesystem::path& path, Read read) {
  const auto error = [&](const std::string& cause, std::error_code code) {
    const std::string name = path_text(path);
    return FormatError(text(cannot_load_file(name), ": ", cause), code, name);
  };
  errno = 0;
  std::ifstream file(path, std::ios::binary);
  if (!file.is_open()) {
    const std::error_code code = stream_failure();
    return error(code.message(), code);
  }
  StreamSource source(file);
  auto result = read(source);
  std::array<std::byte, 1> next{};
  const bool is_overlong = result && source.read(next) != 0;
  if (const std::error_code code = source.failure()) {
    return error(code.message(), code);
  }
  if (is_overlong || !result) {
    return error(
        is_overlong ? "the data is overlong: trailing bytes follow the sketch" : result.error().what(), {});
  }
  return result;
}

/// The value of a stream. Throws std::system_error if that broke, and otherwise the FormatError.
template <class T>
T value_from_stream(Result<T> result) {
  if (!result && result.error().code()) {
    detail::raise(std::system_error(result.error().code(), cannot_load_stream));
  }
  return std::move(result).value();
}

/// The same for a file.
template <class T>
T value_from_file(Result<T> result) {
  if (!result && result.error().code()) {
    detail::raise(std::system_error(result.error().code(), cannot_load_file(result.error().path())));
  }
  return std::move(result).value();
}

}  // namespace detail

/// Writes the bytes of `serialize(sketch)` to a binary stream, without a copy, and flushes it.
/// Throws std::system_error if the stream fails.
template <detail::HasCodec Sketch>
void save(const Sketch& sketch, std::ostream& stream) {
  detail::Image(sketch).write([&](std::span<const std::byte> piece) {
    stream.write(reinterpret_cast<const char*>(piece.data()),
                 detail::narrow_cast<std::streamsize>(piece.size()));
  });
  if (!stream.flush()) {
    detail::raise(std::system_error(std::io_errc::stream, "cannot save to the stream"));
  }
}

/// Creates or replaces a regular file, atomically and durably. It follows a symbolic link, and the new file
/// has the rights of the old one.
///
/// Throws std::system_error, also for a path that cannot be replaced, such as a pipe or `/dev/stdout`. The
/// old file is then as it was, unless the message begins with "saved, but": the new file is then in place,
/// and might not outlast a power cut.
template <detail::HasCodec Sketch>
void save(const Sketch& sketch, const std::filesystem::path& path) {
  detail::AtomicFile file(path);
  detail::Image(sketch).write([&](std::span<const std::byte> piece) { file.write(piece); });
  file.commit();
}

/// Reads one sketch from a binary stream and stops after it, so a stream can hold many. The stream need not
/// be able to seek. `context` is a hasher, an allocator, or both in that order. The error has a `code()` if
/// the stream broke, and none if the bytes are at fault.
template <detail::HasCodec Sketch, class... Context>
Result<Sketch> try_load(std::istream& stream, const Context&... context) {
  return detail::read_stream(
      stream, [&](detail::StreamSource& source) { return detail::read_image<Sketch>(source, context...); });
}

/// The same as `try_load`, but throws FormatError for the bytes and std::system_error for a broken stream.
template <detail::HasCodec Sketch, class... Context>
[[nodiscard]] Sketch load(std::istream& stream, const Context&... context) {
  return detail::value_from_stream(roughly::try_load<Sketch>(stream, context...));
}

/// Reads a file that holds one sketch and nothing else. `context` is a hasher, an allocator, or both in that
/// order. The error has the `path()`, and a `code()` if the file could not be read. Only
/// `std::errc::no_such_file_or_directory` means that there is no file to lose by starting afresh.
template <detail::HasCodec Sketch, class... Context>
Result<Sketch> try_load(const std::filesystem::path& path, const Context&... context) {
  return detail::read_file(
      path, [&](detail::StreamSource& source) { return detail::read_image<Sketch>(source, context...); });
}

/// The same as `try_load`, but throws FormatError for the bytes and std::system_error for a file that cannot
/// be read.
template <detail::HasCodec Sketch, class... Context>
[[nodiscard]] Sketch load(const std::filesystem::path& path, const Context&... context) {
  return detail::value_from_file(roughly::try_load<Sketch>(path, context...));
}

/// Says what the next image of a binary stream holds, checks its checksum, and stops after it. It holds only
/// a piece at a time, and fails as `try_load` does.
template <class Byte = std::byte>
Result<SketchInfo> try_inspect(std::istream& stream) {
  return detail::read_stream(stream, detail::inspect_next<Byte>);
}

/// The same as `try_inspect`, but throws as `load` does.
template <class Byte = std::byte>
[[nodiscard]] SketchInfo inspect(std::istream& stream) {
  return detail::value_from_stream(roughly::try_inspect<Byte>(stream));
}

/// Says what a file of one sketch holds, and checks its checksum. It holds only a piece at a time, and fails
/// as `try_load` does. The path may be a string literal or a `const char*`, but a std::string is taken as
/// bytes.
template <class Byte = std::byte>
Result<SketchInfo> try_inspect(const std::filesystem::path& path) {
  return detail::read_file(path, detail::inspect_next<Byte>);
}

/// The same as `try_inspect`, but throws as `load` does.
template <class Byte = std::byte>
[[nodiscard]] SketchInfo inspect(const std::filesystem::path& path) {
  return detail::value_from_file(roughly::try_inspect<Byte>(path));
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE
