#pragma once
// The memory of a KllSketch: a growing array of cells, and its Levels once it has more than one. It is a
// third smaller than a std::vector and a pointer, which matters to a million sketches of a few items.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/kll/levels.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll {

template <class Cell, class Allocator>
class Storage {
  using CellAllocator = Rebound<Allocator, Cell>;
  using CellTraits = std::allocator_traits<CellAllocator>;
  using LevelsAllocator = Rebound<Allocator, Levels>;
  using LevelsTraits = std::allocator_traits<LevelsAllocator>;

 public:
  explicit Storage(const Allocator& allocator) : allocator_(allocator) {}

  Storage(const Allocator& allocator, std::size_t capacity) : Storage(allocator) {
    if (capacity > 0) {
      cells_ = CellTraits::allocate(allocator_, capacity);
      capacity_ = narrow_cast<std::uint32_t>(capacity);
    }
  }

  /// A copy that has no spare room.
  Storage(const Storage& other, const Allocator& allocator) : Storage(allocator, other.size()) {
    append(other.cells());
    if (other.levels() != nullptr) {
      set_levels(*other.levels());
    }
  }

  Storage(Storage&& other) noexcept : allocator_(other.allocator_) { swap(other); }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  Storage& operator=(Storage&&) = delete;

  ~Storage() {
    clear();
    if (capacity_ > 0) {
      CellTraits::deallocate(allocator_, cells_, capacity_);
    }
  }

  /// Exchanges the contents of two that have equal allocators.
  void swap(Storage& other) noexcept {
    std::swap(cells_, other.cells_);
    std::swap(levels_, other.levels_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] Cell* data() noexcept { return std::to_address(cells_); }
  [[nodiscard]] std::span<Cell> cells() noexcept { return {data(), size_}; }
  [[nodiscard]] std::span<const Cell> cells() const noexcept { return {std::to_address(cells_), size_}; }

  /// Null until `set_levels` is called.
  [[nodiscard]] Levels* levels() noexcept { return std::to_address(levels_); }
  [[nodiscard]] const Levels* levels() const noexcept { return std::to_address(levels_); }

  void set_levels(const Levels& levels) {
    if (levels_ == nullptr) {
      LevelsAllocator allocator(allocator_);
      levels_ = LevelsTraits::allocate(allocator, 1);
    }
    std::construct_at(std::to_address(levels_), levels);
  }

  template <class Value>
  ROUGHLY_INLINE void push(Value&& value) {
    ROUGHLY_ASSERT(size_ < capacity_);
    const std::uint32_t size = size_;
    CellTraits::construct(allocator_, data() + size, std::forward<Value>(value));
    size_ = size + 1;
  }

  /// Copies cells into the room that there is. If a copy throws, none is kept.
  void append(std::span<const Cell> more) {
    ROUGHLY_ASSERT(more.size() <= capacity() - size());
    if constexpr (std::is_arithmetic_v<Cell>) {
      std::uninitialized_copy(more.begin(), more.end(), data() + size_);
      set_size(size_ + more.size());
    } else {
      const std::size_t before = size_;
      const auto copy_all = [&] {
        for (const Cell& cell : more) {
          push(cell);
        }
      };
      run_or_salvage(copy_all, [&] { truncate(before); });
    }
  }

  /// For numbers that were written through `data()`.
  void set_size(std::size_t size) noexcept
    requires std::is_arithmetic_v<Cell>
  {
    ROUGHLY_ASSERT(size <= capacity_);
    size_ = narrow_cast<std::uint32_t>(size);
  }

  /// Grows to exactly `capacity`, unless it has that room already. If it throws, nothing has changed.
  void reserve(std::size_t capacity) {
    if (capacity > capacity_) {
      reallocate(capacity);
    }
  }

  /// If it throws, nothing has changed.
  void shrink_to_fit() {
    if (size_ < capacity_) {
      reallocate(size_);
    }
  }

  /// Moves cells here, or copies them if a move could throw.
  void take(std::span<Cell> more) {
    if constexpr (std::is_arithmetic_v<Cell>) {
      append(more);
    } else {
      for (Cell& cell : more) {
        push(std::move_if_noexcept(cell));
      }
    }
  }

  /// Takes the objects that `handles` point to. Those among `movable` are moved, once all others have been
  /// copied, so that an exception leaves them whole. The extremes are always copied, as they may be items
  /// too.
  void gather(std::span<const Cell* const> handles, std::span<Cell> movable) {
    const auto needs_copy = [&](const Cell* const& handle) {
      const std::less<const Cell*> before;
      return &handle < handles.data() + extreme_cells || before(handle, movable.data()) ||
             !before(handle, movable.data() + movable.size());
    };
    Storage copies(allocator(),
                   narrow_cast<std::size_t>(std::count_if(handles.begin(), handles.end(), needs_copy)));
    for (const Cell* const& handle : handles) {
      if (needs_copy(handle)) {
        copies.push(*handle);
      }
    }
    Cell* copy = copies.data();
    for (const Cell* const& handle : handles) {
      push(std::move_if_noexcept(needs_copy(handle) ? *copy++ : movable.data()[handle - movable.data()]));
    }
  }

  /// Keeps the room for the cells.
  void clear() noexcept {
    truncate(0);
    if (levels_ != nullptr) {
      LevelsAllocator allocator(allocator_);
      LevelsTraits::deallocate(allocator, std::exchange(levels_, nullptr), 1);
    }
  }

  [[nodiscard]] Allocator allocator() const { return Allocator(allocator_); }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return (capacity_ * sizeof(Cell)) + (levels_ == nullptr ? 0 : sizeof(Levels));
  }

 private:
  ROUGHLY_INLINE void reallocate(std::size_t capacity) {
    Storage next(allocator(), capacity);
    next.take(cells());
    std::swap(levels_, next.levels_);
    swap(next);
  }

  void truncate(std::size_t size) noexcept {
    for (Cell& cell : cells().subspan(size)) {
      CellTraits::destroy(allocator_, std::addressof(cell));
    }
    size_ = narrow_cast<std::uint32_t>(size);
  }

  typename CellTraits::pointer cells_{};
  typename LevelsTraits::pointer levels_{};
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
  ROUGHLY_NO_UNIQUE_ADDRESS CellAllocator allocator_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::kll
