#pragma once
// The capacity, rate and size of each layer of a ScalableBloomFilter.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/filter_target.hpp"
#include "roughly/detail/bloom/layouts.hpp"
#include "roughly/detail/bloom/parameters.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::scalable_bloom {

/// The checked options, from which every layer follows.
struct Plan {
  static constexpr std::uint64_t no_limit = largest<std::uint64_t>;

  std::uint64_t initial_capacity = 0;
  double rate = 0;
  std::uint64_t max_bytes = no_limit;

  /// Throws unless the first layer can be made.
  void require_first_layer() const {
    const FilterTarget first = full_target(0);
    if (!first.valid()) {
      fail("false_positive_rate is ", rate,
           "; with 64-bit hashes it must be higher for an initial_capacity of ", initial_capacity);
    }
    if (!surely_fits_a_table(first)) {
      fail<std::length_error>("initial_capacity is ", initial_capacity, ", too many for a rate of ", rate,
                              "; a layer may have at most ", max_table_bytes, " bytes");
    }
    const std::uint64_t needed = bytes_with(bloom::geometry_for<bloom::Blocked>(first), 0, 0);
    if (needed > max_bytes) {
      fail("max_bytes is ", max_bytes, "; it must be at least ", needed, " for the first layer");
    }
  }

  /// What layer `index` holds if there is room. With t for `tightening`, its rate is rate * (1 - t) *
  /// t^index, so the rates of all layers add up to less than `rate`.
  [[nodiscard]] FilterTarget full_target(std::size_t index) const {
    FilterTarget target{.capacity = max_of(initial_capacity, smallest_layer),
                        .rate = share_of(rate, first_share)};
    for (std::size_t layer = 0; layer < index; ++layer) {
      target.capacity = saturating_add(target.capacity, target.capacity);
      target.rate = share_of(target.rate, tightening);
    }
    return target;
  }

  /// The parameters of layer `index`, when the tables before it take `used` bytes. Its capacity is halved
  /// until it is within every limit, and if it never is, there is no such layer.
  [[nodiscard]] std::optional<bloom::Parameters> layer(std::size_t index, std::uint64_t used) const {
    for (FilterTarget target = full_target(index); target.capacity >= smallest_layer; target.capacity /= 2) {
      if (target.valid() && surely_fits_a_table(target)) {
        const bloom::Parameters parameters{.target = target,
                                           .geometry = bloom::geometry_for<bloom::Blocked>(target)};
        if (allows(parameters, index, used)) {
          return parameters;
        }
      }
    }
    return std::nullopt;
  }

  /// Says which limit left layer `index` with only `capacity` keys. That is 0 if the layer could not be made.
  [[nodiscard]] std::string limit_on(std::size_t index, std::uint64_t capacity) const {
    const Plan unlimited{.initial_capacity = initial_capacity, .rate = rate, .max_bytes = no_limit};
    if (const auto otherwise = unlimited.layer(index, 0);
        otherwise && otherwise->target.capacity > capacity) {
      return text("no further layer fits in max_bytes, ", max_bytes);
    }
    if (!full_target(index).valid()) {
      return text("with 64-bit hashes, no further layer keeps the false_positive_rate, ", rate);
    }
    return text("a layer may have at most ", max_table_bytes, " bytes");
  }

  /// Whether `layer` can be layer `index`, when the tables before it take `used` bytes.
  [[nodiscard]] bool allows(const bloom::Parameters& layer, std::size_t index, std::uint64_t used) const {
    const FilterTarget full = full_target(index);
    return layer.target.rate == full.rate && layer.target.capacity >= smallest_layer &&
           layer.target.capacity <= full.capacity && bytes_with(layer.geometry, index, used) <= max_bytes;
  }

  void write_to(Writer& out) const {
    out.write(initial_capacity);
    out.write(rate);
    out.write(max_bytes);
  }

  static Plan read_from(Reader& in) {
    const Plan plan{.initial_capacity = in.read<std::uint64_t>(),
                    .rate = in.read<double>(),
                    .max_bytes = in.read<std::uint64_t>()};
    const FilterTarget first = is_probability(plan.rate) ? plan.full_target(0) : FilterTarget{};
    if (in.require(first.valid() && surely_fits_a_table(first),
                   "the initial capacity or the false-positive rate is out of range")) {
      in.require(bytes_with(bloom::geometry_for<bloom::Blocked>(first), 0, 0) <= plan.max_bytes,
                 "max_bytes leaves no room for the first layer");
    }
    return plan;
  }

  bool operator==(const Plan&) const = default;

 private:
  /// Each layer's rate is this share of the one before: 0.85, in units of 2^-64. It costs 0.34 bits per key
  /// for each doubling.
  static constexpr std::uint64_t tightening = 0xd999'9999'9999'9999;
  /// The first layer's share of the rate, which is 1 - `tightening` in the same units.
  static constexpr std::uint64_t first_share = largest<std::uint64_t> - tightening + 1;
  /// Smaller layers would save a cache line or two, and cost every later query a probe each.
  static constexpr std::uint64_t smallest_layer = 64;
  /// This covers the filter's object, or one layer's and its alignment. It is not `sizeof`, so that a filter
  /// fills up at the same key on every platform.
  static constexpr std::uint64_t object_allowance = 192;

  /// Rates are saved and compared, so they are multiplied as integers, which every platform rounds alike.
  static double share_of(double whole, std::uint64_t share) {
    constexpr int digits = 53;
    int exponent = 0;
    const auto mantissa = static_cast<std::uint64_t>(std::ldexp(std::frexp(whole, &exponent), digits));
    return std::ldexp(static_cast<double>(multiply_high(mantissa, share)), exponent - digits);
  }

  /// What counts against `max_bytes` once layer `index` has this geometry.
  static std::uint64_t bytes_with(bloom::Geometry geometry, std::size_t index, std::uint64_t used) {
    return used + geometry.bytes(bloom::Blocked::shape) + ((index + 2) * object_allowance);
  }

  /// The textbook takes 1.44 bits per key to halve the rate, and no large blocked table takes 2.
  static bool surely_fits_a_table(FilterTarget target) {
    const double bits = 2 * static_cast<double>(target.capacity) * -std::log2(target.table_rate());
    return bits / 8 < static_cast<double>(max_table_bytes);
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::scalable_bloom
