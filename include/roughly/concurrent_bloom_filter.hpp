#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "roughly/bloom_filter.hpp"
#include "roughly/core/sketch.hpp"
#include "roughly/detail/atomic_bloom_table.hpp"

namespace roughly {

/// A BloomFilter that any number of threads insert into and query at once, without locks. It has the same
/// bits and the same saved image. Only copying, moving, assigning and `==` must not overlap with a change,
/// nor may anything overlap with the first change to a moved-from filter, which allocates. core/sketch.hpp
/// has the members that all sketches share.
template <class Key, Hasher<Key> H = Hash<Key>, class Layout = layout::Blocked,
          class Allocator = detail::DefaultAllocator>
class ConcurrentBloomFilter : public detail::Sketch<ConcurrentBloomFilter<Key, H, Layout, Allocator>, Key, H,
                                                    detail::AtomicBloomTable<Layout, Allocator>> {
 public:
  using Filter = BloomFilter<Key, H, Layout, Allocator>;
  using ConcurrentBloomFilter::Sketch::Sketch;

  /// Takes over a plain filter's keys, and its memory if it is moved in.
  explicit ConcurrentBloomFilter(Filter filter)
      : ConcurrentBloomFilter::Sketch(
            detail::AtomicBloomTable<Layout, Allocator>(std::move(detail::Access::state(filter))),
            detail::Access::keys(filter)) {}

  /// A plain filter with every key whose insert finished before this call.
  [[nodiscard]] Filter snapshot() const { return Filter(this->state().snapshot(), this->keys()); }
  operator Filter() const { return snapshot(); }

  template <detail::KeyFor<Key, H> K = Key>
  ROUGHLY_INLINE void insert(const K& key) {
    this->state().insert(this->hash(key));
  }

  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    this->insert_all(keys);
  }

  /// True for every key whose insert finished before this call, and for a few others.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] ROUGHLY_INLINE bool contains(const K& key) const {
    return this->state().contains(this->hash(key));
  }

  /// Writes `contains` of each key to `results`, which must be long enough, and returns how many are true.
  template <detail::KeysFor<Key, H> Keys, detail::ResultsOf<bool> Results>
  std::size_t contains_many(Keys&& keys, Results&& results) const {
    return this->answer_all(keys, results,
                            [this](auto... hashes) { return this->state().contains(hashes...); });
  }

  /// Inserts the key, and returns whether it was certainly absent before. Of threads that race with one new
  /// key, at least one gets true, unless the key is a false positive. Several may.
  template <detail::KeyFor<Key, H> K = Key>
  bool insert_if_absent(const K& key) {
    return this->state().insert_if_absent(this->hash(key));
  }

  /// Writes `insert_if_absent` of each key to `results`, and returns how many are true.
  template <detail::KeysFor<Key, H> Keys, detail::ResultsOf<bool> Results>
  std::size_t insert_if_absent_many(Keys&& keys, Results&& results) {
    return this->answer_all(keys, results,
                            [this](auto... hashes) { return this->state().insert_if_absent(hashes...); });
  }

  /// These two are those of `snapshot()`, and cost as much.
  [[nodiscard]] double estimate() const { return snapshot().estimate(); }
  [[nodiscard]] double false_positive_rate() const { return snapshot().false_positive_rate(); }

  /// The size of the table.
  [[nodiscard]] std::uint64_t bits() const noexcept { return this->state().bits(); }

  /// The number of bits that a key sets.
  [[nodiscard]] std::uint32_t hashes() const noexcept { return this->state().hashes(); }
};

}  // namespace roughly
