// The shingles of any bytes, which must be those that the format defines. The first byte chooses their
// length.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "fuzz/harness.hpp"
#include "roughly/text.hpp"
#include "support/plain_shingles.hpp"

namespace {

support::Image seed_text() {
  const auto bytes = std::as_bytes(std::span(std::string_view(
      "\x02\xef\xbb\xbfThe caf\xc3\xa9\xc2\xa0said "
      "\xe2\x80\x9cHi\xe2\x80\x9d\r\n\xe4\xb8\xad\xe3\x80\x80\xf0\x9f\x98\x80 "
      "AWordThatIsLongerThanThirtyTwoBytes \xe1\x9a\x80 0123 \xe2\x81\xaf \xc2\x85 \xe2\x80")));
  return {bytes.begin(), bytes.end()};
}

void cut_into_shingles(fuzz::Bytes bytes) {
  const std::size_t n = bytes.empty() ? 1 : 1 + (std::to_integer<std::size_t>(bytes[0]) % 80);
  const std::string text = support::as_text(bytes);
  fuzz::require(std::ranges::equal(roughly::word_shingles(bytes, n), support::plain::shingles(text, n, true)),
                "word shingles have their defined values");
  fuzz::require(
      std::ranges::equal(roughly::character_shingles(bytes, n), support::plain::shingles(text, n, false)),
      "character shingles have their defined values");
}

const bool added = fuzz::add("shingles", {seed_text()}, cut_into_shingles);

}  // namespace
