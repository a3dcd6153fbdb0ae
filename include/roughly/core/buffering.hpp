#pragma once
// Moves data between a user's ranges, which can be of any kind, and the arrays that kernels work on.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <ranges>
#include <span>
#include <type_traits>

#include "roughly/core/bits.hpp"
#include "roughly/core/errors.hpp"

namespace roughly::detail {

/// Below this many items, a plain loop is done before the pipeline has filled.
inline constexpr std::size_t shortest_batch = 24;

template <std::size_t ShortestBatch = shortest_batch, class Items>
ROUGHLY_INLINE bool is_short(Items& items) {
  if constexpr (std::ranges::sized_range<Items>) {
    return narrow<std::uint64_t>(std::ranges::size(items)) < ShortestBatch;
  } else {
    return false;
  }
}

/// A range whose elements stay where they are while it is read. A view, even one that gives references, may
/// make each element on the fly in a buffer that it reuses.
template <class Items>
concept StoredRange =
    std::ranges::contiguous_range<Items> ||
    (std::ranges::forward_range<Items> && !std::ranges::enable_view<std::remove_cvref_t<Items>> &&
     std::is_lvalue_reference_v<std::ranges::range_reference_t<Items>>);

/// Calls `set(index, item)` for up to `Capacity` items, then `flush(count)`, and so on until the range ends
/// or `flush` returns false. If `set` or the range throws, the items before that one are flushed first.
template <std::size_t Capacity, std::ranges::input_range Items, class Set, class Flush>
ROUGHLY_INLINE void fill_and_flush(Items& items, Set set, Flush flush) {
  auto next = std::ranges::begin(items);
  const auto end = std::ranges::end(items);
  std::size_t count = 0;
  do {
    count = 0;
    run_or_salvage(
        [&]() ROUGHLY_KERNEL {
          while (count < Capacity && next != end) {
            set(count, *next);
            ++count;
            ++next;
          }
        },
        [&]() ROUGHLY_KERNEL { flush(count); });
  } while (flush(count) && count == Capacity);
}

/// Hands the items in order to `consume`, as arrays of T, until it returns false.
template <class T, std::ranges::input_range Items, class Consume>
void for_each_array(Items& items, Consume consume) {
  if constexpr (std::is_convertible_v<Items&, std::span<const T>>) {
    consume(std::span<const T>(items));
  } else {
    constexpr std::size_t capacity = 512;
    std::array<T, capacity> array;
    fill_and_flush<capacity>(
        items,
        [&](std::size_t index, const auto& item) ROUGHLY_KERNEL { array[index] = static_cast<T>(item); },
        [&](std::size_t size) { return consume(std::span<const T>(array.data(), size)); });
  }
}

/// Stands for the results of a caller who does not want them.
struct NoResults {};

/// A range that can take answers of type `Answer`, and whose size is known.
template <class Range, class Answer>
concept ResultsOf =
    std::is_same_v<Range, NoResults> || (std::ranges::sized_range<Range> && requires(Range& range) {
      *std::ranges::begin(range) = Answer{};
    } && sizeof(std::ranges::range_value_t<Range>) >= sizeof(Answer));

/// Writes answers one after another into a user's range, and refuses to pass its end.
template <class Answer, class Results>
class ResultWriter {
 public:
  explicit ResultWriter(Results& results)
      : next_(std::ranges::begin(results)), size_(narrow<std::size_t>(std::ranges::size(results))) {}

  ROUGHLY_INLINE void require_room(std::uint64_t count) const {
    if (count > size_ - written_) {
      fail("results has ", size_, " elements; it must have one for each key, at least ", written_ + count);
    }
  }

  ROUGHLY_INLINE void write(Answer answer) {
    *next_ = static_cast<Element>(answer);
    ++next_;
    ++written_;
  }

  void write(std::span<const Answer> answers) {
    if constexpr (std::ranges::contiguous_range<Results> && std::is_integral_v<Element> &&
                  sizeof(Element) == sizeof(Answer)) {
      std::memcpy(std::to_address(next_), answers.data(), answers.size_bytes());
      next_ += narrow<std::ptrdiff_t>(answers.size());
      written_ += answers.size();
    } else {
      for (const Answer answer : answers) {
        write(answer);
      }
    }
  }

 private:
  using Element = std::ranges::range_value_t<Results>;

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

inline std::size_t count_true(std::span<const bool> flags) {
  constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
  constexpr std::size_t words_per_sum = 16;  // Few enough that all their flags add up within one byte.
  constexpr std::size_t stride = words_per_sum * sizeof(std::uint64_t);
  std::size_t count = 0;
  std::size_t at = 0;
  for (; at + stride <= flags.size(); at += stride) {
    std::uint64_t sums = 0;
    ROUGHLY_UNROLL
    for (std::size_t word = 0; word < words_per_sum; ++word) {
      sums += load_little_endian<std::uint64_t>(&flags[at + (word * sizeof(std::uint64_t))]);
    }
    count += narrow<std::size_t>((sums * each_byte) >> 56);
  }
  for (; at < flags.size(); ++at) {
    count += flags[at] ? 1U : 0U;
  }
  return count;
}

}  // namespace roughly::detail
