#pragma once
// The state of a distinct counter: tokens while the set is small, and registers from then on. The switch
// depends on the number of distinct tokens alone, so the state does not depend on the order of keys or
// merges.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "roughly/core/arguments.hpp"
#include "roughly/core/pipeline.hpp"
#include "roughly/core/reader.hpp"
#include "roughly/core/sort.hpp"
#include "roughly/core/table.hpp"
#include "roughly/core/writer.hpp"
#include "roughly/detail/distinct_estimator.hpp"
#include "roughly/detail/distinct_options.hpp"
#include "roughly/detail/register_codec.hpp"
#include "roughly/detail/register_family.hpp"
#include "roughly/detail/register_kernels.hpp"
#include "roughly/detail/tokens.hpp"

namespace roughly::detail {

template <class Family, class Allocator>
class DistinctState {
 public:
  using Register = typename Family::Register;
  static constexpr std::string_view kind = Family::kind;
  static constexpr bool has_default_size = true;

  DistinctState(const DistinctOptions& options, const Allocator& allocator)
      : DistinctState(precision_for<Family>(options), allocator) {}

  DistinctState(int precision, const Allocator& allocator) : table_(0, allocator), precision_(precision) {}

  /// A counter of registers, all zero. The caller sets at least one.
  static DistinctState make_dense(int precision, const Allocator& allocator) {
    DistinctState state(precision, allocator);
    state.table_ = Storage(sizeof(Register) << precision, allocator);
    state.table_.writable();
    state.contents_.value.low_mask = narrow<std::uint32_t>(Family::low_mask(precision));
    return state;
  }

  [[nodiscard]] DistinctOptions options() const { return {.precision = precision_}; }
  [[nodiscard]] int precision() const noexcept { return precision_; }
  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes(); }
  [[nodiscard]] bool dense() const noexcept { return contents_.value.low_mask != 0; }
  [[nodiscard]] bool empty() const noexcept { return !dense() && token_count() == 0; }
  [[nodiscard]] std::size_t token_count() const noexcept { return contents_.value.tokens; }
  [[nodiscard]] std::string mismatch(const DistinctState&) const { return {}; }

  /// Only while dense().
  [[nodiscard]] std::span<const Register> registers() const { return view<const Register>(table_.cells()); }
  std::span<Register> registers() { return view<Register>(table_.writable()); }

  /// Only while not dense(). In ascending order.
  [[nodiscard]] std::vector<Token> sorted_tokens() const {
    std::vector<Token> sorted(sorting_room<Token>(token_count() + 1));
    std::size_t count = 0;
    for (const Token token : slots()) {
      sorted[count] = token;
      count += token != 0 ? 1U : 0U;
    }
    sort_numbers(sorted.data(), count);
    sorted.resize(count);
    return sorted;
  }

  /// The memory stays as room for tokens, unless it is less than any set of them has.
  void clear() noexcept {
    if (table_.size() < cache_line) {
      table_.release();
    }
    table_.clear();
    contents_ = {};
  }

  ROUGHLY_INLINE void insert(std::uint64_t hash) {
    if (dense()) [[likely]] {
      Family::update(view<Register>(table_.present()).data(), contents_.value.low_mask, hash);
    } else if (add_tokens(hash) == 0) {
      grow_and_insert(hash);
    }
  }

  void insert(const HashBatch& batch) {
    std::size_t done = 0;
    if (!dense() && batch.size > 2 * max_tokens()) {
      done = skip_tokens(batch);
    }
    while (!dense() && done < batch.size) {
      done += add_tokens(batch.slice(done, batch.size));
      if (done < batch.size) {
        grow_and_insert(batch[done++]);
      }
    }
    if (done < batch.size) {
      update_registers<Family>(registers(), precision_, batch.slice(done, batch.size), contents_.value.sieve);
    }
  }

  /// The result has the lower of the two precisions.
  void merge(const DistinctState& other) {
    if (precision_ <= other.precision_ && dense()) {
      absorb(other);
    } else if (precision_ <= other.precision_ && !other.dense() &&
               token_count() + other.token_count() <= max_tokens()) {
      reserve_tokens(token_count() + other.token_count());
      absorb(other);
    } else {
      const int precision = least(precision_, other.precision_);
      DistinctState merged = dense() || other.dense() ? make_dense(precision, allocator())
                                                      : DistinctState(precision, allocator());
      merged.absorb(*this);
      merged.absorb(other);
      *this = std::move(merged);
    }
  }

  [[nodiscard]] double estimate() const {
    return dense() ? estimate_from_registers<Family>(registers(), precision_)
                   : estimate_from_tokens(token_count());
  }

  [[nodiscard]] Interval<double> bounds(double confidence) const {
    return dense() ? bounds_from_registers(estimate(), standard_error_at<Family>(precision_), confidence)
                   : bounds_from_tokens(token_count(), confidence);
  }

  bool operator==(const DistinctState& other) const {
    if (precision_ != other.precision_ || dense() != other.dense()) {
      return false;
    }
    return dense() ? table_ == other.table_ : sorted_tokens() == other.sorted_tokens();
  }

  void write_to(Writer& out) const {
    out.write(narrow<std::uint8_t>(precision_));
    out.write(narrow<std::uint8_t>(dense()));
    if (dense()) {
      write_registers(out, registers());
    } else {
      out.write(contents_.value.tokens);
      out.write_costly(token_count() * sizeof(Token), [&] { out.write_array<Token>(sorted_tokens()); });
    }
  }

  static Result<DistinctState> read_from(Reader& in, const Allocator& allocator) {
    const int precision = in.read<std::uint8_t>();
    const int form = in.read<std::uint8_t>();
    in.require(precision >= min_precision && precision <= max_precision, "the precision, ", precision,
               ", is out of range");
    if (!in.require(form <= 1, "the form, ", form, ", is neither tokens nor registers")) {
      return in.error();
    }
    return form == 1 ? read_dense(in, precision, allocator) : read_tokens(in, precision, allocator);
  }

 private:
  using Storage = Table<std::byte, Allocator>;

  template <class Cell, class Byte>
  ROUGHLY_INLINE static std::span<Cell> view(std::span<Byte> bytes) {
    return {reinterpret_cast<Cell*>(bytes.data()), bytes.size() / sizeof(Cell)};
  }

  [[nodiscard]] std::span<const Token> slots() const { return view<const Token>(table_.cells()); }

  /// As many as fill three quarters of the registers' memory. The cap keeps collisions among tokens rare.
  [[nodiscard]] std::size_t max_tokens() const {
    return least(sizeof(Register) << precision_, std::size_t{1} << max_precision) / sizeof(Token) / 4 * 3;
  }

  void reserve_tokens(std::size_t count) {
    if (count > slots().size() / 4 * 3) {
      const std::size_t size = std::bit_ceil(most((count + 2) / 3 * 4, cache_line / sizeof(Token)));
      Storage grown(size * sizeof(Token), allocator());
      const std::span<Token> grown_slots = view<Token>(grown.writable());
      dispatch([grown_slots, old = slots()](auto isa) ROUGHLY_KERNEL {
        for (const Token token : old) {
          if (token != 0) {
            slot_for_token(isa, grown_slots, token) = token;
          }
        }
      });
      table_ = std::move(grown);
    }
  }

  /// Adds leading keys for as long as their tokens need no more room, and returns their number.
  template <class Isa, class Hashes>
  ROUGHLY_INLINE std::size_t add_tokens(Isa isa, const Hashes hashes) {
    if (table_.data() == nullptr) {
      return 0;
    }
    const std::span<Token> set = view<Token>(table_.present());
    const std::size_t room = least(max_tokens(), set.size() / 4 * 3);
    std::size_t done = 0;
    for (; done < count_of(hashes); ++done) {
      const Token token = token_of(hash_at(hashes, done));
      if (Token& slot = slot_for_token(isa, set, token); slot != token) {
        if (token_count() == room) {
          break;
        }
        slot = token;
        ++contents_.value.tokens;
      }
    }
    return done;
  }

  template <class Hashes>
  ROUGHLY_INLINE std::size_t add_tokens(const Hashes& hashes) {
    return dispatch([](auto isa, DistinctState* self, Hashes keys)
                        ROUGHLY_KERNEL { return self->add_tokens(isa, keys); },
                    this, hashes);
  }

  ROUGHLY_OUTLINE void grow_and_insert(std::uint64_t hash) {
    if (token_count() == max_tokens()) {
      DistinctState grown = make_dense(precision_, allocator());
      grown.absorb(*this);
      *this = std::move(grown);
    } else {
      reserve_tokens(token_count() + 1);
    }
    insert(hash);
  }

  /// Tries the first keys of a long batch straight on registers. If those show more distinct ranks than there
  /// may be tokens, the switch was due anyway and the tokens are never made. Returns how many keys that took
  /// care of.
  std::size_t skip_tokens(const HashBatch& batch) {
    const HashBatch start = batch.slice(0, 2 * max_tokens());
    DistinctState trial = make_dense(precision_, allocator());
    trial.insert(start);
    trial.absorb(*this);
    std::size_t ranks_seen = 0;
    for (const Register value : trial.registers()) {
      ranks_seen +=
          (value != 0 ? 1U : 0U) + narrow<std::size_t>(std::popcount<Register>(value & Family::flag_mask));
    }
    if (ranks_seen <= max_tokens()) {
      return 0;
    }
    *this = std::move(trial);
    return start.size;
  }

  /// Adds a counter of this precision or more. If that one is dense, so is this.
  void absorb(const DistinctState& other) {
    if (!other.dense()) {
      for (const Token token : other.slots()) {
        if (token != 0) {
          insert(hash_of_token(token));
        }
      }
    } else if (other.precision_ == precision_) {
      table_.template merge<Register>(
          other.table_, [](const auto& a, const auto& b) ROUGHLY_KERNEL { return Family::merge(a, b); });
    } else {
      fold_registers<Family>(registers(), precision_, other.registers(), other.precision_);
    }
  }

  static Result<DistinctState> read_dense(Reader& in, int precision, const Allocator& allocator) {
    if (!in.require_items((std::uint64_t{Family::saved_bits} << precision) / 8, 1)) {
      return in.error();
    }
    DistinctState state = make_dense(precision, allocator);
    read_registers(in, state.registers());
    in.require(all_registers_valid<Family>(state.registers(), precision),
               "a register holds an impossible value");
    in.require(!state.table_.blank(), "all registers are empty");
    return state;
  }

  static Result<DistinctState> read_tokens(Reader& in, int precision, const Allocator& allocator) {
    DistinctState state(precision, allocator);
    const auto count = in.read<std::uint32_t>();
    in.require(count <= state.max_tokens(), "there are ", count, " tokens, too many for precision ",
               precision);
    if (!in.require_items(count, sizeof(Token))) {
      return in.error();
    }
    state.reserve_tokens(count);
    for (Token previous = 0; state.token_count() < count;) {
      const auto token = in.read<Token>();
      if (!in.require(is_token(token) && token > previous, "a token is impossible or out of order")) {
        return in.error();
      }
      state.insert(hash_of_token(token));
      previous = token;
    }
    return state;
  }

  struct Contents {
    std::uint32_t low_mask = 0;  ///< Family::low_mask while dense, else 0.
    std::uint32_t tokens = 0;
    HashSieve sieve;
  };

  Storage table_;
  Tally<Contents> contents_;
  int precision_;
};

}  // namespace roughly::detail
