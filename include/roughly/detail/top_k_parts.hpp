#pragma once
// What a TopK is made of, as a value that can be copied and saved. top_k_state.hpp has the algorithm.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "roughly/core/arguments.hpp"
#include "roughly/core/hash.hpp"
#include "roughly/core/key_codec.hpp"
#include "roughly/detail/candidate_table.hpp"
#include "roughly/detail/decay.hpp"
#include "roughly/detail/guard_counters.hpp"
#include "roughly/detail/weakest_finder.hpp"
#include "roughly/detail/whole_assignment.hpp"

namespace roughly {

struct TopKOptions {
  CountSetting k = 10;  ///< How many keys `top()` gives.
  CountSetting
      capacity{};  ///< Candidates kept, from k to 2^24, at about 100 bytes each; 10k, or 100, unless given.
  std::uint64_t seed = default_seed;
};

namespace detail {

template <class Key, class Allocator>
class TopKParts {
 public:
  using Candidates = CandidateTable<Key, Allocator>;

  static constexpr std::string_view kind = "TopK";
  static constexpr bool has_default_size = true;
  static constexpr std::uint32_t max_capacity = std::uint32_t{1} << 24;

  TopKParts(const TopKOptions& options, const Allocator& allocator)
      : k_(narrow<std::uint32_t>(options.k.within<std::length_error>("k", 1, max_capacity))),
        capacity_(checked_capacity(options.capacity, k_)),
        candidates_(allocator),
        guards_(capacity_, allocator),
        weakest_(capacity_, allocator) {}

  TopKParts(const TopKParts& other, const Allocator& allocator)
      : k_(other.k_),
        capacity_(other.capacity_),
        candidates_(other.candidates_, allocator),
        guards_(other.guards_, allocator),
        weakest_(other.weakest_, allocator),
        total_(other.total_),
        loss_(other.loss_) {}

  TopKParts(const TopKParts&) = default;
  TopKParts(TopKParts&&) noexcept = default;
  ~TopKParts() = default;

  TopKParts& operator=(const TopKParts& other) {
    copy_whole(*this, other);
    return *this;
  }

  // NOLINTNEXTLINE(performance-noexcept-move-constructor): it copies between unequal allocators.
  TopKParts& operator=(TopKParts&& other) noexcept(moves_without_copying<Allocator>) {
    move_whole(*this, other);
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

 protected:
  template <class State, class HashOf>
  static Result<State> read_as(Reader& in, const Allocator& allocator, const HashOf& hash_of) {
    const auto k = in.read<std::uint32_t>();
    const auto capacity = in.read<std::uint32_t>();
    if (!in.require(k >= 1 && k <= capacity && capacity <= max_capacity, "k, ", k, ", or the capacity, ",
                    capacity, ", is out of range")) {
      return in.error();
    }
    State loaded({.k = k, .capacity = capacity}, allocator);
    TopKParts& state = loaded;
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
    return loaded;
  }

  [[nodiscard]] ROUGHLY_INLINE bool full() const { return candidates_.size() == capacity_; }
  [[nodiscard]] ROUGHLY_INLINE std::size_t guard_of(Tag tag) const { return place_of(tag, guards_.size()); }

  std::uint32_t k_;
  std::uint32_t capacity_;
  Candidates candidates_;
  GuardCounters<Allocator> guards_;
  WeakestFinder<Allocator> weakest_;
  Tally<std::uint64_t> total_;
  Tally<RoundingLoss> loss_;

 private:
  static std::uint32_t checked_capacity(CountSetting given, std::uint32_t k) {
    const CountSetting capacity = given.or_else(std::clamp<std::uint32_t>(10 * k, 100, max_capacity));
    return narrow<std::uint32_t>(capacity.within<std::length_error>("capacity", k, max_capacity));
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
};

}  // namespace detail
}  // namespace roughly
