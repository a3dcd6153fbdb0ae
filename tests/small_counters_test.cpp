// The memory of distinct counters, theta sketches and TopKs that have seen few keys, beside a vector of the
// rows.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "roughly/hyperloglog.hpp"
#include "roughly/theta_sketch.hpp"
#include "roughly/top_k.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

using namespace roughly;
using namespace support;

namespace {

std::size_t bytes_lent = 0;

/// Counts its memory in `bytes_lent`. Like std::allocator, it takes no room in a sketch.
template <class T>
struct Counted {
  using value_type = T;

  Counted() = default;
  template <class Other>
  Counted(const Counted<Other>&) {}

  T* allocate(std::size_t count) {
    bytes_lent += count * sizeof(T);
    return std::allocator<T>().allocate(count);
  }

  void deallocate(T* memory, std::size_t count) {
    bytes_lent -= count * sizeof(T);
    std::allocator<T>().deallocate(memory, count);
  }

  bool operator==(const Counted&) const = default;
};

using Key = std::uint64_t;
using Hll = HyperLogLog<Key, Hash<Key>, Counted<std::byte>>;
using Top = TopK<Key, Hash<Key>, Counted<std::byte>>;
using Theta = ThetaSketch<Key, Hash<Key>, Counted<std::byte>>;

/// What a 64-bit std::vector of the rows takes when it has no spare capacity.
std::size_t exact_vector(std::size_t rows) { return 24 + (8 * rows); }

/// The same when push_back has grown it by doubling.
std::size_t grown_vector(std::size_t rows) { return exact_vector(std::bit_ceil(rows)); }

template <class Sketch>
Sketch filled_with(const std::vector<Key>& keys) {
  return laws::filled(Sketch(), keys);
}

/// Merges so many parts, each of which has every `parts`th key.
template <class Sketch>
Sketch merged_from(std::size_t parts, const std::vector<Key>& keys) {
  Sketch whole;
  for (std::size_t first = 0; first < parts; ++first) {
    Sketch part;
    for (std::size_t index = first; index < keys.size(); index += parts) {
      part.insert(keys[index]);
    }
    whole.merge(part);
  }
  return whole;
}

/// Makes a sketch of 1 to 40 keys in every way. `limit(rows)` is the most bytes that it may take, or
/// `growing_limit(rows)` if inserts have left it room for more.
template <class Sketch, class Limit, class GrowingLimit>
void stays_small(Limit limit, GrowingLimit growing_limit) {
  for (std::size_t rows = 1; rows <= 40; ++rows) {
    const std::vector<Key> keys = numbers(rows, 1000 * rows);
    const auto looped = filled_with<Sketch>(keys);
    const auto check = [&](const std::string& way, std::size_t most, auto make) {
      CAPTURE(Sketch::kind, rows, way);
      const std::size_t lent_before = bytes_lent;
      const Sketch sketch = make();
      CHECK(sketch.memory_bytes() == sizeof sketch + bytes_lent - lent_before);
      CHECK(sketch.memory_bytes() <= most);
      return sketch == looped;
    };
    const auto check_same = [&](const std::string& way, std::size_t most, auto make) {
      const bool is_same = check(way, most, make);
      CAPTURE(Sketch::kind, rows, way);
      CHECK(is_same);
    };
    check_same("one at a time", growing_limit(rows), [&] { return filled_with<Sketch>(keys); });
    check_same("in a batch", growing_limit(rows), [&] {
      Sketch sketch;
      sketch.insert_many(keys);
      return sketch;
    });
    check_same("in two batches", growing_limit(rows), [&] {
      Sketch sketch;
      sketch.insert_many(std::span(keys).first(rows / 4));
      sketch.insert_many(std::span(keys).subspan(rows / 4));
      return sketch;
    });
    check_same("copied", limit(rows), [&] { return Sketch(looped); });
    check_same("loaded", limit(rows), [&] { return deserialize<Sketch>(serialize(looped)); });
    check_same("from four parts", limit(rows), [&] { return merged_from<Sketch>(4, keys); });
    check_same("from single keys", limit(rows), [&] { return merged_from<Sketch>(rows, keys); });
    check("merged with the same keys", limit(rows), [&] { return laws::merged(looped, looped); });

    const auto reused = [&] {
      Sketch sketch;
      sketch.insert_many(numbers(rows % 2 == 0 ? 200 : 5000));
      sketch.clear();
      return laws::filled(std::move(sketch), keys);
    };
    check_same("copied after reuse", limit(rows), [&] {
      const Sketch large = reused();
      return Sketch(large);
    });
    check_same("shrunk after reuse", limit(rows), [&] {
      Sketch sketch = reused();
      sketch.shrink_to_fit();
      return sketch;
    });
  }
}

/// Checks `memory_bytes` against the allocator, and that shrinking changes no contents, at every stage of
/// growth.
template <class Sketch>
void is_weighed_truly(const typename Sketch::Options& options) {
  const std::size_t lent_before = bytes_lent;
  for (std::size_t count = 0; count < 20'000; count += 1 + (count / 2)) {
    CAPTURE(Sketch::kind, count);
    Sketch sketch = laws::filled(Sketch(options), numbers(count));
    const std::size_t grown = sketch.memory_bytes();
    const auto image = serialize(sketch);
    CHECK(grown == sizeof sketch + bytes_lent - lent_before);
    sketch.shrink_to_fit();
    CHECK(sketch.memory_bytes() <= grown);
    CHECK(sketch.memory_bytes() == sizeof sketch + bytes_lent - lent_before);
    CHECK(serialize(sketch) == image);
    sketch.clear();
    CHECK(sketch.memory_bytes() == sizeof sketch + bytes_lent - lent_before);
    sketch.shrink_to_fit();
    CHECK(bytes_lent == lent_before);
  }
}

}  // namespace

TEST_CASE("A distinct counter of 1 to 40 keys takes no more than a vector of them") {
  stays_small<Hll>(exact_vector, exact_vector);
  stays_small<ExaLogLog<Key, Hash<Key>, Counted<std::byte>>>(exact_vector, exact_vector);
}

TEST_CASE("A distinct counter's memory_bytes is what its allocator lent, before and after shrinking") {
  for (const int precision : {4, 7, 9, 14}) {
    is_weighed_truly<Hll>({.precision = precision});
  }
}

TEST_CASE("A theta sketch of 1 to 40 keys takes no more than a vector of them") {
  stays_small<Theta>(exact_vector, grown_vector);
}

TEST_CASE("A theta sketch's memory_bytes is what its allocator lent, before and after shrinking") {
  is_weighed_truly<Theta>({.size = 5});
  is_weighed_truly<Theta>({.size = 1000});
  is_weighed_truly<Theta>({.share = 0.1});
}

TEST_CASE("A TopK of 1 to 40 keys takes no more than two and a half times a vector of them") {
  const auto limit = [](std::size_t rows) { return exact_vector(rows) * 5 / 2; };
  stays_small<Top>(limit, limit);
}

TEST_CASE("A TopK's memory_bytes is what its allocator lent, before and after shrinking") {
  is_weighed_truly<Top>({});
  is_weighed_truly<Top>({.k = 2, .capacity = 5});
}
