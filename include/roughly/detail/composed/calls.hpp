#pragma once
// The four inserting calls, as objects. Sharded and SlidingWindow hand one to a shard or a pane with the
// user's arguments as they came, so that the sketch alone decides what it takes, converts, refuses and
// returns.

#include <concepts>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "roughly/core/base/arguments.hpp"
#include "roughly/core/base/platform.hpp"
#include "roughly/detail/composed/traits.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

template <class Key, Hasher<Key> H, class Allocator>
class MinHash;

}  // namespace roughly::inline ROUGHLY_NAMESPACE

namespace roughly::inline ROUGHLY_NAMESPACE::detail::composed {

struct Insert {
  template <class Sketch, class... Args>
  ROUGHLY_INLINE auto operator()(Sketch& sketch, const Args&... args) const
      -> decltype(sketch.insert(args...)) {
    return sketch.insert(args...);
  }
};

struct TryInsert {
  template <class Sketch, class... Args>
  ROUGHLY_INLINE auto operator()(Sketch& sketch, const Args&... args) const
      -> decltype(sketch.try_insert(args...)) {
    return sketch.try_insert(args...);
  }
};

struct InsertMany {
  template <class Sketch, class... Args>
  auto operator()(Sketch& sketch, Args&... args) const -> decltype(sketch.insert_many(args...)) {
    return sketch.insert_many(args...);
  }
};

struct TryInsertMany {
  template <class Sketch, class... Args>
  auto operator()(Sketch& sketch, Args&... args) const -> decltype(sketch.try_insert_many(args...)) {
    return sketch.try_insert_many(args...);
  }
};

/// The sketch has this call, for these arguments.
template <class Sketch, class Call, class... Args>
concept Takes = requires(Sketch& sketch, Args&... args) { Call{}(sketch, args...); };

/// Stands for the item of a user's sketch that names none.
struct UnknownItem {};

template <class Sketch>
constexpr auto item_identity() {
  if constexpr (Composed<Sketch>) {
    return item_identity<typename Sketch::sketch_type>();
  } else if constexpr (requires { typename Sketch::id_type; }) {
    return std::type_identity<typename Sketch::id_type>();
  } else if constexpr (requires { typename Sketch::key_type; }) {
    return std::type_identity<typename Sketch::key_type>();
  } else if constexpr (requires { typename Sketch::value_type; }) {
    return std::type_identity<typename Sketch::value_type>();
  } else {
    return std::type_identity<UnknownItem>();
  }
}

/// The type that a first argument in braces stands for, as in `insert({1, 2})` for a key that is a pair.
template <class Sketch>
using ItemOf = typename decltype(item_identity<Sketch>())::type;

/// The type that a batch in braces stands for.
template <class Sketch>
using ListOf = std::initializer_list<ItemOf<Sketch>>;

template <class Sketch>
constexpr auto second_identity() {
  if constexpr (Composed<Sketch>) {
    return second_identity<typename Sketch::sketch_type>();
  } else if constexpr (IndexOfIds<Sketch>) {
    return std::type_identity<
        MinHash<typename Sketch::key_type, typename Sketch::hasher_type, DefaultAllocator>>();
  } else if constexpr (requires(const Sketch& sketch) {
                         { sketch.total() } -> std::floating_point;
                       }) {
    return std::type_identity<double>();
  } else {
    return std::type_identity<Weight>();
  }
}

/// The type that a batch's second list in braces stands for: an index's sets, or else the weights.
template <class Sketch>
using SecondListOf = std::initializer_list<typename decltype(second_identity<Sketch>())::type>;

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::composed
