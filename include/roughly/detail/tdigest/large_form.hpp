#pragma once
// The form of a digest that has centroids, a buffer and a router. state.hpp explains the method.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/simd/sort.hpp"
#include "roughly/detail/quantiles/scratch.hpp"
#include "roughly/detail/tdigest/arguments.hpp"
#include "roughly/detail/tdigest/centroid.hpp"
#include "roughly/detail/tdigest/codec.hpp"
#include "roughly/detail/tdigest/compression.hpp"
#include "roughly/detail/tdigest/distribution.hpp"
#include "roughly/detail/tdigest/router.hpp"
#include "roughly/detail/tdigest/small_form.hpp"
#include "roughly/detail/tdigest/sorted_runs.hpp"
#include "roughly/detail/tdigest/storage.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest {

/// So many centroids of a digest that is merged or loaded need no allocation.
inline constexpr std::size_t incoming_on_stack = 512;

template <class Value, class Allocator>
class LargeForm {
 public:
  LargeForm(double compression, const Allocator& allocator)
      : storage_(allocator), compression_(compression) {}

  LargeForm(const LargeForm& other, const Allocator& allocator)
      : storage_(other.storage_, allocator), summary_(other.summary_), compression_(other.compression_) {}

  /// The large form that `few` stands for.
  LargeForm(double compression, const SmallForm<Value, Allocator>& few)
      : LargeForm(compression, few.allocator()) {
    if (few.size() == 0) {
      return;
    }
    storage_.reserve(few.settled().size(), std::bit_ceil(few.buffered().size() + 2));
    std::array<Centroid, most_cells> list;
    Centroid* end = list.data();
    Extremes all;
    Rows<Value>::for_each_in(few.settled(), [&](double value, std::uint32_t weight) ROUGHLY_KERNEL {
      *end++ = make_centroid(value, weight, true);
      all.include(value);
    });
    storage_.assign({list.data(), end});
    summary_.of_centroids = all;
    Rows<Value>::for_each_in(few.buffered(), [&](double value, std::uint32_t weight) ROUGHLY_KERNEL {
      storage_.buffer(value, weight);
      all.include(value);
    });
    summary_.extremes = all;
    summary_.total = few.total();
  }

  /// Takes centroids that `require_valid` accepts, and compresses them in place if they are too many.
  LargeForm(const Header& header, std::span<Centroid> centroids, const Allocator& allocator)
      : LargeForm(header.compression, allocator) {
    if (!centroids.empty()) {
      summary_.extremes = header.extremes;
      store_compressed(centroids.size() <= reported_limit()
                           ? centroids
                           : tdigest::compress(centroids, total_weight(centroids), reported_limit()));
    }
  }

  [[nodiscard]] double total() const noexcept { return summary_.total; }
  [[nodiscard]] Extremes extremes() const noexcept { return summary_.extremes; }
  [[nodiscard]] bool empty() const noexcept { return total() == 0; }
  [[nodiscard]] Allocator allocator() const { return storage_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return storage_.heap_bytes(); }

  void clear() noexcept {
    storage_.clear();
    summary_ = {};
  }

  /// Changes no centroid and flushes nothing, so that later answers stay the same too.
  void shrink_to_fit() {
    storage_.shrink_to_fit();
    summary_.open_buffer = 0;
  }

  /// Gives `few`, which is empty, the same contents, if a small form can hold them.
  bool try_copy_to(SmallForm<Value, Allocator>& few) const {
    return summary_.form != Form::routing &&
           few.try_assign(runs(), extremes(), total(), cell_limit(compression_));
  }

  /// The value must be finite, the weight must be positive, and the total must have room for it.
  template <class AnyWeight = UnitWeight>
  ROUGHLY_INLINE void insert(double value, AnyWeight weight = {}) {
    // The kernel finishes the insert, so that its caller has nothing to keep across the call.
    const auto route = [](auto isa, LargeForm* self, double x, AnyWeight w) ROUGHLY_KERNEL {
      if (Router::try_join(self->storage_.router().centroid_for(isa, x), x, w)) [[likely]] {
        self->summary_.total += w;
      } else {
        self->buffer_by_call(x, w);
      }
    };
    if (summary_.routed.contain(value)) [[likely]] {
      dispatch_inline(route, this, value, weight);
    } else if (std::same_as<AnyWeight, UnitWeight> && is_buffer_open()) {
      add_to_buffer(value, weight);
    } else {
      buffer_by_call(value, weight);
    }
  }

  /// Inserts the values before the first that is not finite, and returns their number.
  std::size_t insert(std::span<const Value> values) {
    std::size_t done = 0;
    while (done < values.size() && is_finite(narrow_cast<double>(values[done]))) {
      if (buffer_space() == 0) {
        insert(narrow_cast<double>(values[done++]));
      } else if (summary_.form == Form::routing) {
        done += dispatch([this, rest = values.subspan(done)](auto isa)
                             ROUGHLY_KERNEL { return this->insert_while_room<true>(isa, rest); });
      } else {
        done += insert_while_room<false>(Baseline{}, values.subspan(done));
      }
    }
    return done;
  }

