#pragma once
// The count of each cell. A small histogram keeps one word for each occupied cell, in a sorted array, or for
// its first two cells a half word in place of the pointer. A larger or busier one has Windows. The form is
// never saved, and no answer depends on it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/detail/histogram/windows.hpp"
#include "roughly/detail/histogram/words.hpp"
#include "roughly/detail/quantiles/allocation.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram {

/// No call changes a count if it throws.
template <class Allocator>
class Counts {
 public:
  /// The most cells of the small form.
  static constexpr std::size_t most_words = 64;

  explicit Counts(const Allocator& allocator) : allocator_(allocator) {}

  /// `cells` are occupied, and in order.
  Counts(std::span<const Cell> cells, const WindowRules& rules, Purpose purpose, const Allocator& allocator)
      : Counts(allocator) {
    const auto fits_word = [](const Cell& cell) { return cell.count <= most_in_word; };
    if (purpose == Purpose::inserting || cells.size() > most_words ||
        !std::all_of(cells.begin(), cells.end(), fits_word)) {
      make_windows(cells, rules, purpose, allocator);
      return;
    }
    std::array<Word, most_words> all;
    assign_words({all.data(), std::transform(cells.begin(), cells.end(), all.data(), word_of)});
  }

  Counts(const Counts& other, const Allocator& allocator) : Counts(allocator) {
    if (other.has_windows()) {
      make_windows(other.windows(), allocator);
      return;
    }
    if (other.has_half_words()) {
      memory_ = other.memory_;
      size_ = other.size_;
    } else {
      assign_words(other.words());
    }
  }

  Counts(Counts&& other) noexcept : allocator_(other.allocator_) { swap(other); }
  Counts& operator=(Counts&&) = delete;
  ~Counts() { release(); }

