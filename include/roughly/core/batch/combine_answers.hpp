#pragma once
// Asks several tables about one batch of hashes, which is hashed once for all of them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "roughly/core/batch/hash_batch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// This many keys keep the pipeline full, and their answers still fit buffers on the stack.
inline constexpr std::size_t slice_size = 1024;

/// A key is present if it is in any table, and its counts add up.
template <class Answer, class Lanes>
ROUGHLY_INLINE Lanes combined(const Lanes& a, const Lanes& b) {
  return std::is_same_v<Answer, bool> ? a | b : saturating_add(a, b);
}

template <class Answer>
using LaneFor = std::conditional_t<std::is_same_v<Answer, bool>, std::uint8_t, Answer>;

/// Combines what `ask(index, batch, answers)` gives for each of `tables` tables.
template <class Ask, class Answer>
void combine_answers(std::size_t tables, Ask ask, const HashBatch& batch, Answer* answers) {
  std::fill_n(answers, batch.size, Answer{});
  constexpr std::size_t at_once = slice_size / 2;
  std::array<Answer, at_once> part;
  alignas(cache_line) std::array<std::uint64_t, at_once> hashes;
  for_each_slice(batch, at_once, [&](const HashBatch& keys, std::size_t first) {
    finish_hashes(keys, hashes.data());
    const HashBatch slice{.words = hashes.data(), .size = keys.size};
    Answer* const so_far = answers + first;
    for (std::size_t index = 0; index < tables; ++index) {
      ask(index, slice, part.data());
      for_each_vector<LaneFor<Answer>>(
          Baseline{}, slice.size, [&]<class Lanes>(std::size_t at, const Lanes&) ROUGHLY_KERNEL {
            combined<Answer>(Lanes::load(so_far + at), Lanes::load(&part[at])).store(so_far + at);
          });
    }
  });
}

/// Does the same for one key, with `ask(index, hash)`.
template <class Ask>
auto combine_answers(std::size_t tables, Ask ask, std::uint64_t hash) {
  using Answer = decltype(ask(tables, hash));
  Vec<LaneFor<Answer>, 1> answer;
  for (std::size_t index = 0; index < tables; ++index) {
    answer = combined<Answer>(answer, Vec<LaneFor<Answer>, 1>(ask(index, hash)));
  }
  return narrow_cast<Answer>(answer[0]);
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
