#pragma once
// The state of a CuckooFilter.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "roughly/core/pipeline.hpp"
#include "roughly/core/sketch.hpp"
#include "roughly/core/table.hpp"
#include "roughly/core/table_codec.hpp"
#include "roughly/detail/cuckoo_buckets.hpp"
#include "roughly/detail/cuckoo_eviction.hpp"
#include "roughly/detail/filter_target.hpp"

namespace roughly::detail {

inline CuckooBuckets cuckoo_buckets_for(FilterTarget target) {
  // Large tables fill past 97%. Small ones vary by the square root of their size, and in the smallest the
  // risk is nine keys with the same two buckets. These margins put each way to fail below one in a million.
  constexpr double load = 0.945;
  const auto keys = static_cast<double>(target.capacity);
  const double pairs = std::ceil(((keys / load) + (2.5 * std::sqrt(keys)) + 24) / (2 * bucket_slots));
  // A stranger meets keys / pairs fingerprints on average. One value is reserved and one has a double share.
  const double fingerprints = (keys / pairs / target.table_rate()) + 2;
  const auto bits =
      most(static_cast<std::uint32_t>(std::ceil(std::log2(fingerprints))), CuckooBuckets::min_bits);
  if (pairs > CuckooBuckets::max_pairs) {
    fail<std::length_error>("capacity is ", target.capacity, "; it must be at most ",
                            static_cast<std::uint64_t>(load * 8 * 0.9999 * CuckooBuckets::max_pairs));
  }
  return {static_cast<std::uint32_t>(pairs), bits};
}

template <class Allocator>
class CuckooTable {
  using Place = CuckooPlace<std::uint64_t>;

 public:
  static constexpr std::string_view kind = "CuckooFilter";
  static constexpr bool has_default_size = false;

  CuckooTable(const FilterOptions& options, const Allocator& allocator)
      : CuckooTable(FilterTarget::checked(options.capacity, options.false_positive_rate), allocator) {
    table_.writable();
  }

  [[nodiscard]] FilterOptions options() const {
    return {.capacity = target_.capacity, .false_positive_rate = target_.rate};
  }

  [[nodiscard]] const CuckooBuckets& buckets() const noexcept { return buckets_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return size_.value; }
  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  void clear() noexcept {
    table_.clear();
    size_ = {};
  }

  /// Returns how many were stored: 0 or 1.
  ROUGHLY_INLINE std::size_t insert(std::uint64_t hash) {
    std::byte* const table = table_.writable().data();
    const std::size_t stored = by_width([&](auto in_word) ROUGHLY_KERNEL {
      return store<in_word()>(buckets_, table, buckets_.locate(hash)) ? 1U : 0U;
    });
    size_.value += stored;
    return stored;
  }

  /// Returns how many leading keys were stored.
  std::size_t insert(const HashBatch& batch) {
    std::byte* const table = table_.writable().data();
    std::size_t stored = batch.size;
    const auto store_in_turn = [table, &stored](auto in_word, const CuckooBuckets& buckets, std::size_t index,
                                                const Place& place) ROUGHLY_KERNEL {
      if (index < stored && !store<in_word()>(buckets, table, place)) [[unlikely]] {
        stored = index;
      }
    };
    if (table_.size() > far_table_bytes && size() + batch.size > buckets_.slots() / 4 * 3) {
      touch_all_foreseeing(batch, store_in_turn);
    } else {
      touch_all(batch, store_in_turn);
    }
    size_.value += stored;
    return stored;
  }

  [[nodiscard]] ROUGHLY_INLINE bool contains(std::uint64_t hash) const {
    if (table_.data() == nullptr) [[unlikely]] {
      return false;
    }
    return by_width([&](auto in_word) ROUGHLY_KERNEL {
      return buckets_.contains<in_word()>(table_.data(), buckets_.locate(hash));
    });
  }

  void contains(const HashBatch& batch, bool* found) const {
    if (table_.data() == nullptr) {
      std::fill_n(found, batch.size, false);
      return;
    }
    touch_all(batch, [table = table_.data(), found](auto in_word, const CuckooBuckets& buckets,
                                                    std::size_t index, const Place& place)
                         ROUGHLY_KERNEL { found[index] = buckets.contains<in_word()>(table, place); });
  }

  ROUGHLY_INLINE bool erase(std::uint64_t hash) {
    std::byte* const table = table_.writable().data();
    const bool erased = by_width([&](auto in_word) ROUGHLY_KERNEL {
      return buckets_.remove<in_word()>(table, buckets_.locate(hash));
    });
    size_.value -= erased ? 1U : 0U;
    return erased;
  }

  void erase(const HashBatch& batch, bool* erased) {
    touch_all(batch, [table = table_.writable().data(), erased](auto in_word, const CuckooBuckets& buckets,
                                                                std::size_t index, const Place& place)
                         ROUGHLY_KERNEL { erased[index] = buckets.remove<in_word()>(table, place); });
    size_.value -= count_true({erased, batch.size});
  }

  [[nodiscard]] std::uint32_t count(std::uint64_t hash) const {
    const Place place = buckets_.locate(hash);
    const auto left = buckets_.bucket_at(place[0]);
    std::uint32_t copies = 0;
    for (std::uint32_t slot = 0; !empty() && slot < bucket_slots; ++slot) {
      for (const auto bucket : {left, buckets_.other(left, place[2])}) {
        copies += buckets_.slots_of<false>(table_.data(), bucket)[slot] == place[2] ? 1U : 0U;
      }
    }
    return copies;
  }

  /// Throws the FilterFull for a key that was refused after `inserted` others of its batch.
  [[noreturn]] ROUGHLY_COLD void refuse(std::uint64_t hash, std::size_t inserted) const {
    const std::string cause =
        count(hash) == 2 * bucket_slots
            ? text("too many copies of one key: a CuckooFilter holds at most ", 2 * bucket_slots)
            : text("the CuckooFilter is full: it holds ", size(), " keys, and its capacity is ",
                   target_.capacity);
    raise_after<FilterFull>(inserted, cause);
  }

  bool try_merge(const CuckooTable& other) {
    if (other.empty()) {
      return true;
    }
    Table<std::byte, Allocator> merged(table_, allocator());
    std::byte* const table = merged.writable().data();
    for (CuckooBuckets::Bucket bucket = 0; bucket < 2 * buckets_.pairs(); ++bucket) {
      for (const std::uint64_t fingerprint : buckets_.slots_of<false>(other.table_.data(), bucket)) {
        if (fingerprint == 0) {
          break;
        }
        const auto partner = buckets_.other(bucket, fingerprint);
        const Place place{buckets_.first_bit(bucket % 2 == 0 ? bucket : partner) / 8,
                          buckets_.first_bit(bucket % 2 == 0 ? partner : bucket) / 8, fingerprint};
        if (!by_width([&](auto in_word)
                          ROUGHLY_KERNEL { return store<in_word()>(buckets_, table, place); })) {
          return false;
        }
      }
    }
    table_ = std::move(merged);
    size_.value += other.size();
    return true;
  }

  void merge(const CuckooTable& other) {
    if (!try_merge(other)) {
      fail<FilterFull>("cannot merge ", other.size(), " keys into a CuckooFilter that holds ", size(),
                       ": it would be full (its capacity is ", target_.capacity,
                       "), or have too many copies of one key");
    }
  }

  [[nodiscard]] std::string mismatch(const CuckooTable& other) const {
    const std::string sizes = difference("numbers of slots", buckets_.slots(), other.buckets_.slots());
    return sizes.empty() ? difference("fingerprint widths", buckets_.bits(), other.buckets_.bits()) : sizes;
  }

  bool operator==(const CuckooTable& other) const {
    return buckets_ == other.buckets_ && table_ == other.table_;
  }

  void write_to(Writer& out) const {
    target_.write_to(out);
    out.write(buckets_.pairs());
    out.write(buckets_.bits());
    write_table(out, table_);
  }

  static Result<CuckooTable> read_from(Reader& in, const Allocator& allocator) {
    const auto target = FilterTarget::read_from(in);
    const auto pairs = in.read<std::uint32_t>();
    const auto bits = in.read<std::uint32_t>();
    in.require(target.valid(), "the capacity or the false-positive rate is out of range");
    in.require(pairs >= 1 && pairs <= CuckooBuckets::max_pairs, "the number of buckets is out of range");
    in.require(bits >= CuckooBuckets::min_bits && bits <= CuckooBuckets::max_bits, "the fingerprint width, ",
               bits, ", is out of range");
    if (!in.ok() ||
        !require_table<std::byte>(in, CuckooBuckets(pairs, bits).bytes() + CuckooBuckets::slack)) {
      return in.error();
    }
    CuckooTable state(target, {pairs, bits}, allocator);
    in.read_bytes(state.table_.overwritable());
    state.count_and_check(in);
    return state;
  }

 private:
  /// Above this size, a cache miss costs more than looking ahead for it.
  static constexpr std::size_t far_table_bytes = std::size_t{8} << 20;

  CuckooTable(FilterTarget target, const Allocator& allocator)
      : CuckooTable(target, cuckoo_buckets_for(target), allocator) {}

  CuckooTable(FilterTarget target, const CuckooBuckets& buckets, const Allocator& allocator)
      : table_(buckets.bytes() + CuckooBuckets::slack, allocator), buckets_(buckets), target_(target) {}

  template <class Work>
  ROUGHLY_INLINE auto by_width(Work work) const {
    if (buckets_.fits_word()) [[likely]] {
      return work(std::true_type{});
    }
    return work(std::false_type{});
  }

  template <bool InWord>
  ROUGHLY_INLINE static bool store(const CuckooBuckets& buckets, std::byte* table, const Place& place) {
    return buckets.place<InWord>(table, place) ||
           place_by_evicting<InWord>(buckets, table, buckets.bucket_at(place[0]), place[2]);
  }

  /// Calls `touch(in_word, buckets, key's index, place)` for each key in order.
  template <class Touch>
  void touch_all(const HashBatch& batch, Touch touch) const {
    by_width([&](auto in_word) {
      dispatch([&batch, touch, in_word, buckets = buckets_, table = table_.cells()](auto isa) ROUGHLY_KERNEL {
        run_pipeline<2>(
            isa, batch, table, OneRound{},
            [buckets](const auto& hashes, std::uint32_t) ROUGHLY_KERNEL { return buckets.locate(hashes); },
            [=](std::size_t index, std::uint32_t, const Place& place)
                ROUGHLY_KERNEL { touch(in_word, buckets, index, place); },
            buckets.reach());
      });
    });
  }

  /// As touch_all, but a key whose buckets are full first has the targets of its eviction fetched, and so
  /// every key is touched a while later.
  template <class Touch>
  void touch_all_foreseeing(const HashBatch& batch, Touch touch) const {
    constexpr std::size_t delay = 32;
    std::array<Place, delay> waiting;
    touch_all(batch,
              [&waiting, touch, table = table_.data()](auto in_word, const CuckooBuckets& buckets,
                                                       std::size_t index, const Place& place) ROUGHLY_KERNEL {
                if (buckets.both_full<in_word()>(table, place)) {
                  prefetch_evictions<in_word()>(buckets, table, buckets.bucket_at(place[0]), place[2]);
                }
                if (index >= delay) {
                  touch(in_word, buckets, index - delay, waiting[index % delay]);
                }
                waiting[index % delay] = place;
              });
    for (std::size_t index = batch.size - least(delay, batch.size); index < batch.size; ++index) {
      by_width([&](auto in_word) { touch(in_word, buckets_, index, waiting[index % delay]); });
    }
  }

  void count_and_check(Reader& in) {
    const std::byte* const table = table_.data();
    const auto count = by_width([&](auto in_word) {
      return dispatch([table, buckets = buckets_](auto) ROUGHLY_KERNEL {
        return buckets.template count_all<decltype(in_word)::value>(table);
      });
    });
    size_.value = count.value_or(0);
    in.require(count.has_value(), "a bucket has a fingerprint after a free slot");
    in.require(load_little_endian<std::uint64_t>(table + buckets_.bytes()) == 0, "the padding is not zero");
  }

  Table<std::byte, Allocator> table_;
  CuckooBuckets buckets_;
  Tally<std::uint64_t> size_;
  FilterTarget target_;
};

}  // namespace roughly::detail
