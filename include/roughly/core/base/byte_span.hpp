#pragma once
// The parameter types through which loaders and views take their bytes.

#include <concepts>
#include <cstddef>
#include <iterator>
#include <ranges>
#include <span>
#include <type_traits>

#include "roughly/core/base/platform.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {
namespace detail {

template <class T>
concept ByteLike = std::same_as<T, std::byte> || std::same_as<T, char> || std::same_as<T, unsigned char> ||
                   std::same_as<T, signed char> || std::same_as<T, char8_t>;

/// Bytes that lie side by side.
template <class Range>
concept ContiguousBytes = std::ranges::contiguous_range<Range&> && std::ranges::sized_range<Range&> &&
                          ByteLike<std::ranges::range_value_t<Range&>>;

/// Those, or an object that converts to a span of them, such as a mapped file.
template <class Source>
concept ByteSource = ContiguousBytes<Source> || std::convertible_to<Source, std::span<const std::byte>>;

/// The type of a string literal, which is far likelier to name a file than to hold a sketch.
template <class T>
concept StringLiteral = std::same_as<std::remove_extent_t<std::remove_reference_t<T>>, const char> &&
                        std::is_array_v<std::remove_reference_t<T>>;

/// An argument whose bytes are gone at the end of the statement.
template <class Range>
concept ExpiringBytes = ByteSource<Range> && std::ranges::range<Range> && !std::ranges::borrowed_range<Range>;

}  // namespace detail

/// The bytes that a loader reads. It is a span that any contiguous range of `std::byte`, `char`,
/// `unsigned char`, `signed char` or `char8_t` converts to, such as a std::string.
class ByteSpan : public std::span<const std::byte> {
 public:
  /// No bytes.
  ByteSpan() = default;

  /// All of a range. A string literal does not compile.
  template <detail::ByteSource Source>
  ByteSpan(Source&& source) : span(bytes_of(static_cast<Source&&>(source))) {}

  /// `{first, size}` or `{first, last}`, as for a std::span.
  template <std::contiguous_iterator First, class End>
    requires detail::ByteLike<std::iter_value_t<First>> &&
             std::constructible_from<std::span<const std::iter_value_t<First>>, First, End>
  ByteSpan(First first, End end) : span(bytes_of(range_of(first, end))) {}

 private:
  template <class First, class End>
  static std::span<const std::iter_value_t<First>> range_of(First first, End end) {
    if constexpr (std::is_integral_v<End>) {
      return {first, static_cast<std::size_t>(end)};
    } else {
      return {first, end};
    }
  }

  template <class Source>
  static std::span<const std::byte> bytes_of(Source&& source) {
    constexpr bool is_literal = detail::StringLiteral<Source>;
    static_assert(!is_literal,
                  "this call takes bytes, and a string literal looks like a file's name: read a file with "
                  "load<Sketch>(path), or pass bytes as std::string_view(data, size)");
    if constexpr (detail::ContiguousBytes<Source>) {
      return {reinterpret_cast<const std::byte*>(std::ranges::data(source)),
              static_cast<std::size_t>(std::ranges::size(source))};
    } else {
      return static_cast<Source&&>(source);
    }
  }
};

/// The bytes that a view goes on reading. It takes what a ByteSpan takes, except for a temporary container.
class BorrowedBytes : public ByteSpan {
 public:
  using ByteSpan::ByteSpan;

  /// All of a range that outlives the view.
  template <detail::ByteSource Source>
  BorrowedBytes(Source&& source) : ByteSpan(static_cast<Source&&>(source)) {}

  /// A temporary is refused, since the view would outlive it.
  template <detail::ExpiringBytes Temporary>
  BorrowedBytes(Temporary&&) = delete;  // Keep the bytes in a variable that outlives the view.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE

/// @cond
// These two own nothing, so their bytes outlive them.
template <>
inline constexpr bool std::ranges::enable_borrowed_range<roughly::ByteSpan> = true;
template <>
inline constexpr bool std::ranges::enable_borrowed_range<roughly::BorrowedBytes> = true;
/// @endcond
