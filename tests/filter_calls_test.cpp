// The calls that every filter has for engines and operators: selecting, brace lists, printing and shrinking.
#include <array>
#include <cstdint>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "roughly/bloom_filter_view.hpp"
#include "roughly/concurrent_bloom_filter.hpp"
#include "roughly/count_min_sketch.hpp"
#include "roughly/counting_bloom_filter.hpp"
#include "roughly/cuckoo_filter.hpp"
#include "roughly/interop/parquet.hpp"
#include "roughly/scalable_bloom_filter.hpp"
#include "support/errors.hpp"
#include "support/filters.hpp"

using namespace roughly;
using namespace support;

namespace {

using Key = std::uint64_t;
using Filter = BloomFilter<Key>;
using View = BloomFilterView<Key>;
using Concurrent = ConcurrentBloomFilter<Key>;
using Scalable = ScalableBloomFilter<Key>;
using Counting = CountingBloomFilter<Key>;
using Cuckoo = CuckooFilter<Key>;

template <class Sketch>
Sketch with_room() {
  if constexpr (std::is_default_constructible_v<Sketch>) {
    return Sketch();
  } else {
    return Sketch({.capacity = 1000});
  }
}

template <class AnyFilter>
void selects_what_it_contains(const AnyFilter& filter) {
  const auto keys = numbers(3000);
  std::vector<std::uint32_t> expected;
  for (std::uint32_t place = 0; place < keys.size(); ++place) {
    if (filter.contains(keys[place])) {
      expected.push_back(place);
    }
  }
  std::vector<std::uint32_t> positions(keys.size());
  positions.resize(filter.select_many(keys, positions));
  CHECK(positions == expected);
}

template <class Sketch>
void prints(const Sketch& sketch, const std::string& start) {
  std::ostringstream out;
  out << sketch;
  CHECK(out.str() == start + ", memory=" + std::to_string(sketch.memory_bytes()) + " bytes)");
}

template <class Sketch>
concept TakesText = requires(Sketch sketch) { sketch.insert("a"); };

}  // namespace

TEMPLATE_TEST_CASE("A filter selects the keys that it contains, and takes brace lists", "", Filter,
                   Concurrent, Scalable, Counting, Cuckoo) {
  STATIC_REQUIRE(!TakesText<TestType>);
  selects_what_it_contains(laws::filled(with_room<TestType>(), numbers(900, 0, 3)));

  auto filter = with_room<TestType>();
  filter.insert_many({1, 3});
  std::array<std::uint8_t, 3> results{};
  CHECK(filter.contains_many({1, 2, 3}, results) == 2);
  CHECK(filter.select_many({2, 3}, results) == 1);
  CHECK(results[0] == 1);
  if constexpr (requires { filter.insert_if_absent(1); }) {
    CHECK(filter.insert_if_absent_many({3, 4}, results) == 1);
  }
  if constexpr (requires { filter.try_insert(1); }) {
    CHECK(filter.try_insert_many({5, 6}) == 2);
  }
  if constexpr (requires { filter.erase(1); }) {
    filter.count_many({2, 3}, results);
    CHECK(results[1] == 1);
    CHECK(filter.erase_many({1, 2}) == 1);
    CHECK(filter.erase_many({1, 3}, results) == 1);
  }
}

TEST_CASE("A count-min sketch takes brace lists") {
  CountMinSketch<Key> sketch;
  sketch.insert_many({1, 2}, {5, 7});
  std::array<std::uint64_t, 2> counts{};
  sketch.estimate_many({2, 1}, counts);
  CHECK(counts == std::array<std::uint64_t, 2>{7, 5});
}

TEST_CASE("A view and the Parquet loader take a string of bytes") {
  const std::string image = as_text(serialize(laws::filled(with_room<Filter>(), numbers(900, 0, 3))));
  const View view(image);
  CHECK(view.contains(3));
  selects_what_it_contains(view);
  STATIC_REQUIRE(!std::is_constructible_v<View, std::string>);

  interop::ParquetBloomFilter<std::int64_t> column({.capacity = 10});
  column.insert(7);
  const std::string bytes = as_text(interop::to_parquet(column));
  CHECK(interop::from_parquet<std::int64_t>(bytes) == column);
  CHECK(interop::parquet_filter_length(bytes).value() == bytes.size());
}

TEST_CASE("Filters and count-min sketches print on one line") {
  const Filter filter({.bits = 1024, .seed = 7});
  const Image image = serialize(filter);
  prints(filter, "BloomFilter(bits=1024, hashes=8, estimate=0, seed=7");
  prints(View(image), "BloomFilterView(bits=1024, hashes=8, estimate=0, seed=7");
  prints(Concurrent(filter), "ConcurrentBloomFilter(bits=1024, hashes=8, estimate=0, seed=7");
  prints(laws::filled(Scalable(), numbers(3)),
         "ScalableBloomFilter(initial_capacity=1024, false_positive_rate=0.01, layers=1, estimate=3");
  prints(with_room<Counting>(), "CountingBloomFilter(capacity=1000, false_positive_rate=0.01, estimate=0");
  prints(laws::filled(with_room<Cuckoo>(), numbers(3)),
         "CuckooFilter(capacity=1000, false_positive_rate=0.01, size=3");
  prints(laws::filled(CountMinSketch<Key>(), numbers(3)),
         "CountMinSketch(width=2719, depth=5, conservative=false, total=3");
}

TEMPLATE_TEST_CASE("shrink_to_fit gives back the memory of erased extra counts", "", Counting, Cuckoo) {
  auto filter = with_room<TestType>();
  const auto others = numbers(100, 1);
  for (int copies = 0; copies < 20; ++copies) {
    filter.insert(0);
    filter.insert_many(others);
  }
  for (int copies = 0; copies < 20; ++copies) {
    filter.erase_many(others);
  }
  const auto loaded = deserialize<TestType>(serialize(filter));
  CHECK(filter.memory_bytes() > loaded.memory_bytes());
  filter.shrink_to_fit();
  CHECK(filter.memory_bytes() == loaded.memory_bytes());
  CHECK(filter == loaded);
  CHECK(filter.count(0) == 20);
}

TEST_CASE("A scalable filter keeps no spare room once it is shrunk, loaded or cleared") {
  Scalable filter({.initial_capacity = 64});
  CHECK(filter.memory_bytes() == sizeof filter);
  filter.insert_many(numbers(300));
  REQUIRE(filter.layers() == 3);
  const auto loaded = deserialize<Scalable>(serialize(filter));
  CHECK(loaded.memory_bytes() == Scalable(filter).memory_bytes());
  filter.shrink_to_fit();
  CHECK(filter.memory_bytes() == loaded.memory_bytes());
  CHECK(filter == loaded);
  filter.clear();
  CHECK(filter.memory_bytes() == sizeof filter);
}
