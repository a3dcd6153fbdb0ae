#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "baselines/hash.hpp"

namespace bench::baseline {

/// The frequent items of Misra and Gries (1982), in a linear-probing table at most three quarters full. When
/// a new key finds no room, every count falls by one and the table is rebuilt from the survivors.
template <class Key>
class MisraGries {
 public:
  struct Item {
    Key key{};
    std::uint64_t count = 0;
  };

  MisraGries(std::size_t k, std::size_t capacity)
      : k_(k), capacity_(capacity), slots_((capacity * 4 / 3) + 1) {}

  void insert(const Key& key) {
    Item& slot = slot_for(key);
    if (slot.count != 0) {
      ++slot.count;
    } else if (size_ < capacity_) {
      slot.key = key;
      slot.count = 1;
      ++size_;
    } else {
      decrement_all();
    }
  }

  [[nodiscard]] std::vector<Item> top() const {
    std::vector<Item> items;
    std::ranges::copy_if(slots_, std::back_inserter(items), [](const Item& item) { return item.count != 0; });
    std::ranges::sort(items, std::greater{}, &Item::count);
    items.resize(std::min(k_, items.size()));
    return items;
  }

  void clear() {
    std::ranges::fill(slots_, Item{});
    size_ = 0;
  }

  [[nodiscard]] std::size_t memory_bytes() const {
    std::size_t bytes = sizeof(*this) + (slots_.size() * sizeof(Item));
    if constexpr (std::is_same_v<Key, std::string>) {
      for (const Item& slot : slots_) {
        bytes += slot.key.capacity() > Key().capacity() ? slot.key.capacity() : 0;
      }
    }
    return bytes;
  }

 private:
  Item& slot_for(const Key& key) {
    std::size_t index = reduce(hash(key), slots_.size());
    while (slots_[index].count != 0 && slots_[index].key != key) {
      index = index + 1 == slots_.size() ? 0 : index + 1;
    }
    return slots_[index];
  }

  // A freed slot keeps its key's buffer, so that the next string stored there need not allocate.
  void decrement_all() {
    std::vector<Item> survivors;
    survivors.reserve(size_);
    for (Item& slot : slots_) {
      if (slot.count > 1) {
        survivors.push_back({std::move(slot.key), slot.count - 1});
      }
      slot.count = 0;
    }
    for (Item& survivor : survivors) {
      Item& slot = slot_for(survivor.key);
      slot = std::move(survivor);
    }
    size_ = survivors.size();
  }

  std::size_t k_;
  std::size_t capacity_;
  std::size_t size_ = 0;
  std::vector<Item> slots_;
};

}  // namespace bench::baseline
