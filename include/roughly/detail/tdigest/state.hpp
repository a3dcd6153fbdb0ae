#pragma once
// The state of a TDigest (Dunning and Ertl, "Computing extremely accurate quantiles using t-digests", 2019).
//
// The values are summed up by centroids: the mean and the weight of a run of neighbouring values. Centroids
// are light in the tails and heavy in the middle, which is why extreme quantiles are the most accurate.
//
//   Insert  The value joins the centroid whose range it falls in, if that has room (router.hpp). Otherwise it
//           waits in a buffer.
//   Flush   A full buffer and the centroids are merged into one sorted list (sorted_runs.hpp), which is
//           compressed (compression.hpp) to twice as many centroids as are reported.
//   Merge   The other digest's centroids are inserted as if they were weighted values. A side that was
//           compressed first has its centroids halved, which gives both sides the same fineness.
//   Query   A copy is compressed to `compression` centroids, which are interpolated (distribution.hpp).
//
// That is the large form (large_form.hpp), which lies behind a pointer. Until a digest has over a hundred
// values it needs none of it, and only keeps them (small_form.hpp). The form is never saved, and no answer
// depends on it.

#include <array>
#include <concepts>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/quantiles/allocation.hpp"
#include "roughly/detail/tdigest/codec.hpp"
#include "roughly/detail/tdigest/distribution.hpp"
#include "roughly/detail/tdigest/large_form.hpp"
#include "roughly/detail/tdigest/small_form.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest {

/// A state, but for copying and assignment.
///
/// Calls that change a digest take temporary memory from its allocator. `const` calls take it from the
/// default one, since many threads may make them at once.
template <class Value, class Allocator>
class Parts {
  using Small = SmallForm<Value, Allocator>;
  using Large = LargeForm<Value, Allocator>;

 public:
  static constexpr std::string_view kind = std::same_as<Value, float> ? "TDigest<float>" : "TDigest";

  Parts(double compression, const Allocator& allocator) : small_(allocator), compression_(compression) {}

  /// Takes centroids that `require_valid` accepts, and compresses them in place if they are too many.
  Parts(const Header& header, std::span<Centroid> centroids, const Allocator& allocator)
      : Parts(header.compression, allocator) {
    Runs runs;
    runs.centroids = centroids;
    runs.extremes = header.extremes;
    if (!centroids.empty() && !small_.try_assign(runs, header.extremes, total_weight(centroids), limit())) {
      large_ = quantiles::create<Large>(allocator, header, centroids, allocator);
    }
  }

  Parts(const Parts& other, const Allocator& allocator) : Parts(other.compression_, allocator) {
    copy(other);
  }

  Parts(Parts&& other) noexcept
      : large_(std::exchange(other.large_, nullptr)),
        small_(std::move(other.small_)),
        compression_(other.compression_) {}

  Parts& operator=(Parts&&) = delete;
  ~Parts() { release_large(); }

  [[nodiscard]] double compression() const noexcept { return compression_; }
  [[nodiscard]] double total() const noexcept { return is_large() ? large_->total() : small_.total(); }
  [[nodiscard]] bool empty() const noexcept { return is_large() ? large_->empty() : small_.size() == 0; }
  [[nodiscard]] bool has_room_for(double weight) const { return is_allowed(total() + weight); }
  [[nodiscard]] Allocator allocator() const { return small_.allocator(); }

