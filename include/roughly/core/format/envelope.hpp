#pragma once
// Writes and checks the envelope around every saved sketch. An "image" is a header that says what the sketch
// is, the payload that the sketch's `write_to` writes, and a checksum of both. See docs/format.md.
// writer.hpp says why so much here is a template on `Byte`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/byte_order.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/concepts.hpp"
#include "roughly/core/format/checksum.hpp"
#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/core/keys/hash.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/core/xxh3/xxhash.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The newest version that this library reads. An image carries the oldest one that has its form.
inline constexpr std::uint16_t format_version = 2;
inline constexpr std::string_view magic = "RGLY";
inline constexpr std::size_t header_size = 56;
inline constexpr std::size_t envelope_size = header_size + checksum_size;

/// The place of one field in the header.
struct HeaderField {
  std::size_t offset;
  std::size_t size;

  [[nodiscard]] bool matches(const std::byte* header, const std::byte* other) const {
    return std::memcmp(header + offset, other + offset, size) == 0;
  }

  /// Stores as much of `value` as fits. The rest of the field is left as it was.
  void set_text(std::byte* header, std::string_view value) const {
    value.copy(reinterpret_cast<char*>(header + offset), size);
  }

  /// Returns the field's text, up to the zeros that pad it.
  [[nodiscard]] std::string name_in(const std::byte* header) const {
    const std::string_view field(reinterpret_cast<const char*>(header + offset), size);
    return std::string(field.substr(0, field.find_last_not_of('\0') + 1));
  }

  /// The same for a message, with a question mark for each byte that is not printable.
  [[nodiscard]] std::string text_in(const std::byte* header) const {
    std::string value = name_in(header);
    for (char& letter : value) {
      letter = letter >= ' ' && letter <= '~' ? letter : '?';
    }
    return value;
  }
};

inline constexpr HeaderField magic_field{.offset = 0, .size = 4};
inline constexpr HeaderField version_field{.offset = 4, .size = 2};
inline constexpr HeaderField kind_field{.offset = 6, .size = 22};
inline constexpr HeaderField hasher_field{.offset = 28, .size = 12};
inline constexpr HeaderField names_digest_field{.offset = 40, .size = 8};
inline constexpr HeaderField length_field{.offset = 48, .size = 8};

inline std::uint64_t digest_of_names(std::string_view kind, std::string_view hasher) {
  return XXH3_64bits_withSeed(hasher.data(), hasher.size(), XXH3_64bits(kind.data(), kind.size()));
}

/// What identifies a type of sketch: the full names of its structure and its hasher, and the header that its
/// images share. That header has zeros for the version and the length.
template <class Byte = std::byte>
struct Identity {
  Identity(std::string_view kind_name, std::string_view hasher_name) : kind(kind_name), hasher(hasher_name) {
    magic_field.set_text(header.data(), magic);
    kind_field.set_text(header.data(), kind);
    hasher_field.set_text(header.data(), hasher);
    store_little_endian(&header[names_digest_field.offset], digest_of_names(kind, hasher));
  }

  std::string_view kind;
  std::string_view hasher;
  std::array<Byte, header_size> header{};
};

/// Returns the identity of a type of sketch, which is computed on first use.
template <class Sketch, class Byte = std::byte>
const Identity<Byte>& identity_of() {
  if constexpr (HasHasher<Sketch>) {
    static const Identity<Byte> identity(Sketch::kind, hasher_id<typename Sketch::hasher_type>());
    return identity;
  } else {
    static const Identity<Byte> identity(Sketch::kind, {});
    return identity;
  }
}

/// Checks the first bytes of an image, of which there may be too few, and returns the size of its payload.
/// What is wrong with them is recorded in `faults`.
template <class Byte>
std::uint64_t parse_any_header(Reader& faults, Bytes start) {
  const std::size_t magic_bytes = min_of(start.size(), magic_field.size);
  faults.require(start.empty() || std::memcmp(start.data(), magic.data(), magic_bytes) == 0,
                 "not a roughly sketch: the magic bytes '", magic, "' are missing");
  if (!faults.require(start.size() >= header_size, "the data is cut short: ", start.size(),
                      " bytes are less than a header")) {
    return 0;
  }
  const Byte* const header = start.data();
  const auto version = load_little_endian<std::uint16_t>(header + version_field.offset);
  faults.require(version != 0 && version <= format_version, "the format version is ", version,
                 version == 0 ? ", other" : ", newer", " than the versions 1 to ", format_version,
                 " that this library reads");
  return load_little_endian<std::uint64_t>(header + length_field.offset);
}

/// The same, for an image that must be of one type.
template <class Byte>
std::uint64_t parse_header(Reader& faults, Bytes start, const Identity<Byte>& identity) {
  const std::uint64_t payload_size = parse_any_header<Byte>(faults, start);
  if (!faults.ok()) {
    return 0;
  }
  const Byte* const header = start.data();
  const Byte* const expected = identity.header.data();
  if (!kind_field.matches(header, expected)) {
    faults.require(false, "the bytes hold a ", kind_field.text_in(header), ", not a ", identity.kind);
  }
  if (!hasher_field.matches(header, expected)) {
    faults.require(false, "the sketch was made with the hasher '", hasher_field.text_in(header), "', not '",
                   identity.hasher, "'");
  }
  faults.require(names_digest_field.matches(header, expected),
                 "the header is damaged, or is that of a kind or hasher whose name only begins like '",
                 identity.kind, "' with '", identity.hasher, "'");
  return payload_size;
}

