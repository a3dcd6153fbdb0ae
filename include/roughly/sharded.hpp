#pragma once
// Sharded. detail/sharded/state.hpp explains the method.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/bare_numbers.hpp"
#include "roughly/core/format/serialization.hpp"
#include "roughly/core/keys/wrong_keys.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/composed/calls.hpp"
#include "roughly/detail/sharded/refusing.hpp"
#include "roughly/detail/sharded/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// A sketch that any number of threads feed at once. Each writes to a copy that no other is using, and a
/// reader merges the copies. All members may be called at any time, except moving and assigning. A member
/// exists if `Sketch` has the one that it rests on, and so do the types `key_type` and `hasher_type`.
template <Mergeable Sketch>
class Sharded : public detail::composed::KeyTypesOf<Sketch> {
  using State = detail::sharded::State<Sketch>;
  using SecondList = detail::composed::SecondListOf<Sketch>;

 public:
  using sketch_type = Sketch;  ///< The type of a shard.

  /// The most shards that may be asked for.
  static constexpr std::uint64_t max_shards = 4096;

  /// The sketch's own name. A Sharded is saved as its snapshot, so either type loads the other's image.
  static constexpr std::string_view kind = detail::composed::kind_of<Sketch>();

  /// Makes copies of a sketch that has the default options.
  Sharded()
    requires std::default_initializable<Sketch>
      : Sharded(Sketch()) {}

  /// Makes copies of the prototype as threads collide, up to `shards`, which by default is two for each
  /// hardware thread. A CuckooFilter or a MinHashIndex has one shard, so that what it accepts always fits one
  /// sketch. Throws std::invalid_argument if the prototype is not empty (add such a sketch with `merge`) or
  /// if `shards` is 0, and std::length_error past `max_shards`.
  explicit Sharded(Sketch prototype, CountSetting shards = {})
      : shards_(detail::composed::checked_prototype(std::move(prototype), "Sharded"), shard_count(shards)) {}

  /// Does not compile, and says why: the prototype comes first.
  template <class... More>
  explicit Sharded(detail::BareNumber<Sharded> number, const More&...)
      : shards_(number.template never<State>()) {}

  /// One shard's `insert`, with whatever arguments, result and errors that has. It adds the cost of a free
  /// lock.
  template <class Item = detail::composed::ItemOf<Sketch>, class... More>
    requires detail::composed::Takes<Sketch, detail::composed::Insert, Item, More...>
  auto insert(const Item& item, const More&... more) {
    return shards_.call(detail::composed::Insert{}, item, more...);
  }

  /// The same, for a sketch whose `insert` takes nothing.
  auto insert()
    requires detail::composed::Takes<Sketch, detail::composed::Insert>
  {
    return shards_.call(detail::composed::Insert{});
  }

  /// One shard's `try_insert`.
  template <class Item = detail::composed::ItemOf<Sketch>, class... More>
    requires detail::composed::Takes<Sketch, detail::composed::TryInsert, Item, More...>
  [[nodiscard]] auto try_insert(const Item& item, const More&... more) {
    return shards_.call(detail::composed::TryInsert{}, item, more...);
  }

  /// One shard's `insert_many`. The shard may be locked while the ranges are read, so they must not call
  /// back.
  template <class Items = detail::composed::ListOf<Sketch>, class... More>
    requires detail::composed::Takes<Sketch, detail::composed::InsertMany, Items, More...>
  auto insert_many(Items&& items, More&&... more) {
    return detail::sharded::call_batch<Sketch>(shards_, detail::composed::InsertMany{}, items, more...);
  }

  /// One shard's `try_insert_many`.
  template <class Items = detail::composed::ListOf<Sketch>, class... More>
    requires detail::composed::Takes<Sketch, detail::composed::TryInsertMany, Items, More...>
  [[nodiscard]] auto try_insert_many(Items&& items, More&&... more) {
    return detail::sharded::call_batch<Sketch>(shards_, detail::composed::TryInsertMany{}, items, more...);
  }

  /// `insert_many`, with the weights or an index's sets in braces.
  template <class Items = detail::composed::ListOf<Sketch>>
    requires detail::composed::Takes<Sketch, detail::composed::InsertMany, Items, SecondList>
  auto insert_many(Items&& items, SecondList second) {
    return detail::sharded::call_batch<Sketch>(shards_, detail::composed::InsertMany{}, items, second);
  }

  /// `try_insert_many`, with an index's sets in braces.
  template <class Items = detail::composed::ListOf<Sketch>>
    requires detail::composed::Takes<Sketch, detail::composed::TryInsertMany, Items, SecondList>
  [[nodiscard]] auto try_insert_many(Items&& items, SecondList second) {
    return detail::sharded::call_batch<Sketch>(shards_, detail::composed::TryInsertMany{}, items, second);
  }

  /// The sketch's `hash`, for use as a Prehashed.
  template <class K = detail::composed::ItemOf<Sketch>>
    requires detail::composed::HashesOne<Sketch, K>
  [[nodiscard]] std::uint64_t hash(const K& key) const {
    return shards_.ask_blank([&](const Sketch& blank) { return blank.hash(key); });
  }

  /// The sketch's `hash_many`. It takes no lock, unless the shards are windows: then `keys` must not call
  /// back.
  template <class Keys = detail::composed::ListOf<Sketch>, class Hashes>
    requires detail::composed::HashesMany<Sketch, Keys, Hashes>
  void hash_many(Keys&& keys, Hashes&& hashes) const {
    shards_.ask_blank([&](const Sketch& blank) { blank.hash_many(keys, hashes); });
  }

  /// Adds a sketch's contents to one shard, and throws what its `merge` throws. A window that has a period
  /// holds up all writers, and all shards advance to it if it is later.
  void merge(const Sketch& other) {
    shards_.merge(other, [&](Sketch& sketch) {
      sketch.merge(other);
      return true;
    });
  }

  /// Adds a snapshot of the other.
  void merge(const Sharded& other) { merge(other.snapshot()); }

  /// As `merge`, but returns false where that throws one of the library's own errors.
  [[nodiscard]] bool try_merge(const Sketch& other)
    requires detail::composed::HasTryMerge<Sketch>
  {
    return shards_.merge(other, [&](Sketch& sketch) -> bool { return sketch.try_merge(other); });
  }

  /// The same, for a snapshot of the other.
  [[nodiscard]] bool try_merge(const Sharded& other)
    requires detail::composed::HasTryMerge<Sketch>
  {
    return try_merge(other.snapshot());
  }

  /// For shards that are windows: adds a sketch to the pane of this age, as SlidingWindow::merge does.
  template <detail::composed::Windowed Window = Sketch>
  void merge(const typename Window::sketch_type& sketch, CountSetting age = 0) {
    shards_.call([&](Window& window) { window.merge(sketch, age); });
  }

  /// The same, as SlidingWindow::try_merge does.
  template <detail::composed::Windowed Window = Sketch>
    requires detail::composed::HasTryMerge<Window>
  [[nodiscard]] bool try_merge(const typename Window::sketch_type& sketch, CountSetting age = 0) {
    return shards_.call([&](Window& window) { return window.try_merge(sketch, age); });
  }

  /// SlidingWindow::advance for all shards in one step, which holds up all writers.
  void advance(CountSetting steps = 1)
    requires detail::composed::Windowed<Sketch>
  {
    shards_.advance_all([&](Sketch& window) { window.advance(steps); });
  }

  /// SlidingWindow::advance_to for all shards in one step. For a period that has been reached it takes only
  /// one shard's lock, so every writer may call it before it inserts.
  void advance_to(CountSetting period)
    requires detail::composed::Windowed<Sketch>
  {
    const std::uint64_t target = period.within("period", 0, detail::largest<std::uint64_t>);
    if (!shards_.call(
            [&](const Sketch& window) { return window.has_period() && window.period() >= target; })) {
      shards_.advance_all([&](Sketch& window) { window.advance_to(target); });
    }
  }

  /// SlidingWindow::has_period, on which all shards agree.
  [[nodiscard]] bool has_period() const
    requires detail::composed::Windowed<Sketch>
  {
    return shards_.ask_first([](const Sketch& window) { return window.has_period(); });
  }

  /// SlidingWindow::period, on which all shards agree.
  [[nodiscard]] std::uint64_t period() const
    requires detail::composed::Windowed<Sketch>
  {
    return shards_.ask_first([](const Sketch& window) { return window.period(); });
  }

  /// One sketch with every insert that finished before this call. It holds up one shard at a time.
  [[nodiscard]] Sketch snapshot() const { return shards_.snapshot(); }

  /// A snapshot and a `clear` in one step: each insert is in exactly one result of `take`, or is still here.
  /// It holds up all writers while it merges. If the merge throws, nothing is cleared.
  [[nodiscard]] Sketch take() { return shards_.take(); }

  /// Clears all shards in one step, which holds up all writers.
  void clear() { shards_.clear(); }

  /// Each shard's `shrink_to_fit`. It holds up one shard at a time.
  void shrink_to_fit()
    requires detail::composed::Shrinkable<Sketch>
  {
    shards_.shrink_to_fit();
  }

  /// Whether each shard was empty when it was asked.
  [[nodiscard]] bool empty() const
    requires detail::composed::HasEmpty<Sketch>
  {
    return shards_.empty();
  }

  /// The most copies of the sketch that there will be.
  [[nodiscard]] std::size_t shards() const noexcept { return shards_.size(); }

  /// The size of the object and of all that it owns.
  [[nodiscard]] std::size_t memory_bytes() const
    requires detail::composed::HasMemoryBytes<Sketch>
  {
    return sizeof(Sharded) + shards_.heap_bytes();
  }

  /// It prints as its number of shards, a snapshot and its memory.
  void print_to(detail::Line& line) const {
    line.open("Sharded").field("shards", shards()).field("snapshot", snapshot()).close(*this);
  }

  /// Compares snapshots.
  friend bool operator==(const Sharded& a, const Sharded& b)
    requires std::equality_comparable<Sketch>
  {
    return a.snapshot() == b.snapshot();
  }

  /// Writes a snapshot's payload, with no envelope and no checksum.
  void write_to(Writer& out) const
    requires detail::HasCodec<Sketch>
  {
    snapshot().write_to(out);
  }

  /// Reads what `write_to` wrote, and checks every invariant. `context` goes to the sketch's `read_from`.
  template <class... Context>
    requires detail::HasCodec<Sketch> && detail::composed::Clearable<Sketch>
  static Result<Sharded> read_from(Reader& in, const Context&... context) {
    Result<Sketch> sketch = Sketch::read_from(in, context...);
    if (!sketch) {
      return sketch.error();
    }
    return Sharded(State(std::move(sketch).value(), shard_count({})));
  }

  ROUGHLY_EXPLAIN_WRONG_VALUE(insert, detail::composed::ItemOf<Sketch>,
                              detail::composed::Takes<Sketch, detail::composed::Insert, Given, Rest...>);
  ROUGHLY_EXPLAIN_WRONG_VALUES(insert_many, detail::composed::ItemOf<Sketch>,
                               detail::composed::Takes<Sketch, detail::composed::InsertMany, Given, Rest...>);

 private:
  friend detail::composed::FullPrecision<Sharded>;

  template <std::same_as<State> ExactlyState>
  explicit Sharded(ExactlyState&& shards) : shards_(std::forward<ExactlyState>(shards)) {}

  /// The spare shards serve while a thread is descheduled in the middle of an insert.
  static std::size_t shard_count(CountSetting asked) {
    static const std::uint64_t usual =
        detail::min_of(2 * detail::max_of<std::uint64_t>(std::thread::hardware_concurrency(), 1), max_shards);
    const std::uint64_t count = asked.or_else(usual).within<std::length_error>("shards", 1, max_shards);
    return detail::sharded::needs_one_shard<Sketch>() ? 1 : detail::narrow_cast<std::size_t>(count);
  }

  detail::AllocatorAware<State> shards_;
};

/// One snapshot is both measured and written, so inserts may go on.
template <class Inner>
struct detail::SavedForm<Sharded<Inner>> {
  static Inner of(const Sharded<Inner>& sharded) { return sharded.snapshot(); }
};

template <class Inner>
struct detail::composed::FullPrecision<Sharded<Inner>> {
  static void raise(Sharded<Inner>& loaded, const Sharded<Inner>& model) {
    loaded.shards_.raise_full_precision(model.shards_.blank());
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
