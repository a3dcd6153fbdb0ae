#pragma once
// The storage of every sketch: a fixed number of cells that starts on a cache line.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/storage/allocator_aware.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

using DefaultAllocator = std::allocator<std::byte>;

template <class Allocator, class T>
using Rebound = typename std::allocator_traits<Allocator>::template rebind_alloc<T>;

/// The size limit of every table: 256 GiB, or half of the address space if that is less.
inline constexpr std::uint64_t max_table_bytes = min_of(std::uint64_t{1} << 38, largest<std::size_t> / 2);

/// What a table of `bytes` allocates. Aligning by hand works with any allocator, also one that ignores
/// alignas.
constexpr std::size_t table_heap_bytes(std::size_t bytes) {
  return (bytes + cache_line - 1) / sizeof(std::uint64_t) * sizeof(std::uint64_t);
}

/// Asks for huge pages, without which a random access to a large table also misses the TLB. The advice
/// stays with the addresses, so give it only for memory that comes from std::allocator.
inline void advise_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    ::madvise(start, bytes - (bytes % huge_page), MADV_HUGEPAGE);  // It is only a hint, so it may fail.
  }
#endif
}

/// The memory of a Table, which adds copying and assignment to it. See Table, below.
template <class Cell, class Allocator, unsigned char Blank>
class Cells {
  static_assert(std::is_trivially_copyable_v<Cell>);
  using WordAllocator = Rebound<Allocator, std::uint64_t>;
  using Traits = std::allocator_traits<WordAllocator>;

 public:
  /// Allocates nothing yet. Throws std::length_error past max_table_bytes.
  Cells(std::uint64_t size, const Allocator& allocator)
      : size_(narrow_cast<std::size_t>(size)), allocator_(allocator) {
    if (size > max_table_bytes / sizeof(Cell)) {
      fail<std::length_error>("the table would have ", size, " cells of ", sizeof(Cell),
                              " bytes; it may have at most ", max_table_bytes, " bytes");
    }
  }

  Cells(const Cells& other, const Allocator& allocator) : size_(other.size_), allocator_(allocator) {
    if (other.cells_ != nullptr) {
      std::memcpy(overwritable().data(), other.cells_, size_ * sizeof(Cell));
    }
  }

  Cells(Cells&& other) noexcept
      : cells_(std::exchange(other.cells_, nullptr)),
        size_(other.size_),
        block_(other.block_),
        allocator_(other.allocator_) {}

  Cells(const Cells&) = delete;
  Cells& operator=(const Cells&) = delete;
  Cells& operator=(Cells&&) = delete;
  ~Cells() { release(); }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] Allocator allocator() const { return Allocator(allocator_); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return cells_ ? words() * sizeof(std::uint64_t) : 0;
  }

  /// The cells, or null if the table has no memory.
  [[nodiscard]] const Cell* data() const noexcept { return cells_; }
  [[nodiscard]] Cell* data() noexcept { return cells_; }
  /// The cells, or none if the table has no memory.
  [[nodiscard]] std::span<const Cell> cells() const noexcept { return {cells_, cells_ ? size_ : 0}; }

  /// The cells, which are allocated first if the table has no memory.
  ROUGHLY_INLINE std::span<Cell> writable() {
    if (cells_ == nullptr) [[unlikely]] {
      allocate_blank();
    }
    return {cells_, size_};
  }

  /// The same without the check, for a caller that knows that the table has memory.
  ROUGHLY_INLINE std::span<Cell> present() noexcept {
    ROUGHLY_ASSERT(cells_ != nullptr);
    return {cells_, size_};
  }

  /// As `writable`, but new memory is not made blank. The caller must write every cell.
  std::span<Cell> overwritable() {
    if (cells_ == nullptr) {
      block_ = Traits::allocate(allocator_, words());
      void* start = std::to_address(block_);
      std::size_t room = words() * sizeof(std::uint64_t);
      cells_ = static_cast<Cell*>(std::align(cache_line, size_ * sizeof(Cell), start, room));
      // Any other allocator decides for itself how its memory is paged.
      if constexpr (std::is_same_v<WordAllocator, std::allocator<std::uint64_t>>) {
        advise_huge_pages(cells_, size_ * sizeof(Cell));
      }
    }
    return {cells_, size_};
  }

  void clear() noexcept {
    if (cells_ != nullptr) {
      std::memset(static_cast<void*>(cells_), Blank, size_ * sizeof(Cell));
    }
  }

  /// Clears the table by giving its memory back.
  void release() noexcept {
    if (cells_ != nullptr) {
      Traits::deallocate(allocator_, block_, words());
      cells_ = nullptr;
    }
  }

  [[nodiscard]] bool blank() const noexcept {
    const auto bytes = std::as_bytes(cells());
    return bytes.empty() || (bytes[0] == std::byte{Blank} &&
                             std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
  }

  /// Sets each cell to `combine(cell, other's cell)`, which is called on vectors of `Lane`. The tables have
  /// one size, a whole number of lanes. If `other` has no memory nothing happens, so blank must be the
  /// identity.
  template <class Lane, class Combine>
  void merge(const Cells& other, Combine combine) {
    ROUGHLY_ASSERT(size_ == other.size_);
    if (other.cells_ == nullptr) {
      return;
    }
    combine_lanes<Lane>(std::as_writable_bytes(writable()), std::as_bytes(other.cells()), combine);
  }

  friend bool operator==(const Cells& a, const Cells& b) noexcept {
    if (a.cells_ == nullptr || b.cells_ == nullptr) {
      return a.size_ == b.size_ && a.blank() && b.blank();
    }
    return a.size_ == b.size_ && std::memcmp(a.cells_, b.cells_, a.size_ * sizeof(Cell)) == 0;
  }

 private:
  [[nodiscard]] std::size_t words() const noexcept {
    return table_heap_bytes(size_ * sizeof(Cell)) / sizeof(std::uint64_t);
  }

  ROUGHLY_OUTLINE void allocate_blank() {
    overwritable();
    clear();
  }

  Cell* cells_ = nullptr;
  std::size_t size_ = 0;
  typename Traits::pointer block_{};
  ROUGHLY_NO_UNIQUE_ADDRESS WordAllocator allocator_;
};

/// `size()` cells whose bytes are all `Blank` until they are written.
///
/// A table that has no memory, because it was moved from or never written, counts as blank and allocates when
/// it is next written. That is what makes a moved-from sketch a working, empty one.
///
/// Assignment changes nothing if it fails. A class keeps that guarantee by making its table its first member.
template <class Cell, class Allocator, unsigned char Blank = 0>
using Table = AllocatorAware<Cells<Cell, Allocator, Blank>>;

/// A number that describes a table's contents, and so goes back to zero when the table is moved away.
template <class T>
struct ResetOnMove {
  T value{};

  ResetOnMove() = default;
  ResetOnMove(const ResetOnMove&) = default;
  ResetOnMove(ResetOnMove&& other) noexcept : value(std::exchange(other.value, T{})) {}
  ResetOnMove& operator=(const ResetOnMove&) = default;
  ResetOnMove& operator=(ResetOnMove&& other) noexcept {
    value = std::exchange(other.value, T{});
    return *this;
  }
  ~ResetOnMove() = default;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
