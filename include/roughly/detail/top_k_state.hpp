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
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/arguments.hpp"
#include "roughly/core/key_codec.hpp"
#include "roughly/core/sketch.hpp"
#include "roughly/detail/candidate_table.hpp"
#include "roughly/detail/decay.hpp"
#include "roughly/detail/guard_counters.hpp"
#include "roughly/detail/weakest_finder.hpp"

namespace roughly {

struct TopKOptions {
  CountSetting k = 10;  ///< How many keys `top()` gives.
  CountSetting
      capacity{};  ///< Candidates kept, from k to 2^24, at about 100 bytes each; 10k, or 100, unless given.
  std::uint64_t seed = default_seed;
};

namespace detail {

template <class Key, class Allocator>
class TopKState {
  using Candidates = CandidateTable<Key, Allocator>;

 public:
  static constexpr std::string_view kind = "TopK";
  static constexpr bool has_default_size = true;
  static constexpr std::uint32_t max_capacity = std::uint32_t{1} << 24;

  TopKState(const TopKOptions& options, const Allocator& allocator)
      : k_(narrow<std::uint32_t>(options.k.within<std::length_error>("k", 1, max_capacity))),
        capacity_(narrow<std::uint32_t>(
            options.capacity.or_else(std::clamp<std::uint32_t>(10 * k_, 100, max_capacity))
                .template within<std::length_error>("capacity", k_, max_capacity))),
        candidates_(allocator),
        guards_(capacity_, allocator),
        weakest_(capacity_, allocator) {}

  TopKState(const TopKState& other, const Allocator& allocator)
      : k_(other.k_),
        capacity_(other.capacity_),
        candidates_(other.candidates_, allocator),
        guards_(other.guards_, allocator),
        weakest_(other.weakest_, allocator),
        total_(other.total_),
        loss_(other.loss_) {}

  TopKState(const TopKState&) = default;
  TopKState(TopKState&&) noexcept = default;
  ~TopKState() = default;

  // Several tables are involved, so whatever can fail happens in a copy.
  TopKState& operator=(const TopKState& other) {
    TopKState copy(other, allocator());
    take(copy);
    return *this;
  }

  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it copies between unequal allocators, as Table
  // does.
  TopKState& operator=(TopKState&& other) noexcept(std::is_nothrow_move_assignable_v<Candidates>) {
    if (!std::is_nothrow_move_assignable_v<Candidates> && allocator() != other.allocator()) {
      *this = other;
      other.clear();
    } else if (this != &other) {
      take(other);
    }
    return *this;
  }

  [[nodiscard]] TopKOptions options() const { return {.k = k_, .capacity = capacity_}; }
  [[nodiscard]] const Candidates& candidates() const noexcept { return candidates_; }
  [[nodiscard]] std::uint64_t total() const noexcept { return total_.value; }
  [[nodiscard]] Allocator allocator() const { return candidates_.allocator(); }
  [[nodiscard]] bool empty() const noexcept { return candidates_.size() == 0; }
  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return candidates_.heap_bytes() + guards_.heap_bytes() + weakest_.heap_bytes();
  }

  void clear() noexcept {
    candidates_.clear();
    guards_.clear();
    total_ = {};
    loss_ = {};
  }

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

  /// Each side charges a key that it lacks with that key's counter, and the heaviest are kept.
  void merge(const TopKState& other) {
    if (other.empty()) {
      return;
    }
    if (empty()) {
      *this = other;
      return;
    }
    std::vector<std::pair<const Key*, Candidate>> all = combined_candidates(other);
    const std::size_t kept = least<std::size_t>(all.size(), capacity_);
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& a, const auto& b) { return a.second.upper > b.second.upper; });

    TopKState merged(options(), allocator());
    merged.total_.value = saturating_add(total(), other.total());
    merged.loss_ = loss_;
    merged.loss_.value.add(other.loss_.value);
    merged.candidates_.reserve(kept);
    for (std::size_t i = 0; i < kept; ++i) {
      merged.candidates_.append(*all[i].first, all[i].second);
    }
    if (merged.full()) {
      merged.weakest_.reset();
      merged.guards_.assign(
          most(saturating_add(guards_.floor(), other.guards_.floor()), all[kept - 1].second.upper),
          [&](std::size_t place) { return saturating_add(guards_[place], other.guards_[place]); });
      for (std::size_t i = kept; i < all.size(); ++i) {
        merged.guards_.raise(guard_of(all[i].second.tag), all[i].second.upper);
      }
    }
    take(merged);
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

