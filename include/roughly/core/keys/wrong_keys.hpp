#pragma once
// Turns a call with the wrong type of key into one short compiler error that gives the fix.
//
// Beside the call stands a deleted overload that takes whatever the call does not. Unlike a static_assert,
// that leaves `requires { sketch.insert(x); }` false. A compiler that cannot attach a message to a deleted
// function still prints its signature, so the name of the return type gives the fix too.

#include "roughly/core/keys/key_arguments.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

// NOLINTBEGIN(readability-identifier-naming): these names are read as sentences, in compiler errors.
template <class Wanted>
struct pass_a_value_that_converts_without_loss_to;

template <class Wanted>
struct pass_a_range_of_values_that_convert_without_loss_to;
// NOLINTEND(readability-identifier-naming)

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)

// This ends the declaration of a deleted function. Clang takes the message before C++26 too, with a warning.
#if defined(__cpp_deleted_function) && defined(__clang__)
#define ROUGHLY_DELETE_SAYING(message)                                                                     \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc++26-extensions\"")              \
  delete(message) _Pragma("clang diagnostic pop")
#elif defined(__cpp_deleted_function)
#define ROUGHLY_DELETE_SAYING(message) delete(message)
#else
#define ROUGHLY_DELETE_SAYING(message) delete
#endif

// Each of these two goes in the public part of a class, and covers every overload of `call`. The last
// argument says whether the call takes a first argument of type `Given`, which for a range may be a reference.
#define ROUGHLY_EXPLAIN_WRONG_VALUE(call, Wanted, ...)                                                     \
  template <class Given, class... Rest> requires(!(__VA_ARGS__))                                           \
  detail::pass_a_value_that_converts_without_loss_to<Wanted> call(const Given&, Rest&&...) const =         \
      ROUGHLY_DELETE_SAYING("pass a value that converts without loss to the type that the sketch takes")

#define ROUGHLY_EXPLAIN_WRONG_VALUES(call, Wanted, ...)                                                    \
  template <class Given, class... Rest> requires(!(__VA_ARGS__))                                           \
  detail::pass_a_range_of_values_that_convert_without_loss_to<Wanted> call(Given&&, Rest&&...) const =     \
      ROUGHLY_DELETE_SAYING("pass a range of values that convert without loss to the type that the sketch takes")

// These are the same for a class with the parameters `Key` and `H`, whose calls take a KeyFor or KeysFor.
#define ROUGHLY_EXPLAIN_WRONG_KEY(call) ROUGHLY_EXPLAIN_WRONG_VALUE(call, Key, detail::KeyFor<Given, Key, H>)
#define ROUGHLY_EXPLAIN_WRONG_KEYS(call) ROUGHLY_EXPLAIN_WRONG_VALUES(call, Key, detail::KeysFor<Given, Key, H>)

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
