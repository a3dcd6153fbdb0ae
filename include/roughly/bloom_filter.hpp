#pragma once
// BloomFilter, its options and its layouts. detail/bloom/state.hpp explains the method.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/batch/selection.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/detail/bloom/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a BloomFilter. Give `capacity` and `false_positive_rate`, or else `bits` and `hashes`.
struct BloomOptions {
  CountSetting capacity{};            ///< The number of distinct keys up to which the rate holds.
  RealSetting false_positive_rate{};  ///< The share of absent keys that may pass. It is 0.01 unless given.
  /// The size of the table. It is rounded up to whole blocks, of 512 bits, or of 256 for layout::Split and
  /// 64 for layout::Classic.
  CountSetting bits{};
  /// The number of bits that a key sets, from 1 to 64. It is 8 unless given, and every layout but Classic
  /// rounds it up to a multiple of 8.
  CountSetting hashes{};
  std::uint64_t seed = default_seed;  ///< Filters merge only if their seeds are equal.
};

/// The ways in which a BloomFilter can place a key's bits.
namespace layout {

/// Eight bits in each cache line, and as few lines for a key as the rate needs: one, down to about 0.1%.
/// It takes up to 12% more space than Classic.
struct Blocked {
  using Blocks = detail::bloom::Blocked;  ///< The code that places the bits.
};

/// Eight bits in each block of 256, and as few blocks for a key as the rate needs. It is the fastest, above
/// all with FastHash, and at a rate of 1% takes 4% more space than Blocked.
struct Split {
  using Blocks = detail::bloom::Split;  ///< The code that places the bits.
};

/// Each bit anywhere in the table. It has the textbook's size, and a cache miss for every bit.
struct Classic {
  using Blocks = detail::bloom::Classic;  ///< The code that places the bits.
};

}  // namespace layout

/// A set that answers "possibly present" or "certainly absent", in about 10 bits for each key at a rate of
/// 1%. Up to `capacity` keys, absent keys pass at no more than `false_positive_rate`. Past it the rate rises,
/// and still no key is lost.
///
/// A call with one key hashes it once and, at usual rates, touches one cache line. A key is anything that
/// converts to `Key`, another holder of the same bytes, or a Prehashed.
template <class Key, Hasher<Key> H = Hash<Key>, class Layout = layout::Blocked,
          class Allocator = detail::DefaultAllocator>
class BloomFilter : public KeyedSketch<BloomFilter<Key, H, Layout, Allocator>, Key, H,
                                       detail::bloom::State<typename Layout::Blocks, Allocator>> {
  using Blocks = typename Layout::Blocks;
  using State = detail::bloom::State<Blocks, Allocator>;
  using Base = KeyedSketch<BloomFilter, Key, H, State>;

 public:
  using Options = BloomOptions;      ///< What the constructor takes.
  using allocator_type = Allocator;  ///< Where the table comes from.

  using Base::Base;

  /// An empty filter, with its whole table allocated. Throws std::invalid_argument for a bad option, and
  /// std::length_error past the size limit.
  explicit BloomFilter(const Options& options, H hasher = H(), const Allocator& allocator = Allocator())
      : Base(State::allocated(detail::bloom::parameters_for<Blocks>(options), allocator),
             {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  BloomFilter(const Options& options, const Allocator& allocator) : BloomFilter(options, H(), allocator) {}

  /// The `memory_bytes()` of a filter with these options, without making one.
  [[nodiscard]] static std::size_t bytes_for(const Options& options) {
    const std::uint64_t bytes = detail::bloom::parameters_for<Blocks>(options).geometry.bytes(Blocks::shape);
    return sizeof(BloomFilter) + detail::table_heap_bytes(detail::narrow_cast<std::size_t>(bytes));
  }

  /// Adds a key. The filter is never too full for that.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    this->state().insert(this->key_hasher()(key));
  }

  /// Adds each key of any input range, with the same result as a loop and several times as fast.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    detail::insert_all(this->key_hasher(), keys, this->state());
  }

  /// Adds the key, and returns whether it was certainly absent before.
  template <detail::KeyFor<Key, H> K = Key>
  bool insert_if_absent(const K& key) {
    return this->state().insert_if_absent(this->key_hasher()(key));
  }

  /// Writes `insert_if_absent` of each key to `results`, and returns how many are true. Throws
  /// std::invalid_argument if `results` is too short.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::ResultsOf<bool> Results>
  std::size_t insert_if_absent_many(Keys&& keys, Results&& results) {
    return detail::answer_all(this->key_hasher(), keys, results, [this](const auto&... hashes) {
      return this->state().insert_if_absent(hashes...);
    });
  }

  /// True for every key that was inserted, and for a few others.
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

  /// Adds the other's keys in one pass over the table, which gives exactly the filter of all the keys. Throws
  /// IncompatibleSketch, changing nothing, unless both have the same `bits()`, `hashes()`, seed and hasher.
  void merge(const BloomFilter& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const BloomFilter& other) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      this->state().merge(other.state());
    }
    return is_compatible;
  }

  /// Keeps every key that is in both filters. Absent keys pass no more often than in either of them, but more
  /// often than in a filter of the common keys alone. Throws as `merge` does.
  void intersect(const BloomFilter& other) {
    this->require_compatible("intersect", other);
    this->state().intersect(other.state());
  }

  /// Makes the table `factor` times smaller, rounded up to whole blocks, and frees the old one. No key is
  /// lost, and the rate rises. If the factor divides the number of blocks, the result is exactly the filter
  /// that was built at that size. If not, some keys are put in two blocks, so that the rate is that of up to
  /// about 1 + 1 / `factor` times as many keys. Afterwards `options()` gives `bits` and `hashes`. Throws
  /// std::invalid_argument, changing nothing, unless the factor is from 1 to the number of blocks.
  void fold(CountSetting factor) {
    this->state().fold(detail::bloom::blocks_after_fold<Blocks>(this->state().parameters().geometry, factor));
  }

  /// Folds to the size of a filter with these options, so that the two merge. Throws IncompatibleSketch,
  /// changing nothing, if that filter is larger, or has another `hashes()` or seed.
  void fold_to(const Options& options) {
    this->state().fold(
        detail::bloom::blocks_to_match<Blocks>(this->state().parameters().geometry, this->seed(), options));
  }

  /// A factor for `fold` that is about the largest after which `false_positive_rate()` is at most `rate`, or
  /// 1 if there is none. It reads the whole table a few times. Throws std::invalid_argument unless the rate
  /// is above 0 and below 1.
  [[nodiscard]] std::uint64_t fold_factor(double rate) const {
    return this->state().fold_factor(detail::checked_probability("rate", rate));
  }

  /// Forgets every key, and keeps the options and the memory.
  void clear() noexcept { this->state().clear(); }

  /// Whether it holds no key. It may read the whole table.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// About how many distinct keys were inserted. It reads the whole table.
  [[nodiscard]] double estimate() const { return this->state().estimate(); }

  /// The chance that an absent key passes, as the filter is filled now. It reads the whole table.
  [[nodiscard]] double false_positive_rate() const { return this->state().fill().false_positive_rate(); }

  /// The size of the table.
  [[nodiscard]] std::uint64_t bits() const noexcept {
    return 8 * this->state().parameters().geometry.bytes(Blocks::shape);
  }

  /// The number of bits that a key sets.
  [[nodiscard]] std::uint32_t hashes() const noexcept {
    return this->state().parameters().geometry.cells_per_key(Blocks::shape);
  }

  /// Options that make an empty filter which merges with this one.
  [[nodiscard]] Options options() const {
    return detail::bloom::options_of<Options>(this->state().parameters(), Blocks::shape, this->seed());
  }

  /// It prints as its size, its estimate and its memory, with `<<` or std::format. That reads the whole
  /// table.
  void print_to(detail::Line& line) const {
    line.open(this->kind)
        .field("bits", bits())
        .field("hashes", hashes())
        .field("estimate", estimate())
        .close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEY(insert_if_absent);
  ROUGHLY_EXPLAIN_WRONG_KEY(contains);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_if_absent_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(contains_many);
  ROUGHLY_EXPLAIN_WRONG_KEYS(select_many);
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
