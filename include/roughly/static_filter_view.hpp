#pragma once
// StaticFilterView, which queries a saved StaticFilter without loading it.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/selection.hpp"
#include "roughly/core/format/view.hpp"
#include "roughly/detail/static_filter/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// Queries a saved StaticFilter where it lies, at any alignment, and allocates nothing. The bytes must
/// outlive the view, and stay unchanged.
template <class Key, Hasher<Key> H = Hash<Key>>
class StaticFilterView
    : public KeyedSketch<StaticFilterView<Key, H>, Key, H, detail::static_filter::ViewState> {
  using State = detail::static_filter::ViewState;
  using Base = KeyedSketch<StaticFilterView, Key, H, State>;

 public:
  using Base::Base;

  /// `image` is exactly what `serialize` or `save` wrote. Throws FormatError if it is not. It may be any
  /// contiguous range of bytes, but not a temporary container, which the view would outlive.
  explicit StaticFilterView(BorrowedBytes image, ViewOptions options = {}, H hasher = H())
      : StaticFilterView(try_open(image, options, std::move(hasher)).value()) {}

  /// As the constructor, but returns the FormatError.
  static Result<StaticFilterView> try_open(BorrowedBytes image, ViewOptions options = {}, H hasher = H()) {
    return detail::open_view<StaticFilterView, State>(image, options, std::move(hasher));
  }

  /// True for every key that the filter was built from, and for a few others.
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

  /// The number of distinct keys that the filter was built from.
  [[nodiscard]] std::uint64_t size() const noexcept { return this->state().header.target.capacity; }

  /// Whether it holds no key.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// The chance that an absent key passes. It reads about one byte for every 256 keys.
  [[nodiscard]] double false_positive_rate() const { return this->state().false_positive_rate(); }

  /// The size of the table.
  [[nodiscard]] std::uint64_t bits() const noexcept { return 8 * std::uint64_t{this->state().table.size()}; }

  /// It prints as its rate, its number of keys and its own memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    this->state().describe(line.open("StaticFilterView")).close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(contains);
  ROUGHLY_EXPLAIN_WRONG_KEYS(contains_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(select_many);
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
