#pragma once
// The batch queries of every sketch, which write one answer for each key into a user's range.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>

#include "roughly/core/base/conversion.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/batch/hash_batch.hpp"
#include "roughly/core/batch/ranges.hpp"
#include "roughly/core/batch/readers.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Stands for the results of a caller who does not want them.
struct NoResults {};

/// A range that can take answers of type `Answer`, and whose size is known.
template <class Range, class Answer>
concept ResultsOf =
    std::is_same_v<Range, NoResults> || (std::ranges::sized_range<Range> && requires(Range& range) {
      *std::ranges::begin(range) = static_cast<std::ranges::range_value_t<Range>>(Answer{});
      *std::ranges::begin(range) = Answer{};
    } && sizeof(std::ranges::range_value_t<Range>) >= sizeof(Answer));

/// A range of Prehashed or of unsigned 64-bit integers that can be written to, and whose size is known.
template <class Range, class Element = std::ranges::range_value_t<Range>>
concept HashRange =
    std::ranges::sized_range<Range> && std::ranges::output_range<Range, Element> &&
    (std::same_as<Element, Prehashed> || (std::unsigned_integral<Element> && sizeof(Element) == 8));

/// Writes answers one after another into a user's range. It refuses to pass the end, or to cut a count.
template <class Answer, class Results>
class ResultWriter {
 public:
  explicit ResultWriter(Results& results)
      : next_(std::ranges::begin(results)), size_(narrow_cast<std::size_t>(std::ranges::size(results))) {}

  /// Throws std::invalid_argument unless `count` more answers fit.
  ROUGHLY_INLINE void require_room(std::uint64_t count) const {
    if (count > size_ - written_) {
      fail("results has ", size_, " elements; it must have one for each key, at least ", written_ + count);
    }
  }

  ROUGHLY_INLINE void write(Answer answer) {
    ROUGHLY_ASSERT(written_ < size_);
    if constexpr (!holds_every_answer) {
      if (!fits_in<Element>(answer)) [[unlikely]] {
        fail("a count is ", answer, "; the elements of results must be wide enough to hold it");
      }
    }
    if constexpr (std::same_as<Element, Prehashed>) {
      *next_ = Prehashed{answer};
    } else {
      *next_ = static_cast<Element>(answer);
    }
    ++next_;
    ++written_;
  }

  void write(std::span<const Answer> answers) {
    ROUGHLY_ASSERT(answers.size() <= size_ - written_);
    if constexpr (std::ranges::contiguous_range<Results> &&
                  (std::is_integral_v<Element> || std::same_as<Element, Prehashed>) &&
                  sizeof(Element) == sizeof(Answer) && holds_every_answer) {
      if (!answers.empty()) {
        std::memcpy(static_cast<void*>(std::to_address(next_)), answers.data(), answers.size_bytes());
      }
      next_ += narrow_cast<std::ptrdiff_t>(answers.size());
      written_ += answers.size();
    } else {
      for (const Answer answer : answers) {
        write(answer);
      }
    }
  }

 private:
  using Element = std::ranges::range_value_t<Results>;

  static constexpr bool holds_every_answer = [] {
    if constexpr (Number<Element>) {
      return fits_in<Element>(largest<Answer>);
    } else {
      return true;
    }
  }();

  std::ranges::iterator_t<Results> next_;
  std::size_t size_;
  std::size_t written_ = 0;
};

template <class Answer>
class ResultWriter<Answer, NoResults> {
 public:
  explicit ResultWriter(NoResults) {}
  void require_room(std::uint64_t) const {}
  void write(Answer) {}
  void write(std::span<const Answer>) {}
};

/// Whether a range can be counted before it is read.
template <class Keys>
concept CountableRange = std::ranges::sized_range<Keys> || std::ranges::forward_range<Keys>;

/// A writer of `results`. If the keys can be counted, this throws unless there is room for all their answers.
template <class Answer, class Keys, class Results>
ROUGHLY_INLINE ResultWriter<Answer, Results> writer_for([[maybe_unused]] Keys& keys, Results& results) {
  ResultWriter<Answer, Results> out(results);
  if constexpr (CountableRange<Keys> && !std::same_as<Results, NoResults>) {
    out.require_room(narrow_cast<std::uint64_t>(std::ranges::distance(keys)));
  }
  return out;
}

/// Adds up eight flags at a time, each in its own byte of a word.
inline std::size_t count_true(std::span<const bool> flags) {
  constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
  // So few words have fewer than 256 flags, so the sum of all their bytes fits the top byte of the product.
  constexpr std::size_t words_per_sum = 16;
  constexpr std::size_t stride = words_per_sum * sizeof(std::uint64_t);
  std::size_t count = 0;
  std::size_t at = 0;
  for (; at + stride <= flags.size(); at += stride) {
    std::uint64_t sums = 0;
    ROUGHLY_UNROLL
    for (std::size_t word = 0; word < words_per_sum; ++word) {
      sums += load_little_endian<std::uint64_t>(&flags[at + (word * sizeof(std::uint64_t))]);
    }
    count += narrow_cast<std::size_t>((sums * each_byte) >> 56);
  }
  for (; at < flags.size(); ++at) {
    count += flags[at] ? 1U : 0U;
  }
  return count;
}

/// Writes `ask(key)` for each key to `results`, and returns how many were `true`. An `ask` that takes a
/// second argument is also given the key's place in the batch.
template <class Answer, std::ranges::input_range Keys, class Results, class Ask>
ROUGHLY_INLINE std::size_t answer_each(Keys& keys, Results& results, Ask ask) {
  auto out = writer_for<Answer>(keys, results);
  std::size_t hits = 0;
  for_each_item(keys,
                [&]<class Argument>(const Argument& key, [[maybe_unused]] std::size_t index) ROUGHLY_KERNEL {
                  if constexpr (!std::ranges::sized_range<Keys>) {
                    out.require_room(1);
                  }
                  Answer answer{};
                  if constexpr (std::invocable<Ask&, const Argument&, std::size_t>) {
                    answer = ask(key, index);
                  } else {
                    answer = ask(key);
                  }
                  out.write(answer);
                  hits += answer == Answer{1} ? 1U : 0U;
                  return true;
                });
  return hits;
}

template <class Answer, class Key, class H, class Keys, class Out, class Ask>
ROUGHLY_OUTLINE std::size_t answer_in_batches(const KeyHasher<Key, H>& hasher, Keys& keys, Out out, Ask ask) {
  std::size_t hits = 0;
  for_each_batch(hasher, keys, [&](const HashBatch& batch) {
    out.require_room(batch.size);
    constexpr std::size_t capacity = 8192 / sizeof(Answer);
    std::array<Answer, capacity> answers;
    for_each_slice(batch, capacity, [&](const HashBatch& slice, std::size_t /*first*/) ROUGHLY_KERNEL {
      ask(slice, answers.data());
      out.write({answers.data(), slice.size});
      if constexpr (std::same_as<Answer, bool>) {
        hits += count_true({answers.data(), slice.size});
      }
    });
    return true;
  });
  return hits;
}

/// Writes an answer for each key to `results`, and returns how many were `true`. `ask(hash)` gives one
/// answer, and `ask(batch, answers)` fills an array with many.
template <class Answer = bool, class Key, class H, KeysFor<Key, H> Keys, class Results, class Ask>
ROUGHLY_INLINE std::size_t answer_all(const KeyHasher<Key, H>& hasher, Keys& keys, Results& results,
                                      Ask ask) {
  // Keys that cannot be counted may outnumber the results, which would stop the call part of the way through.
  if constexpr (CountableRange<Keys> || std::same_as<Results, NoResults>) {
    if (!is_short(keys)) {
      return answer_in_batches<Answer>(hasher, keys, writer_for<Answer>(keys, results), ask);
    }
  }
  return answer_each<Answer>(keys, results, [&](const auto& key, std::size_t index) ROUGHLY_KERNEL {
    return ask(hasher(key, index));
  });
}

/// `answer_all` for the question that every filter answers.
template <class Key, class H, KeysFor<Key, H> Keys, class Results, class State>
ROUGHLY_INLINE std::size_t contains_all(const KeyHasher<Key, H>& hasher, Keys& keys, Results& results,
                                        const State& state) {
  return answer_all(hasher, keys, results,
                    [&state](const auto&... hashes) ROUGHLY_KERNEL { return state.contains(hashes...); });
}

/// Writes the value that stands for each key as a Prehashed to `hashes`.
template <class Key, class H, KeysFor<Key, H> Keys, HashRange Hashes>
void hash_all(const KeyHasher<Key, H>& hasher, Keys& keys, Hashes& hashes) {
  answer_all<std::uint64_t>(hasher.prehasher(), keys, hashes, [](const auto& some, auto*... out) {
    if constexpr (sizeof...(out) == 0) {
      return some;
    } else {
      finish_hashes(some, out...);
    }
  });
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
