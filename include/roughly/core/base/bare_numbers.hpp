#pragma once
// The compiler's message for a constructor that is given numbers in place of options, as in
// `BloomFilter<int> filter(1000, 0.01)`. Without it, the compiler would list every constructor.

#include <cstdlib>
#include <type_traits>

#include "roughly/core/base/platform.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Does not compile, and shows the option that such a sketch is usually sized by.
template <class Sketch>
void refuse_bare_numbers() {
  constexpr bool has_options = !std::is_class_v<Sketch>;
  if constexpr (requires { typename Sketch::sketch_type; }) {
    static_assert(has_options,
                  "give an empty sketch first, and then the number of panes or shards: "
                  "(HyperLogLog<Key>({.precision = 14}), 60)");
  } else if constexpr (requires(typename Sketch::Options given) { given.initial_capacity; }) {
    static_assert(has_options,
                  "name the options, in braces: ({.initial_capacity = 1000, .false_positive_rate = 0.01})");
  } else if constexpr (requires(typename Sketch::Options given) {
                         given.capacity + given.false_positive_rate;
                       }) {
    static_assert(has_options,
                  "name the options, in braces: ({.capacity = 1000, .false_positive_rate = 0.01})");
  } else if constexpr (requires(typename Sketch::Options given) { given.precision; }) {
    static_assert(has_options, "name the options, in braces: ({.precision = 14}) or ({.error = 0.01})");
  } else if constexpr (requires(typename Sketch::Options given) { given.confidence; }) {
    static_assert(has_options,
                  "name the options, in braces: ({.error = 0.001, .confidence = 0.99}) or ({.width = 2048, "
                  ".depth = 5})");
  } else if constexpr (requires(typename Sketch::Options given) { given.compression; }) {
    static_assert(has_options, "name the options, in braces: ({.compression = 200})");
  } else if constexpr (requires(typename Sketch::Options given) { given.threshold; }) {
    static_assert(has_options, "name the options, in braces: ({.threshold = 0.8, .size = 128})");
  } else if constexpr (requires(typename Sketch::Options given) { given.k; }) {
    static_assert(has_options, "name the options, in braces: ({.k = 200})");
  } else if constexpr (requires(typename Sketch::Options given) { given.size; }) {
    static_assert(has_options, "name the options, in braces: ({.size = 256})");
  } else if constexpr (requires(typename Sketch::Options given) { given.error; }) {
    static_assert(has_options, "name the options, in braces: ({.error = 0.01})");
  } else if constexpr (requires(typename Sketch::Options given) { given.false_positive_rate; }) {
    static_assert(has_options,
                  "give the keys, and name the options in braces: (keys, {.false_positive_rate = 0.01})");
  } else {
    static_assert(has_options,
                  "this constructor takes no bare numbers: a view takes the bytes of a saved filter, and a "
                  "sketch takes named options in braces");
  }
}

/// A parameter that gives that message. An argument is converted in the caller's code, so GCC names the
/// caller's line, which it would not do for an error in the body of an inherited constructor.
template <class Sketch>
struct BareNumber {
  template <class Number>
    requires std::is_arithmetic_v<Number>
  BareNumber(Number) {
    refuse_bare_numbers<Sketch>();
  }

  /// Stands for a member of the sketch, in a constructor that no program can call.
  template <class Member>
  [[nodiscard]] Member never() const {
    std::abort();
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
