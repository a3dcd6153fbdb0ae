#pragma once
// A reader turns a user's items into what a state takes. It has two ways: `reader(item, index)` gives one
// result, and `for_each_batch(reader, items, consume)` gives many at a time.
//
// A KeyHasher is the reader of keys: it gives a hash, or a HashBatch. A NumberReader gives a number, or a
// span.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>

#include "roughly/core/batch/hash_batch.hpp"
#include "roughly/core/batch/prehashed_column.hpp"
#include "roughly/core/batch/ranges.hpp"
#include "roughly/core/batch/string_column.hpp"
#include "roughly/core/keys/key_hasher.hpp"
#include "roughly/core/xxh3/string_batch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The reader of a sketch of numbers, which rounds each one to `Value`.
template <class Value>
struct NumberReader {
  template <class Item>
  ROUGHLY_INLINE Value operator()(const Item& item, std::size_t /*index*/ = 0) const {
    return static_cast<Value>(item);
  }
};

/// Hands the numbers in order to `consume`, as spans, until it returns false.
template <class Value, std::ranges::input_range Items, class Consume>
ROUGHLY_OUTLINE void for_each_batch(NumberReader<Value>, Items& items, Consume consume) {
  for_each_array<Value>(items, consume);
}

/// A hasher of numbers that takes no seed may hash a whole array at once, with the same results.
template <class H, class Key>
concept ArrayHasher =
    std::is_arithmetic_v<Key> && !SeededHasher<H, Key> &&
    requires(const H& hasher, std::span<const Key> keys, std::uint64_t* out) { hasher.hash_many(keys, out); };

/// A hasher of strings may name a `StringBatch`, which does for it what Xxh3StringBatch does for Hash.
template <class H>
concept StringBatchHasher = requires { typename H::StringBatch; };

template <class H>
struct StringBatchOf : std::type_identity<Xxh3StringBatch<>> {};

template <StringBatchHasher H>
struct StringBatchOf<H> : std::type_identity<typename H::StringBatch> {};

/// Whether the bytes of an `Argument` are the word that is hashed for it, so that an array of them is a
/// batch.
template <class Key, class H, class Argument>
constexpr bool is_own_word() {
  constexpr Family family = KeyHasher<Key, H>::family;
  if constexpr (family == Family::integer) {
    return (std::is_integral_v<Argument> || std::same_as<Argument, Key>) && sizeof(Argument) == 8 &&
           sizeof(Key) == 8;
  } else if constexpr (family == Family::wide && Time<Key> && std::same_as<Argument, Key>) {
    using Ticks = typename Key::rep;
    return nanoseconds_in_tick<Key> == 1 && std::is_signed_v<Ticks> && sizeof(Ticks) == 8 && sizeof(Key) == 8;
  } else {
    return false;
  }
}

/// The pipeline drains after each batch, so batches are as long as the L1 cache allows.
inline constexpr std::size_t words_at_once = 2048;

/// Hashes strings that stay where they are, many at a time.
template <class Key, class H, StoredRange Keys, class ConsumeWords>
void hash_strings(const KeyHasher<Key, H>& hasher, Keys& keys, ConsumeWords consume_words) {
  using Strings = typename StringBatchOf<H>::type;
  alignas(cache_line) std::array<std::uint64_t, Strings::capacity> words;
  Strings strings;
  const auto flush = [&](std::size_t size) {
    strings.hash_into(words.data(), size, hasher.mixed_seed());
    return consume_words(words.data(), size);
  };
  if constexpr (is_string_column<std::remove_cv_t<Keys>> && !StringBatchHasher<H>) {
    for (std::size_t first = 0; first < keys.size(); first += Strings::capacity) {
      const auto part = keys.slice(first, min_of(keys.size() - first, Strings::capacity));
      strings.set_all(part);
      if (!flush(part.size())) {
        return;
      }
    }
  } else {
    fill_and_flush<Strings::capacity>(
        keys,
        [&](std::size_t place, const std::ranges::range_value_t<Keys>& key)
            ROUGHLY_KERNEL { strings.set(place, bytes_of(key)); },
        flush);
  }
}

/// Hashes numbers, or tuples of them, in vectors. Returns whether all were consumed.
template <class Key, class H, class Argument, class ConsumeWords>
bool hash_array(const KeyHasher<Key, H>& hasher, std::span<const Argument> rest, ConsumeWords consume_words) {
  alignas(cache_line) std::array<std::uint64_t, words_at_once> words;
  while (!rest.empty()) {
    const auto part = rest.first(min_of(rest.size(), words_at_once));
    if constexpr (ArrayHasher<H, Key>) {
      hasher.hasher().hash_many(part, words.data());
    } else {
      dispatch([hasher, part, out = words.data()](auto) ROUGHLY_KERNEL {
        generate_each(std::span(out, part.size()),
                      [&](std::size_t i) ROUGHLY_KERNEL { return hasher.word_for(part[i]); });
      });
    }
    rest = rest.subspan(part.size());
    if (!consume_words(words.data(), part.size())) {
      return false;
    }
  }
  return true;
}

/// Hands the keys' hashes in order to `consume`, each time as a HashBatch that is not empty, until it returns
/// false. If the hasher or the range throws, or a key does not fit, the keys before it are consumed first.
template <class Key, class H, KeysFor<Key, H> Keys, class Consume>
ROUGHLY_OUTLINE void for_each_batch(const KeyHasher<Key, H>& hasher, Keys& keys, Consume consume) {
  using Argument = std::ranges::range_value_t<Keys>;
  constexpr Family family = KeyHasher<Key, H>::family;
  constexpr bool is_array = std::ranges::contiguous_range<Keys> && std::ranges::sized_range<Keys>;
  constexpr bool needs_no_check = loss_of_conversion<Key, Argument>() == Loss::none;
  constexpr bool are_words = std::same_as<Argument, Prehashed> || is_own_word<Key, H, Argument>();
  constexpr bool are_strings =
      ByteArgument<Argument> && (family == Family::bytes || (ByteRange<Key> && StringBatchHasher<H>));

  std::size_t consumed = 0;
  const auto consume_words = [&](const void* words, std::size_t size) {
    HashBatch batch{.words = words,
                    .size = size,
                    .seed = hasher.mixed_seed(),
                    .finish = hasher.template finish<Argument>()};
    consumed += size;
    if constexpr (is_array && !are_words) {
      batch.prefetch_from(static_cast<const void*>(std::ranges::data(keys) + consumed));
    }
    return size == 0 || consume(batch);
  };

  if constexpr (OneOf<Keys, PrehashedColumn>) {
    consume_words(keys.hashes().data(), keys.size());
  } else if constexpr (is_array && are_words) {
    consume_words(std::ranges::data(keys), narrow_cast<std::size_t>(std::ranges::size(keys)));
  } else if constexpr (ChunkedRange<Keys> && are_words) {
    keys.for_each_chunk(
        [&](std::span<const std::uint64_t> words) { return consume_words(words.data(), words.size()); });
  } else if constexpr (are_strings && StoredRange<Keys>) {
    hash_strings(hasher, keys, consume_words);
  } else if constexpr (ArrayHasher<H, Key> && std::is_arithmetic_v<Argument> && needs_no_check) {
    for_each_array<Key>(keys,
                        [&](std::span<const Key> array) { return hash_array(hasher, array, consume_words); });
  } else if constexpr (is_array && family != Family::none && is_numeric<Key>() && is_numeric<Argument>() &&
                       needs_no_check) {
    hash_array(hasher, std::span<const Argument>(std::ranges::data(keys), std::ranges::size(keys)),
               consume_words);
  } else {
    alignas(cache_line) std::array<std::uint64_t, words_at_once> words;
    fill_and_flush<words_at_once>(
        keys,
        [&](std::size_t place, const Argument& key)
            ROUGHLY_KERNEL { words[place] = hasher.word_for(key, consumed + place); },
        [&](std::size_t size) { return consume_words(words.data(), size); });
  }
}

/// Hands all the items in order to `consume` until it returns false: one at a time if there are fewer than
/// `shortest`, and otherwise in batches.
template <class ItemReader, std::ranges::input_range Items, class Consume>
ROUGHLY_INLINE void read_all(const ItemReader& reader, Items& items, Consume consume,
                             std::size_t shortest = shortest_batch) {
  if (is_short(items, shortest)) {
    for_each_item(items, [&](const auto& item, std::size_t index)
                             ROUGHLY_KERNEL { return consume(reader(item, index)); });
  } else {
    for_each_batch(reader, items, consume);
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
