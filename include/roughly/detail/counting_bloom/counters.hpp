#pragma once
// The counters of a counting Bloom filter, which have four bits each and yet can count to 2^64.
//
// Four bits hold a count of up to 14. A counter of 15 is full: its count is 14 plus its entry in a table of
// extra counts. A full counter with no entry comes from an image of format 1, which did not keep what
// passed 15. Its count is unknown, so it is stuck: nothing changes it, and so it never loses a key.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/format/table_codec.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/counting_bloom/layout.hpp"
#include "roughly/detail/extra_counts/extra_counts.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::counting_bloom {

template <class Allocator>
class Counters {
  /// An id is the number of a counter.
  using Extras = ExtraCounts<1, Allocator>;

 public:
  /// Allocates nothing yet.
  Counters(std::uint64_t bytes, const Allocator& allocator) : table_(bytes, allocator), extras_(allocator) {}

  Counters(const Counters& other, const Allocator& allocator)
      : table_(other.table_, allocator), extras_(other.extras_, allocator) {}

  /// The four bits of each counter. Those below 14 may be changed directly, as long as they stay below 15.
  [[nodiscard]] ROUGHLY_INLINE Table<std::byte, Allocator>& table() noexcept { return table_; }
  [[nodiscard]] ROUGHLY_INLINE const Table<std::byte, Allocator>& table() const noexcept { return table_; }

  [[nodiscard]] std::size_t extra_counts() const noexcept { return extras_.size(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes() + extras_.heap_bytes(); }
  bool operator==(const Counters&) const = default;

  void clear() noexcept {
    table_.clear();
    extras_.clear();
  }

  void shrink_to_fit() { extras_.shrink_to_fit(); }

  /// Adds 1 to each counter that `pattern` chooses in the block at `offset`. If it throws, none has changed.
  ROUGHLY_OUTLINE void add(std::uint64_t offset, std::uint64_t pattern) {
    const auto chosen = Layout::counters_of(offset, pattern);
    std::size_t filling_up = 0;
    for (const std::uint64_t counter : chosen) {
      filling_up += bits_of(counter) == most_in_bits ? 1U : 0U;
    }
    if (filling_up != 0) {
      extras_.reserve(filling_up);
    }
    for (const std::uint64_t counter : chosen) {
      const std::uint32_t bits = bits_of(counter);
      if (bits == full_counter) {
        extras_.add_if_present({counter}, 1);
        continue;
      }
      set_bits(counter, bits + 1);
      if (bits == most_in_bits) {
        extras_.add({counter}, 1);
      }
    }
  }

  /// Takes 1 from each of those counters that is neither 0 nor stuck.
  ROUGHLY_OUTLINE void subtract(std::uint64_t offset, std::uint64_t pattern) noexcept {
    for (const std::uint64_t counter : Layout::counters_of(offset, pattern)) {
      const std::uint32_t bits = bits_of(counter);
      // A full counter comes down to 14 only when its last extra count goes.
      if (bits == full_counter ? extras_.decrement({counter}) == 1 : bits != 0) {
        set_bits(counter, bits - 1);
      }
    }
  }

  /// The count of a counter that is full, or 0 if it is stuck.
  [[nodiscard]] std::uint64_t count_of_full(std::uint64_t counter) const {
    ROUGHLY_ASSERT(bits_of(counter) == full_counter);
    const std::uint64_t extra = extras_.get({counter});
    return extra == 0 ? 0 : saturating_add(extra, most_in_bits);
  }

  /// Whether any counter has lost its count. Reads the whole table.
  [[nodiscard]] bool any_stuck() const {
    const std::span<const std::byte> bytes = table_.cells();
    std::uint64_t full = 0;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      const auto word = load_little_endian<std::uint64_t>(&bytes[at]);
      const std::uint64_t pairs = word & (word >> 1);
      if (const std::uint64_t fours = pairs & (pairs >> 2) & lowest_bits; fours != 0) {
        full += narrow_cast<std::uint64_t>(std::popcount(fours));
      }
    }
    std::uint64_t counting = 0;
    extras_.for_each([&](const auto& entry) { counting += entry.count == Extras::lost_count ? 0U : 1U; });
    return full != counting;
  }

  /// Adds the other's counts, of which there are as many. If it throws, it has changed nothing.
  void merge(const Counters& other) {
    ROUGHLY_ASSERT(table_.size() == other.table_.size());
    if (other.table_.data() == nullptr) {
      return;
    }
    const std::span<std::byte> mine = table_.writable();
    const std::span<const std::byte> theirs = other.table_.cells();
    // As a rule no counter fills up, and this one pass is all. It could not be undone in a merge with itself.
    const std::size_t done = this == &other ? 0 : add_until_one_fills_up(mine, theirs);
    if (done == mine.size()) {
      return;
    }
    const auto undo = [&] {
      combine_lanes<std::uint8_t>(mine.first(done), theirs,
                                  [](const auto& a, const auto& b) ROUGHLY_KERNEL { return a - b; });
    };
    run_or_salvage([&] { extras_ = extras_of_sum(other, done); }, undo);
    combine_lanes<std::uint8_t>(mine.subspan(done), theirs.subspan(done), add_up_to_full);
  }

  void write_to(Writer& out) const {
    write_table(out, table_);
    extras_.write_entries(out);
  }

  /// Reads the table, which must be known to follow, and then `extra_counts` entries.
  void read_from(Reader& in, std::uint64_t extra_counts) {
    in.read_bytes(table_.overwritable());
    extras_.read_entries(in, extra_counts, [this](const auto& entry) {
      return entry.id[0] / 2 < table_.size() && bits_of(entry.id[0]) == full_counter;
    });
  }

 private:
  /// The largest count that needs no entry in `extras_`.
  static constexpr std::uint32_t most_in_bits = full_counter - 1;

  [[nodiscard]] std::uint32_t bits_of(std::uint64_t counter) const {
    const auto pair = std::to_integer<std::uint32_t>(table_.data()[counter / 2]);
    return (pair >> (counter % 2 * 4)) & full_counter;
  }

  void set_bits(std::uint64_t counter, std::uint32_t bits) {
    ROUGHLY_ASSERT(bits <= full_counter);
    table_.present()[narrow_cast<std::size_t>(counter / 2)] ^=
        narrow_cast<std::byte>((bits_of(counter) ^ bits) << (counter % 2 * 4));
  }

  /// Under `highest_bits`, this is 0 if each two counters of two words add up to less than 14. It works on
  /// their mean, rounded down, which unlike their sum fits four bits.
  template <class Words>
  ROUGHLY_INLINE static Words large_sums(const Words& a, const Words& b) {
    const Words mean = (a & b) + (((a ^ b) >> 1) & Words(~highest_bits));
    return mean | (mean + Words(lowest_bits));
  }

  /// Adds whole blocks up to the first in which a sum is 14 or more, and returns the number of bytes added.
  static std::size_t add_until_one_fills_up(std::span<std::byte> to, std::span<const std::byte> from) {
    return dispatch([to, from]<class Isa>(Isa) ROUGHLY_KERNEL {
      using Words = VecOf<Isa, std::uint64_t>;
      for (std::size_t block = 0; block < to.size(); block += cache_line) {
        Words large;
        ROUGHLY_UNROLL
        for (std::size_t at = 0; at < cache_line; at += sizeof(Words)) {
          large = large | large_sums(Words::load(&to[block + at]), Words::load(&from[block + at]));
        }
        if (any_bits(large & Words(highest_bits)) != 0) {
          return block;
        }
        ROUGHLY_UNROLL
        for (std::size_t at = 0; at < cache_line; at += sizeof(Words)) {
          (Words::load(&to[block + at]) + Words::load(&from[block + at])).store(&to[block + at]);
        }
      }
      return to.size();
    });
  }

  /// Adds vectors of bytes, in each of which both counters stop at 15.
  static constexpr auto add_up_to_full = []<class Bytes>(const Bytes& a, const Bytes& b) ROUGHLY_KERNEL {
    const Bytes low(0x0f);
    const Bytes high(0xf0);
    return min_of((a & low) + (b & low), low) | (min_of(a & high, high - (b & high)) + (b & high));
  };

  /// The extra counts that a merge with `other` will have. No counter before byte `first` is full in either.
  [[nodiscard]] Extras extras_of_sum(const Counters& other, std::size_t first) const {
    Extras sums(table_.allocator());
    for (std::size_t at = first; at < table_.size(); at += sizeof(std::uint64_t)) {
      const auto mine = load_little_endian<std::uint64_t>(table_.data() + at);
      const auto theirs = load_little_endian<std::uint64_t>(other.table_.data() + at);
      for (std::uint64_t large = large_sums(mine, theirs) & highest_bits; large != 0; large &= large - 1) {
        const std::uint64_t counter =
            (2 * std::uint64_t{at}) + narrow_cast<unsigned>(std::countr_zero(large) / 4);
        if (const std::uint64_t extra = extra_of_sum(other, counter); extra != 0) {
          sums.add({counter}, extra);
        }
      }
    }
    return sums;
  }

  /// How far the sum of two counters passes 14. It is 0 if either is stuck, since their sum is then stuck
  /// too.
  [[nodiscard]] std::uint64_t extra_of_sum(const Counters& other, std::uint64_t counter) const {
    std::uint32_t in_bits = 0;
    std::uint64_t extra = 0;
    for (const Counters* side : {this, &other}) {
      const std::uint32_t bits = side->bits_of(counter);
      const std::uint64_t beyond = bits == full_counter ? side->extras_.get({counter}) : 0;
      if (bits == full_counter && beyond == 0) {
        return 0;
      }
      in_bits += min_of(bits, most_in_bits);
      extra = saturating_add(extra, beyond);
    }
    return saturating_add(extra, in_bits - min_of(in_bits, most_in_bits));
  }

  Table<std::byte, Allocator> table_;
  Extras extras_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::counting_bloom
