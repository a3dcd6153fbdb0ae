// The line that sketches and results print as: its numbers, its keys, and its streams.

#include <chrono>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <locale>
#include <optional>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>
#include <version>
#if defined(__cpp_lib_format)
#include <format>
#endif

#include "roughly/core/base/arguments.hpp"
#include "support/catch.hpp"

using namespace roughly;

namespace {

template <class Key>
std::string key_text(const Key& key) {
  return detail::Line().open("").key("", key).take().substr(2);
}

std::string rounded(double number) { return detail::Line().value(number).take(); }

struct Opaque {};

struct Route {
  std::string path;
  int status = 0;
  friend auto roughly_key(const Route& route) { return std::tie(route.path, route.status); }
};

struct Price {
  double amount = 0;
  friend std::ostream& operator<<(std::ostream& out, const Price& price) {
    return out << "$\n" << price.amount;
  }
};

enum class Colour : std::uint8_t { red = 7 };

enum class Tagged : std::uint8_t {};

void print_to(Tagged tag, detail::Line& line) { line.words("#").value(static_cast<int>(tag)); }

struct Commas : std::numpunct<char> {
 protected:
  [[nodiscard]] char do_decimal_point() const override { return ','; }
  [[nodiscard]] char do_thousands_sep() const override { return '.'; }
  [[nodiscard]] std::string do_grouping() const override { return "\3"; }
};

}  // namespace

TEST_CASE("an answer prints with six digits, or whole if it has more") {
  CHECK(rounded(0.01) == "0.01");
  CHECK(rounded(1002.3149) == "1002.31");
  CHECK(rounded(1'234'567.8) == "1234568");
  CHECK(rounded(-9'999'999.96) == "-10000000");
  CHECK(rounded(1e-9) == "1e-09");
  CHECK(rounded(2.5e18) == "2.5e+18");
  CHECK(rounded(std::numeric_limits<double>::infinity()) == "inf");
  CHECK(rounded(std::numeric_limits<double>::quiet_NaN()) == "nan");
  CHECK(rounded(-std::numeric_limits<double>::quiet_NaN()) == "nan");
}

TEST_CASE("a number that is a key prints in full") {
  CHECK(key_text(0) == "0");
  CHECK(key_text(std::numeric_limits<std::int64_t>::min()) == "-9223372036854775808");
  CHECK(key_text(std::numeric_limits<std::uint64_t>::max()) == "18446744073709551615");
  CHECK(key_text(std::uint8_t{10}) == "10");
  CHECK(key_text(1234.56789) == "1234.56789");
  CHECK(key_text(true) == "true");
  CHECK(key_text(Colour::red) == "7");
  CHECK(detail::printed(Tagged{7}) == "#7");
#if defined(__SIZEOF_INT128__)
  CHECK(key_text(-(__int128_t{1} << 100)) == "-1267650600228229401496703205376");
#endif
}

TEST_CASE("a key's control characters are escaped, and other UTF-8 stays text") {
  const auto [key, text] = GENERATE(table<std::string, std::string>({
      {"a\n\r\tb", R"(a\n\r\tb)"},
      {std::string("\0\x1b\x7f", 3), R"(\x00\x1b\x7f)"},
      {"\"\\", R"(\"\\)"},
      {"\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x99\x82", "\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x99\x82"},
      {"\xc2\x9b", R"(\xc2\x9b)"},                  // This control starts a terminal's command.
      {"\xe2\x80\xa8", R"(\xe2\x80\xa8)"},          // This is Unicode's line separator.
      {"\xe0\x80\x8a", R"(\xe0\x80\x8a)"},          // This is a line end in too many bytes.
      {"\xed\xa0\x80", R"(\xed\xa0\x80)"},          // This is half of a surrogate pair.
      {"\xf4\x90\x80\x80", R"(\xf4\x90\x80\x80)"},  // This is past the last character.
      {"\xff\xe6\x97", R"(\xff\xe6\x97)"},
  }));
  CHECK(key_text(key) == '"' + text + '"');
}

TEST_CASE("compound keys print their parts, and an unknown one a question mark") {
  CHECK(key_text(std::tuple(1, std::string_view("a"), std::vector{1.5, 2.0})) == R"((1, "a", [1.5, 2]))");
  CHECK(key_text(std::pair(std::optional<int>(), std::optional(3))) == "(none, 3)");
  CHECK(key_text(std::variant<int, std::string>("a")) == R"("a")");
  CHECK(key_text(std::chrono::sys_seconds(std::chrono::seconds(60))) == "60");
  CHECK(key_text(Route{"/", 404}) == R"(("/", 404))");
  CHECK(key_text(Price{2.5}) == R"($\n2.5)");
  CHECK(key_text(std::pair(1, Opaque())) == "(1, ?)");
  CHECK(key_text(std::variant<std::monostate, int>()) == "none");
}

TEST_CASE("printing neither uses nor changes a stream's format, but for its width") {
  std::ostringstream out;
  out.imbue(std::locale(std::locale::classic(), new Commas));
  out << std::hex << std::fixed << std::setprecision(1) << std::showpos;
  const auto flags = out.flags();
  out << Interval<double>{1234.25, 5000} << std::setw(12) << Interval<int>{16, 4096};
  CHECK(out.str() == "[1234.25, 5000]  [16, 4096]");
  CHECK(out.flags() == flags);
  CHECK(out.precision() == 1);
}

TEST_CASE("a key's own operator does not see the global locale") {
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Commas));
  const std::string text = key_text(Price{1234.5});
  std::locale::global(before);
  CHECK(text == R"($\n1234.5)");
}

#if defined(__cpp_lib_format)
TEST_CASE("std::format gives the same line, and pads it") {
  CHECK(std::format("{} {:*>8}", Interval<double>{0.5, 2}, Interval<int>{1, 2}) == "[0.5, 2] **[1, 2]");
}
#endif
