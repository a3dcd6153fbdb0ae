#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/batch/index_iterator.hpp"
#include "roughly/core/simd/dispatch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {
namespace detail {

/// An array of `Offset` that is not a temporary container.
template <class Range, class Offset>
concept BorrowedArray =
    std::ranges::borrowed_range<Range> && std::convertible_to<Range, std::span<const Offset>>;

}  // namespace detail

/// Strings that lie end to end in one buffer, as Apache Arrow holds them: string `i` has the bytes from
/// `offsets[i]` up to `offsets[i + 1]`. It is a range of std::string_view, which every batch call reads in
/// place. It owns neither array, and neither may change while it is in use.
template <std::integral Offset>
  requires(sizeof(Offset) == 4 || sizeof(Offset) == 8)
class StringColumn {
 public:
  using iterator = detail::IndexIterator<StringColumn, std::string_view>;  ///< It has random access.

  /// A column without strings.
  StringColumn() = default;

  /// A view of one string fewer than there are offsets. The first offset need not be 0. It reads the offsets
  /// once, and throws std::invalid_argument if one is negative, below the one before it, or past the data.
  template <detail::BorrowedArray<Offset> Offsets>
  StringColumn(Offsets&& offsets, BorrowedBytes data) : StringColumn(Unchecked{}, offsets, data) {
    if (!is_valid(data.size())) {
      refuse(data.size());
    }
  }

  /// As the constructor, but returns nothing where that throws.
  template <detail::BorrowedArray<Offset> Offsets>
  [[nodiscard]] static std::optional<StringColumn> try_from(Offsets&& offsets, BorrowedBytes data) {
    const StringColumn column(Unchecked{}, offsets, data);
    return column.is_valid(data.size()) ? std::optional(column) : std::nullopt;
  }

  /// Where each string starts in the data, and after those where the last one ends.
  [[nodiscard]] std::span<const Offset> offsets() const noexcept { return offsets_; }

  /// The number of strings.
  [[nodiscard]] std::size_t size() const noexcept { return offsets_.empty() ? 0 : offsets_.size() - 1; }

  /// The string at `index`, which must be below `size()`.
  std::string_view operator[](std::size_t index) const {
    ROUGHLY_ASSERT(index < size());
    const auto start = detail::narrow_cast<std::size_t>(bits_at(index));
    return {data_ + start, detail::narrow_cast<std::size_t>(bits_at(index + 1)) - start};
  }

  /// The `count` strings from `first` on, without another pass over the offsets. Throws std::invalid_argument
  /// if there are not so many.
  [[nodiscard]] StringColumn slice(std::size_t first, std::size_t count) const {
    if (first > size() || count > size() - first) {
      detail::fail("first is ", first, " and count is ", count, "; their sum must be at most the size, ",
                   size());
    }
    StringColumn part = *this;
    part.offsets_ = offsets_.subspan(first, count == 0 ? 0 : count + 1);
    return part;
  }

  /// The start of the range.
  [[nodiscard]] iterator begin() const noexcept { return {*this, 0}; }

  /// The end of the range.
  [[nodiscard]] iterator end() const noexcept { return {*this, size()}; }

 private:
  using Bits = std::make_unsigned_t<Offset>;

  struct Unchecked {};

  StringColumn(Unchecked, std::span<const Offset> offsets, std::span<const std::byte> data)
      : offsets_(offsets), data_(reinterpret_cast<const char*>(data.data())) {}

  [[nodiscard]] Bits bits_at(std::size_t index) const { return static_cast<Bits>(offsets_[index]); }

  /// As Bits, a negative offset is above this too.
  static std::uint64_t highest_offset(std::size_t data_size) {
    return detail::min_of<std::uint64_t>(data_size, static_cast<Bits>(detail::largest<Offset>));
  }

  [[nodiscard]] bool is_valid(std::size_t data_size) const {
    const auto falls = [](auto /*isa*/, StringColumn column) ROUGHLY_KERNEL {
      Bits any = 0;
      detail::for_each_index<128>(column.size(), [&](std::size_t i) ROUGHLY_KERNEL {
        any |= column.bits_at(i) > column.bits_at(i + 1) ? ~Bits{0} : Bits{0};
      });
      return any != 0;
    };
    return offsets_.empty() ||
           (bits_at(size()) <= highest_offset(data_size) && !detail::dispatch(falls, *this));
  }

  /// Names the first offset that is at fault.
  [[noreturn]] ROUGHLY_COLD void refuse(std::size_t data_size) const {
    const std::uint64_t highest = highest_offset(data_size);
    Bits lowest = 0;
    std::size_t at = 0;
    while (bits_at(at) >= lowest && bits_at(at) <= highest) {
      lowest = bits_at(at++);
    }
    detail::fail("offsets[", at, "] is ", offsets_[at], "; it must be from ", lowest, " to ", highest,
                 ", since offsets may neither fall nor pass the end of the data");
  }

  std::span<const Offset> offsets_;
  const char* data_ = nullptr;
};

/// The type of the offsets is taken from their array.
template <class Offsets>
StringColumn(Offsets&&, BorrowedBytes) -> StringColumn<std::ranges::range_value_t<Offsets>>;

namespace detail {

template <class T>
inline constexpr bool is_string_column = false;

template <class Offset>
inline constexpr bool is_string_column<StringColumn<Offset>> = true;

}  // namespace detail
}  // namespace roughly::inline ROUGHLY_NAMESPACE
