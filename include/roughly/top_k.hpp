#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <vector>

#include "roughly/core/arguments.hpp"
#include "roughly/core/key_codec.hpp"
#include "roughly/core/sketch.hpp"
#include "roughly/detail/top_k_state.hpp"

namespace roughly {

/// The most frequent keys of a stream, with bounds on their counts that always hold. Any key heavier than
/// total / capacity is among the candidates, and counts are exact while the distinct keys fit. It starts
/// small, and a rare key costs no allocation. core/sketch.hpp has the members that all sketches share.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class TopK : public detail::Sketch<TopK<Key, H, Allocator>, Key, H, detail::TopKState<Key, Allocator>> {
  static_assert(!detail::is_borrowed<Key>(),
                "TopK keeps its keys, so they must own their data: use std::string, not std::string_view");

 public:
  using TopK::Sketch::Sketch;

  struct Item {
    Key key;
    std::uint64_t estimate = 0;  ///< Halfway between the bounds.
    std::uint64_t lower = 0;
    std::uint64_t upper = 0;

    bool operator==(const Item&) const = default;
  };

  template <detail::RealKey<Key, H> K = Key>
  ROUGHLY_INLINE void insert(const K& key, Weight weight = 1) {
    add(key, this->hash(key), weight.count());
  }

  template <std::ranges::input_range Keys = std::initializer_list<Key>>
    requires detail::RealKey<std::ranges::range_value_t<Keys>, Key, H>
  ROUGHLY_INLINE void insert_many(Keys&& keys) {
    this->keys().for_each_with_key(
        keys, [this](const auto& key, std::uint64_t hash) ROUGHLY_KERNEL { this->add(key, hash, 1); });
  }

  /// Throws std::invalid_argument, changing nothing, if the lengths differ or a weight is negative.
  template <std::ranges::forward_range Keys, std::ranges::forward_range Weights>
    requires detail::RealKey<std::ranges::range_value_t<Keys>, Key, H>
  void insert_many(Keys&& keys, Weights&& weights) {
    detail::for_each_weighted<Weight>(keys, weights,
                                      [this](const auto& key, Weight weight) { this->insert(key, weight); });
  }

  /// At most k keys, heaviest first.
  [[nodiscard]] std::vector<Item> top() const { return top(k()); }

  /// At most `count` keys, heaviest first; `top(capacity())` gives every candidate.
  [[nodiscard]] std::vector<Item> top(std::size_t count) const {
    std::vector<Item> items;
    for (const detail::Slot slot : this->state().candidates().heaviest(count)) {
      const auto [lower, upper] = this->state().bounds(slot);
      const std::uint64_t middle = this->state().candidates().entries()[slot].estimate();
      items.push_back(
          {.key = this->state().candidates().key(slot), .estimate = middle, .lower = lower, .upper = upper});
    }
    return items;
  }

  /// The true count of any key, candidate or not, is within these.
  template <detail::RealKey<Key, H> K = Key>
  [[nodiscard]] Interval<std::uint64_t> bounds(const K& key) const {
    return detail::with_key<Key, H>(
        key, [&](const auto& real) { return this->state().bounds(real, this->hash(real)); });
  }

  /// As in `top()`; 0 for a key that is no candidate.
  template <detail::RealKey<Key, H> K = Key>
  [[nodiscard]] std::uint64_t estimate(const K& key) const {
    return detail::with_key<Key, H>(
        key, [&](const auto& real) { return this->state().estimate(real, this->hash(real)); });
  }

  /// Multiplies every count by `factor`, from 0 to 1, rounding down. The bounds allow for the rounding.
  void decay(double factor) { detail::apply_decay(this->state(), factor); }

  /// The sum of all weights.
  [[nodiscard]] std::uint64_t total() const noexcept { return this->state().total(); }

  /// Whether the total has reached 2^64 - 1, where it stays, as does any count.
  [[nodiscard]] bool saturated() const noexcept { return total() == detail::largest<std::uint64_t>; }

  [[nodiscard]] std::size_t k() const { return detail::narrow<std::size_t>(this->options().k.value()); }
  [[nodiscard]] std::size_t capacity() const {
    return detail::narrow<std::size_t>(this->options().capacity.value());
  }

 private:
  template <class K>
  ROUGHLY_INLINE void add(const K& key, std::uint64_t hash, std::uint64_t weight) {
    detail::with_key<Key, H>(
        key, [&](const auto& real) ROUGHLY_KERNEL { this->state().insert(real, hash, weight); });
  }
};

}  // namespace roughly
