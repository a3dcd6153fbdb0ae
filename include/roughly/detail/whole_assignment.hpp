#pragma once
// Assignment that is all or nothing, for a state that owns several allocations.
//
// Such a state has `allocator()`, `clear()`, a constructor from `(const State&, allocator)`, and a move
// constructor that does not throw. Allocators propagate as they do in the standard containers.

#include <memory>
#include <type_traits>
#include <utility>

namespace roughly::detail {

template <class Allocator>
inline constexpr bool moves_without_copying =
    std::disjunction_v<typename std::allocator_traits<Allocator>::propagate_on_container_move_assignment,
                       typename std::allocator_traits<Allocator>::is_always_equal>;

template <class Allocator>
Allocator allocator_for_copy(const Allocator& allocator) {
  return std::allocator_traits<Allocator>::select_on_container_copy_construction(allocator);
}

/// Unlike assignment, this also replaces an allocator that cannot be assigned.
template <class State>
void replace_whole(State& target, State& replacement) noexcept {
  std::destroy_at(&target);
  std::construct_at(&target, std::move(replacement));
}

template <class State>
void copy_whole(State& target, const State& source) {
  using Traits = std::allocator_traits<decltype(target.allocator())>;
  State copy(source,
             Traits::propagate_on_container_copy_assignment::value ? source.allocator() : target.allocator());
  replace_whole(target, copy);
}

template <class State>
void move_whole(State& target, State& source) {
  if (&target == &source) {
    return;
  }
  if constexpr (!moves_without_copying<decltype(target.allocator())>) {
    if (target.allocator() != source.allocator()) {
      State copy(source, target.allocator());
      replace_whole(target, copy);
      source.clear();
      return;
    }
  }
  replace_whole(target, source);
}

}  // namespace roughly::detail
