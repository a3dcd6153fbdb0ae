#pragma once
// The state of a CountMinSketch.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "roughly/core/arguments.hpp"
#include "roughly/core/pipeline.hpp"
#include "roughly/core/sketch.hpp"
#include "roughly/core/table.hpp"
#include "roughly/core/table_codec.hpp"
#include "roughly/detail/count_min_shape.hpp"
#include "roughly/detail/decay.hpp"

namespace roughly::detail {

template <std::unsigned_integral Counter, class Allocator>
class CountMinTable {
 public:
  static constexpr std::string_view kind = "CountMinSketch";
  static constexpr bool has_default_size = true;

  CountMinTable(const CountMinOptions& options, const Allocator& allocator)
      : CountMinTable(CountMinShape::checked(options), allocator) {
    table_.writable();
  }

  [[nodiscard]] CountMinOptions options() const { return shape_.options(); }
  [[nodiscard]] const CountMinShape& shape() const noexcept { return shape_; }
  [[nodiscard]] std::uint64_t total() const noexcept { return total_.value; }
  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes(); }
  [[nodiscard]] bool empty() const noexcept { return total() == 0 && table_.blank(); }

  [[nodiscard]] bool saturated() const {
    const auto counters = table_.cells();
    return total() == largest<std::uint64_t> ||
           (is_narrow && std::find(counters.begin(), counters.end(), largest<Counter>) != counters.end());
  }

  void clear() noexcept {
    table_.clear();
    total_ = {};
    loss_ = {};
  }

  ROUGHLY_INLINE void insert(std::uint64_t hash, std::uint64_t weight = 1) {
    Counter* const counters = table_.writable().data();
    total_.value = saturating_add(total(), weight);
    if (shape_.conservative) {
      raise_to_estimate(counters, shape_, hash, weight);
    } else if (may_saturate()) {
      for_each_row(counters, shape_, hash,
                   [=](Counter& count) ROUGHLY_KERNEL { count = saturating_add(count, weight); });
    } else {
      for_each_row(counters, shape_, hash,
                   [=](Counter& count) ROUGHLY_KERNEL { count += narrow<Counter>(weight); });
    }
  }

  void insert(const HashBatch& batch) {
    Counter* const counters = table_.writable().data();
    total_.value = saturating_add(total(), batch.size);
    if (shape_.conservative) {
      dispatch([&batch, counters, shape = shape_, bytes = bytes()](auto isa) ROUGHLY_KERNEL {
        run_key_by_key(
            isa, batch, bytes, shape.depth,
            [=](const auto& hashes, std::uint32_t row)
                ROUGHLY_KERNEL { return offset_of(hashes, row, shape.width); },
            [=](std::size_t, std::uint64_t hash)
                ROUGHLY_KERNEL { raise_to_estimate(counters, shape, hash, 1); });
      });
    } else if (may_saturate()) {
      touch_all(counters, batch, [](Counter& count) ROUGHLY_KERNEL { count = saturating_add(count, 1); });
    } else {
      touch_all(counters, batch, [](Counter& count) ROUGHLY_KERNEL { ++count; });
    }
  }

  [[nodiscard]] ROUGHLY_INLINE std::uint64_t estimate(std::uint64_t hash) const {
    if (table_.data() == nullptr) [[unlikely]] {
      return 0;
    }
    return smallest(table_.data(), shape_, hash);
  }

  void estimate(const HashBatch& batch, std::uint64_t* counts) const {
    std::fill_n(counts, batch.size, table_.data() == nullptr ? 0 : largest<std::uint64_t>);
    if (table_.data() != nullptr) {
      constexpr std::uint32_t rows_at_once = 5;
      const std::uint32_t grouped = shape_.depth - (shape_.depth % rows_at_once);
      lower_to_rows<rows_at_once>(0, grouped, batch, counts);
      lower_to_rows<1>(grouped, shape_.depth, batch, counts);
    }
  }

  [[nodiscard]] Interval<std::uint64_t> bounds(std::uint64_t hash) const {
    const std::uint64_t count = estimate(hash);
    const std::uint64_t whole = saturating_add(total(), loss_.value.whole());
    const bool is_stuck = count == largest<Counter>;
    // Decay does not lower a saturated counter, so it then says nothing from below either.
    const double excess = std::ceil(shape_.relative_error() * static_cast<double>(whole));
    const bool says_nothing = excess >= static_cast<double>(count) || (is_stuck && was_decayed());
    return {.lower = says_nothing ? 0 : count - static_cast<std::uint64_t>(excess),
            .upper = is_stuck ? whole : saturating_add(count, loss_.value.whole())};
  }

