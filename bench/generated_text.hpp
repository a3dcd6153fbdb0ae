// Made-up UTF-8 text with the lengths of words, and the punctuation, of three kinds of real text.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "harness/random.hpp"

namespace bench {

/// A rank below `limit`, with a chance that falls as 1 / rank (Zipf's law).
inline std::size_t zipf_rank(Random& random, double limit) {
  return static_cast<std::size_t>(std::pow(limit, random.uniform()));
}

/// Common words are short, and one word in twelve has an accent if `accents` is set.
inline std::string generated_word(Random& random, bool accents) {
  const std::size_t rank = zipf_rank(random, 50'000);
  Random letters(rank);
  const std::size_t length = 2 + letters.below(2 + static_cast<std::size_t>(0.7 * std::log2(rank)));
  std::string word;
  while (word.size() < length) word += static_cast<char>('a' + letters.below(26));
  if (accents && letters.below(12) == 0) word.insert(letters.below(length), "\xc3\xa9");
  return word;
}

inline std::string capitalised(std::string word) {
  if (word[0] >= 'a' && word[0] <= 'z') word[0] = static_cast<char>(word[0] - 'a' + 'A');
  return word;
}

/// A sentence. One in four is in curly quotes, and some have apostrophes, dashes and no-break spaces.
inline std::string prose(Random& random) {
  constexpr std::array<std::string_view, 6> rare_gaps = {
      ", ", ", ", ", ", "\xe2\x80\x99s ", " \xe2\x80\x94 ", "\xc2\xa0"};
  std::string sentence = capitalised(generated_word(random, true));
  for (std::size_t words = 3 + random.below(25); words > 0; --words) {
    sentence += random.below(9) == 0 ? rare_gaps[random.below(rare_gaps.size())] : " ";
    sentence += generated_word(random, true);
  }
  sentence = random.below(4) == 0 ? "\xe2\x80\x9c" + sentence + ".\xe2\x80\x9d" : sentence + ".";
  return sentence + (random.below(5) == 0 ? "\n\n" : " ");
}

/// An indented line of names, numbers and operators. Some names are joined from several words.
inline std::string source_code(Random& random) {
  constexpr std::array<std::string_view, 12> gaps = {" ", " ",  " ",  "_",   "_",  "_",
                                                     "(", ", ", ") ", " = ", "::", " /* "};
  std::string line(2 * random.below(5), ' ');
  for (std::size_t names = 1 + random.below(10); names > 0; --names) {
    line += random.below(15) == 0 ? std::to_string(zipf_rank(random, 1e6)) : generated_word(random, false);
    while (random.below(5) == 0) line += capitalised(generated_word(random, false));
    line += names == 1 ? ";\n" : gaps[random.below(gaps.size())];
  }
  return line;
}

/// A clause of ideographs, and what ends it: mostly a full-width comma or full stop.
inline std::string chinese(Random& random) {
  constexpr std::array<std::string_view, 10> ends = {
      "\xef\xbc\x8c", "\xef\xbc\x8c", "\xef\xbc\x8c", "\xef\xbc\x8c",   "\xe3\x80\x82",
      "\xe3\x80\x82", "\xe3\x80\x81", "\xe2\x80\x9c", "\xe3\x80\x82\n", " 2024 "};
  std::string clause;
  for (std::size_t characters = 2 + random.below(18); characters > 0; --characters) {
    const std::uint64_t code = 0x4e00 + (scramble(zipf_rank(random, 5'000)) % 20'000);
    clause += {static_cast<char>(0xe0U | (code >> 12U)), static_cast<char>(0x80U | ((code >> 6U) & 0x3fU)),
               static_cast<char>(0x80U | (code & 0x3fU))};
  }
  return clause += ends[random.below(ends.size())];
}

/// At least `bytes` of the pieces that one of the three functions above makes.
inline std::string generated_text(std::string (*piece)(Random&), Random& random, std::size_t bytes) {
  std::string text;
  while (text.size() < bytes) text += piece(random);
  return text;
}

}  // namespace bench
