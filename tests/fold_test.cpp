// Folding Bloom filters and count-min sketches into smaller ones.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory_resource>
#include <new>
#include <vector>

#include "roughly/concurrent_bloom_filter.hpp"
#include "roughly/count_min_sketch.hpp"
#include "roughly/interop/parquet.hpp"
#include "support/errors.hpp"
#include "support/filters.hpp"
#include "support/levels.hpp"

using namespace roughly;
using namespace support;

namespace {

using Filter = BloomFilter<std::uint64_t>;
using SplitFilter = BloomFilter<std::uint64_t, FastHash<std::uint64_t>, layout::Split>;
using ClassicFilter = BloomFilter<std::uint64_t, Hash<std::uint64_t>, layout::Classic>;
using Counts = CountMinSketch<std::uint64_t>;
using ByteCounts = CountMinSketch<std::uint64_t, Hash<std::uint64_t>, std::uint8_t>;

template <class Sketch>
Sketch folded(Sketch sketch, std::uint64_t factor) {
  sketch.fold(factor);
  return sketch;
}

/// The sketch with each key below `keys` counted 1 + key % 3 times.
template <class Sketch>
Sketch counted(Sketch sketch, std::uint64_t keys) {
  for (const std::uint64_t key : numbers(static_cast<std::size_t>(keys))) {
    sketch.insert(key, 1 + (key % 3));
  }
  return sketch;
}

template <class Sketch>
bool survives_saving(const Sketch& sketch) {
  return deserialize<Sketch>(serialize(sketch)) == sketch;
}

}  // namespace

TEMPLATE_TEST_CASE("A filter folded by a divisor is the one built at that size", "", Filter, SplitFilter,
                   ClassicFilter) {
  const auto keys = numbers(500);
  const unsigned hashes = GENERATE(8U, 16U);
  const auto built = [&](std::uint64_t bits) {
    return laws::filled(TestType({.bits = bits, .hashes = hashes, .seed = 5}), keys);
  };
  constexpr std::uint64_t bits = 512 * 840;
  const TestType whole = built(bits);
  at_every_level([&] {
    for (const std::uint64_t factor : {1U, 2U, 3U, 4U, 8U, 35U, 840U}) {
      CAPTURE(factor);
      const TestType filter = folded(whole, factor);
      CHECK(serialize(filter) == serialize(built(bits / factor)));
      CHECK(filter.memory_bytes() == TestType::bytes_for(filter.options()));
    }
  });
}

TEMPLATE_TEST_CASE("A filter folded by any factor keeps its keys and knows its rate", "[statistical]", Filter,
                   SplitFilter, ClassicFilter) {
  const auto keys = numbers(2000);
  const auto absent_keys = numbers(50'000, keys.size());
  TestType filter = laws::filled(TestType({.capacity = 100'003}), keys);
  for (const std::uint64_t factor : {7U, 2U, 3U}) {
    filter.fold(factor);
    CAPTURE(factor);
    CHECK(filters::hits(filter, keys) == keys.size());
    CHECK(std::abs(deviations(static_cast<double>(filters::hits(filter, absent_keys)),
                              filter.false_positive_rate() * static_cast<double>(absent_keys.size()))) <
          tolerance);
    CHECK(TestType(filter.options()).try_merge(filter));
    CHECK(survives_saving(filter));
  }
}

TEMPLATE_TEST_CASE("A key that a fold put in two blocks is counted once", "[statistical]", Filter,
                   SplitFilter, ClassicFilter) {
  constexpr std::size_t count = 20'000;
  // An estimate from this table has a standard error of 0.4%, and copies would add 50% to it.
  constexpr double allowed = 0.02;
  const auto is_near = [](const TestType& filter, std::size_t keys) {
    return std::abs((filter.estimate() / static_cast<double>(keys)) - 1) < allowed;
  };
  constexpr std::uint64_t odd_blocks = 2001;
  const std::uint64_t block_bits = TestType({.bits = 1}).bits();
  const std::uint64_t blocks = ((odd_blocks * 512) / block_bits) | 1;
  TestType filter = folded(laws::filled(TestType({.bits = blocks * block_bits}), numbers(count)), 2);
  CHECK(is_near(filter, count));

  filter.merge(laws::filled(TestType(filter.options()), numbers(count, count / 2)));
  CHECK(is_near(deserialize<TestType>(serialize(filter)), count + (count / 2)));
}

TEST_CASE("Each new cell of a fold takes just the old cells that overlap it") {
  for (std::uint32_t before = 1; before < 40; ++before) {
    for (std::uint32_t after = 1; after <= before; ++after) {
      detail::folding::Overlaps overlaps(before, after);
      bool is_right = true;
      for (std::uint32_t cell = 0; cell < 2 * after; ++cell) {
        const auto [first, end] = overlaps.next();
        is_right = is_right && first == cell * before / after &&
                   end == detail::divide_rounding_up(std::uint64_t{cell + 1} * before, after) &&
                   end - first <= overlaps.longest_run();
      }
      CAPTURE(before, after);
      REQUIRE(is_right);
    }
  }
}

TEMPLATE_TEST_CASE("fold_factor keeps the rate, and leaves little to spare", "", Filter, ClassicFilter) {
  const auto keys = numbers(GENERATE(1000U, 9000U));
  const double rate = GENERATE(1e-2, 1e-4);
  TestType filter = laws::filled(TestType({.capacity = 1'000'000, .false_positive_rate = rate}), keys);
  filter.fold(filter.fold_factor(rate));
  CHECK(filter.false_positive_rate() <= rate);
  // The search comes down in steps of 5%, and keys that go into two blocks take up to 1% here.
  CHECK(static_cast<double>(filter.bits()) <
        1.06 * static_cast<double>(TestType({.capacity = keys.size(), .false_positive_rate = rate}).bits()));
  CHECK(filter.fold_factor(rate / 10) == 1);
}

TEST_CASE("An empty filter folds to one block, also one that was moved from") {
  Filter filter({.capacity = 100'000});
  CHECK(folded(filter, filter.fold_factor(0.01)).bits() == 512);
  const Filter taken = std::move(filter);
  filter.fold(filter.fold_factor(0.01));
  CHECK(filter == Filter({.bits = 512}));
  filter.insert(1);
  CHECK(filter.contains(1));
}

TEST_CASE("fold_to lets filters of two capacities merge") {
  Filter old_size = laws::filled(Filter({.capacity = 10'000}), numbers(1000));
  Filter new_size = laws::filled(Filter({.capacity = 4000}), numbers(1000, 1000));
  throws<IncompatibleSketch>("at most", [&] { new_size.fold_to(old_size.options()); });
  throws<IncompatibleSketch>("seeds", [&] { old_size.fold_to({.capacity = 4000, .seed = 1}); });
  throws<IncompatibleSketch>("per key", [&] { old_size.fold_to({.bits = 512, .hashes = 16}); });
  old_size.fold_to(new_size.options());
  new_size.merge(old_size);
  CHECK(filters::hits(new_size, numbers(2000)) == 2000);
}

TEST_CASE("A concurrent filter folds as a plain one does") {
  const Filter plain = laws::filled(Filter({.capacity = 10'000}), numbers(500));
  ConcurrentBloomFilter<std::uint64_t> filter(plain);
  CHECK(filter.fold_factor(0.01) == plain.fold_factor(0.01));
  filter.fold(3);
  CHECK(filter.snapshot() == folded(plain, 3));
  filter.fold_to({.bits = 512});
  CHECK(filter.bits() == 512);
}

TEST_CASE("A Parquet filter folds only to sizes that Parquet's readers take") {
  using Column = interop::ParquetBloomFilter<std::int64_t>;
  const std::vector<std::int64_t> values{-5, 0, 3, 1'000'000'007, 42, 7, 99};
  const auto built = [&](std::uint64_t bits) { return laws::filled(Column({.bits = bits}), values); };
  CHECK(interop::to_parquet(folded(built(8192), 4)) == interop::to_parquet(built(2048)));
  CHECK(folded(built(8192), 7) == built(2048));
  CHECK(folded(built(8192), built(8192).fold_factor(0.01)) == built(256));
}

TEST_CASE("A bad factor is refused") {
  Filter filter({.bits = 5120});
  Counts counts({.width = 10});
  throws<std::invalid_argument>("factor is 0; it must be from 1 to 10", [&] { filter.fold(0); });
  throws<std::invalid_argument>("factor is -2", [&] { filter.fold(-2); });
  throws<std::invalid_argument>("factor is 11", [&] { filter.fold(11); });
  throws<std::invalid_argument>("rate is 1", [&] { static_cast<void>(filter.fold_factor(1)); });
  throws<std::invalid_argument>("factor is 0; it must be from 1 to 10", [&] { counts.fold(0); });
  throws<std::invalid_argument>("factor is 11", [&] { counts.fold(11); });
  throws<IncompatibleSketch>("at most", [&] { counts.fold_to({.width = 11}); });
  throws<IncompatibleSketch>("depths", [&] { counts.fold_to({.width = 5, .depth = 2}); });
  throws<IncompatibleSketch>("rules", [&] { counts.fold_to({.width = 5, .conservative = true}); });
  throws<IncompatibleSketch>("seeds", [&] { counts.fold_to({.width = 5, .seed = 1}); });
}

TEST_CASE("A fold that runs out of memory changes nothing") {
  using Allocator = std::pmr::polymorphic_allocator<std::byte>;
  const auto check = []<class Sketch>(const typename Sketch::Options& options) {
    std::vector<std::byte> room(9000);
    std::pmr::monotonic_buffer_resource arena(room.data(), room.size(), std::pmr::null_memory_resource());
    Sketch sketch(options, Allocator(&arena));
    sketch.insert(1);
    const Image before = serialize(sketch);
    CHECK_THROWS_AS(sketch.fold(3), std::bad_alloc);
    CHECK(serialize(sketch) == before);
  };
  check.operator()<BloomFilter<int, Hash<int>, layout::Blocked, Allocator>>({.bits = 64'000});
  check.operator()<CountMinSketch<int, Hash<int>, std::uint64_t, Allocator>>({.width = 200});
}

TEMPLATE_TEST_CASE("Counts folded by a divisor are those built at that width", "", Counts, ByteCounts) {
  const auto built = [](std::uint64_t width) { return counted(TestType({.width = width, .seed = 2}), 3000); };
  const TestType whole = built(840);
  at_every_level([&] {
    for (const std::uint64_t factor : {1U, 2U, 3U, 4U, 8U, 35U, 840U}) {
      CAPTURE(factor);
      const TestType sketch = folded(whole, factor);
      const TestType expected = built(840 / factor);
      CHECK(serialize(sketch) == serialize(expected));
      CHECK(sketch.memory_bytes() == expected.memory_bytes());
    }
  });
  CHECK(folded(whole, 2).inner_product(built(420)) == built(420).inner_product(built(420)));
}

TEMPLATE_TEST_CASE("No fold makes a count too low", "", Counts, ByteCounts) {
  const bool conservative = GENERATE(false, true);
  const double decay = GENERATE(1.0, 0.7);
  const std::uint64_t keys = GENERATE(3U, 60U, 2000U);
  CAPTURE(conservative, decay, keys);
  TestType sketch = counted(TestType({.width = 1009, .conservative = conservative}), keys);
  sketch.decay(decay);
  for (const std::uint64_t factor : {2U, 5U, 3U, 2U, 2U, 2U, 2U, 2U, 2U}) {
    sketch.fold(factor);
    CAPTURE(sketch.width());
    CHECK(survives_saving(sketch));
    CHECK(std::ranges::all_of(numbers(static_cast<std::size_t>(keys)), [&](std::uint64_t key) {
      const double truth = decay * static_cast<double>(1 + (key % 3));
      return static_cast<double>(sketch.bounds(key).upper) >= truth &&
             static_cast<double>(sketch.estimate(key)) >= std::floor(truth);
    }));
    // This takes a narrow counter to its limit, where it must stop.
    TestType more = sketch;
    more.insert(0, 250);
    CHECK(more.estimate(0) >= 250);
    CHECK(survives_saving(more));
  }
}

TEST_CASE("A fold saturates where a sum would wrap") {
  Counts sketch({.width = 4, .depth = 1});
  for (const std::uint64_t key : numbers(20)) {
    sketch.insert(key, std::uint64_t{1} << 60);
  }
  sketch.fold(4);
  CHECK(sketch.estimate(0) == ~std::uint64_t{0});
  CHECK(sketch.saturated());
}

TEST_CASE("Folds keep a counter that saturated before a decay, and no other above the total") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    ByteCounts sketch({.width = 101, .seed = seed});
    sketch.insert(0, 300);
    sketch.decay(0.01);
    sketch.insert(1, 50);
    for (int folds = 0; folds < 4; ++folds) {
      sketch.fold(2);
      CHECK(survives_saving(sketch));
      CHECK(sketch.estimate(0) == 255);
      CHECK(sketch.estimate(1) >= 50);
    }
  }
}

TEST_CASE("The error of folded counts bounds what other keys add", "[statistical]") {
  const auto absent_keys = numbers(20'000, 1'000'000);
  Counts sketch = counted(Counts({.width = 2719, .depth = 1}), 50'000);
  for (const std::uint64_t factor : {2U, 2U, 3U, 7U}) {
    sketch.fold(factor);
    double sum = 0;
    for (const std::uint64_t key : absent_keys) {
      sum += static_cast<double>(sketch.estimate(key));
    }
    // The bound is e times the mean that it allows a row to add. The 1% is several times the sampling error.
    CAPTURE(factor);
    CHECK(sum / static_cast<double>(absent_keys.size()) <
          1.01 * sketch.error() * static_cast<double>(sketch.total()) / std::numbers::e);
  }
}

TEST_CASE("The error of a fold that does not divide the width goes wherever the counts go") {
  const Counts blank({.width = 34});
  Counts blurred = counted(Counts({.width = 101}), 100);
  blurred.fold_to(blank.options());
  CHECK(blurred.error() > blank.error());
  CHECK(laws::merged(blank, blurred).error() == blurred.error());
  CHECK(laws::merged(blurred, blank).error() == blurred.error());
  CHECK(folded(blurred, 2).error() >= 2 * blurred.error());
  throws<IncompatibleSketch>("did not divide", [&] { static_cast<void>(blank.inner_product(blurred)); });

  const Image image = serialize(blurred);
  CHECK(deserialize<Counts>(image).error() == blurred.error());
  refuses<Counts>("effective width", patched(image, state_offset + 25, std::uint32_t{0}));
  refuses<Counts>("effective width", patched(image, state_offset + 25, std::uint32_t{35}));
  refuses<Counts>("agree with the total", patched(image, image.size() - 16, std::uint64_t{1000}));

  CHECK(folded(Counts({.width = 101}), 3) == blank);
  Counts moved_from = blurred;
  const Counts taken = std::move(moved_from);
  CHECK(moved_from == blank);
  blurred.clear();
  CHECK(blurred == blank);
}
