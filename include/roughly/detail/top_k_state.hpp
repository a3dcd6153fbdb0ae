#pragma once
// The state of a TopK: Filtered Space-Saving (Homem and Carvalho, 2010).
//
// A candidate is counted exactly from the moment that it is admitted. Any other key adds to its hashed
// counter, and takes the weakest candidate's place once that passes the floor. Two invariants carry the
// guarantees:
//  - every other key's count is at most its counter, which is at most the floor;
//  - the candidates' counts, each raised to the floor, add up to at most the total. So floor <= total /
//  capacity.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "roughly/core/arguments.hpp"
#include "roughly/core/sketch.hpp"
#include "roughly/detail/candidate_table.hpp"
#include "roughly/detail/decay.hpp"
#include "roughly/detail/top_k_parts.hpp"

namespace roughly::detail {

template <class Key, class Allocator>
class TopKState : public TopKParts<Key, Allocator> {
  using Parts = TopKParts<Key, Allocator>;
  using Parts::candidates_, Parts::guards_, Parts::weakest_, Parts::total_, Parts::loss_, Parts::k_,
      Parts::capacity_;
  using Parts::full, Parts::guard_of;
  using typename Parts::Candidates;

 public:
  using Parts::allocator, Parts::empty, Parts::options, Parts::total;
  using Parts::Parts;

  template <class Argument>
  ROUGHLY_INLINE void insert(const Argument& key, std::uint64_t hash, std::uint64_t weight) {
    const Tag tag = tag_of(hash);
    // No count passes the total, so nothing wraps while that stays in the lower half of its range.
    if (empty() || ((total() | weight) >> 62) != 0) [[unlikely]] {
      insert_carefully(key, tag, weight);
      return;
    }
    const bool is_candidate = candidates_.count(key, tag, weight);
    const bool counted =
        full() ? guards_.try_add(guard_of(tag), weight & (std::uint64_t{is_candidate} - 1)) : false;
    if (!(counted | is_candidate)) [[unlikely]] {
      challenge(key, tag, weight);
    }
    total_.value += weight;
  }

  [[nodiscard]] Interval<std::uint64_t> bounds(Slot slot) const {
    const Candidate& entry = candidates_.entries()[slot];
    return {.lower = entry.lower(), .upper = saturating_add(entry.upper, loss_.value.whole())};
  }

  template <class Argument>
  [[nodiscard]] Interval<std::uint64_t> bounds(const Argument& key, std::uint64_t hash) const {
    const Candidate entry = entry_for(key, tag_of(hash));
    return {.lower = entry.lower(), .upper = saturating_add(entry.upper, loss_.value.whole())};
  }

  template <class Argument>
  [[nodiscard]] std::uint64_t estimate(const Argument& key, std::uint64_t hash) const {
    const Slot slot = candidates_.find(key, tag_of(hash));
    return slot == Candidates::none ? 0 : candidates_.entries()[slot].estimate();
  }

  /// Each side charges a key that it lacks with that key's counter, and the heaviest are kept.
  void merge(const TopKState& other) {
    if (other.empty()) {
      return;
    }
    if (empty()) {
      *this = other;
      return;
    }
    std::vector<Contender> all = combined_candidates(other);
    const std::size_t kept = least<std::size_t>(all.size(), capacity_);
    // Ties keep their order, which std::stable_sort would do with a warning under clang 19 and libstdc++ 12.
    std::sort(all.begin(), all.end(), [](const Contender& a, const Contender& b) {
      return a.entry.upper > b.entry.upper || (a.entry.upper == b.entry.upper && a.order < b.order);
    });

    TopKState merged(options(), allocator());
    merged.total_.value = saturating_add(total(), other.total());
    merged.loss_ = loss_;
    merged.loss_.value.add(other.loss_.value);
    merged.candidates_.reserve(kept);
    for (std::size_t i = 0; i < kept; ++i) {
      merged.candidates_.append(*all[i].key, all[i].entry);
    }
    if (merged.full()) {
      merged.weakest_.reset();
      merged.guards_.assign(
          most(saturating_add(guards_.floor(), other.guards_.floor()), all[kept - 1].entry.upper),
          [&](std::size_t place) { return saturating_add(guards_[place], other.guards_[place]); });
      for (std::size_t i = kept; i < all.size(); ++i) {
        merged.guards_.raise(guard_of(all[i].entry.tag), all[i].entry.upper);
      }
    }
    *this = std::move(merged);
  }

  void decay(Decay decay) {
    for (Candidate& entry : candidates_.entries()) {
      const std::uint64_t lower = decay.lower_bound(entry.lower());
      entry.upper = decay(entry.upper);
      entry.doubt = entry.upper - lower;
    }
    if (full()) {
      guards_.assign(decay(guards_.floor()), [&](std::size_t place) { return decay(guards_[place]); });
      weakest_.reset();
    }
    total_.value = decay(total());
    loss_.value = decay.after(loss_.value);
  }

