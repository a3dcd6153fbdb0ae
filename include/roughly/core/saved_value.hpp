#pragma once
// The base of every structure. It makes a saved value of a state, and does nothing that changes one.

#include <concepts>
#include <cstddef>
#include <string_view>
#include <utility>

#include "roughly/core/access.hpp"
#include "roughly/core/base/bare_numbers.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/base/printing.hpp"
#include "roughly/core/concepts.hpp"
#include "roughly/core/format/serialization.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {
namespace detail {

/// The part of a structure that is particular to it. It is a value whose assignment is all or nothing.
template <class State>
concept SavedState = requires(const State& state, Writer& out) {
  { State::kind } -> std::convertible_to<std::string_view>;
  { state.heap_bytes() } -> std::same_as<std::size_t>;
  { state == state } -> std::same_as<bool>;
  state.write_to(out);
};

/// A state that allocates its memory, as every one but a view's does. It is empty once it is moved from.
template <class State>
concept OwningState = SavedState<State> && requires(const State& state) { state.allocator(); };

}  // namespace detail

/// What every structure has: it can be compared, weighed, printed, written and read.
template <class Derived, detail::SavedState State>
class SavedValue {
 public:
  /// The structure's name in saved images and in errors.
  static constexpr std::string_view kind = State::kind;

  /// Wraps a state, which only the library's loaders can make.
  template <std::same_as<State> ExactlyState>
  explicit SavedValue(ExactlyState state) : state_(std::move(state)) {
    static_assert(detail::Printable<Derived>, "every structure must say what it prints as, in `print_to`");
  }

  /// Does not compile, and says why: options are given by name, as in `({.precision = 14})`.
  template <class... More>
  explicit SavedValue(detail::BareNumber<Derived> number, const More&...)
      : state_(number.template never<State>()) {}

  /// The allocator that its memory comes from.
  [[nodiscard]] auto get_allocator() const
    requires detail::OwningState<State>
  {
    return state_.allocator();
  }

  /// The size of the object and of all that it owns.
  [[nodiscard]] std::size_t memory_bytes() const noexcept { return sizeof(Derived) + state_.heap_bytes(); }

  /// Whether the two have the same size and contents, and the same seed and hasher if they hash keys.
  friend bool operator==(const Derived& a, const Derived& b) { return state_of(a) == state_of(b); }

  /// Writes the payload alone, with no envelope and no checksum. `serialize` adds those.
  void write_to(Writer& out) const { state_.write_to(out); }

  /// Reads what `write_to` wrote, and checks every invariant. `context` is a hasher, an allocator, or both in
  /// that order.
  template <class... Context>
    requires detail::ReadableWith<State, Context...>
  static Result<Derived> read_from(Reader& in, const Context&... context) {
    Result<State> state = State::read_from(in, context...);
    if (!in.ok()) {
      return in.error();
    }
    return Derived(std::move(state).value());
  }

 protected:
  /// All that the structure holds.
  State& saved_state() noexcept { return state_; }
  /// All that the structure holds.
  [[nodiscard]] const State& saved_state() const noexcept { return state_; }

 private:
  friend detail::Access;

  static const State& state_of(const SavedValue& value) { return value.state_; }

  State state_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
