#pragma once
// Builds the messages of errors from strings and numbers. Nearly all of it is one plain function, since there
// are many messages and each would otherwise cost the user's compiler time.

#include <array>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

#include "roughly/core/base/platform.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// A piece of a message. A number is spelled out when the piece is made.
class TextPart {
 public:
  ROUGHLY_COLD explicit TextPart(std::string_view words) : words_(words) {}
  ROUGHLY_COLD explicit TextPart(const char* words) : words_(words) {}

  template <std::integral Number>
  ROUGHLY_COLD explicit TextPart(Number number) {
    if constexpr (std::signed_integral<Number>) {
      std::snprintf(digits_.data(), digits_.size(), "%lld", static_cast<long long>(number));
    } else {
      std::snprintf(digits_.data(), digits_.size(), "%llu", static_cast<unsigned long long>(number));
    }
  }

  /// Uses all 17 digits only where 15 would show another number.
  template <std::floating_point Number>
  ROUGHLY_COLD explicit TextPart(Number number) {
    const auto value = static_cast<double>(number);
    std::snprintf(digits_.data(), digits_.size(), "%.15g", value);
    *this = TextPart(value, std::strtod(digits_.data(), nullptr) == value ? 15 : 17);
  }

  /// At most this many significant digits, and a point for whatever the locale has in its place.
  ROUGHLY_COLD TextPart(double number, int precision) {
    std::array<char, 32> local{};
    std::snprintf(local.data(), local.size(), "%.*g", precision, number);
    char* next = digits_.data();
    for (const char letter : std::string_view(local.data())) {
      if (std::string_view("0123456789+-einfa").find(letter) != std::string_view::npos) {
        *next++ = letter;
      } else if (next != digits_.data() && next[-1] != '.') {
        *next++ = '.';
      }
    }
  }

  [[nodiscard]] std::string_view view() const { return digits_[0] == 0 ? words_ : digits_.data(); }

 private:
  std::string_view words_;
  std::array<char, 32> digits_{};
};

ROUGHLY_COLD inline std::string join(std::initializer_list<TextPart> parts) {
  std::string message;
  for (const TextPart& part : parts) {
    message += part.view();
  }
  return message;
}

/// Joins strings and numbers. They are taken by value so that literals of all lengths share one instance.
template <class... Parts>
ROUGHLY_COLD std::string text(Parts... parts) {
  return join({TextPart(parts)...});
}

/// Given triples `plural, a, b`, says in words which is the first whose values differ. It is empty if none
/// does.
template <class T, class... More>
std::string difference(const char* plural, T a, T b, More... more) {
  if (a != b) {
    return text("their ", plural, " are ", a, " and ", b);
  }
  if constexpr (sizeof...(More) == 0) {
    return {};
  } else {
    return difference(more...);
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
