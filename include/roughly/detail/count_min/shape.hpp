#pragma once
// The dimensions of a count-min sketch, and how they follow from the accuracy that is asked for.

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <stdexcept>
#include <string>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/text.hpp"
#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/folding/overlaps.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min {

/// Returns e / divisor. Sketches merge only if their widths agree, so the volatile copies keep -ffast-math
/// from joining this division with the arithmetic around it.
inline double e_divided_by(double divisor) {
  const volatile double given = divisor;
  const volatile double quotient = std::numbers::e / given;
  return quotient;
}

/// Returns ln(1 / (1 - confidence)). The call through a volatile pointer keeps -ffast-math from putting a
/// less exact logarithm in its place.
inline double rows_for(double confidence) {
  double (*const volatile log_of_one_plus)(double) = ::log1p;
  return -log_of_one_plus(-confidence);
}

struct Shape {
  std::uint32_t width = 0;
  std::uint32_t depth = 0;
  bool conservative = false;
  /// A fold by a factor that does not divide the width puts some counts in two columns, and leaves the rows
  /// "blurred". A counter then holds no more of other keys than one in an exact row of this width would. It
  /// is 0 for rows that are exact.
  ResetOnMove<std::uint32_t> blurred_width{};
  /// These two are what was asked for. Both are 0 if the dimensions were given instead.
  double error = 0;
  double confidence = 0;

  /// Returns the least shape with this accuracy. Both numbers must be above 0 and below 1. Throws
  /// std::length_error if a row would have 2^32 counters or more.
  static Shape for_accuracy(double error, double confidence, bool conservative) {
    constexpr double least_error = std::numbers::e / low_half;
    // An error far below the least is not divided by, since the quotient might be infinite.
    const double width = std::ceil(e_divided_by(max_of(error, least_error / 2)));
    if (width > low_half) {
      fail<std::length_error>("error is ", error, "; it must be at least ", least_error);
    }
    return {.width = static_cast<std::uint32_t>(width),
            .depth = max_of(static_cast<std::uint32_t>(std::ceil(rows_for(confidence))), 1),
            .conservative = conservative,
            .error = error,
            .confidence = confidence};
  }

  [[nodiscard]] bool was_given_dimensions() const {
    return (std::bit_cast<std::uint64_t>(error) | std::bit_cast<std::uint64_t>(confidence)) == 0;
  }

  [[nodiscard]] std::uint64_t counters() const { return std::uint64_t{width} * depth; }
  [[nodiscard]] bool is_blurred() const { return blurred_width.value != 0; }
  [[nodiscard]] std::uint32_t effective_width() const { return is_blurred() ? blurred_width.value : width; }
  [[nodiscard]] double delivered_error() const { return e_divided_by(effective_width()); }
  [[nodiscard]] double delivered_confidence() const { return -std::expm1(-static_cast<double>(depth)); }

  /// Why tables of the two shapes do not merge, in words. It is empty if they do.
  [[nodiscard]] std::string mismatch(const Shape& other) const {
    if (conservative != other.conservative) {
      return "their update rules are conservative and plain";
    }
    return difference("widths", width, other.width, "depths", depth, other.depth);
  }

  /// The shape after a fold to fewer columns. Rows without counts have nothing to blur.
  [[nodiscard]] Shape folded(std::uint32_t columns, bool has_counts) const {
    Shape shape{.width = columns, .depth = depth, .conservative = conservative};
    const folding::Overlaps overlaps(width, columns);
    if (has_counts && (is_blurred() || !overlaps.is_exact())) {
      shape.blurred_width.value =
          narrow_cast<std::uint32_t>(max_of(effective_width() / overlaps.longest_run(), 1));
    }
    return shape;
  }

  /// Allows for a merge with rows of the same width.
  void take_blur_of(const Shape& other) {
    if (other.is_blurred()) {
      blurred_width.value = min_of(effective_width(), other.effective_width());
    }
  }

  void write_to(Writer& out) const {
    out.write(error);
    out.write(confidence);
    out.write(width);
    out.write(depth);
    out.write(narrow_cast<std::uint8_t>((conservative ? conservative_flag : 0) |
                                        (is_blurred() ? blurred_flag : 0)));
    if (is_blurred()) {
      out.require_version(2);
      out.write(blurred_width.value);
    }
  }

  static Shape read_from(Reader& in) {
    Shape shape;
    shape.error = in.read<double>();
    shape.confidence = in.read<double>();
    shape.width = in.read<std::uint32_t>();
    shape.depth = in.read<std::uint32_t>();
    const auto rule = in.read<std::uint8_t>();
    shape.conservative = (rule & conservative_flag) != 0;
    if (in.require(rule <= (conservative_flag | blurred_flag), "the update rule is unknown") &&
        (rule & blurred_flag) != 0) {
      shape.blurred_width.value = in.read<std::uint32_t>();
      in.require(shape.is_blurred() && shape.effective_width() <= shape.width, "the effective width, ",
                 shape.blurred_width.value, ", is out of range");
    }
    in.require(
        shape.was_given_dimensions() || (is_probability(shape.error) && is_probability(shape.confidence)),
        "the error or the confidence is out of range");
    in.require(shape.width >= 1 && shape.depth >= 1 && shape.depth <= max_rounds, "the width, ", shape.width,
               ", or the depth, ", shape.depth, ", is out of range");
    return shape;
  }

 private:
  // These are the bits of the saved update rule.
  static constexpr int conservative_flag = 1;
  static constexpr int blurred_flag = 2;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min
