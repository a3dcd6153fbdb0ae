#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "harness/input.hpp"
#include "harness/lazy.hpp"
#include "harness/random.hpp"

namespace bench {

/// An endless supply of distinct keys.
template <class Key>
struct KeyKind {
  const char* name;
  Key (*at)(std::uint64_t index);
};

/// The shuffled words of /usr/share/dict/american-english-insane, then the same with numbers appended.
std::string word(std::uint64_t index);

/// 60 to 120 bytes, with long shared prefixes.
std::string url(std::uint64_t index);

inline constexpr KeyKind<std::uint64_t> random_integers{"random", scramble};
inline constexpr KeyKind<std::uint64_t> sequential_integers{"sequential",
                                                            [](std::uint64_t index) { return index; }};
inline constexpr KeyKind<std::string> words{"words", word};
inline constexpr KeyKind<std::string> urls{"URLs", url};

template <class Key>
struct Keys : Input<Key> {
  /// What queries ask for.
  Lazy<std::vector<Key>> probes;
  /// Keys that are in no window.
  Lazy<std::vector<Key>> absent;
  /// How many different keys a window has.
  Lazy<std::size_t> distinct;
};

/// The order in which a stream draws from its keys.
enum class Shape : std::uint8_t {
  zipf_0_8,
  zipf_1_1,
  uniform,
  sorted,        ///< Zipf 0.8, with each key's repeats together
  few_distinct,  ///< uniform over 20 keys
  drifting,      ///< Zipf 0.8 over keys that change ten times
  late_risers,   ///< Zipf 0.8, where half of the 100 heaviest keys first appear in the last fifth
};

std::string name_of(Shape shape);

/// The indices of a stream's keys, each below `stream_universe`.
std::vector<std::uint32_t> draw_indices(Shape shape, std::size_t length, std::uint64_t seed);

inline constexpr std::size_t stream_universe = 1'000'000;

template <class Key>
Lazy<std::vector<Key>> consecutive_keys(KeyKind<Key> kind, std::size_t first, std::size_t count) {
  return Lazy<std::vector<Key>>(
      [=] { return generate(count, [&](std::size_t index) { return kind.at(first + index); }); });
}

/// `count` distinct keys. Half of the probes are hits, in random order.
template <class Key>
Keys<Key> distinct_keys(KeyKind<Key> kind, std::size_t count) {
  // The most probes touch more cache lines than the last level holds.
  const std::size_t probe_count = std::clamp<std::size_t>(count, 250'000, 2'000'000);
  const Lazy<std::vector<Key>> probes([=] {
    Random random(count);
    return generate(probe_count, [&](std::size_t /*index*/) { return kind.at(random.below(2 * count)); });
  });
  const std::size_t pooled = pool_size(count);
  return {{std::string(kind.name) + " " + short_count(count), count, consecutive_keys(kind, 0, pooled)},
          probes,
          consecutive_keys(kind, pooled, 1'000'000),
          Lazy<std::size_t>([=] { return count; })};
}

/// A stream with repeats, which is also its own probes.
template <class Key>
Keys<Key> key_stream(KeyKind<Key> kind, Shape shape, std::size_t length = 1'000'000, std::uint64_t seed = 0) {
  const Lazy<std::vector<Key>> stream([=] {
    const std::vector<std::uint32_t> indices = draw_indices(shape, length, seed);
    const std::uint64_t first = seed * 2 * stream_universe;
    return generate(length, [&](std::size_t position) { return kind.at(first + indices[position]); });
  });
  const Lazy<std::size_t> distinct([=] { return std::unordered_set(stream->begin(), stream->end()).size(); });
  return {{std::string(kind.name) + " " + name_of(shape), length, stream},
          stream,
          consecutive_keys(kind, (seed * 2 + 1) * stream_universe, 10'000),
          distinct};
}

}  // namespace bench
