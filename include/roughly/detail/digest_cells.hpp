#pragma once
// A t-digest's working memory: its clusters, an index over them, and a buffer of values that none could take.
//
// Sorting is what makes a t-digest slow, and here most values are never sorted. Each cluster owns a range of
// values and has an allowance of weight. A new value is routed to its cluster by a search without branches
// and joins it, unless the allowance is used up. Only then does it wait in the buffer for the next
// compression.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "roughly/core/dispatch.hpp"
#include "roughly/core/sort.hpp"
#include "roughly/core/table.hpp"
#include "roughly/detail/clusters.hpp"

namespace roughly::detail {

/// What routing needs, in a form that fits registers.
struct Router {
  static constexpr std::size_t fan_out = 8;

  /// A tree of the lowest value of each cluster. Entry n of the tree leads to the eight from 8(n + 1).
  const double* tree;
  double* cells;  ///< Mean, weight and allowance of each cluster. An exact cluster's allowance is negative.
  std::size_t first_leaf;

  template <class Isa>
  [[nodiscard]] ROUGHLY_INLINE static std::size_t descend(Isa, const double* node, double value) {
    using Reals = VecOf<Isa, double, fan_out>;
    int at_most = 0;
    ROUGHLY_UNROLL
    for (std::size_t at = 0; at < fan_out; at += Reals::lanes) {
      at_most += count_lanes<Reals>(lanes_at_most(Reals::load(node + at), Reals(value)));
    }
    return narrow<std::size_t>(at_most);
  }

  template <class Isa>
  [[nodiscard]] ROUGHLY_INLINE double* cell_for(Isa isa, double value) const {
    std::size_t node = 0;
    while (node < first_leaf) {
      node = (node + descend(isa, tree + node, value)) * fan_out;
    }
    return cells + (3 * (node + descend(isa, tree + node, value) - 1 - first_leaf));
  }

  static bool is_exact(const double* cell) { return cell[2] < 0; }

  /// No product feeds a sum here, so instruction sets that would fuse the two give the same result as others.
  ROUGHLY_INLINE static bool join(double* cell, double value, double weight) {
    const double heavier = cell[1] + weight;
    if (heavier > cell[2] && value != cell[0]) [[unlikely]] {
      return false;
    }
    cell[0] += (value - cell[0]) / (heavier / weight);
    cell[1] = heavier;
    return true;
  }
};

template <class Allocator>
class DigestCells {
 public:
  explicit DigestCells(const Allocator& allocator) : table_(0, allocator) {}
  DigestCells(const DigestCells& other, const Allocator& allocator)
      : table_(other.table_, allocator), sizes_(other.sizes_) {}

  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes(); }
  [[nodiscard]] std::size_t size() const noexcept { return sizes_.value.clusters; }

  /// Buffered values of weight 1, in no order.
  [[nodiscard]] std::span<const double> units() const { return {table_.data(), sizes_.value.units}; }
  /// Other buffered values, each followed by its signed weight.
  [[nodiscard]] std::span<const double> weighted() const {
    return {table_.data() + sizes_.value.buffer_room - sizes_.value.weighted, sizes_.value.weighted};
  }
  [[nodiscard]] std::size_t buffered() const noexcept { return sizes_.value.units + sizes_.value.weighted; }
  [[nodiscard]] std::size_t buffer_room() const noexcept { return sizes_.value.buffer_room; }

  ROUGHLY_INLINE Cluster operator[](std::size_t index) const {
    const double* cell = table_.data() + cells_at() + (3 * index);
    return {.mean = cell[0], .weight = cell[1], .exact = Router::is_exact(cell)};
  }

  /// Only while there are clusters.
  ROUGHLY_INLINE Router router() {
    double* const start = table_.present().data();
    return {.tree = start + tree_at(), .cells = start + cells_at(), .first_leaf = sizes_.value.first_leaf};
  }

  void clear() noexcept { sizes_.value.clusters = sizes_.value.units = sizes_.value.weighted = 0; }

  /// Makes room for so many clusters, and so many numbers in the buffer.
  void reserve(std::size_t clusters, std::size_t numbers) {
    if (clusters <= sizes_.value.cluster_room && numbers <= buffer_room()) {
      return;
    }
    DigestCells grown(allocator());
    Sizes& sizes = grown.sizes_.value;
    sizes = sizes_.value;
    sizes.cluster_room = most(sizes.cluster_room, narrow<std::uint32_t>(sorting_room<double>(clusters)));
    sizes.buffer_room = most(sizes.buffer_room, narrow<std::uint32_t>(sorting_room<double>(numbers)));
    grown.table_ = Table<double, Allocator>(grown.tree_at() + grown.tree_size(), allocator());
    double* const start = grown.table_.writable().data();
    std::copy(units().begin(), units().end(), start);
    std::copy(weighted().begin(), weighted().end(), start + sizes.buffer_room - sizes.weighted);
    std::copy_n(table_.data() + cells_at(), 3 * size(), start + grown.cells_at());
    std::copy_n(table_.data() + tree_at(), size() == 0 ? 0 : sizes.first_leaf + sorting_room<double>(size()),
                start + grown.tree_at());
    *this = std::move(grown);
  }

