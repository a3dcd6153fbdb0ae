#include "roughly/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "roughly/min_hash.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/levels.hpp"
#include "support/plain_shingles.hpp"
#include "support/statistics.hpp"

namespace {

using namespace roughly;
using List = std::vector<Shingle>;

using Viewing = decltype(word_shingles(std::string_view(), 5));
using Owning = decltype(word_shingles(std::string(), 5));
static_assert(std::ranges::forward_range<Viewing> && std::ranges::common_range<Viewing>);
static_assert(std::ranges::view<Viewing> && std::ranges::borrowed_range<Viewing>);
static_assert(std::ranges::forward_range<Owning> && !std::ranges::borrowed_range<Owning>);

template <class Text>
concept IsText = requires(Text text) { word_shingles(text, 5); };
static_assert(IsText<std::u8string> && !IsText<std::wstring> && !IsText<std::vector<std::string>>);

template <class Range>
List iterated(const Range& shingles) {
  return List(shingles.begin(), shingles.end());
}

template <class Range>
List chunked(const Range& shingles) {
  List all;
  shingles.for_each_chunk([&](std::span<const std::uint64_t> values) {
    std::ranges::transform(values, std::back_inserter(all),
                           [](std::uint64_t value) { return Shingle{value}; });
    return true;
  });
  return all;
}

List words(std::string_view text, std::size_t n = 2) { return chunked(word_shingles(text, n)); }
List characters(std::string_view text, std::size_t n = 2) { return chunked(character_shingles(text, n)); }

std::size_t count_distinct(List all) {
  std::ranges::sort(all);
  return static_cast<std::size_t>(std::unique(all.begin(), all.end()) - all.begin());
}

std::string utf8(std::uint32_t code) {
  const int later = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  std::string bytes(1, static_cast<char>(later == 0 ? code : (0xff80U >> later) | (code >> (6 * later))));
  for (int i = later - 1; i >= 0; --i) {
    bytes += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU));
  }
  return bytes;
}

/// Letters, separators, their near misses, and pieces of all those. One piece in `run` is of any kind, and
/// the others are letters.
std::string random_text(support::Random& random, std::size_t size, std::size_t run) {
  static constexpr std::array<std::string_view, 6> letters = {
      "a", "Z", "7", "\xc3\xa9", "\xe4\xb8\xad", "\xf0\x9f\x98\x80"};
  static constexpr std::array<std::uint32_t, 18> codes = {' ',    '\n',   '_',    0,      0x85,   0xa0,
                                                          0xa1,   0x1680, 0x1681, 0x1fff, 0x2000, 0x201c,
                                                          0x206f, 0x2070, 0x3000, 0x3001, 0xfeff, 0xfefe};
  const std::size_t alphabet = 1 + random.below(letters.size());
  std::string text;
  while (text.size() < size) {
    if (random.below(run) != 0) {
      text += letters[random.below(alphabet)];
    } else if (random.below(4) == 0) {
      text += static_cast<char>(random.bits());
    } else {
      const std::string whole = utf8(codes[random.below(alphabet <= 3 ? 4 : codes.size())]);
      text += random.below(4) == 0 ? whole.substr(random.below(whole.size()), 2) : whole;
    }
  }
  return text.substr(0, size);
}

/// The text is copied to a block of just its size, so that AddressSanitizer sees any read past its end.
void require_plain_values(std::string_view given, std::size_t n) {
  const std::vector<char> text(given.begin(), given.end());
  const List of_words = support::plain::shingles(given, n, true);
  const List of_characters = support::plain::shingles(given, n, false);
  CAPTURE(given.size(), n);
  support::at_every_level([&] {
    REQUIRE(chunked(word_shingles(text, n)) == of_words);
    REQUIRE(iterated(word_shingles(text, n)) == of_words);
    REQUIRE(chunked(character_shingles(text, n)) == of_characters);
    REQUIRE(iterated(character_shingles(text, n)) == of_characters);
  });
}

}  // namespace

TEST_CASE("The values of shingles never change") {
  CHECK(words("The", 3) == List{Shingle{0x7608'71d7'ec3c'ab04}});
  CHECK(detail::printed(words("The").at(0)) == std::to_string(0x7608'71d7'ec3c'ab04));
  CHECK(words("The quick brown fox", 3) ==
        List{Shingle{0x7d39'06a1'54a7'bade}, Shingle{0x5c8d'57bf'e5d9'0dc6}});
  CHECK(words("Caf\xc3\xa9, Donaudampfschifffahrtsgesellschaftskapit\xc3\xa4n") ==
        List{Shingle{0xf058'8842'673e'2c8c}});
  CHECK(characters("A\xc3\xa9 \xe4\xb8\xad\xf0\x9f\x98\x80", 3) ==
        List{Shingle{0xba55'cd7f'b8eb'7386}, Shingle{0xe5da'8eae'3632'b5e2}});
}

TEST_CASE("Shingles have their defined values at every level, on valid and invalid UTF-8") {
  support::Random random(1);
  for (std::size_t size = 0; size <= 220; ++size) {
    require_plain_values(random_text(random, size, 1 + random.below(20)), 1 + random.below(6));
  }
  for (const std::size_t run : {1U, 2U, 6U, 40U, 3000U}) {
    require_plain_values(random_text(random, 4000 + random.below(64), run), 1 + random.below(6));
  }
}

TEST_CASE("Words, gaps and shingles may be of any length") {
  support::Random random(2);
  require_plain_values("a " + std::string(17'000, 'B') + std::string(17'000, ' ') + "c", 2);
  std::string densest;
  for (int word = 0; word < 1'200; ++word) {
    densest += {static_cast<char>('a' + random.below(26)), ' '};
  }
  for (const std::size_t n : {std::size_t{64}, std::size_t{65}, std::size_t{1'150}, ~std::size_t{0}}) {
    require_plain_values(densest, n);
  }
}

TEST_CASE("Text as people save it gives the same shingles") {
  const std::string_view saved =
      GENERATE("she said \"don't\"\r\nand left\r\n", "\xef\xbb\xbfshe said \"don't\" and left",
               "SHE Said \"DON'T\" and Left",
               "she said \xe2\x80\x9c"
               "don\xe2\x80\x99t\xe2\x80\x9d \xe2\x80\x94 and left\xe2\x80\xa6",
               "she\xc2\xa0said\xe2\x80\xaf\"don't\"\xe3\x80\x80"
               "and\t left");
  CHECK(words(saved) == words("she said \"don't\"\nand left"));
  CHECK(characters(saved) == characters("shesaiddontandleft"));
}

TEST_CASE("Just the documented characters separate words, and every space does") {
  std::vector<std::uint32_t> separators;
  std::vector<std::uint32_t> spaces;
  for (std::uint32_t code = 0x80; code < 0x10100; code = code == 0x3100 ? 0xfe00 : code + 1) {
    if (words("a" + utf8(code) + "b", 1).size() == 2) {
      separators.push_back(code);
    }
    if (detail::shingles::space_length(utf8(code) + "b") == utf8(code).size()) {
      spaces.push_back(code);
    }
  }
  std::vector<std::uint32_t> expected{0x85, 0xa0, 0x1680};
  for (std::uint32_t code = 0x2000; code <= 0x206f; ++code) {
    expected.push_back(code);
  }
  expected.insert(expected.end(), {0x3000, 0xfeff});
  CHECK(separators == expected);
  std::erase_if(expected, [](std::uint32_t code) {
    return code > 0x200b && code <= 0x206f && code != 0x2028 && code != 0x2029 && code != 0x202f &&
           code != 0x205f;
  });
  CHECK(spaces == expected);
}

TEST_CASE("A short text is one shingle, and one without words has none") {
  CHECK(words("two words", 5) == words("two words", 2));
  CHECK(characters("ab", 5) == characters("ab", 2));
  CHECK(words("two words", 5).size() == 1);
  CHECK(word_shingles("", 5).empty());
  CHECK(word_shingles(std::string_view(), 5).empty());
  CHECK(character_shingles("\xef\xbb\xbf ... \r\n", 5).empty());
  support::throws<std::invalid_argument>("n is 0", [] { return word_shingles("text", 0); });
  support::throws<std::invalid_argument>("n is -1", [] { return character_shingles("text", -1); });
}

TEST_CASE("Shingles keep a temporary string, and their iterators go on by themselves") {
  support::Random random(3);
  const std::string text = random_text(random, GENERATE(12U, 5'000U), 4);
  auto first = word_shingles(std::string(text), 2);
  const auto moved = std::move(first);
  const List all = words(text);
  CHECK(iterated(moved) == all);

  auto ahead = moved.begin();
  const auto behind = ahead++;
  CHECK(behind != ahead);
  CHECK(std::next(behind) == ahead);
  CHECK(List(ahead, moved.end()) == List(all.begin() + 1, all.end()));
  CHECK(*behind == all.front());
}

TEST_CASE("A sketch takes shingles in a batch as it does one by one") {
  support::Random random(4);
  const std::string text = random_text(random, 30'000, 5);
  MinHash<Shingle> looped({.size = 512, .seed = 9});
  MinHash<Shingle> batched = looped;
  for (const Shingle shingle : word_shingles(text, 5)) {
    looped.insert(shingle);
  }
  batched.insert_many(word_shingles(text, 5));
  CHECK(batched == looped);

  std::size_t chunks = 0;
  word_shingles(text, 5).for_each_chunk([&](std::span<const std::uint64_t>) { return ++chunks < 2; });
  CHECK(chunks == 2);
}

TEST_CASE("Different runs give different shingles, however alike they are", "[statistical]") {
  // These are all orders and repeats of three words, in up to 7 places.
  List all;
  std::vector<std::string> texts{""};
  for (std::size_t at = 0; texts[at].size() < 14; ++at) {
    for (const char* word : {"a ", "b ", "c "}) {
      texts.push_back(texts[at] + word);
      all.push_back(words(texts.back(), 7).at(0));
    }
  }
  // These are one word repeated, one other word at each place in such a run, and the same within a word.
  std::string run = "d ";
  for (std::size_t length = 1; length <= 300; ++length, run += "d ") {
    all.push_back(words(run, 300).at(0));
    all.push_back(words(std::string(length, 'e')).at(0));
    all.push_back(words(std::string(300, 'e').replace(length - 1, 1, "f")).at(0));
  }
  const List moved = words(run + "g " + run, 300);
  std::ranges::copy(moved | std::views::drop(2) | std::views::take(300), std::back_inserter(all));
  CHECK(count_distinct(all) == all.size());

  // Neighbouring characters have values in arithmetic progression, which a weighted sum must not show.
  for (const std::uint32_t first : {0x400U, 0x4e00U, 0x1f600U}) {
    std::string pairs;
    for (std::uint32_t a = 0; a < 128; ++a) {
      pairs += utf8(first + a);
      for (std::uint32_t b = a + 1; b < 128; ++b) {
        pairs += utf8(first + a) + utf8(first + b);
      }
    }
    // The text is a de Bruijn sequence: no pair of characters occurs twice in it.
    CHECK(count_distinct(characters(pairs)) == (128 * 128) - 1);
  }
}

TEST_CASE("A MinHash of shingles is as accurate as one of random keys", "[statistical]") {
  constexpr std::size_t size = 64;
  constexpr double shared = 200 - 4;
  constexpr double similarity = shared / (shared + 200);
  for (const bool of_words : {true, false}) {
    support::Errors errors;
    for (std::uint32_t trial = 0; trial < 200; ++trial) {
      const auto sketch_from = [&](std::uint32_t first) {
        std::string text;
        for (std::uint32_t number = first; number < first + 300; ++number) {
          text += of_words ? std::to_string(number) + ' ' : utf8(0x10000 + number);
        }
        MinHash<Shingle> sketch({.size = size});
        sketch.insert_many(of_words ? words(text, 5) : characters(text, 5));
        return sketch;
      };
      errors.add(sketch_from(400 * trial).similarity(sketch_from((400 * trial) + 100)) - similarity);
    }
    CHECK(std::abs(errors.bias()) <= errors.bias_margin());
    CHECK(errors.mean_square() <= (similarity * (1 - similarity) / size) + errors.mean_square_margin());
  }
}
