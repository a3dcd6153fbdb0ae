#pragma once
// Counts keys in a Summary. Nearly every key only adds to a candidate or to a guard, and `try_count` does
// that with no call and no unpredictable branch. The rest, which may change who the candidates are, go to
// `add`.

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/keys/kept_keys.hpp"
#include "roughly/detail/decay/rescaling.hpp"
#include "roughly/detail/top_k/summary.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

/// Counts a key that is no candidate of a full table. If its guard then passes both the floor and the weakest
/// candidate, the key takes that one's slot, and the weakest's count goes into a guard in turn.
template <class Summary, class MakeKey>
void challenge(Summary& summary, Tag tag, std::uint64_t stored, MakeKey make_key) {
  ROUGHLY_ASSERT(summary.full() && summary.guards.active());
  const Slot slot = summary.weakest.find(summary.candidates.entries());
  const Candidate weakest = summary.candidates.entries()[slot];
  const Candidate challenger = summary.outsider(tag).plus({.upper = stored});
  const bool is_admitted = challenger.upper > max_of(summary.guards.floor(), weakest.upper);
  if (is_admitted) {
    summary.candidates.replace(slot, make_key(), challenger);
  }
  const Candidate& loser = is_admitted ? weakest : challenger;
  summary.guards.make_room(loser.upper, stored);
  summary.guards.raise_floor_towards(weakest.upper);
  summary.guards.raise(loser.tag, loser.upper);
}

/// Counts any key with any stored weight. `slot` is the key's, or `no_slot`. `make_key()` returns a key to
/// keep, and is called only if one is needed. Whatever can throw comes before any change.
template <class Summary, class MakeKey>
void add(Summary& summary, Slot slot, Tag tag, std::uint64_t stored, MakeKey make_key) {
  if (slot != no_slot) {
    Candidate& entry = summary.candidates.entries()[slot];
    entry = entry.plus({.upper = stored});
  } else if (summary.full()) {
    challenge(summary, tag, stored, make_key);
  } else {
    summary.reserve_more(1);
    summary.candidates.append(make_key(), summary.outsider(tag).plus({.upper = stored}));
    if (summary.full()) {
      summary.guards.activate();
    }
  }
  summary.total.value = saturating_add(summary.total.value, stored);
}

/// Returns how many of the counts' fraction bits can stay when a key gets a whole weight.
template <class Summary>
int fraction_bits_to_keep(Summary& summary, Slot slot, std::uint64_t weight) {
  const decay::Scale& scale = summary.scale();
  int bits = scale.fraction_bits;
  if (!scale.has_room(summary.total.value, weight, decay::Scale::max_total)) {
    bits = scale.finest_for_sum(summary.total.value, weight, decay::Scale::total_bits - 1);
  }
  if (slot == no_slot && summary.full() && summary.guards.step() == 1) {
    const auto entries = summary.candidates.entries();
    const std::uint64_t next_floor = entries[summary.weakest.find(entries)].upper;
    bits = min_of(bits, scale.finest_for(next_floor, short_floor_bits + 1));
  }
  return bits;
}

/// Counts any key with any whole weight.
template <class Summary, class Argument>
ROUGHLY_OUTLINE void insert_carefully(Summary& summary, const Argument& key, Tag tag, std::uint64_t weight) {
  using Key = typename Summary::Key;
  if (weight == 0) {
    return;
  }
  const auto copy_key = [&] { return own_key<Key>(key, summary.allocator()); };
  const Slot slot = summary.candidates.find(key, tag);
  const int bits = summary.scale().has_fraction() ? fraction_bits_to_keep(summary, slot, weight) : 0;
  if (bits == summary.scale().fraction_bits) [[likely]] {
    add(summary, slot, tag, weight << bits, copy_key);
  } else {
    // Dropping bits cannot be undone, so all that can fail is done first.
    Key copy = copy_key();
    summary.reserve_more(1);
    decay::set_fraction_bits(summary, bits);
    add(summary, slot, tag, weight << bits, [&] { return std::move(copy); });
  }
}

/// Tells whether the total and a weight, once that is stored, are both so low that no count can wrap or
/// outgrow its fraction. The first test of the weight is settled at compile time when that is 1.
ROUGHLY_INLINE bool is_far_from_wrapping(std::uint64_t total, std::uint64_t weight, int fraction_bits) {
  constexpr int bits = decay::Scale::total_bits - 1;
  return total >> bits == 0 &&
         (weight >> (bits - decay::Scale::max_fraction_bits) == 0 || weight >> (bits - fraction_bits) == 0);
}

/// Finishes counting a key that was looked up among the candidates, and counted there if it is one. `steps`
/// is the weight as the guards take it. Returns false, changing nothing, if the key may have to become a
/// candidate.
template <class Summary>
ROUGHLY_INLINE bool try_finish(Summary& summary, Tag tag, std::uint64_t stored, std::uint64_t steps,
                               bool is_candidate) {
  const bool is_counted = summary.guards.active()
                              ? typename Summary::GuardView(summary.guards).try_add(tag, steps, is_candidate)
                              : is_candidate;
  if (!is_counted) [[unlikely]] {
    return false;
  }
  summary.total.value += stored;
  return true;
}

/// Counts a key and returns true, unless that may change who the candidates are. No count may be able to
/// wrap.
template <class Summary, class Argument>
ROUGHLY_INLINE bool try_count(Summary& summary, const Argument& key, Tag tag, std::uint64_t stored) {
  if (summary.empty()) [[unlikely]] {
    return false;
  }
  const bool is_candidate = typename Summary::CandidateView(summary.candidates).count(key, tag, stored);
  const std::uint64_t steps = summary.guards.step() == 1 ? stored : summary.guards.window().steps_for(stored);
  return try_finish(summary, tag, stored, steps, is_candidate);
}

/// Counts any key with any whole weight, by the quick way if it can.
template <class Summary, class Argument>
ROUGHLY_INLINE void insert_any(Summary& summary, const Argument& key, Tag tag, std::uint64_t weight) {
  const int bits = summary.scale().fraction_bits;
  if (!is_far_from_wrapping(summary.total.value, weight, bits) ||
      !try_count(summary, key, tag, weight << bits)) [[unlikely]] {
    insert_carefully(summary, key, tag, weight);
  }
}

/// Does what `insert_any` does and returns true, but only in the commonest case for a scalar key. It has no
/// loop and no call, so that it is cheap to inline.
template <class Summary>
ROUGHLY_INLINE bool try_count_scalar(Summary& summary, typename Summary::Key key, Tag tag,
                                     std::uint64_t weight) {
  // One test turns away a total that is near wrapping, the total 0 of an empty table, and guards whose step
  // is above 1. Three tests would take `insert` past the size up to which GCC inlines it.
  const std::uint64_t unusual_total = (summary.total.value - 1) >> (decay::Scale::total_bits - 2);
  const int bits = summary.scale().fraction_bits;
  if (unusual_total + summary.guards.step() != 1 || !is_far_from_wrapping(0, weight, bits)) [[unlikely]] {
    return false;
  }
  const typename Summary::CandidateView candidates(summary.candidates);
  const std::uint64_t stored = weight << bits;
  bool is_candidate = false;
  return candidates.try_count_at_head(key, tag, stored, is_candidate) &&
         try_finish(summary, tag, stored, stored, is_candidate);
}

/// Says how a run of inserts is to treat the guards, so that its loop need not ask.
enum class GuardUse : std::uint8_t { none, in_counts, in_steps };

/// Does what `insert_any` does for each hash, with the views kept in registers. They go out of date at the
/// first key that needs `insert_carefully`, so this stops after that one. It returns the number of keys done.
template <GuardUse Use, class Summary, class WeightedKeys>
ROUGHLY_OUTLINE std::size_t insert_run(Summary& summary, std::span<const std::uint64_t> hashes,
                                       WeightedKeys& keys) {
  // Prefetching pays only for a table that is too large for the cache. The head of a chain is fetched twice
  // this many keys ahead, so that it has arrived when it is needed to find the candidate.
  constexpr std::size_t distance = 12;
  constexpr std::size_t cached_candidates = 8192;
  const std::size_t prefetched =
      summary.candidates.size() > cached_candidates ? hashes.size() - min_of(hashes.size(), 2 * distance) : 0;

  const typename Summary::CandidateView candidates(summary.candidates);
  using GuardView = typename Summary::GuardView;
  const GuardView guards = Use == GuardUse::none ? GuardView() : GuardView(summary.guards);
  const Window window = summary.guards.window();
  const int bits = summary.scale().fraction_bits;
  // An empty table cannot be searched, and this sends its first key the careful way.
  std::uint64_t total = summary.empty() ? largest<std::uint64_t> : summary.total.value;
  WeightedKeys with_next_key = keys;  // A local copy can stay in registers.
  std::size_t done = 0;
  for (bool is_counted = true; is_counted && done < hashes.size(); ++done) {
    if (done < prefetched) [[unlikely]] {
      candidates.prefetch_head(tag_of(hashes[done + (2 * distance)]));
      candidates.prefetch_entry(tag_of(hashes[done + distance]));
      if constexpr (Use != GuardUse::none) {
        guards.prefetch(tag_of(hashes[done + distance]));
      }
    }
    with_next_key([&](const auto& key, std::uint64_t weight) ROUGHLY_KERNEL {
      const Tag tag = tag_of(hashes[done]);
      const std::uint64_t stored = weight << bits;
      is_counted = is_far_from_wrapping(total, weight, bits);
      if (is_counted) [[likely]] {
        is_counted = candidates.count(key, tag, stored);
        if constexpr (Use != GuardUse::none) {
          is_counted =
              guards.try_add(tag, Use == GuardUse::in_steps ? window.steps_for(stored) : stored, is_counted);
        }
      }
      if (is_counted) [[likely]] {
        summary.total.value = total += stored;
      } else {
        insert_carefully(summary, key, tag, weight);
      }
    });
  }
  keys = with_next_key;
  return done;
}

/// Inserts one key for each hash. `keys(use)` calls `use(key, weight)` with the next of them.
template <class Summary, class WeightedKeys>
ROUGHLY_INLINE void insert_batch(Summary& summary, std::span<const std::uint64_t> hashes,
                                 WeightedKeys& keys) {
  while (!hashes.empty()) {
    if (!summary.guards.active()) {
      hashes = hashes.subspan(insert_run<GuardUse::none>(summary, hashes, keys));
    } else if (summary.guards.step() == 1) {
      hashes = hashes.subspan(insert_run<GuardUse::in_counts>(summary, hashes, keys));
    } else {
      hashes = hashes.subspan(insert_run<GuardUse::in_steps>(summary, hashes, keys));
    }
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
