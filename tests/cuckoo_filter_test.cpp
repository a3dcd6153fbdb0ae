#include "roughly/cuckoo_filter.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "support/errors.hpp"
#include "support/filters.hpp"

using namespace roughly;
using namespace support;

namespace {

template <class Key>
using FilterOf = CuckooFilter<Key>;
using Filter = FilterOf<std::uint64_t>;

/// Inserts 0, 1, 2... until one is refused.
Filter brimful(Filter filter) {
  while (filter.try_insert(filter.size())) {
  }
  return filter;
}

}  // namespace

TEST_CASE("A cuckoo filter obeys the laws") {
  const auto keys = numbers(1500);
  const Filter blank({.capacity = 4000, .false_positive_rate = GENERATE(1e-2, 1e-3, 1e-7)});
  laws::check_all(blank, keys);
  laws::refuses_to_merge(blank, Filter({.capacity = 5000}), keys);
  laws::refuses_to_merge(blank, Filter({.capacity = 4000, .false_positive_rate = 1e-5}), keys);
}

TEST_CASE("A cuckoo filter answers batches as it does single keys") {
  const auto capacity = GENERATE(3000U, 1'000'000U);
  filters::batch_queries_equal_single_ones<Filter>(capacity, GENERATE(1e-2, 1e-3, 1.5e-4, 1e-6));
}

TEST_CASE("A cuckoo filter delivers its rate at every size", "[statistical]") {
  filters::delivers_every_rate<FilterOf>();
}

TEST_CASE("A cuckoo filter is smaller than a textbook Bloom filter from 0.1% down") {
  filters::space_is_within<Filter>(1, 3, 1);
}

TEST_CASE("As many keys as the capacity fit, whatever the seed", "[statistical]") {
  const auto capacity = GENERATE(1U, 5U, 9U, 20U, 50U, 130U, 400U, 2000U, 50'000U);
  const auto keys = numbers(capacity);
  std::size_t refused = 0;
  for (std::uint64_t seed = 0; seed < 1'000'000 / (capacity + 20); ++seed) {
    // This rate has the narrowest fingerprints, which have the fewest places to move to.
    Filter filter({.capacity = capacity, .false_positive_rate = 0.5, .seed = seed});
    refused += capacity - filter.try_insert_many(std::span(keys));
  }
  CAPTURE(capacity);
  CHECK(refused == 0);
}

// A refusal below capacity is too rare to sample, and its chance falls steeply with the room beyond capacity.
TEST_CASE("A large table of narrow fingerprints has as much room as one of wide ones", "[statistical]") {
  const Filter filter = brimful(
      Filter({.capacity = 1'000'000, .false_positive_rate = GENERATE(0.5, 1e-3), .seed = GENERATE(0U, 1U)}));
  CHECK(filter.size() > 1'030'000);
}

TEST_CASE("At every fingerprint width a full filter keeps each key that it accepted, and erases each") {
  std::set<std::uint32_t> widths;
  for (int halvings = 4; halvings < 50; ++halvings) {
    Filter filter = brimful(Filter({.capacity = 300, .false_positive_rate = std::ldexp(1, -halvings)}));
    widths.insert(filter.fingerprint_bits());
    const auto keys = numbers(static_cast<std::size_t>(filter.size()));
    const Image image = serialize(filter);
    CAPTURE(filter.fingerprint_bits());
    CHECK((keys.size() >= 300 && filters::hits(filter, keys) == keys.size()));
    throws<FilterFull>("full", [&] { filter.insert(keys.size()); });
    CHECK((serialize(filter) == image && deserialize<Filter>(image).size() == keys.size()));
    CHECK((filter.erase_many(keys) == keys.size() && filter.empty() && filter == Filter(filter.options())));

    // The highest hash has the last pair of buckets, and its copies fill both.
    const std::vector last(Filter::max_copies, Prehashed{~std::uint64_t{0}});
    filter.insert_many(last);
    CHECK((filter.contains(last[0]) && filter.erase_many(last) == last.size()));
  }
  CHECK((*widths.begin() == 8 && widths.size() == *widths.rbegin() - 7 && widths.size() > 40));
}

TEST_CASE("A batch that fills a cuckoo filter keeps a prefix, and says how long") {
  const Filter blank({.capacity = GENERATE(5U, 3000U)});
  const Filter expected = brimful(blank);
  const auto keys = numbers(5000);
  Filter tried = blank;
  CHECK(tried.try_insert_many(keys) == expected.size());
  Filter thrown = blank;
  std::size_t inserted = 0;
  try {
    thrown.insert_many(keys);
  } catch (const FilterFull& error) {
    inserted = error.inserted();
  }
  CHECK(
      (inserted == expected.size() && thrown.size() == inserted && thrown == expected && tried == expected));
}

TEST_CASE("Too many copies of one key are refused in so many words, and other keys still fit") {
  Filter filter({.capacity = 1000, .false_positive_rate = GENERATE(1e-3, 1e-6)});
  const std::size_t memory = filter.memory_bytes();
  CHECK(filter.try_insert_many(std::vector<std::uint64_t>(100, 7)) == Filter::max_copies);
  throws<FilterFull>("too many copies", [&] { filter.insert(7); });
  filter.insert_many(numbers(900, 8));
  CHECK((filter.size() == 908 && filter.capacity() == 1000 && filter.memory_bytes() == memory));
  for (std::uint64_t left = Filter::max_copies; left > 0; --left) {
    REQUIRE((filter.contains(7) && filter.count(7) == left && filter.erase(7)));
  }
  CHECK((!filter.contains(7) && !filter.erase(7) && filter.size() == 900));
}

TEST_CASE("Cuckoo filters merge all keys or none") {
  const Filter blank({.capacity = 1000, .false_positive_rate = GENERATE(1e-2, 1e-3, 1e-6)});
  const Filter first = laws::filled(blank, numbers(600));
  Filter filter = first;
  const Filter too_many = laws::filled(blank, numbers(900, 600));
  CHECK_THROWS_AS(filter.merge(too_many), FilterFull);
  CHECK((!filter.try_merge(too_many) && filter == first && filter.size() == 600));
  filter.merge(laws::filled(blank, numbers(400, 600)));
  CHECK((filter.size() == 1000 && filter.erase_many(numbers(1000)) == 1000 && filter == blank));
}

TEST_CASE("A cuckoo filter refuses impossible fields under a valid checksum") {
  const Image image = serialize(Filter({.capacity = 100, .false_positive_rate = 0.5}));
  refuses<Filter>("rate", patched(image, state_offset + 8, 0.0));
  refuses<Filter>("buckets", patched(image, state_offset + 16, std::uint32_t{0}));
  refuses<Filter>("cut short", patched(image, state_offset + 16, std::uint32_t{1} << 30));
  refuses<Filter>("width", patched(image, state_offset + 20, std::uint32_t{7}));
  refuses<Filter>("width", patched(image, state_offset + 20, std::uint32_t{64}));
  refuses<Filter>("padding", patched(image, image.size() - 9, std::uint8_t{1}));
}

TEST_CASE("A cuckoo filter's batch of counts is its loop") {
  Filter filter({.capacity = 1000, .false_positive_rate = GENERATE(1e-3, 1e-6)});
  filter.insert_many(numbers(300));
  filter.insert_many(numbers(100));
  std::vector<std::uint8_t> counts(400);
  filter.count_many(numbers(400), counts);
  CHECK(
      std::ranges::equal(counts, numbers(400), {}, {}, [&](std::uint64_t key) { return filter.count(key); }));
  CHECK((counts[0] == 2 && counts[299] == 1 && counts[300] == 0));
}

TEST_CASE("A loaded table with free slots anywhere in its buckets loses no key") {
  const Filter blank({.capacity = 2000, .false_positive_rate = GENERATE(1e-3, 1e-6)});
  Random random(8);
  Image image = serialize(blank);
  for (std::size_t at = state_offset + 24; at < image.size() - 16; at += 1 + random.below(12)) {
    image[at] = std::byte{1};
  }
  const auto strewn = deserialize<Filter>(resealed(image));
  Filter filter = strewn;
  std::vector<std::uint64_t> kept;
  for (const std::uint64_t key : numbers(2500)) {
    if (filter.try_insert(key)) {
      kept.push_back(key);
    }
  }
  CHECK((kept.size() > 500 && deserialize<Filter>(serialize(filter)).size() == strewn.size() + kept.size()));
  CHECK(filter.erase_many(kept) == kept.size());
  CHECK(deserialize<Filter>(serialize(filter)).size() == strewn.size());
}
