#pragma once
// The state of an ExponentialHistogram. The method is DDSketch's (Masson, Rim and Lee, 2019), on the buckets
// of OpenTelemetry's exponential histogram.
//
// At scale s the base is b = 2^(2^-s), and bucket i counts the values above b^i and up to b^(i+1). Negative
// values have buckets of their own, and so has zero. The counts are exact, so a quantile's bucket is known
// for certain, and the harmonic mean of its ends is within (b - 1) / (b + 1) of every value in it. Merging
// adds the counts. Lowering the scale by one joins neighbouring buckets in pairs, and gives exactly the
// histogram that would have been built at that scale.
//
// grid.hpp says which values are counted together, counts.hpp and windows.hpp keep the counters, kernels.hpp
// counts a batch, and distribution.hpp answers the queries.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/histogram/codec.hpp"
#include "roughly/detail/histogram/contents.hpp"
#include "roughly/detail/histogram/counts.hpp"
#include "roughly/detail/histogram/distribution.hpp"
#include "roughly/detail/histogram/kernels.hpp"
#include "roughly/detail/quantiles/values.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram {

inline constexpr std::uint64_t max_total = largest<std::uint64_t>;

/// A state, but for copying and assignment.
template <class Value, class Allocator>
class Parts {
 public:
  static constexpr std::string_view kind =
      std::same_as<Value, float> ? "ExponentialHistogram<float>" : "ExponentialHistogram";

  /// An empty histogram, which has allocated nothing.
  Parts(const Parameters& parameters, const Allocator& allocator) : Parts(parameters, Counts(allocator)) {}

  /// `contents` must have passed the checks of `read_payload`.
  Parts(const Contents<Allocator>& contents, const Allocator& allocator)
      : Parts(contents.parameters, allocator) {
    replace_counts(contents.cells, Grid<Value>(contents.scale));
    set_summary(contents.summary);
  }

  Parts(const Parts& other, const Allocator& allocator)
      : Parts(other.parameters(), Counts(other.counts_, allocator)) {
    shift_ = other.shift_;
    set_summary(other.summary());
  }

  Parts(Parts&& other) noexcept : Parts(other.parameters(), std::move(other.counts_)) {
    shift_ = other.shift_;
    set_summary(other.summary());
    other.clear();
  }

  Parts& operator=(Parts&&) = delete;
  ~Parts() = default;

  /// Returns false, changing nothing, if the value is not finite or the total is at its limit.
  ROUGHLY_INLINE bool insert(Value value) { return insert_one<Signs::positive>(value); }

  /// Returns false, changing nothing, if the value is not finite or the total would pass its limit.
  ROUGHLY_OUTLINE bool insert(Value value, std::uint64_t weight) {
    if (!quantiles::is_finite(value) || weight > max_total - total_) {
      return false;
    }
    if (weight == 0) {
      return true;
    }
    const Ordinal ordinal = ordinal_of(value);
    std::uint64_t* const counter = counts_.has_windows() ? counter_for(value) : nullptr;
    if (counter != nullptr && *counter >= counts_.windows().least_open_count()) [[likely]] {
      *counter += weight;
    } else {
      add_cell({.key = grid().key_of(ordinal), .count = weight});
    }
    total_ += weight;
    widen_extremes(ordinal);
    sum_ = joined_sum(sum_, rounded_product(static_cast<double>(value), static_cast<double>(weight)));
    return true;
  }

  /// The number of values does not say how many cells they will occupy, so nothing is reserved.
  static void expect(std::size_t /*values*/) {}

  /// Inserts up to the first value that is refused, and returns the number before it.
  ROUGHLY_OUTLINE std::size_t insert(std::span<const Value> values) {
    std::size_t done = 0;
    while (done < values.size()) {
      const std::size_t left = values.size() - done;
      const std::size_t length = left < chunk_step ? left : min_of(longest_chunk, left - (left % chunk_step));
      const std::size_t end = done + length;
      if (length >= chunk_step && counts_.has_windows() && length <= max_total - total_) {
        done += insert_chunk(values.subspan(done, length));
      }
      for (; done < end; ++done) {
        if (!insert_one<Signs::any>(values[done])) {
          return done;
        }
      }
    }
    return done;
  }

  /// Returns false, changing nothing, if the total would pass its limit. `other` may be this object.
  bool merge(const Parts& other) {
    const Summary theirs = other.summary();
    if (theirs.total > max_total - total_) {
      return false;
    }
    if (theirs.total == 0) {
      return true;
    }
    if (shift_ != other.shift_ ||
        !(counts_.try_add_small(other.counts_, most_occupied()) ||
          counts_.try_add_in_place(other.counts_, window_rules(grid()), most_occupied()))) {
      const Grid<Value> common(min_of(grid().scale(), other.grid().scale()));
      const auto cells_of = [&](const Parts& part) {
        Cells<Allocator> cells = part.counts_.cells(allocator());
        coarsen(cells, part.grid(), common);
        return cells;
      };
      replace_counts_within_limit(added(cells_of(*this), cells_of(other), allocator()), common);
    }
    total_ += theirs.total;
    widen_extremes(theirs.extremes.lower);
    widen_extremes(theirs.extremes.upper);
    has_exact_extremes_ = has_exact_extremes_ && theirs.has_exact_extremes;
    sum_ = joined_sum(sum_, theirs.sum);
    return true;
  }

  void clear() noexcept {
    // Windows that were placed at another scale could cover keys that the rules of this one forbid.
    if (grid().scale() == first_scale_) {
      counts_.clear();
    } else {
      counts_.release();
    }
    shift_ = shift_for(first_scale_);
    set_summary({});
  }

  void shrink_to_fit() { counts_.shrink_to_fit(window_rules(grid())); }

  [[nodiscard]] Parameters parameters() const { return {.scale = first_scale_, .max_buckets = max_buckets_}; }
  [[nodiscard]] Grid<Value> grid() const { return Grid<Value>(fraction_bits - shift_); }
  [[nodiscard]] Summary summary() const {
    return {.total = total_, .extremes = extremes_, .has_exact_extremes = has_exact_extremes_, .sum = sum_};
  }
  [[nodiscard]] Distribution<Value, Allocator> distribution() const { return {grid(), summary(), counts_}; }
  [[nodiscard]] Allocator allocator() const { return counts_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return counts_.heap_bytes(); }

  bool operator==(const Parts& other) const {
    return parameters() == other.parameters() && shift_ == other.shift_ && total_ == other.total_ &&
           extremes_ == other.extremes_ && has_exact_extremes_ == other.has_exact_extremes_ &&
           canonical_bits(sum_) == canonical_bits(other.sum_) &&
           // The histogram's own allocator is left alone, since it need not be safe for concurrent readers.
           counts_.cells(DefaultAllocator()) == other.counts_.cells(DefaultAllocator());
  }

  void write_to(Writer& out) const { write_payload(out, parameters(), grid(), summary(), counts_); }

  static Result<AllocatorAware<Parts>> read_from(Reader& in, const Allocator& allocator = Allocator()) {
    const Contents<Allocator> contents = read_payload<Value>(in, allocator);
    if (!in.ok()) {
      return in.error();
    }
    return AllocatorAware<Parts>(contents, allocator);
  }

 private:
  /// The extremes of an empty histogram, which any value replaces.
  static constexpr Interval<Ordinal> no_extremes{largest<Ordinal>, -largest<Ordinal>};

  Parts(const Parameters& parameters, Counts<Allocator>&& counts) noexcept
      : counts_(std::move(counts)),
        shift_(shift_for(parameters.scale)),
        first_scale_(narrow_cast<std::int8_t>(parameters.scale)),
        max_buckets_(parameters.max_buckets & greatest_bucket_limit) {}

  static std::uint8_t shift_for(int scale) { return narrow_cast<std::uint8_t>(fraction_bits - scale); }

  void set_summary(const Summary& summary) noexcept {
    total_ = summary.total;
    extremes_ = summary.total == 0 ? no_extremes : summary.extremes;
    has_exact_extremes_ = summary.has_exact_extremes;
    sum_ = summary.sum;
  }

  /// The values that an insert counts without a call. Taking any sign costs a few more instructions.
  enum class Signs : std::uint8_t { positive, any };

  template <Signs Quick>
  ROUGHLY_INLINE bool insert_one(Value value) {
    // Reading the sum before every branch, and writing it after them, lets compilers keep it in a register
    // throughout a loop. Otherwise each insert would wait for the last one's sum to pass through memory.
    double sum = rounded_sum(sum_, static_cast<double>(value));
    if (!counts_.has_windows() || !try_count<Quick>(value)) [[unlikely]] {
      if (!(Quick == Signs::positive ? insert_of_any_sign(value) : insert(value, 1))) {
        return false;
      }
      sum = opaque(sum_);
    }
    sum_ = sum;
    return true;
  }

  ROUGHLY_OUTLINE bool insert_of_any_sign(Value value) { return insert_one<Signs::any>(value); }

  /// Does all of an insert but the sum, if the value has an open counter in the windows.
  template <Signs Quick>
  ROUGHLY_INLINE bool try_count(Value value) {
    if constexpr (Quick == Signs::positive) {
      const Window& window = counts_.windows().window(0);
      const Key key = level_by_table(std::bit_cast<std::uint64_t>(static_cast<double>(value)), shift_);
      // The bits of a positive value are its ordinal.
      return window.covers(key) && try_raise(window.counters[window.place_of(key)],
                                             std::bit_cast<typename Encoding<Value>::Bits>(value));
    } else {
      std::uint64_t* const counter = counter_for(value);
      return counter != nullptr && try_raise(*counter, ordinal_of(value));
    }
  }

  /// The counter in the windows for a value of any sign, or null. It is the right one only if it is open.
  ROUGHLY_INLINE std::uint64_t* counter_for(Value value) {
    const Ordinal ordinal = ordinal_of(value);
    const Window& window = counts_.windows().window(ordinal >> 63);
    if (const Key key = quick_key(value, shift_); window.covers(key)) [[likely]] {
      ROUGHLY_ASSUME(window.counters != nullptr);
      return window.counters + window.place_of(key);
    }
    return ordinal == 0 ? window.counters - 1 : nullptr;
  }

  /// Adds to a cell that may have no counter yet.
  ROUGHLY_OUTLINE void add_cell(const Cell& cell) {
    // Once so many values have come one at a time, windows are worth their memory.
    const bool is_busy = cell.count == 1 && total_ >= Counts<Allocator>::most_words;
    if (counts_.occupied() >= most_occupied() && !counts_.is_occupied(cell.key)) {
      replace_counts_within_limit(added(counts_.cells(allocator()), std::span(&cell, 1), allocator()),
                                  grid());
    } else if (is_busy || !counts_.try_add_small(cell)) {
      counts_.add_to_windows(cell, window_rules(grid()));
    }
  }

  ROUGHLY_INLINE bool try_raise(std::uint64_t& counter, Ordinal value) {
    if (counter < counts_.windows().least_open_count()) [[unlikely]] {
      return false;
    }
    // Adding first and undoing it on a wrap takes fewer instructions than a check beforehand.
    if (++total_ == 0) [[unlikely]] {
      total_ = max_total;
      return false;
    }
    ++counter;
    widen_extremes(value);
    return true;
  }

  /// A new extreme is either rare or, in a sorted stream, the rule, so the branches are predictable.
  ROUGHLY_INLINE void widen_extremes(Ordinal value) {
    if (value < extremes_.lower) [[unlikely]] {
      extremes_.lower = value;
    }
    if (value > extremes_.upper) [[unlikely]] {
      extremes_.upper = value;
    }
  }

  /// The limit cannot hold at the lowest scale, which has seven cells.
  [[nodiscard]] std::size_t most_occupied() const {
    return max_buckets_ == 0 || grid().scale() == min_scale ? largest<std::size_t> : max_buckets_;
  }

  /// Above `table_scale` no counter is open, because the quick ways would find the wrong one. Under
  /// `max_buckets` an empty one is not, because occupying it may have to lower the scale.
  [[nodiscard]] WindowRules window_rules(const Grid<Value>& on) const {
    const std::uint64_t least_open_count = max_buckets_ == 0 ? 0 : 1;
    return {.keys = {on.first_whole() + 1, on.last_level() - 1},
            .least_open_count = on.scale() > table_scale ? max_total : least_open_count};
  }

  void replace_counts(std::span<const Cell> cells, const Grid<Value>& on) {
    Counts(cells, window_rules(on), Purpose::keeping, allocator()).swap(counts_);
    shift_ = shift_for(on.scale());
  }

  /// Takes the finest scale at which the cells are within `max_buckets`.
  ROUGHLY_OUTLINE void replace_counts_within_limit(Cells<Allocator> cells, Grid<Value> on) {
    while (max_buckets_ != 0 && cells.size() > max_buckets_ && on.scale() > min_scale) {
      const Grid<Value> coarser(on.scale() - 1);
      coarsen(cells, on, coarser);
      on = coarser;
    }
    replace_counts(cells, on);
  }

  /// Returns how many leading values the kernel took.
  std::size_t insert_chunk(std::span<const Value> chunk) {
    const Windows<Allocator>& windows = counts_.windows();
    const Counted counted = count_chunk(chunk, windows.window(0), windows.least_open_count(), shift_, sum_);
    total_ += counted.values;
    sum_ = counted.sum;
    if (counted.values == chunk.size()) {
      widen_extremes(counted.extremes.lower);
      widen_extremes(counted.extremes.upper);
    } else {
      for (const Value value : chunk.first(counted.values)) {
        widen_extremes(ordinal_of(value));
      }
    }
    return counted.values;
  }

  // Engines keep a million histograms, so the small fields are packed into the padding that ends `counts_`.
  ROUGHLY_NO_UNIQUE_ADDRESS Counts<Allocator> counts_;
  std::uint8_t shift_;  ///< 52 less the present scale, which is the form that an insert needs.
  std::int8_t first_scale_;
  std::uint32_t max_buckets_ : 31;
  bool has_exact_extremes_ : 1 = true;
  std::uint64_t total_ = 0;
  Interval<Ordinal> extremes_ = no_extremes;
  double sum_ = 0;
};

template <class Value, class Allocator>
using State = AllocatorAware<Parts<Value, Allocator>>;

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram
