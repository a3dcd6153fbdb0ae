#pragma once
// A digest's memory. One allocation holds three arrays, each starting on a cache line:
//
//   the buffer      values of weight 1 from its front, and pairs of a mean and a packed weight from its back
//   the centroids   by rising mean
//   the index       the router's tree while values arrive, or each centroid's rank once they are compressed
//
// A compressed digest has no use for its buffer, and may keep the shapes of its centroids there.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/sort.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/tdigest/centroid.hpp"
#include "roughly/detail/tdigest/distribution.hpp"
#include "roughly/detail/tdigest/router.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest {

template <class Allocator>
class Storage {
 public:
  explicit Storage(const Allocator& allocator) : table_(0, allocator) {}
  Storage(const Storage& other, const Allocator& allocator)
      : table_(other.table_, allocator), sizes_(other.sizes_) {}

  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes(); }

  [[nodiscard]] std::span<const Centroid> centroids() const {
    return {array_at<Centroid>(sizes_.centroids_at), sizes_.centroids};
  }

  /// The index as ranks: the weight up to and including each centroid.
  [[nodiscard]] std::span<const double> ranks() const {
    return {array_at<double>(sizes_.index_at), sizes_.centroids};
  }
  std::span<double> writable_ranks() {
    return {writable_array_at<double>(sizes_.index_at), sizes_.centroids};
  }

  /// The buffer as shapes, or null if it has none. They are valid only until something is buffered.
  [[nodiscard]] const Shape* shapes() const { return sizes_.has_shapes ? array_at<Shape>(0) : nullptr; }

  /// Keeps the shapes of the centroids in the buffer, which is empty, if that has room for them.
  void keep_shapes(const Distribution& distribution) {
    ROUGHLY_ASSERT(buffered() == 0);
    sizes_.has_shapes = sizes_.centroids * sizeof(Shape) <= buffer_room() * sizeof(double);
    if (sizes_.has_shapes) {
      distribution.write_shapes(writable_array_at<Shape>(0));
    }
  }

  /// The index as a tree.
  ROUGHLY_INLINE Router router() {
    return {.tree = writable_array_at<double>(sizes_.index_at),
            .centroids = writable_array_at<Centroid>(sizes_.centroids_at),
            .first_leaf = sizes_.first_leaf};
  }

  /// The buffered values of weight 1, in no order.
  [[nodiscard]] std::span<const double> units() const { return {array_at<double>(0), sizes_.units}; }

  /// The other buffered means, each followed by its packed weight, with the newest first.
  [[nodiscard]] std::span<const double> pairs() const {
    return {array_at<double>(0) + (buffer_room() - sizes_.paired), sizes_.paired};
  }

  /// How many numbers the buffer holds, and how many it has room for.
  [[nodiscard]] ROUGHLY_INLINE std::size_t buffered() const noexcept { return sizes_.units + sizes_.paired; }
  [[nodiscard]] ROUGHLY_INLINE std::size_t buffer_room() const noexcept { return sizes_.buffer_room; }

  void clear() noexcept {
    sizes_.centroids = sizes_.units = sizes_.paired = 0;
    sizes_.has_shapes = false;
  }

  /// Makes room for so many centroids, and for so many numbers in the buffer.
  void reserve(std::size_t centroid_count, std::size_t number_count) {
    if (centroid_count > sizes_.centroid_room || number_count > buffer_room()) {
      reallocate(max_of<std::size_t>(centroid_count, sizes_.centroid_room),
                 max_of(number_count, buffer_room()));
    }
  }

  /// Gives back the room that is not in use.
  void shrink_to_fit() {
    if (sorting_room<double>(sizes_.centroids) < sizes_.centroid_room ||
        sorting_room<double>(buffered()) < buffer_room()) {
      reallocate(sizes_.centroids, buffered());
    }
  }

  /// Adds to the buffer, which must have room for one number if the weight is 1, and otherwise for two.
  ROUGHLY_INLINE void buffer(double mean, double packed_weight) {
    ROUGHLY_ASSERT(buffered() + (packed_weight == 1 ? 1 : 2) <= buffer_room());
    double* const numbers = writable_array_at<double>(0);
    if (packed_weight == 1) {
      numbers[sizes_.units++] = mean;
    } else {
      numbers[buffer_room() - ++sizes_.paired] = packed_weight;
      numbers[buffer_room() - ++sizes_.paired] = mean;
    }
  }

  /// A batch writes values of weight 1 from here on, and then counts them with `add_units`.
  ROUGHLY_INLINE double* end_of_units() { return writable_array_at<double>(0) + sizes_.units; }
  void add_units(std::size_t count) { sizes_.units += narrow_cast<std::uint32_t>(count); }

  /// Replaces the centroids and empties the buffer. The caller must then fill the index.
  void assign(std::span<const Centroid> list) {
    ROUGHLY_ASSERT(list.size() <= sizes_.centroid_room);
    clear();
    copy_list(list, writable_array_at<Centroid>(sizes_.centroids_at));
    sizes_.centroids = narrow_cast<std::uint32_t>(list.size());
    sizes_.first_leaf = narrow_cast<std::uint32_t>(Router::first_leaf_for(list.size()));
  }

 private:
  struct Sizes {
    std::uint32_t centroids = 0;
    std::uint32_t centroid_room = 0;
    std::uint32_t units = 0;
    std::uint32_t paired = 0;  ///< Counts numbers, of which each pair has two.
    std::uint32_t buffer_room = 0;
    std::uint32_t first_leaf = 0;
    // These offsets are in bytes. They follow from the rooms, and are kept to save each insert the
    // arithmetic.
    std::uint32_t centroids_at = 0;
    std::uint32_t index_at = 0;
    bool has_shapes = false;
  };

  [[nodiscard]] std::size_t index_bytes() const {
    return Router::tree_size_for(sizes_.centroid_room) * sizeof(double);
  }

  template <class T>
  [[nodiscard]] ROUGHLY_INLINE const T* array_at(std::size_t offset) const {
    return static_cast<const T*>(static_cast<const void*>(table_.data() + offset));
  }

  template <class T>
  ROUGHLY_INLINE T* writable_array_at(std::size_t offset) {
    return static_cast<T*>(static_cast<void*>(table_.present().data() + offset));
  }

  void reallocate(std::size_t centroid_room, std::size_t number_room) {
    Storage next(allocator());
    next.sizes_ = sizes_;
    next.sizes_.has_shapes = false;
    next.sizes_.centroid_room = narrow_cast<std::uint32_t>(sorting_room<double>(centroid_room));
    next.sizes_.buffer_room = narrow_cast<std::uint32_t>(sorting_room<double>(number_room));
    next.sizes_.centroids_at = narrow_cast<std::uint32_t>(next.buffer_room() * sizeof(double));
    next.sizes_.index_at =
        narrow_cast<std::uint32_t>(next.sizes_.centroids_at + (next.sizes_.centroid_room * sizeof(Centroid)));
    next.table_ = Table<std::byte, Allocator>(next.sizes_.index_at + next.index_bytes(), allocator());
    next.table_.overwritable();
    double* const numbers = next.writable_array_at<double>(0);
    std::copy(units().begin(), units().end(), numbers);
    std::copy_backward(pairs().begin(), pairs().end(), numbers + next.buffer_room());
    std::copy(centroids().begin(), centroids().end(),
              next.writable_array_at<Centroid>(next.sizes_.centroids_at));
    std::copy_n(array_at<std::byte>(sizes_.index_at), min_of(index_bytes(), next.index_bytes()),
                next.writable_array_at<std::byte>(next.sizes_.index_at));
    *this = std::move(next);
  }

  Table<std::byte, Allocator> table_;
  Sizes sizes_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest
