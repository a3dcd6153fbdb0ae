// The calls that Sharded and SlidingWindow pass on: lists in braces, hashes, selections, shrinking and
// printing.

#include <array>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "roughly/bloom_filter.hpp"
#include "roughly/count_min_sketch.hpp"
#include "roughly/cuckoo_filter.hpp"
#include "roughly/min_hash_index.hpp"
#include "roughly/sharded.hpp"
#include "roughly/sliding_window.hpp"
#include "roughly/tdigest.hpp"
#include "support/catch.hpp"

using namespace roughly;

namespace {

using Bloom = BloomFilter<int>;

/// A user's sketch, which keeps its memory when it is cleared.
struct Rows {
  std::vector<int> rows;

  void insert(int row) { rows.push_back(row); }
  void merge(const Rows& other) { rows.insert(rows.end(), other.rows.begin(), other.rows.end()); }
  void clear() { rows.clear(); }
  void shrink_to_fit() { rows = std::vector<int>(rows); }
  [[nodiscard]] std::size_t memory_bytes() const { return sizeof(Rows) + rows.capacity() * sizeof(int); }
  friend std::ostream& operator<<(std::ostream& out, const Rows& all) {
    return out << all.rows.size() << " rows";
  }
};

template <class Sketch, class Key>
concept Inserts = requires(Sketch& sketch, const Key& key) { sketch.insert(key); };

template <class Sketch>
std::string memory_of(const Sketch& sketch) {
  return ", memory=" + std::to_string(sketch.memory_bytes()) + " bytes)";
}

}  // namespace

TEST_CASE("a Sharded has a default constructor where its sketch has one") {
  STATIC_REQUIRE_FALSE(std::is_default_constructible_v<Sharded<Bloom>>);
  Sharded<TDigest<double>> latency;
  latency.insert(2.0);
  CHECK(latency.snapshot().total() == 1);
  CHECK(latency.shards() == Sharded(TDigest<double>()).shards());
}

TEST_CASE("composed sketches take weights and sets in braces") {
  Sharded<TDigest<double>> latency;
  latency.insert_many({1.0, 2.0}, {1, 2.5});
  CHECK(latency.snapshot().total() == 3.5);

  Sharded views(SlidingWindow(CountMinSketch<int>(), 2));
  views.insert_many({1, 2}, {3, 4U});
  CHECK_THROWS_AS(views.insert_many({1, 2}, {3, -4}), InvalidValue);
  std::array<std::uint64_t, 2> counts{};
  views.snapshot().estimate_many({2, 1}, counts);
  CHECK(counts == std::array<std::uint64_t, 2>{4, 3});

  MinHash<int> set;
  set.insert(1);
  Sharded<MinHashIndex<int, int>> index;
  index.insert_many({1, 2}, {set, set});
  CHECK(index.try_insert_many({3, 2}, {set, set}) == 1);
}

TEST_CASE("a window selects the keys of all its panes") {
  SlidingWindow window(Bloom({.capacity = 1000, .false_positive_rate = 1e-9}), 2);
  window.insert_many({5, 300});
  window.advance();
  window.insert(70);

  std::vector<int> keys(500);
  for (std::size_t at = 0; at < keys.size(); ++at) {
    keys[at] = static_cast<int>(at) + 1;
  }
  std::vector<std::uint32_t> positions(keys.size());
  positions.resize(window.select_many(keys, positions));
  CHECK(positions == std::vector<std::uint32_t>{4, 69, 299});
  CHECK_THROWS_AS(window.select_many(keys, positions), std::invalid_argument);
  CHECK(window.select_many({1, 2, 70}, positions) == 1);
  CHECK(positions[0] == 2);
  CHECK(window.contains_many({1, 5, 70}, positions) == 2);
}

TEST_CASE("composed sketches hash as their sketch does") {
  const Bloom filter({.capacity = 100, .seed = 7});
  Sharded sharded(SlidingWindow(filter, 2));
  std::array<std::uint64_t, 2> hashes{};
  sharded.hash_many({1, 2}, hashes);
  CHECK(hashes == std::array{filter.hash(1), filter.hash(2)});
  CHECK(Sharded(filter).hash(1) == filter.hash(1));
  sharded.insert(Prehashed{sharded.hash(3)});
  CHECK(sharded.snapshot().contains(3));
  STATIC_REQUIRE(Inserts<Sharded<Bloom>, int>);
  STATIC_REQUIRE_FALSE(Inserts<Sharded<Bloom>, std::string>);
}

TEST_CASE("composed sketches give back the memory of cleared panes") {
  Sharded sharded(SlidingWindow(Rows(), 2));
  const std::size_t when_empty = sharded.memory_bytes();
  for (int row = 0; row < 100; ++row) {
    sharded.insert(row);
  }
  sharded.advance(2);
  sharded.insert(1);
  REQUIRE(sharded.memory_bytes() >= when_empty + 100 * sizeof(int));
  const std::size_t before = sharded.memory_bytes();
  sharded.shrink_to_fit();
  CHECK(sharded.memory_bytes() <= before - 99 * sizeof(int));
  CHECK(sharded.snapshot().merged().rows == std::vector{1});
}

TEST_CASE("composed sketches print what they hold") {
  Sharded rows(Rows(), 3);
  rows.insert(1);
  CHECK(detail::printed(rows) == "Sharded(shards=3, snapshot=1 rows" + memory_of(rows));

  SlidingWindow window(CuckooFilter<int>({.capacity = 100}), 2);
  window.advance_to(17);
  window.insert(-1);
  window.advance();
  CHECK(detail::printed(window) == "SlidingWindow(panes=2, period=18, merged=" +
                                       detail::Line().value(window.merged()).take() + memory_of(window));

  for (int key = 0; key < 2000; ++key) {
    static_cast<void>(window.try_insert(key));
    window.advance(key == 1000 ? 1 : 0);
  }
  REQUIRE_THROWS_AS(window.merged(), FilterFull);
  CHECK_THAT(detail::printed(window), ContainsSubstring("period=19, current="));
}
