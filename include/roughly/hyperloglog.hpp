#pragma once
// HyperLogLog, ExaLogLog and FlajoletMartin, their options, and `compact`. detail/distinct/state.hpp explains
// the method.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/batch/inserts.hpp"
#include "roughly/core/keyed_sketch.hpp"
#include "roughly/detail/composed/full_precision.hpp"
#include "roughly/detail/distinct/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a distinct counter. Give at most one of `precision` and `error`.
struct DistinctOptions {
  CountSetting precision{};           ///< There are 2^precision registers. It is from 4 to 24.
  RealSetting error{};                ///< The largest relative standard error that will do.
  std::uint64_t seed = default_seed;  ///< Counters merge only if their seeds are equal.
};

/// The kinds of register that a DistinctCounter can have. With b = 2^(2^-fraction_bits), y = b^-flag_bits /
/// (b - 1) and the Hurwitz function zeta, their constants are (Ertl, "ExaLogLog", 2024):
///
///     error_factor = sqrt(ln b / zeta(2, 1 + y))
///     bias_factor  = ln b (1 + 2y) zeta(3, 1 + y) / zeta(2, 1 + y)^2
namespace registers {

/// A byte that holds the highest rank seen.
struct HyperLogLog : detail::distinct::RegisterFamily<std::uint8_t, 0, 0> {
  static constexpr std::string_view kind = "HyperLogLog";  ///< The name in saved images.
  static constexpr int default_precision = 14;             ///< The precision unless one is given.
  static constexpr double error_factor = 1.0367;  ///< The relative standard error, times sqrt(registers).
  static constexpr double bias_factor = 1.0102;   ///< The relative bias that is taken off, times registers.
};

/// 32 bits that hold the highest of four times as many ranks, and which of the 24 below it were seen.
struct ExaLogLog : detail::distinct::RegisterFamily<std::uint32_t, 2, 24> {
  static constexpr std::string_view kind = "ExaLogLog";  ///< The name in saved images.
  static constexpr int default_precision = 11;           ///< The precision unless one is given.
  static constexpr double error_factor = 0.3438;  ///< The relative standard error, times sqrt(registers).
  static constexpr double bias_factor = 0.0912;   ///< The relative bias that is taken off, times registers.
};

/// 64 bits that say which ranks were seen.
struct FlajoletMartin : detail::distinct::RegisterFamily<std::uint64_t, 0, 58> {
  static constexpr std::string_view kind = "FlajoletMartin";  ///< The name in saved images.
  static constexpr int default_precision = 12;                ///< The precision unless one is given.
  static constexpr double error_factor = 0.6491;  ///< The relative standard error, times sqrt(registers).
  static constexpr double bias_factor = 0.3079;   ///< The relative bias that is taken off, times registers.
};

}  // namespace registers

