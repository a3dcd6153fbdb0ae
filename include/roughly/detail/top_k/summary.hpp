#pragma once
// The data of a TopK, which counting.hpp, merging.hpp and codec.hpp work on. state.hpp explains the method.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/decay/rescaling.hpp"
#include "roughly/detail/top_k/candidates.hpp"
#include "roughly/detail/top_k/guards.hpp"
#include "roughly/detail/top_k/weakest.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

inline constexpr std::uint32_t max_capacity = std::uint32_t{1} << 24;

/// Holds the options, once they are checked: 1 <= k <= capacity <= max_capacity.
struct Parameters {
  std::uint32_t k = 0;
  std::uint32_t capacity = 0;

  bool operator==(const Parameters&) const = default;
};

/// Guards with a step of 1 can be saved in version 1 of the format. Where little depends on a fraction, it is
/// kept short enough for that: a decay leaves the stored floor below 2^short_floor_bits, and an insert below
/// twice that.
inline constexpr int short_floor_bits = 14;

/// All counts are stored ones, and none is above the total.
template <class KeyType, class Equal, class Allocator>
struct Summary {
  using Key = KeyType;
  using CandidateView = typename Candidates<Key, Equal, Allocator>::View;
  using GuardView = typename Guards<Allocator>::View;

  Parameters parameters;
  Candidates<Key, Equal, Allocator> candidates;
  /// The guards are active whenever the table is full. Beside a table with room, they are active only if
  /// loading joined some of its candidates; see codec.hpp.
  Guards<Allocator> guards;
  /// This is ready for searches whenever the table is full.
  WeakestFinder<Allocator> weakest;
  ResetOnMove<std::uint64_t> total;
  ResetOnMove<decay::Scale> count_scale;

  /// Allocates nothing.
  Summary(Parameters given, const Equal& equal, const Allocator& allocator)
      : parameters(given),
        candidates(equal, allocator),
        guards(given.capacity, allocator),
        weakest(given.capacity, allocator) {}

  Summary(const Summary& other, const Allocator& allocator)
      : parameters(other.parameters),
        candidates(other.candidates, allocator),
        guards(other.guards, allocator),
        weakest(other.weakest, allocator),
        total(other.total),
        count_scale(other.count_scale) {}

  [[nodiscard]] ROUGHLY_INLINE bool empty() const noexcept { return candidates.size() == 0; }
  [[nodiscard]] ROUGHLY_INLINE bool full() const noexcept { return candidates.size() == parameters.capacity; }
  [[nodiscard]] ROUGHLY_INLINE const decay::Scale& scale() const noexcept { return count_scale.value; }
  [[nodiscard]] Allocator allocator() const { return candidates.allocator(); }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return candidates.heap_bytes() + guards.heap_bytes() + weakest.heap_bytes();
  }

  /// Tells whether the candidates are all the keys, with their exact counts.
  [[nodiscard]] bool is_exact() const {
    const auto entries = candidates.entries();
    return guards.floor() == 0 && std::all_of(entries.begin(), entries.end(),
                                              [](const Candidate& entry) { return entry.error == 0; });
  }

  /// Frees the room for more candidates, and any tables that were kept from when it was last full.
  void shrink_to_fit() {
    candidates.shrink_to_fit(parameters.capacity);
    if (!guards.active()) {
      guards.release();
      weakest.release();
    }
  }

  void clear() noexcept {
    candidates.clear();
    guards.clear();
    total = {};
    count_scale = {};
  }

  /// Takes all the memory that counting `more` new keys can need, and changes no count.
  void reserve_more(std::size_t more) {
    if (full()) {
      return;
    }
    candidates.reserve_more(more, parameters.capacity);
    if (candidates.size() + more >= parameters.capacity) {
      guards.allocate();
      weakest.reset();
    }
  }

  /// Returns what is known of a key that is no candidate: its count is from 0 to its guard.
  [[nodiscard]] Candidate outsider(Tag tag) const {
    const std::uint64_t guard = guards.of(tag);
    return {.upper = guard, .error = guard, .tag = tag};
  }

  // The last two members are those of decay::Rescalable.
  [[nodiscard]] int finest_fraction_bits() const { return scale().finest_for_total(total.value); }

  decay::Multiplier rescale(decay::Multiplier multiplier, int fraction_bits) {
    for (Candidate& entry : candidates.entries()) {
      const std::uint64_t lower = multiplier.lower_bound(entry.lower());
      entry.upper = multiplier(entry.upper);
      entry.error = entry.upper - lower;
    }
    if (guards.active()) {
      guards.rescale(multiplier, fraction_bits - scale().fraction_bits);
    }
    if (full()) {
      weakest.reset();
    }
    total.value = multiplier(total.value);
    count_scale.value = multiplier.scale_after(scale(), fraction_bits);
    return multiplier;
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
