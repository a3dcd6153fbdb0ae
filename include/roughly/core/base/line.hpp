#pragma once
// Builds the line of text that a sketch or a result prints as. printing.hpp hands it to streams and to
// std::format. No stream or locale takes part, so the text is the same everywhere.

#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/escaping.hpp"
#include "roughly/core/base/platform.hpp"
#include "roughly/core/base/text.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

class Line;

/// An enum can have no members, so its `print_to` stands beside it.
template <class T>
concept PrintableEnum = std::is_enum_v<T> && requires(T value, Line& line) { print_to(value, line); };

/// A type of the library's that says what its line holds.
template <class T>
concept Printable = PrintableEnum<T> || requires(const T& value, Line& line) { value.print_to(line); };

template <class T>
concept PrintsAsText = requires(const T& text) {
  text.size();
  requires std::same_as<std::remove_cvref_t<decltype(*text.data())>, char> ||
               std::same_as<std::remove_cvref_t<decltype(*text.data())>, char8_t>;
};

/// A type that has an `operator<<` of its own, in a program that has included <ostream>.
template <class T, class Char = char>
concept Streamable = requires(std::basic_ostream<Char>& stream, const T& value) {
  stream.flush();
  stream << value;
};

/// What a type's own `operator<<` writes, in the "C" locale. It is a template on `Char` so that <ostream> is
/// needed only where it is used.
template <class T, class Char = char>
std::string streamed(const T& value) {
  using Traits = std::char_traits<Char>;
  struct Collector : std::basic_streambuf<Char> {
    std::string text;

    typename Traits::int_type overflow(typename Traits::int_type letter) override {
      text += Traits::to_char_type(letter);
      return Traits::not_eof(letter);
    }
  } collector;
  std::basic_ostream<Char> stream(&collector);
  stream.imbue(decltype(stream.getloc())::classic());
  stream << value;
  return std::move(collector.text);
}

/// A line such as `HyperLogLog(precision=14, estimate=1002.31, memory=16448 bytes)`.
class Line {
 public:
  /// Starts a list of fields under this name.
  Line& open(std::string_view name) {
    text_.append(name).push_back('(');
    return *this;
  }

  /// Adds an option or an answer. A real number is rounded to six digits, or to a whole number if it has
  /// more.
  template <class T>
  Line& field(std::string_view name, const T& value) {
    return label(name).value(value);
  }

  /// Adds a user's key, id or item, in which no number is rounded.
  template <class T>
  Line& key(std::string_view name, const T& value) {
    label(name);
    const bool was_rounding = std::exchange(is_rounding_, false);
    this->value(value);
    is_rounding_ = was_rounding;
    return *this;
  }

  /// Ends the list.
  void close() { text_ += ')'; }

  /// Ends a sketch's list with its seed, unless that is 0, and its memory.
  template <class Sketch>
  void close(const Sketch& sketch) {
    if constexpr (requires { sketch.seed(); }) {
      if (sketch.seed() != 0) {
        field("seed", sketch.seed());
      }
    }
    if constexpr (requires { sketch.memory_bytes(); }) {
      field("memory", sketch.memory_bytes()).words(" bytes");
    }
    close();
  }

  /// Adds text as it is.
  Line& words(std::string_view words) {
    text_ += words;
    return *this;
  }

  /// Adds a value of any type, with no name. One that cannot be printed shows as a question mark.
  template <class T>
  Line& value(const T& value) {
    if constexpr (PrintableEnum<T>) {
      print_to(value, *this);
    } else if constexpr (Printable<T>) {
      value.print_to(*this);
    } else if constexpr (std::same_as<T, bool>) {
      words(value ? "true" : "false");
    } else if constexpr (std::floating_point<T>) {
      real(value);
    } else if constexpr (std::integral<T> || is_wide_integer<T>) {
      integer(+value);
    } else if constexpr (PrintsAsText<T>) {
      quoted({reinterpret_cast<const char*>(value.data()), static_cast<std::size_t>(value.size())});
    } else if constexpr (std::is_convertible_v<const T&, const char*> && !std::is_class_v<T>) {
      const char* const text = value;
      text == nullptr ? void(words("null")) : quoted(text);
    } else {
      compound(value);
    }
    return *this;
  }

