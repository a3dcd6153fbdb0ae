#include "roughly/counting_bloom_filter.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/errors.hpp"
#include "support/filters.hpp"

using namespace roughly;
using namespace support;

namespace {

template <class Key>
using FilterOf = CountingBloomFilter<Key>;
using Filter = FilterOf<std::uint64_t>;

Filter with_copies(std::uint64_t key, std::size_t copies) {
  return laws::filled(Filter({.capacity = 1000}), std::vector(copies, key));
}

}  // namespace

TEST_CASE("A counting Bloom filter obeys the laws") {
  const auto keys = numbers(1500);
  const Filter blank({.capacity = GENERATE(100U, 3000U), .false_positive_rate = GENERATE(0.1, 1e-7)});
  laws::batch_equals_loop(blank, keys);
  laws::check_all(blank, numbers(static_cast<std::size_t>(blank.options().capacity / 2)),
                  {.order_free = true});
  laws::refuses_to_merge(blank, Filter({.capacity = 4000}), keys);
}

TEST_CASE("A counting Bloom filter answers batches as it does single keys") {
  const auto capacity = GENERATE(3000U, 300'000U);
  const double rate = GENERATE(0.1, 1e-6);
  filters::batch_queries_equal_single_ones<Filter>(capacity, rate);

  const auto keys = numbers(600);
  Filter filter({.capacity = capacity, .false_positive_rate = rate});
  for (const std::uint64_t key : keys) {
    filter.insert_many(numbers(key % 18, key, 1));
  }
  std::vector<std::uint64_t> counts(keys.size());
  filter.count_many(keys, counts);
  CHECK(std::ranges::all_of(keys, [&](std::uint64_t key) { return filter.count(key) == counts[key]; }));
}

TEST_CASE("A counting Bloom filter delivers its rate at every size", "[statistical]") {
  filters::delivers_every_rate<FilterOf>();
}

TEST_CASE("A counting Bloom filter takes at most 15% more than four times the textbook's bits") {
  filters::space_is_within<Filter>(1.15 * 4, 2, 8);
}

TEST_CASE("Three keys are present in a counting Bloom filter for three, whatever the seed") {
  const auto keys = numbers(3);
  std::size_t present = 0;
  for (std::uint64_t seed = 0; seed < 10'000; ++seed) {
    present += filters::hits(laws::filled(Filter({.capacity = 3, .seed = seed}), keys), keys);
  }
  CHECK(present == 30'000);
}

TEST_CASE("A key stays until it is erased as often as it was inserted") {
  const auto key = GENERATE(range<std::uint64_t>(0, 20));
  const auto copies = GENERATE(1U, 2U, 14U);
  Filter filter = with_copies(key, copies);
  CHECK_FALSE(filter.saturated());
  for (std::uint64_t left = copies; left > 0; --left) {
    REQUIRE((filter.count(key) == left && filter.contains(key) && filter.erase(key)));
  }
  CHECK((!filter.contains(key) && filter.empty()));
}

TEST_CASE("Erasing a key that is certainly absent changes nothing") {
  const Filter before = laws::filled(Filter({.capacity = 100}), numbers(100));
  Filter filter = before;
  auto absent = numbers(1000, 100);
  std::erase_if(absent, [&](std::uint64_t key) { return filter.contains(key); });
  CHECK(absent.size() > 900);
  CHECK_FALSE(filter.erase(absent[0]));
  CHECK(filter.erase_many(absent) == 0);
  CHECK((filter == before));
}

TEST_CASE("A counter that is full stays full, and says so") {
  const auto key = GENERATE(range<std::uint64_t>(0, 20));
  const Filter full = with_copies(key, 15);
  CHECK((full.saturated() && full.count(key) == Filter::max_count));
  CHECK((with_copies(key, 16) == full && with_copies(key, 300) == full));
  Filter erased = full;
  CHECK(erased.erase_many(std::vector(100, key)) == 100);
  CHECK((erased == full));
}

TEST_CASE("Merging adds counters, and stops at their maximum") {
  for (std::size_t mine = 0; mine <= 15; ++mine) {
    for (std::size_t theirs = 0; theirs <= 15; ++theirs) {
      CAPTURE(mine, theirs);
      CHECK((laws::merged(with_copies(7, mine), with_copies(7, theirs)) == with_copies(7, mine + theirs)));
    }
  }
}

TEST_CASE("A counting Bloom filter refuses an image without a rate") {
  const Image image = patched(serialize(Filter({.capacity = 1})), state_offset + 8, 0.0);
  refuses<Filter>("rate", image);
}
