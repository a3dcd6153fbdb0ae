// StaticFilterBuilder: repeats, order, threads, memory, and builds that fail.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <new>
#include <ranges>
#include <span>
#include <stdexcept>
#include <vector>

#include "roughly/sharded.hpp"
#include "roughly/static_filter.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"
#include "support/ledger.hpp"
#include "support/levels.hpp"

using namespace roughly;
using namespace support;

namespace {

using Key = std::uint64_t;
using Keys = std::span<const Key>;
using Allocator = std::pmr::polymorphic_allocator<std::byte>;
using Builder = StaticFilterBuilder<Key, Hash<Key>, Allocator>;
using Filter = Builder::Filter;

Builder builder_of(Keys keys, Ledger& ledger, const StaticFilterOptions& options = {}) {
  Builder builder(options, Allocator(&ledger));
  // The keys come as a stream would bring them, so that the builder cannot know their number.
  for (std::size_t first = 0; first < keys.size(); first += 1000) {
    builder.insert_many(keys.subspan(first, std::min<std::size_t>(1000, keys.size() - first)));
  }
  return builder;
}

}  // namespace

TEST_CASE("A builder obeys the laws") {
  laws::check_all(Builder(), numbers(600), {.order_free = true, .idempotent = true});
  laws::refuses_to_merge(Builder(), Builder({.false_positive_rate = 0.1}), numbers(50));
  throws<std::invalid_argument>("threads is 0", [] { return Builder({.threads = 0}); });
  throws<std::invalid_argument>("false_positive_rate is 1",
                                [] { return Builder({.false_positive_rate = 1}); });
}

TEST_CASE("A filter depends on the set of keys alone, however they were collected") {
  Random random(1);
  for (const std::size_t size : {std::size_t{500}, std::size_t{50'000}}) {
    CAPTURE(size);
    const auto keys = numbers(size);
    const Filter expected(keys);
    auto repeated = keys;
    for (std::size_t repeat = 0; repeat < 2 * size; ++repeat) {
      repeated.push_back(random.skewed(16) % size);
    }
    random.shuffle(repeated);
    CHECK(Filter(repeated) == expected);

    Ledger ledger;
    Builder few = builder_of(Keys(repeated).first(100), ledger);
    Builder many = builder_of(Keys(repeated).subspan(100), ledger);
    Builder loaded = deserialize<Builder>(serialize(many));
    CHECK(loaded == many);
    loaded.merge(few);
    few.merge(many);
    CHECK(few == loaded);
    CHECK(loaded.build() == expected);
    CHECK(few.build() == expected);

    // A builder goes on after a build, unless it was given away.
    few.insert(size);
    CHECK(few.build().size() == size + 1);
    CHECK(std::move(few).build().contains(size));
    CHECK(few.memory_bytes() ==
          sizeof few);  // NOLINT(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  }
}

TEST_CASE("Threads and vector levels do not change a filter", "[threads]") {
  const auto keys = numbers(300'000);
  const Filter expected(keys, {.false_positive_rate = 1e-4});
  at_every_level([&] {
    // This resource is not safe for threads.
    Ledger ledger;
    CHECK(Filter(keys, {.false_positive_rate = 1e-4, .threads = 3}, Allocator(&ledger)) == expected);
    CHECK(ledger.bytes() == 0);
  });
}

TEST_CASE("Sharded collects keys for a static filter") {
  Sharded<Builder> shared(Builder(), 2);
  shared.insert_many(numbers(100));
  CHECK(shared.take().build() == Filter(numbers(100)));
}

TEST_CASE("A build takes at most 16 bytes for each distinct key beside its result", "[slow]") {
  const auto check_memory = [](Keys keys, std::size_t distinct) {
    CAPTURE(keys.size(), distinct);
    Ledger ledger;
    Builder builder = builder_of(keys, ledger, {.threads = 4});
    CHECK(builder.memory_bytes() == sizeof builder + ledger.bytes());
    const Filter filter = builder.build();
    CHECK(filter.size() == distinct);
    CHECK(ledger.peak() <= (16 * distinct) + filter.memory_bytes());
    builder.shrink_to_fit();
    CHECK(builder.memory_bytes() <= (8 * distinct) + 40'000);
  };
  for (const std::size_t size : {100'000U, 115'000U, 130'000U, 280'000U, 1'000'000U}) {
    check_memory(numbers(size), size);
  }

  auto cycles = numbers(2'000'000);
  std::ranges::for_each(cycles, [](Key& key) { key %= 200'000; });
  check_memory(cycles, 200'000);
  auto one_hot_key = numbers(2'000'000);
  std::ranges::for_each(one_hot_key, [](Key& key) { key = key % 10 == 0 ? key : 0; });
  check_memory(one_hot_key, 200'000);
}

TEST_CASE("A build past the size limit is refused before it allocates") {
  Ledger ledger;
  const auto too_many = std::views::iota(Key{0}, Filter::max_size + 1);
  throws<std::length_error>("may have at most", [&] { return Filter(too_many, {}, Allocator(&ledger)); });
  CHECK(ledger.peak() == 0);
}

TEST_CASE("A build that fails leaves the builder's keys") {
  const auto keys = numbers(40'000);
  const Filter expected(keys);
  Ledger ledger;
  Builder builder = builder_of(keys, ledger, {.threads = 2});
  std::size_t failures = 0;
  for (bool is_built = false; !is_built;) {
    ledger.allow(failures);
    try {
      const Filter filter = std::move(builder).build();  // NOLINT(bugprone-use-after-move)
      is_built = true;
      CHECK(filter == expected);
    } catch (const std::bad_alloc&) {
      ++failures;
    }
  }
  CHECK(failures > 5);

  ledger.allow_all();
  builder = builder_of(keys, ledger, {.false_positive_rate = 1e-15});
  const Builder before = builder;
  throws<std::invalid_argument>("40000 keys it must be at least", [&] { return std::move(builder).build(); });
  CHECK(builder == before);
}

TEST_CASE("A merge that runs out of memory leaves the builder's keys as they were") {
  Ledger ledger;
  const Builder other = builder_of(numbers(40'000), ledger);
  for (const std::size_t allowed : {0U, 100U, 400U}) {
    ledger.allow_all();
    Builder builder = builder_of(numbers(1000, 50'000), ledger);
    ledger.allow(allowed);
    CHECK_THROWS_AS(builder.merge(other), std::bad_alloc);
    ledger.allow_all();
    CHECK(builder.build() == Filter(numbers(1000, 50'000)));
  }
}

TEST_CASE("A saved builder whose hashes are out of order is refused") {
  Builder builder;
  builder.insert_many({1, 2, 3});
  refuses<Builder>("ascending", patched(serialize(builder), state_offset + 24, std::uint64_t{0}));
  refuses<Builder>("cut short", patched(serialize(builder), state_offset, std::uint64_t{4}));
  refuses<Builder>("a rate of 0", patched(serialize(builder), state_offset + 8, 0.0));
}
