#pragma once
// The state of a TopK. The method is Filtered Space-Saving (Homem and Carvalho, 2010).
//
// A table holds `capacity` candidates, each counted exactly from the moment that it was admitted. Once the
// table is full, any other key adds to its guard, a hashed counter that it shares with other keys. When that
// passes the floor, which follows the weakest candidate's count, the key takes the weakest's slot. It starts
// from its guard's count, which is also its possible error, and the evicted count goes into a guard in turn.
// Two invariants carry the guarantees:
//  - every other key's count is at most its guard, which is at most the floor;
//  - the candidates' counts, each raised to the floor, add up to at most the total.
// So the floor is at most total / capacity, and every heavier key is a candidate.
//
// forms.hpp holds either that table, which is a Summary, or a short list of the first few keys.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/base/text.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/decay/rescaling.hpp"
#include "roughly/detail/top_k/codec.hpp"
#include "roughly/detail/top_k/counting.hpp"
#include "roughly/detail/top_k/estimator.hpp"
#include "roughly/detail/top_k/forms.hpp"
#include "roughly/detail/top_k/merging.hpp"
#include "roughly/detail/top_k/ranking.hpp"
#include "roughly/detail/top_k/summary.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

/// Keys arrive with their hashes, and weights and answers are whole counts.
template <class Key, class Equal, class Allocator>
class State {
  using Plain = Summary<Key, Equal, Allocator>;
  using Assignable = AllocatorAware<Plain>;

 public:
  static constexpr std::string_view kind = "TopK";

  State(Parameters parameters, const Equal& equal, const Allocator& allocator)
      : forms_(parameters, equal, allocator) {}

  [[nodiscard]] const Parameters& parameters() const noexcept { return forms_.parameters(); }
  [[nodiscard]] Allocator allocator() const { return forms_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return forms_.heap_bytes(); }

  [[nodiscard]] std::uint64_t total() const noexcept {
    return is_list() ? forms_.list().total() : scale().estimate(summary().total.value);
  }

  [[nodiscard]] bool empty() const noexcept {
    return is_list() ? forms_.list().size() == 0 : summary().empty();
  }

  void clear() noexcept { is_list() ? forms_.list().clear() : forms_.summary()->clear(); }
  void shrink_to_fit() { forms_.shrink_to_fit(); }

  template <class Argument>
  ROUGHLY_INLINE void insert(const Argument& key, std::uint64_t hash, std::uint64_t weight) {
    // A scalar key's way ends with its one call, so that it is cheap whether or not the user's compiler
    // inlines it.
    if constexpr (std::is_scalar_v<Key>) {
      const Key value = key;
      const Tag tag = tag_of(hash);
      if (is_list() || !try_count_scalar<Plain>(*forms_.summary(), value, tag, weight)) [[unlikely]] {
        insert_scalar(value, tag, weight);
      }
    } else if (is_list()) [[unlikely]] {
      insert_in_list(key, tag_of(hash), weight);
    } else {
      insert_any<Plain>(*forms_.summary(), key, tag_of(hash), weight);
    }
  }

  /// Inserts one key for each hash. `keys(use)` calls `use(key, weight)` with the next of them.
  template <class WeightedKeys>
  ROUGHLY_INLINE void insert(std::span<const std::uint64_t> hashes, WeightedKeys& keys) {
    for (; is_list() && !hashes.empty(); hashes = hashes.subspan(1)) {
      keys([&](const auto& key, std::uint64_t weight)
               ROUGHLY_KERNEL { this->count_or_switch(key, tag_of(hashes[0]), weight); });
    }
    if (!is_list()) {
      insert_batch<Plain>(*forms_.summary(), hashes, keys);
    }
  }

  /// Returns the `count` candidates with the highest estimates, as aggregates of a key, its estimate, and its
  /// lower and upper bounds.
  template <class Item>
  [[nodiscard]] std::vector<Item> top(std::size_t count) const {
    return is_list() ? top_of_list<Item>(count) : top_of_summary<Item>(count);
  }

  template <class Argument>
  [[nodiscard]] Interval<std::uint64_t> bounds(const Argument& key, std::uint64_t hash) const {
    if (is_list()) {
      const std::uint64_t count = count_in_list(key, tag_of(hash));
      return {.lower = count, .upper = count};
    }
    const Slot slot = summary().candidates.find(key, tag_of(hash));
    return bounds_of(slot == no_slot ? summary().outsider(tag_of(hash))
                                     : summary().candidates.entries()[slot]);
  }

  template <class Argument>
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t estimate(const Argument& key, std::uint64_t hash) const {
    if (is_list()) {
      return count_in_list(key, tag_of(hash));
    }
    const Slot slot = summary().candidates.find(key, tag_of(hash));
    return slot == no_slot ? 0 : estimate_of(summary().candidates.entries()[slot]);
  }

  void multiply(decay::Factor factor) {
    if (is_list() && (empty() || factor.is_zero())) {
      clear();
      return;
    }
    Plain& counts = forms_.need_summary(forms_.list().size());
    // A short fraction keeps the guards' step at 1. It will do if all the rounding that the factor can
    // ever cause is a fraction of a count, or if it is a few stored units beside a floor of thousands.
    constexpr int negligible_drift_bits = 4;
    const int short_bits = min_of(scale().finest_for(summary().guards.floor(), short_floor_bits),
                                  decay::Scale::usual_fraction_bits);
    const bool short_will_do = summary().guards.step() == 1 && (short_bits >= factor.needed_fraction_bits() ||
                                                                factor.drift_bits() <= negligible_drift_bits);
    decay::multiply(counts, factor, short_will_do ? short_bits : decay::Scale::max_fraction_bits);
  }

  void merge(const State& other) {
    ROUGHLY_ASSERT(mismatch(other).empty());
    if (other.empty()) {
      return;
    }
    if (is_list() && other.forms_.could_be_list() && other.forms_.with_candidates([&](const auto& listed) {
          return forms_.list().try_merge(listed, other.total(), parameters().capacity);
        })) {
      return;
    }
    merge_into_summary(other);
  }

  /// `k` only says how many keys to list, so it need not agree.
  [[nodiscard]] std::string mismatch(const State& other) const {
    return difference("capacities", parameters().capacity, other.parameters().capacity);
  }

  /// It does not matter which slots the candidates are in.
  bool operator==(const State& other) const {
    const bool same_but_for_candidates =
        is_list() || other.is_list()
            ? forms_.could_be_list() && other.forms_.could_be_list() && total() == other.total()
            : summary().total.value == other.summary().total.value && scale() == other.scale() &&
                  summary().guards == other.summary().guards;
    return parameters() == other.parameters() && same_but_for_candidates &&
           forms_.with_candidates([&](const auto& mine) {
             return other.forms_.with_candidates([&](const auto& theirs) { return are_same(mine, theirs); });
           });
  }

  void write_to(Writer& out) const { write_counts(out, forms_); }

  template <class KeyHasher>
  static Result<State> read_from(Reader& in, const Allocator& allocator, const KeyHasher& hash_of) {
    const Parameters saved = read_parameters(in);
    if (!in.ok()) {
      return in.error();
    }
    State state(saved, Equal(hash_of.hasher()), allocator);
    read_counts(in, state.forms_, hash_of);
    return state;
  }

 private:
  [[nodiscard]] ROUGHLY_INLINE bool is_list() const noexcept { return forms_.summary() == nullptr; }
  [[nodiscard]] ROUGHLY_INLINE const Plain& summary() const noexcept { return *forms_.summary(); }
  [[nodiscard]] const decay::Scale& scale() const noexcept { return summary().scale(); }

  ROUGHLY_OUTLINE void insert_scalar(Key key, Tag tag, std::uint64_t weight)
    requires std::is_scalar_v<Key>
  {
    if (is_list()) {
      count_or_switch(key, tag, weight);
    } else {
      insert_any<Plain>(*forms_.summary(), key, tag, weight);
    }
  }

  template <class Argument>
  ROUGHLY_OUTLINE void insert_in_list(const Argument& key, Tag tag, std::uint64_t weight) {
    count_or_switch(key, tag, weight);
  }

  template <class Argument>
  ROUGHLY_INLINE void count_or_switch(const Argument& key, Tag tag, std::uint64_t weight) {
    if (!forms_.list().try_count(key, tag, weight, parameters().capacity)) [[unlikely]] {
      insert_carefully<Plain>(forms_.need_summary(std::bit_ceil(forms_.list().size() + 1)), key, tag, weight);
    }
  }

  template <class Argument>
  [[nodiscard]] std::uint64_t count_in_list(const Argument& key, Tag tag) const {
    const Slot slot = forms_.list().find(key, tag);
    return slot == no_slot ? 0 : forms_.list().entry(slot).upper;
  }

  /// The order is that of `top_of_summary`, for counts that are exact.
  template <class Item>
  [[nodiscard]] std::vector<Item> top_of_list(std::size_t count) const {
    const auto& list = forms_.list();
    std::array<std::uint64_t, most_listed_keys> ranks;
    for (Slot slot = 0; slot < list.size(); ++slot) {
      ranks[slot] = (list.entry(slot).upper << 32) | list.entry(slot).tag;
    }
    std::array<std::uint8_t, most_listed_keys> room;
    const std::span<std::uint8_t> slots(room.data(), min_of<std::size_t>(count, list.size()));
    few_highest_first({ranks.data(), list.size()}, slots);
    std::vector<Item> items;
    items.reserve(slots.size());
    for (const Slot slot : slots) {
      const std::uint64_t exact = list.entry(slot).upper;
      items.push_back({list.key(slot), exact, exact, exact});
    }
    return items;
  }

  template <class Item>
  [[nodiscard]] std::vector<Item> top_of_summary(std::size_t count) const {
    const auto entries = summary().candidates.entries();
    const std::uint64_t typical_guard = summary().guards.typical();
    std::vector<std::uint64_t> counts(entries.size());
    std::transform(entries.begin(), entries.end(), counts.begin(),
                   [=](const Candidate& entry) { return likely_count(entry, typical_guard); });
    const auto likely = [&](std::size_t slot) { return counts[slot]; };
    const auto rank = [&](Slot slot) {
      return std::tuple(likely(slot), entries[slot].lower(), entries[slot].tag, slot);
    };
    const auto slots = highest_first(summary().candidates.size(), count, likely,
                                     [&](Slot a, Slot b) { return rank(a) > rank(b); });
    std::vector<Item> items;
    items.reserve(slots.size());
    for (const Slot slot : slots) {
      const auto [lower, upper] = bounds_of(entries[slot]);
      items.push_back({summary().candidates.key(slot), scale().estimate(likely(slot)), lower, upper});
    }
    return items;
  }

  /// Adds a sketch that is not empty, and may be this one.
  void merge_into_summary(const State& other) {
    Assignable& mine = forms_.need_summary(std::bit_ceil(forms_.list().size() + other.forms_.list().size()));
    if (other.is_list()) {
      if (mine.empty()) {
        mine.clear();
      }
      if (mine.scale().has_fraction() || !try_insert_list<Plain>(mine, other.forms_.list(), other.total())) {
        add_at_one_scale(mine, other.forms_.summary_of_list(allocator()));
      }
    } else if (mine.empty()) {
      Plain copy(other.summary(), allocator());
      copy.parameters = parameters();
      mine = std::move(copy);
    } else {
      add_at_one_scale(mine, *other.forms_.summary());
    }
  }

  static void add_at_one_scale(Assignable& mine, const Assignable& theirs) {
    decay::merge_at_one_scale(mine, theirs, add_summary<Plain, Assignable>);
  }

  template <class Mine, class Theirs>
  static bool are_same(const Mine& mine, const Theirs& theirs) {
    bool same = mine.size() == theirs.size();
    for (Slot slot = 0; same && slot < mine.size(); ++slot) {
      const Candidate entry = mine.entry(slot);
      const Slot found = theirs.find(mine.key(slot), entry.tag);
      same = found != no_slot && entry.upper == theirs.entry(found).upper &&
             entry.error == theirs.entry(found).error;
    }
    return same;
  }

  [[nodiscard]] Interval<std::uint64_t> bounds_of(const Candidate& entry) const {
    return {.lower = scale().lower(entry.lower()), .upper = scale().upper(entry.upper)};
  }

  [[nodiscard]] ROUGHLY_OUTLINE std::uint64_t estimate_of(const Candidate& entry) const {
    return scale().estimate(entry.error == 0 ? entry.upper : likely_count(entry, summary().guards.typical()));
  }

  AllocatorAware<Forms<Key, Equal, Allocator>> forms_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
