#pragma once
// Rows of 32-bit words, each of which has a tag in each of several hash tables.
//
// A table is probed linearly from the start of a cache line, and has one bucket for each distinct tag. Rows
// that share a tag form a doubly linked chain, through words that follow their data. So looking up a tag
// costs one cache miss, and a row leaves in constant time however many are like it.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/min_hash_index/paged_rows.hpp"
#include "roughly/detail/min_hash_index/walk.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

template <class Allocator>
class ChainedRows {
 public:
  static constexpr Row max_rows = Row{1} << 31;

  ChainedRows(std::size_t data_words, std::size_t tables, const Allocator& allocator)
      : rows_(data_words + link_words(tables), allocator),
        buckets_(0, allocator),
        data_words_(data_words),
        tables_(tables) {}

  ChainedRows(const ChainedRows& other, const Allocator& allocator)
      : rows_(other.rows_, allocator),
        buckets_(other.buckets_, allocator),
        table_size_(other.table_size_),
        size_(other.size_),
        data_words_(other.data_words_),
        tables_(other.tables_) {}

  [[nodiscard]] Allocator allocator() const { return buckets_.allocator(); }
  [[nodiscard]] Row size() const noexcept { return size_.value; }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return rows_.heap_bytes() + buckets_.heap_bytes(); }
  [[nodiscard]] const std::uint32_t* data(Row row) const noexcept { return rows_[row]; }

  /// For each table, the row that follows this one in its chain, or `no_row`.
  [[nodiscard]] ROUGHLY_INLINE const Row* next(Row row) const noexcept { return rows_[row] + data_words_; }
  /// For each table, the row that comes before it, or `no_row`.
  [[nodiscard]] const Row* previous(Row row) const noexcept { return next(row) + tables_; }

  void clear() noexcept {
    rows_.clear();
    buckets_.release();
    table_size_ = {};
    size_ = {};
  }

  /// Writes the next row, with `tag_for(table)` for each table, and starts to fetch its buckets. Nothing else
  /// allocates.
  template <class TagFor>
  void prepare(std::span<const std::uint32_t> words, TagFor tag_for) {
    if (size() == max_rows) {
      fail<std::length_error>("the index has ", size(), " entries, which is the most that it may have");
    }
    rows_.extend_to(size());
    if (size() >= table_size_.value / 4 * 3) {
      grow_tables();
    }
    stage(size(), tag_for);
    std::copy(words.begin(), words.end(), rows_[size()]);
  }

  /// Adds the prepared row.
  void commit() noexcept { link(size_.value++); }

  /// Removes a row, and gives its number to the last one. `tag_of(row, table)` is asked before either moves.
  template <class TagOf>
  void remove(Row row, TagOf tag_of) {
    ROUGHLY_ASSERT(row < size());
    const Row last = --size_.value;
    const auto tag_of_last = [&](std::size_t table) { return tag_of(last, table); };
    unlink(row, [&](std::size_t table) { return tag_of(row, table); });
    if (row != last) {
      unlink(last, tag_of_last);
      stage(row, tag_of_last);
      link(row);
      std::copy_n(rows_[last], data_words_, rows_[row]);
    }
  }

  /// Returns the first row of the chain that has this tag in one table, or `no_row`.
  [[nodiscard]] Row first_with(std::size_t table, std::uint32_t tag) const {
    Row first = no_row;
    if (size() != 0) {
      first = dispatch([this, table, tag](auto isa)
                           ROUGHLY_KERNEL { return buckets_.data()[probe(isa, table, tag)].row(); });
    }
    return first;
  }

  /// Calls `visit(isa, row, its data)` for each row that has `tag_for(table)` in any of the tables before
  /// `end`. Most such rows are visited once, however many of the tags they have.
  template <class TagFor, class Visit>
  void find_any(std::size_t end, TagFor tag_for, Visit visit) const {
    for (std::size_t first = 0; first < end && size() != 0; first += Cursors::capacity) {
      Cursors cursors(min_of(Cursors::capacity, end - first));
      Row fetched = no_row;
      for_each_bucket(first, first + cursors.size(), tag_for, [&](std::size_t table, std::size_t at) {
        const Row head = buckets_.data()[at].row();
        cursors.start(table - first, head);
        if (head != no_row && head != fetched) {
          fetch(head);
          fetched = head;
        }
      });
      if (fetched != no_row) {
        dispatch([this, &cursors, first, visit](auto isa) ROUGHLY_KERNEL {
          cursors.walk(
              isa, data_words_ + first, [this](Row row) ROUGHLY_KERNEL { return fetch(row); },
              [&](Row row, const std::uint32_t* words) ROUGHLY_KERNEL { visit(isa, row, words); });
        });
      }
    }
  }

 private:
  /// A tag, and the first row that has it. All bits are set in a free one.
  struct Bucket {
    std::uint64_t word = largest<std::uint64_t>;

    static Bucket of(std::uint32_t tag, Row row) { return {(std::uint64_t{tag} << 32) | row}; }
    [[nodiscard]] std::uint32_t tag() const { return narrow_cast<std::uint32_t>(word >> 32); }
    [[nodiscard]] Row row() const { return narrow_cast<Row>(word); }
  };
  using Buckets = Table<Bucket, Allocator>;

  static constexpr std::uint32_t line_buckets = cache_line / sizeof(Bucket);

  /// A row's data is followed by its `next` and its `previous` rows. A walk reads whole vectors of the
  /// former.
  static std::size_t link_words(std::size_t tables) noexcept {
    return max_of(2 * tables, Cursors::most_lanes);
  }

  Row* next_links(Row row) noexcept { return rows_[row] + data_words_; }
  Row* previous_links(Row row) noexcept { return next_links(row) + tables_; }

  /// Returns a row's data, after prefetching its `next` rows and all the data of a row of the usual size.
  ROUGHLY_INLINE const std::uint32_t* fetch(Row row) const noexcept {
    constexpr std::size_t line_words = cache_line / sizeof(std::uint32_t);
    constexpr std::size_t usual_words = 128;
    const std::uint32_t* const words = rows_[row];
    ROUGHLY_PREFETCH(words + data_words_);
    ROUGHLY_PREFETCH(words + data_words_ + tables_);
    if (data_words_ >= usual_words) {
      ROUGHLY_UNROLL
      for (std::size_t at = 0; at < usual_words; at += line_words) {
        ROUGHLY_PREFETCH(words + at);
      }
    }
    return words;
  }

  /// Returns the first bucket of the cache line where the search for a tag starts.
  [[nodiscard]] std::size_t home_of(std::uint32_t tag) const noexcept {
    return narrow_cast<std::size_t>(multiply_halves(tag, table_size_.value / line_buckets) >> 32) *
           line_buckets;
  }

  [[nodiscard]] std::size_t after(std::size_t at) const noexcept {
    return at + 1 == table_size_.value ? 0 : at + 1;
  }

  ROUGHLY_INLINE void prefetch(std::size_t table, std::uint32_t tag) const noexcept {
    ROUGHLY_PREFETCH(buckets_.data() + (table * table_size_.value) + home_of(tag));
  }

  /// The bucket that has the tag, or the free one where it belongs, as an index into all the tables.
  template <class Isa>
  [[nodiscard]] ROUGHLY_INLINE std::size_t probe(Isa, std::size_t table, std::uint32_t tag) const noexcept {
    using Words = VecOf<Isa, std::uint64_t>;
    const Words wanted(Bucket::of(tag, 0).word);
    const std::size_t start = table * table_size_.value;
    const Bucket* const buckets = buckets_.data() + start;
    // A whole line is compared at once: stopping at the first fit would be a branch that cannot be predicted.
    for (std::size_t line = home_of(tag);; line = after(line + line_buckets - 1)) {
      std::uint64_t fits = 0;
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < line_buckets; i += Words::lanes) {
        const Words words = Words::load(&buckets[line + i]);
        fits |= (lanes_at_most(words ^ wanted, Words(low_half)) | lanes_at_most(~words, Words(0))) << i;
      }
      if (fits != 0) [[likely]] {
        return start + line + narrow_cast<std::size_t>(std::countr_zero(fits));
      }
    }
  }

  /// Calls `visit(table, its bucket)` for each table, with their cache misses overlapping.
  template <class TagFor, class Visit>
  ROUGHLY_INLINE void for_each_bucket(std::size_t first, std::size_t end, TagFor tag_for, Visit visit) const {
    constexpr std::size_t at_once = 64;
    std::array<std::uint32_t, at_once> tags;
    for (; first < end; first += tags.size()) {
      const std::size_t count = min_of(tags.size(), end - first);
      for (std::size_t i = 0; i < count; ++i) {
        tags[i] = tag_for(first + i);
        prefetch(first + i, tags[i]);
      }
      std::array<std::size_t, at_once> found;
      dispatch([&](auto isa) ROUGHLY_KERNEL {
        for (std::size_t i = 0; i < count; ++i) {
          found[i] = probe(isa, first + i, tags[i]);
        }
      });
      for (std::size_t i = 0; i < count; ++i) {
        visit(first + i, found[i]);
      }
    }
  }

  /// A row's tags wait in its `next` words until it is linked.
  template <class TagFor>
  void stage(Row row, TagFor tag_for) {
    Row* const tags = next_links(row);
    for (std::size_t table = 0; table < tables_; ++table) {
      tags[table] = tag_for(table);
      prefetch(table, tags[table]);
    }
  }

  /// Puts a staged row at the head of its chain in each table.
  void link(Row row) noexcept {
    dispatch([this, row](auto isa) ROUGHLY_KERNEL {
      Row* const own = next_links(row);
      for (std::size_t table = 0; table < tables_; ++table) {
        const std::uint32_t tag = own[table];
        const Row follower =
            std::exchange(buckets_.present()[probe(isa, table, tag)], Bucket::of(tag, row)).row();
        own[table] = follower;
        own[tables_ + table] = no_row;
        if (follower != no_row) {
          previous_links(follower)[table] = row;
        }
      }
    });
  }

  /// Takes a row out of its chain in each table, and frees the bucket of a chain that this leaves empty.
  template <class TagFor>
  void unlink(Row row, TagFor tag_for) {
    const Row* const own = next(row);
    for_each_bucket(0, tables_, tag_for, [&](std::size_t table, std::size_t at) {
      const Row follower = own[table];
      const Row forerunner = own[tables_ + table];
      if (follower != no_row) {
        previous_links(follower)[table] = forerunner;
      }
      if (forerunner != no_row) {
        next_links(forerunner)[table] = follower;
      } else if (follower != no_row) {
        buckets_.present()[at] = Bucket::of(buckets_.data()[at].tag(), follower);
      } else {
        free_bucket(table, at - (table * table_size_.value));
      }
    });
  }

  /// Moves later buckets back, where the hole would hide them from a probe.
  void free_bucket(std::size_t table, std::size_t hole) noexcept {
    const std::span<Bucket> buckets =
        buckets_.present().subspan(table * table_size_.value, table_size_.value);
    const auto steps = [&](std::size_t from, std::size_t to) {
      return to >= from ? to - from : to + buckets.size() - from;
    };
    for (std::size_t at = after(hole); buckets[at].row() != no_row; at = after(at)) {
      if (steps(home_of(buckets[at].tag()), at) >= steps(hole, at)) {
        buckets[std::exchange(hole, at)] = buckets[at];
      }
    }
    buckets[hole] = Bucket{};
  }

  /// Copies a table's old buckets into its new ones. Buckets lie in about the order of their tags, so this
  /// reads and writes in order. It takes a line's buckets in turn with those of the next lines, so that one
  /// seldom waits for the store of another.
  void refill(std::size_t table, std::span<const Bucket> old) noexcept {
    dispatch([this, table, old](auto isa) ROUGHLY_KERNEL {
      constexpr std::size_t block = std::size_t{32} * line_buckets;
      std::array<Bucket, block> used;
      for (std::size_t first = 0; first < old.size(); first += block) {
        const std::size_t end = min_of(first + block, old.size());
        std::size_t count = 0;
        for (std::size_t place = 0; place < line_buckets; ++place) {
          for (std::size_t at = first + place; at < end; at += line_buckets) {
            used[count] = old[at];
            count += old[at].row() == no_row ? 0U : 1U;
          }
        }
        for (const Bucket bucket : std::span(used).first(count)) {
          buckets_.present()[probe(isa, table, bucket.tag())] = bucket;
        }
      }
    });
  }

  ROUGHLY_OUTLINE void grow_tables() {
    const std::uint32_t old_size = table_size_.value;
    // A table has 1, 3, 6, 12... lines. That series reaches a size that holds max_rows and fits 32 bits.
    const std::uint32_t new_size = old_size == 0 ? line_buckets : max_of(2 * old_size, 3 * line_buckets);
    Buckets grown(std::uint64_t{new_size} * tables_, allocator());
    grown.overwritable();
    const Buckets old = std::exchange(buckets_, std::move(grown));
    table_size_.value = new_size;
    for (std::size_t table = 0; table < tables_; ++table) {
      std::fill_n(&buckets_.present()[table * new_size], new_size, Bucket{});
      refill(table, old.cells().subspan(table * old_size, old_size));
    }
  }

  PagedRows<Allocator> rows_;
  Buckets buckets_;
  ResetOnMove<std::uint32_t> table_size_;  ///< At most three quarters of the buckets are in use.
  ResetOnMove<Row> size_;
  std::size_t data_words_;
  std::size_t tables_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
