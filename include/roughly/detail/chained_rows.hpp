#pragma once
// Rows of 32-bit words, each of which is in several hash tables at once.
//
// A row holds its data and then, for each table, a tag and the links of a doubly linked chain. So any number
// of rows may share a tag, and one still leaves in constant time. Rows lie in pages, so that growing neither
// copies them all nor doubles the memory.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

#include "roughly/core/bits.hpp"
#include "roughly/core/errors.hpp"
#include "roughly/core/table.hpp"

namespace roughly::detail {

template <class Allocator>
class ChainedRows {
 public:
  using Row = std::uint32_t;
  static constexpr Row none = largest<Row>;
  static constexpr Row max_rows = Row{1} << 31;

  ChainedRows(std::size_t data_words, std::size_t tables, const Allocator& allocator)
      : pages_(allocator),
        heads_(0, allocator),
        data_words_(data_words),
        tables_(tables),
        row_words_(data_words + (tables * link_words)),
        page_shift_(std::countr_zero(std::bit_floor(most(page_words / row_words_, 1)))) {}

  ChainedRows(const ChainedRows& other, const Allocator& allocator)
      : ChainedRows(other.data_words_, other.tables_, allocator) {
    pages_.reserve(other.pages_.size());
    for (const Page& page : other.pages_) {
      pages_.emplace_back(page, allocator);
    }
    heads_ = Heads(other.heads_, allocator);
    buckets_ = other.buckets_;
    size_ = other.size_;
  }

  [[nodiscard]] Allocator allocator() const { return heads_.allocator(); }
  [[nodiscard]] Row size() const noexcept { return size_.value; }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    std::size_t bytes = heads_.heap_bytes() + (pages_.capacity() * sizeof(Page));
    for (const Page& page : pages_) {
      bytes += page.heap_bytes();
    }
    return bytes;
  }

  [[nodiscard]] ROUGHLY_INLINE const std::uint32_t* data(Row row) const noexcept {
    return pages_[row >> page_shift_].data() + offset_in_page(row);
  }

  void clear() noexcept {
    pages_.clear();
    heads_.release();
    buckets_ = {};
    size_ = {};
  }

  /// Makes room for one more row, and gives its data to be filled. Nothing else allocates.
  std::uint32_t* prepare() {
    if (size() == max_rows) {
      fail<std::length_error>("the index has ", size(), " entries, which is the most that it may have");
    }
    grow_pages();
    if (size() == buckets_.value) {
      grow_tables();
    }
    return words(size());
  }

  /// Adds the prepared row, with `tag_for(table)` in each table.
  template <class TagFor>
  void commit(TagFor tag_for) noexcept {
    const Row row = size_.value++;
    for (std::size_t table = 0; table < tables_; ++table) {
      links(row, table)[tag] = tag_for(table);
      ROUGHLY_PREFETCH(&head(table, links(row, table)[tag]));
    }
    link_all(row);
  }

  /// Removes a row, and gives its number to the last one.
  void remove(Row row) noexcept {
    const Row last = --size_.value;
    unlink_all(row);
    if (row != last) {
      unlink_all(last);
      std::copy_n(words(last), row_words_, words(row));
      link_all(row);
    }
  }

  /// Calls `visit(table, row)` for each row that has `tag_for(table)`, in the tables from `first` to before
  /// `end`. The chains are walked side by side, so that their cache misses overlap.
  template <class TagFor, class Visit>
  void find(std::size_t first, std::size_t end, TagFor tag_for, Visit visit) const {
    struct Walk {
      std::uint32_t table;
      std::uint32_t tag;
      Row row;
    };
    std::array<Walk, 32> walks;
    for (; first < end && size() != 0; first += walks.size()) {
      std::size_t active = least(walks.size(), end - first);
      for (std::size_t i = 0; i < active; ++i) {
        walks[i] = {.table = narrow<std::uint32_t>(first + i), .tag = tag_for(first + i), .row = none};
        ROUGHLY_PREFETCH(&head(walks[i].table, walks[i].tag));
      }
      const auto step_all = [&](auto next_row) {
        const std::size_t count = std::exchange(active, 0);
        for (std::size_t i = 0; i < count; ++i) {
          Walk walk = walks[i];
          walk.row = next_row(walk);
          ROUGHLY_PREFETCH(links(walk.row == none ? 0 : walk.row, walk.table));
          walks[active] = walk;
          active += walk.row == none ? 0U : 1U;
        }
      };
      step_all([&](const Walk& walk) { return head(walk.table, walk.tag); });
      while (active != 0) {
        step_all([&](const Walk& walk) {
          const std::uint32_t* const link = links(walk.row, walk.table);
          if (link[tag] == walk.tag) {
            visit(std::size_t{walk.table}, walk.row);
          }
          return link[next];
        });
      }
    }
  }

 private:
  using Page = Table<std::uint32_t, Allocator>;
  using Heads = Table<Row, Allocator, 0xff>;

  static constexpr std::size_t tag = 0;
  static constexpr std::size_t next = 1;
  static constexpr std::size_t previous = 2;
  static constexpr std::size_t link_words = 3;
  /// 16 MiB: large enough to lie mostly on huge pages.
  static constexpr std::size_t page_words = std::size_t{1} << 22;

  [[nodiscard]] std::size_t rows_per_page() const noexcept { return std::size_t{1} << page_shift_; }
  [[nodiscard]] std::size_t offset_in_page(Row row) const noexcept {
    return (row & (rows_per_page() - 1)) * row_words_;
  }

  std::uint32_t* words(Row row) noexcept {
    return pages_[row >> page_shift_].present().data() + offset_in_page(row);
  }

  std::uint32_t* links(Row row, std::size_t table) noexcept {
    return words(row) + data_words_ + (table * link_words);
  }
  [[nodiscard]] const std::uint32_t* links(Row row, std::size_t table) const noexcept {
    return data(row) + data_words_ + (table * link_words);
  }

  [[nodiscard]] std::size_t bucket_of(std::size_t table, std::uint32_t hash) const noexcept {
    return (table * buckets_.value) + narrow<std::size_t>(multiply_halves(hash, buckets_.value) >> 32);
  }

  Row& head(std::size_t table, std::uint32_t hash) noexcept {
    return heads_.present()[bucket_of(table, hash)];
  }
  [[nodiscard]] const Row& head(std::size_t table, std::uint32_t hash) const noexcept {
    return heads_.data()[bucket_of(table, hash)];
  }

  void link_all(Row row) noexcept {
    for (std::size_t table = 0; table < tables_; ++table) {
      std::uint32_t* const link = links(row, table);
      link[next] = std::exchange(head(table, link[tag]), row);
      // Writing to the row's own link where the chain was empty saves a branch that cannot be predicted.
      links(link[next] == none ? row : link[next], table)[previous] = row;
      link[previous] = none;
    }
  }

  void unlink_all(Row row) noexcept {
    for (std::size_t table = 0; table < tables_; ++table) {
      const std::uint32_t* const link = links(row, table);
      (link[previous] == none ? head(table, link[tag]) : links(link[previous], table)[next]) = link[next];
      if (link[next] != none) {
        links(link[next], table)[previous] = link[previous];
      }
    }
  }

  /// The first page doubles until it is whole, so that a small index is small.
  void grow_pages() {
    const std::size_t index = size() >> page_shift_;
    if (index < pages_.size() && offset_in_page(size()) < pages_[index].size()) {
      return;
    }
    Page page(std::uint64_t{row_words_} *
                  (index == 0 ? most<std::size_t>(std::size_t{2} * size(), 1) : rows_per_page()),
              allocator());
    std::uint32_t* const cells = page.overwritable().data();
    if (index < pages_.size()) {
      std::copy_n(pages_[index].data(), pages_[index].size(), cells);
      pages_[index] = std::move(page);
    } else {
      pages_.push_back(std::move(page));
    }
  }

  void grow_tables() {
    constexpr Row rows_ahead = 4;
    const Row buckets = most<Row>(2 * size(), 1);
    Heads heads(std::uint64_t{buckets} * tables_, allocator());
    heads.writable();
    heads_ = std::move(heads);
    buckets_.value = buckets;
    for (Row row = 0; row < size(); ++row) {
      const Row soon = least(row + rows_ahead, size() - 1);
      const Row later = least(row + (2 * rows_ahead), size() - 1);
      for (std::size_t table = 0; table < tables_; ++table) {
        ROUGHLY_PREFETCH(links(later, table));
        ROUGHLY_PREFETCH(&head(table, links(soon, table)[tag]));
      }
      link_all(row);
    }
  }

  std::vector<Page, Rebound<Allocator, Page>> pages_;
  Heads heads_;
  Tally<Row> buckets_;  ///< In each table. There are at least as many as rows.
  Tally<Row> size_;
  std::size_t data_words_;
  std::size_t tables_;
  std::size_t row_words_;
  int page_shift_;
};

}  // namespace roughly::detail
