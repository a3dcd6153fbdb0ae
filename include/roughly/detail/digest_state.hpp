#pragma once
// The state of a TDigest. It works with twice as many clusters as it reports, so that the final ones are
// even.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "roughly/core/arguments.hpp"
#include "roughly/core/dispatch.hpp"
#include "roughly/core/key_families.hpp"
#include "roughly/core/sort.hpp"
#include "roughly/detail/clusters.hpp"
#include "roughly/detail/digest_arguments.hpp"
#include "roughly/detail/digest_cells.hpp"
#include "roughly/detail/distribution.hpp"

namespace roughly::detail {

inline constexpr double min_compression = 10;
inline constexpr double max_compression = 100'000;
template <class Allocator>
class DigestState {
 public:
  DigestState(double compression, const Allocator& allocator)
      : cells_(allocator), compression_(compression) {}

  /// The contents are valid. If they have too many clusters, they are compressed.
  DigestState(const DigestContents& contents, const Allocator& allocator)
      : DigestState(contents.compression, allocator) {
    if (!contents.clusters.empty()) {
      cells_.reserve(contents.clusters.size(), 0);
      summary_.value.min = contents.min;
      summary_.value.max = contents.max;
      rebuild([&](auto emit) { std::for_each(contents.clusters.begin(), contents.clusters.end(), emit); });
      summary_.value.compressed = cells_.size() <= bins();
      compress();
    }
  }

  [[nodiscard]] double compression() const noexcept { return compression_; }
  [[nodiscard]] double total() const noexcept { return summary_.value.total; }
  [[nodiscard]] double lowest() const noexcept { return summary_.value.min; }
  [[nodiscard]] double highest() const noexcept { return summary_.value.max; }
  [[nodiscard]] bool empty() const noexcept { return total() == 0; }
  [[nodiscard]] Allocator allocator() const { return cells_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return cells_.heap_bytes(); }
  [[nodiscard]] bool has_room_for(double weight) const { return total() + weight <= max_total_weight; }

  void clear() noexcept {
    cells_.clear();
    summary_ = {};
  }

  /// Returns false, changing nothing, if the value is not finite. The weight is positive, and there is room
  /// for it.
  template <OneOf<double, UnitWeight> AnyWeight = UnitWeight>
  ROUGHLY_INLINE bool insert(double value, AnyWeight weight = {}) {
    if (!is_finite(value)) [[unlikely]] {
      return false;
    }
    const auto route = [](auto isa, DigestCells<Allocator>* cells, double x, AnyWeight w)
                           ROUGHLY_KERNEL { return Router::join(cells->router().cell_for(isa, x), x, w); };
    if (!(can_route(value) && dispatch_inline(route, &cells_, value, weight))) [[unlikely]] {
      set_aside(value, weight);
    }
    add_weight(weight);
    return true;
  }

  /// Returns the number of values before the first that is not finite, all of which were inserted.
  template <class Value>
  std::size_t insert(std::span<const Value> values) {
    return dispatch([this, values](auto isa) ROUGHLY_KERNEL {
      std::size_t done = 0;
      while (done < values.size()) {
        done += route_run(isa, values.subspan(done));
        if (done < values.size()) {
          if (!is_finite(narrow<double>(values[done]))) {
            break;
          }
          set_aside(narrow<double>(values[done++]), 1);
          add_weight(1);
        }
      }
      return done;
    });
  }

  void merge(const DigestState& other) {
    if (other.empty()) {
      return;
    }
    if (empty() && compression_ == other.compression_) {
      cells_ = DigestCells<Allocator>(other.cells_, allocator());
      summary_ = other.summary_;
      return;
    }
    // All allocation comes first.
    const bool is_coarse = other.summary_.value.compressed;
    const std::size_t their_count = ((is_coarse ? 2 : 1) * other.cells_.size()) + other.cells_.buffered();
    std::vector<Cluster> theirs;
    theirs.reserve(their_count + cells_.weighted().size());
    other.with_sorted_copy(
        [&](auto for_each) { for_each([&](const Cluster& next) { theirs.push_back(next); }); });
    const std::size_t numbers = cells_.buffered() + (2 * their_count);
    cells_.reserve(numbers > buffer_limit() ? room_for(cells_.size() + numbers) : 0,
                   least(std::bit_ceil(numbers), buffer_limit()));

    if (is_coarse) {
      halve_clusters(theirs);
    }
    keep_unrouted(theirs);
    summary_.value.min = least(lowest(), other.lowest());
    summary_.value.max = most(highest(), other.highest());
    summary_.value.mixed |= other.summary_.value.mixed;
    add_weight(other.total());
    if (cells_.buffered() + (2 * theirs.size()) > buffer_limit()) {
      flush(theirs);
    } else {
      for (const Cluster& cluster : theirs) {
        cells_.buffer(cluster.mean, cluster.signed_weight());
      }
    }
  }

  void compress() {
    if (!summary_.value.compressed && !empty()) {
      const std::vector<Cluster> clusters = compressed_clusters();
      cells_.reserve(clusters.size(), 0);
      rebuild([&](auto emit) { std::for_each(clusters.begin(), clusters.end(), emit); });
      summary_.value.compressed = true;
    }
  }

  /// What compress() would leave.
  [[nodiscard]] DigestContents contents() const {
    return {.compression = compression_,
            .min = empty() ? 0 : lowest(),
            .max = empty() ? 0 : highest(),
            .clusters = compressed_clusters()};
  }

  /// Returns `ask(distribution)` for the compressed form, which is made first unless the cells are that.
  template <class Ask>
  auto query(Ask ask) const {
    if (summary_.value.compressed) {
      return ask(Distribution(cells_, total(), lowest(), highest()));
    }
    const std::vector<Cluster> clusters = compressed_clusters();
    double weight = 0;
    for (const Cluster& cluster : clusters) {
      weight += cluster.weight;
    }
    return ask(Distribution(clusters, weight, lowest(), highest()));
  }

 private:
  struct Summary {
    double total = 0;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    bool compressed = false;  ///< The cells are the result of compress(), and nothing has been added since.
    bool mixed = false;       ///< Some cluster is not exact.
  };

  [[nodiscard]] std::size_t bins() const { return static_cast<std::size_t>(compression_); }
  [[nodiscard]] std::size_t working_bins() const { return 2 * bins(); }
  [[nodiscard]] std::size_t buffer_limit() const { return std::bit_ceil(working_bins()); }

  [[nodiscard]] std::size_t room_for(std::size_t clusters) const {
    return least(std::bit_ceil(clusters), working_bins());
  }

  [[nodiscard]] ROUGHLY_INLINE bool can_route(double value) const {
    return value >= lowest() && value <= highest() && cells_.size() != 0;
  }

  ROUGHLY_INLINE void add_weight(double weight) {
    summary_.value.total += weight;
    summary_.value.compressed = false;
  }

  /// Routes leading values for as long as clusters take them, and returns their number.
  template <class Isa, class Value>
  ROUGHLY_INLINE std::size_t route_run(Isa isa, std::span<const Value> values) {
    if (!can_route(narrow<double>(values[0]))) {
      return 0;
    }
    const Router router = cells_.router();
    const Summary summary = summary_.value;
    std::size_t count = 0;
    for (; count < values.size(); ++count) {
      const double value = narrow<double>(values[count]);
      if (!(value >= summary.min && value <= summary.max && is_finite(value) &&
            Router::join(router.cell_for(isa, value), value, 1))) {
        break;
      }
    }
    add_weight(static_cast<double>(count));
    return count;
  }

  ROUGHLY_INLINE void set_aside(double value, double weight) {
    if (cells_.buffered() + 2 > least(cells_.buffer_room(), buffer_limit())) [[unlikely]] {
      make_room();
    }
    value = value == 0 ? 0 : value;  // One zero, for the sort's sake.
    cells_.buffer(value, weight);
    summary_.value.min = least(lowest(), value);
    summary_.value.max = most(highest(), value);
  }

  ROUGHLY_OUTLINE void make_room() {
    if (cells_.buffer_room() < buffer_limit()) {
      cells_.reserve(0, least(most<std::size_t>(2 * cells_.buffer_room(), 8), buffer_limit()));
    } else {
      std::vector<Cluster> extras;
      extras.reserve(cells_.weighted().size());
      cells_.reserve(room_for(cells_.size() + cells_.buffered()), 0);
      flush(extras);
    }
  }

  /// Routes the clusters of another digest as if they were values, and leaves those that found no room.
  void keep_unrouted(std::vector<Cluster>& clusters) {
    dispatch([&](auto isa) ROUGHLY_KERNEL {
      std::size_t kept = 0;
      for (const Cluster& cluster : clusters) {
        double* const cell = can_route(cluster.mean) ? cells_.router().cell_for(isa, cluster.mean) : nullptr;
        if (cell == nullptr || (Router::is_exact(cell) && !cluster.exact) ||
            !Router::join(cell, cluster.mean, cluster.weight)) {
          clusters[kept++] = cluster;
        }
      }
      clusters.resize(kept);
    });
  }

  /// Adds the weighted values of the buffer to `extras`, which are in order and stay so. On the way it takes
  /// room for them twice.
  void add_weighted(std::vector<Cluster>& extras) const {
    const std::span<const double> pairs = cells_.weighted();
    std::size_t given = extras.size();
    std::size_t added = pairs.size() / 2;
    const std::size_t size = given + added;
    extras.resize(size + added);
    const std::span<Cluster> sorted = std::span(extras).subspan(size);
    for (std::size_t i = 0; i < added; ++i) {
      sorted[i] = Cluster::from_signed(pairs[2 * i], pairs[(2 * i) + 1]);
    }
    // Weight breaks ties, so that every standard library gives one order, and so one sum.
    std::sort(sorted.begin(), sorted.end(), [](const Cluster& a, const Cluster& b) {
      return a.mean < b.mean || (a.mean == b.mean && a.weight < b.weight);
    });
    for (std::size_t end = size; added > 0;) {
      const bool takes_given = given > 0 && extras[given - 1].mean > sorted[added - 1].mean;
      extras[--end] = takes_given ? extras[--given] : sorted[--added];
    }
    extras.resize(size);
  }

  /// A function that calls a visitor with the cells, the units and the extras, all in order.
  [[nodiscard]] auto interleaving(std::span<const double> units, std::span<const Cluster> extras) const {
    return [this, units, extras](auto visit) ROUGHLY_KERNEL {
      constexpr double infinity = std::numeric_limits<double>::infinity();
      std::size_t unit = 0;
      std::size_t cell = 0;
      std::size_t extra = 0;
      double previous = lowest();
      while (true) {
        Cluster next{.mean = infinity};
        if (cell < cells_.size() && (extra == extras.size() || cells_[cell].mean <= extras[extra].mean)) {
          next = cells_[cell++];
        } else if (extra < extras.size()) {
          next = extras[extra++];
        }
        const bool is_last = next.weight == 0;
        if (!is_last) {  // Rounding can take a running mean a hair past its range.
          previous = next.mean = least(most(next.mean, previous), highest());
        }
        for (; unit < units.size() && units[unit] < next.mean; ++unit) {
          visit(Cluster{.mean = units[unit], .weight = 1});
        }
        if (is_last) {
          return;
        }
        visit(next);
      }
    };
  }

  template <class Use>
  void with_sorted_copy(Use use) const {
    std::vector<double> units(sorting_room<double>(cells_.units().size()));
    std::copy(cells_.units().begin(), cells_.units().end(), units.begin());
    sort_numbers(units.data(), cells_.units().size());
    std::vector<Cluster> extras;
    add_weighted(extras);
    use(interleaving({units.data(), cells_.units().size()}, extras));
  }

  [[nodiscard]] std::vector<Cluster> compressed_clusters() const {
    std::vector<Cluster> clusters;
    clusters.reserve(least(bins(), cells_.size() + cells_.buffered()));
    with_sorted_copy([&](auto for_each) {
      const bool keep_all =
          summary_.value.compressed || (!summary_.value.mixed && few_and_exact(for_each, bins()));
      compress_clusters(for_each, total(), bins(), keep_all,
                        [&](const Cluster& next) { clusters.push_back(next); });
    });
    return clusters;
  }

  /// Empties the buffer and `extras` into the clusters. There is room in both for that.
  void flush(std::vector<Cluster>& extras) {
    add_weighted(extras);
    cells_.sort_units();
    const auto for_each = interleaving(cells_.units(), extras);
    const bool keep_all = !summary_.value.mixed && few_and_exact(for_each, working_bins());
    rebuild([&](auto emit) { compress_clusters(for_each, total(), working_bins(), keep_all, emit); });
  }

  template <class Produce>
  void rebuild(Produce produce) {
    summary_.value.total = cells_.rebuild(working_bins(), lowest(), highest(), produce);
    for (std::size_t i = 0; i < cells_.size() && !summary_.value.mixed; ++i) {
      summary_.value.mixed = !cells_[i].exact;
    }
  }

  DigestCells<Allocator> cells_;
  Tally<Summary> summary_;
  double compression_;
};

}  // namespace roughly::detail