/// Requires that an image with this payload fits in `available` bytes.
template <class Byte = std::byte>
bool require_length(Reader& faults, std::uint64_t payload_size, std::uint64_t available) {
  return faults.require(available >= envelope_size && payload_size <= available - envelope_size,
                        "the data is cut short: the length field says ", payload_size,
                        " bytes of payload, and the whole image has ", available);
}

inline constexpr const char* checksum_mismatch = "the checksum does not match: the data is damaged";

/// Checks the envelope of an image that is whole in memory, and returns its payload. It allocates only if it
/// fails.
template <class Byte>
Result<std::span<const Byte>> open_image(Bytes image, const Identity<Byte>& identity,
                                         bool verify_checksum = true) {
  Reader faults(image);
  const std::uint64_t payload_size = parse_header(faults, image, identity);
  if (!require_length<Byte>(faults, payload_size, image.size())) {
    return faults.error();
  }
  const std::uint64_t trailing = image.size() - envelope_size - payload_size;
  if (!faults.require(trailing == 0, "the data is overlong: ", trailing,
                      " trailing bytes follow the sketch")) {
    return faults.error();
  }
  const Bytes covered = image.first(image.size() - checksum_size);
  if (verify_checksum &&
      hash_bytes<Byte>(covered, 0) != load_little_endian<std::uint64_t>(&image[covered.size()])) {
    return FormatError(checksum_mismatch);
  }
  return covered.subspan(header_size);
}

/// Gives the object whose `write_to` saves a sketch. Saving calls that twice, to measure and then to write.
/// So a sketch whose `write_to` starts with costly work, or may not write the same bytes twice, specialises
/// this to return a snapshot.
template <class Sketch>
struct SavedForm {
  static const Sketch& of(const Sketch& sketch) { return sketch; }
};

/// A sketch that has been measured and is ready to be written. The sketch must outlive it, unchanged.
template <HasCodec Sketch, class Byte = std::byte>
class Image {
 public:
  explicit Image(const Sketch& sketch) : form_(SavedForm<Sketch>::of(sketch)) {
    Writer counter;
    form_.write_to(counter);
    payload_size_ = counter.size();
    version_ = counter.version();
  }

  [[nodiscard]] std::size_t size() const { return narrow_cast<std::size_t>(envelope_size + payload_size_); }

  /// Calls `sink` with each piece of the image, in order.
  template <class Sink>
  void write(Sink sink) const {
    Checksum<Byte> checksum;
    const auto write_and_sum = [&](Bytes piece) {
      sink(piece);
      checksum.add(piece);
    };
    write_gathered([&](Bytes bytes) { for_each_piece(bytes, write_and_sum); },
                   [this](Writer& out) {
                     auto header = identity_of<Sketch>().header;
                     store_little_endian(&header[version_field.offset], version_);
                     store_little_endian(&header[length_field.offset], payload_size_);
                     out.write_bytes(header);
                     form_.write_to(out);
                   });
    std::array<Byte, checksum_size> sum{};
    store_little_endian(sum.data(), checksum.value());
    sink(Bytes(sum));
  }

  /// Returns the whole image.
  [[nodiscard]] std::vector<Byte> bytes() const {
    std::vector<Byte> all;
    all.reserve(size());
    advise_huge_pages(all.data(), size());
    write([&](Bytes piece) { all.insert(all.end(), piece.begin(), piece.end()); });
    return all;
  }

 private:
  decltype(SavedForm<Sketch>::of(std::declval<const Sketch&>())) form_;
  std::uint64_t payload_size_ = 0;
  std::uint16_t version_ = 0;
};

/// Reads a sketch that must take up all of `in`.
template <HasCodec Sketch, class... Context>
Result<Sketch> read_payload(Reader& in, const Context&... context) {
  Result<Sketch> sketch = Sketch::read_from(in, context...);
  if (sketch && !in.require(in.remaining() == 0, "the payload is overlong by ", in.remaining(), " bytes")) {
    return in.error();
  }
  return sketch;
}

/// Reads what follows `header` straight into the sketch's tables, summing each piece while it is in the
/// cache. `fetch(span)` fills a span and returns the number of bytes that it got. The caller must have
/// checked that `payload_size` bytes are there, because the loader allocates by that number.
template <HasCodec Sketch, class Fetch, class Byte, class... Context>
Result<Sketch> read_in_one_pass(Fetch fetch, std::span<const Byte> header, std::uint64_t payload_size,
                                const Context&... context) {
  ROUGHLY_ASSERT(header.size() == header_size);
  Checksum<Byte> checksum;
  checksum.add(header);
  bool is_whole = true;
  auto fetch_and_sum = [&](std::span<std::byte> bytes) {
    for_each_piece(bytes, [&](std::span<std::byte> piece) {
      const std::size_t got = fetch(piece);
      checksum.add(piece.first(got));
      is_whole &= got == piece.size();
    });
    return is_whole;
  };
  Reader in(fetch_and_sum, payload_size);
  Result<Sketch> sketch = read_payload<Sketch>(in, context...);

  // Damage is the likelier cause of a broken invariant, so the rest is read and a wrong checksum is
  // reported in preference.
  std::array<Byte, 4096> rest{};
  for (std::uint64_t left = in.remaining(); left > 0 && is_whole;
       left -= min_of<std::uint64_t>(left, rest.size())) {
    fetch_and_sum(std::span(rest).first(narrow_cast<std::size_t>(min_of<std::uint64_t>(left, rest.size()))));
  }
  if (!is_whole || fetch(std::span(rest).first(checksum_size)) != checksum_size) {
    return FormatError("the data is cut short");
  }
  if (load_little_endian<std::uint64_t>(rest.data()) != checksum.value()) {
    return FormatError(checksum_mismatch);
  }
  return sketch;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
