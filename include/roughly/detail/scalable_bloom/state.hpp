#pragma once
// The state of a ScalableBloomFilter (Almeida, Baquero, Preguica and Hutchison, 2007).
//
// It is a list of blocked Bloom filters, its layers. A query asks every layer. An insert does so too, and
// only if none has the key does it go into the newest, so repeats take no room. When that layer has had its
// capacity of keys, the next new key makes another, with twice the capacity and 0.85 times the rate. The
// rates form a geometric series, whose sum stays below the rate that was asked for (plan.hpp).
//
// So no layer is empty, and all but the newest are full. A layer that had to be made smaller to keep within a
// limit is the last, and once it is full, new keys are refused.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/combine_answers.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/bloom/state.hpp"
#include "roughly/detail/scalable_bloom/plan.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::scalable_bloom {

/// It owns several allocations, so AllocatorAware gives it its copying and assignment.
template <class Allocator>
class State {
  using Layout = bloom::Blocked;
  using Layer = bloom::State<Layout, Allocator>;
  using Layers = std::vector<Layer, Rebound<Allocator, Layer>>;

 public:
  static constexpr std::string_view kind = "ScalableBloomFilter";

  State(const Plan& plan, const Allocator& allocator) : layers_(allocator), plan_(plan) {}

  State(const State& other, const Allocator& allocator) : State(other.plan_, allocator) {
    layers_.reserve(other.layers_.size());
    for (const Layer& layer : other.layers_) {
      layers_.emplace_back(layer.parameters(), allocator).merge(layer);
    }
    room_ = other.room_;
  }

  [[nodiscard]] const Plan& plan() const noexcept { return plan_; }
  [[nodiscard]] Allocator allocator() const { return Allocator(layers_.get_allocator()); }
  [[nodiscard]] std::size_t layers() const noexcept { return layers_.size(); }
  [[nodiscard]] bool empty() const noexcept { return layers_.empty(); }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    std::size_t bytes = layers_.capacity() * sizeof(Layer);
    for (const Layer& layer : layers_) {
      bytes += layer.heap_bytes();
    }
    return bytes;
  }

  /// The number of keys that were absent when they were inserted.
  [[nodiscard]] std::uint64_t size() const noexcept {
    std::uint64_t capacity = 0;
    for (const Layer& layer : layers_) {
      capacity += capacity_of(layer);
    }
    return capacity - room_.value;
  }

  /// An absent key passes if it passes any layer, so the sum of their rates is a bound on its chance.
  [[nodiscard]] double false_positive_rate() const {
    double rate = 0;
    for (const Layer& layer : layers_) {
      rate += layer.fill().false_positive_rate();
    }
    return min_of(rate, 1);
  }

  void clear() noexcept {
    Layers(layers_.get_allocator()).swap(layers_);
    room_ = {};
  }

  /// Asks the newest layer first, since it is the largest.
  [[nodiscard]] bool contains(std::uint64_t hash) const {
    const auto layer_at = [end = layers_.data() + layers_.size()](std::size_t age)
                              ROUGHLY_KERNEL -> const Layer& { return *(end - 1 - age); };
    return Layer::any_contains(layers_.size(), layer_at, hash);
  }

  /// Gives back the room that the list has for further layers.
  void shrink_to_fit() {
    if (layers_.capacity() != layers_.size()) {
      Layers exact(layers_.get_allocator());
      exact.reserve(layers_.size());
      std::move(layers_.begin(), layers_.end(), std::back_inserter(exact));
      layers_.swap(exact);
    }
  }

  void contains(const HashBatch& batch, bool* found) const {
    contains_in_first(layers_.size(), batch, found);
  }

  /// Returns 1, or 0 if the key is new and there is no room. `was_new` receives whether it was absent.
  std::size_t insert(std::uint64_t hash, bool* was_new) {
    *was_new = !contains(hash);
    if (*was_new) {
      if (room_.value == 0 && !grow()) {
        return 0;
      }
      layers_.back().insert(hash);
      --room_.value;
    }
    return 1;
  }

  /// Returns how many leading keys were taken, and writes to `was_new` for each of them.
  std::size_t insert(const HashBatch& batch, bool* was_new) {
    std::size_t done = 0;
    while (done < batch.size) {
      if (room_.value >= shortest_batch) {
        const HashBatch slice = batch.slice(done, narrow_cast<std::size_t>(min_of(room_.value, slice_size)));
        insert_within_room(slice, was_new + done);
        done += slice.size;
      } else if (insert(batch[done], was_new + done) == 1) {
        ++done;
      } else {
        break;
      }
    }
    return done;
  }

  /// Throws the FilterFull for a key that was refused after `inserted` others of its batch.
  [[noreturn]] ROUGHLY_COLD void refuse(std::size_t inserted) const {
    const std::string limit = has_final_layer() ? plan_.limit_on(layers() - 1, capacity_of(layers_.back()))
                                                : plan_.limit_on(layers(), 0);
    raise_after<FilterFull>(inserted, text("the filter is full at ", size(), " keys: ", limit));
  }

  bool operator==(const State& other) const {
    return plan_ == other.plan_ && room_.value == other.room_.value && layers_ == other.layers_;
  }

  void write_to(Writer& out) const {
    plan_.write_to(out);
    out.write(narrow_cast<std::uint32_t>(layers_.size()));
    out.write(room_.value);
    for (const Layer& layer : layers_) {
      layer.write_to(out);
    }
  }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    State state(Plan::read_from(in), allocator);
    const auto count = in.read<std::uint32_t>();
    state.room_.value = in.read<std::uint64_t>();
    while (in.ok() && state.layers_.size() < count) {
      Result<Layer> layer = Layer::read_from(in, allocator);
      if (layer &&
          in.require(!state.has_final_layer() && !layer->empty() &&
                         state.plan_.allows(layer->parameters(), state.layers_.size(), state.table_bytes()),
                     "layer ", state.layers_.size(), " is empty or does not follow from the options")) {
        state.layers_.push_back(std::move(layer).value());
      }
    }
    in.require(state.room_.value < (state.empty() ? 1 : capacity_of(state.layers_.back())),
               "the newest layer has more room than its capacity allows");
    state.shrink_to_fit();
    return state;
  }

 private:
  static std::uint64_t capacity_of(const Layer& layer) noexcept { return layer.parameters().target.capacity; }

  [[nodiscard]] std::uint64_t table_bytes() const {
    std::uint64_t bytes = 0;
    for (const Layer& layer : layers_) {
      bytes += layer.table().size();
    }
    return bytes;
  }

  /// A layer that was cut down to fit is the last.
  [[nodiscard]] bool has_final_layer() const {
    return !empty() && capacity_of(layers_.back()) < plan_.full_target(layers_.size() - 1).capacity;
  }

  /// Adds a layer, or returns false if the plan has no further one.
  ROUGHLY_OUTLINE bool grow() {
    const auto next = has_final_layer() ? std::nullopt : plan_.layer(layers_.size(), table_bytes());
    if (!next) {
      return false;
    }
    layers_.push_back(Layer::allocated(*next, allocator()));
    room_.value = next->target.capacity;
    return true;
  }

  /// Asks only the oldest `count` layers.
  void contains_in_first(std::size_t count, const HashBatch& batch, bool* found) const {
    const auto ask = [this](std::size_t index, const HashBatch& hashes, bool* answers) {
      layers_[index].contains_few(hashes, answers);
    };
    combine_answers(count, ask, batch, found);
  }

  /// Inserts keys for all of which the newest layer has room. The full layers do not change, so they can be
  /// asked about all the keys first, and only those that they lack go on to the newest.
  void insert_within_room(const HashBatch& slice, bool* was_new) {
    ROUGHLY_ASSERT(slice.size <= room_.value && slice.size <= slice_size);
    std::array<bool, slice_size> is_old;
    contains_in_first(layers_.size() - 1, slice, is_old.data());

    std::array<std::uint64_t, slice_size> others;
    std::size_t count = 0;
    std::size_t index = 0;
    for_each_hash(slice, [&](std::uint64_t hash) ROUGHLY_KERNEL {
      others[count] = hash;
      count += is_old[index++] ? 0U : 1U;
    });
    std::array<bool, slice_size> added;
    layers_.back().insert_if_absent(HashBatch{.words = others.data(), .size = count}, added.data());

    for (std::size_t i = 0, other = 0; i < slice.size; ++i) {
      was_new[i] = !is_old[i] && added[other++];
      room_.value -= was_new[i] ? 1U : 0U;
    }
  }

  Layers layers_;  ///< Each of them has its memory.
  Plan plan_;
  ResetOnMove<std::uint64_t> room_;  ///< How many more keys the newest layer takes.
};

/// How far a batch of inserts got.
struct Outcome {
  std::size_t inserted = 0;
  std::size_t were_new = 0;
  bool refused = false;
};

/// Inserts up to the first key without room, and writes to `results` whether each of those before it was new.
template <class Key, class H, KeysFor<Key, H> Keys, class Results, class Allocator>
Outcome insert_until_full(const KeyHasher<Key, H>& hasher, Keys& keys, Results&& results,
                          State<Allocator>& state) {
  auto out = writer_for<bool>(keys, results);
  std::size_t were_new = 0;
  std::array<bool, slice_size> was_new;
  const auto insert_slice = [&](const auto& hashes) {
    out.require_room(count_of(hashes));
    const std::size_t taken = state.insert(hashes, was_new.data());
    out.write({was_new.data(), taken});
    were_new += count_true({was_new.data(), taken});
    return taken;
  };
  const auto progress = insert_until_refused(hasher, keys, [&]<class Hashes>(const Hashes& hashes) {
    if constexpr (std::same_as<Hashes, HashBatch>) {
      std::size_t taken = 0;
      for_each_slice(hashes, slice_size, [&](const HashBatch& slice, std::size_t first) {
        taken += insert_slice(slice);
        return taken == first + slice.size;
      });
      return taken;
    } else {
      return insert_slice(hashes);
    }
  });
  return {.inserted = progress.inserted, .were_new = were_new, .refused = progress.refused.has_value()};
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::scalable_bloom