  void merge(const CountMinTable& other) {
    table_.template merge<Counter>(
        other.table_, [](const auto& a, const auto& b) ROUGHLY_KERNEL { return a + least(b, ~a); });
    total_.value = saturating_add(total(), other.total());
    loss_.value.add(other.loss_.value);
  }

  void decay(Decay decay) {
    bool has_stuck_counter = false;
    for (Counter& count : table_.writable()) {
      has_stuck_counter |= count == largest<Counter>;
      count = decay(count);
    }
    total_.value = decay(total());
    loss_.value = decay.after(loss_.value);
    loss_.value.add(
        {has_stuck_counter ? 1U : 0U});  // So that was_decayed() knows, also where nothing was rounded.
  }

  [[nodiscard]] std::string mismatch(const CountMinTable& other) const {
    if (shape_.conservative != other.shape_.conservative) {
      return "their update rules are conservative and plain";
    }
    const std::string widths = difference("widths", shape_.width, other.shape_.width);
    return widths.empty() ? difference("depths", shape_.depth, other.shape_.depth) : widths;
  }

  bool operator==(const CountMinTable& other) const {
    return mismatch(other).empty() && total() == other.total() && loss_.value == other.loss_.value &&
           table_ == other.table_;
  }

  void write_to(Writer& out) const {
    shape_.write_to(out);
    out.write(std::uint8_t{sizeof(Counter)});
    out.write(total());
    out.write(loss_.value.scaled);
    write_table(out, table_);
  }

  static Result<CountMinTable> read_from(Reader& in, const Allocator& allocator) {
    const auto shape = CountMinShape::read_from(in);
    const std::size_t counter_size = in.read<std::uint8_t>();
    const auto total = in.read<std::uint64_t>();
    const RoundingLoss loss{in.read<std::uint64_t>()};
    in.require(counter_size == sizeof(Counter), "the counters have ", 8 * counter_size, " bits, not ",
               8 * sizeof(Counter));
    if (!require_table<Counter>(in, shape.counters())) {
      return in.error();
    }
    CountMinTable state(shape, allocator);
    state.total_.value = total;
    state.loss_.value = loss;
    in.read_array(state.table_.overwritable());
    in.require(state.rows_agree_with_total(), "the counters of a row do not agree with the total");
    return state;
  }

 private:
  static constexpr bool is_narrow = sizeof(Counter) < sizeof(std::uint64_t);

  CountMinTable(const CountMinShape& shape, const Allocator& allocator)
      : table_(shape.counters(), allocator), shape_(shape) {}

  [[nodiscard]] std::span<const std::byte> bytes() const { return std::as_bytes(table_.cells()); }
  [[nodiscard]] bool was_decayed() const { return loss_.value.scaled != 0; }

  /// No 64-bit counter passes the total.
  [[nodiscard]] ROUGHLY_INLINE bool may_saturate() const {
    return is_narrow || total() == largest<std::uint64_t>;
  }

  /// Each row has its own multiplier. Rows derived by XOR or by double hashing would collide together.
  template <class Word>
  ROUGHLY_INLINE static Word column_of(const Word& hash, std::uint32_t row, std::uint32_t width) {
    return scale(hash * Word(round_multipliers[row]), width);
  }

  template <class Word>
  ROUGHLY_INLINE static Word offset_of(const Word& hash, std::uint32_t row, std::uint32_t width) {
    return (column_of(hash, row, width) + Word(std::uint64_t{row} * width))
           << std::countr_zero(sizeof(Counter));
  }

  template <class Cell, class Visit>
  ROUGHLY_INLINE static void for_each_row(Cell* row_start, const CountMinShape& shape, std::uint64_t hash,
                                          Visit visit) {
    const std::uint32_t width = shape.width;
    const std::uint32_t depth = shape.depth;
    for (std::uint32_t row = 0; row < depth; ++row, row_start += width) {
      visit(row_start[column_of(hash, row, width)]);
    }
  }

  ROUGHLY_INLINE static Counter smallest(const Counter* counters, const CountMinShape& shape,
                                         std::uint64_t hash) {
    Counter result = largest<Counter>;
    for_each_row(counters, shape, hash, [&](Counter count) ROUGHLY_KERNEL { result = least(result, count); });
    return result;
  }

  /// Conservative update (Estan and Varghese, 2002): no counter rises above what this key may now have
  /// reached.
  ROUGHLY_INLINE static void raise_to_estimate(Counter* counters, const CountMinShape& shape,
                                               std::uint64_t hash, std::uint64_t weight) {
    const Counter reached = saturating_add(smallest(counters, shape, hash), weight);
    for_each_row(counters, shape, hash, [=](Counter& count) ROUGHLY_KERNEL { count = most(count, reached); });
  }

  /// Calls `touch(counter)` for each counter of each key.
  template <class Touch>
  void touch_all(Counter* counters, const HashBatch& batch, Touch touch) const {
    dispatch([&batch, counters, touch, shape = shape_, bytes = bytes()](auto isa) ROUGHLY_KERNEL {
      run_pipeline(
          isa, batch, bytes, shape.depth,
          [=](const auto& hashes, std::uint32_t row)
              ROUGHLY_KERNEL { return std::array{offset_of(hashes, row, shape.width)}; },
          [=](std::size_t, std::uint32_t, const auto& offset)
              ROUGHLY_KERNEL { touch(at_byte_offset(counters, offset[0])); });
    });
  }

  /// Lowers each count to the key's counters in the rows from `first` to before `end`, `Rows` at a time.
  template <std::uint32_t Rows>
  void lower_to_rows(std::uint32_t first, std::uint32_t end, const HashBatch& batch,
                     std::uint64_t* counts) const {
    if (first == end) {
      return;
    }
    dispatch([=, &batch, counters = table_.data(), width = shape_.width,
              bytes = bytes()](auto isa) ROUGHLY_KERNEL {
      const auto locate = [=]<class Words>(const Words& hashes, std::uint32_t group) ROUGHLY_KERNEL {
        std::array<Words, Rows> offsets;
        ROUGHLY_UNROLL
        for (std::uint32_t row = 0; row < Rows; ++row) {
          offsets[row] = offset_of(hashes, first + (group * Rows) + row, width);
        }
        return offsets;
      };
      const auto lower = [=](std::size_t index, std::uint32_t, const auto& offsets) ROUGHLY_KERNEL {
        std::uint64_t count = counts[index];
        ROUGHLY_UNROLL
        for (std::uint32_t row = 0; row < Rows; ++row) {
          count = least<std::uint64_t>(count, at_byte_offset(counters, offsets[row]));
        }
        counts[index] = count;
      };
      run_pipeline<Rows>(isa, batch, bytes, (end - first) / Rows, locate, lower);
    });
  }

  /// The halves of the counters are added apart, since no row is long enough for those sums to wrap.
  static std::uint64_t saturating_sum(std::span<const Counter> row) {
    return dispatch([row]<class Isa>(Isa) ROUGHLY_KERNEL {
      using Words = VecOf<Isa, std::uint64_t>;
      Words highs;
      Words lows;
      for (std::size_t at = 0; at < row.size(); at += Words::lanes) {
        Words counts;
        if (at + Words::lanes <= row.size()) {
          counts = Words::load(&row[at]);
        } else {
          load_first(counts, &row[at], row.size() - at);
        }
        highs = highs + (counts >> 32);
        lows = lows + (counts & Words(low_half));
      }
      std::uint64_t sum = 0;
      for (std::size_t lane = 0; lane < Words::lanes; ++lane) {
        const std::uint64_t high = highs[lane] > low_half ? largest<std::uint64_t> : highs[lane] << 32;
        sum = saturating_add(saturating_add(sum, high), lows[lane]);
      }
      return sum;
    });
  }

  /// A row adds up to the total, or to less if it was updated conservatively, rounded or saturated.
  [[nodiscard]] bool rows_agree_with_total() const {
    for (std::size_t first = 0; first < table_.size() && total() != largest<std::uint64_t>;
         first += shape_.width) {
      const auto row = table_.cells().subspan(first, shape_.width);
      std::uint64_t sum = 0;
      bool has_stuck_counter = false;
      if constexpr (is_narrow) {
        for (const Counter count : row) {
          has_stuck_counter |= count == largest<Counter>;
          sum += count == largest<Counter> && was_decayed() ? 0U : count;
        }
      } else {
        sum = saturating_sum(row);
      }
      if (sum > total() || (sum < total() && !shape_.conservative && !was_decayed() && !has_stuck_counter)) {
        return false;
      }
    }
    return true;
  }

  Table<Counter, Allocator> table_;
  CountMinShape shape_;
  Tally<std::uint64_t> total_;
  Tally<RoundingLoss> loss_;
};

}  // namespace roughly::detail
