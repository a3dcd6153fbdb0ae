#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "roughly/core/sketch.hpp"
#include "roughly/detail/counting_table.hpp"

namespace roughly {

/// A Bloom filter that can erase (Fan, Cao, Almeida and Broder, 2000), at four times the size. It is a
/// multiset: a key stays until it has been erased as often as it was inserted. A counter that reaches
/// `max_count` stays there for good, so no key is ever lost to it. core/sketch.hpp has the members that all
/// sketches share.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
class CountingBloomFilter : public detail::Sketch<CountingBloomFilter<Key, H, Allocator>, Key, H,
                                                  detail::CountingTable<Allocator>> {
 public:
  using CountingBloomFilter::Sketch::Sketch;

  static constexpr std::uint64_t max_count = detail::CountingLayout::max_count;

  /// The `memory_bytes()` of a filter with these options, without making one.
  [[nodiscard]] static std::size_t bytes_for(const FilterOptions& options) {
    const std::size_t lines = detail::CountingTable<Allocator>::parameters_for(options).geometry.blocks;
    return sizeof(CountingBloomFilter) + detail::table_heap_bytes(lines * detail::cache_line);
  }

  template <detail::KeyFor<Key, H> K = Key>
  ROUGHLY_INLINE void insert(const K& key) {
    this->state().insert(this->hash(key));
  }

  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  ROUGHLY_INLINE void insert_many(Keys&& keys) {
    this->insert_all(keys);
  }

  /// True for every key that is in the filter, and for a few others.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] ROUGHLY_INLINE bool contains(const K& key) const {
    return this->state().contains(this->hash(key));
  }

  /// Writes `contains` of each key to `results`, which must be long enough, and returns how many are true.
  template <detail::KeysFor<Key, H> Keys, detail::ResultsOf<bool> Results>
  ROUGHLY_INLINE std::size_t contains_many(Keys&& keys, Results&& results) const {
    return this->answer_all(
        keys, results, [this](auto... hashes) ROUGHLY_KERNEL { return this->state().contains(hashes...); });
  }

  /// Never less than the number of copies of the key, except that `max_count` means "that many or more".
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] std::uint64_t count(const K& key) const {
    return this->state().count(this->hash(key));
  }

  /// Writes `count` of each key to `counts`, which must be long enough.
  template <detail::KeysFor<Key, H> Keys, detail::ResultsOf<std::uint8_t> Counts>
  void count_many(Keys&& keys, Counts&& counts) const {
    this->template answer_all<std::uint8_t>(
        keys, counts, [this](auto... hashes) { return this->state().count(hashes...); });
  }

  /// Takes out one copy. Returns false, changing nothing, if the key is certainly absent.
  /// Erase only keys that were inserted: erasing a false positive can take other keys with it.
  template <detail::KeyFor<Key, H> K = Key>
  bool erase(const K& key) {
    return this->state().erase(this->hash(key));
  }

  /// Writes `erase` of each key to `results`, which must be long enough, and returns how many are true.
  template <detail::KeysFor<Key, H> Keys, detail::ResultsOf<bool> Results>
  std::size_t erase_many(Keys&& keys, Results&& results) {
    return this->answer_all(keys, results, [this](auto... hashes) { return this->state().erase(hashes...); });
  }

  template <detail::KeysFor<Key, H> Keys>
  std::size_t erase_many(Keys&& keys) {
    return erase_many(keys, detail::NoResults{});
  }

  /// Whether any counter is stuck at `max_count`. Reads the whole table.
  [[nodiscard]] bool saturated() const { return this->state().saturated(); }
};

}  // namespace roughly