  /// There is room for one number if the weight is 1, and otherwise for two.
  ROUGHLY_INLINE void buffer(double value, double weight) {
    const std::span<double> numbers = table_.present();
    if (weight == 1) {
      numbers[sizes_.value.units++] = value;
    } else {
      numbers[buffer_room() - ++sizes_.value.weighted] = weight;
      numbers[buffer_room() - ++sizes_.value.weighted] = value;
    }
  }

  /// May overwrite the weighted values.
  void sort_units() { sort_numbers(table_.present().data(), sizes_.value.units); }

  /// Replaces the clusters and the buffer with the clusters that `produce(emit)` gives, for which there is
  /// room. `produce` may read the old ones. Each new cluster may grow to somewhat more than a bin of a grid
  /// of `bins`. Returns their total weight.
  template <class Produce>
  double rebuild(std::size_t bins, double min, double max, Produce produce) {
    // The new clusters wait where the tree is, which reading the old ones does not need.
    double* const cells = table_.present().data() + cells_at();
    double* const tree = table_.present().data() + tree_at();
    double* const new_means = tree;
    double* const new_weights = tree + sizes_.value.cluster_room;
    std::size_t count = 0;
    double total = 0;
    produce([&](const Cluster& cluster) ROUGHLY_KERNEL {
      new_means[count] = cluster.mean;
      new_weights[count++] = cluster.signed_weight();
      total += cluster.weight;
    });
    clear();
    sizes_.value.clusters = narrow<std::uint32_t>(count);

    RankGrid grid(total, bins);
    double rank = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Cluster cluster = Cluster::from_signed(new_means[i], new_weights[i]);
      const double lowest = i == 0 ? min : new_means[i - 1];
      const double highest = i + 1 == count ? max : new_means[i + 1];
      grid.advance_to(rank + (0.5 * cluster.weight));
      rank += cluster.weight;
      const double allowance = half_gap(lowest, highest) < largest<double> / 4 ? headroom * grid.width() : 0;
      cells[3 * i] = cluster.mean;
      cells[(3 * i) + 1] = cluster.weight;
      cells[(3 * i) + 2] = cluster.exact ? -1 : allowance;
    }
    build_tree(tree);
    return total;
  }

 private:
  static constexpr double headroom = 2;

  struct Sizes {
    std::uint32_t clusters = 0;
    std::uint32_t cluster_room = 0;
    std::uint32_t units = 0;     ///< From the start of the buffer.
    std::uint32_t weighted = 0;  ///< Numbers, not values, from its end.
    std::uint32_t buffer_room = 0;
    std::uint32_t first_leaf = 0;
  };

  // The table holds the buffer, the cells and the tree, each starting on a cache line.
  [[nodiscard]] std::size_t cells_at() const { return buffer_room(); }
  [[nodiscard]] std::size_t tree_at() const {
    return cells_at() + (3 * std::size_t{sizes_.value.cluster_room});
  }
  [[nodiscard]] std::size_t tree_size() const {
    const std::size_t room = sizes_.value.cluster_room;
    return room + most(room, first_leaf_for(room));
  }

  static std::size_t first_leaf_for(std::size_t clusters) {
    std::size_t first = 0;
    for (std::size_t reach = Router::fan_out; reach < clusters; reach *= Router::fan_out) {
      first += reach;
    }
    return first;
  }

  /// Two neighbours divide the values between their means in proportion to their weights.
  void build_tree(double* tree) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const std::size_t first_leaf = first_leaf_for(size());
    const std::size_t end = first_leaf + sorting_room<double>(size());
    sizes_.value.first_leaf = narrow<std::uint32_t>(first_leaf);
    std::fill(tree + first_leaf, tree + end, infinity);
    tree[first_leaf] = -infinity;
    for (std::size_t i = 1; i < size(); ++i) {
      const Cluster below = (*this)[i - 1];
      const Cluster above = (*this)[i];
      const double border = between(below.mean, above.mean, below.weight / (below.weight + above.weight));
      tree[first_leaf + i] = border > below.mean ? border : above.mean;
    }
    for (std::size_t node = first_leaf; node-- > 0;) {
      const std::size_t child = (node + 1) * Router::fan_out;
      tree[node] = child < end ? tree[child] : infinity;
    }
  }

  Table<double, Allocator> table_;
  Tally<Sizes> sizes_;
};

}  // namespace roughly::detail
