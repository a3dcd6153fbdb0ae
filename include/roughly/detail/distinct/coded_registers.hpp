#pragma once
// Entropy-codes registers, with the chances of register_model.hpp and the coder of rans.hpp.
//
// There are four states, so that no symbol waits long for another. Registers without flags take them in turn.
// A register with flags puts its head in the first, and the six groups below that in the others, two in each.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/distinct/rans.hpp"
#include "roughly/detail/distinct/register_model.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct {

using CoderStates = std::array<std::uint64_t, 4>;
inline constexpr int saved_state_bytes = (rans::state_bits + 7) / 8;

/// The groups hold the highest 24 flags. Any lower flag of a coded register is set if its rank is at least 1.
inline constexpr int coded_groups = 6;
inline constexpr int coded_flags = 4 * coded_groups;

/// Every group that lies within `coded_groups` below that of some head has a table.
inline constexpr std::size_t group_tables = coded_groups + 15;

/// Four registers never touch more words of the stream than this, so its end is checked only that often.
inline constexpr std::size_t most_words_of_four = 20;

/// A shorter stream is padded with zeros, so that a few bytes cannot make a loader allocate much.
constexpr std::size_t fewest_coded_words(std::size_t registers) { return registers / 64; }

/// The register that has this highest rank, and the low `coded_flags` bits of `flags` below it.
template <class Family>
ROUGHLY_INLINE typename Family::Register register_with(std::uint64_t rank, std::uint64_t flags) {
  constexpr int uncoded = Family::flag_bits - coded_flags;
  constexpr std::uint64_t all_seen = (std::uint64_t{1} << uncoded) - 1;
  const std::uint64_t below_rank_1 = Family::flag_bits + 1 - min_of(rank, Family::flag_bits + 1);
  return narrow_cast<typename Family::Register>((rank << Family::flag_bits) |
                                                ((flags & ((1U << coded_flags) - 1)) << uncoded) |
                                                (all_seen >> below_rank_1 << below_rank_1));
}

template <class Family>
class RegisterEncoder {
 public:
  using Register = typename Family::Register;

  explicit RegisterEncoder(const RegisterModel<Family>& model)
      : lowest_head_group_(narrow_cast<std::size_t>(model.lowest_head_group())) {
    const HeadSlots heads = model.head_slots();
    std::transform(heads.begin(), heads.end(), heads_.begin(), Head::of);
    int group = model.lowest_head_group() - coded_groups;
    for (auto& table : groups_) {
      const GroupSlots slots = model.group_slots(group++);
      std::transform(slots.begin(), slots.end(), table.begin(), Group::of);
    }
  }

  /// Fills the end of `room`, and returns the first word that it used, or null if the room is too small.
  ROUGHLY_OUTLINE const rans::Word* encode(std::span<const Register> registers, std::span<rans::Word> room,
                                           CoderStates& final_states) const {
    CoderStates states{rans::lowest_state, rans::lowest_state, rans::lowest_state, rans::lowest_state};
    rans::Word* stream = room.data() + room.size();
    const rans::Word* const limit = room.data() + most_words_of_four;
    for (const Register* next = registers.data() + registers.size(); next != registers.data();) {
      if (stream < limit) {
        return nullptr;
      }
      if constexpr (Family::flag_bits == 0) {
        // GCC would not unroll a loop here, and would then keep the states in memory.
        next -= 4;
        put_head_or_escape(next[3], next[3], states[3], stream);
        put_head_or_escape(next[2], next[2], states[2], stream);
        put_head_or_escape(next[1], next[1], states[1], stream);
        put_head_or_escape(next[0], next[0], states[0], stream);
      } else {
        put_with_flags(*--next, states, stream);
      }
    }
    final_states = {states[0], states[1], states[2], states[3]};
    return stream;
  }

 private:
  using Head = rans::Encoding<head_bits>;
  using Group = rans::Encoding<group_bits>;