  /// The finished text.
  [[nodiscard]] std::string take() { return std::move(text_); }

 private:
#if defined(__SIZEOF_INT128__)
  template <class T>
  static constexpr bool is_wide_integer = std::same_as<T, __int128_t> || std::same_as<T, __uint128_t>;
#else
  template <class T>
  static constexpr bool is_wide_integer = false;
#endif

  Line& label(std::string_view name) {
    return words(text_.ends_with('(') ? "" : ", ").words(name).words("=");
  }

  void quoted(std::string_view text) { append_escaped(text_ += '"', text, true) += '"'; }

  template <class Integer>
  void integer(Integer number) {
    const bool is_negative = number != 0 && !(number > 0);
    const std::size_t start = words(is_negative ? "-" : "").text_.size();
    for (; number != 0 || text_.size() == start; number /= 10) {
      const auto digit = static_cast<int>(number % 10);
      text_.insert(start, 1, static_cast<char>('0' + (is_negative ? -digit : digit)));
    }
  }

  template <class Real>
  void real(Real number) {
    const auto value = static_cast<double>(number);
    if (is_nan(value)) {
      words("nan");  // The C library may also show a sign or a payload, which mean nothing here.
      return;
    }
    if (!is_rounding_) {
      words((std::same_as<Real, float> ? TextPart(value, 9) : TextPart(value)).view());
      return;
    }
    // A count in the millions reads better whole than with an exponent.
    const double magnitude = value < 0 ? -value : value;
    int precision = 6;
    for (double limit = 999'999.5; magnitude >= limit && magnitude < 1e15; limit = 10 * limit + 4.5) {
      ++precision;
    }
    words(TextPart(value, precision).view());
  }

  /// The standard's types are known by their members, so that their headers need not be included.
  template <class T>
  void compound(const T& whole) {
    if constexpr (requires { whole.time_since_epoch().count(); }) {
      value(whole.time_since_epoch().count());
    } else if constexpr (requires { T::period::den + whole.count(); }) {
      value(whole.count());
    } else if constexpr (requires { whole.has_value() ? void(whole.value()) : void(); }) {
      whole.has_value() ? value(whole.value()) : words("none");
    } else if constexpr (requires { whole.valueless_by_exception(); }) {
      // An alternative that holds nothing, such as std::monostate, prints as an empty optional does.
      visit([this]<class Held>(
                const Held& held) { std::is_empty_v<Held> ? this->words("none") : this->value(held); },
            whole);
    } else if constexpr (Streamable<T>) {
      append_escaped(text_, streamed(whole), false);
    } else if constexpr (std::is_enum_v<T>) {
      value(static_cast<std::underlying_type_t<T>>(whole));
    } else if constexpr (requires { whole.begin() != whole.end(); }) {
      const char* separator = "";
      words("[");
      for (const auto& element : whole) {
        words(std::exchange(separator, ", ")).value(element);
      }
      words("]");
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
      fields_of(whole, std::make_index_sequence<std::tuple_size_v<T>>());
    } else if constexpr (requires { roughly_key(whole); }) {
      value(roughly_key(whole));
    } else {
      words("?");
    }
  }

  template <class Tuple, std::size_t... Fields>
  void fields_of([[maybe_unused]] const Tuple& tuple, std::index_sequence<Fields...>) {
    using std::get;
    if constexpr (requires { (void(get<Fields>(tuple)), ...); }) {
      words("(");
      (words(Fields == 0 ? "" : ", ").value(get<Fields>(tuple)), ...);
      words(")");
    } else {
      words("?");
    }
  }

  std::string text_;
  bool is_rounding_ = true;
};

/// The line of a sketch or a result.
template <Printable T>
std::string printed(const T& value) {
  return Line().value(value).take();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
