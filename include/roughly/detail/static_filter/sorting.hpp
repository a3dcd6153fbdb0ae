#pragma once
// Sorts hashes and drops their repeats. They are uniform, so counting by their top bits nearly sorts them.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// Copies `from` to `to`, in the order of the `bits` bits that follow the top `shared_bits`. It leaves the
/// end of each digit's hashes in `ends`.
template <class Count>
void spread_by_digit(std::span<const std::uint64_t> from, std::uint64_t* to, int shared_bits, int bits,
                     Count* ends) {
  const std::size_t digits = std::size_t{1} << bits;
  const auto digit_of = [shift = 64 - shared_bits - bits, digits](std::uint64_t hash) {
    return narrow_cast<std::size_t>(hash >> shift) & (digits - 1);
  };
  std::fill_n(ends, digits, Count{0});
  for (const std::uint64_t hash : from) {
    ++ends[digit_of(hash)];
  }
  std::size_t start = 0;
  ROUGHLY_UNROLL
  for (std::size_t digit = 0; digit < digits; ++digit) {
    const std::size_t count = ends[digit];
    ends[digit] = narrow_cast<Count>(start);
    start += count;
  }
  for (const std::uint64_t hash : from) {
    to[ends[digit_of(hash)]++] = hash;
  }
}

/// An insertion sort of hashes that are not empty into `out`, which may be their own place or an earlier one.
/// It drops repeats, and returns the end of its output. If they are far from sorted, it returns null.
inline std::uint64_t* finish_sorting(std::span<const std::uint64_t> hashes, std::uint64_t* const out) {
  // The highest so far is held back, so that a swap of neighbours, which is the usual case, needs no branch.
  std::uint64_t highest = hashes[0];
  std::uint64_t* end = out;
  std::size_t moves_left = 16 * hashes.size();
  for (const std::uint64_t hash : hashes.subspan(1)) {
    if (hash == highest) {
      continue;
    }
    const std::uint64_t lower = min_without_branch(hash, highest);
    highest ^= hash ^ lower;
    if (end == out || lower > end[-1]) [[likely]] {
      *end++ = lower;
      continue;
    }
    std::uint64_t* place = end - 1;
    while (place != out && place[-1] >= lower) {
      --place;
    }
    const auto moves = narrow_cast<std::size_t>(end - place);
    if (moves > moves_left) {
      return nullptr;
    }
    moves_left -= moves;
    if (*place != lower) {
      ++end;
      for (std::uint64_t moving = lower; place != end; ++place) {
        std::swap(moving, *place);
      }
    }
  }
  *end = highest;
  return end + 1;
}

/// Sorts hashes that agree in their top `shared_bits`, drops the repeats, and returns how many are left.
/// `scratch` has room for them all.
inline std::size_t sort_distinct(std::span<std::uint64_t> hashes, int shared_bits, std::uint64_t* scratch) {
  // The first pass cuts them into runs that fit the cache, and the second nearly sorts each run.
  constexpr int max_run_bits = 10;
  constexpr int max_digit_bits = 13;
  constexpr std::size_t run_size = 8192;
  const int run_bits = min_of(narrow_cast<int>(std::bit_width(hashes.size() / run_size)), max_run_bits);
  std::array<std::size_t, std::size_t{1} << max_run_bits> run_ends;
  std::array<std::uint16_t, std::size_t{1} << max_digit_bits> digit_ends;
  if (run_bits == 0) {
    std::copy_n(hashes.data(), hashes.size(), scratch);
    run_ends[0] = hashes.size();
  } else {
    spread_by_digit(hashes, scratch, shared_bits, run_bits, run_ends.data());
  }

  std::uint64_t* end = hashes.data();
  std::size_t first = 0;
  for (const std::size_t run_end : std::span(run_ends).first(std::size_t{1} << run_bits)) {
    const std::span<std::uint64_t> run(scratch + first, run_end - first);
    first = run_end;
    std::uint64_t* sorted_end = nullptr;
    if (!run.empty() && run.size() <= largest<std::uint16_t>) {
      const int bits = min_of(narrow_cast<int>(std::bit_width(run.size())), max_digit_bits);
      spread_by_digit(run, end, shared_bits + run_bits, bits, digit_ends.data());
      sorted_end = finish_sorting({end, run.size()}, end);
    }
    if (sorted_end == nullptr) {
      std::ranges::sort(run);
      sorted_end = std::unique_copy(run.begin(), run.end(), end);
    }
    end = sorted_end;
  }
  return narrow_cast<std::size_t>(end - hashes.data());
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
