// The shingles of a text as docs/format.md defines them, worked out a character at a time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "roughly/text.hpp"

namespace support::plain {

/// The character that starts the text: a lead byte with all its continuation bytes, or else one byte.
inline std::string_view first_character(std::string_view text) {
  const auto length = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[0])));
  const auto continues = [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; };
  const bool is_whole = length >= 2 && length <= 4 && length <= text.size() &&
                        std::ranges::all_of(text.substr(1, length - 1), continues);
  return text.substr(0, is_whole ? length : 1);
}

inline bool is_letter(std::string_view character) {
  if (const char byte = character[0]; static_cast<unsigned char>(byte) < 0x80) {
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
  }
  const bool is_punctuation = character >= "\xe2\x80\x80" && character <= "\xe2\x81\xaf";
  return !is_punctuation && character != "\xc2\x85" && character != "\xc2\xa0" &&
         character != "\xe1\x9a\x80" && character != "\xe3\x80\x80" && character != "\xef\xbb\xbf";
}

/// The text's words, or the characters of its words, with ASCII case folded.
inline std::vector<std::string> split(std::string_view text, bool into_words) {
  std::vector<std::string> parts;
  bool in_word = false;
  while (!text.empty()) {
    std::string character(first_character(text));
    text.remove_prefix(character.size());
    const bool continues_word = in_word && into_words;
    in_word = is_letter(character);
    if (character[0] >= 'A' && character[0] <= 'Z') {
      character[0] = static_cast<char>(character[0] - 'A' + 'a');
    }
    if (in_word) {
      (continues_word ? parts.back() : parts.emplace_back()) += character;
    }
  }
  return parts;
}

inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    number |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return number;
}

inline std::uint64_t hash_word(std::string word) {
  word.resize((word.size() + 15) / 16 * 16, ' ');
  std::uint64_t sum = 0;
  for (std::size_t piece = 0; piece < word.size() / 8; ++piece) {
    sum += roughly::detail::mix(little_endian(word.substr(8 * piece, 8)) +
                                (piece * roughly::detail::golden_step));
  }
  return sum;
}

inline std::uint64_t hash_character(std::string_view character) {
  const std::uint64_t once = little_endian(character) * 0x9e37'79b9;
  return once ^ (((once ^ (once >> 32)) & 0xffff'ffff) * 0xbf58'476d);
}

inline std::vector<roughly::Shingle> shingles(std::string_view text, std::size_t n, bool of_words) {
  std::vector<std::uint64_t> hashes;
  for (const std::string& part : split(text, of_words)) {
    hashes.push_back(of_words ? hash_word(part) : hash_character(part));
  }
  n = std::min(n, hashes.size());
  std::vector<roughly::Shingle> all;
  for (std::size_t first = 0; n != 0 && first + n <= hashes.size(); ++first) {
    std::uint64_t value = 0;
    for (std::size_t i = first; i < first + n; ++i) {
      value = (3 * value) + hashes[i];
    }
    all.push_back(roughly::Shingle{value});
  }
  return all;
}

}  // namespace support::plain
