#pragma once
// The state of a BloomFilter.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "roughly/core/arguments.hpp"
#include "roughly/core/dispatch.hpp"
#include "roughly/detail/block_table.hpp"
#include "roughly/detail/bloom_layouts.hpp"

namespace roughly {

/// Give `capacity` and `false_positive_rate`, or else `bits` and `hashes`.
struct BloomOptions {
  CountSetting capacity{};            ///< The number of distinct keys up to which the rate holds.
  RealSetting false_positive_rate{};  ///< 0.01 unless given.
  CountSetting bits{};                ///< Rounded up to whole blocks: 512 bits, or 64 for layout::Classic.
  CountSetting hashes{};  ///< Bits per key, 1 to 64; 8 unless given. Blocked rounds up to a multiple of 8.
  std::uint64_t seed = default_seed;
};

namespace detail {

template <class Layout>
BlockParameters smallest_parameters(const BloomOptions& options) {
  constexpr BlockShape shape = Layout::shape;
  if (!options.bits.has_value() && !options.hashes.has_value()) {
    const auto target = FilterTarget::checked(options.capacity, options.false_positive_rate);
    return {.target = target, .geometry = geometry_for<Layout>(target)};
  }
  if (options.capacity.has_value() || options.false_positive_rate.has_value()) {
    fail("two sizings are given; give capacity and false_positive_rate, or else bits and hashes");
  }
  const std::uint64_t bits =
      options.bits.within<std::length_error>("bits", 1, shape.max_blocks() * shape.cells());
  const std::uint64_t hashes = options.hashes.or_else(8).within("hashes", 1, max_rounds);
  return {.target = {.capacity = bits, .rate = 0},
          .geometry = {.blocks = narrow<std::uint32_t>(divide_rounding_up(bits, shape.cells())),
                       .rounds = narrow<std::uint32_t>(divide_rounding_up(hashes, shape.segments))}};
}

/// A layout whose format allows only some sizes has a `fit`.
template <class Layout>
BlockParameters bloom_parameters(const BloomOptions& options) {
  if constexpr (requires { &Layout::fit; }) {
    return Layout::fit(smallest_parameters<Layout>(options));
  } else {
    return smallest_parameters<Layout>(options);
  }
}

template <class Layout, class Allocator>
class BloomTable : public BlockTable<Layout, Allocator> {
  using Base = BlockTable<Layout, Allocator>;
  using typename Base::Kernels;
  using Word = typename Layout::Word;

 public:
  using Base::Base;
  using Base::geometry;
  using Base::table;

  BloomTable(const BloomOptions& options, const Allocator& allocator)
      : Base(bloom_parameters<Layout>(options), allocator) {
    table().writable();
  }

  [[nodiscard]] BloomOptions options() const {
    const FilterTarget target = this->parameters().target;
    if (target.rate == 0) {
      return {.bits = target.capacity, .hashes = hashes()};
    }
    return {.capacity = target.capacity, .false_positive_rate = target.rate};
  }

  [[nodiscard]] std::uint64_t bits() const noexcept { return std::uint64_t{table().size()} * 8; }
  [[nodiscard]] std::uint32_t hashes() const noexcept { return geometry().rounds * Layout::shape.segments; }

  ROUGHLY_INLINE bool insert_if_absent(std::uint64_t hash) {
    return Kernels::run_one(add_and_tell, table().writable().data(), geometry(), hash);
  }

  void insert_if_absent(const HashBatch& batch, bool* was_new) {
    Kernels::run_each(add_and_tell, table().writable().data(), geometry(), batch, was_new);
  }

  void merge(const BloomTable& other) {
    table().template merge<std::uint32_t>(other.table(),
                                          [](const auto& a, const auto& b) ROUGHLY_KERNEL { return a | b; });
  }

  void intersect(const BloomTable& other) {
    if (other.table().data() == nullptr) {
      table().clear();
    }
    table().template merge<std::uint32_t>(other.table(),
                                          [](const auto& a, const auto& b) ROUGHLY_KERNEL { return a & b; });
  }

  /// Inverts the expected share of clear bits. A full table counts as having half a bit clear.
  [[nodiscard]] double estimate() const {
    const auto size = static_cast<double>(bits());
    const double set = least(static_cast<double>(survey().set_bits), size - 0.5);
    return size / hashes() * std::abs(std::log1p(-set / size));
  }

  [[nodiscard]] double false_positive_rate() const {
    const double all_patterns = std::pow(Layout::shape.cells_per_segment, Layout::shape.segments);
    return std::pow(survey().passing_patterns / all_patterns / geometry().blocks, geometry().rounds);
  }

  static Result<BloomTable> read_from(Reader& in, const Allocator& allocator) {
    return Base::template read_as<BloomTable>(in, allocator);
  }

 private:
  static constexpr auto add_and_tell = [](auto isa, std::byte* blocks, BlockGeometry shape,
                                          std::uint64_t hash) ROUGHLY_KERNEL {
    const bool was_there = Kernels::has_key(isa, blocks, shape, hash);
    Kernels::add_key(isa, blocks, shape, hash);
    return !was_there;
  };

  struct Survey {
    std::uint64_t set_bits = 0;
    double passing_patterns = 0;  ///< Summed over the blocks.
  };

  [[nodiscard]] Survey survey() const {
    return dispatch([bytes = table().cells()](auto) ROUGHLY_KERNEL {
      Survey sums;
      for (std::size_t block = 0; block < bytes.size(); block += Layout::shape.bytes) {
        std::int64_t patterns = 1;
        ROUGHLY_UNROLL
        for (std::size_t at = 0; at < Layout::shape.bytes; at += sizeof(Word)) {
          const int set = std::popcount(load_little_endian<Word>(&bytes[block + at]));
          sums.set_bits += narrow<std::uint64_t>(set);
          patterns *= set;
        }
        sums.passing_patterns += static_cast<double>(patterns);
      }
      return sums;
    });
  }
};

}  // namespace detail
}  // namespace roughly
