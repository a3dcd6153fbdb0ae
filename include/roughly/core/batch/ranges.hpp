#pragma once
// Reads a user's range, which can be any input range. Three rules keep that safe:
//
// - A reference to an element is used only until the iterator moves on, unless the range is a StoredRange.
//   Many iterators hold the current element themselves, and overwrite it with the next.
// - An iterator is advanced with `++it` alone, since `*it++` refers to a copy that is about to be destroyed.
// - A call that can stop reads a single-pass range one element at a time, because it cannot put any back.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <span>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/batch/string_column.hpp"
#include "roughly/core/simd/code_size.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Below this many items, a plain loop is done before the pipeline has filled.
inline constexpr std::size_t shortest_batch = 24;

/// Whether the range is known to have fewer than `shortest` items.
template <std::ranges::input_range Items>
ROUGHLY_INLINE bool is_short([[maybe_unused]] Items& items,
                             [[maybe_unused]] std::size_t shortest = shortest_batch) {
  if constexpr (std::ranges::sized_range<Items>) {
    return narrow_cast<std::uint64_t>(std::ranges::size(items)) < shortest;
  } else {
    return false;
  }
}

/// A container that has a place for each element: a set, which can give its nodes away, or a deque or a list,
/// whose elements can be assigned to. No iterator category promises that.
template <class Container>
concept ElementContainer =
    requires(Container& container) { container.get_allocator(); } &&
    (requires { typename Container::node_type; } || requires(Container& container) {
      { container.front() } -> std::same_as<typename Container::value_type&>;
      container.pop_front();
    });

/// A range whose elements, or the strings that they show, are known to stay where they are while it is read.
template <class Items>
concept StoredRange = std::ranges::contiguous_range<Items> || is_string_column<std::remove_cvref_t<Items>> ||
                      (std::ranges::forward_range<Items> && ElementContainer<std::remove_cvref_t<Items>> &&
                       std::is_lvalue_reference_v<std::ranges::range_reference_t<Items>>);

/// A range of 64-bit integers or enums that makes them many at a time, as `word_shingles` does. Its
/// `for_each_chunk(consume)` hands their values over in order, until `consume` returns false.
template <class Items>
concept ChunkedRange = requires(Items& items, bool (*consume)(std::span<const std::uint64_t>)) {
  items.for_each_chunk(consume);
};

/// Calls `visit(item, index)` for each item, until it returns false. The range is not advanced past that
/// item.
template <std::ranges::input_range Items, class Visit>
ROUGHLY_INLINE void for_each_item(Items& items, Visit visit) {
  std::size_t index = 0;
  auto next = std::ranges::begin(items);
  for (const auto end = std::ranges::end(items); next != end; ++next, ++index) {
    const std::ranges::range_value_t<Items>& item = *next;
    if (!visit(item, index)) {
      return;
    }
  }
}

/// Calls `set(place, item)` for up to `Capacity` items, then `flush(count)`, and so on until the range ends
/// or `flush` returns false.
///
/// If `set` or the range throws, the items before that one are flushed first. If that flush returns false,
/// the exception is dropped: a loop over the items would have stopped before it met the one at fault.
template <std::size_t Capacity, std::ranges::input_range Items, class Set, class Flush>
ROUGHLY_INLINE void fill_and_flush(Items& items, Set set, Flush flush) {
  auto next = std::ranges::begin(items);
  const auto end = std::ranges::end(items);
  std::size_t count = 0;
  const auto fill = [&]() ROUGHLY_KERNEL {
    if constexpr (std::sized_sentinel_for<std::ranges::sentinel_t<Items>, decltype(next)>) {
      const auto size =
          narrow_cast<std::size_t>(min_of<std::uint64_t>(narrow_cast<std::uint64_t>(end - next), Capacity));
      ROUGHLY_UNROLL_BY(4)
      for (; count < size; ++next) {
        set(count, *next);
        ++count;
      }
    } else {
      for (; count < Capacity && next != end; ++next) {
        set(count, *next);
        ++count;
      }
    }
  };
  do {
    count = 0;
#if ROUGHLY_EXCEPTIONS
    try {
      fill();
    } catch (...) {
      if (flush(count)) {
        throw;
      }
      return;
    }
#else
    fill();
#endif
  } while (flush(count) && count == Capacity);
}

/// Hands the items in order to `consume`, as arrays of T, until it returns false.
template <class T, std::ranges::input_range Items, class Consume>
void for_each_array(Items& items, Consume consume) {
  using Item = std::ranges::range_value_t<Items>;
  if constexpr (std::ranges::contiguous_range<Items> && std::ranges::sized_range<Items> &&
                std::same_as<Item, T>) {
    consume(std::span<const T>(std::ranges::data(items), narrow_cast<std::size_t>(std::ranges::size(items))));
  } else {
    constexpr std::size_t capacity = 512;
    std::array<T, capacity> array;
    fill_and_flush<capacity>(
        items,
        [&](std::size_t place, const Item& item) ROUGHLY_KERNEL { array[place] = static_cast<T>(item); },
        [&](std::size_t size) { return consume(std::span<const T>(array.data(), size)); });
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
