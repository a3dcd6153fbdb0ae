#pragma once
// Rows of 32-bit words, each of which has a tag in each of several hash tables.
//
// A table is probed linearly, and has one bucket for each distinct tag. Rows that share a tag form a doubly
// linked chain, through words that follow their data. So looking up a tag costs one cache miss, and a row
// leaves in constant time however many are like it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>

#include "roughly/core/bits.hpp"
#include "roughly/core/errors.hpp"
#include "roughly/core/table.hpp"
#include "roughly/detail/paged_rows.hpp"

namespace roughly::detail {

template <class Allocator>
class ChainedRows {
 public:
  static constexpr Row max_rows = Row{1} << 31;

  ChainedRows(std::size_t data_words, std::size_t tables, const Allocator& allocator)
      : rows_(data_words + (tables * link_words), allocator),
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
  [[nodiscard]] std::size_t row_words() const noexcept { return data_words_ + (tables_ * link_words); }
  [[nodiscard]] const std::uint32_t* data(Row row) const noexcept { return rows_[row]; }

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

  /// Calls `visit(table, row)` for each row that has `tag_for(table)`, in the tables from `first` to before
  /// `end`.
  template <class TagFor, class Visit>
  void find(std::size_t first, std::size_t end, TagFor tag_for, Visit visit) const {
    for_each_bucket(first, size() == 0 ? first : end, tag_for, [&](std::size_t table, std::size_t at) {
      for (Row row = buckets_.data()[at].row; row != no_row; row = links(row, table)[next]) {
        visit(table, row);
      }
    });
  }

 private:
  /// Free if its row is `no_row`.
  struct Bucket {
    std::uint32_t tag;
    Row row;
  };
  using Buckets = Table<Bucket, Allocator>;

  static constexpr std::size_t next = 0;
  static constexpr std::size_t previous = 1;
  static constexpr std::size_t link_words = 2;

  Row* links(Row row, std::size_t table) noexcept { return rows_[row] + data_words_ + (table * link_words); }
  [[nodiscard]] const Row* links(Row row, std::size_t table) const noexcept {
    return rows_[row] + data_words_ + (table * link_words);
  }

  [[nodiscard]] std::size_t home_of(std::uint32_t tag) const noexcept {
    return narrow<std::size_t>(multiply_halves(tag, table_size_.value) >> 32);
  }

  [[nodiscard]] std::size_t after(std::size_t at) const noexcept {
    return at + 1 == table_size_.value ? 0 : at + 1;
  }

  /// Also the line that a probe of the usual length may run into.
  ROUGHLY_INLINE void prefetch(std::size_t table, std::uint32_t tag) const noexcept {
    constexpr std::size_t usual_probe = 4;
    const Bucket* const buckets = buckets_.data() + (table * table_size_.value);
    ROUGHLY_PREFETCH(buckets + home_of(tag));
    ROUGHLY_PREFETCH(buckets + least(home_of(tag) + usual_probe, table_size_.value));
  }

  /// The bucket that has the tag, or the free one where it belongs, as an index into all the tables.
  [[nodiscard]] ROUGHLY_INLINE std::size_t probe(std::size_t table, std::uint32_t tag) const noexcept {
    const std::size_t start = table * table_size_.value;
    const Bucket* const buckets = buckets_.data() + start;
    std::size_t at = home_of(tag);
    while (buckets[at].row != no_row && buckets[at].tag != tag) {
      at = after(at);
    }
    return start + at;
  }

  /// Calls `visit(table, probe(table, tag))` for each table, with their cache misses overlapping.
  template <class TagFor, class Visit>
  ROUGHLY_INLINE void for_each_bucket(std::size_t first, std::size_t end, TagFor tag_for, Visit visit) const {
    std::array<std::uint32_t, 64> tags;
    for (; first < end; first += tags.size()) {
      const std::size_t count = least(tags.size(), end - first);
      for (std::size_t i = 0; i < count; ++i) {
        tags[i] = tag_for(first + i);
        prefetch(first + i, tags[i]);
      }
      for (std::size_t i = 0; i < count; ++i) {
        visit(first + i, probe(first + i, tags[i]));
      }
    }
  }

  /// A row's tags wait in its `next` words until it is linked.
  template <class TagFor>
  void stage(Row row, TagFor tag_for) {
    Row* own = links(row, 0);
    for (std::size_t table = 0; table < tables_; ++table, own += link_words) {
      const std::uint32_t tag = tag_for(table);
      prefetch(table, tag);
      own[next] = tag;
    }
  }

  void link(Row row) noexcept {
    Row* own = links(row, 0);
    for (std::size_t table = 0; table < tables_; ++table, own += link_words) {
      const Bucket bucket{.tag = own[next], .row = row};
      own[next] = std::exchange(buckets_.present()[probe(table, bucket.tag)], bucket).row;
      own[previous] = no_row;
      if (own[next] != no_row) {
        links(own[next], table)[previous] = row;
      }
    }
  }

  template <class TagFor>
  void unlink(Row row, TagFor tag_for) {
    for_each_bucket(0, tables_, tag_for, [&](std::size_t table, std::size_t at) {
      const Row* const own = links(row, table);
      if (own[next] != no_row) {
        links(own[next], table)[previous] = own[previous];
      }
      if (own[previous] != no_row) {
        links(own[previous], table)[next] = own[next];
      } else if (own[next] != no_row) {
        buckets_.present()[at].row = own[next];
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
    for (std::size_t at = after(hole); buckets[at].row != no_row; at = after(at)) {
      if (steps(home_of(buckets[at].tag), at) >= steps(hole, at)) {
        buckets[std::exchange(hole, at)] = buckets[at];
      }
    }
    buckets[hole].row = no_row;
  }

  /// Buckets lie in about the order of their tags, so this reads and writes in order.
  ROUGHLY_OUTLINE void grow_tables() {
    constexpr std::uint32_t smallest_table = 6;  // Doubles to 3 * 2^30, which holds max_rows.
    const std::uint32_t old_size = table_size_.value;
    const std::uint32_t new_size = most(2 * old_size, smallest_table);
    Buckets grown(std::uint64_t{new_size} * tables_, allocator());
    grown.overwritable();
    const Buckets old = std::exchange(buckets_, std::move(grown));
    table_size_.value = new_size;
    for (std::size_t table = 0; table < tables_; ++table) {
      std::fill_n(&buckets_.present()[table * new_size], new_size, Bucket{.tag = 0, .row = no_row});
      for (const Bucket bucket : old.cells().subspan(table * old_size, old_size)) {
        if (bucket.row != no_row) {
          buckets_.present()[probe(table, bucket.tag)] = bucket;
        }
      }
    }
  }

  PagedRows<Allocator> rows_;
  Buckets buckets_;
  Tally<std::uint32_t> table_size_;  ///< At most three quarters of the buckets are in use.
  Tally<Row> size_;
  std::size_t data_words_;
  std::size_t tables_;
};

}  // namespace roughly::detail