  /// Both must have the same allocator.
  void swap(Counts& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  [[nodiscard]] ROUGHLY_INLINE bool has_windows() const { return capacity_ == windows_mark; }

  [[nodiscard]] ROUGHLY_INLINE const Windows<Allocator>& windows() const {
    ROUGHLY_ASSERT(has_windows());
    return *memory_.windows;
  }

  [[nodiscard]] bool is_occupied(Key key) {
    if (has_windows()) {
      const std::uint64_t* const counter = own_windows().find(key);
      return counter != nullptr && *counter != 0;
    }
    const View small_form(*this);
    const std::size_t place = place_of(key, small_form.words);
    return place < size_ && cell_of(small_form.words[place]).key == key;
  }

  /// See Windows::occupied.
  [[nodiscard]] std::size_t occupied() const { return has_windows() ? windows().occupied() : size_; }

  /// Adds to a small form, and returns false if there is none or it cannot hold the result.
  ROUGHLY_INLINE bool try_add_small(const Cell& cell) {
    return !has_windows() && ((has_half_words() && add_half_word(cell)) || add_word(cell));
  }

  /// The same for all the counts of another small form, unless that would leave more than `most_occupied`
  /// cells occupied. `other` may be this object.
  bool try_add_small(const Counts& other, std::size_t most_occupied) {
    if (has_windows() || other.has_windows()) {
      return false;
    }
    const View ours(*this);
    const View theirs(other);
    std::array<Word, 2 * most_words> sum;
    Word* end = sum.data();
    auto next = theirs.words.begin();
    for (Word word : ours.words) {
      for (; next != theirs.words.end() && cell_of(*next).key < cell_of(word).key; ++next) {
        *end++ = *next;
      }
      if (next != theirs.words.end() && cell_of(*next).key == cell_of(word).key) {
        const std::uint64_t count = cell_of(*next++).count;
        if (count > most_in_word - cell_of(word).count) {
          return false;
        }
        word += static_cast<Word>(count);
      }
      *end++ = word;
    }
    const std::span<const Word> all(sum.data(), std::copy(next, theirs.words.end(), end));
    if (all.size() > min_of(most_words, most_occupied)) {
      return false;
    }
    assign_words(all);
    return true;
  }

  /// Adds to the windows, which it makes if there are none.
  void add_to_windows(const Cell& cell, const WindowRules& rules) {
    if (!has_windows()) {
      place_windows(rules);
    }
    tidy(rules);
    own_windows().add(cell);
  }

  /// Adds the other's counts where they stand, unless that needs many new counters or would leave more than
  /// `most_occupied` cells occupied. Returns whether it did. `other` may be this object.
  bool try_add_in_place(const Counts& other, const WindowRules& rules, std::size_t most_occupied) {
    if (!has_windows()) {
      return false;
    }
    tidy(rules);
    Windows<Allocator>& own = own_windows();
    typename Windows<Allocator>::Needs needs;
    other.for_each_run([&](Key first, std::span<const std::uint64_t> counts) {
      own.count_needs(first, counts, needs);
      return true;
    });
    // New cells come in order, so the list takes them cheaply. But many of them call for new windows.
    if (needs.counters > own.room_for_recent() + (own.counters() / 8) ||
        own.occupied() + needs.cells > most_occupied) {
      return false;
    }
    own.reserve(needs.counters);
    other.for_each_run([&](Key first, std::span<const std::uint64_t> counts) {
      own.add_run(first, counts);
      return true;
    });
    return true;
  }

  /// Calls `visit(first key, counts)` for runs of consecutive keys, in order, until it returns false. A count
  /// may be zero.
  template <class Visit>
  void for_each_run(Visit visit) const {
    if (has_windows()) {
      windows().for_each_run(visit);
      return;
    }
    const View small_form(*this);
    for (const Word word : small_form.words) {
      const Cell cell = cell_of(word);
      if (!visit(cell.key, std::span(&cell.count, 1))) {
        return;
      }
    }
  }

  /// Calls `visit(cell)` for each occupied cell, in order.
  template <class Visit>
  void for_each_cell(Visit visit) const {
    for_each_run([&](Key key, std::span<const std::uint64_t> counts) {
      for (const std::uint64_t count : counts) {
        if (count != 0) {
          visit(Cell{.key = key, .count = count});
        }
        ++key;
      }
      return true;
    });
  }

  /// The occupied cells, in memory from `allocator`.
  template <class ListAllocator>
  [[nodiscard]] Cells<ListAllocator> cells(const ListAllocator& allocator) const {
    std::size_t size = 0;
    for_each_cell([&size](const Cell&) { ++size; });
    Cells<ListAllocator> all(size, allocator);
    for_each_cell([next = all.begin()](const Cell& cell) mutable { *next++ = cell; });
    return all;
  }

  /// Keeps the memory.
  void clear() noexcept {
    size_ = 0;
    if (has_windows()) {
      own_windows().clear();
    }
  }

  /// Clears the counts by giving their memory back.
  void release() noexcept {
    if (has_windows()) {
      quantiles::destroy(allocator_, memory_.windows);
    } else if (!has_half_words()) {
      quantiles::deallocate(allocator_, memory_.words, capacity_);
    }
    memory_ = {};
    size_ = 0;
    capacity_ = 0;
  }

  /// Takes the form that loading would give, if that is smaller.
  void shrink_to_fit(const WindowRules& rules) {
    if (has_half_words()) {
      return;
    }
    Counts fitted(cells(allocator_), rules, Purpose::keeping, allocator_);
    if (fitted.heap_bytes() < heap_bytes()) {
      swap(fitted);
    }
  }

  [[nodiscard]] Allocator allocator() const { return allocator_; }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return has_windows() ? sizeof(Windows<Allocator>) + windows().heap_bytes() : capacity_ * sizeof(Word);
  }

 private:
  static constexpr std::uint8_t windows_mark = 255;

  [[nodiscard]] bool has_half_words() const { return capacity_ == 0; }
  [[nodiscard]] std::span<Word> words() const { return {memory_.words, size_}; }
  Windows<Allocator>& own_windows() { return *memory_.windows; }

  /// The cells of either small form, as words.
  struct View {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
    ROUGHLY_INLINE explicit View(const Counts& counts) {
      if (counts.has_half_words()) {
        widened = {word_of(cell_of(counts.memory_.half_words[0])),
                   word_of(cell_of(counts.memory_.half_words[1]))};
      }
      words = {counts.has_half_words() ? widened.data() : counts.memory_.words, counts.size_};
    }
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    ~View() = default;

    std::array<Word, most_half_words> widened;
    std::span<const Word> words;
  };

  /// Returns false if half words cannot hold the result.
  bool add_half_word(const Cell& cell) {
    const View now(*this);
    const std::size_t place = place_of(cell.key, now.words);
    const bool is_new = place == size_ || cell_of(now.words[place]).key != cell.key;
    const Cell sum{.key = cell.key, .count = cell.count + (is_new ? 0 : cell_of(now.words[place]).count)};
    if (!fits_half_word(sum) || (is_new && size_ == most_half_words)) {
      return false;
    }
    if (is_new) {
      memory_.half_words[1] = memory_.half_words[0];
      ++size_;
    }
    memory_.half_words[place] = half_word_of(sum);
    return true;
  }

  /// Returns false if words cannot hold the result.
  bool add_word(const Cell& cell) {
    if (has_half_words()) {
      reserve_words(std::size_t{1} + size_);
    }
    const std::size_t place = place_of(cell.key, words());
    if (place < size_ && cell_of(words()[place]).key == cell.key) {
      const bool fits = cell.count <= most_in_word - cell_of(words()[place]).count;
      words()[place] += fits ? static_cast<Word>(cell.count) : 0;
      return fits;
    }
    if (size_ == most_words || cell.count > most_in_word) {
      return false;
    }
    if (size_ == capacity_) {
      reserve_words(min_of(most_words, std::size_t{1} + size_ + (size_ / 4U)));
    }
    Word* const first = words().data();
    std::copy_backward(first + place, first + size_, first + size_ + 1);
    first[place] = word_of(cell);
    ++size_;
    return true;
  }

  /// Replaces the cells of a small form by at least as many.
  void assign_words(std::span<const Word> all) {
    const auto fits = [](Word word) { return fits_half_word(cell_of(word)); };
    if (has_half_words() && all.size() <= most_half_words && std::all_of(all.begin(), all.end(), fits)) {
      for (std::size_t place = 0; place < all.size(); ++place) {
        memory_.half_words[place] = half_word_of(cell_of(all[place]));
      }
    } else {
      if (all.size() > capacity_) {
        reserve_words(all.size());
      }
      std::copy(all.begin(), all.end(), memory_.words);
    }
    size_ = narrow_cast<std::uint8_t>(all.size());
  }

  /// Moves the cells of either small form to so many words, which are at least one.
  void reserve_words(std::size_t capacity) {
    Word* const larger = quantiles::allocate<Word>(allocator_, capacity);
    if (has_half_words()) {
      for (std::size_t place = 0; place < size_; ++place) {
        larger[place] = word_of(cell_of(memory_.half_words[place]));
      }
    } else {
      std::copy_n(memory_.words, size_, larger);
      quantiles::deallocate(allocator_, memory_.words, capacity_);
    }
    memory_.words = larger;
    capacity_ = narrow_cast<std::uint8_t>(capacity);
  }

  template <class... Arguments>
  void make_windows(const Arguments&... arguments) {
    memory_.windows = quantiles::create<Windows<Allocator>>(allocator_, arguments...);
    capacity_ = windows_mark;
  }

  ROUGHLY_OUTLINE void place_windows(const WindowRules& rules) {
    Counts(cells(allocator_), rules, Purpose::inserting, allocator_).swap(*this);
  }

  void tidy(const WindowRules& rules) {
    if (windows().is_misplaced()) {
      place_windows(rules);
    }
    own_windows().settle();
  }

  union Memory {
    std::array<HalfWord, most_half_words> half_words;  ///< In use while `capacity_` is 0.
    Word* words;
    Windows<Allocator>* windows;  ///< In use while `capacity_` is `windows_mark`.
  };

  ROUGHLY_NO_UNIQUE_ADDRESS Allocator allocator_;
  Memory memory_{};
  std::uint8_t size_ = 0;
  std::uint8_t capacity_ = 0;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::histogram