  ROUGHLY_INLINE static void put_head(const Head& head, std::uint64_t& state, rans::Word*& stream) {
    rans::make_room(state, head.count << (rans::step_bits - head_bits), stream);
    head.put(state);
  }

  ROUGHLY_INLINE void put_head_or_escape(std::size_t head, Register value, std::uint64_t& state,
                                         rans::Word*& stream) const {
    if (head != escape_head && heads_[head].count != 0) [[likely]] {
      put_head(heads_[head], state, stream);
      return;
    }
    if constexpr (sizeof(Register) > sizeof(rans::Word)) {
      *--stream = narrow_cast<rans::Word>(value >> rans::word_bits);
    }
    *--stream = narrow_cast<rans::Word>(value);
    put_head(heads_[escape_head], state, stream);
  }

  ROUGHLY_INLINE static void put_pair(const Group& higher, const Group& lower, std::uint64_t& state,
                                      rans::Word*& stream) {
    rans::make_room(state, higher.count * lower.count, stream);
    lower.put(state);
    higher.put(state);
  }

  ROUGHLY_INLINE void put_with_flags(Register value, CoderStates& states, rans::Word*& stream) const {
    const auto rank = narrow_cast<std::size_t>(value >> Family::flag_bits);
    const auto flags =
        narrow_cast<std::size_t>((value & Family::flag_mask) >> (Family::flag_bits - coded_flags));
    const std::size_t row = ((rank - 1) / 4) - lowest_head_group_;
    if (row < 16 && (Family::flag_bits == coded_flags || value == register_with<Family>(rank, flags)))
        [[likely]] {
      // This puts each group in four bits of its own. The lowest has `unknown` ranks that have no flag.
      const std::size_t unknown = (rank - 1) % 4;
      const std::size_t seen = (flags | (1U << coded_flags)) << unknown;
      const Head& head = heads_[(16 * row) + (seen >> coded_flags)];
      if (head.count != 0) [[likely]] {
        const auto* tables = in_register(&groups_[row]);
        const auto group = [&](std::size_t i) ROUGHLY_KERNEL -> const Group& {
          // Moving the bits straight to their place in a byte offset spares compilers a second shift.
          static_assert(sizeof(Group) == 32);
          const std::size_t offset = ((seen << 5) >> (4 * i)) & (15 << 5);
          return *reinterpret_cast<const Group*>(reinterpret_cast<const std::byte*>(&tables[i][16]) + offset);
        };
        put_pair(group(1), tables[0][(16 + (seen & 15)) >> unknown], states[3], stream);
        put_pair(group(3), group(2), states[2], stream);
        put_pair(group(5), group(4), states[1], stream);
        put_head(head, states[0], stream);
        return;
      }
    }
    put_head_or_escape(value == 0 ? 0 : escape_head, value, states[0], stream);
  }

  std::size_t lowest_head_group_;
  std::array<Head, 256> heads_;
  std::array<std::array<Group, 32>, Family::flag_bits == 0 ? 0 : group_tables> groups_;
};

template <class Family>
class RegisterDecoder {
 public:
  using Register = typename Family::Register;

  explicit RegisterDecoder(const RegisterModel<Family>& model)
      : lowest_head_group_(narrow_cast<std::size_t>(model.lowest_head_group())), heads_(model.head_slots()) {
    list_owners(heads_, head_at_);
    int group = model.lowest_head_group() - coded_groups;
    for (GroupTable& table : groups_) {
      table.slots = model.group_slots(group++);
      list_owners(std::span(table.slots).last(16), table.value_at);
    }
  }

  /// Returns the number of words that it used, or more than there are if the stream is damaged. It may read
  /// `most_words_of_four` words past their end. The caller checks the values.
  ROUGHLY_OUTLINE std::size_t decode(const CoderStates& first_states, std::span<const rans::Word> words,
                                     std::span<Register> registers) const {
    CoderStates states{first_states[0], first_states[1], first_states[2], first_states[3]};
    const rans::Word* stream = words.data();
    const rans::Word* const end = words.data() + words.size();
    for (Register* next = registers.data(); next != registers.data() + registers.size() && stream <= end;) {
      if constexpr (Family::flag_bits == 0) {
        // GCC would not unroll a loop here, and would then keep the states in memory.
        *next++ = take_without_flags(states[0], stream);
        *next++ = take_without_flags(states[1], stream);
        *next++ = take_without_flags(states[2], stream);
        *next++ = take_without_flags(states[3], stream);
      } else {
        *next++ = take_with_flags(states, stream);
      }
    }
    const bool is_back_at_start = states[0] == rans::lowest_state && states[1] == rans::lowest_state &&
                                  states[2] == rans::lowest_state && states[3] == rans::lowest_state;
    return is_back_at_start ? narrow_cast<std::size_t>(stream - words.data()) : words.size() + 1;
  }

 private:
  struct GroupTable {
    GroupSlots slots;
    std::array<std::uint8_t, 1U << group_bits> value_at;
  };

  /// Notes for each slot the symbol that has it.
  static void list_owners(std::span<const rans::Slots> symbols, std::span<std::uint8_t> owners) {
    for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
      std::fill_n(owners.data() + symbols[symbol].first, symbols[symbol].count,
                  narrow_cast<std::uint8_t>(symbol));
    }
  }

  ROUGHLY_INLINE std::size_t take_head(std::uint64_t& state, const rans::Word*& stream) const {
    const std::size_t head = head_at_[rans::slot_of<head_bits>(state)];
    rans::take<head_bits>(state, heads_[head]);
    rans::refill(state, stream);
    return head;
  }

  ROUGHLY_INLINE static Register take_escaped(const rans::Word*& stream) {
    std::uint64_t value = *stream++;
    if constexpr (sizeof(Register) > sizeof(rans::Word)) {
      value |= std::uint64_t{*stream++} << rans::word_bits;
    }
    // A word that is too large for a register gives one that no key can, which the caller refuses.
    return narrow_cast<Register>(min_of<std::uint64_t>(value, largest<Register>));
  }

  ROUGHLY_INLINE Register take_without_flags(std::uint64_t& state, const rans::Word*& stream) const {
    const std::size_t head = take_head(state, stream);
    if (head == escape_head) [[unlikely]] {
      return take_escaped(stream);
    }
    return narrow_cast<Register>(head);
  }

  ROUGHLY_INLINE Register take_with_flags(CoderStates& states, const rans::Word*& stream) const {
    std::size_t seen = take_head(states[0], stream);
    if (seen % 16 == 0) [[unlikely]] {
      return seen == 0 ? 0 : take_escaped(stream);
    }
    static constexpr std::array<std::uint8_t, 16> highest_bit{0, 0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3};
    const std::size_t row = seen / 16;
    const std::size_t unknown = highest_bit[seen % 16];
    const GroupTable* tables = in_register(&groups_[row]);
    ROUGHLY_UNROLL
    for (std::size_t i = 0; i < coded_groups; ++i) {
      const GroupTable& table = tables[coded_groups - 1 - i];
      std::uint64_t& state = states[1 + (i / 2)];
      const std::size_t value = table.value_at[rans::slot_of<group_bits>(state)];
      rans::take<group_bits>(state, table.slots[(16 + value) >> (i == coded_groups - 1 ? unknown : 0)]);
      seen = (16 * seen) + value;
      if (i % 2 == 1) {
        rans::refill(state, stream);
      }
    }
    return register_with<Family>((4 * (lowest_head_group_ + row)) + unknown + 1, seen >> unknown);
  }

  std::size_t lowest_head_group_;
  HeadSlots heads_;
  std::array<std::uint8_t, 1U << head_bits> head_at_;
  std::array<GroupTable, Family::flag_bits == 0 ? 0 : group_tables> groups_;
};

/// Calls `start()` and writes the coded registers, if they are smaller than plain ones. Returns whether so.
template <class Family, class Start>
bool write_coded_registers(Writer& out, std::span<const typename Family::Register> registers, Start start) {
  const std::size_t plain_bytes = registers.size() / 8 * Family::saved_bits;
  Table<rans::Word, DefaultAllocator> buffer((plain_bytes / sizeof(rans::Word)) + most_words_of_four, {});
  const std::span<rans::Word> room = buffer.overwritable();
  const int load = RegisterModel<Family>::load_of(registers);
  CoderStates states{};
  const rans::Word* first = RegisterEncoder(RegisterModel<Family>(load)).encode(registers, room, states);
  if (first == nullptr) {
    return false;
  }
  const auto words = room.subspan(narrow_cast<std::size_t>(first - room.data()));
  const std::size_t count = max_of(words.size(), fewest_coded_words(registers.size()));
  constexpr std::size_t preamble = sizeof(std::uint16_t) + (4 * saved_state_bytes) + sizeof(std::uint32_t);
  if (preamble + (count * sizeof(rans::Word)) >= plain_bytes) {
    return false;
  }
  start();
  out.write(narrow_cast<std::uint16_t>(load));
  for (const std::uint64_t state : states) {
    for (int byte = 0; byte < saved_state_bytes; ++byte) {
      out.write(narrow_cast<std::uint8_t>(state >> (8 * byte)));
    }
  }
  out.write(narrow_cast<std::uint32_t>(count));
  out.write_array<rans::Word>(words);
  out.write_repeated(std::byte{0}, (count - words.size()) * sizeof(rans::Word));
  return true;
}

/// What `write_coded_registers` wrote. It is read whole before any memory is given to the registers.
template <class Family, class Allocator>
class CodedRegisters {
 public:
  CodedRegisters(Reader& in, std::size_t registers, const Allocator& allocator)
      : load_(in.read<std::uint16_t>()),
        states_(read_states(in)),
        count_(read_count(in, registers)),
        words_(std::uint64_t{count_} + most_words_of_four, allocator) {
    if (in.require(load_ <= max_load, "the load, ", load_, ", is out of range")) {
      in.read_array(words_.writable().first(count_));
    }
  }

  /// The reader must have had no fault so far. The caller checks the values. It is kept out of line so that
  /// loading a plain counter needs no stack for the tables.
  ROUGHLY_OUTLINE void decode(Reader& in, std::span<typename Family::Register> registers) const {
    const std::span<const rans::Word> words = words_.cells().first(count_);
    const std::size_t used = RegisterDecoder(RegisterModel<Family>(load_)).decode(states_, words, registers);
    const auto is_zero = [](rans::Word word) { return word == 0; };
    in.require(count_ == max_of(used, fewest_coded_words(registers.size())) &&
                   std::all_of(words.data() + used, words.data() + count_, is_zero),
               "the coded registers are damaged");
  }

 private:
  static CoderStates read_states(Reader& in) {
    CoderStates states{};
    for (std::uint64_t& state : states) {
      for (int byte = 0; byte < saved_state_bytes; ++byte) {
        state |= std::uint64_t{in.read<std::uint8_t>()} << (8 * byte);
      }
      in.require(state >= rans::lowest_state && state >> rans::state_bits == 0,
                 "a state of the coder is out of range");
    }
    return states;
  }

  static std::size_t read_count(Reader& in, std::size_t registers) {
    const auto count = in.read<std::uint32_t>();
    in.require(count >= fewest_coded_words(registers) && count <= registers * Family::saved_bits / 32, count,
               " words cannot be the code of ", registers, " registers");
    return in.require_items(count, sizeof(rans::Word)) ? count : 0;
  }

  int load_;
  CoderStates states_;
  std::size_t count_;
  Table<rans::Word, Allocator> words_;  ///< Zeros follow the `count_` words, for the decoder to overrun.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct
