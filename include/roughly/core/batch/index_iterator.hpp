#pragma once
// The iterator of a column whose elements are made when they are asked for.

#include <compare>
#include <cstddef>
#include <iterator>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Gives `column[0]`, `column[1]` and so on. It holds a copy of the column, which is a view, and so it may
/// outlive the one that it came from.
template <class Column, class Value>
class IndexIterator {
 public:
  using value_type = Value;
  using reference = Value;
  using pointer = void;
  using difference_type = std::ptrdiff_t;
  using iterator_concept = std::random_access_iterator_tag;
  using iterator_category = std::input_iterator_tag;  // The older categories above it need true references.

  IndexIterator() = default;
  IndexIterator(const Column& column, std::size_t index)
      : column_(column), index_(narrow_cast<difference_type>(index)) {}

  Value operator*() const { return column_[narrow_cast<std::size_t>(index_)]; }
  Value operator[](difference_type steps) const { return *(*this + steps); }

  IndexIterator& operator+=(difference_type steps) {
    index_ += steps;
    return *this;
  }
  IndexIterator& operator-=(difference_type steps) { return *this += -steps; }
  IndexIterator& operator++() { return *this += 1; }
  IndexIterator& operator--() { return *this -= 1; }
  IndexIterator operator++(int) { return std::exchange(*this, *this + 1); }
  IndexIterator operator--(int) { return std::exchange(*this, *this - 1); }

  friend IndexIterator operator+(IndexIterator at, difference_type steps) { return at += steps; }
  friend IndexIterator operator+(difference_type steps, IndexIterator at) { return at += steps; }
  friend IndexIterator operator-(IndexIterator at, difference_type steps) { return at -= steps; }
  friend difference_type operator-(const IndexIterator& a, const IndexIterator& b) {
    return a.index_ - b.index_;
  }

  bool operator==(const IndexIterator& other) const { return index_ == other.index_; }
  std::strong_ordering operator<=>(const IndexIterator& other) const { return index_ <=> other.index_; }

 private:
  Column column_;
  difference_type index_ = 0;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
