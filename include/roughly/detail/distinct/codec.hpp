#pragma once
// Saves and loads the state of a distinct counter, in any of its forms.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "roughly/core/base/errors.hpp"
#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/detail/distinct/coded_registers.hpp"
#include "roughly/detail/distinct/coded_tokens.hpp"
#include "roughly/detail/distinct/kernels.hpp"
#include "roughly/detail/distinct/packing.hpp"
#include "roughly/detail/distinct/registers.hpp"
#include "roughly/detail/distinct/tokens.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct {

enum class Form : std::uint8_t {
  tokens,
  registers,
  /// These are registers whose counter outgrew its tokens, and which do not show that themselves. Version 2.
  registers_with_floor,
  // These are the same three, entropy-coded. Version 2.
  coded_tokens,
  coded_registers,
  coded_registers_with_floor,
};

template <class State>
void write_counter(Writer& out, const State& state) {
  out.write(narrow_cast<std::uint8_t>(state.precision()));
  if (!state.dense()) {
    out.write(static_cast<std::uint8_t>(Form::tokens));
    out.write(narrow_cast<std::uint32_t>(state.token_count()));
    out.write_costly(state.token_count() * sizeof(Token),
                     [&] { out.write_array<Token>(state.sorted_tokens()); });
    return;
  }
  const bool needs_floor = state.needs_floor();
  if (needs_floor) {
    out.require_version(2);
  }
  out.write(static_cast<std::uint8_t>(needs_floor ? Form::registers_with_floor : Form::registers));
  write_registers(out, state.registers());
}

/// Writes the coded form, or the plain one if that is no larger.
template <class Family, class State>
void write_compact_counter(Writer& out, const State& state) {
  const auto start = [&](Form form) {
    out.require_version(2);
    out.write(narrow_cast<std::uint8_t>(state.precision()));
    out.write(static_cast<std::uint8_t>(form));
  };
  if (state.dense()) {
    const Form form = state.needs_floor() ? Form::coded_registers_with_floor : Form::coded_registers;
    if (write_coded_registers<Family>(out, state.registers(), [&] { start(form); })) {
      return;
    }
  } else {
    const std::vector<std::byte> coded =
        bytes_written_by([&](Writer& to) { write_coded_tokens(to, state.sorted_tokens()); });
    if (coded.size() < state.token_count() * sizeof(Token)) {
      start(Form::coded_tokens);
      out.write(narrow_cast<std::uint32_t>(state.token_count()));
      out.write_bytes(coded);
      return;
    }
  }
  write_counter(out, state);
}

/// Reads the number of tokens, and makes room for them if the bytes that remain can hold so many.
template <class State>
std::size_t read_token_count(Reader& in, State& state, std::uint64_t bits_each) {
  const auto count = in.read<std::uint32_t>();
  in.require(count <= state.max_tokens(), "there are ", count, " tokens, too many for precision ",
             state.precision());
  if (!in.require_items(count * bits_each / 8, 1)) {
    return 0;
  }
  state.reserve_tokens(count);
  return count;
}

/// Reads coded tokens into an empty state, a buffer at a time.
template <class State>
void decode_tokens(Reader& in, State& state) {
  std::array<Token, 256> buffer;
  std::size_t held = 0;
  read_coded_tokens(in, read_token_count(in, state, fewest_token_bits), [&](Token token) {
    buffer[held++] = token;
    if (held == buffer.size()) {
      state.insert(std::span<const Token>(buffer));
      held = 0;
    }
  });
  state.insert(std::span<const Token>(buffer.data(), held));
}

/// Reads ascending tokens into an empty state, a buffer at a time.
template <class State>
void read_tokens(Reader& in, State& state) {
  const std::size_t count = read_token_count(in, state, 8 * sizeof(Token));
  std::array<Token, 256> buffer;
  for (Token previous = 0; in.ok() && state.token_count() < count;) {
    const auto tokens = std::span(buffer).first(min_of(buffer.size(), count - state.token_count()));
    in.read_array(tokens);
    const bool ascend =
        tokens[0] > previous && std::adjacent_find(tokens.begin(), tokens.end(),
                                                   [](Token a, Token b) { return a >= b; }) == tokens.end();
    previous = tokens.back();
    if (in.require(ascend && is_token(tokens[0]) && is_token(previous),
                   "a token is impossible or out of order")) {
      state.append_tokens(tokens);
    }
  }
}

/// Unless the reader has a fault, gives an empty state the registers that `fill` sets, and checks them.
template <class Family, class State, class Fill>
void fill_registers(Reader& in, State& state, bool has_floor, Fill fill) {
  if (!in.ok()) {
    return;
  }
  state.load_registers(has_floor, [&](std::span<typename Family::Register> registers) {
    fill(registers);
    in.require(all_registers_valid<Family>(registers, state.precision()),
               "a register holds an impossible value");
    return in.require(has_seen_ranks<Family>(registers, 1), "all registers are empty");
  });
  in.require(!has_floor || state.needs_floor(), "the form has a floor, which these registers do not need");
}

template <class State, class Family, class Allocator>
Result<State> read_counter(Reader& in, const Allocator& allocator) {
  const int precision = in.read<std::uint8_t>();
  const auto form = static_cast<Form>(in.read<std::uint8_t>());
  in.require(precision >= min_precision && precision <= max_precision, "the precision, ", precision,
             ", is out of range");
  if (!in.require(form <= Form::coded_registers_with_floor, "the form, ", static_cast<int>(form),
                  ", is neither tokens nor registers")) {
    return in.error();
  }
  State state(precision, allocator);
  const bool has_floor = form == Form::registers_with_floor || form == Form::coded_registers_with_floor;
  const std::size_t count = std::size_t{1} << precision;
  if (form == Form::tokens) {
    read_tokens(in, state);
  } else if (form == Form::coded_tokens) {
    decode_tokens(in, state);
  } else if (form == Form::registers || form == Form::registers_with_floor) {
    in.require_items(count / 8 * Family::saved_bits, 1);
    fill_registers<Family>(in, state, has_floor, [&](auto registers) { read_registers(in, registers); });
  } else {
    const CodedRegisters<Family, Allocator> coded(in, count, allocator);
    fill_registers<Family>(in, state, has_floor, [&](auto registers) { coded.decode(in, registers); });
  }
  return state;
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::distinct