/// Counts distinct keys in fixed memory. Use it through HyperLogLog, ExaLogLog or FlajoletMartin below. It
/// starts small, and is almost exact until it reaches its full size and switches to registers. Neither the
/// order of the keys nor their repetition changes it.
template <class Key, Hasher<Key> H, class Registers, class Allocator = detail::DefaultAllocator>
class DistinctCounter : public KeyedSketch<DistinctCounter<Key, H, Registers, Allocator>, Key, H,
                                           detail::distinct::State<Registers, Allocator>> {
  using State = detail::distinct::State<Registers, Allocator>;
  using Base = KeyedSketch<DistinctCounter, Key, H, State>;

 public:
  using Options = DistinctOptions;   ///< What the constructor takes.
  using allocator_type = Allocator;  ///< Where the memory comes from.

  using Base::Base;

  /// An empty counter of the default precision.
  DistinctCounter() : DistinctCounter(Options{}) {}

  /// An empty counter, which has allocated nothing yet. Throws std::invalid_argument for a bad option.
  explicit DistinctCounter(const Options& options, H hasher = H(), const Allocator& allocator = Allocator())
      : Base(State(precision_for(options), allocator), {std::move(hasher), options.seed}) {}

  /// The same, with the default hasher.
  DistinctCounter(const Options& options, const Allocator& allocator)
      : DistinctCounter(options, H(), allocator) {}

  /// Adds a key. It allocates only while the counter is still growing.
  template <detail::KeyFor<Key, H> K = Key>
  void insert(const K& key) {
    insert_hash(this->key_hasher()(key));
  }

  /// Adds each key of any input range, with the same result as a loop and several times as fast.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>>
  void insert_many(Keys&& keys) {
    if constexpr (detail::SkippingHasher<H>) {
      detail::for_each_item(keys, [this](const auto& key, std::size_t index) {
        this->insert_hash(this->key_hasher()(key, index));
        return true;
      });
    } else {
      // A new counter allocates once for its first batch, so there even a short one gains.
      constexpr std::size_t shortest_first_batch = 5;
      detail::insert_all(this->key_hasher(), keys, this->state(),
                         empty() ? shortest_first_batch : detail::shortest_batch);
    }
  }

  /// Adds the other's keys, which gives exactly the counter of all the keys. Any two precisions merge, and
  /// the result has the lower one until it is cleared. Throws IncompatibleSketch, changing nothing, unless
  /// both have the same seed and hasher.
  void merge(const DistinctCounter& other) {
    this->require_compatible("merge", other);
    this->state().merge(other.state());
  }

  /// As `merge`, but returns false where that throws IncompatibleSketch.
  [[nodiscard]] bool try_merge(const DistinctCounter& other) {
    const bool is_compatible = this->is_compatible(other);
    if (is_compatible) {
      this->state().merge(other.state());
    }
    return is_compatible;
  }

  /// Divides the number of registers by `factor`, which gives exactly the counter that was made at that size
  /// and saw the same keys. `options` and `clear` then go by the new precision. Throws std::invalid_argument,
  /// changing nothing, unless `factor` is a power of two that leaves a precision of at least 4.
  void fold(CountSetting factor) {
    const std::uint64_t most = std::uint64_t{1} << (precision() - detail::distinct::min_precision);
    if (!std::has_single_bit(factor.within("factor", 1, most))) {
      detail::fail("factor is ", factor.value(), "; it must be a power of two from 1 to ", most);
    }
    if (factor != 1) {
      this->state().fold_to(precision() - std::countr_zero(factor.value()));
    }
  }

  /// Frees the memory that its present contents do not need, such as what `clear` kept.
  void shrink_to_fit() { this->state().shrink_to_fit(); }

  /// Forgets every key, keeps the memory, and returns to the precision that it was made, loaded or folded
  /// with.
  void clear() noexcept { this->state().clear(); }

  /// Whether it holds no key.
  [[nodiscard]] bool empty() const noexcept { return this->state().empty(); }

  /// About how many distinct keys were inserted. It does not fall at the switch to registers. It reads all of
  /// them.
  [[nodiscard]] double estimate() const { return this->state().estimate(); }

  /// A range that holds the true count with this probability. Throws std::invalid_argument unless that is
  /// above 0 and below 1.
  [[nodiscard]] Interval<double> bounds(double confidence = 0.95) const {
    return this->state().bounds(detail::checked_probability("confidence", confidence));
  }

  /// The relative standard error of the estimate for large counts. Small ones are closer.
  [[nodiscard]] double standard_error() const { return this->state().standard_error(); }

  /// The precision of the present contents, which a merge may have lowered.
  [[nodiscard]] int precision() const noexcept { return this->state().precision(); }

  /// Options that make the counter which `clear` would leave.
  [[nodiscard]] Options options() const {
    return {.precision = this->state().full_precision(), .seed = this->seed()};
  }

  /// It prints as its precision, its estimate and its memory, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open(Registers::kind).field("precision", precision()).field("estimate", estimate()).close(*this);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(insert);
  ROUGHLY_EXPLAIN_WRONG_KEYS(insert_many);

 private:
  static int precision_for(const Options& options) {
    using detail::distinct::max_precision;
    using detail::distinct::min_precision;
    if (!options.error.has_value()) {
      return detail::narrow_cast<int>(options.precision.or_else(Registers::default_precision)
                                          .within("precision", min_precision, max_precision));
    }
    if (options.precision.has_value()) {
      detail::fail("two sizings are given; give precision or error, not both");
    }
    const auto& errors = detail::distinct::standard_errors<Registers>;
    detail::checked_probability("error", options.error);
    const double error = options.error.within("error", errors[max_precision], 1);
    std::size_t precision = min_precision;
    while (errors[precision] > error) {
      ++precision;
    }
    return detail::narrow_cast<int>(precision);
  }

  /// Another system's hasher may name the hash of keys that are not to be counted.
  ROUGHLY_INLINE void insert_hash(std::uint64_t hash) {
    if constexpr (detail::SkippingHasher<H>) {
      if (hash == H::uncounted) {
        return;
      }
    }
    this->state().insert(hash);
  }
};

/// The counter of Flajolet, Fusy, Gandouet and Meunier (2007), which other systems use too. By default it has
/// an error of 0.81%, in 16 KB of memory and 12 KB saved.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
using HyperLogLog = DistinctCounter<Key, H, registers::HyperLogLog, Allocator>;

/// The counter of Ertl (2024), which takes the least space for an error. By default that is 0.76% in 8 KB.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
using ExaLogLog = DistinctCounter<Key, H, registers::ExaLogLog, Allocator>;

/// The bitmaps of Flajolet and Martin (1985). By default they have an error of 1.0%, in 32 KB.
template <class Key, Hasher<Key> H = Hash<Key>, class Allocator = detail::DefaultAllocator>
using FlajoletMartin = DistinctCounter<Key, H, registers::FlajoletMartin, Allocator>;

/// A distinct counter in its smallest saved form, as `compact` returns it. `serialize`, `serialize_into`,
/// `serialized_size` and `save` take it. It owns its bytes, so the counter may change or go meanwhile.
template <class Counter>
class Compact {
 public:
  using hasher_type = typename Counter::hasher_type;        ///< The counter's hasher.
  using allocator_type = typename Counter::allocator_type;  ///< The counter's allocator, for `read_from`.
  static constexpr std::string_view kind = Counter::kind;   ///< The counter's name in saved images.

  /// Codes the counter. The memory for that comes from std::allocator, as it does for `serialize`.
  explicit Compact(const Counter& counter)
      : payload_(detail::bytes_written_by([&](Writer& out) {
          detail::Access::keys(counter).write_to(out);
          detail::Access::state(counter).write_compact_to(out);
          version_ = out.version();
        })) {}

  /// Writes the payload alone, which the counter's own `read_from` reads.
  void write_to(Writer& out) const {
    out.require_version(version_);
    out.write_bytes(payload_);
  }

  /// Reads a counter in any form, and codes it. To use the counter, load its own type instead.
  template <class... Context>
    requires detail::ReadableWith<Counter, Context...>
  static Result<Compact> read_from(Reader& in, const Context&... context) {
    const Result<Counter> counter = Counter::read_from(in, context...);
    if (!counter) {
      return counter.error();
    }
    return Compact(*counter);
  }

  /// It prints as the kind of its counter and the size of its payload, with `<<` or std::format.
  void print_to(detail::Line& line) const {
    line.open("Compact").field("kind", kind).field("payload_bytes", payload_.size()).close();
  }

 private:
  std::uint16_t version_ = 1;  ///< It comes first, because making the payload sets it.
  std::vector<std::byte> payload_;
};

/// Entropy-codes a counter for saving, as in `serialize(compact(counter))`. The bytes load as an equal
/// counter of the usual type, are the same on every platform, and are never more than those of
/// `serialize(counter)`.
template <class Key, class H, class Registers, class Allocator>
[[nodiscard]] Compact<DistinctCounter<Key, H, Registers, Allocator>> compact(
    const DistinctCounter<Key, H, Registers, Allocator>& counter) {
  return Compact<DistinctCounter<Key, H, Registers, Allocator>>(counter);
}

template <class Key, class H, class Registers, class Allocator>
struct detail::composed::FullPrecision<DistinctCounter<Key, H, Registers, Allocator>> {
  using Counter = DistinctCounter<Key, H, Registers, Allocator>;

  static void raise(Counter& loaded, const Counter& model) {
    Access::state(loaded).raise_full_precision(Access::state(model).full_precision());
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
