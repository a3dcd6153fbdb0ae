#pragma once
// The query that gives the positions of the keys that pass a filter, which engines call a selection vector.
// It is `contains_all` with a writer that turns answers into positions, without a branch on any of them.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>

#include "roughly/core/base/byte_order.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/simd/dispatch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// A range of integers that can be written to, and whose size is known.
template <class Range>
concept PositionRange =
    std::ranges::sized_range<Range> && std::ranges::output_range<Range, std::ranges::range_value_t<Range>> &&
    std::integral<std::ranges::range_value_t<Range>> &&
    !std::same_as<std::ranges::range_value_t<Range>, bool>;

/// Stands for the results of a query that answers true or false. The positions of the keys whose answer is
/// true then go to `positions`.
template <class Range>
struct Selection {
  Range& positions;
};

/// For each byte, this lists the numbers of its set bits. It is a template so that only its users build it.
template <class Place>
inline constexpr auto set_bits_of_byte = [] {
  std::array<std::array<Place, 8>, 256> lists{};
  for (std::size_t byte = 0; byte < lists.size(); ++byte) {
    std::size_t next = 0;
    for (Place bit = 0; bit < 8; ++bit) {
      if (((byte >> bit) & 1U) != 0) {
        lists[byte][next++] = bit;
      }
    }
  }
  return lists;
}();

/// Writes the indices of the true flags to `places`, which has room for all flags, and returns their number.
template <class Place>
ROUGHLY_INLINE std::size_t find_true(std::span<const bool> flags, Place* places) {
  using Places = VecOf<Baseline, Place, 8>;
  // Multiplying eight flags by the first of these puts their bits in the top byte, and by the second their
  // sum.
  constexpr std::uint64_t gather = 0x0102'0408'1020'4080;
  constexpr std::uint64_t add_up = 0x0101'0101'0101'0101;
  std::size_t found = 0;
  std::size_t at = 0;
  for (Places first; at + 8 <= flags.size(); at += 8, first = first + Places(8)) {
    const auto eight = load_little_endian<std::uint64_t>(&flags[at]);
    const auto& list = set_bits_of_byte<Place>[narrow_cast<std::size_t>((eight * gather) >> 56)];
    for (std::size_t lane = 0; lane < 8; lane += Places::lanes) {
      (Places::load(&list[lane]) + first).store(places + found + lane);
    }
    found += narrow_cast<std::size_t>((eight * add_up) >> 56);
  }
  for (; at < flags.size(); ++at) {
    places[found] = narrow_cast<Place>(at);
    found += flags[at] ? 1U : 0U;
  }
  return found;
}

/// It needs room for the position of every key, so that whether a call fails does not depend on the filter's
/// contents. The elements after the last hit are left as they are.
template <class Range>
class ResultWriter<bool, Selection<Range>> {
 public:
  explicit ResultWriter(const Selection<Range>& selection)
      : next_(std::ranges::begin(selection.positions)),
        size_(narrow_cast<std::size_t>(std::ranges::size(selection.positions))) {}

  /// Throws std::invalid_argument unless the positions of `count` more keys fit, in number and in value.
  ROUGHLY_INLINE void require_room(std::uint64_t count) const {
    const std::uint64_t keys = seen_ + count;
    if (keys > size_) {
      fail("positions has ", size_, " elements; it must have one for each key, at least ", keys);
    }
    if (keys != 0 && !fits_in<Position>(keys - 1)) {
      fail("the elements of positions hold at most ", +largest<Position>, "; they must hold ", keys - 1,
           ", the position of the last key");
    }
  }

  ROUGHLY_INLINE void write(bool is_hit) {
    if (is_hit) {
      *next_ = narrow_cast<Position>(seen_);
      ++next_;
    }
    ++seen_;
  }

  void write(std::span<const bool> answers) {
    std::array<std::uint16_t, 2048> places;
    while (!answers.empty()) {
      const auto part = answers.first(min_of(answers.size(), places.size()));
      const std::size_t hits = find_true(part, places.data());
      const auto position = [&places, first = narrow_cast<Position>(seen_)](std::size_t hit) ROUGHLY_KERNEL {
        return narrow_cast<Position>(first + narrow_cast<Position>(places[hit]));
      };
      if constexpr (std::ranges::contiguous_range<Range>) {
        for_each_index(hits, [&, out = std::to_address(next_)](std::size_t hit)
                                 ROUGHLY_KERNEL { out[hit] = position(hit); });
        next_ += narrow_cast<std::ptrdiff_t>(hits);
      } else {
        for (std::size_t hit = 0; hit < hits; ++hit, ++next_) {
          *next_ = position(hit);
        }
      }
      seen_ += part.size();
      answers = answers.subspan(part.size());
    }
  }

 private:
  using Position = std::ranges::range_value_t<Range>;

  std::ranges::iterator_t<Range> next_;
  std::size_t size_;
  std::size_t seen_ = 0;  ///< The number of keys that have been answered.
};

/// Writes the positions of the keys that `state` contains to `positions`, and returns their number.
template <class Key, class H, KeysFor<Key, H> Keys, PositionRange Positions, class State>
ROUGHLY_INLINE std::size_t select_all(const KeyHasher<Key, H>& hasher, Keys& keys, Positions& positions,
                                      const State& state) {
  Selection<Positions> selection{positions};
  return contains_all(hasher, keys, selection, state);
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
