#pragma once
// Union-find over rows, with union by size and path halving (Tarjan and van Leeuwen, 1984).

#include <utility>
#include <vector>

#include "roughly/detail/min_hash_index/paged_rows.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

class DisjointSets {
 public:
  /// Each of the rows starts in a set of its own.
  explicit DisjointSets(Row rows) : parents_(rows), sizes_(rows, 1) {
    for (Row row = 0; row < rows; ++row) {
      parents_[row] = row;
    }
  }

  /// Returns the row that stands for this one's set.
  Row root(Row row) noexcept {
    while (parents_[row] != row) {
      row = parents_[row] = parents_[parents_[row]];
    }
    return row;
  }

  bool together(Row a, Row b) noexcept { return root(a) == root(b); }
  Row size_of_set(Row row) noexcept { return sizes_[root(row)]; }

  /// Joins two different sets.
  void unite(Row a, Row b) noexcept {
    Row larger = root(a);
    Row smaller = root(b);
    if (sizes_[larger] < sizes_[smaller]) {
      std::swap(larger, smaller);
    }
    parents_[smaller] = larger;
    sizes_[larger] += sizes_[smaller];
  }

 private:
  std::vector<Row> parents_;
  std::vector<Row> sizes_;  ///< Only those of the roots are kept up to date.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
