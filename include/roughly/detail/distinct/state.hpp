#pragma once
// The state of a distinct counter (Flajolet and Martin, 1985; Flajolet et al., 2007; Ertl, "ExaLogLog",
// 2024).
//
// The low bits of a key's hash choose one of 2^precision registers, and the number of leading zeros of the
// rest is the key's rank. Each further zero is half as likely, so the highest ranks that a register has seen
// tell how many distinct keys it got, and a repeated key changes nothing. The estimate is the count under
// which all the registers together are most likely.
//
// A small set is held as tokens instead: 32 bits of each hash, which are counted almost exactly. When they no
// longer fit the registers' memory the counter switches to registers, and is then called dense. The switch
// depends on the number of distinct tokens alone, so the state depends on no order of keys or merges. A
// counter that outgrew its tokens keeps their last estimate as a floor, so that its count does not fall.
//
// storage.hpp holds the tokens or the registers, estimator.hpp reads them, and codec.hpp saves them.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/batch/pipeline.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/distinct/codec.hpp"
#include "roughly/detail/distinct/estimator.hpp"
#include "roughly/detail/distinct/kernels.hpp"
#include "roughly/detail/distinct/registers.hpp"
#include "roughly/detail/distinct/storage.hpp"
#include "roughly/detail/distinct/token_set.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct {

template <class Family, class Allocator>
class State {
 public:
  using Register = typename Family::Register;
  static constexpr std::string_view kind = Family::kind;

  /// Allocates nothing yet.
  State(int precision, const Allocator& allocator) : storage_(precision, precision, allocator) {
    ROUGHLY_ASSERT(precision >= min_precision && precision <= max_precision);
  }

  [[nodiscard]] Allocator allocator() const { return storage_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return storage_.heap_bytes(); }
  [[nodiscard]] ROUGHLY_INLINE bool dense() const noexcept { return storage_.dense(); }
  [[nodiscard]] bool empty() const noexcept { return !dense() && token_count() == 0; }
  [[nodiscard]] std::size_t token_count() const noexcept { return storage_.token_count(); }

  /// Any two counters of one family merge.
  [[nodiscard]] std::string mismatch(const State&) const { return {}; }

  /// The precision of the present contents, which a merge may have lowered.
  [[nodiscard]] int precision() const noexcept { return storage_.precision(); }

  /// The precision that the counter has again once it is cleared or moved from.
  [[nodiscard]] int full_precision() const noexcept { return storage_.full_precision(); }

  /// Saved bytes do not hold the full precision. A loader that knows of a higher one passes it here.
  void raise_full_precision(int full) noexcept {
    storage_.set_full_precision(max_of(full_precision(), full));
  }

  /// The most tokens that it holds before it switches to registers.
  [[nodiscard]] std::size_t max_tokens() const { return storage_.max_tokens(); }

  [[nodiscard]] std::span<const Register> registers() const { return storage_.registers(); }

  [[nodiscard]] std::vector<Token> sorted_tokens() const {
    return sorted_tokens_of(storage_.slots(), token_count());
  }

  void clear() noexcept { storage_.clear(); }

  void shrink_to_fit() { shrink_tokens_to(token_slots_for(token_count())); }

  ROUGHLY_INLINE void insert(std::uint64_t hash) {
    if (dense()) [[likely]] {
      Family::update(storage_.registers().data(), storage_.low_mask(), hash);
    } else {
      insert_token(token_of(hash));
    }
  }

  void insert(const HashBatch& batch) {
    std::size_t done = !dense() && batch.size > 2 * max_tokens() ? skip_tokens(batch) : 0;
    if (!dense()) {
      done = insert_as_tokens(batch);
    }
    if (done < batch.size) {
      update_registers<Family>(storage_.registers(), precision(), batch.slice(done, batch.size),
                               storage_.sieve());
    }
  }

  /// Adds tokens, in any order.
  void insert(std::span<const Token> tokens) {
    while (!dense() && !tokens.empty()) {
      tokens = tokens.subspan(storage_.add_tokens(tokens));
      if (!tokens.empty()) {
        grow_and_insert(tokens[0]);
        tokens = tokens.subspan(1);
      }
    }
    if (dense()) {
      update_registers<Family>(storage_.registers(), precision(), tokens);
    }
  }

  /// Adds tokens that are all new and distinct, for which `reserve_tokens` has made room.
  void append_tokens(std::span<const Token> tokens) { storage_.append_tokens(tokens); }

  /// Makes room for so many tokens in all, in a counter that is not dense.
  void reserve_tokens(std::size_t count) {
    if (count > token_room(storage_.slot_count())) {
      storage_.resize(token_slots_for(count));
    }
  }

  /// The result has the lower of the two precisions.
  void merge(const State& other) {
    if (try_merge_few(other)) {
      return;
    }
    State merged = empty_at(min_of(precision(), other.precision()));
    const bool both_sparse = !dense() && !other.dense();
    const std::size_t tokens = token_count() + other.token_count();
    const bool tokens_fit = both_sparse && tokens <= merged.max_tokens();
    if (precision() == merged.precision() && (dense() || tokens_fit)) {
      if (tokens_fit) {
        reserve_tokens(tokens);
      }
      absorb(other);
      return;
    }
    if (!tokens_fit) {
      merged.start_registers();
      merged.absorb(*this);
      merged.absorb(other);
    }
    // The two may share so many tokens that no switch is due.
    if (tokens_fit || (both_sparse && !merged.confirm_switch())) {
      merged = empty_at(merged.precision());
      merged.reserve_tokens(min_of(tokens, merged.max_tokens()));
      merged.absorb(*this);
      merged.absorb(other);
    }
    storage_.take(merged.storage_);
  }

  /// Becomes the counter that has the same keys, and was made with a precision that is not higher.
  void fold_to(int lower_precision) {
    ROUGHLY_ASSERT(lower_precision <= precision());
    State folded(lower_precision, allocator());
    folded.merge(*this);
    storage_.take(folded.storage_);
    storage_.set_full_precision(lower_precision);
  }

  [[nodiscard]] double estimate() const {
    if (!dense()) {
      return estimate_from_tokens(token_count());
    }
    const double floor = storage_.outgrew_tokens() ? estimate_from_tokens(max_tokens()) : 0;
    return max_of(estimate_from_registers<Family>(registers(), precision()), floor);
  }

  [[nodiscard]] double standard_error() const {
    return standard_errors<Family>[narrow_cast<std::size_t>(precision())];
  }

  [[nodiscard]] Interval<double> bounds(double confidence) const {
    return dense() ? bounds_from_registers(estimate(), standard_error(), confidence)
                   : bounds_from_tokens(token_count(), confidence);
  }

  /// Whether the floor may still hold the estimate up, and so has to be saved beside the registers.
  [[nodiscard]] bool needs_floor() const { return storage_.outgrew_tokens() && !registers_pass_floor(); }

  bool operator==(const State& other) const {
    if (precision() != other.precision() || dense() != other.dense()) {
      return false;
    }
    if (!dense()) {
      return token_count() == other.token_count() && sorted_tokens() == other.sorted_tokens();
    }
    return std::equal(registers().begin(), registers().end(), other.registers().begin()) &&
           (storage_.outgrew_tokens() == other.storage_.outgrew_tokens() || registers_pass_floor());
  }

  /// Makes a new counter dense. `fill(registers)` sets at least one, and returns whether all are valid.
  /// Other systems keep small sets as registers too, so there is a floor only if the caller says so, or if
  /// the registers have passed it anyway.
  template <class Fill>
  void load_registers(bool has_floor, Fill fill) {
    start_registers();
    storage_.set_outgrew_tokens(fill(storage_.registers()) && (has_floor || registers_pass_floor()));
  }

  void write_to(Writer& out) const { write_counter(out, *this); }
  void write_compact_to(Writer& out) const { write_compact_counter<Family>(out, *this); }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    return read_counter<State, Family>(in, allocator);
  }

 private:
  /// Counters of up to this many tokens each are merged into no more memory than the result needs.
  static constexpr std::size_t few_tokens = set_room(2 * longest_list);

  /// An empty counter that can take this one's place. It has the same full precision and allocator.
  [[nodiscard]] State empty_at(int present_precision) const {
    State result(present_precision, allocator());
    result.raise_full_precision(full_precision());
    return result;
  }

  /// Makes a new counter dense, with all registers zero.
  void start_registers() { storage_.start_registers(Family::low_mask(precision())); }

  /// For registers that were filled on trial: returns whether they prove that the switch was due.
  bool confirm_switch() {
    storage_.set_outgrew_tokens(has_seen_ranks<Family>(registers(), max_tokens() + 1));
    return storage_.outgrew_tokens();
  }

  /// Whether the registers' own estimate is sure to be at least the floor. The count that is asked for leaves
  /// room for the collisions that the floor allows for, and for the bias that the estimate takes off.
  [[nodiscard]] bool registers_pass_floor() const {
    if (storage_.sieve().leading_zeros != 0) {
      return true;  // Every register has seen a key, so none needs to be read.
    }
    const std::uint64_t tokens = max_tokens();
    const std::uint64_t count = tokens + 1 + ((tokens * tokens) >> (token_low_bits + 2));
    return estimate_reaches<Family>(registers(), precision(), narrow_cast<std::size_t>(count));
  }

  void shrink_tokens_to(std::size_t slots) {
    if (!dense() && slots < storage_.slot_count()) {
      storage_.resize(slots);
    }
  }

  ROUGHLY_OUTLINE void insert_token(Token token) {
    if (!storage_.try_add_token(token)) {
      grow_and_insert(token);
    }
  }

  /// Merges two small counters and returns true, unless that may change this one's form or precision. Tokens
  /// that both have take no room twice.
  bool try_merge_few(const State& other) {
    const std::size_t sum = token_count() + other.token_count();
    if (dense() || other.dense() || precision() > other.precision() || other.token_count() > few_tokens ||
        sum > min_of(2 * few_tokens, max_tokens())) {
      return false;
    }
    std::array<Token, few_tokens> absent;
    const std::size_t enough = min_of(absent.size(), new_tokens_that_justify(sum));
    const std::size_t count =
        enough == 0 ? 0 : storage_.find_absent(other.storage_.slots(), {absent.data(), enough});
    if (count == enough) {
      reserve_tokens(sum);
      absorb(other);
    } else {
      reserve_tokens(token_count() + count);
      storage_.append_tokens({absent.data(), count});
    }
    return true;
  }

  /// How many new tokens it takes to need the slots for `sum` tokens. A search can stop at so many, unless
  /// the result is a list, which would only be searched again.
  [[nodiscard]] std::size_t new_tokens_that_justify(std::size_t sum) const {
    if (sum <= longest_list) {
      return largest<std::size_t>;
    }
    const std::size_t fewest = token_room(token_slots_for(sum) / 2) + 1;
    return sum <= token_room(storage_.slot_count()) ? 0 : fewest - min_of(token_count(), fewest);
  }

  /// Inserts keys until the counter turns dense, and returns their number.
  std::size_t insert_as_tokens(const HashBatch& batch) {
    // Growing step by step would cost more than the inserts, so a long batch is first taken to be distinct.
    const std::size_t slots_before = storage_.slot_count();
    if (batch.size > token_count()) {
      reserve_tokens(min_of(token_count() + batch.size, max_tokens()));
    }
    std::size_t done = 0;
    while (!dense() && done < batch.size) {
      const HashBatch rest = batch.slice(done, batch.size);
      const auto token_at = [&rest](std::size_t index) ROUGHLY_KERNEL { return token_of(rest[index]); };
      done += storage_.add_tokens(rest.size, token_at);
      if (done < batch.size) {
        grow_and_insert(token_of(batch[done++]));
      }
    }
    shrink_tokens_to(max_of(token_slots_for(token_count()), slots_before));
    return done;
  }

  /// Inserts a token that is new and has no room, into more slots or else into registers.
  ROUGHLY_OUTLINE void grow_and_insert(Token token) {
    if (token_count() == max_tokens()) {
      switch_to_registers();
      insert(hash_of_token(token));
    } else {
      storage_.resize(2 * storage_.slot_count());
      storage_.append_tokens({&token, 1});
    }
  }

  ROUGHLY_OUTLINE void switch_to_registers() {
    State grown = empty_at(precision());
    grown.start_registers();
    grown.absorb(*this);
    grown.storage_.set_outgrew_tokens(true);
    storage_.take(grown.storage_);
  }

  /// Tries the first keys of a long batch straight on registers, so that tokens may never be made. Returns
  /// how many keys that took care of.
  std::size_t skip_tokens(const HashBatch& batch) {
    const HashBatch start = batch.slice(0, 2 * max_tokens());
    State trial = empty_at(precision());
    trial.start_registers();
    trial.insert(start);
    trial.absorb(*this);
    if (!trial.confirm_switch()) {
      return 0;
    }
    storage_.take(trial.storage_);
    return start.size;
  }

  /// Adds the keys of a counter that this one has the form and the precision to take.
  void absorb(const State& other) {
    ROUGHLY_ASSERT(precision() <= other.precision() && (dense() || !other.dense()));
    if (other.dense()) {
      fold_registers<Family>(storage_.registers(), precision(), other.registers(), other.precision());
      storage_.set_outgrew_tokens(storage_.outgrew_tokens() || other.storage_.outgrew_tokens());
    } else {
      other.storage_.for_each_array([this](std::span<const Token> tokens) { this->insert(tokens); });
    }
  }

  AllocatorAware<Storage<Register, Allocator>> storage_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct
