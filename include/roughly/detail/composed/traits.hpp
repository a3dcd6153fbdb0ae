#pragma once
// What Sharded and SlidingWindow need to know about the type that they hold, which is the library's or a
// user's.

#include <concepts>
#include <string_view>
#include <utility>

#include "roughly/core/concepts.hpp"
#include "roughly/core/saved_value.hpp"
#include "roughly/core/storage/table.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::composed {

template <class Derived, class State>
Derived* structure_of(const SavedValue<Derived, State>*);

/// One of the library's structures, whose state may be used directly. A user's class that derives from one
/// does not count, because it may have members of its own.
template <class Sketch>
concept LibrarySketch = requires(const Sketch* sketch) {
  { composed::structure_of(sketch) } -> std::same_as<Sketch*>;
};

template <class Sketch>
concept IndexOfIds = LibrarySketch<Sketch> && requires { typename Sketch::id_type; };

/// A SlidingWindow or a Sharded.
template <class Sketch>
concept Composed = requires { typename Sketch::sketch_type; };

/// A SlidingWindow, or a Sharded of one.
template <class Sketch>
concept Windowed = Composed<Sketch> && requires(Sketch& window) {
  window.advance(1);
  window.advance_to(window.period());
  window.has_period();
};

template <class Sketch>
concept Clearable = requires(Sketch& sketch) { sketch.clear(); };

template <class Sketch>
concept HasEmpty = requires(const Sketch& sketch) {
  { sketch.empty() } -> std::convertible_to<bool>;
};

template <class Sketch>
concept HasMemoryBytes = requires(const Sketch& sketch) { sketch.memory_bytes(); };

template <class Sketch>
concept Shrinkable = requires(Sketch& sketch) { sketch.shrink_to_fit(); };

template <class Sketch, class Key>
concept HashesOne = requires(const Sketch& sketch, const Key& key) { sketch.hash(key); };

template <class Sketch, class Keys, class Hashes>
concept HashesMany =
    requires(const Sketch& sketch, Keys& keys, Hashes& hashes) { sketch.hash_many(keys, hashes); };

template <class Sketch>
concept HasTryMerge = requires(Sketch& sketch, const Sketch& other) {
  { sketch.try_merge(other) } -> std::convertible_to<bool>;
};

/// Returns the sketch's allocator, or the default one if it has none.
template <class Sketch>
auto allocator_of(const Sketch& sketch) {
  if constexpr (requires { sketch.get_allocator(); }) {
    return sketch.get_allocator();
  } else {
    return DefaultAllocator();
  }
}

template <class Sketch>
using AllocatorOf = decltype(composed::allocator_of(std::declval<const Sketch&>()));

template <class Sketch>
struct HasherTypeOf {};

template <HasHasher Sketch>
struct HasherTypeOf<Sketch> {
  using hasher_type = typename Sketch::hasher_type;
};

/// Passes on the names of the key and the hasher, which the concepts and the envelope look for.
template <class Sketch>
struct KeyTypesOf : HasherTypeOf<Sketch> {};

template <class Sketch>
  requires requires { typename Sketch::key_type; }
struct KeyTypesOf<Sketch> : HasherTypeOf<Sketch> {
  using key_type = typename Sketch::key_type;
};

/// Returns the `kind` of a sketch, or nothing for one that cannot be saved.
template <class Sketch>
constexpr std::string_view kind_of() {
  if constexpr (HasCodec<Sketch>) {
    return Sketch::kind;
  } else {
    return {};
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::composed
