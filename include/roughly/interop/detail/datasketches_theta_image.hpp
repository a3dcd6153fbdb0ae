#pragma once
// The compact image of a DataSketches theta sketch. Version 3 lists the entries as words. Version 4 lists the
// differences between them, all of one width and with the highest bit first.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/detail/theta/state.hpp"
#include "roughly/interop/detail/datasketches_items.hpp"
#include "roughly/interop/detail/foreign_format.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::datasketches_theta {

using datasketches_items::seed;
inline constexpr std::uint16_t seed_hash = 0x93cc;  ///< What an image has in place of that seed.

inline constexpr std::uint8_t compact_family = 3;
inline constexpr std::uint8_t plain_version = 3;
inline constexpr std::uint8_t compressed_version = 4;

inline constexpr std::uint8_t big_endian_flag = 1;
inline constexpr std::uint8_t read_only_flag = 2;
inline constexpr std::uint8_t empty_flag = 4;
inline constexpr std::uint8_t compact_flag = 8;
inline constexpr std::uint8_t ordered_flag = 16;

/// All that comes before the entries.
struct Preamble {
  std::uint8_t version = plain_version;
  std::uint8_t width = 64;  ///< The bits of an entry, or of a difference in version 4.
  bool is_ordered = true;
  std::uint64_t theta = theta::max_theta;
  std::uint32_t count = 0;

  [[nodiscard]] std::uint64_t entry_bytes() const {
    return divide_rounding_up(std::uint64_t{count} * width, 8);
  }

  void write_to(Writer& out) const {
    const bool has_theta = theta != theta::max_theta;
    const bool is_compressed = version == compressed_version;
    const bool has_count = has_theta || count > 1;
    const auto count_bytes = narrow_cast<std::uint8_t>((std::bit_width(count) + 7) / 8);
    const int words = 1 + int{has_theta} + int{has_count && !is_compressed};
    const int flags =
        read_only_flag | compact_flag | ordered_flag | (has_theta || count > 0 ? 0 : empty_flag);
    const std::array<std::uint8_t, 6> fields{narrow_cast<std::uint8_t>(words),
                                             version,
                                             compact_family,
                                             is_compressed ? width : std::uint8_t{0},
                                             is_compressed ? count_bytes : std::uint8_t{0},
                                             narrow_cast<std::uint8_t>(flags)};
    out.write_array<std::uint8_t>(fields);
    out.write(seed_hash);
    if (has_count && !is_compressed) {
      out.write(std::uint64_t{count});  // The upper half is unused.
    }
    if (has_theta) {
      out.write(theta);
    }
    for (int byte = 0; is_compressed && byte < count_bytes; ++byte) {
      out.write(narrow_cast<std::uint8_t>(count >> (8 * byte)));
    }
  }

  static Preamble read_from(Reader& in) {
    std::array<std::uint8_t, 6> fields{};
    in.read_array<std::uint8_t>(fields);
    const auto [words, serial_version, family, difference_bits, count_bytes, flags] = fields;
    const auto their_seed_hash = in.read<std::uint16_t>();
    const bool is_empty = (flags & empty_flag) != 0;
    in.require(family == compact_family, "not a compact DataSketches theta sketch: the family is ", family,
               ", not ", compact_family);
    in.require(serial_version == plain_version || serial_version == compressed_version, "the version is ",
               serial_version, ", and only 3 and 4 are supported");
    in.require((flags & big_endian_flag) == 0, "the image is marked as big-endian");
    // Java writes an empty sketch with a seed hash of 0.
    in.require(is_empty || their_seed_hash == seed_hash, "the sketch was made with another seed than ", seed,
               ": its seed hash is ", their_seed_hash, ", not ", seed_hash);
    const bool is_compressed = serial_version == compressed_version;
    const int words_with_theta = is_compressed ? 2 : 3;
    in.require(words >= 1 && words <= words_with_theta, "a preamble of ", words,
               " words does not fit version ", serial_version);

    Preamble preamble{.version = serial_version, .is_ordered = is_compressed || (flags & ordered_flag) != 0};
    if (!is_compressed) {
      preamble.count = words > 1 ? narrow_cast<std::uint32_t>(in.read<std::uint64_t>()) : (is_empty ? 0 : 1);
    }
    if (words == words_with_theta) {
      preamble.theta = in.read<std::uint64_t>();
    }
    if (is_compressed) {
      preamble.width = difference_bits;
      in.require(difference_bits >= 1 && difference_bits <= 63, "the width of a difference, ",
                 difference_bits, ", is out of range");
      in.require(count_bytes >= 1 && count_bytes <= 4, "the size of the count, ", count_bytes,
                 ", is out of range");
      for (int byte = 0; in.ok() && byte < count_bytes; ++byte) {
        preamble.count |= std::uint32_t{in.read<std::uint8_t>()} << (8 * byte);
      }
    }
    in.require(preamble.theta != 0 && preamble.theta <= theta::max_theta, "theta, ", preamble.theta,
               ", is out of range");
    in.require(preamble.count <= theta::max_entries, "the count, ", preamble.count, ", is out of range");
    in.require(!is_empty || preamble.count == 0, "the sketch is marked as empty, and has entries");
    if (is_empty) {
      preamble.theta = theta::max_theta;
    }
    return preamble;
  }
};

/// Writes the differences between the entries, with each word filled from its top.
inline void write_differences(Writer& out, theta::Sample sample, unsigned width) {
  std::uint64_t word = 0;
  unsigned free_bits = 64;
  std::uint64_t previous = 0;
  theta::for_each_entry(sample, [&](std::uint64_t entry) {
    const std::uint64_t difference = entry - std::exchange(previous, entry);
    if (width < free_bits) {
      free_bits -= width;
      word |= difference << free_bits;
    } else {
      const unsigned left_over = width - free_bits;
      out.write(reverse_bytes(word | (difference >> left_over)));
      free_bits = 64 - left_over;
      word = difference << 1 << (free_bits - 1);
    }
  });
  for (unsigned written = 0; written < 64 - free_bits; written += 8) {
    out.write(narrow_cast<std::uint8_t>(word >> (56 - written)));
  }
}

/// Reads what `write_differences` wrote. A sum that overflows shows as entries that are out of order.
inline void read_differences(Reader& in, std::span<std::uint64_t> entries, unsigned width) {
  constexpr std::size_t block_entries = 64;  // Their bits are a whole number of words.
  std::array<std::uint64_t, block_entries + 1> words{};
  const auto word_at = [&](std::size_t index) { return reverse_bytes(to_little_endian(words[index])); };
  std::uint64_t sum = 0;
  while (!entries.empty()) {
    const std::size_t count = min_of(entries.size(), block_entries);
    in.read_bytes(std::as_writable_bytes(std::span(words)).first(((count * width) + 7) / 8));
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t bit = i * width;
      const std::uint64_t bits =
          (word_at(bit / 64) << (bit % 64)) | (word_at((bit / 64) + 1) >> 1 >> (63 - (bit % 64)));
      sum += bits >> (64 - width);
      entries[i] = sum;
    }
    entries = entries.subspan(count);
  }
}

/// Writes `count` entries below `limit`. As in DataSketches, the smallest images are always of version 3.
inline void write_image(Writer& out, theta::Sample sample, std::size_t count, std::uint64_t limit,
                        bool compress) {
  // DataSketches drops an entry of 0. Its hasher never gives one, but a Prehashed can.
  if (!sample.slots.empty() && sample.slots.front() == 0) {
    sample.slots = sample.slots.subspan(1);
    --count;
  }
  Preamble preamble{.theta = limit, .count = narrow_cast<std::uint32_t>(count)};
  if (!compress || count == 0 || (count == 1 && limit == theta::max_theta)) {
    preamble.write_to(out);
    theta::for_each_entry(sample, [&](std::uint64_t entry) { out.write(entry); });
    return;
  }
  std::uint64_t all_differences = 0;
  std::uint64_t previous = 0;
  theta::for_each_entry(
      sample, [&](std::uint64_t entry) { all_differences |= entry - std::exchange(previous, entry); });
  preamble.version = compressed_version;
  preamble.width = narrow_cast<std::uint8_t>(std::bit_width(all_differences));
  preamble.write_to(out);
  write_differences(out, sample, preamble.width);
}

/// The size for an image that does not record one: the default, or the power of two that holds its entries.
inline theta::Sizing sizing_for(std::uint32_t count) {
  return theta::Sizing::of_size(std::bit_ceil(std::clamp(count, theta::default_size, theta::max_size)));
}

/// Reads a whole image. `sizing_of(count)` gives the Sizing of the result.
template <class Allocator, class SizingOf>
Result<theta::State<Allocator>> read_image(Reader& in, SizingOf sizing_of, const Allocator& allocator) {
  const Preamble preamble = Preamble::read_from(in);
  if (!in.ok() || !in.require_items(preamble.entry_bytes(), 1)) {
    return in.error();
  }
  theta::Entries<Allocator> list({.sizing = sizing_of(preamble.count), .theta = preamble.theta},
                                 preamble.count, allocator);
  const std::span<std::uint64_t> entries = list.block().first(preamble.count);
  if (preamble.version == compressed_version) {
    read_differences(in, entries, preamble.width);
  } else {
    in.read_array(entries);
  }
  require_end(in);
  if (!preamble.is_ordered) {
    std::sort(entries.begin(), entries.end());
  }
  in.require(entries.empty() || entries.front() != 0, "a hash is 0");
  if (!theta::require_sorted_below(in, entries, preamble.theta)) {
    return in.error();
  }
  list.set_list_length(entries.size());
  return theta::State<Allocator>(std::move(list));
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::datasketches_theta
