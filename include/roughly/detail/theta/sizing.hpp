#pragma once
// The range of a theta sketch's entries, and the two ways to limit how many of them it keeps.

#include <bit>
#include <cmath>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta {

/// An entry is a hash without its lowest bit, as in DataSketches.
ROUGHLY_INLINE constexpr std::uint64_t entry_of(std::uint64_t hash) { return hash >> 1; }

/// The theta of a sketch that has kept every key. An entry must be below theta, so the two largest hashes are
/// never counted, and a hasher can give one of them to a key that is to be skipped.
inline constexpr std::uint64_t max_theta = largest<std::uint64_t> >> 1;

/// The share of all entries that are below `theta`.
inline double share_below(std::uint64_t theta) { return static_cast<double>(theta) * 0x1p-63; }

inline constexpr std::uint32_t min_size = 2;
inline constexpr std::uint32_t default_size = 4096;
inline constexpr std::uint32_t max_size = std::uint32_t{1} << 26;
inline constexpr double min_share = 1e-12;
/// Beyond this many entries, a sketch of a fixed share lowers its theta as one of a fixed size does.
inline constexpr std::uint32_t max_entries = std::uint32_t{1} << 30;

/// Either a fixed size or a fixed share. The lesser of two is the one that keeps less: the smaller size, the
/// smaller share, or a size and not a share.
class Sizing {
 public:
  static Sizing of_size(std::uint64_t size) { return Sizing(size); }
  static Sizing of_share(double share) { return Sizing(std::bit_cast<std::uint64_t>(share)); }

  /// Checks a user's options, of which at most one may be given.
  static Sizing checked(const CountSetting& size, const RealSetting& error, const RealSetting& share) {
    if (int{size.has_value()} + int{error.has_value()} + int{share.has_value()} > 1) {
      fail("more than one of size, error and share is given; at most one of them may be");
    }
    if (share.has_value()) {
      return of_share(share.within("share", min_share, 1));
    }
    if (error.has_value()) {
      return of_size(size_for(checked_probability("error", error)));
    }
    return of_size(size.or_else(default_size).within<std::length_error>("size", min_size, max_size));
  }

  [[nodiscard]] bool is_share() const noexcept { return code_ > max_size; }
  [[nodiscard]] double share() const noexcept { return is_share() ? std::bit_cast<double>(code_) : 1; }

  /// The most entries that are kept.
  [[nodiscard]] std::size_t size() const noexcept {
    return narrow_cast<std::size_t>(min_of<std::uint64_t>(code_, max_entries));
  }

  /// The highest theta of a sketch that has seen a key.
  [[nodiscard]] std::uint64_t highest_theta() const noexcept {
    return is_share() ? min_of(static_cast<std::uint64_t>(share() * 0x1p63), max_theta) : max_theta;
  }

  /// The sizing that keeps one in `factor` of what this one does. It checks a user's factor.
  [[nodiscard]] Sizing divided_by(const CountSetting& factor) const {
    if (is_share()) {
      const auto most = static_cast<std::uint64_t>(share() / min_share);
      return of_share(max_of(share() / static_cast<double>(factor.within("factor", 1, most)), min_share));
    }
    if (size() % factor.within("factor", 1, size() / min_size) != 0) {
      fail("factor is ", factor.value(), "; it must divide the size, which is ", size());
    }
    return of_size(size() / factor);
  }

  auto operator<=>(const Sizing&) const = default;

  void write_to(Writer& out) const {
    out.write(narrow_cast<std::uint32_t>(is_share() ? 0 : code_));
    if (is_share()) {
      out.write(share());
    }
  }

  /// Gives the default after a fault.
  static Sizing read_from(Reader& in) {
    if (const auto size = in.read<std::uint32_t>(); size != 0) {
      in.require(size >= min_size && size <= max_size, "the size, ", size, ", is out of range");
      return of_size(in.ok() ? size : default_size);
    }
    const auto share = in.read<double>();
    in.require(!is_nan(share) && share >= min_share && share <= 1, "the share, ", share, ", is out of range");
    return in.ok() ? of_share(share) : of_size(default_size);
  }

 private:
  explicit Sizing(std::uint64_t code) : code_(code) {}

  /// The relative variance of an estimate is below 1 / (size - 1).
  static std::uint64_t size_for(double error) {
    // A round error, such as 0.01, gives nearly a whole number. The allowance keeps the last bit of that,
    // which can depend on the compiler's flags, from deciding the size.
    constexpr double allowance = 1 - 1e-12;
    constexpr double min_error = 0.000'123;
    if (error < min_error) {
      fail<std::length_error>("error is ", error, "; it must be at least ", min_error);
    }
    return static_cast<std::uint64_t>(std::ceil(allowance / (error * error))) + 1;
  }

  /// The size, or the bits of the share. Those of any allowed share are above every size, and are ordered as
  /// the shares are.
  std::uint64_t code_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta
