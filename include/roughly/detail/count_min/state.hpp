#pragma once
// The state of a CountMinSketch. The method is Cormode and Muthukrishnan's (2005).
//
// The table has `depth` rows of `width` counters, and a key's hash picks one counter in each row. An insert
// adds the weight to all of them. Each then holds the key's count plus those of the keys that share it, so
// the least is the best estimate, and is never too low. In one row the others add total / width on average,
// and e times that with a chance of at most 1 / e. The rows are independent, so all of them are that far off
// with a chance of at most e^-depth. A conservative update (Estan and Varghese, 2002) raises each counter
// only to the key's new estimate, which is closer still.
//
// A counter that reaches its largest value is saturated, and stays there. After a decay, counts are stored
// with a fraction (see decay/scale.hpp), which gives up its bits before any counter would saturate.

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/base/text.hpp"
#include "roughly/core/batch/hash_batch.hpp"
#include "roughly/core/format/table_codec.hpp"
#include "roughly/core/simd/extremes.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/count_min/folding.hpp"
#include "roughly/detail/count_min/loading.hpp"
#include "roughly/detail/count_min/rows.hpp"
#include "roughly/detail/count_min/shape.hpp"
#include "roughly/detail/decay/rescaling.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min {

template <std::unsigned_integral Counter, class Allocator>
class State {
 public:
  static constexpr std::string_view kind = "CountMinSketch";

  /// Returns an empty state whose table has its memory.
  static State allocated(const Shape& shape, const Allocator& allocator) {
    State state(shape, allocator);
    state.table_.writable();
    return state;
  }

  State(const State& other, const Allocator& allocator)
      : table_(other.table_, allocator), shape_(other.shape_), total_(other.total_), scale_(other.scale_) {}

  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  [[nodiscard]] ROUGHLY_INLINE const decay::Scale& scale() const noexcept { return scale_.value; }
  [[nodiscard]] std::uint64_t total() const noexcept { return scale().estimate(total_.value); }
  [[nodiscard]] bool empty() const noexcept { return total_.value == 0 && table_.blank(); }
  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes(); }

  /// The stored counts, row by row. There are none if the table has no memory.
  [[nodiscard]] std::span<const Counter> cells() const noexcept { return table_.cells(); }

  [[nodiscard]] bool saturated() const {
    return total_.value == largest<std::uint64_t> || (is_narrow && highest_counter() == largest<Counter>);
  }

  void clear() noexcept {
    table_.clear();
    total_ = {};
    scale_ = {};
    shape_.blurred_width = {};
  }

  ROUGHLY_INLINE void insert(std::uint64_t hash, std::uint64_t weight = 1) {
    const std::uint64_t sum = total_.value + weight;
    if (table_.data() == nullptr || shape_.conservative || scale().has_fraction() || sum < weight ||
        may_saturate(sum)) [[unlikely]] {
      insert_carefully(hash, weight);
    } else {
      total_.value = sum;
      rows().for_each_counter(hash,
                              [=](Counter& count) ROUGHLY_KERNEL { count += narrow_cast<Counter>(weight); });
    }
  }

  void insert(const HashBatch& batch) {
    if (scale().has_fraction()) {
      insert_weighted(batch, [] { return std::uint64_t{1}; });
    } else {
      add(batch, batch.size, [](std::size_t) ROUGHLY_KERNEL { return std::uint64_t{1}; });
    }
  }

  template <class NextWeight>
  ROUGHLY_INLINE void insert_weighted(std::uint64_t hash, NextWeight next_weight) {
    insert(hash, next_weight());
  }

  /// `next_weight()` gives the whole weight of each key in turn.
  template <class NextWeight>
  void insert_weighted(const HashBatch& batch, NextWeight next_weight) {
    constexpr std::size_t capacity = 1024;
    std::array<std::uint64_t, capacity> weights;
    for_each_slice(batch, capacity, [&](const HashBatch& slice, std::size_t /*first*/) ROUGHLY_KERNEL {
      std::uint64_t sum = 0;
      for (std::size_t index = 0; index < slice.size; ++index) {
        weights[index] = next_weight();
        sum = saturating_add(sum, weights[index]);
      }
      insert_slice(slice, sum, weights.data());
    });
  }

  [[nodiscard]] ROUGHLY_INLINE std::uint64_t estimate(std::uint64_t hash) const {
    const std::uint64_t count = smallest(hash);
    if (scale().has_fraction()) [[unlikely]] {
      return scale_of_estimates().estimate(count);
    }
    return count;
  }

  void estimate(const HashBatch& batch, std::uint64_t* counts) const {
    if (table_.data() == nullptr) {
      std::fill_n(counts, batch.size, 0);
      return;
    }
    rows().smallest(batch, counts);
    if (scale().has_fraction()) {
      std::transform(counts, counts + batch.size, counts,
                     [stored = scale_of_estimates()](std::uint64_t count) { return stored.estimate(count); });
    }
  }

  [[nodiscard]] Interval<std::uint64_t> bounds(std::uint64_t hash) const {
    const std::uint64_t count = smallest(hash);
    const std::uint64_t whole_total = scale().upper(total_.value);
    const bool is_saturated = count == largest<Counter>;
    // Other keys add less than `excess`, with the sketch's confidence.
    const double share = shape_.delivered_error() * static_cast<double>(whole_total);
    const std::uint64_t excess = share < 0x1p63
                                     ? narrow_cast<std::uint64_t>(static_cast<std::int64_t>(share)) + 1
                                     : largest<std::uint64_t>;
    // Decay does not lower a saturated counter, so it then says nothing from below either.
    const std::uint64_t reached = is_saturated && was_decayed() ? 0 : scale().lower(count);
    return {.lower = reached - min_of(excess, reached),
            .upper = is_saturated ? whole_total : scale().upper(count)};
  }

  void merge(const State& other) {
    ROUGHLY_ASSERT(mismatch(other).empty());
    decay::merge_at_one_scale(*this, other, [](State& mine, const State& theirs) {
      const std::uint64_t sum = saturating_add(mine.total_.value, theirs.total_.value);
      if (is_narrow || sum == largest<std::uint64_t>) {
        mine.table_.template merge<Counter>(
            theirs.table_, [](const auto& a, const auto& b) ROUGHLY_KERNEL { return saturating_add(a, b); });
      } else {
        mine.table_.template merge<Counter>(
            theirs.table_, [](const auto& a, const auto& b) ROUGHLY_KERNEL { return a + b; });
      }
      mine.total_.value = sum;
      mine.scale_.value.add_loss(theirs.scale().loss);
      mine.shape_.take_blur_of(theirs.shape_);
    });
  }

  /// Folds the rows to so many columns, which is at most as many as they have.
  void fold(std::uint32_t width) {
    if (width == shape_.width) {
      return;
    }
    State folded(shape_.folded(width, !empty()), allocator());
    if (table_.data() != nullptr) {
      const Totals totals = fold_counters(cells(), shape_, folded.table_.overwritable(),
                                          {.total = total_.value, .scale = scale()});
      folded.total_.value = totals.total;
      folded.scale_.value = totals.scale;
    }
    *this = std::move(folded);
  }

  void multiply(decay::Factor factor) {
    const bool is_slow = factor.needed_fraction_bits() > decay::Scale::usual_fraction_bits;
    decay::multiply(*this, factor,
                    is_slow ? decay::Scale::max_fraction_bits : decay::Scale::usual_fraction_bits);
  }

  // The next two members are those of decay::Rescalable.
  [[nodiscard]] int finest_fraction_bits() const {
    const int bits = scale().finest_for_total(total_.value);
    return is_narrow ? min_of(bits, scale().finest_for(highest_counter(), counter_bits - 1)) : bits;
  }

  decay::Multiplier rescale(decay::Multiplier multiplier, int fraction_bits) {
    bool has_saturated_counter = false;
    for (Counter& count : table_.writable()) {
      has_saturated_counter |= count == largest<Counter>;
      count = multiplier(count);
    }
    total_.value = multiplier(total_.value);
    scale_.value = multiplier.scale_after(scale(), fraction_bits);
    // A saturated counter may now be above the total, and was_decayed() must say so even if nothing was
    // rounded.
    scale_.value.add_loss(has_saturated_counter ? 1 : 0);
    return multiplier;
  }

  [[nodiscard]] std::string mismatch(const State& other) const { return shape_.mismatch(other.shape_); }

  bool operator==(const State& other) const {
    return mismatch(other).empty() && total_.value == other.total_.value && scale() == other.scale() &&
           shape_.blurred_width.value == other.shape_.blurred_width.value && table_ == other.table_;
  }

  void write_to(Writer& out) const {
    if (is_narrow && scale().has_fraction()) {
      out.require_version(2);
    }
    shape_.write_to(out);
    out.write(std::uint8_t{sizeof(Counter)});
    out.write(total_.value);
    scale().write_to(out);
    write_table(out, table_);
  }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    const auto shape = Shape::read_from(in);
    const std::size_t counter_size = in.read<std::uint8_t>();
    const auto total = in.read<std::uint64_t>();
    const auto scale = decay::Scale::read_from(in, total);
    in.require(counter_size == sizeof(Counter), "the counters have ", 8 * counter_size, " bits, not ",
               8 * sizeof(Counter));
    if (!require_table<Counter>(in, shape.counters())) {
      return in.error();
    }
    State state(shape, allocator);
    state.total_.value = total;
    state.scale_.value = scale;
    read_rows<Counter>(in, state.table_.overwritable(), shape, total, scale);
    return state;
  }

 private:
  static constexpr int counter_bits = std::numeric_limits<Counter>::digits;
  /// A narrow counter can saturate before the total does.
  static constexpr bool is_narrow = counter_bits < 64;
  static constexpr std::uint64_t highest_unsaturated = largest<Counter> - 1;

  State(const Shape& shape, const Allocator& allocator)
      : table_(shape.counters(), allocator), shape_(shape) {}

  // A table that was moved from has no memory, and so no rows, until it is next written.
  ROUGHLY_INLINE Rows<Counter> rows() {
    ROUGHLY_ASSERT(table_.data() != nullptr);
    return {table_.present().data(), shape_.width, shape_.depth};
  }
  [[nodiscard]] ROUGHLY_INLINE Rows<const Counter> rows() const {
    ROUGHLY_ASSERT(table_.data() != nullptr);
    return {table_.data(), shape_.width, shape_.depth};
  }

  [[nodiscard]] bool was_decayed() const { return scale().loss != 0; }
  [[nodiscard]] Counter highest_counter() const { return highest_of<Counter>(table_.cells()); }

  /// Narrow counters that were short of bits may have lost many whole counts. Putting all that back into
  /// every estimate could break the error bound, so it is limited to total / width, a part of that bound.
  [[nodiscard]] ROUGHLY_INLINE decay::Scale scale_of_estimates() const {
    return is_narrow ? scale().putting_back_at_most(total_.value >> std::bit_width(shape_.width)) : scale();
  }

  /// Tells whether a narrow counter could wrap on the way to this total. No counter is above the total,
  /// unless it saturated before a decay.
  [[nodiscard]] ROUGHLY_INLINE bool may_saturate(std::uint64_t total) const {
    return is_narrow && (total > largest<Counter> || was_decayed());
  }

  [[nodiscard]] ROUGHLY_INLINE std::uint64_t smallest(std::uint64_t hash) const {
    if (table_.data() == nullptr) [[unlikely]] {
      return 0;
    }
    return rows().smallest(hash);
  }

  /// Tells whether the total alone shows that whole weights with this sum fit beside the fraction.
  [[nodiscard]] bool fraction_surely_fits(std::uint64_t sum) const {
    return scale().has_room(total_.value, sum, min_of(decay::Scale::max_total, highest_unsaturated));
  }

  /// Narrow counters mostly have room long after the total has outgrown them. Looking first would double the
  /// cost of an insert, so a plain update is tried, and taken back if a counter proves to have had none.
  [[nodiscard]] bool is_worth_trying(std::uint64_t sum) const {
    return is_narrow && !shape_.conservative && scale().has_room(total_.value, sum, decay::Scale::max_total);
  }

  /// Adds to a counter, which may wrap. Returns bits that `had_room` judges, also when they are ORed
  /// together.
  ROUGHLY_INLINE static std::uint64_t add_wrapping(Counter& count, std::uint64_t stored) {
    const std::uint64_t sum = count + stored;
    count = narrow_cast<Counter>(sum);
    return sum + 1;
  }

  static bool had_room(std::uint64_t bits) { return bits <= largest<Counter>; }

  ROUGHLY_COLD void take_back(std::uint64_t hash, std::uint64_t stored) {
    rows().for_each_counter(hash, [=](Counter& count) ROUGHLY_KERNEL { add_wrapping(count, 0 - stored); });
  }

  /// Drops as many fraction bits as the total and the key's counters need to take a whole weight.
  void make_room(std::uint64_t hash, std::uint64_t weight) {
    int bits = scale().fraction_bits;
    if (!scale().has_room(total_.value, weight, decay::Scale::max_total)) {
      bits = scale().finest_for_sum(total_.value, weight, decay::Scale::total_bits - 1);
    }
    if constexpr (is_narrow) {
      const Counter count = shape_.conservative ? rows().smallest(hash) : rows().greatest(hash);
      if (!scale().has_room(count, weight, highest_unsaturated)) {
        bits = min_of(bits, scale().finest_for_sum(count, weight, counter_bits - 1));
      }
    }
    decay::set_fraction_bits(*this, bits);
  }

  /// Inserts in any state: with no memory yet, conservatively, with a fraction, or near saturation.
  ROUGHLY_OUTLINE void insert_carefully(std::uint64_t hash, std::uint64_t weight) {
    table_.writable();
    if (scale().has_fraction()) {
      if (is_worth_trying(weight)) {
        const std::uint64_t stored = weight << scale().fraction_bits;
        std::uint64_t outcome = 0;
        rows().for_each_counter(
            hash, [&](Counter& count) ROUGHLY_KERNEL { outcome |= add_wrapping(count, stored); });
        if (had_room(outcome)) [[likely]] {
          total_.value += stored;
          return;
        }
        take_back(hash, stored);
      }
      if (!fraction_surely_fits(weight)) [[unlikely]] {
        make_room(hash, weight);
      }
    }
    const std::uint64_t stored = weight << scale().fraction_bits;
    total_.value = saturating_add(total_.value, stored);
    if (shape_.conservative) {
      rows().raise_to_estimate(hash, stored);
    } else {
      rows().for_each_counter(hash,
                              [=](Counter& count) ROUGHLY_KERNEL { count = saturating_add(count, stored); });
    }
  }

  /// Inserts keys with whole weights, which add up to `sum`. Where the fraction may have to shrink on the
  /// way, they go in one at a time, so that it does so just where it would in a loop.
  void insert_slice(const HashBatch& batch, std::uint64_t sum, const std::uint64_t* weights) {
    const int bits = scale().fraction_bits;
    const auto stored_at = [=](std::size_t index) ROUGHLY_KERNEL { return weights[index] << bits; };
    if (bits == 0 || fraction_surely_fits(sum)) {
      add(batch, sum << bits, stored_at);
      return;
    }
    if constexpr (is_narrow) {
      if (is_worth_trying(sum)) {
        std::uint64_t outcome = 0;
        rows().for_each_counter(batch,
                                [&outcome, stored_at](std::size_t index, Counter& count)
                                    ROUGHLY_KERNEL { outcome |= add_wrapping(count, stored_at(index)); });
        if (had_room(outcome)) [[likely]] {
          total_.value += sum << bits;
          return;
        }
        for (std::size_t index = 0; index < batch.size; ++index) {
          take_back(batch[index], stored_at(index));
        }
      }
    }
    for (std::size_t index = 0; index < batch.size; ++index) {
      insert_carefully(batch[index], weights[index]);
    }
  }

  /// Adds stored weights, which `weight_at(index)` gives and which add up to `sum`.
  template <class WeightAt>
  void add(const HashBatch& batch, std::uint64_t sum, WeightAt weight_at) {
    table_.writable();
    total_.value = saturating_add(total_.value, sum);
    if (shape_.conservative) {
      rows().raise_to_estimates(batch, weight_at);
    } else if (total_.value == largest<std::uint64_t> || may_saturate(total_.value)) {
      rows().for_each_counter(batch, [=](std::size_t index, Counter& count)
                                         ROUGHLY_KERNEL { count = saturating_add(count, weight_at(index)); });
    } else {
      rows().for_each_counter(batch, [=](std::size_t index, Counter& count)
                                         ROUGHLY_KERNEL { count += narrow_cast<Counter>(weight_at(index)); });
    }
  }

  /// The table comes first, so that an assignment that fails has changed nothing.
  Table<Counter, Allocator> table_;
  Shape shape_;
  ResetOnMove<std::uint64_t> total_;  ///< Like the counters, this is a stored count.
  ResetOnMove<decay::Scale> scale_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::count_min
