#pragma once
// The state of a KllSketch (Karnin, Lang and Liberty, 2016).
//
// The sketch keeps some of its items, in levels. An item of level h stands for 2^h inserted ones, and the
// weights add up to the total exactly. New items are appended to level 0. When the sketch is full, it
// compacts levels: it takes a level's items in order, moves either the even or the odd ones up, as a coin
// says, and drops the others. That changes any rank by 0 or by 2^h, up as often as down, so the errors mostly
// cancel. Low levels have light items and can be small, so the whole has about 3 k items for any total.
// Merging unites the levels and compacts in the same way. The extremes are kept apart. In a long stream the
// lowest levels are replaced by sampling: one item of each few is kept at random, with no sorting.
//
// sizing.hpp has the numbers, compactor.hpp the compaction, and view.hpp the queries. items.hpp says how
// numbers and other objects are kept. Numbers are compacted in place. Objects are compacted in a Draft of
// pointers, which is then committed, so that a comparison or a copy that throws changes nothing.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "roughly/core/keys/kept_keys.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/kll/arguments.hpp"
#include "roughly/detail/kll/codec.hpp"
#include "roughly/detail/kll/compactor.hpp"
#include "roughly/detail/kll/item_name.hpp"
#include "roughly/detail/kll/items.hpp"
#include "roughly/detail/kll/storage.hpp"
#include "roughly/detail/kll/view.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll {

/// Until it has a second level, a sketch is a bare array of its items, with no Levels and no extremes. After
/// that, its stored Levels do not count the items that were appended since the last edit.
template <class Item, class Compare, class Allocator>
class Parts {
 public:
  using Items = ItemsFor<Item, Compare>;
  using Cell = typename Items::Cell;
  using Handle = typename Items::Handle;

  static constexpr std::string_view kind = "KllSketch";

  Parts(std::uint32_t k, std::uint64_t seed, const Compare& compare, const Allocator& allocator)
      : storage_(allocator), seed_(seed), k_(narrow_cast<std::uint16_t>(k)), order_(compare) {}

  Parts(const Parts& other, const Allocator& allocator)
      : storage_(other.storage_, allocator), seed_(other.seed_), k_(other.k_), order_(other.order_) {}

  /// The comparison is copied, so that the other sketch goes on working.
  Parts(Parts&& other) noexcept
      : storage_(std::move(other.storage_)),
        seed_(other.seed_),
        append_limit_(std::exchange(other.append_limit_, 0)),
        k_(other.k_),
        order_(other.order_) {}  // NOLINT(performance-move-constructor-init)

  /// Returns false, changing nothing, if the item is not finite or the total is at its limit.
  template <class Given>
    requires std::same_as<std::remove_cvref_t<Given>, Item>
  ROUGHLY_INLINE bool insert(Given&& item) {
    if (!is_finite_item(item)) [[unlikely]] {
      return false;
    }
    if (storage_.size() >= append_limit_) [[unlikely]] {
      return insert_without_room(Items::cell_of(item));
    }
    if constexpr (Items::are_numbers) {
      storage_.push(Items::cell_of(item));
    } else {
      storage_.push(std::forward<Given>(item));
    }
    return true;
  }

  /// Makes room for a batch, if the sketch will not be full after it.
  ROUGHLY_INLINE void expect(std::size_t more) {
    if (storage_.levels() == nullptr && more <= full() - min_of(full(), storage_.size())) {
      reserve(storage_.size() + more);
    }
  }

  /// Returns how many leading numbers it took.
  std::size_t insert(std::span<const Item> numbers)
    requires Items::are_numbers
  {
    std::span<const Item> rest = numbers;
    if (storage_.size() + rest.size() > append_limit_ && items().size() < full()) {
      reserve(storage_.size() + min_of(rest.size(), full() - items().size()));
    }
    while (!rest.empty()) {
      std::size_t taken = sample_whole_blocks(rest);
      if (taken == 0 && storage_.size() < append_limit_) {
        const auto part = rest.first(min_of(append_limit_ - storage_.size(), rest.size()));
        taken = Items::make_cells(part, storage_.data() + storage_.size());
        storage_.set_size(storage_.size() + taken);
      } else if (taken == 0) {
        taken = insert(rest.front()) ? 1 : 0;
      }
      if (taken == 0) {
        break;
      }
      rest = rest.subspan(taken);
    }
    return numbers.size() - rest.size();
  }

  /// Returns false, changing nothing, if the item is not finite or the total would pass its limit.
  bool insert(const Item& item, std::uint64_t weight) {
    if (!is_finite_item(item) || !has_room_for(weight)) {
      return false;
    }
    if (weight <= 1) {
      return weight == 0 || insert(item);
    }
    edit(narrow_cast<std::size_t>(std::popcount(weight)), [&](Compactor<Items>& compactor) {
      compactor.insert(Items::handle_of(Items::cell_of(item)), weight);
      compactor.make_room_for(0);
    });
    return true;
  }

  [[nodiscard]] bool has_room_for(std::uint64_t weight) const noexcept {
    return weight <= max_total - total();
  }

  /// The total must have room for the other's.
  void merge(const Parts& other) {
    if (other.empty()) {
      return;
    }
    if (other.storage_.levels() == nullptr && items().size() + other.items().size() <= full()) {
      reserve(storage_.size() + other.items().size());
      storage_.append(other.items());
      return;
    }
    const View<Items> ours = view();
    const View<Items> theirs = other.view();
    // Copies share their errors, so those of a compaction would add up and not cancel. They need none.
    const bool is_copy = this == &other || ours.has_items_of(theirs);
    Draft<Items, Allocator> draft = is_copy ? ours.draft(0, allocator()) : ours.united(theirs, allocator());
    if (theirs.levels.coarsest_k != 0) {
      draft.levels.coarsen_to(min_of(theirs.levels.coarsest_k, k_));
    }
    if (is_copy) {
      compactor_of(draft).double_weights();
    }
    compactor_of(draft).make_room_for(0);
    commit(draft);
  }

  [[nodiscard]] View<Items> view() const {
    const Levels* const stored = storage_.levels();
    View<Items> all{.order = order_,
                    .levels = stored == nullptr ? Levels() : *stored,
                    .bounds = storage_.cells().first(first_item()),
                    .cells = items()};
    all.levels.add(0, all.cells.size() - all.levels.count);
    return all;
  }

  template <class DraftAllocator>
  [[nodiscard]] Compactor<Items> compactor_of(Draft<Items, DraftAllocator>& draft) const {
    return {order_, draft.cells.data(), draft.levels, k_, seed_};
  }

  [[nodiscard]] std::uint64_t total() const noexcept {
    const Levels* const stored = storage_.levels();
    return stored == nullptr ? items().size() : stored->total + (items().size() - stored->count);
  }

  /// The least `k` under which any item was compacted, or 0 if none was.
  [[nodiscard]] std::uint32_t coarsest_k() const noexcept {
    return storage_.levels() == nullptr ? 0 : storage_.levels()->coarsest_k;
  }

  [[nodiscard]] std::uint32_t k() const noexcept { return k_; }
  [[nodiscard]] std::uint64_t seed() const noexcept { return seed_; }
  [[nodiscard]] bool empty() const noexcept { return storage_.size() == 0; }
  [[nodiscard]] Allocator allocator() const { return storage_.allocator(); }

  void clear() noexcept {
    storage_.clear();
    update_append_limit();
  }

  void shrink_to_fit() {
    storage_.shrink_to_fit();
    update_append_limit();
  }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    std::size_t bytes = storage_.heap_bytes();
    if constexpr (!Items::are_numbers) {
      for (const Item& item : storage_.cells()) {
        bytes += key_heap_bytes(item);
      }
    }
    return bytes;
  }

  bool operator==(const Parts& other) const {
    const View<Items> ours = view();
    const View<Items> theirs = other.view();
    return k_ == other.k_ && seed_ == other.seed_ && ours.levels == theirs.levels &&
           ours.has_items_of(theirs);
  }

  void write_to(Writer& out) const { write_sketch(out, item_name<Item, Compare>(), k_, seed_, view()); }

  /// The sketch of what a loader has read, or the fault that it met, or that in the order of the items.
  static Result<AllocatorAware<Parts>> from_contents(Reader& in, Contents<Cell, Allocator>& contents,
                                                     const Compare& compare) {
    Parts sketch(contents.k, contents.seed, compare, contents.cells.allocator());
    const std::span<Cell> cells = contents.cells.cells();
    if (!in.ok() || (!cells.empty() && !require_order(in, sketch.order_, contents.levels, cells))) {
      return in.error();
    }
    if (contents.levels.height > 1) {
      contents.cells.set_levels(contents.levels);
      sketch.storage_.swap(contents.cells);
    } else {
      sketch.storage_.reserve(contents.levels.count);
      sketch.storage_.take(cells.last(contents.levels.count));
    }
    return AllocatorAware<Parts>(std::move(sketch));
  }

  static Result<AllocatorAware<Parts>> read_from(Reader& in, const Compare& compare,
                                                 const Allocator& allocator = Allocator()) {
    Contents<Cell, Allocator> contents(allocator);
    read_sketch<Items>(in, item_name<Item, Compare>(), contents);
    return from_contents(in, contents, compare);
  }

  static Result<AllocatorAware<Parts>> read_from(Reader& in, const Allocator& allocator = Allocator())
    requires std::default_initializable<Compare>
  {
    return read_from(in, Compare(), allocator);
  }

 private:
  [[nodiscard]] std::size_t first_item() const noexcept {
    return storage_.levels() == nullptr ? 0 : extreme_cells;
  }
  [[nodiscard]] std::span<const Cell> items() const noexcept {
    return storage_.cells().subspan(first_item());
  }

  [[nodiscard]] std::size_t full() const noexcept {
    return full_size(k_, storage_.levels() == nullptr ? 1 : storage_.levels()->height);
  }

  [[nodiscard]] Sampler sampler() const noexcept {
    return storage_.levels() == nullptr ? Sampler() : sampler_of(*storage_.levels(), k_);
  }

  /// The number of items in level 0, of a sketch that has more levels.
  [[nodiscard]] std::size_t newest_count() const noexcept {
    return storage_.levels()->size(0) + (items().size() - storage_.levels()->count);
  }

  /// Numbers are sampled as soon as a block is complete, which lets a batch pass level 0 by. Objects wait
  /// until the sketch is full, because each edit moves them all.
  [[nodiscard]] bool samples_at_once() const noexcept { return Items::are_numbers && sampler().level > 0; }

  ROUGHLY_INLINE void update_append_limit() noexcept {
    if (storage_.levels() == nullptr) {
      append_limit_ = narrow_cast<std::uint32_t>(min_of(full(), storage_.capacity()));
    } else {
      update_append_limit_of_levels();
    }
  }

  void update_append_limit_of_levels() noexcept {
    std::uint64_t room = min_of<std::uint64_t>(max_total - total(), full() - min_of(full(), items().size()));
    if (samples_at_once()) {
      const std::size_t most = sampler().block_size - 1;
      room = min_of(room, most - min_of(most, newest_count()));
    }
    append_limit_ = narrow_cast<std::uint32_t>(min_of(storage_.size() + room, storage_.capacity()));
  }

  /// A capacity of at least `cells`. It grows by half while that is small, and faster later.
  [[nodiscard]] std::size_t capacity_for(std::size_t cells) const {
    constexpr std::size_t few_items = 40;
    const std::size_t now = storage_.capacity();
    const std::size_t grown = now < few_items ? now + (now / 2) + 1 : 2 * now;
    const std::size_t most = extreme_cells + full() + 1 + Items::spare_cells(0);
    return cells <= now ? now : max_of(cells, max_of(cells, grown) >= full() ? most : grown);
  }

  void reserve(std::size_t cells) {
    storage_.reserve(capacity_for(cells));
    update_append_limit();
  }

  ROUGHLY_OUTLINE bool insert_without_room(std::conditional_t<Items::are_numbers, Cell, const Cell&> cell) {
    if (!has_room_for(1)) {
      return false;
    }
    const bool ends_block = samples_at_once() && sampler().takes(newest_count() + 1);
    if (items().size() < full() && !ends_block) {
      reserve(storage_.size() + 1);
      storage_.push(cell);
      return true;
    }
    edit(1, [&](Compactor<Items>& compactor) {
      compactor.make_room_for(1);
      compactor.append(Items::handle_of(cell));
      if constexpr (Items::are_numbers) {
        compactor.finish_block();
      }
    });
    return true;
  }

  /// Samples the leading numbers where they are, if that gives what inserting them one at a time would. It
  /// stops at the block after which room is made, and returns how many numbers it took.
  std::size_t sample_whole_blocks(std::span<const Item> numbers) {
    const Sampler rule = sampler();
    const std::size_t block = rule.block_size;
    if (!rule.takes(numbers.size()) || newest_count() > 0 || items().size() + block > full()) {
      return 0;
    }
    const std::size_t room = (((full() - block - items().size()) << rule.level) + block);
    const auto part = numbers.first(min_of(room, numbers.size()) & ~(block - 1));
    std::array<Cell, extreme_cells> extremes{storage_.data()[0], storage_.data()[1]};
    if (!has_room_for(part.size()) || !Items::widen_by_numbers(extremes[0], extremes[1], part)) {
      return 0;
    }
    edit(part.size() >> rule.level, [&](Compactor<Items>& compactor) {
      compactor.widen(extremes);
      compactor.sample(rule, part.size(), [part](std::size_t index) { return Items::cell_of(part[index]); });
      compactor.make_room_for(block);
    });
    return part.size();
  }

  /// Calls `change(compactor)`, which adds at most `extra` items and leaves more than one level.
  template <class Change>
  void edit(std::size_t extra, Change change) {
    if constexpr (Items::are_numbers) {
      if (Levels* const levels = storage_.levels()) {
        storage_.reserve(capacity_for(storage_.size() + extra + Items::spare_cells(0)));
        levels->add(0, items().size() - levels->count);
        Compactor<Items> compactor(order_, storage_.data(), *levels, k_, seed_);
        change(compactor);
        storage_.set_size(extreme_cells + levels->count);
        update_append_limit();
        return;
      }
    }
    Draft<Items, Allocator> draft = view().draft(extra, allocator());
    Compactor<Items> compactor = compactor_of(draft);
    change(compactor);
    commit(draft);
  }

  /// Makes the sketch what a draft of more than one level says. If it throws, nothing has changed.
  void commit(Draft<Items, Allocator>& draft) {
    ROUGHLY_ASSERT(draft.levels.height > 1);
    const std::span<Handle> handles(draft.cells.data(), extreme_cells + draft.levels.count);
    if constexpr (Items::are_numbers) {
      storage_.reserve(capacity_for(handles.size()));
      storage_.set_levels(draft.levels);
      storage_.set_size(0);
      storage_.append(handles);
    } else {
      Storage<Cell, Allocator> next(allocator(), capacity_for(handles.size()));
      next.set_levels(draft.levels);
      next.gather(handles, storage_.cells());
      storage_.swap(next);
    }
    update_append_limit();
  }

  Storage<Cell, Allocator> storage_;
  std::uint64_t seed_;
  /// Below this size an item can simply be appended. It may be too low, which only costs one slower insert.
  std::uint32_t append_limit_ = 0;
  std::uint16_t k_;
  ROUGHLY_NO_UNIQUE_ADDRESS Items order_;
};

template <class Item, class Compare, class Allocator>
using State = AllocatorAware<Parts<Item, Compare, Allocator>>;

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll
