#pragma once

#include <boost/bloom/fast_multiblock32.hpp>
#include <boost/bloom/filter.hpp>
#include <boost/container_hash/hash.hpp>
#include <cstddef>
#include <span>

namespace bench::peer {

template <class Key, class Subfilter, class Hasher = boost::hash<Key>>
class BoostBloom {
 public:
  BoostBloom(std::size_t capacity, double rate) : filter_(capacity, rate) {}

  void insert(const Key& key) { filter_.insert(key); }

  void insert_many(std::span<const Key> keys) { filter_.insert(keys.begin(), keys.end()); }

  [[nodiscard]] bool contains(const Key& key) const { return filter_.may_contain(key); }

  [[nodiscard]] std::size_t contains_many(std::span<const Key> keys, std::span<bool> found) const {
    std::size_t hits = 0;
    auto next = found.begin();
    filter_.may_contain(keys.begin(), keys.end(), [&](const Key& /*key*/, bool hit) {
      *next++ = hit;
      hits += hit ? 1U : 0U;
    });
    return hits;
  }

  void clear() { filter_.clear(); }

  [[nodiscard]] std::size_t memory_bytes() const { return sizeof(*this) + filter_.array().size(); }

 private:
  boost::bloom::filter<Key, 1, Subfilter, 0, Hasher> filter_;
};

}  // namespace bench::peer
