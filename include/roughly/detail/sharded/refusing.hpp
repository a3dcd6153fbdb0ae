#pragma once
// Sketches that can refuse a merge for what they hold: a cuckoo filter has only so much room, and an index
// takes each id once. Separate shards of those would accept more than one sketch can hold, and could then
// never be read. So they get one shard, which refuses at the insert. Little is lost, since their merges
// insert every entry again.
//
// With one shard, a slow range would hold up every other writer. So a range that is not a plain array is read
// with the lock free.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include "roughly/core/access.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/detail/composed/calls.hpp"
#include "roughly/detail/composed/traits.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::sharded {

template <class Sketch>
concept BoundedFilter = composed::LibrarySketch<Sketch> && requires(Sketch& filter, Prehashed hash) {
  filter.try_insert(hash);
  filter.contains(hash);
};

template <class Sketch>
constexpr bool needs_one_shard() {
  if constexpr (composed::Composed<Sketch>) {
    return needs_one_shard<typename Sketch::sketch_type>();
  } else {
    return BoundedFilter<Sketch> || composed::IndexOfIds<Sketch>;
  }
}

/// Hashes the keys with the lock free, and takes it for each array of hashes. Returns how far the batch got.
template <class Shards, class Keys>
Progress<std::uint64_t> insert_hashes(Shards& shards, Keys& keys) {
  const auto insert = [&](const auto& some) {
    std::array<Prehashed, 256> hashes;
    std::size_t done = 0;
    for (std::size_t taken = hashes.size(); taken == hashes.size() && done < count_of(some); done += taken) {
      const auto part = std::span(hashes).first(min_of(hashes.size(), count_of(some) - done));
      for (std::size_t i = 0; i < part.size(); ++i) {
        part[i] = Prehashed{item_at(some, done + i)};
      }
      taken = shards.call(composed::TryInsertMany{}, part);
    }
    return done;
  };
  return insert_until_refused(Access::keys(shards.blank()).prehasher(), keys, insert);
}

/// Returns the items as an array of `Kept`.
template <class Kept, class Items>
std::vector<Kept> array_of(Items& items) {
  std::vector<Kept> array;
  for_each_item(items, [&](const auto& item, std::size_t) {
    array.push_back(static_cast<Kept>(item));
    return true;
  });
  return array;
}

/// Makes a batch call on a shard. `Call` is InsertMany or TryInsertMany.
template <class Sketch, class Shards, class Call, class Items, class... More>
auto call_batch(Shards& shards, Call call, Items& items, More&... more) {
  constexpr bool are_arrays =
      (std::ranges::contiguous_range<Items> && ... && std::ranges::contiguous_range<More>);
  if constexpr (!are_arrays && BoundedFilter<Sketch> && sizeof...(More) == 0) {
    const Progress<std::uint64_t> progress = sharded::insert_hashes(shards, items);
    if constexpr (std::same_as<Call, composed::TryInsertMany>) {
      return progress.inserted;
    } else if (progress.refused) {
      raise_after<FilterFull>(progress.inserted, text("the ", Sketch::kind, " has no room for the key"));
    }
  } else if constexpr (!are_arrays && composed::IndexOfIds<Sketch>) {
    // An id that may be cut stays as it is, for the index to check. Any other may be a view of the iterator.
    using Given = std::ranges::range_value_t<Items>;
    using Id = typename Sketch::id_type;
    const auto ids =
        array_of<std::conditional_t<loss_of_conversion<Id, Given>() == Loss::none, Id, Given>>(items);
    return [&](const auto&... sets) {
      return shards.call(call, ids, sets...);
    }(array_of<std::ranges::range_value_t<More>>(more)...);
  } else {
    return shards.call(call, items, more...);
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::sharded
