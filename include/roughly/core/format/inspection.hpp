#pragma once
// Says what a saved image holds, without knowing its type. io.hpp adds streams and files.
// writer.hpp says why so much here is a template on `Byte`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/base/printing.hpp"
#include "roughly/core/format/envelope.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// What the envelope of a saved sketch says. It has room for 22 bytes of the kind and 12 of the hasher, and a
/// name of which the rest is not known ends in "...".
struct SketchInfo {
  std::string kind;                ///< The structure's `kind`, such as "HyperLogLog".
  std::string hasher;              ///< The hasher's `id`, such as "bytes". It is empty for a quantile sketch.
  std::uint16_t version = 0;       ///< The oldest version of the format whose readers can load it.
  std::uint64_t size = 0;          ///< The number of bytes in the whole image.
  std::uint64_t names_digest = 0;  ///< A hash of the kind and the hasher in full, which `holds` compares.

  /// Whether the image has the kind and the hasher of this type. Loading it may still fail, for example if
  /// the type's counters have another width.
  template <detail::HasCodec Sketch>
  [[nodiscard]] bool holds() const {
    const auto& identity = detail::identity_of<Sketch>();
    return names_digest == detail::digest_of_names(identity.kind, identity.hasher);
  }

  /// Compares all fields.
  bool operator==(const SketchInfo&) const = default;

  /// It prints as its kind, hasher, version and size.
  void print_to(detail::Line& line) const {
    line.open("SketchInfo").key("kind", kind).key("hasher", hasher).field("version", version);
    line.field("size", size).words(" bytes").close();
  }
};

namespace detail {

/// The kind of the library's own that has this digest together with `hasher`, or nothing. It serves to
/// restore a name that the header has cut, as it cuts those of most windows.
template <class Byte>
std::string kind_with_digest(std::uint64_t digest, std::string_view hasher) {
  constexpr int most_windows = 3;
  // clang-format off
  constexpr std::array structures{
      "BloomFilter", "ClassicBloomFilter", "SplitBloomFilter", "ParquetBloomFilter", "CountingBloomFilter",
      "ScalableBloomFilter", "ScalableClassicBloom", "ScalableSplitBloom", "CuckooFilter", "StaticFilter",
      "StaticFilterBuilder", "CountMinSketch", "TopK", "HyperLogLog", "ExaLogLog", "FlajoletMartin",
      "ThetaSketch", "MinHash", "MinHashIndex", "TDigest", "TDigest<float>", "KllSketch",
      "ExponentialHistogram", "ExponentialHistogram<float>"};
  // clang-format on
  for (const char* const structure : structures) {
    std::string kind = structure;
    for (int windows = 0; windows <= most_windows; ++windows, kind.insert(0, "Window<") += '>') {
      if (digest_of_names(kind, hasher) == digest) {
        return kind;
      }
    }
  }
  return {};
}

/// Reads a header whose checksum has been verified.
template <class Byte>
Result<SketchInfo> info_of(const Byte* header) {
  SketchInfo info{.kind = kind_field.name_in(header),
                  .hasher = hasher_field.name_in(header),
                  .version = load_little_endian<std::uint16_t>(header + version_field.offset),
                  .size = envelope_size + load_little_endian<std::uint64_t>(header + length_field.offset),
                  .names_digest = load_little_endian<std::uint64_t>(header + names_digest_field.offset)};
  if (digest_of_names(info.kind, info.hasher) == info.names_digest) {
    return info;
  }
  if (info.kind.size() < kind_field.size && info.hasher.size() < hasher_field.size) {
    return FormatError("the header is damaged: its names do not match their digest");
  }
  if (info.kind.size() == kind_field.size) {
    if (std::string whole = kind_with_digest<Byte>(info.names_digest, info.hasher);
        whole.starts_with(info.kind)) {
      info.kind = std::move(whole);
      return info;
    }
    info.kind += "...";
  }
  if (info.hasher.size() == hasher_field.size) {
    info.hasher += "...";
  }
  return info;
}

/// Reads one image to its end. `next(count)` gives that many further bytes, or fewer if the data ends. They
/// need last only until the next call, and `count` is at most `cached_piece_bytes`.
template <class Next, class Byte = std::byte>
Result<SketchInfo> inspect_image(Next next) {
  std::array<Byte, header_size> header{};
  const Bytes start = next(header_size);
  Reader faults(start);
  const std::uint64_t payload_size = parse_any_header<Byte>(faults, start);
  if (!faults.ok()) {
    return faults.error();
  }
  faults.read_bytes(header);
  Checksum<Byte> checksum;
  checksum.add(header);
  std::uint64_t got = 0;
  for (bool has_ended = false; got < payload_size && !has_ended;) {
    const Bytes piece =
        next(narrow_cast<std::size_t>(min_of<std::uint64_t>(payload_size - got, cached_piece_bytes)));
    checksum.add(piece);
    got += piece.size();
    has_ended = piece.empty();
  }
  const Bytes sum = next(checksum_size);
  if (!require_length<Byte>(faults, payload_size, header_size + got + sum.size())) {
    return faults.error();
  }
  if (load_little_endian<std::uint64_t>(sum.data()) != checksum.value()) {
    return FormatError(checksum_mismatch);
  }
  return info_of(header.data());
}

/// Bytes, but not a string literal, which `inspect` takes as a path.
template <class Source>
concept InspectedBytes = ByteSource<Source> && !StringLiteral<Source>;

}  // namespace detail

/// Says what the one image in `bytes` holds, or returns an error if they are damaged, cut short, overlong or
/// newer than this library. It checks the envelope and the checksum, and leaves the rest to the loaders.
///
/// A std::string is taken as the bytes themselves, as `deserialize` takes it, and never as the name of a
/// file.
template <detail::InspectedBytes Source = ByteSpan>
Result<SketchInfo> try_inspect(Source&& bytes) {
  const ByteSpan all(std::forward<Source>(bytes));
  std::span<const std::byte> rest = all;
  Result<SketchInfo> info = detail::inspect_image([&rest](std::size_t count) {
    const std::size_t taken = detail::min_of(count, rest.size());
    return std::exchange(rest, rest.subspan(taken)).first(taken);
  });
  if (info && !rest.empty()) {
    return FormatError(
        detail::text("the data is overlong: ", rest.size(), " trailing bytes follow the sketch"));
  }
  // Every header has a zero byte, and no path has one.
  const std::string_view text(reinterpret_cast<const char*>(all.data()), all.size());
  if (!info && !text.empty() && text.find('\0') == std::string_view::npos) {
    return FormatError(
        detail::text(info.error().what(), "; if this is a file's name, give it as a std::filesystem::path"));
  }
  return info;
}

/// The same as `try_inspect`, but throws the FormatError.
template <detail::InspectedBytes Source = ByteSpan>
[[nodiscard]] SketchInfo inspect(Source&& bytes) {
  return roughly::try_inspect(std::forward<Source>(bytes)).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE
