// Shingles as one would write them by hand: a loop over the bytes, XXH3 on each word or character, and a
// rolling sum of the hashes. They split a text where roughly does.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "baselines/hash.hpp"

namespace bench::baseline {

/// It keeps its buffers from one text to the next.
template <std::size_t N>
class Shingler {
 public:
  const std::vector<std::uint64_t>& words(std::string_view text) {
    prepare(text);
    char* const word = word_.data();
    std::uint64_t* out = hashes_.data();
    std::size_t length = 0;
    const auto end_word = [&] {
      if (length != 0) *out++ = hash({word, length});
      length = 0;
    };
    for (std::size_t at = 0; at < text.size(); ++at) {
      const auto byte = static_cast<unsigned char>(text[at]);
      if (const char letter = folded[byte]; letter != 0) {
        word[length++] = letter;
      } else if (byte < 0x80) {
        end_word();
      } else if (const std::size_t skipped = separator_length(text.substr(at)); skipped != 0) {
        end_word();
        at += skipped - 1;
      } else {
        word[length++] = text[at];
      }
    }
    end_word();
    return roll(out);
  }

  /// It takes the text to be valid UTF-8.
  const std::vector<std::uint64_t>& characters(std::string_view text) {
    prepare(text);
    std::uint64_t* out = hashes_.data();
    for (std::size_t at = 0, length = 0; at < text.size(); at += length) {
      const auto byte = static_cast<unsigned char>(text[at]);
      if (byte < 0x80) {
        length = 1;
        if (folded[byte] != 0) *out++ = hash({&folded[byte], 1});
      } else {
        length = 2U + (byte >= 0xe0 ? 1U : 0U) + (byte >= 0xf0 ? 1U : 0U);
        if (folded[byte] != 0 || separator_length(text.substr(at)) == 0) *out++ = hash({&text[at], length});
      }
    }
    return roll(out);
  }

 private:
  /// Each letter in lower case, and 0 for a byte that is a separator or may begin one.
  static constexpr auto folded = [] {
    std::array<char, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
      const std::size_t small = byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
      const bool may_separate = byte == 0xc2 || (byte >= 0xe1 && byte <= 0xe3) || byte == 0xef;
      if ((small >= 'a' && small <= 'z') || (byte >= '0' && byte <= '9') || (byte >= 0x80 && !may_separate)) {
        table[byte] = static_cast<char>(small);
      }
    }
    return table;
  }();

  static std::size_t separator_length(std::string_view text) {
    const auto byte = [&](std::size_t at) {
      return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
    };
    const unsigned two = (byte(0) << 8U) | byte(1);
    if (two == 0xc285 || two == 0xc2a0) return 2;
    const unsigned three = (two << 8U) | byte(2);
    return (three >= 0xe28080 && three <= 0xe281af) || three == 0xe19a80 || three == 0xe38080 ||
                   three == 0xefbbbf
               ? 3
               : 0;
  }

  void prepare(std::string_view text) {
    if (text.size() > word_.size()) {
      word_.resize(text.size());
      hashes_.resize(text.size());
    }
  }

  const std::vector<std::uint64_t>& roll(const std::uint64_t* end) {
    constexpr std::uint64_t weight_of_oldest = [] {
      std::uint64_t power = 1;
      for (std::size_t i = 1; i < N; ++i) power *= 5;
      return power;
    }();
    const auto count = static_cast<std::size_t>(end - hashes_.data());
    shingles_.resize(count < N ? 0 : count - N + 1);
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i + 1 < N && i < count; ++i) sum = (5 * sum) + hashes_[i];
    for (std::size_t first = 0; first + N <= count; ++first) {
      sum = (5 * sum) + hashes_[first + N - 1];
      shingles_[first] = sum;
      sum -= weight_of_oldest * hashes_[first];
    }
    return shingles_;
  }

  std::string word_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint64_t> shingles_;
};

}  // namespace bench::baseline
