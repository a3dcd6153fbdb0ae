#pragma once
// SlidingWindow. detail/sliding_window/state.hpp explains the method.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/bare_numbers.hpp"
#include "roughly/core/batch/selection.hpp"
#include "roughly/core/keys/wrong_keys.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/composed/calls.hpp"
#include "roughly/detail/sliding_window/queries.hpp"
#include "roughly/detail/sliding_window/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// What was inserted in the last `panes` periods, kept as one sketch for each. The caller owns the clock, and
/// calls `advance` or `advance_to` when a period ends. A member exists if `Sketch` has the one that it rests
/// on, and so do the types `key_type` and `hasher_type`.
template <Mergeable Sketch>
class SlidingWindow : public detail::composed::KeyTypesOf<Sketch> {
  using State = detail::sliding_window::State<Sketch>;
  using SecondList = detail::composed::SecondListOf<Sketch>;
  using Contains = detail::sliding_window::Contains;
  using Estimate = detail::sliding_window::Estimate;

 public:
  using sketch_type = Sketch;  ///< The type of a pane.

  /// The most panes that a window may have.
  static constexpr std::uint64_t max_panes = detail::sliding_window::max_panes;

  /// The name in saved images, such as "Window<HyperLogLog>".
  static constexpr std::string_view kind{detail::sliding_window::kind_name<Sketch>.data(),
                                         detail::sliding_window::kind_name<Sketch>.size()};

  /// Makes every pane a copy of the prototype. Throws std::invalid_argument if that is not empty (add such a
  /// sketch with `merge`) or if there are no panes, and std::length_error past `max_panes`.
  SlidingWindow(Sketch prototype, CountSetting panes)
      : ring_(detail::composed::checked_prototype(std::move(prototype), "SlidingWindow"),
              detail::narrow_cast<std::size_t>(panes.within<std::length_error>("panes", 1, max_panes))) {
    ring_.complete();
  }

  /// A copy whose memory comes from `allocator`.
  SlidingWindow(const SlidingWindow& other, const detail::composed::AllocatorOf<Sketch>& allocator)
      : ring_(other.ring_, allocator) {}

  /// Does not compile, and says why: the prototype comes first.
  template <class... More>
  explicit SlidingWindow(detail::BareNumber<SlidingWindow> number, const More&...)
      : ring_(number.template never<State>()) {}

  /// The current pane's `insert`, with whatever arguments, result and errors that has.
  template <class Item = detail::composed::ItemOf<Sketch>, class... More>
    requires detail::composed::Takes<Sketch, detail::composed::Insert, Item, More...>
  decltype(auto) insert(const Item& item, const More&... more) {
    return detail::composed::Insert{}(ring_.current(), item, more...);
  }

  /// The same, for a sketch whose `insert` takes nothing.
  decltype(auto) insert()
    requires detail::composed::Takes<Sketch, detail::composed::Insert>
  {
    return detail::composed::Insert{}(ring_.current());
  }

  /// The current pane's `try_insert`.
  template <class Item = detail::composed::ItemOf<Sketch>, class... More>
    requires detail::composed::Takes<Sketch, detail::composed::TryInsert, Item, More...>
  [[nodiscard]] decltype(auto) try_insert(const Item& item, const More&... more) {
    return detail::composed::TryInsert{}(ring_.current(), item, more...);
  }

  /// The current pane's `insert_many`.
  template <class Items = detail::composed::ListOf<Sketch>, class... More>
    requires detail::composed::Takes<Sketch, detail::composed::InsertMany, Items, More...>
  decltype(auto) insert_many(Items&& items, More&&... more) {
    return detail::composed::InsertMany{}(ring_.current(), items, more...);
  }

  /// The current pane's `try_insert_many`.
  template <class Items = detail::composed::ListOf<Sketch>, class... More>
    requires detail::composed::Takes<Sketch, detail::composed::TryInsertMany, Items, More...>
  [[nodiscard]] decltype(auto) try_insert_many(Items&& items, More&&... more) {
    return detail::composed::TryInsertMany{}(ring_.current(), items, more...);
  }

  /// `insert_many`, with the weights or an index's sets in braces.
  template <class Items = detail::composed::ListOf<Sketch>>
    requires detail::composed::Takes<Sketch, detail::composed::InsertMany, Items, SecondList>
  decltype(auto) insert_many(Items&& items, SecondList second) {
    return detail::composed::InsertMany{}(ring_.current(), items, second);
  }

  /// `try_insert_many`, with an index's sets in braces.
  template <class Items = detail::composed::ListOf<Sketch>>
    requires detail::composed::Takes<Sketch, detail::composed::TryInsertMany, Items, SecondList>
  [[nodiscard]] decltype(auto) try_insert_many(Items&& items, SecondList second) {
    return detail::composed::TryInsertMany{}(ring_.current(), items, second);
  }

  /// The sketch's `hash`, for use as a Prehashed.
  template <class K = detail::composed::ItemOf<Sketch>>
    requires detail::composed::HashesOne<Sketch, K>
  [[nodiscard]] std::uint64_t hash(const K& key) const {
    return current().hash(key);
  }

  /// The sketch's `hash_many`.
  template <class Keys = detail::composed::ListOf<Sketch>, class Hashes>
    requires detail::composed::HashesMany<Sketch, Keys, Hashes>
  void hash_many(Keys&& keys, Hashes&& hashes) const {
    current().hash_many(keys, hashes);
  }

  /// Ends `steps` periods. Each clears the oldest pane, which becomes the current one and keeps its memory.
  /// A window that has a period adds `steps` to it. Throws std::invalid_argument if that would pass 2^64 - 1,
  /// or if `steps` is negative.
  void advance(CountSetting steps = 1) {
    ring_.advance(steps.within("steps", 0, detail::largest<std::uint64_t> - period()));
  }

  /// Advances to a period in the caller's own numbering, such as minutes since 1970, at the cost of clearing
  /// at most `panes()` panes. The first call only gives the current pane its number. A period that is not
  /// later than `period()` changes nothing, so a clock may step back. Throws std::invalid_argument if it is
  /// negative.
  void advance_to(CountSetting period) {
    ring_.advance_to(period.within("period", 0, detail::largest<std::uint64_t>));
  }

  /// Whether its periods are numbered, by `advance_to` or by merging a window whose periods are.
  [[nodiscard]] bool has_period() const noexcept { return ring_.period().has_value(); }

  /// The number of the current pane's period, or 0 unless `has_period()`. It is saved, and never falls.
  [[nodiscard]] std::uint64_t period() const noexcept { return ring_.period().value_or(0); }

  /// One sketch of the whole window, at the cost of a merge for each pane. Throws what the sketch's `merge`
  /// throws.
  [[nodiscard]] Sketch merged() const { return ring_.merged(panes()); }

  /// One sketch of the `newest` panes. Throws std::invalid_argument unless that is from 1 to `panes()`.
  [[nodiscard]] Sketch merged(CountSetting newest) const {
    return ring_.merged(detail::narrow_cast<std::size_t>(newest.within("newest", 1, panes())));
  }

  /// Whether any pane contains the key. The false positive rate is up to the sum of the panes' rates.
  template <class K = detail::composed::ItemOf<Sketch>>
    requires detail::sliding_window::AnswersOne<Sketch, Contains, K>
  [[nodiscard]] bool contains(const K& key) const {
    return detail::sliding_window::answer_one<Contains>(ring_, key);
  }

  /// Writes `contains` of each key to `results`, and returns how many are true. Throws std::invalid_argument
  /// if `results` is too short.
  template <class Keys = detail::composed::ListOf<Sketch>, class Results>
    requires detail::sliding_window::AnswersMany<Sketch, Contains, Keys, Results>
  std::size_t contains_many(Keys&& keys, Results&& results) const {
    return detail::sliding_window::answer_many<Contains>(ring_, keys, results);
  }

  /// Writes the position of each key that `contains` is true for to `positions`, in order, and returns their
  /// number. Throws std::invalid_argument unless `positions` has an element for each key, wide enough for the
  /// last.
  template <class Keys = detail::composed::ListOf<Sketch>, detail::PositionRange Positions>
    requires detail::sliding_window::Selects<Sketch, Keys>
  std::size_t select_many(Keys&& keys, Positions&& positions) const {
    detail::Selection<std::remove_reference_t<Positions>> selection{positions};
    return detail::sliding_window::answer_many<Contains>(ring_, keys, selection);
  }

  /// The sum of the panes' estimates for the key. For a CountMinSketch that is never below the true count,
  /// and never above `merged().estimate(key)`.
  template <class K = detail::composed::ItemOf<Sketch>>
    requires detail::sliding_window::AnswersOne<Sketch, Estimate, K>
  [[nodiscard]] std::uint64_t estimate(const K& key) const {
    return detail::sliding_window::answer_one<Estimate>(ring_, key);
  }

  /// Writes `estimate` of each key to `counts`. Throws std::invalid_argument if `counts` is too short.
  template <class Keys = detail::composed::ListOf<Sketch>, class Counts>
    requires detail::sliding_window::AnswersMany<Sketch, Estimate, Keys, Counts>
  void estimate_many(Keys&& keys, Counts&& counts) const {
    detail::sliding_window::answer_many<Estimate>(ring_, keys, counts);
  }

  /// Merges period by period if both windows have one: the result is at the later period, and drops what is
  /// too old for that. Otherwise it merges panes of the same age, and has the period of whichever had one. It
  /// works on a copy of the window, so that a failure changes nothing. Throws
  /// IncompatibleSketch if the numbers of panes differ, and what the sketch's `merge` throws.
  void merge(const SlidingWindow& other) {
    if (panes() != other.panes()) {
      detail::fail<IncompatibleSketch>("cannot merge two of SlidingWindow: ",
                                       detail::difference("numbers of panes", panes(), other.panes()),
                                       ", and must be the same");
    }
    merge_panes(other, [](Sketch& pane, const Sketch& theirs) {
      pane.merge(theirs);
      return true;
    });
  }

  /// Adds a sketch's contents to the pane that was current `age` periods ago, with which they will leave.
  /// Throws std::invalid_argument unless `age` is from 0 to `panes() - 1`, and what the sketch's `merge`
  /// throws.
  void merge(const Sketch& sketch, CountSetting age = 0) {
    ring_.pane_to_change(checked_age(age)).merge(sketch);
  }

  /// As `merge`, but returns false where that throws one of the library's own errors.
  [[nodiscard]] bool try_merge(const SlidingWindow& other)
    requires detail::composed::HasTryMerge<Sketch>
  {
    return panes() == other.panes() &&
           merge_panes(other, [](Sketch& pane, const Sketch& theirs) { return pane.try_merge(theirs); });
  }

  /// The pane's `try_merge`. It also returns false if no pane has that age, as for data that came too late.
  [[nodiscard]] bool try_merge(const Sketch& sketch, CountSetting age = 0)
    requires detail::composed::HasTryMerge<Sketch>
  {
    return age.value() < panes() && ring_.pane_to_change(checked_age(age)).try_merge(sketch);
  }

  /// The number of panes.
  [[nodiscard]] std::size_t panes() const noexcept { return ring_.size(); }

  /// The allocator of the panes.
  [[nodiscard]] detail::composed::AllocatorOf<Sketch> get_allocator() const { return ring_.allocator(); }

  /// The pane that inserts go to.
  [[nodiscard]] const Sketch& current() const noexcept { return ring_[0]; }

  /// A copy of the pane that was current `age` periods ago. Throws std::invalid_argument unless that is from
  /// 0 to `panes() - 1`.
  [[nodiscard]] Sketch pane(CountSetting age) const { return ring_.copy_of(checked_age(age)); }

  /// Clears every pane, and keeps the period.
  void clear() { ring_.clear(); }

  /// Each pane's `shrink_to_fit`. A pane that has been cleared keeps its memory until then.
  void shrink_to_fit()
    requires detail::composed::Shrinkable<Sketch>
  {
    ring_.shrink_to_fit();
  }

  /// Whether every pane is empty.
  [[nodiscard]] bool empty() const
    requires detail::composed::HasEmpty<Sketch>
  {
    return ring_.empty();
  }

  /// The size of the object and of all that it owns.
  [[nodiscard]] std::size_t memory_bytes() const noexcept
    requires detail::composed::HasMemoryBytes<Sketch>
  {
    return sizeof(SlidingWindow) + ring_.heap_bytes();
  }

  /// It prints as its number of panes, its period, `merged()` and its memory. If the panes do not fit in one
  /// sketch, or have no `try_merge`, the current pane takes the place of their merge.
  void print_to(detail::Line& line) const {
    line.open("SlidingWindow").field("panes", panes());
    if (has_period()) {
      line.field("period", period());
    }
    const std::optional<Sketch> all = ring_.merged_if_possible();
    line.field(all ? "merged" : "current", all ? *all : current()).close(*this);
  }

  /// Whether the two have the same period or none, and as many panes, and those of each age are equal.
  friend bool operator==(const SlidingWindow& a, const SlidingWindow& b)
    requires std::equality_comparable<Sketch>
  {
    return a.ring_.equals(b.ring_);
  }

  /// Writes the payload alone, with no envelope and no checksum.
  void write_to(Writer& out) const
    requires detail::HasCodec<Sketch>
  {
    ring_.write_to(out);
  }

  /// Reads what `write_to` wrote, and checks every invariant. `context` goes to the sketch's `read_from`.
  template <class... Context>
    requires detail::HasCodec<Sketch> && detail::composed::Clearable<Sketch>
  static Result<SlidingWindow> read_from(Reader& in, const Context&... context) {
    Result<State> ring = State::read_from(in, context...);
    if (!ring) {
      return ring.error();
    }
    return SlidingWindow(std::move(ring).value());
  }

  ROUGHLY_EXPLAIN_WRONG_VALUE(insert, detail::composed::ItemOf<Sketch>,
                              detail::composed::Takes<Sketch, detail::composed::Insert, Given, Rest...>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(insert_many, detail::composed::ItemOf<Sketch>,
                               detail::composed::Takes<Sketch, detail::composed::InsertMany, Given, Rest...>);

 private:
  friend detail::composed::FullPrecision<SlidingWindow>;

  explicit SlidingWindow(State&& ring) : ring_(std::move(ring)) {}

  [[nodiscard]] std::size_t checked_age(CountSetting age) const {
    return detail::narrow_cast<std::size_t>(age.within("age", 0, panes() - 1));
  }

  template <class Merge>
  bool merge_panes(const SlidingWindow& other, Merge merge_pane) {
    State copy(ring_, ring_.allocator());
    if (!copy.merge(other.ring_, merge_pane)) {
      return false;
    }
    ring_ = std::move(copy);
    return true;
  }

  detail::AllocatorAware<State> ring_;
};

template <class Inner>
struct detail::composed::FullPrecision<SlidingWindow<Inner>> {
  static void raise(SlidingWindow<Inner>& loaded, const SlidingWindow<Inner>& model) {
    loaded.ring_.raise_full_precision(model.current());
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
