#pragma once
// BloomFilterView, which queries a saved BloomFilter without loading it.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "roughly/bloom_filter.hpp"
#include "roughly/core/base/byte_span.hpp"
#include "roughly/core/format/view.hpp"
#include "roughly/detail/bloom/view_state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// Queries a saved BloomFilter where it lies, at any alignment, and allocates nothing. It is as fast as the
/// filter if the image starts at a multiple of 64 bytes. The bytes must outlive the view, and stay unchanged.
template <class Key, Hasher<Key> H = Hash<Key>, class Layout = layout::Blocked>
class BloomFilterView : public KeyedSketch<BloomFilterView<Key, H, Layout>, Key, H,
                                           detail::bloom::ViewState<typename Layout::Blocks>> {
  using Blocks = typename Layout::Blocks;
  using State = detail::bloom::ViewState<Blocks>;
  using Base = KeyedSketch<BloomFilterView, Key, H, State>;

 public:
  using Base::Base;

  /// `image` is exactly what `serialize` or `save` wrote. Throws FormatError if it is not. It may be any
  /// contiguous range of bytes, but not a temporary container, which the view would outlive.
  explicit BloomFilterView(BorrowedBytes image, ViewOptions options = {}, H hasher = H())
      : BloomFilterView(try_open(image, options, std::move(hasher)).value()) {}

  /// As the constructor, but returns the FormatError.
  static Result<BloomFilterView> try_open(BorrowedBytes image, ViewOptions options = {}, H hasher = H()) {
    return detail::open_view<BloomFilterView, State>(image, options, std::move(hasher));
  }

  /// What the saved filter would answer.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] bool contains(const K& key) const {
    return this->state().contains(this->key_hasher()(key));
  }

  /// Writes `contains` of each key to `results`, and returns how many are true. Throws std::invalid_argument
  /// if `results` is too short.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::ResultsOf<bool> Results>
  std::size_t contains_many(Keys&& keys, Results&& results) const {
    return detail::contains_all(this->key_hasher(), keys, results, this->state());
  }

  /// Writes the position of each key that `contains` is true for to `positions`, in order, and returns their
  /// number. Throws std::invalid_argument unless `positions` has an element for each key, wide enough for the
  /// last.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::PositionRange Positions>
  std::size_t select_many(Keys&& keys, Positions&& positions) const {
    return detail::select_all(this->key_hasher(), keys, positions, this->state());
  }

  /// About how many distinct keys the saved filter holds. It reads the whole table.
  [[nodiscard]] double estimate() const { return this->state().estimate(); }

  /// The chance that an absent key passes. It reads the whole table.
  [[nodiscard]] double false_positive_rate() const { return this->state().fill().false_positive_rate(); }

  /// The size of the table.
  [[nodiscard]] std::uint64_t bits() const noexcept { return 8 * std::uint64_t{this->state().table.size()}; }

  /// The number of bits that a key sets.
  [[nodiscard]] std::uint32_t hashes() const noexcept {
    return this->state().parameters.geometry.cells_per_key(Blocks::shape);
  }

  /// It prints as its size, its estimate and its memory, with `<<` or std::format. That reads the whole
  /// table.
  void print_to(detail::Line& line) const {
    line.open("BloomFilterView")
        .field("bits", bits())
        .field("hashes", hashes())
        .field("estimate", estimate())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(contains);
  ROUGHLY_EXPLAIN_WRONG_KEYS(contains_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(select_many);
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
