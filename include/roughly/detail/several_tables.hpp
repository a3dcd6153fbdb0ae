#pragma once
// Asks several tables about one batch of hashes, which is hashed once for all of them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "roughly/core/pipeline.hpp"

namespace roughly::detail {

/// Enough keys to keep the pipeline full, and few enough for buffers on the stack.
inline constexpr std::size_t slice_size = 1024;

/// Combines what `ask(index, batch, answers)` gives for each of `tables` tables, starting from zero.
template <class Ask, class Combine, class Answer>
void fold_answers(std::size_t tables, Ask ask, Combine combine, const HashBatch& batch, Answer* answers) {
  std::fill_n(answers, batch.size, Answer{});
  std::array<Answer, slice_size> part;
  for (std::size_t first = 0; first < batch.size; first += slice_size) {
    const HashBatch slice = batch.slice(first, slice_size);
    for (std::size_t index = 0; index < tables; ++index) {
      ask(index, slice, part.data());
      std::transform(part.data(), part.data() + slice.size, answers + first, answers + first, combine);
    }
  }
}

/// The same for one key, with `ask(index, hash)`.
template <class Ask, class Combine>
auto fold_answers(std::size_t tables, Ask ask, Combine combine, std::uint64_t hash) {
  decltype(ask(tables, hash)) answer{};
  for (std::size_t index = 0; index < tables; ++index) {
    answer = combine(answer, ask(index, hash));
  }
  return answer;
}

inline constexpr auto either = [](bool a, bool b) {
  return (static_cast<int>(a) | static_cast<int>(b)) != 0;
};

}  // namespace roughly::detail
