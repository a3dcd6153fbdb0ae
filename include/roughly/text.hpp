#pragma once
// Turns text into keys for any sketch: its shingles, which are its runs of a few words or characters.
// detail/shingles/reader.hpp explains the method.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/detail/shingles/characters.hpp"
#include "roughly/detail/shingles/reader.hpp"
#include "roughly/detail/shingles/words.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// Stands for a run of words or characters, by a 64-bit hash of them that is the same on every platform and
/// in every release. It can be compared, sorted, and used as the key of any sketch or standard container.
enum class Shingle : std::uint64_t {};

/// A shingle prints as its number, with `<<` or std::format.
inline void print_to(Shingle shingle, detail::Line& line) { line.value(static_cast<std::uint64_t>(shingle)); }

namespace detail::shingles {

/// Text that outlives the call, and so can be viewed: anything but a temporary that owns its bytes.
template <class Text>
concept Borrowed = std::is_lvalue_reference_v<Text> || std::is_pointer_v<std::remove_cvref_t<Text>> ||
                   std::ranges::borrowed_range<Text>;

/// What a range of shingles keeps of its text.
template <class Text>
using Kept = std::conditional_t<Borrowed<Text>, Bytes, std::remove_cvref_t<Text>>;

template <class Text>
concept TextArgument =
    ByteArgument<std::remove_cvref_t<Text>> && (Borrowed<Text> || std::constructible_from<Kept<Text>, Text>);

template <TextArgument Text>
Kept<Text> keep(Text&& text) {
  if constexpr (Borrowed<Text>) {
    return bytes_of(text);
  } else {
    return std::forward<Text>(text);
  }
}

}  // namespace detail::shingles

/// A forward iterator over shingles. It holds the next hundred or so, which makes it about 2 KB large.
template <class Scanner>
class ShingleIterator {
 public:
  using value_type = Shingle;                          ///< What it gives.
  using reference = Shingle;                           ///< It gives values, and no references.
  using pointer = void;                                ///< It has no `->`.
  using difference_type = std::ptrdiff_t;              ///< A number of steps.
  using iterator_category = std::input_iterator_tag;   ///< Before C++20, a forward iterator gives references.
  using iterator_concept = std::forward_iterator_tag;  ///< A copy goes on by itself.

  /// The end of any text.
  ShingleIterator() = default;

  /// The first shingle of a text. `Shingles::begin` calls this.
  explicit ShingleIterator(const detail::shingles::Reader<Scanner>& reader) : reader_(reader), number_(1) {
    refill();
  }

  /// The current shingle.
  Shingle operator*() const noexcept { return Shingle{buffer_.data()[at_]}; }

  /// Moves to the next shingle.
  ShingleIterator& operator++() {
    ++number_;
    if (++at_ == count_) {
      refill();
    }
    return *this;
  }

  /// Moves to the next shingle, and returns a copy from before.
  ShingleIterator operator++(int) {
    ShingleIterator before = *this;
    ++*this;
    return before;
  }

  /// Whether two iterators over one text are at the same place.
  bool operator==(const ShingleIterator& other) const noexcept { return number_ == other.number_; }

 private:
  void refill() {
    at_ = 0;
    count_ = reader_.read(buffer_);
    number_ = count_ == 0 ? 0 : number_;
  }

  detail::shingles::Reader<Scanner> reader_;
  detail::shingles::Buffer<detail::shingles::least_room> buffer_{};
  std::size_t at_ = 0;
  std::size_t count_ = 0;
  std::size_t number_ = 0;  ///< Shingles are numbered from 1, and the end is 0.
};

/// The shingles of a text, in order and with their repeats, as a forward range. They are made anew in each
/// pass. `word_shingles` and `character_shingles` return one.
template <class Scanner, class Text>
class Shingles {
 public:
  using value_type = Shingle;                 ///< Its elements.
  using iterator = ShingleIterator<Scanner>;  ///< It is valid for as long as the text's bytes are.

  /// The shingles of `n` words or characters each. Throws std::invalid_argument if `n` is below 1.
  Shingles(Text text, CountSetting n)
      : text_(std::move(text)),
        length_(detail::narrow_cast<std::size_t>(n.within("n", 1, detail::largest<std::size_t>))) {}

  /// The first shingle.
  [[nodiscard]] iterator begin() const { return iterator(reader()); }

  /// The place after the last shingle.
  [[nodiscard]] iterator end() const { return {}; }

  /// Whether the text has no word.
  [[nodiscard]] bool empty() const { return begin() == end(); }

  /// Calls `consume` with the shingles' values in order, as spans of about a thousand `std::uint64_t`, until
  /// it returns false. A sketch's batch calls read the range this way, which is the fastest.
  template <std::predicate<std::span<const std::uint64_t>> Consume>
  void for_each_chunk(Consume consume) const {
    detail::shingles::Reader<Scanner> shingles = reader();
    alignas(detail::cache_line) detail::shingles::Buffer<detail::shingles::most_room> buffer;
    std::size_t count = shingles.read(buffer);
    while (count != 0 && consume(std::span(buffer.data(), count))) {
      count = shingles.read(buffer);
    }
  }

 private:
  [[nodiscard]] detail::shingles::Reader<Scanner> reader() const {
    return {detail::bytes_of(text_), length_};
  }

  Text text_;
  std::size_t length_;
};

/// Each run of `n` consecutive words of UTF-8 text. A text with fewer words is one shingle, and one with no
/// word has none. Throws std::invalid_argument if `n` is below 1.
///
/// A word is a run of letters and digits, with ASCII case folded. Every byte beyond ASCII counts as a letter,
/// in invalid UTF-8 too, unless it is part of a space, of general punctuation (U+2000 to U+206F) or of a
/// byte-order mark.
///
/// `text` is a string, a view, a C string or another contiguous range of bytes. The result refers to it, and
/// takes over a temporary string, so that it does not dangle.
template <detail::shingles::TextArgument Text>
[[nodiscard]] Shingles<detail::shingles::WordScanner, detail::shingles::Kept<Text>> word_shingles(
    Text&& text, CountSetting n) {
  return {detail::shingles::keep(std::forward<Text>(text)), n};
}

/// Each run of `n` consecutive characters of the text's words, for languages that are written without spaces.
/// What separates the words is left out, so it does not matter where lines break. A byte of invalid UTF-8 is
/// a character by itself. The rest is as for `word_shingles`.
template <detail::shingles::TextArgument Text>
[[nodiscard]] Shingles<detail::shingles::CharacterScanner, detail::shingles::Kept<Text>> character_shingles(
    Text&& text, CountSetting n) {
  return {detail::shingles::keep(std::forward<Text>(text)), n};
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE

/// @cond
// Shingles that only refer to their text are cheap to copy.
template <class Scanner>
inline constexpr bool std::ranges::enable_view<roughly::Shingles<Scanner, roughly::detail::Bytes>> = true;

// The iterators of such shingles outlive them.
template <class Scanner>
inline constexpr bool std::ranges::enable_borrowed_range<roughly::Shingles<Scanner, roughly::detail::Bytes>> =
    true;
/// @endcond
