#pragma once
// Brings all that a digest holds, and the centroids of another, into one list by rising mean.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/sort.hpp"
#include "roughly/detail/quantiles/scratch.hpp"
#include "roughly/detail/tdigest/centroid.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest {

using quantiles::Scratch;

/// Parts of a smaller weight could be rounded to nothing.
inline constexpr double least_divisible_weight = 1e-280;

ROUGHLY_INLINE const Centroid& as_centroid(const Centroid& centroid) { return centroid; }
ROUGHLY_INLINE Centroid as_centroid(double value) { return make_centroid(value, 1, true); }

/// Merges sorted centroids, or sorted values of weight 1, into `list`, and returns the result. That starts
/// `more.size()` places before `list`, where there must be room. Centroids of equal mean are joined, so the
/// repeats of a value make one exact centroid.
template <class Item>
std::span<Centroid> merge_into(std::span<Centroid> list, std::span<const Item> more) {
  if (more.empty()) {
    return list;
  }
  Centroid* const first = list.data() - more.size();
  // Sorted input leaves most of the list to be moved in one piece.
  auto old = std::partition_point(
      list.begin(), list.end(),
      [lowest = as_centroid(more.front()).mean](const Centroid& centroid) { return centroid.mean < lowest; });
  Centroid* last = copy_list({list.begin(), old}, first);
  *last = as_centroid(more.front());
  const auto add = [&last](const Centroid& next) ROUGHLY_KERNEL {
    if (next.mean > last->mean) [[likely]] {
      assign(*++last, next);
    } else {
      last->weight += next.weight;
      last->exact = last->exact && next.exact;
    }
  };
  for (const Item& item : more.subspan(1)) {
    for (; old != list.end() && old->mean <= as_centroid(item).mean; ++old) {
      add(*old);
    }
    add(as_centroid(item));
  }
  if (old != list.end()) {
    add(*old++);
  }
  Centroid* const end = last + 1 + (list.end() - old);
  if (last + 1 != std::to_address(old)) {
    copy_list({old, list.end()}, last + 1);
  }
  return {first, end};
}

/// Takes `extreme` out of `outer`, the outermost centroid, and returns it as an exact one. The rest of
/// `outer` moves towards `inner_mean`, so that the two keep their common mean.
inline Centroid split_off_extreme(Centroid& outer, double extreme, double inner_mean) {
  const Real outward = half_distance(outer.mean, extreme);
  const Real inward = half_distance(outer.mean, inner_mean);
  // The extreme's own weight is not known. Among whole weights it is at least 1. Among others, a share is
  // taken that cannot move the rest far.
  Real weight = 1;
  if (!is_whole(outer.weight) || outer.weight == 1) {
    const Real room = std::abs(inward) < std::abs(outward) ? std::abs(inward / outward) : 1;
    weight = outer.weight * (greater(room, 0x1p-50) / 16);
  }
  outer.weight -= weight;
  const Real half_step = outward * (weight / outer.weight);
  const Real moved = outer.mean - half_step - half_step;
  const bool stays_in_order = extreme < outer.mean ? moved < inner_mean : moved > inner_mean;
  if (!outer.exact && stays_in_order) {
    outer.mean = moved;
  }
  outer.exact = outer.exact || (weight == 1 && outer.weight == 1);
  return make_centroid(extreme, weight, true);
}

/// Gives the extremes exact centroids of their own, since either may turn out to flank a gap when more values
/// arrive. `list` is not empty, and has a spare place on each side.
inline std::span<Centroid> expose_extremes(std::span<Centroid> list, Extremes extremes) {
  const auto hides = [](const Centroid& outer, double extreme) {
    return outer.mean != extreme && !(outer.exact && outer.weight == 1) &&
           outer.weight > least_divisible_weight;
  };
  Centroid* first = list.data();
  Centroid* last = first + (list.size() - 1);
  if (hides(*first, extremes.lowest)) {
    first[-1] =
        split_off_extreme(*first, extremes.lowest, first == last ? Real(extremes.highest) : first[1].mean);
    --first;
  }
  if (hides(*last, extremes.highest)) {
    last[1] =
        split_off_extreme(*last, extremes.highest, first == last ? Real(extremes.lowest) : last[-1].mean);
    ++last;
  }
  return {first, last + 1};
}

/// Splits each inexact centroid in two, which keep its mean and stay between its neighbours. Compression puts
/// a centroid wholly into one bin, and this makes that rounding finer. A whole weight gives two whole ones.
/// The result starts `list.size()` places before `list`, where there must be room.
inline std::span<Centroid> halve_centroids(std::span<Centroid> list) {
  Centroid* const first = list.data() - list.size();
  Centroid* next = first;
  Centroid below = list.front();
  for (std::size_t i = 0; i < list.size(); ++i) {
    const Centroid whole = list[i];
    *next++ = whole;
    if (!whole.exact && i > 0 && i + 1 < list.size() && whole.weight > least_divisible_weight) {
      const Centroid& above = list[i + 1];
      const Real lower_weight =
          is_whole(whole.weight) ? Real(std::floor(whole.weight / 2)) : whole.weight / 2;
      const Real upper_weight = whole.weight - lower_weight;
      // These are the distances from its mean to its borders, which is how far apart the halves should lie.
      const Real down =
          half_distance(below.mean, whole.mean) * (whole.weight / (whole.weight + below.weight));
      const Real up = half_distance(whole.mean, above.mean) * (whole.weight / (whole.weight + above.weight));
      const Real half_spread = lesser(down, up);
      // Where the density changes sharply that guess is poor, and merge after merge would smear the change.
      const bool is_even = greater(down, up) < 3 * half_spread;
      const Real lower = whole.mean - (half_spread * (2 * upper_weight / whole.weight));
      const Real upper = whole.mean + (half_spread * (2 * lower_weight / whole.weight));
      if (is_even && lower_weight > 0 && next[-2].mean < lower && lower < upper && upper < above.mean) {
        next[-1] = make_centroid(lower, lower_weight, false);
        *next++ = make_centroid(upper, upper_weight, false);
      }
    }
    below = whole;
  }
  return {first, next};
}

/// All that a digest holds.
struct Runs {
  std::span<const Centroid> centroids;
  Extremes extremes;              ///< Those of the values in `centroids`.
  std::span<const double> units;  ///< Values of weight 1, in no order.
  std::span<const double> pairs;  ///< Means, each followed by its packed weight, with the newest first.
  bool halves = false;            ///< Whether the centroids are to be halved.

  /// How many places it takes to sort them. Two are for `expose_extremes`.
  [[nodiscard]] std::size_t places() const {
    const std::size_t weighted = pairs.size() / 2;
    return max_of(units.size(), weighted) + weighted + ((halves ? 2 : 1) * (centroids.size() + 2));
  }
};

/// Makes one sorted list of a digest's runs. Only its constructor allocates, and that only for more than
/// `OnStack` places. The default is enough for inserts and queries at the default compression.
template <class Allocator, std::size_t OnStack = 1024>
class Sorter {
 public:
  /// Has room for runs of this size, and for so many incoming centroids.
  Sorter(const Runs& runs, std::size_t incoming, const Allocator& allocator)
      : places_(runs.places() + incoming, allocator),
        units_(sorting_room<double>(runs.units.size()), allocator) {}

  /// Returns the runs, and the sorted centroids of another digest, as one list with strictly rising means.
  /// The list starts at the back of the room and grows towards the front.
  std::span<Centroid> sort(const Runs& runs, std::span<const Centroid> incoming = {}) {
    ROUGHLY_ASSERT(places_.elements().size() >= runs.places() + incoming.size());
    std::span<Centroid> list = copy_centroids(runs);
    list = merge_into(list, incoming);
    list = merge_into(list, sort_pairs(runs.pairs));
    return merge_into(list, sort_units(runs.units));
  }

 private:
  std::span<Centroid> copy_centroids(const Runs& runs) {
    const std::span<const Centroid> centroids = runs.centroids;
    const std::span<Centroid> room = places_.elements().last(centroids.size() + 1).first(centroids.size());
    if (centroids.empty()) {
      return room;
    }
    copy_list(centroids, room.data());
    const std::span<Centroid> list = expose_extremes(room, runs.extremes);
    return runs.halves ? halve_centroids(list) : list;
  }

  /// Sorts them at the front of the room, which the list reaches only after they were merged into it.
  std::span<const Centroid> sort_pairs(std::span<const double> pairs) {
    const std::span<Centroid> room = places_.elements().first(pairs.size() / 2);
    // The oldest comes first, so that a sorted stream needs no sorting.
    for (std::size_t i = 0; i < room.size(); ++i) {
      room[room.size() - 1 - i] = unpacked(pairs[2 * i], pairs[(2 * i) + 1]);
    }
    // Weight breaks ties, so that every standard library gives one order, and so one sum.
    const auto before = [](const Centroid& a, const Centroid& b) {
      return a.mean < b.mean || (a.mean == b.mean && a.weight < b.weight);
    };
    if (!std::is_sorted(room.begin(), room.end(), before)) {
      std::sort(room.begin(), room.end(), before);
    }
    return room;
  }

  std::span<const double> sort_units(std::span<const double> units) {
    std::copy(units.begin(), units.end(), units_.elements().begin());
    sort_numbers(units_.elements().data(), units.size());
    return units_.elements().first(units.size());
  }

  Scratch<Centroid, OnStack, Allocator> places_;
  Scratch<double, 512, Allocator> units_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest
