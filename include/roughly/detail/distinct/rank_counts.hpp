#pragma once
// Counts how many registers have seen each rank. Each register becomes a word with a bit for each rank, and
// carry-save adders count the ones in each column of those words, a vector of words at a time.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/compare.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/simd/extremes.hpp"
#include "roughly/detail/distinct/registers.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct {

/// For each rank, how many registers have it as their highest, and how many have it flagged.
struct RankCounts {
  std::array<std::uint32_t, 256> highest{};
  std::array<std::uint32_t, 256> flagged{};
};

/// Adds the 2^Level vectors from `First` on into the digits below `Level`, and returns the carry.
template <std::size_t Level, std::size_t First, class Words, std::size_t Digits, class BitsAt>
ROUGHLY_INLINE Words add_columns(std::array<Words, Digits>& digits, const BitsAt& bits_at) {
  if constexpr (Level == 0) {
    return bits_at(First);
  } else {
    const Words a = add_columns<Level - 1, First>(digits, bits_at);
    const Words b = add_columns<Level - 1, First + (std::size_t{1} << (Level - 1))>(digits, bits_at);
    const Words either = a ^ b;
    const Words carry = (a & ~either) | (digits[Level - 1] & either);
    digits[Level - 1] = digits[Level - 1] ^ either;
    return carry;
  }
}

/// Sets `counts[c]` to the number of registers for which `bits_of`, which takes one from the low bits of each
/// lane and ignores the others, has bit c set. With several `Fields`, it takes a register from each byte of a
/// lane, and gives its bits in that byte.
template <class Words, std::size_t Fields = 1, class Register, class BitsOf>
ROUGHLY_INLINE void count_columns(std::span<const Register> registers, std::span<std::uint32_t> counts,
                                  BitsOf bits_of) {
  constexpr std::size_t levels = 4;
  constexpr std::size_t register_bits = 8 * sizeof(Register);
  using Lane = typename Words::Lane;
  constexpr std::size_t per_word = 8 * sizeof(Lane) / register_bits / Fields;
  constexpr std::size_t at_once = Words::lanes * Fields;
  constexpr std::size_t block = at_once << levels;
  std::array<Words, levels> low_digits;
  std::array<Words, max_precision + 1> digits;
  const auto digit_count = narrow_cast<std::size_t>(std::bit_width(registers.size() / at_once));
  for (std::size_t first = 0; first < registers.size(); first += block) {
    Words carry = add_columns<levels, 0>(low_digits, [&](std::size_t index) ROUGHLY_KERNEL {
      const Words words = Words::load(&registers[first + (index / per_word * per_word * at_once)]);
      return bits_of(words >> narrow_cast<int>(index % per_word * register_bits));
    });
    // As in a binary counter, the carry stops at the highest digit that the number of blocks has reached.
    for (std::size_t digit = levels, blocks = (first / block) + 1; blocks != 0; ++digit, blocks /= 2) {
      const Words before = digits[digit];
      digits[digit] = before ^ carry;
      carry = carry & before;
    }
  }
  std::copy(low_digits.begin(), low_digits.end(), digits.begin());
  for (std::size_t column = 0; column < counts.size(); ++column) {
    Words sums;
    for (std::size_t digit = digit_count; digit-- > 0;) {
      const Words ones = digits[digit] >> narrow_cast<int>(column);
      if constexpr (Fields == 1) {
        sums = sums + sums + (ones & Words(1));
      } else {
        // The product has the sum of the bytes in its top one.
        const Words each_byte(largest<Lane> / 0xff);
        sums = sums + sums + (((ones & each_byte) * each_byte) >> int{8 * (Fields - 1)});
      }
    }
    counts[column] = narrow_cast<std::uint32_t>(sum_of_lanes(sums));
  }
}

/// Counts 64 ranks in each pass over the registers.
template <class Family, class Words>
ROUGHLY_INLINE void count_ranks_in(std::span<const typename Family::Register> registers, RankCounts& counts) {
  const int highest = Family::rank_of(highest_of(registers));
  constexpr int flags = Family::flag_bits;
  constexpr int columns = 64;
  constexpr bool fits_word = Family::max_rank(min_precision) < columns;
  const auto rank_of = [&](const Words& words) ROUGHLY_KERNEL {
    return (words >> flags) & Words((std::uint64_t{1} << (Family::saved_bits - flags)) - 1);
  };
  const int lowest = fits_word ? 0 : max_of(Family::rank_of(lowest_of(registers)) - flags, 0);
  for (int first = lowest; first <= highest; first += columns) {
    const auto start = narrow_cast<std::size_t>(first);
    const auto size = narrow_cast<std::size_t>(min_of(highest + 1 - first, columns));
    count_columns<Words>(registers, {&counts.highest[start], size}, [&](const Words& words) ROUGHLY_KERNEL {
      return fits_word ? single_bit(words >> flags) : moved_by(Words(1), rank_of(words) - Words(start));
    });
    if constexpr (flags != 0) {
      count_columns<Words>(registers, {&counts.flagged[start], size}, [&](const Words& words) ROUGHLY_KERNEL {
        return moved_by(words & Words(Family::flag_mask), rank_of(words) - Words(start + flags));
      });
    }
  }
}

/// Counts registers that are plain ranks. Nearly all are within 16 of the lowest, and those take two passes
/// in which a register needs only a byte. The few others are counted one by one.
template <class Isa>
ROUGHLY_INLINE void count_ranks_in_bytes(std::span<const std::uint8_t> ranks, RankCounts& counts) {
  using Vector = Comparable<Isa, std::uint8_t>;
  using Halves = Comparable<Isa, std::uint32_t>;
  const std::uint8_t lowest = lowest_of(ranks);
  const auto first_rare = narrow_cast<std::uint8_t>(lowest + 16);
  ROUGHLY_UNROLL_BY(1)
  for (std::uint8_t first = lowest; first < first_rare; first += 8) {
    count_columns<Halves, 4>(ranks, {&counts.highest[first], 8}, [first](const Halves& four) ROUGHLY_KERNEL {
      return as_lanes_of<std::uint32_t>(bit_if_in_byte(as_lanes_of<std::uint8_t>(four) - Vector(first)));
    });
  }
  constexpr std::size_t group = 4 * Vector::lanes;
  for (std::size_t first = 0; first < ranks.size(); first += group) {
    const auto rare_at = [&](std::size_t at) ROUGHLY_KERNEL {
      return Vector::load(&ranks[at]) + Vector(narrow_cast<std::uint8_t>(0x80 - first_rare));
    };
    Vector any;
    ROUGHLY_UNROLL
    for (std::size_t at = 0; at < group; at += Vector::lanes) {
      any = any | rare_at(first + at);
    }
    if (top_bits(any) == 0) [[likely]] {
      continue;
    }
    for (std::size_t at = first; at < first + group; at += Vector::lanes) {
      for (std::uint64_t rare = top_bits(rare_at(at)); rare != 0; rare &= rare - 1) {
        ++counts.highest[ranks[at + narrow_cast<std::size_t>(std::countr_zero(rare))]];
      }
    }
  }
}

/// Counts the ranks of all the registers, whose number is a power of two, 16 or more.
template <class Family>
RankCounts count_ranks(std::span<const typename Family::Register> registers) {
  ROUGHLY_ASSERT(registers.size() >= 16 && std::has_single_bit(registers.size()));
  RankCounts counts;
  if (registers.size() < 16 * cache_line / sizeof(std::uint32_t)) {
    count_ranks_in<Family, Vec<std::uint64_t, 1>>(registers, counts);
    return counts;
  }
  dispatch([&]<class Isa>(Isa) ROUGHLY_KERNEL {
    // SSE2 has no quick way from a rank to its bit.
    if constexpr (sizeof(typename Family::Register) == 1 && Family::flag_bits == 0 &&
                  VecOf<Isa, std::uint64_t>::lanes > 1) {
      if (registers.size() >= 16 * Comparable<Isa, std::uint8_t>::lanes) {
        count_ranks_in_bytes<Isa>(registers, counts);
        return;
      }
    }
    count_ranks_in<Family, VecOf<Isa, std::uint64_t>>(registers, counts);
  });
  return counts;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct
