#pragma once
// Collects the hashes that a filter is built from, in bins by their top bits. A bin is small enough to be
// sorted in the cache, and grows without copying the others.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "roughly/core/storage/table.hpp"
#include "roughly/detail/static_filter/sorting.hpp"
#include "roughly/detail/static_filter/workers.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// Memory for hashes that grows when more is asked for, and then keeps nothing.
template <class Allocator>
class Scratch {
 public:
  explicit Scratch(const Allocator& allocator) : words_(0, allocator) {}

  std::uint64_t* at_least(std::size_t size) {
    if (size > words_.size()) {
      words_ = Table<std::uint64_t, Allocator>(size + (size / 16), words_.allocator());
    }
    return words_.overwritable().data();
  }

 private:
  Table<std::uint64_t, Allocator> words_;
};

/// A set of hashes. It may hold repeats until it is sorted, but not so many that they add half to its memory.
template <class Allocator>
class HashBins {
 public:
  static constexpr int split_bits = 8;
  static constexpr std::size_t split_bins = std::size_t{1} << split_bits;

  explicit HashBins(const Allocator& allocator) : bins_(allocator) {}

  HashBins(const HashBins& other, const Allocator& allocator) : bins_(allocator) {
    bins_.reserve(other.bins_.size());
    for (const Bin& bin : other.bins_) {
      bins_.emplace_back(bin, bin.size(), allocator);
    }
  }

  HashBins(HashBins&&) noexcept = default;
  HashBins(const HashBins&) = delete;
  HashBins& operator=(const HashBins&) = delete;
  HashBins& operator=(HashBins&&) = delete;
  ~HashBins() = default;

  [[nodiscard]] Allocator allocator() const { return Allocator(bins_.get_allocator()); }

  /// Makes room in an empty set for about so many distinct hashes, which spares it growing.
  void expect(std::size_t count) {
    if (!bins_.empty()) {
      return;
    }
    if (count <= most_in_one_bin) {
      bins_ = made_bins(1, count);
    } else {
      const std::size_t mean = count / split_bins;
      bins_ =
          made_bins(split_bins, mean + (3 * static_cast<std::size_t>(std::sqrt(static_cast<double>(mean)))));
    }
  }

  void insert(std::span<const std::uint64_t> hashes) {
    while (!hashes.empty()) {
      hashes = hashes.subspan(insert_while_room(hashes));
      if (!hashes.empty()) {
        make_room(bin_of(hashes[0]), 1);
      }
    }
  }

  /// Adds the hashes of another set. If that fails, this is still the same set.
  void merge(const HashBins& other) {
    if (bins_.size() <= 1 && size() + other.size() > most_in_one_bin) {
      split();
    }
    std::array<std::size_t, split_bins> counts{};
    other.for_each_bin([&](std::span<const std::uint64_t> hashes) {
      for (const std::uint64_t hash : hashes) {
        ++counts[bin_of(hash)];
      }
    });
    for (std::size_t bin = 0; bin < max_of(bins_.size(), 1); ++bin) {
      make_room(bin, counts[bin]);
    }
    other.for_each_bin([&](std::span<const std::uint64_t> hashes) { insert(hashes); });
  }

  /// Sorts every bin, and drops its repeats.
  void sort(Workers& workers) {
    // Each thread has room for a bin, and together they are to add little to the set's own memory.
    // A thread with fewer keys than this would take longer to start than to sort them.
    constexpr std::size_t least_share = 65536;
    const std::size_t threads =
        min_of(workers.count, 1 + min_of(bins_.size() / 8, size() / (2 * least_share)));
    std::vector<Scratch<Allocator>> scratches(threads, Scratch<Allocator>(allocator()));
    workers.run(bins_.size(), threads, [&](std::size_t worker, std::size_t bin) {
      if (!bins_[bin].is_sorted()) {
        std::unique_lock lock(workers.allocating);
        std::uint64_t* const scratch = scratches[worker].at_least(bins_[bin].size());
        lock.unlock();
        bins_[bin].sort(shared_bits(), scratch);
      }
    });
  }

  /// Calls `visit(hashes)` for each bin, in rising order of their top bits.
  template <class Visit>
  void for_each_bin(Visit visit) const {
    for (const Bin& bin : bins_) {
      visit(bin.hashes());
    }
  }

  /// The distinct hashes that have these top `split_bits`, in order. They may be copies in `scratch`.
  [[nodiscard]] std::span<const std::uint64_t> distinct_with_top(std::size_t top,
                                                                 Scratch<Allocator>& scratch) const {
    if (bins_.empty()) {
      return {};
    }
    const Bin& bin = bins_[top % bins_.size()];
    const auto top_of = [](std::uint64_t hash) {
      return narrow_cast<std::size_t>(hash >> (64 - split_bits));
    };
    if (bin.is_sorted()) {
      return {std::ranges::lower_bound(bin.hashes(), top, {}, top_of),
              std::ranges::upper_bound(bin.hashes(), top, {}, top_of)};
    }
    std::uint64_t* const copies = scratch.at_least(2 * bin.size());
    std::uint64_t* const end = std::ranges::copy_if(bin.hashes(), copies, [=](std::uint64_t hash) {
                                 return top_of(hash) == top;
                               }).out;
    return {copies, sort_distinct({copies, end}, split_bits, end)};
  }

