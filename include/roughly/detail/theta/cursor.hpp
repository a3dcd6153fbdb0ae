#pragma once
// Reads the entries of a list or a table as short sorted lists, so that no query allocates or writes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/detail/theta/ordered_table.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta {

/// Some entries of one sketch, in ascending order.
struct Sample {
  std::span<const std::uint64_t> slots;
  bool has_gaps = false;
};

/// A piece has at most this many entries, so that those of two sketches and of a result stay in the L1 cache.
inline constexpr std::size_t piece_size = 1024;

class Cursor {
 public:
  explicit Cursor(Sample sample) : rest_(sample) {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() = default;

  /// The next few entries, of which there are none only at the end. They are valid until the next call.
  Sorted piece() {
    while (piece_.empty() && !rest_.slots.empty()) {
      piece_ = rest_.slots.first(min_of(rest_.slots.size(), piece_size));
      rest_.slots = rest_.slots.subspan(piece_.size());
      if (rest_.has_gaps) {
        piece_ = {buffer_.data(), copy_without_gaps(piece_, buffer_)};
      }
    }
    return piece_;
  }

  /// Passes over the first `count` entries of the piece.
  void advance(std::size_t count) { piece_ = piece_.subspan(count); }

 private:
  Sample rest_;
  Sorted piece_;
  std::array<std::uint64_t, piece_size> buffer_;
};

/// Calls `visit(entry)` for each entry in ascending order.
template <class Visit>
void for_each_entry(Sample sample, Visit visit) {
  Cursor cursor(sample);
  for (Sorted piece = cursor.piece(); !piece.empty(); piece = cursor.piece()) {
    for (const std::uint64_t entry : piece) {
      visit(entry);
    }
    cursor.advance(piece.size());
  }
}

/// Cuts the range of entries into stretches, and for each in ascending order calls `visit` with the entries
/// that `a` and `b` have in it, until that returns false.
template <class Visit>
void for_each_stretch(Sample a, Sample b, Visit visit) {
  if (!a.has_gaps && !b.has_gaps && a.slots.size() + b.slots.size() <= piece_size) {
    visit(a.slots, b.slots);
    return;
  }
  Cursor left_cursor(a);
  Cursor right_cursor(b);
  while (true) {
    Sorted left = left_cursor.piece();
    Sorted right = right_cursor.piece();
    if (!left.empty() && !right.empty()) {
      if (left.back() < right.back()) {
        right = right.first(count_below(right, left.back() + 1));
      } else {
        left = left.first(count_below(left, right.back() + 1));
      }
    }
    if ((left.empty() && right.empty()) || !visit(left, right)) {
      return;
    }
    left_cursor.advance(left.size());
    right_cursor.advance(right.size());
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::theta