  [[nodiscard]] std::string mismatch(const TopKState& other) const {
    const std::string ks = difference("values of k", k_, other.k_);
    return ks.empty() ? difference("capacities", capacity_, other.capacity_) : ks;
  }

  /// Whichever slots the candidates are in.
  bool operator==(const TopKState& other) const {
    bool same = mismatch(other).empty() && total() == other.total() && loss_.value == other.loss_.value &&
                candidates_.size() == other.candidates_.size() && guards_ == other.guards_;
    for (Slot slot = 0; same && slot < candidates_.size(); ++slot) {
      const Candidate& mine = candidates_.entries()[slot];
      const Slot theirs = other.candidates_.find(candidates_.key(slot), mine.tag);
      same = theirs != Candidates::none && bounds(slot) == other.bounds(theirs);
    }
    return same;
  }

  template <class HashOf>
  static Result<TopKState> read_from(Reader& in, const Allocator& allocator, const HashOf& hash_of) {
    return Parts::template read_as<TopKState>(in, allocator, hash_of);
  }

 private:
  /// A candidate of either side of a merge.
  struct Contender {
    const Key* key;
    Candidate entry;
    std::size_t order;
  };

  /// What is known of any key, in the form of a candidate.
  template <class Argument>
  [[nodiscard]] Candidate entry_for(const Argument& key, Tag tag) const {
    const Slot slot = candidates_.find(key, tag);
    const std::uint64_t counter = guards_[guard_of(tag)];
    return slot == Candidates::none ? Candidate{.upper = counter, .doubt = counter, .tag = tag}
                                    : candidates_.entries()[slot];
  }

  static Candidate sum_of(const Candidate& a, const Candidate& b) {
    const std::uint64_t upper = saturating_add(a.upper, b.upper);
    return {.upper = upper, .doubt = upper - saturating_add(a.lower(), b.lower()), .tag = a.tag};
  }

  template <class Argument>
  ROUGHLY_OUTLINE void insert_carefully(const Argument& key, Tag tag, std::uint64_t weight) {
    if (const Slot slot = candidates_.find(key, tag); slot == Candidates::none) {
      challenge(key, tag, weight);
    } else {
      Candidate& entry = candidates_.entries()[slot];
      const Candidate sum = sum_of(entry, {.upper = weight});
      entry.upper = sum.upper;
      entry.doubt = sum.doubt;
    }
    total_.value = saturating_add(total(), weight);
  }

  /// Counts a key that is no candidate, and may have to become one. Whatever can throw comes first.
  template <class Argument>
  ROUGHLY_OUTLINE void challenge(const Argument& key, Tag tag, std::uint64_t weight) {
    if (weight == 0) {
      return;
    }
    if (!full()) {
      candidates_.reserve_one(capacity_);
      if (candidates_.size() + 1 == capacity_) {
        guards_.allocate();
        weakest_.reset();
      }
      candidates_.append(own_key<Key>(key, allocator()), {.upper = weight, .tag = tag});
      return;
    }
    const Slot slot = weakest_.find(candidates_.entries());
    const Candidate weakest = candidates_.entries()[slot];
    const std::uint64_t offered = saturating_add(guards_[guard_of(tag)], weight);
    const bool admitted = offered > most(guards_.floor(), weakest.upper);
    if (admitted) {
      candidates_.replace(slot, own_key<Key>(key, allocator()),
                          {.upper = offered, .doubt = offered - weight, .tag = tag});
    }
    guards_.raise_floor(weakest.upper);
    guards_.raise(guard_of(admitted ? weakest.tag : tag), admitted ? weakest.upper : offered);
  }

  [[nodiscard]] std::vector<Contender> combined_candidates(const TopKState& other) const {
    std::vector<Contender> all;
    all.reserve(std::size_t{candidates_.size()} + other.candidates_.size());
    const auto add = [&](const Key& key, Tag tag) {
      all.push_back({&key, sum_of(entry_for(key, tag), other.entry_for(key, tag)), all.size()});
    };
    for (Slot slot = 0; slot < candidates_.size(); ++slot) {
      add(candidates_.key(slot), candidates_.entries()[slot].tag);
    }
    for (Slot slot = 0; slot < other.candidates_.size(); ++slot) {
      const Tag tag = other.candidates_.entries()[slot].tag;
      if (candidates_.find(other.candidates_.key(slot), tag) == Candidates::none) {
        add(other.candidates_.key(slot), tag);
      }
    }
    return all;
  }
};

}  // namespace roughly::detail