  /// The number of hashes, with any repeats.
  [[nodiscard]] std::size_t size() const noexcept {
    std::size_t size = 0;
    for (const Bin& bin : bins_) {
      size += bin.size();
    }
    return size;
  }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    std::size_t bytes = bins_.capacity() * sizeof(Bin);
    for (const Bin& bin : bins_) {
      bytes += bin.room.heap_bytes();
    }
    return bytes;
  }

  /// Gives all the memory back.
  void clear() noexcept { Bins(bins_.get_allocator()).swap(bins_); }

 private:
  static constexpr std::size_t most_in_one_bin = 32768;

  struct Bin {
    std::uint64_t* end = nullptr;    ///< Where the next hash goes.
    std::uint64_t* limit = nullptr;  ///< The end of the room.
    std::size_t sorted_size = 0;     ///< Its size when it was last sorted.
    Table<std::uint64_t, Allocator> room;

    Bin(std::size_t capacity, const Allocator& allocator) : room(capacity, allocator) {
      if (capacity != 0) {
        end = room.overwritable().data();
        limit = end + capacity;
      }
    }

    Bin(const Bin& other, std::size_t capacity, const Allocator& allocator) : Bin(capacity, allocator) {
      end = std::copy_n(other.room.data(), other.size(), end);
      sorted_size = other.sorted_size;
    }

    [[nodiscard]] std::size_t size() const noexcept { return narrow_cast<std::size_t>(end - room.data()); }
    [[nodiscard]] std::span<const std::uint64_t> hashes() const noexcept { return {room.data(), size()}; }
    [[nodiscard]] bool is_sorted() const noexcept { return sorted_size == size(); }

    void sort(int shared_bits, std::uint64_t* scratch) {
      sorted_size = sort_distinct(room.present().first(size()), shared_bits, scratch);
      end = room.present().data() + sorted_size;
    }
  };

  using Bins = std::vector<Bin, Rebound<Allocator, Bin>>;

  [[nodiscard]] int shared_bits() const noexcept { return bins_.size() == split_bins ? split_bits : 0; }

  [[nodiscard]] std::size_t bin_of(std::uint64_t hash) const noexcept {
    return bins_.size() == split_bins ? narrow_cast<std::size_t>(hash >> (64 - split_bits)) : 0;
  }

  [[nodiscard]] Bins made_bins(std::size_t count, std::size_t capacity) const {
    Bins bins(bins_.get_allocator());
    bins.reserve(count);
    while (bins.size() < count) {
      bins.emplace_back(capacity, allocator());
    }
    return bins;
  }

  /// Returns how many of the leading hashes found room.
  std::size_t insert_while_room(std::span<const std::uint64_t> hashes) noexcept {
    if (bins_.empty()) {
      return 0;
    }
    Bin* const bins = bins_.data();
    const std::size_t mask = bins_.size() - 1;
    for (std::size_t index = 0; index < hashes.size(); ++index) {
      const std::uint64_t hash = hashes[index];
      Bin& bin = bins[narrow_cast<std::size_t>(hash >> (64 - split_bits)) & mask];
      if (bin.end == bin.limit) [[unlikely]] {
        return index;
      }
      *bin.end++ = hash;
    }
    return hashes.size();
  }

  /// Goes from one bin to many.
  void split() {
    HashBins many(allocator());
    many.bins_ = made_bins(split_bins, size() / split_bins * 5 / 4);
    for_each_bin([&](std::span<const std::uint64_t> hashes) { many.insert(hashes); });
    bins_.swap(many.bins_);
  }

  /// Makes room for `count` more hashes in a bin, unless it splits the only one.
  ROUGHLY_OUTLINE void make_room(std::size_t index, std::size_t count) {
    constexpr std::size_t least_room = 8;
    if (bins_.empty()) {
      bins_ = made_bins(1, 0);
    }
    Bin& bin = bins_[index];
    if (count <= narrow_cast<std::size_t>(bin.limit - bin.end)) {
      return;
    }
    // Sorting a full bin is wasted where keys do not repeat, so the first bin serves as a sample of the rest.
    // A few keys that repeat very often may miss the sample, but they make their own bins large.
    const bool may_have_repeats = index == 0 || has_repeats_ || bin.size() > (bins_[0].size() * 5 / 4) + 64;
    if (may_have_repeats && !bin.is_sorted()) {
      const std::size_t before = bin.size();
      bin.sort(shared_bits(), Scratch<Allocator>(allocator()).at_least(before));
      if (index == 0) {
        has_repeats_ = before - bin.size() > before / 16;
      }
    }
    const std::size_t needed = bin.size() + count;
    if (bins_.size() == 1 && needed > most_in_one_bin) {
      split();
    } else if (needed + (needed / 4) > bin.room.size()) {
      bin = Bin(bin, needed + (needed / 3) + least_room, allocator());
    }
  }

  Bins bins_;                 ///< There are none, one, or `split_bins`.
  bool has_repeats_ = false;  ///< Whether the first bin had many when it was last full.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
