#pragma once
// Merges two Summaries that have one capacity and the same number of fraction bits.
//
// In general a new one is built. Each side charges a key that it lacks with that key's guard, the heaviest
// keys are kept, and the guards are added up. That takes time in proportion to the capacity. A side whose
// counts are exact is only a list of weighted keys, so it can instead be inserted, in time for its own size.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/keys/kept_keys.hpp"
#include "roughly/detail/top_k/counting.hpp"
#include "roughly/detail/top_k/ranking.hpp"
#include "roughly/detail/top_k/summary.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

/// Holds a candidate of either side, with the counts of both.
template <class Key>
struct Contender {
  const Key* key;
  Candidate entry;
};

/// Returns each key that is a candidate of either side, once. Those of `a` come first, in their slots' order.
template <class Summary>
auto contenders_of(const Summary& a, const Summary& b) {
  auto all = vector_of<Contender<typename Summary::Key>>(a.allocator());
  all.reserve(std::size_t{a.candidates.size()} + b.candidates.size());
  for (Slot slot = 0; slot < a.candidates.size(); ++slot) {
    const Candidate& entry = a.candidates.entries()[slot];
    all.push_back({&a.candidates.key(slot), entry.plus(b.outsider(entry.tag))});
  }
  for (Slot slot = 0; slot < b.candidates.size(); ++slot) {
    const Candidate& entry = b.candidates.entries()[slot];
    if (const Slot in_a = a.candidates.find(b.candidates.key(slot), entry.tag); in_a == no_slot) {
      all.push_back({&b.candidates.key(slot), entry.plus(a.outsider(entry.tag))});
    } else {
      all[in_a].entry = entry.plus(a.candidates.entries()[in_a]);
    }
  }
  return all;
}

/// Returns the summary of both streams, with the parameters and the allocator of `a`.
template <class Summary>
Summary sum_of(const Summary& a, const Summary& b) {
  const auto all = contenders_of(a, b);
  const auto upper = [&](std::size_t index) { return all[index].entry.upper; };
  const auto order = highest_first(
      narrow_cast<std::uint32_t>(all.size()), all.size(), upper,
      [&](std::uint32_t x, std::uint32_t y) {
        return upper(x) > upper(y) || (upper(x) == upper(y) && x < y);
      },
      a.allocator());
  const std::size_t kept = min_of<std::size_t>(all.size(), a.parameters.capacity);

  Summary sum(a.parameters, a.candidates.equality(), a.allocator());
  sum.total.value = saturating_add(a.total.value, b.total.value);
  sum.count_scale = a.count_scale;
  sum.count_scale.value.add_loss(b.scale().loss);
  sum.candidates.reserve(kept, a.parameters.capacity);
  for (std::size_t rank = 0; rank < kept; ++rank) {
    const auto& [key, entry] = all[order[rank]];
    sum.candidates.append(own_key<typename Summary::Key>(*key, a.allocator()), entry);
  }
  if (sum.full() || a.guards.active() || b.guards.active()) {
    const std::uint64_t heaviest_dropped = kept < all.size() ? upper(order[kept]) : 0;
    sum.guards.assign_sum(a.guards, b.guards,
                          max_of(saturating_add(a.guards.floor(), b.guards.floor()), heaviest_dropped));
  }
  if (sum.full()) {
    sum.weakest.reset();
    sum.guards.raise_floor_towards(upper(order[kept - 1]));
  }
  for (std::size_t rank = kept; rank < all.size(); ++rank) {
    sum.guards.raise(all[order[rank]].entry.tag, upper(order[rank]));
  }
  return sum;
}

/// Returns how many candidates of `list` are none of `summary`.
template <class Summary, class Listed>
std::size_t count_new_keys(const Summary& summary, const Listed& list) {
  std::size_t count = 0;
  for (Slot slot = 0; slot < list.size(); ++slot) {
    const Tag tag = list.entry(slot).tag;
    count += summary.candidates.find(list.key(slot), tag) == no_slot ? 1U : 0U;
  }
  return count;
}

/// Inserts each key of an exact list, which may be the summary's own candidates. Room for its new keys must
/// be reserved.
template <class Summary, class Listed>
void insert_list(Summary& summary, const Listed& list, std::uint64_t list_total) {
  using Key = typename Summary::Key;
  // A key whose copy can fail is copied before anything changes.
  constexpr bool copies_first = !std::is_trivially_copy_constructible_v<Key>;
  auto copies = vector_of<Key>(summary.allocator());
  if constexpr (copies_first) {
    copies.reserve(list.size());
    for (Slot slot = 0; slot < list.size(); ++slot) {
      copies.push_back(own_key<Key>(list.key(slot), summary.allocator()));
    }
  }
  // After a decay, a total may be more than the sum of its rounded counts.
  const std::uint64_t total = saturating_add(summary.total.value, list_total);
  for (Slot slot = 0; slot < list.size(); ++slot) {
    const Key& key = list.key(slot);
    const Candidate entry = list.entry(slot);
    if (total > decay::Scale::max_total || !try_count(summary, key, entry.tag, entry.upper)) {
      add(summary, summary.candidates.find(key, entry.tag), entry.tag, entry.upper,
          [&] { return copies_first ? Key(std::move(copies[slot])) : Key(key); });
    }
  }
  summary.total.value = total;
}

/// Merges by `insert_list` and returns true, where that is the quicker way and about as accurate: if every
/// new key finds a free slot, or if the table is already full and the list is short.
template <class Summary, class Listed>
bool try_insert_list(Summary& summary, const Listed& list, std::uint64_t list_total) {
  const std::size_t capacity = summary.parameters.capacity;
  if (summary.full() && list.size() > capacity / 2) {
    return false;
  }
  if (!summary.full()) {
    const std::size_t new_keys = count_new_keys(summary, list);
    if (summary.candidates.size() + new_keys > capacity) {
      return false;
    }
    summary.reserve_more(new_keys);
  }
  insert_list(summary, list, list_total);
  return true;
}

/// Adds a summary that has the same number of fraction bits, and may be `summary` itself.
template <class Summary, class Assignable>
void add_summary(Assignable& summary, const Summary& other) {
  if (other.is_exact() && try_insert_list<Summary>(summary, other.candidates, other.total.value)) {
    summary.count_scale.value.add_loss(other.scale().loss);
  } else {
    summary = sum_of<Summary>(summary, other);
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
