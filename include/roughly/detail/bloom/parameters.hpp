#pragma once
// The size of a Bloom filter, plain or counting: from the options to the table, and to the saved form.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/filter_target.hpp"
#include "roughly/core/format/envelope.hpp"
#include "roughly/detail/bloom/sizing.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

/// What was asked for, and the table that it led to. A `target.rate` of 0 marks a filter that was sized in
/// bits, which `target.capacity` then holds.
struct Parameters {
  /// This many zeros make the table start 128 bytes into an image, counting the header, the seed and the
  /// fingerprint.
  static constexpr std::size_t padding = 128 - header_size - 40;

  FilterTarget target;
  Geometry geometry;

  /// The parameters that ask for exactly this table.
  static Parameters sized_in_bits(Geometry geometry, BlockShape shape) {
    return {.target = {.capacity = std::uint64_t{geometry.blocks} * shape.cells(), .rate = 0},
            .geometry = geometry};
  }

  /// A counting filter saves the number of its extra counts in the first word of the padding.
  void write_to(Writer& out, std::uint64_t extra_counts = 0) const {
    target.write_to(out);
    out.write(geometry.blocks);
    out.write(geometry.rounds);
    out.write(extra_counts);
    out.write_repeated(std::byte{0}, padding - sizeof extra_counts);
  }

  /// Afterwards, if `in.ok()`, the table's bytes are known to follow. Only a counting filter gives
  /// `extra_counts`, which receives their number.
  static Parameters read_from(Reader& in, BlockShape shape, std::uint64_t* extra_counts = nullptr) {
    const Parameters read{
        .target = FilterTarget::read_from(in),
        .geometry = {.blocks = in.read<std::uint32_t>(), .rounds = in.read<std::uint32_t>()}};
    const auto [blocks, rounds] = read.geometry;
    const bool is_sized_in_bits = std::bit_cast<std::uint64_t>(read.target.rate) == 0 &&
                                  divide_rounding_up(read.target.capacity, shape.cells()) == blocks;
    in.require(blocks >= 1 && blocks <= shape.max_blocks(), "the number of blocks, ", blocks,
               ", is out of range");
    in.require(rounds >= 1 && rounds <= max_rounds / shape.segments, "the number of blocks per key, ", rounds,
               ", is out of range");
    in.require(is_sized_in_bits || read.target.valid(),
               "the capacity or the false-positive rate is out of range");
    for (std::size_t at = 0; at < padding; at += sizeof(std::uint64_t)) {
      const auto word = in.read<std::uint64_t>();
      if (at == 0 && extra_counts != nullptr) {
        *extra_counts = word;
      } else {
        in.require(word == 0, "the padding is not zero");
      }
    }
    in.require_items(blocks, shape.bytes);
    return read;
  }
};

/// Checks the options of a plain or a concurrent filter, and finds its table.
template <class Layout, class Options>
Parameters parameters_for(const Options& options) {
  constexpr BlockShape shape = Layout::shape;
  if (!options.bits.has_value() && !options.hashes.has_value()) {
    const auto target = FilterTarget::checked(options.capacity, options.false_positive_rate);
    return Layout::fit({.target = target, .geometry = geometry_for<Layout>(target)});
  }
  if (options.capacity.has_value() || options.false_positive_rate.has_value()) {
    fail("two sizings are given; give capacity and false_positive_rate, or else bits and hashes");
  }
  constexpr std::uint64_t default_hashes = 8;
  const std::uint64_t bits =
      options.bits.template within<std::length_error>("bits", 1, shape.max_blocks() * shape.cells());
  const std::uint64_t hashes = options.hashes.or_else(default_hashes).within("hashes", 1, max_rounds);
  return Layout::fit(
      {.target = {.capacity = bits, .rate = 0},
       .geometry = {.blocks = narrow_cast<std::uint32_t>(divide_rounding_up(bits, shape.cells())),
                    .rounds = narrow_cast<std::uint32_t>(divide_rounding_up(hashes, shape.segments))}});
}

/// The options that `parameters_for` was given.
template <class Options>
Options options_of(const Parameters& parameters, BlockShape shape, std::uint64_t seed) {
  const auto [capacity, rate] = parameters.target;
  if (rate == 0) {
    return {.bits = capacity, .hashes = parameters.geometry.cells_per_key(shape), .seed = seed};
  }
  return {.capacity = capacity, .false_positive_rate = rate, .seed = seed};
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