  [[nodiscard]] Extremes extremes() const noexcept {
    return is_large() ? large_->extremes() : small_.rows().extremes();
  }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return is_large() ? sizeof(Large) + large_->heap_bytes() : small_.heap_bytes();
  }

  void clear() noexcept { is_large() ? large_->clear() : small_.clear(); }

  void shrink_to_fit() {
    if (!is_large()) {
      small_.shrink_to_fit();
    } else if (large_->try_copy_to(small_)) {
      release_large();
    } else {
      large_->shrink_to_fit();
    }
  }

  /// Returns false, changing nothing, if the value is not finite.
  ROUGHLY_INLINE bool insert(Value given) {
    const auto value = narrow_cast<double>(given);
    if (!is_finite(value)) [[unlikely]] {
      return false;
    }
    if (is_large()) [[likely]] {
      large_->insert(value);
    } else {
      insert_while_small(value);
    }
    return true;
  }

  /// The same with a weight, which must be positive. It also returns false if the total has no room for it.
  ROUGHLY_INLINE bool insert(Value given, double weight) {
    const auto value = narrow_cast<double>(given);
    if (!is_finite(value)) [[unlikely]] {
      return false;
    }
    if (!is_large()) [[unlikely]] {
      return insert_while_small(value, weight);
    }
    if (!is_allowed(large_->total() + weight)) [[unlikely]] {
      return false;
    }
    large_->insert(value, weight);
    return true;
  }

  /// Makes room in a small form for a batch that will come one value at a time.
  ROUGHLY_INLINE void expect(std::size_t values) {
    if (!is_large()) [[unlikely]] {
      reserve_small(values);
    }
  }

  /// Inserts the values before the first that is not finite, and returns their number.
  std::size_t insert(std::span<const Value> values) {
    if (!is_large() && reserve_small(values.size())) {
      return small_.push(values);
    }
    return large().insert(values);
  }

  /// Adds the contents of `other`, which may be this digest. The total must have room for them.
  void merge(const Parts& other) {
    if (other.empty()) {
      return;
    }
    if (empty() && compression_ == other.compression_) {
      replace_with(other);
    } else if (!other.is_large()) {
      merge(other.small_);
    } else if (Small few(allocator()); !is_large() && other.large_->try_copy_to(few)) {
      merge(few);
    } else {
      large().merge(*other.large_);
    }
  }

  /// Leaves at most `compression` centroids, and nothing in the buffer.
  void compress() {
    if (is_large() || !small_.try_compress()) {
      large().compress();
    }
  }

  /// What `compress` would leave.
  [[nodiscard]] Contents contents() const {
    if (is_large()) {
      return large_->contents();
    }
    std::array<Centroid, most_cells> room;
    const std::span<const Centroid> list = small_.rows().write_centroids(room.data());
    return {.header = {.compression = compression_, .extremes = ends_of(list)},
            .centroids = {list.begin(), list.end()}};
  }

  /// Returns `ask(distribution)` for what `compress` would leave.
  template <class Ask>
  auto query(Ask ask) const {
    return is_large() ? large_->query(ask) : query_small(ask);
  }

  /// The same for one call of `quantile` or `cdf`, which the rows of a small form answer by themselves.
  template <class Ask>
  auto query_once(Ask ask) const {
    return is_large() ? large_->query(ask) : ask(small_.rows());
  }

  /// The same for many such calls, which share one sort.
  template <class Ask>
  auto query_often(Ask ask) const {
    return !is_large() && small_.rows().are_settled() ? ask(small_.rows()) : query(ask);
  }

  bool operator==(const Parts& other) const { return contents() == other.contents(); }

  void write_to(Writer& out) const { contents().write_to(out); }

  static Result<AllocatorAware<Parts>> read_from(Reader& in, const Allocator& allocator = Allocator()) {
    const Header header = read_header(in);
    const Scratch<Centroid, incoming_on_stack, Allocator> centroids(read_centroid_count(in, header),
                                                                    allocator);
    read_centroids(in, centroids.elements());
    if (!require_valid<Value>(in, header, centroids.elements())) {
      return in.error();
    }
    return AllocatorAware<Parts>(header, centroids.elements(), allocator);
  }

 private:
  [[nodiscard]] ROUGHLY_INLINE bool is_large() const noexcept { return large_ != nullptr; }
  ROUGHLY_INLINE static bool is_allowed(double total) { return total <= max_total_weight; }
  [[nodiscard]] std::size_t limit() const { return cell_limit(compression_); }

  /// The extremes of exact centroids, as they are saved.
  static Extremes ends_of(std::span<const Centroid> list) {
    return list.empty() ? Extremes{0, 0} : Extremes{list.front().mean, list.back().mean};
  }

  /// The large form, which the digest first takes if it is small.
  Large& large() {
    if (!is_large()) {
      grow_large();
    }
    return *large_;
  }

  ROUGHLY_OUTLINE void grow_large() {
    large_ = quantiles::create<Large>(allocator(), compression_, small_);
    small_.release();
  }

  void release_large() noexcept {
    if (is_large()) {
      quantiles::destroy(allocator(), std::exchange(large_, nullptr));
    }
  }

  // Each of these three is a call, so that the one before it needs no stack frame for what seldom happens.
  ROUGHLY_OUTLINE void insert_while_small(double value) {
    if (small_.is_full()) [[unlikely]] {
      insert_without_room(value);
    } else {
      small_.push(value);
    }
  }

  ROUGHLY_OUTLINE void insert_without_room(double value) {
    if (!small_.try_grow_and_push(value, limit())) [[unlikely]] {
      insert_as_large(value);
    }
  }

  template <class AnyWeight = UnitWeight>
  ROUGHLY_OUTLINE void insert_as_large(double value, AnyWeight weight = {}) {
    large().insert(value, weight);
  }

  ROUGHLY_OUTLINE bool insert_while_small(double value, double weight) {
    if (small_.try_insert(value, weight, limit())) {
      return true;
    }
    if (!has_room_for(weight)) {
      return false;
    }
    insert_as_large(value, weight);
    return true;
  }

  ROUGHLY_OUTLINE bool reserve_small(std::size_t more) { return small_.try_reserve(more, limit()); }

  void merge(const Small& few) {
    if (is_large() || !small_.try_merge(few, limit())) {
      // `few` may be this digest's own small form, which growing large empties.
      const bool is_own = &few == &small_;
      Large& own = large();
      is_own ? own.merge(own) : own.merge(few);
    }
  }

  /// This digest is empty and small, and has the other's compression.
  ROUGHLY_INLINE void copy(const Parts& other) {
    if (!other.is_large()) {
      small_.assign(other.small_);
    } else {
      copy(*other.large_);
    }
  }

  ROUGHLY_OUTLINE void copy(const Large& other) {
    if (!other.try_copy_to(small_)) {
      large_ = quantiles::create<Large>(allocator(), other, allocator());
      small_.release();
    }
  }

  /// This digest is empty, and has the other's compression.
  void replace_with(const Parts& other) {
    if (is_large()) {
      Parts next(other, allocator());
      std::swap(large_, next.large_);
      small_.swap(next.small_);
    } else {
      copy(other);
    }
  }

  template <class Ask>
  ROUGHLY_OUTLINE auto query_small(Ask ask) const {
    std::array<Centroid, most_cells> room;
    std::array<double, most_cells> rank_room;
    const std::span<const Centroid> list = small_.rows().write_centroids(room.data());
    const std::span<double> ranks(rank_room.data(), list.size());
    write_ranks(list, ranks);
    return ask(Distribution(list, ranks, ends_of(list)));
  }

  Large* large_ = nullptr;
  Small small_;  ///< It is empty, and has no memory, while there is a large form.
  double compression_;
};

template <class Value, class Allocator>
using State = AllocatorAware<Parts<Value, Allocator>>;

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest
