#pragma once
// Saves sorted entries in the code of Elias and Fano, which takes about log2(theta / count) + 2 bits for
// each. First come the low bits of every entry. Then comes a bitmap for the high bits, in which entry number
// i sets bit i + (its high bits). The length of both follows from theta and the count. See docs/format.md.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/detail/theta/cursor.hpp"
#include "roughly/detail/theta/entries.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta {

/// The sizes of the two parts, for `count` entries below `theta`. Neither of those is 0.
struct CodeSizes {
  CodeSizes(std::uint64_t count, std::uint64_t theta)
      : low_width(max_of(narrow_cast<unsigned>(std::bit_width(theta / count / 2)), min_low_width)),
        low_bytes(divide_rounding_up(count * low_width, 8)),
        high_bytes(divide_rounding_up(count + ((theta - 1) >> low_width), 8)) {}

  /// Real sketches never come down to this width. It keeps a loader's memory to four times the bytes.
  static constexpr unsigned min_low_width = 16;

  unsigned low_width;  ///< The number of low bits of an entry, which is at most 62.
  std::uint64_t low_bytes;
  std::uint64_t high_bytes;
};

/// Holds the low bits of 64 entries, which are a whole number of words, or a stretch of the bitmap.
class BitBlock {
 public:
  static constexpr std::size_t entries = 64;

  /// Appends the bits of `value` at `position`, which is where those before it end.
  void append(std::size_t position, std::uint64_t value) {
    words_[position / 64] |= value << (position % 64);
    words_[(position / 64) + 1] = value >> 1 >> (63 - (position % 64));
  }

  /// The 64 bits from `position` on.
  [[nodiscard]] std::uint64_t bits_at(std::size_t position) const {
    return (words_[position / 64] >> (position % 64)) |
           (words_[(position / 64) + 1] << 1 << (63 - (position % 64)));
  }

  /// Writes the bytes that have the first `bits`, and starts again.
  void write_to(Writer& out, std::size_t bits) {
    for (std::uint64_t& word : words_) {
      word = to_little_endian(word);
    }
    out.write_bytes(std::as_bytes(std::span(words_)).first((bits + 7) / 8));
    words_ = {};
  }

  /// Reads the bytes that have `bits`. All after those bytes is zero.
  void read_from(Reader& in, std::size_t bits) {
    words_ = {};
    in.read_bytes(std::as_writable_bytes(std::span(words_)).first((bits + 7) / 8));
    for (std::uint64_t& word : words_) {
      word = to_little_endian(word);
    }
  }

 private:
  std::array<std::uint64_t, entries + 1> words_{};
};

inline void write_low_bits(Writer& out, Sample sample, const CodeSizes& sizes) {
  const unsigned width = sizes.low_width;
  BitBlock block;
  std::size_t position = 0;
  for_each_entry(sample, [&](std::uint64_t entry) {
    block.append(position, entry & ((std::uint64_t{1} << width) - 1));
    position += width;
    if (position == BitBlock::entries * width) {
      block.write_to(out, std::exchange(position, 0));
    }
  });
  block.write_to(out, position);
}

inline void write_high_bits(Writer& out, Sample sample, const CodeSizes& sizes) {
  std::uint64_t word = 0;
  std::uint64_t words_written = 0;
  const auto write_words_before = [&](std::uint64_t number) {
    for (; words_written < number; ++words_written) {
      out.write(word);
      word = 0;
    }
  };
  std::uint64_t index = 0;
  for_each_entry(sample, [&](std::uint64_t entry) {
    const std::uint64_t bit = index++ + (entry >> sizes.low_width);
    write_words_before(bit / 64);
    word |= std::uint64_t{1} << (bit % 64);
  });
  write_words_before(sizes.high_bytes / 8);
  for (std::uint64_t byte = 0; byte < sizes.high_bytes % 8; ++byte) {
    out.write(narrow_cast<std::uint8_t>(word >> (8 * byte)));
  }
}

/// Writes the `count` entries of the sample, which are below `theta`.
inline void write_entries(Writer& out, Sample sample, std::size_t count, std::uint64_t theta) {
  if (count != 0) {
    const CodeSizes sizes(count, theta);
    out.write_costly(sizes.low_bytes + sizes.high_bytes, [&] {
      write_low_bits(out, sample, sizes);
      write_high_bits(out, sample, sizes);
    });
  }
}

/// Requires that the bytes of `count` entries remain. Call it before allocating room for them.
inline bool require_entries(Reader& in, std::size_t count, std::uint64_t theta) {
  if (count == 0) {
    return in.ok();
  }
  const CodeSizes sizes(count, theta);
  return in.require_items(sizes.low_bytes + sizes.high_bytes, 1);
}

inline void read_low_bits(Reader& in, std::span<std::uint64_t> entries, const CodeSizes& sizes) {
  const unsigned width = sizes.low_width;
  BitBlock block;
  while (!entries.empty()) {
    const std::size_t count = min_of(entries.size(), BitBlock::entries);
    block.read_from(in, count * width);
    for (std::size_t i = 0; i < count; ++i) {
      entries[i] = block.bits_at(i * width) & ((std::uint64_t{1} << width) - 1);
    }
    in.require(block.bits_at(count * width) == 0, "the padding after the hashes' low bits is not zero");
    entries = entries.subspan(count);
  }
}

inline void read_high_bits(Reader& in, std::span<std::uint64_t> entries, const CodeSizes& sizes,
                           std::uint64_t theta) {
  const unsigned width = sizes.low_width;
  BitBlock block;
  std::size_t index = 0;
  std::uint64_t high = 0;
  for (std::uint64_t first_bit = 0; first_bit < 8 * sizes.high_bytes; first_bit += 64) {
    constexpr std::size_t block_bits = 64 * BitBlock::entries;
    if (first_bit % block_bits == 0) {
      block.read_from(in, narrow_cast<std::size_t>(min_of((8 * sizes.high_bytes) - first_bit, block_bits)));
    }
    for (std::uint64_t word = block.bits_at(narrow_cast<std::size_t>(first_bit % block_bits)); word != 0;
         word &= word - 1) {
      if (index == entries.size()) {
        in.require(false, "there are more hashes than the count says");
        return;
      }
      high = first_bit + static_cast<std::uint64_t>(std::countr_zero(word)) - index;
      entries[index++] |= high << width;
    }
  }
  in.require(index == entries.size(), "there are fewer hashes than the count says");
  // The high bits never fall, so if the last ones did not overflow when they were shifted, none did.
  in.require(high <= theta >> sizes.low_width, "a hash is not below theta");
}

/// Requires that the entries rise strictly and are below `theta`.
inline bool require_sorted_below(Reader& in, Sorted entries, std::uint64_t theta) {
  bool rises = true;
  for (std::size_t i = 1; i < entries.size(); ++i) {
    rises &= entries[i - 1] < entries[i];
  }
  in.require(rises, "the hashes are out of order or repeated");
  return in.require(entries.empty() || entries.back() < theta, "a hash is not below theta");
}

/// Fills `entries` with what `write_entries` wrote, and checks them.
inline void read_entries(Reader& in, std::span<std::uint64_t> entries, std::uint64_t theta) {
  if (!entries.empty()) {
    const CodeSizes sizes(entries.size(), theta);
    read_low_bits(in, entries, sizes);
    read_high_bits(in, entries, sizes, theta);
    require_sorted_below(in, entries, theta);
  }
}

template <class Allocator>
void write_sketch(Writer& out, const Entries<Allocator>& entries) {
  out.require_version(2);
  entries.sizing().write_to(out);
  out.write(entries.theta());
  out.write(narrow_cast<std::uint32_t>(entries.count()));
  write_entries(out, {entries.slots(), entries.is_table()}, entries.count(), entries.theta());
}

/// Gives a list, which is empty after a fault.
template <class Allocator>
Entries<Allocator> read_sketch(Reader& in, const Allocator& allocator) {
  const Sizing sizing = Sizing::read_from(in);
  const auto theta = in.read<std::uint64_t>();
  const auto count = in.read<std::uint32_t>();
  const bool is_empty = theta == max_theta && count == 0;
  in.require(is_empty || (theta != 0 && theta <= sizing.highest_theta()), "theta, ", theta,
             ", is out of range");
  in.require(count <= sizing.size(), "there are ", count, " hashes, and the size is ", sizing.size());
  if (!in.ok() || !require_entries(in, count, theta)) {
    return {sizing, allocator};
  }
  Entries<Allocator> list({.sizing = sizing, .theta = theta}, count, allocator);
  read_entries(in, list.block().first(count), theta);
  list.set_list_length(in.ok() ? count : 0);
  return list;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta
