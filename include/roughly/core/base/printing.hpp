#pragma once
// Gives `operator<<` and std::format to every type that has a `print_to`.

#include <iosfwd>
#include <string_view>
#include <type_traits>
#include <version>

#include "roughly/core/base/line.hpp"
#include "roughly/core/base/platform.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// Writes a sketch or a result as one line, with no line end. It is written as a string is: the stream's
/// width pads the whole of it, and its locale, base and precision are neither used nor changed.
template <detail::Printable T>
std::ostream& operator<<(std::ostream& stream, const T& value) {
  return stream << detail::printed(value);
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE

// libc++ had std::format for two versions before it defined the standard's macro.
#if defined(__cpp_lib_format) || (defined(_LIBCPP_VERSION) && _LIBCPP_VERSION >= 170000)

// <format> takes longer to compile than a sketch's header, and a declaration of std::formatter is enough.
#if defined(__GLIBCXX__)
namespace std {  // NOLINT(cert-dcl58-cpp)
_GLIBCXX_BEGIN_NAMESPACE_VERSION
template <class, class>
struct formatter;
_GLIBCXX_END_NAMESPACE_VERSION
}  // namespace std
#elif defined(_LIBCPP_VERSION)
_LIBCPP_BEGIN_NAMESPACE_STD
template <class, class>
struct formatter;
_LIBCPP_END_NAMESPACE_STD
#else
#include <format>
#endif

/// Formats the same line as `operator<<`, and takes a string's specifications, such as `{:>40}`.
template <roughly::detail::Printable T>
#if defined(__cpp_lib_format_ranges)
  requires(!requires(const T& range) { range.begin(); })  // The standard formats ranges itself.
#endif
struct std::formatter<T, char> : std::formatter<std::conditional_t<true, std::string_view, T>, char> {
  /// Writes the line.
  template <class Context>
  auto format(const T& value, Context& context) const {
    using Text = std::formatter<std::conditional_t<true, std::string_view, T>, char>;
    return Text::format(roughly::detail::printed(value), context);
  }
};

#endif