  void write_to(Writer& out) const {
    out.write(k_);
    out.write(capacity_);
    out.write(total());
    out.write(loss_.value.scaled);
    out.write(candidates_.size());
    for (Slot slot = 0; slot < candidates_.size(); ++slot) {
      out.write(candidates_.entries()[slot].lower());
      out.write(candidates_.entries()[slot].upper);
      KeyCodec<Key>::write(out, candidates_.key(slot));
    }
    if (full()) {
      guards_.write_to(out);
    }
  }

  template <class HashOf>
  static Result<TopKState> read_from(Reader& in, const Allocator& allocator, const HashOf& hash_of) {
    const auto k = in.read<std::uint32_t>();
    const auto capacity = in.read<std::uint32_t>();
    if (!in.require(k >= 1 && k <= capacity && capacity <= max_capacity, "k, ", k, ", or the capacity, ",
                    capacity, ", is out of range")) {
      return in.error();
    }
    TopKState state({.k = k, .capacity = capacity}, allocator);
    state.total_.value = in.read<std::uint64_t>();
    state.loss_.value.scaled = in.read<std::uint64_t>();
    const auto count = in.read<std::uint32_t>();
    in.require(count <= capacity, "there are ", count, " candidates, more than the capacity");
    if (in.require_items(count, 2 * sizeof(std::uint64_t))) {
      state.candidates_.reserve(count);
    }
    while (in.ok() && state.candidates_.size() < count) {
      state.read_candidate(in, hash_of);
    }
    if (in.ok() && state.full()) {
      state.guards_.read_from(in);
      state.weakest_.reset();
    }
    in.require(state.counts_agree_with_total(), "the counts do not agree with the total");
    return state;
  }

 private:
  [[nodiscard]] ROUGHLY_INLINE bool full() const { return candidates_.size() == capacity_; }
  [[nodiscard]] ROUGHLY_INLINE std::size_t guard_of(Tag tag) const { return place_of(tag, guards_.size()); }

  void take(TopKState& other) {
    k_ = other.k_;
    capacity_ = other.capacity_;
    candidates_ = std::move(other.candidates_);
    guards_ = std::move(other.guards_);
    weakest_ = std::move(other.weakest_);
    total_ = std::move(other.total_);
    loss_ = std::move(other.loss_);
  }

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
      candidates_.append(own_key<Key>(key), {.upper = weight, .tag = tag});
      return;
    }
    const Slot slot = weakest_.find(candidates_.entries());
    const Candidate weakest = candidates_.entries()[slot];
    const std::uint64_t offered = saturating_add(guards_[guard_of(tag)], weight);
    const bool admitted = offered > most(guards_.floor(), weakest.upper);
    if (admitted) {
      candidates_.replace(slot, own_key<Key>(key), {.upper = offered, .doubt = offered - weight, .tag = tag});
    }
    guards_.raise_floor(weakest.upper);
    guards_.raise(guard_of(admitted ? weakest.tag : tag), admitted ? weakest.upper : offered);
  }

  [[nodiscard]] std::vector<std::pair<const Key*, Candidate>> combined_candidates(
      const TopKState& other) const {
    std::vector<std::pair<const Key*, Candidate>> all;
    all.reserve(std::size_t{candidates_.size()} + other.candidates_.size());
    const auto add = [&](const Key& key, Tag tag) {
      all.emplace_back(&key, sum_of(entry_for(key, tag), other.entry_for(key, tag)));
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

  template <class HashOf>
  void read_candidate(Reader& in, const HashOf& hash_of) {
    const auto lower = in.read<std::uint64_t>();
    const auto upper = in.read<std::uint64_t>();
    Key key = KeyCodec<Key>::read(in);
    if (in.require(lower <= upper, "a candidate's bounds are out of order")) {
      const Tag tag = tag_of(hash_of(key));
      in.require(candidates_.find(key, tag) == Candidates::none, "a key is there twice");
      candidates_.append(std::move(key), {.upper = upper, .doubt = upper - lower, .tag = tag});
    }
  }

  /// Until the table is full, counts are exact but for decay's rounding.
  [[nodiscard]] bool counts_agree_with_total() const {
    std::uint64_t sum = 0;
    for (const Candidate& entry : candidates_.entries()) {
      sum = saturating_add(sum, most(entry.upper, guards_.floor()));
    }
    const bool may_fall_short =
        full() || (!empty() && (loss_.value.scaled != 0 || total() == largest<std::uint64_t>));
    return sum == total() || (sum < total() && may_fall_short);
  }

  std::uint32_t k_;
  std::uint32_t capacity_;
  Candidates candidates_;
  GuardCounters<Allocator> guards_;
  WeakestFinder<Allocator> weakest_;
  Tally<std::uint64_t> total_;
  Tally<RoundingLoss> loss_;
};

}  // namespace detail
}  // namespace roughly