  /// Adds the contents of `other`, which is not empty and may be this digest. The total must have room for
  /// them.
  void merge(const LargeForm& other) {
    const Runs theirs = other.runs_for_merge();
    Sorter<Allocator, incoming_on_stack> sorter(theirs, 0, allocator());
    add_centroids(sorter.sort(theirs), other.extremes(), other.total());
  }

  /// The same for a small form.
  void merge(const SmallForm<Value, Allocator>& other) {
    std::array<Centroid, most_cells> room;
    const std::span<Centroid> theirs = other.rows().write_centroids(room.data());
    add_centroids(theirs, {theirs.front().mean, theirs.back().mean}, other.total());
  }

  /// Leaves at most `compression` centroids, and nothing in the buffer.
  void compress() {
    if (summary_.form != Form::compressed && !empty()) {
      Sorter<Allocator> sorter(runs(), 0, allocator());
      store_compressed(tdigest::compress(sorter.sort(runs()), total(), reported_limit()));
      storage_.keep_shapes(Distribution(storage_.centroids(), storage_.ranks(), extremes()));
    }
  }

  /// What `compress` would leave.
  [[nodiscard]] Contents contents() const {
    return with_compressed([this](std::span<const Centroid> list) {
      const Header header{.compression = compression_, .extremes = empty() ? Extremes{0, 0} : extremes()};
      return Contents{.header = header, .centroids = {list.begin(), list.end()}};
    });
  }

  /// Returns `ask(distribution)` for what `compress` would leave.
  template <class Ask>
  auto query(Ask ask) const {
    if (summary_.form == Form::compressed) {
      return ask(Distribution(storage_.centroids(), storage_.ranks(), extremes(), storage_.shapes()));
    }
    return with_compressed([&](std::span<const Centroid> list) {
      const Scratch<double, 512, DefaultAllocator> ranks(list.size(), {});
      write_ranks(list, ranks.elements());
      return ask(Distribution(list, ranks.elements(), extremes()));
    });
  }

 private:
  enum class Form : std::uint8_t {
    buffering,  ///< Every new value goes to the buffer.
    halving,    ///< As `buffering`, but a merge came after `compressed`, so sorting halves the centroids.
    routing,    ///< The index is the router's tree.
    compressed  ///< The centroids are the reported ones, the index has their ranks, and the buffer is empty.
  };

  struct Summary {
    Real total = 0;
    Extremes extremes;
    Extremes of_centroids;  ///< These leave out the values in the buffer.
    Extremes routed;        ///< The same while the form is `routing`, and otherwise none.
    /// While the buffer holds fewer numbers than this, it has space and the form is not `compressed`. It may
    /// be too low, which only costs one slower insert.
    std::uint32_t open_buffer = 0;
    Form form = Form::buffering;
  };

  [[nodiscard]] std::size_t reported_limit() const { return static_cast<std::size_t>(compression_); }
  /// Working with finer centroids than are reported makes the reported ones even.
  [[nodiscard]] std::size_t working_limit() const { return 2 * reported_limit(); }
  [[nodiscard]] std::size_t buffer_limit() const { return std::bit_ceil(working_limit()); }

  /// How many more values of weight 1 the buffer takes. One place is held back, so that a pair always fits.
  [[nodiscard]] ROUGHLY_INLINE std::size_t buffer_space() const {
    return storage_.buffer_room() - min_of(storage_.buffered() + 1, storage_.buffer_room());
  }

  /// An insert calls this when it adds to the buffer.
  ROUGHLY_INLINE void leave_compressed_form() {
    if (summary_.form == Form::compressed) {
      summary_.form = Form::buffering;
    }
  }

  /// Inserts leading values for as long as they are finite and the buffer has space. Returns their number.
  template <bool Routes, class Isa>
  ROUGHLY_INLINE std::size_t insert_while_room(Isa isa, std::span<const Value> values) {
    const Router router = storage_.router();
    const Extremes routed = summary_.routed;
    double* const units = storage_.end_of_units();
    const std::size_t space = buffer_space();
    Extremes all = extremes();
    std::size_t buffered = 0;
    std::size_t count = 0;
    for (; count < values.size(); ++count) {
      const double value = narrow_cast<double>(values[count]);
      if (!is_finite(value)) [[unlikely]] {
        break;
      }
      if (Routes && routed.contain(value) &&
          Router::try_join(router.centroid_for(isa, value), value, UnitWeight{})) [[likely]] {
        continue;
      }
      if (buffered == space) [[unlikely]] {
        break;
      }
      all.include(units[buffered++] = without_negative_zero(value));
    }
    leave_compressed_form();
    storage_.add_units(buffered);
    // GCC would otherwise keep the two in one vector, and unpack that for every value.
    summary_.extremes = {opaque(all.lowest), opaque(all.highest)};
    summary_.total = plus_ones(total(), count);
    return count;
  }

  [[nodiscard]] ROUGHLY_INLINE bool is_buffer_open() const {
    return storage_.buffered() < summary_.open_buffer;
  }

  /// Being a call, this leaves an insert small enough for compilers to inline.
  template <class AnyWeight>
  ROUGHLY_OUTLINE void buffer_by_call(double value, AnyWeight weight) {
    if (!is_buffer_open()) [[unlikely]] {
      open_buffer();
    }
    add_to_buffer(value, weight);
  }

  ROUGHLY_INLINE void add_to_buffer(double value, double weight) {
    value = without_negative_zero(value);
    storage_.buffer(value, weight);
    summary_.extremes.include(value);
    summary_.total += weight;
  }

  ROUGHLY_OUTLINE void open_buffer() {
    if (buffer_space() == 0) {
      make_room();
    }
    leave_compressed_form();
    summary_.open_buffer = narrow_cast<std::uint32_t>(storage_.buffered() + buffer_space());
  }

  /// Doubles the buffer, or flushes it once it has its full size.
  void make_room() {
    if (storage_.buffer_room() < buffer_limit()) {
      storage_.reserve(0, min_of(max_of<std::size_t>(2 * storage_.buffer_room(), 8), buffer_limit()));
    } else {
      reserve_for_flush(0);
      Sorter<Allocator> sorter(runs(), 0, allocator());
      flush(sorter.sort(runs()));
    }
  }

  void reserve_for_flush(std::size_t incoming) {
    const std::size_t most = runs_for_merge().places() + incoming;
    storage_.reserve(min_of(std::bit_ceil(most), working_limit()), 0);
  }

  /// Routes the centroids of another digest. Those that find no room go to the buffer, or to a flush if they
  /// are too many for that.
  void add_centroids(std::span<Centroid> incoming, Extremes their_extremes, double their_total) {
    // All allocation comes first, so that a failure changes nothing.
    const std::size_t numbers = storage_.buffered() + (2 * incoming.size());
    const bool may_flush = numbers > buffer_limit();
    if (may_flush) {
      reserve_for_flush(incoming.size());
    }
    storage_.reserve(0, min_of(std::bit_ceil(numbers), buffer_limit()));
    Sorter<Allocator> sorter(may_flush ? runs_for_merge() : Runs{}, may_flush ? incoming.size() : 0,
                             allocator());

    if (summary_.form == Form::compressed) {
      summary_.form = Form::halving;
    }
    summary_.extremes.include(their_extremes.lowest);
    summary_.extremes.include(their_extremes.highest);
    summary_.total += their_total;
    const std::span<const Centroid> refused =
        summary_.form == Form::routing ? storage_.router().join_all(incoming, summary_.routed) : incoming;
    if (storage_.buffered() + (2 * refused.size()) > buffer_limit()) {
      flush(sorter.sort(runs(), refused));
    } else {
      for (const Centroid& centroid : refused) {
        storage_.buffer(centroid.mean, packed_weight(centroid));
      }
    }
  }

  /// Replaces the centroids and the buffer with the compressed form of `list`, which holds all of both.
  void flush(std::span<Centroid> list) {
    const bool routes = Router::can_cover(extremes()) &&
                        Router::is_useful(list, storage_.centroids().size(), summary_.of_centroids);
    const std::span<const Centroid> compressed = tdigest::compress(list, total(), working_limit());
    store(compressed, routes ? Form::routing : Form::buffering);
    summary_.total = total_weight(compressed);
    if (routes) {
      storage_.router().build(compressed.size(), total(), working_limit());
    }
  }

  [[nodiscard]] Runs runs() const {
    return {.centroids = storage_.centroids(),
            .extremes = summary_.of_centroids,
            .units = storage_.units(),
            .pairs = storage_.pairs(),
            .halves = summary_.form == Form::halving};
  }

  /// Reported centroids are twice as heavy as working ones, so both sides of a merge halve theirs.
  [[nodiscard]] Runs runs_for_merge() const {
    Runs all = runs();
    all.halves = all.halves || summary_.form == Form::compressed;
    return all;
  }

  /// Returns `use(centroids)` for what `compress` would leave.
  template <class Use>
  ROUGHLY_OUTLINE auto with_compressed(Use use) const {
    if (summary_.form == Form::compressed) {
      return use(storage_.centroids());
    }
    Sorter<DefaultAllocator> sorter(runs(), 0, {});
    return use(tdigest::compress(sorter.sort(runs()), total(), reported_limit()));
  }

  void store(std::span<const Centroid> list, Form form) {
    storage_.assign(list);
    summary_.of_centroids = extremes();
    summary_.routed = form == Form::routing ? extremes() : Extremes{};
    summary_.open_buffer = 0;
    summary_.form = form;
  }

  void store_compressed(std::span<const Centroid> list) {
    storage_.reserve(list.size(), 0);
    store(list, Form::compressed);
    write_ranks(list, storage_.writable_ranks());
    summary_.total = storage_.ranks().back();
  }

  Storage<Allocator> storage_;
  Summary summary_;
  double compression_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest
