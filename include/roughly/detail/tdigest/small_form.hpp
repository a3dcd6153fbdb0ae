#pragma once
// The form of a digest that has few values, all of whole weight. It keeps them as rows (rows.hpp), the first
// 16 bytes of them inside the object.
//
// It stands for exactly one large form, cell for cell: the settled rows at its front are that form's
// centroids, and the rest are its buffer. So a digest flushes at the same insert, and saves the same bytes,
// whenever it changes form.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/detail/quantiles/allocation.hpp"
#include "roughly/detail/tdigest/rows.hpp"
#include "roughly/detail/tdigest/sorted_runs.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest {

/// The most cells that a digest keeps in the small form. So few are never compressed, and never fill the
/// buffer of the large form.
ROUGHLY_INLINE std::size_t cell_limit(double compression) {
  return min_of(narrow_cast<std::size_t>(static_cast<std::int32_t>(compression)), most_cells);
}

/// A `try_` call returns false if the result would not be a small form of at most `limit` cells. Then, and if
/// it throws, nothing has changed.
template <class Value, class Allocator>
class SmallForm {
  using Cell = typename Rows<Value>::Cell;
  /// Room on the stack for any small form, and for one more row.
  using Draft = std::array<Cell, most_cells + 2>;

 public:
  explicit SmallForm(const Allocator& allocator) : allocator_(allocator) {}

  /// A copy that has no spare room.
  SmallForm(const SmallForm& other, const Allocator& allocator) : allocator_(allocator) { assign(other); }

  SmallForm(SmallForm&& other) noexcept : allocator_(other.allocator_) { swap(other); }
  SmallForm& operator=(SmallForm&&) = delete;
  ~SmallForm() { deallocate(); }

  /// Both must have the same allocator.
  void swap(SmallForm& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(sizes_, other.sizes_);
  }

  [[nodiscard]] Allocator allocator() const { return allocator_; }
  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return is_inline() ? 0 : sizes_.capacity * sizeof(Cell);
  }

  [[nodiscard]] std::size_t size() const noexcept { return sizes_.cells; }
  [[nodiscard]] std::uint32_t total() const noexcept { return sizes_.cells + sizes_.extra_weight; }
  [[nodiscard]] Rows<Value> rows() const { return {cells(), total(), sizes_.settled == sizes_.cells}; }

  /// The cells that stand for centroids, and those that stand for the buffer.
  [[nodiscard]] std::span<const Cell> settled() const { return cells().first(sizes_.settled); }
  [[nodiscard]] std::span<const Cell> buffered() const { return cells().subspan(sizes_.settled); }

  [[nodiscard]] ROUGHLY_INLINE bool is_full() const { return sizes_.cells == sizes_.capacity; }

  /// Adds a finite value of weight 1. It must not be full.
  ROUGHLY_INLINE void push(double value) {
    ROUGHLY_ASSERT(!is_full());
    const std::size_t place = sizes_.cells;
    data()[place] = Rows<Value>::cell_of(without_negative_zero(value));
    sizes_.cells = narrow_cast<std::uint8_t>(place + 1);
  }

  /// The same when it is full.
  ROUGHLY_INLINE bool try_grow_and_push(double value, std::size_t limit) {
    const std::size_t place = size();
    if (place == limit) {
      return false;
    }
    const Cell cell = Rows<Value>::cell_of(without_negative_zero(value));
    reallocate(min_of(capacity_for(place + 1), limit))[place] = cell;
    sizes_.cells = narrow_cast<std::uint8_t>(place + 1);
    return true;
  }

  /// Adds the values before the first that is not finite, and returns their number. There must be room.
  std::size_t push(std::span<const Value> values) {
    ROUGHLY_ASSERT(size() + values.size() <= sizes_.capacity);
    Cell* const first = data() + size();
    std::size_t count = 0;
    for (; count < values.size() && is_finite(values[count]); ++count) {
      first[count] = Rows<Value>::cell_of(without_negative_zero(narrow_cast<double>(values[count])));
    }
    sizes_.cells = narrow_cast<std::uint8_t>(size() + count);
    return count;
  }

  /// Makes room for so many more cells.
  ROUGHLY_INLINE bool try_reserve(std::size_t more, std::size_t limit) {
    if (more > limit - size()) {
      return false;
    }
    reserve(more, limit);
    return true;
  }

  /// The value is finite, and the weight is positive.
  ROUGHLY_INLINE bool try_insert(double value, double weight, std::size_t limit) {
    const std::size_t needed = size() + (weight == 1 ? 1 : 2);
    if (!is_row_weight(weight) || needed > limit || total() > most_row_weight) {
      return false;
    }
    const auto whole = static_cast<std::uint32_t>(weight);
    const std::uint32_t new_total = total() + whole;
    if (needed > sizes_.capacity) {
      reallocate(min_of(min_of(capacity_for(new_total), 3 * needed), limit));
    }
    set_size(Rows<Value>::write(data() + size(), without_negative_zero(value), whole), new_total);
    return true;
  }

  /// Adds a row for each distinct value of `other`, which may be this object.
  bool try_merge(const SmallForm& other, std::size_t limit) {
    if (size() + other.size() > limit || total() + other.total() > most_row_weight) {
      return false;
    }
    Draft draft;
    const std::span<const Cell> theirs =
        other.sizes_.settled == other.size() && this != &other
            ? other.cells()
            : std::span(draft.data(), other.rows().write_settled(draft.data()));
    reserve(theirs.size(), limit);
    const std::uint32_t new_total = total() + other.total();
    set_size(std::copy(theirs.begin(), theirs.end(), data() + size()), new_total);
    return true;
  }

  /// Makes one row of each distinct value, and settles them all.
  bool try_compress() {
    if (total() > most_row_weight) {
      return false;
    }
    if (sizes_.settled != size()) {
      // The rows are read in full before the first is written.
      set_size(rows().write_settled(data()), total());
      sizes_.settled = sizes_.cells;
    }
    return true;
  }

  /// Takes the contents of a large form, which has these extremes and this total. This one must be empty.
  bool try_assign(const Runs& runs, Extremes extremes, double large_total, std::size_t limit) {
    if (runs.centroids.size() + runs.units.size() + runs.pairs.size() > limit ||
        !(large_total <= most_row_weight)) {
      return false;
    }
    Draft draft;
    Cell* end = draft.data();
    std::uint32_t sum = 0;
    Extremes seen;
    const auto add = [&](const Centroid& row) ROUGHLY_KERNEL {
      if (!row.exact || !is_row_weight(row.weight) || !is_row_value(row.mean)) {
        return false;
      }
      const auto weight = static_cast<std::uint32_t>(row.weight);
      end = Rows<Value>::write(end, row.mean, weight);
      sum += weight;
      seen.include(row.mean);
      return end <= draft.data() + limit;
    };
    // An extreme can be known although no centroid lies at it, and rows could not say so.
    if (!std::all_of(runs.centroids.begin(), runs.centroids.end(), add) || !are_same(seen, runs.extremes)) {
      return false;
    }
    const auto settled_cells = narrow_cast<std::uint8_t>(end - draft.data());
    bool fits = true;
    for (const double unit : runs.units) {
      fits = fits && add(as_centroid(unit));
    }
    for (std::size_t i = 0; i < runs.pairs.size(); i += 2) {
      fits = fits && add(unpacked(runs.pairs[i], runs.pairs[i + 1]));
    }
    if (!fits || !are_same(seen, extremes) || sum != large_total) {
      return false;
    }
    fill({draft.data(), end}, sum, settled_cells);
    return true;
  }

  /// Copies the other's rows. This one must be empty.
  void assign(const SmallForm& other) { fill(other.cells(), other.total(), other.sizes_.settled); }

  /// Keeps the memory.
  void clear() noexcept { sizes_ = {.capacity = sizes_.capacity}; }

  /// Clears it by giving its memory back.
  void release() noexcept {
    deallocate();
    memory_ = {};
    sizes_ = {};
  }

  void shrink_to_fit() {
    if (!is_inline() && !is_full()) {
      SmallForm(*this, allocator_).swap(*this);
    }
  }

 private:
  static constexpr std::uint8_t inline_cells = 16 / sizeof(Cell);

  struct Sizes {
    /// The total less the number of cells, which a value of weight 1 leaves as it is.
    std::uint32_t extra_weight = 0;
    std::uint8_t cells = 0;
    std::uint8_t settled = 0;  ///< So many leading cells stand for centroids.
    std::uint8_t capacity = inline_cells;
  };

  union Memory {
    std::array<Cell, inline_cells> here;  ///< The cells, while the capacity is `inline_cells`.
    Cell* heap;
  };

  static bool are_same(double a, double b) {
    return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
  }
  static bool are_same(Extremes a, Extremes b) {
    return are_same(a.lowest, b.lowest) && are_same(a.highest, b.highest);
  }

  /// A loaded mean can be -0, or lie between two floats.
  ROUGHLY_INLINE static bool is_row_value(double mean) {
    if constexpr (sizeof(Value) == sizeof(double)) {
      return are_same(mean, without_negative_zero(mean));
    } else {
      return are_same(mean, without_negative_zero(rounded_to<Value>(mean)));
    }
  }

  [[nodiscard]] ROUGHLY_INLINE bool is_inline() const noexcept { return sizes_.capacity == inline_cells; }
  ROUGHLY_INLINE Cell* data() { return is_inline() ? memory_.here.data() : memory_.heap; }
  [[nodiscard]] ROUGHLY_INLINE std::span<const Cell> cells() const {
    return {is_inline() ? memory_.here.data() : memory_.heap, sizes_.cells};
  }

  /// The most cells that keep a digest within 1.5 times a full std::vector of so many values. A digest's own
  /// 40 bytes are 4 more than 1.5 times the vector's.
  static std::size_t capacity_for(std::size_t values) {
    return ((values * sizeof(Cell) * 3 / 2) - 4) / sizeof(Cell);
  }

  ROUGHLY_INLINE void set_size(const Cell* end, std::uint32_t new_total) {
    sizes_.cells = narrow_cast<std::uint8_t>(end - data());
    sizes_.extra_weight = new_total - sizes_.cells;
  }

  ROUGHLY_INLINE void fill(std::span<const Cell> from, std::uint32_t new_total, std::uint8_t settled_cells) {
    ROUGHLY_ASSERT(size() == 0);
    if (from.size() > sizes_.capacity) {
      replace_memory(quantiles::allocate<Cell>(allocator_, from.size()), from.size());
    }
    set_size(std::copy(from.begin(), from.end(), data()), new_total);
    sizes_.settled = settled_cells;
  }

  ROUGHLY_INLINE void reserve(std::size_t more, std::size_t limit) {
    if (size() + more > sizes_.capacity) {
      reallocate(max_of(size() + more, min_of(capacity_for(std::size_t{sizes_.capacity} + 1), limit)));
    }
  }

  /// Returns the new cells.
  ROUGHLY_INLINE Cell* reallocate(std::size_t capacity) {
    ROUGHLY_ASSERT(capacity > sizes_.capacity && capacity <= most_cells);
    Cell* const larger = quantiles::allocate<Cell>(allocator_, capacity);
    if (is_inline()) {
      std::copy_n(memory_.here.data(), inline_cells, larger);
    } else {
      std::copy_n(memory_.heap, size(), larger);
    }
    replace_memory(larger, capacity);
    return larger;
  }

  ROUGHLY_INLINE void replace_memory(Cell* larger, std::size_t capacity) noexcept {
    deallocate();
    memory_.heap = larger;
    sizes_.capacity = narrow_cast<std::uint8_t>(capacity);
  }

  ROUGHLY_INLINE void deallocate() noexcept {
    if (!is_inline()) {
      quantiles::deallocate(allocator_, memory_.heap, sizes_.capacity);
    }
  }

  Memory memory_{};
  Sizes sizes_;
  ROUGHLY_NO_UNIQUE_ADDRESS Allocator allocator_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest
