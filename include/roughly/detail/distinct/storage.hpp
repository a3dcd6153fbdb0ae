#pragma once
// The data of a distinct counter, in 16 bytes and at most one block of memory. A query engine keeps a million
// counters, most of which see a few keys, so each form is the smallest that is still quick:
//
//   up to 2 tokens    a list in the object itself
//   up to 32 tokens   a list in a block
//   more tokens       a hash set in a block
//   registers         an array in a block
//
// A block of registers or of a large set starts on a cache line, and has a header before that.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/distinct/kernels.hpp"
#include "roughly/detail/distinct/token_set.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct {

template <class Register, class Allocator>
class Storage {
  using WordAllocator = Rebound<Allocator, std::uint64_t>;
  using Traits = std::allocator_traits<WordAllocator>;

 public:
  /// Holds no token, and allocates nothing.
  Storage(int precision, int full_precision, const Allocator& allocator)
      : precision_(narrow_cast<std::uint8_t>(precision)),
        full_precision_(narrow_cast<std::uint8_t>(full_precision)),
        allocator_(allocator) {}

  /// The copy has no more memory than its contents need.
  Storage(const Storage& other, const Allocator& allocator)
      : Storage(other.precision_, other.full_precision_, allocator) {
    if (other.has_spare_slots()) {
      copy_tokens(other, token_slots_for(other.token_count()));
      return;
    }
    if (other.has_block()) {
      allocate(other.size(), other.dense() ? other.form_ : Form::tokens);
      std::memcpy(cells_.block, other.cells_.block, size());
    } else {
      cells_ = other.cells_;
    }
    if (dense()) {
      header().sieve = other.header().sieve;
    }
    number_ = other.number_;
  }

  Storage(Storage&& other) noexcept : full_precision_(other.full_precision_), allocator_(other.allocator_) {
    take(other);
  }

  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  Storage& operator=(Storage&&) = delete;
  ~Storage() { release(); }

  /// Takes the contents of `other`, which has an equal allocator, and leaves that as `clear` would.
  void take(Storage& other) noexcept {
    release();
    cells_ = std::exchange(other.cells_, {});
    number_ = std::exchange(other.number_, 0);
    form_ = std::exchange(other.form_, Form::tokens);
    size_bits_ = std::exchange(other.size_bits_, inline_size_bits);
    precision_ = std::exchange(other.precision_, other.full_precision_);
  }

  [[nodiscard]] Allocator allocator() const { return Allocator(allocator_); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return has_block() ? words() * word_bytes : 0; }
  [[nodiscard]] int precision() const noexcept { return precision_; }
  [[nodiscard]] int full_precision() const noexcept { return full_precision_; }
  void set_full_precision(int precision) noexcept { full_precision_ = narrow_cast<std::uint8_t>(precision); }
  [[nodiscard]] ROUGHLY_INLINE bool dense() const noexcept { return form_ >= Form::registers; }

  /// Tokens may fill three quarters of the registers' memory.
  [[nodiscard]] ROUGHLY_INLINE std::size_t max_tokens() const noexcept {
    return set_room(min_of(sizeof(Register) << precision_, most_set_bytes) / sizeof(Token));
  }

  /// The memory stays as room for tokens.
  void clear() noexcept {
    if (!is_list()) {
      std::memset(cells_.block, 0, size());
    }
    number_ = 0;
    form_ = has_header() ? Form::tokens_with_header : Form::tokens;
    precision_ = full_precision_;
  }

  // The next members are for storage that is not dense.

  [[nodiscard]] std::size_t token_count() const noexcept { return dense() ? 0 : number_; }
  [[nodiscard]] std::size_t slot_count() const noexcept { return size() / sizeof(Token); }
  [[nodiscard]] bool is_list() const noexcept { return size() <= longest_list * sizeof(Token); }

  /// Whether it holds tokens that would fit in fewer slots.
  [[nodiscard]] bool has_spare_slots() const noexcept {
    return !dense() && has_block() && number_ <= token_room(slot_count() / 2);
  }

  /// The tokens, in no order. Those of a set have zeros between them.
  [[nodiscard]] std::span<const Token> slots() const noexcept {
    ROUGHLY_ASSERT(!dense());
    return {has_block() ? reinterpret_cast<const Token*>(cells_.block) : cells_.tokens.data(),
            is_list() ? number_ : slot_count()};
  }

  /// Calls `visit(span of tokens)` until it has given them all.
  template <class Visit>
  ROUGHLY_INLINE void for_each_array(Visit visit) const {
    if (slots().size() == number_) {
      visit(slots());
    } else {
      for_each_token_array(slots(), visit);
    }
  }

  /// Writes those of `tokens` that it lacks to `out` until that is full, and returns their number. It passes
  /// over zeros.
  std::size_t find_absent(std::span<const Token> tokens, std::span<Token> out) {
    const auto find = [tokens, out](auto is_absent) ROUGHLY_KERNEL {
      std::size_t count = 0;
      for (const Token token : tokens) {
        if (token != 0 && is_absent(token)) {
          out[count++] = token;
          if (count == out.size()) {
            break;
          }
        }
      }
      return count;
    };
    if (is_list()) {
      return find([list = slots()](Token token) ROUGHLY_KERNEL { return !list_has(list, token); });
    }
    return dispatch([find, set = set()](auto isa) ROUGHLY_KERNEL {
      return find([isa, set](Token token) ROUGHLY_KERNEL { return offer_to_set(isa, set, token, false); });
    });
  }

  /// Returns false, changing nothing, if the token is new and has no room.
  ROUGHLY_INLINE bool try_add_token(Token token) {
    if (is_list()) {
      return add_to_list(1, [token](std::size_t) ROUGHLY_KERNEL { return token; }) == 1;
    }
    const auto kernel = [](auto isa, Storage* self, Token added) ROUGHLY_KERNEL {
      return self->add_to_set(isa, 1, [added](std::size_t) ROUGHLY_KERNEL { return added; }) == 1;
    };
    return dispatch(kernel, this, token);
  }

  /// Adds `token_at(0)` and so on for as long as they need no more room, and returns their number.
  template <class TokenAt>
  ROUGHLY_INLINE std::size_t add_tokens(std::size_t count, TokenAt token_at) {
    if (is_list()) {
      return add_to_list(count, token_at);
    }
    return dispatch([](auto isa, Storage* self, std::size_t given, TokenAt at)
                        ROUGHLY_KERNEL { return self->add_to_set(isa, given, at); },
                    this, count, token_at);
  }

  std::size_t add_tokens(std::span<const Token> tokens) {
    return add_tokens(tokens.size(),
                      [first = tokens.data()](std::size_t index) ROUGHLY_KERNEL { return first[index]; });
  }

  /// Adds tokens that are all new and distinct, and have room.
  void append_tokens(std::span<const Token> tokens) {
    if (is_list()) {
      std::copy(tokens.begin(), tokens.end(), first_slot() + number_);
      number_ += narrow_cast<std::uint32_t>(tokens.size());
    } else {
      add_tokens(tokens);
    }
  }

  /// Moves the tokens into so many slots, a number that `token_slots_for` gave.
  void resize(std::size_t slots) {
    Storage moved(precision_, full_precision_, allocator());
    moved.copy_tokens(*this, slots);
    take(moved);
  }

  /// Makes new storage dense, with all registers zero.
  void start_registers(std::uint64_t low_mask) {
    allocate(sizeof(Register) << precision_, Form::registers);
    std::memset(cells_.block, 0, size());
    number_ = narrow_cast<std::uint32_t>(low_mask);
  }

  // The next members are for dense storage.

  [[nodiscard]] ROUGHLY_INLINE std::span<Register> registers() const noexcept {
    ROUGHLY_ASSERT(dense());
    return {reinterpret_cast<Register*>(cells_.block), size() / sizeof(Register)};
  }

  /// The bits of a hash that choose a register.
  [[nodiscard]] ROUGHLY_INLINE std::uint32_t low_mask() const noexcept { return number_; }

  /// It lets a batch pass over most of its hashes.
  [[nodiscard]] HashSieve& sieve() noexcept { return header().sieve; }
  [[nodiscard]] const HashSieve& sieve() const noexcept { return header().sieve; }

  /// Whether there are known to be more distinct tokens than the counter could hold.
  [[nodiscard]] bool outgrew_tokens() const noexcept { return form_ == Form::registers_past_tokens; }

  void set_outgrew_tokens(bool outgrew) noexcept {
    ROUGHLY_ASSERT(dense());
    form_ = outgrew ? Form::registers_past_tokens : Form::registers;
  }

 private:
  enum class Form : std::uint8_t { tokens, tokens_with_header, registers, registers_past_tokens };

  struct Header {
    HashSieve sieve;
    std::uint64_t* start = nullptr;  ///< This is what the allocator gave.
  };

  union Cells {
    std::array<Token, inline_tokens> tokens{};
    std::byte* block;
  };

  static constexpr std::size_t word_bytes = sizeof(std::uint64_t);
  static constexpr std::uint8_t inline_size_bits = std::countr_zero(inline_tokens * sizeof(Token));
  /// A new block of tokens up to this size has no header, and is not aligned.
  static constexpr std::size_t most_plain_bytes = 256;
  /// This limit on a set keeps collisions among its tokens rare.
  static constexpr std::size_t most_set_bytes = std::size_t{1} << max_precision;

  [[nodiscard]] ROUGHLY_INLINE std::size_t size() const noexcept { return std::size_t{1} << size_bits_; }
  [[nodiscard]] bool has_block() const noexcept { return size_bits_ != inline_size_bits; }
  [[nodiscard]] bool has_header() const noexcept { return form_ != Form::tokens; }
  [[nodiscard]] std::size_t words() const noexcept { return words_for(size(), has_header()); }

  static std::size_t words_for(std::size_t bytes, bool with_header) noexcept {
    return (with_header ? table_heap_bytes(bytes + sizeof(Header)) : bytes) / word_bytes;
  }

  [[nodiscard]] Header& header() const noexcept { return reinterpret_cast<Header*>(cells_.block)[-1]; }

  Token* first_slot() noexcept {
    return has_block() ? reinterpret_cast<Token*>(cells_.block) : cells_.tokens.data();
  }

  /// Gives new storage a block of so many bytes, which it leaves unwritten.
  ROUGHLY_INLINE void allocate(std::size_t bytes, Form form) {
    ROUGHLY_ASSERT(!has_block() && number_ == 0 && std::has_single_bit(bytes));
    const bool with_header = form != Form::tokens || bytes > most_plain_bytes;
    std::uint64_t* const start = std::to_address(Traits::allocate(allocator_, words_for(bytes, with_header)));
    form_ = with_header ? (std::max)(form, Form::tokens_with_header) : form;
    size_bits_ = narrow_cast<std::uint8_t>(std::countr_zero(bytes));
    cells_.block = reinterpret_cast<std::byte*>(start);
    if (with_header) {
      const std::uintptr_t after_header = reinterpret_cast<std::uintptr_t>(start) + sizeof(Header);
      cells_.block += sizeof(Header) + ((0 - after_header) % cache_line);
      std::construct_at(&header())->start = start;
      if constexpr (std::is_same_v<WordAllocator, std::allocator<std::uint64_t>>) {
        advise_huge_pages(cells_.block, bytes);
      }
    }
  }

  /// Frees the block, and leaves the fields as they are.
  void release() noexcept {
    if (has_block()) {
      auto* const start = has_header() ? header().start : reinterpret_cast<std::uint64_t*>(cells_.block);
      Traits::deallocate(allocator_, std::pointer_traits<typename Traits::pointer>::pointer_to(*start),
                         words());
    }
  }

  /// Gives new storage the other's tokens, in so many slots.
  void copy_tokens(const Storage& other, std::size_t slots) {
    ROUGHLY_ASSERT(other.token_count() <= token_room(slots));
    if (slots > inline_tokens) {
      allocate(slots * sizeof(Token), Form::tokens);
    }
    if (!is_list()) {
      std::memset(cells_.block, 0, size());
    }
    other.for_each_array([this](std::span<const Token> tokens) { append_tokens(tokens); });
  }

  [[nodiscard]] ROUGHLY_INLINE std::span<Token> set() noexcept {
    return {reinterpret_cast<Token*>(cells_.block), slot_count()};
  }

  template <class TokenAt>
  ROUGHLY_INLINE std::size_t add_to_list(std::size_t count, TokenAt token_at) {
    return offer_each(count, token_at,
                      [list = first_slot()](Token token, std::size_t length, bool may_add)
                          ROUGHLY_KERNEL { return offer_to_list(list, length, token, may_add); });
  }

  template <class Isa, class TokenAt>
  ROUGHLY_INLINE std::size_t add_to_set(Isa isa, std::size_t count, TokenAt token_at) {
    return offer_each(count, token_at,
                      [isa, slots = set()](Token token, std::size_t, bool may_add)
                          ROUGHLY_KERNEL { return offer_to_set(isa, slots, token, may_add); });
  }

  /// `offer(token, held, may_add)` returns whether the token was absent.
  template <class TokenAt, class Offer>
  ROUGHLY_INLINE std::size_t offer_each(std::size_t count, TokenAt token_at, Offer offer) {
    // Only a list, which may be filled, can have room for more than the precision allows.
    const std::size_t room = is_list() ? min_of(slot_count(), max_tokens())
                                       : set_room(min_of(size(), most_set_bytes) / sizeof(Token));
    std::size_t held = number_;
    std::size_t done = 0;
    for (; done < count; ++done) {
      if (offer(token_at(done), held, held < room)) {
        if (held == room) {
          break;
        }
        ++held;
      }
    }
    number_ = narrow_cast<std::uint32_t>(held);
    return done;
  }

  Cells cells_;
  std::uint32_t number_ = 0;  ///< This is the number of tokens, or else the registers' `low_mask`.
  Form form_ = Form::tokens;
  std::uint8_t size_bits_ = inline_size_bits;  ///< The cells take 2^size_bits bytes.
  std::uint8_t precision_ = 0;                 ///< A merge may have lowered this.
  std::uint8_t full_precision_;  ///< The counter has this again once it is cleared or moved from.
  ROUGHLY_NO_UNIQUE_ADDRESS WordAllocator allocator_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct
