#pragma once
// The way from a key to its 64-bit hash: a hasher, a seed, and the remixing that a weak hasher needs.
//
// Hashing has two steps. The first gives a word: an integer key itself, or else the hasher's result. The
// second, which a good hasher's result does not need, is `mix(word ^ seed)`. They are apart so that a batch
// can leave the second to its vector code.
//
// FastHash is a weak hasher to most states, and even its Prehashed values are mixed. For a state that takes
// it as it is, the word is the key and the second step is `fast_mix`.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "roughly/core/base/errors.hpp"
#include "roughly/core/concepts.hpp"
#include "roughly/core/keys/fast_hash.hpp"
#include "roughly/core/keys/finish.hpp"
#include "roughly/core/keys/hash.hpp"
#include "roughly/core/keys/key_arguments.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The seed that `mix_seed` turns into this word. Each line undoes a step of `mix`, the last one first.
constexpr std::uint64_t unmix_seed(std::uint64_t word) {
  word = (word ^ (word >> 31) ^ (word >> 62)) * 0x3196'42b2'd24d'8ec3;
  word = (word ^ (word >> 27) ^ (word >> 54)) * 0x96de'1b17'3f11'9089;
  return (word ^ (word >> 30) ^ (word >> 60)) - golden_step;
}

template <class Key, Hasher<Key> H>
class KeyHasher {
  static constexpr bool is_fast = std::same_as<H, UnmixedFastHash<Key>>;
  static constexpr bool is_remixed = std::same_as<H, FastHash<Key>>;

 public:
  /// The key's family if the hasher is the library's own, and else `none`. A hasher that derives from Hash
  /// does not count, because it may hide the base's operator().
  static constexpr Family family = IsDefaultHasher<H, Key> || is_fast ? family_of<Key>() : Family::none;

  KeyHasher(H hasher, std::uint64_t seed) : mixed_seed_(mix_seed(seed)), hasher_(std::move(hasher)) {
    if constexpr (IsDefaultHasher<H, Key>) {
      require_hashable<Key>();
    } else if constexpr (is_fast || is_remixed) {
      require_integer_key<Key>();
    }
  }

  // There are no moves, so a sketch that is moved from keeps its hasher, and still works.
  KeyHasher(const KeyHasher&) = default;
  KeyHasher& operator=(const KeyHasher&) = default;
  ~KeyHasher() = default;

  [[nodiscard]] const H& hasher() const noexcept { return hasher_; }
  [[nodiscard]] std::uint64_t seed() const noexcept { return unmix_seed(mixed_seed_); }
  [[nodiscard]] std::uint64_t mixed_seed() const noexcept { return mixed_seed_; }

  /// The key's hash. `index` is its place in a batch, for the error if it does not fit `Key`.
  template <KeyFor<Key, H> Argument>
  ROUGHLY_INLINE std::uint64_t operator()(const Argument& key, std::size_t index = 0) const {
    const std::uint64_t word = word_for(key, index);
    if constexpr (is_fast) {
      return std::same_as<Argument, Prehashed> ? word : fast_mix(word, mixed_seed_);
    } else if constexpr (always_mixes<Argument>()) {
      return mix<std::uint64_t>(word ^ mixed_seed_);
    } else {
      if (finish<Argument>() == Finish::mix) [[unlikely]] {
        return mix_out_of_line(word ^ mixed_seed_);
      }
      return word;
    }
  }

  /// The first step of hashing.
  template <KeyFor<Key, H> Argument>
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t word_for(const Argument& argument, std::size_t index = 0) const {
    if constexpr (std::same_as<Argument, Prehashed>) {
      return argument.value;
    } else {
      const auto to_word = [&](const auto& key) ROUGHLY_KERNEL -> std::uint64_t {
        if constexpr (family == Family::wide) {
          return folded_word_of(key, mixed_seed_);
        } else if constexpr (keys_are_words) {
          return word_of(key);
        } else {
          return narrow_cast<std::uint64_t>(this->call_hasher(key));
        }
      };
      return with_key<Key, H>(argument, to_word, index);
    }
  }

  /// Which second step follows. A good hasher's result is mixed only to bring in a seed that the hasher
  /// does not take.
  template <class Argument>
  [[nodiscard]] ROUGHLY_INLINE Finish finish() const {
    constexpr bool is_key = !std::same_as<Argument, Prehashed>;
    if constexpr (is_fast) {
      return is_key ? Finish::fast_mix : Finish::none;
    } else {
      const bool lacks_seed = is_key && !SeededHasher<H, Key> && mixed_seed_ != mix_seed(default_seed);
      return always_mixes<Argument>() || lacks_seed ? Finish::mix : Finish::none;
    }
  }

  /// The reader whose hashes stand for their keys as Prehashed values. With FastHash it is not this one.
  [[nodiscard]] ROUGHLY_INLINE decltype(auto) prehasher() const {
    if constexpr (is_remixed) {
      return KeyHasher<Key, UnmixedFastHash<Key>>(hasher_, seed());
    } else {
      return *this;
    }
  }

  /// Whether the two give the same hashes.
  [[nodiscard]] bool matches(const KeyHasher& other) const {
    return mixed_seed_ == other.mixed_seed_ && fingerprint() == other.fingerprint() &&
           has_state_of(other.hasher_);
  }

  /// What tells this from another, in words. It is empty if the two give the same hashes.
  [[nodiscard]] std::string mismatch(const KeyHasher& other) const {
    if (mixed_seed_ != other.mixed_seed_) {
      return text("their seeds are ", seed(), " and ", other.seed());
    }
    if (fingerprint() != other.fingerprint()) {
      return text("their hashers' fingerprints are ", fingerprint(), " and ", other.fingerprint());
    }
    return has_state_of(other.hasher_) ? "" : "their hashers are not equal";
  }

  void write_to(Writer& out) const {
    static_cast<void>(hasher_id<H>());
    constexpr bool can_be_checked = IdentifiableHasher<H>;
    static_assert(
        can_be_checked,
        "this hasher has state, and a loader must be able to refuse one whose state differs: give it "
        "`std::uint64_t fingerprint() const`, which returns a digest of that state");
    if constexpr (is_fast || is_remixed || (IsDefaultHasher<H, Key> && !is_shape_of_version_1<Key>)) {
      out.require_version(2);
    }
    out.write(seed());
    out.write(fingerprint());
  }

  /// A hasher without a fingerprint is taken on trust, whether or not it has state: there are saved sketches
  /// that were made with such a one.
  static KeyHasher read_from(Reader& in, H hasher) {
    static_cast<void>(hasher_id<H>());
    KeyHasher keys(std::move(hasher), in.read<std::uint64_t>());
    const auto saved = in.read<std::uint64_t>();
    in.require(saved == keys.fingerprint(), "the sketch was made with a hasher of fingerprint ", saved,
               ", not ", keys.fingerprint());
    return keys;
  }

 private:
  static constexpr bool keys_are_words =
      family == Family::integer || family == Family::real || family == Family::wide;

  [[nodiscard]] std::uint64_t fingerprint() const {
    if constexpr (FingerprintedHasher<H>) {
      return narrow_cast<std::uint64_t>(hasher_.fingerprint());
    } else {
      return 0;
    }
  }

  /// Compares what the fingerprints have not. Where nothing better is offered, equal bytes show equal state.
  [[nodiscard]] bool has_state_of([[maybe_unused]] const H& other) const {
    if constexpr (std::equality_comparable<H>) {
      return hasher_ == other;
    } else if constexpr (IdentifiableHasher<H>) {
      return true;
    } else {
      constexpr bool has_plain_bytes = std::has_unique_object_representations_v<H>;
      static_assert(
          has_plain_bytes,
          "this hasher has state, and sketches that are merged or compared must agree in it: give it "
          "`operator==` or `std::uint64_t fingerprint() const`");
      return std::memcmp(&hasher_, &other, sizeof(H)) == 0;
    }
  }

  template <class Argument>
  ROUGHLY_INLINE auto call_hasher(const Argument& key) const {
    if constexpr (IsDefaultHasher<H, Key> && family == Family::bytes) {
      return hash_bytes(bytes_of(key), mixed_seed_);
    } else if constexpr (IsDefaultHasher<H, Key>) {
      return hash_key(key, mixed_seed_);
    } else if constexpr (SeededHasher<H, Argument>) {
      return hasher_(key, mixed_seed_);
    } else {
      return hasher_(key);
    }
  }

  template <class Argument>
  static constexpr bool always_mixes() {
    using Result = decltype(std::declval<const KeyHasher&>().call_hasher(std::declval<const Key&>()));
    constexpr bool avalanches = requires { requires H::is_avalanching::value; };
    return is_remixed || (!std::same_as<Argument, Prehashed> &&
                          (keys_are_words || !avalanches || sizeof(Result) < sizeof(std::uint64_t)));
  }

  /// If this were inlined, GCC would make the usual path jump over it.
  ROUGHLY_COLD static std::uint64_t mix_out_of_line(std::uint64_t word) { return mix(word); }

  std::uint64_t mixed_seed_;  ///< The seed itself is worked out from this, which keeps small sketches small.
  ROUGHLY_NO_UNIQUE_ADDRESS H hasher_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
