#pragma once
// The base of every structure that hashes keys. It keeps the hasher and the seed beside a state that sees
// only hashes. It does nothing that changes the state, so it also serves a filter that can only be queried.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "roughly/core/access.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/keys/key_hasher.hpp"
#include "roughly/core/keys/random_seed.hpp"
#include "roughly/core/keys/wrong_keys.hpp"
#include "roughly/core/saved_value.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {
namespace detail {

/// A state that can say, in words, why it cannot be combined with another. The words are empty if it can.
template <class State>
concept ComparableState = requires(const State& state) {
  { state.mismatch(state) } -> std::same_as<std::string>;
};

template <OwningState State>
using AllocatorOfState = decltype(std::declval<const State&>().allocator());

/// The reader of keys of a sketch that has this hasher and state.
template <class Key, class H, class State>
using KeyHasherFor = KeyHasher<Key, HasherInUse<Key, H, State>>;

/// A state together with its hasher, which is what a sketch of keys saves.
template <class Key, class H, SavedState State>
struct KeyedState {
  static constexpr std::string_view kind = State::kind;

  State state;  ///< It comes first, so that an assignment that fails in it has changed nothing.
  KeyHasherFor<Key, H, State> hasher;

  [[nodiscard]] std::size_t heap_bytes() const noexcept { return state.heap_bytes(); }

  [[nodiscard]] auto allocator() const
    requires OwningState<State>
  {
    return state.allocator();
  }

  bool operator==(const KeyedState& other) const {
    return hasher.matches(other.hasher) && state == other.state;
  }

  void write_to(Writer& out) const {
    hasher.write_to(out);
    state.write_to(out);
  }

  /// A state is read with `read_from(in, allocator)`. One that keeps keys takes the KeyHasher as well.
  template <OwningState Same = State>
  static Result<KeyedState> read_from(Reader& in, H given = H(),
                                      const AllocatorOfState<Same>& allocator = AllocatorOfState<Same>()) {
    const auto hasher = KeyHasherFor<Key, H, State>::read_from(in, std::move(given));
    auto state = [&] {
      if constexpr (ReadableWith<State, AllocatorOfState<Same>, KeyHasherFor<Key, H, State>>) {
        return State::read_from(in, allocator, hasher);
      } else {
        return State::read_from(in, allocator);
      }
    }();
    if (!in.ok()) {
      return in.error();
    }
    return KeyedState{std::move(state).value(), hasher};
  }

  template <OwningState Same = State>
  static Result<KeyedState> read_from(Reader& in, const AllocatorOfState<Same>& allocator) {
    return read_from(in, H(), allocator);
  }
};

}  // namespace detail

/// What every structure of keys has: a hasher and a seed.
template <class Derived, class Key, Hasher<Key> H, detail::SavedState State>
class KeyedSketch : public SavedValue<Derived, detail::KeyedState<Key, H, State>> {
  using Base = SavedValue<Derived, detail::KeyedState<Key, H, State>>;

 public:
  using key_type = Key;   ///< The type that every key is taken as.
  using hasher_type = H;  ///< The type of the hasher.

  using Base::Base;

  /// Wraps a state and its hasher, which only the library can make.
  template <std::same_as<State> ExactlyState>
  KeyedSketch(ExactlyState state, const detail::KeyHasherFor<Key, H, State>& hasher)
      : Base(detail::KeyedState<Key, H, State>{std::move(state), hasher}) {}

  /// The hasher that it was given.
  [[nodiscard]] const H& hasher() const noexcept { return key_hasher().hasher(); }

  /// The seed that it was given.
  [[nodiscard]] std::uint64_t seed() const noexcept { return key_hasher().seed(); }

  /// The key's hash. `Prehashed{hash}` stands in for the key in every sketch with this hasher and seed. Like
  /// every call that takes a key, it throws InvalidValue for a number that `key_type` would change.
  template <detail::KeyFor<Key, H> K = Key>
  [[nodiscard]] std::uint64_t hash(const K& key) const {
    return key_hasher().prehasher()(key);
  }

  /// Writes `hash` of each key to `hashes`, a range of Prehashed or of std::uint64_t. Every batch call takes
  /// the first kind as it is, and the second as a PrehashedColumn. Throws std::invalid_argument if `hashes`
  /// is too short.
  template <detail::KeysFor<Key, H> Keys = std::initializer_list<Key>, detail::HashRange Hashes>
  void hash_many(Keys&& keys, Hashes&& hashes) const {
    detail::hash_all(key_hasher(), keys, hashes);
  }

  ROUGHLY_EXPLAIN_WRONG_KEY(hash);
  ROUGHLY_EXPLAIN_WRONG_KEYS(hash_many);

 protected:
  /// The part that is particular to the structure.
  ROUGHLY_INLINE State& state() noexcept { return this->saved_state().state; }
  /// The part that is particular to the structure.
  [[nodiscard]] ROUGHLY_INLINE const State& state() const noexcept { return this->saved_state().state; }

  /// The reader of keys, which the functions in core/batch take. Calling it gives a key's hash, always
  /// inline.
  [[nodiscard]] ROUGHLY_INLINE const detail::KeyHasherFor<Key, H, State>& key_hasher() const noexcept {
    return this->saved_state().hasher;
  }

  /// Whether the two have the same size, seed and hasher.
  [[nodiscard]] bool is_compatible(const KeyedSketch& other) const
    requires detail::ComparableState<State>
  {
    return key_hasher().matches(other.key_hasher()) && state().mismatch(other.state()).empty();
  }

  /// Throws IncompatibleSketch unless `is_compatible`. `action` is a verb for the message, such as "merge".
  void require_compatible(const char* action, const KeyedSketch& other) const
    requires detail::ComparableState<State>
  {
    if (!is_compatible(other)) [[unlikely]] {
      detail::fail<IncompatibleSketch>("cannot ", action, " two of ", State::kind, ": ", mismatch(other),
                                       ", and must be the same");
    }
  }

 private:
  friend detail::Access;

  [[nodiscard]] ROUGHLY_COLD std::string mismatch(const KeyedSketch& other) const {
    const std::string reason = key_hasher().mismatch(other.key_hasher());
    return reason.empty() ? state().mismatch(other.state()) : reason;
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
