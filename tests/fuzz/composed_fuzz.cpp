// The loaders of the composed types, and the view. Whatever loads must keep its promises from then on.
#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/harness.hpp"
#include "roughly/bloom_filter_view.hpp"
#include "roughly/concurrent_bloom_filter.hpp"
#include "roughly/sharded.hpp"
#include "support/composed_samples.hpp"

namespace {

using namespace roughly;
using fuzz::require;
using support::Key;

template <class Filter>
void require_all(const Filter& filter, const std::vector<Key>& keys) {
  std::vector<std::uint8_t> found(keys.size());
  require(filter.contains_many(keys, found) == keys.size(), "no false negatives");
}

/// A filter makes its next layer in the size that its options say, which no image has to pay for.
void use_scalable(ScalableBloomFilter<Key>& filter) {
  require(filter.false_positive_rate() <= 1 && filter.estimate() >= 0, "estimates are in range");
  if (filter.options().initial_capacity < 10'000U && filter.layers() < 8) {
    auto keys = support::numbers(300, 150);
    keys.resize(filter.try_insert_many(keys));
    require_all(filter, keys);
  }
  require(filter.memory_bytes() <= filter.options().max_bytes.or_else(~std::uint64_t{0}), "max_bytes holds");
}

template <class Filter>
void use_filter(Filter& filter) {
  const auto keys = support::numbers(40, 5, 7);
  filter.insert_many(keys);
  require_all(filter, keys);
}

void use_window(SlidingWindow<HyperLogLog<Key>>& window) {
  window.insert(1);
  window.advance(window.panes() - 1);
  require(!window.merged().empty(), "a key stays for as many periods as there are panes");
}

void use_index(MinHashIndex<Key, std::string>& index) {
  if (index.options().size > 1000U) {
    return;
  }
  const auto set = support::set_for(index, 0, 30);
  index.erase("twin");
  index.insert("twin", set);
  const auto matches = index.query(set);
  require(std::ranges::any_of(matches,
                              [](const auto& match) { return match.id == "twin" && match.similarity == 1; }),
          "a set matches itself");
}

void open_view(fuzz::Bytes bytes) {
  const fuzz::Image sealed = support::resealed({bytes.begin(), bytes.end()});
  const auto filter = try_deserialize<BloomFilter<Key>>(sealed);
  const auto view = BloomFilterView<Key>::try_open(sealed);
  const auto unchecked = BloomFilterView<Key>::try_open(bytes, {.verify_checksum = false});
  require(view.has_value() == filter.has_value(), "a view opens what a filter loads");
  for (const Key key : support::numbers(view ? 40 : 0)) {
    require(view->contains(key) == filter->contains(key), "a view answers as the filter does");
    require(!unchecked || unchecked->contains(key) == view->contains(key), "the checksum changes no answer");
  }
}

[[maybe_unused]] const bool added = [] {
  const BloomFilter<Key> prototype({.capacity = 100});
  const auto filter = support::with_items(prototype, 20);
  fuzz::add_loader("scalable_bloom", support::scalable_sample(), use_scalable);
  fuzz::add_loader("concurrent_bloom", ConcurrentBloomFilter<Key>(filter),
                   use_filter<ConcurrentBloomFilter<Key>>);
  fuzz::add_loader("window_of_filters", support::window_sample(prototype),
                   use_filter<SlidingWindow<BloomFilter<Key>>>);
  fuzz::add_loader("window_of_counters", support::window_sample(HyperLogLog<Key>({.precision = 6})),
                   use_window);
  fuzz::add_loader("sharded", support::with_items(Sharded(prototype), 20), [](auto& sharded) {
    sharded.insert(77);
    require(sharded.take().contains(77) && sharded.empty(), "take gives all and leaves nothing");
  });
  fuzz::add_loader("min_hash_index", support::index_sample(), use_index);
  return fuzz::add("bloom_view", {serialize(filter)}, open_view);
}();

}  // namespace
