// layout::Split, alone and in every structure that takes a layout.
#include <cmath>
#include <cstdint>
#include <vector>

#include "roughly/bloom_filter_view.hpp"
#include "roughly/concurrent_bloom_filter.hpp"
#include "roughly/sharded.hpp"
#include "roughly/sliding_window.hpp"
#include "support/errors.hpp"
#include "support/filters.hpp"
#include "support/levels.hpp"

using namespace roughly;
using namespace support;

namespace {

using Fast = FastHash<std::uint64_t>;
using SplitFilter = BloomFilter<std::uint64_t, Fast, layout::Split>;
template <class Key>
using SplitWithHash = BloomFilter<Key, Hash<Key>, layout::Split>;

}  // namespace

TEST_CASE("A split Bloom filter obeys the laws") {
  const auto keys = numbers(1500);
  const SplitFilter blank({.capacity = 3000, .false_positive_rate = GENERATE(1e-2, 1e-7)});
  laws::check_all(blank, keys, {.order_free = true, .idempotent = true});
  laws::refuses_to_merge(blank, SplitFilter({.capacity = 4000}), keys);
  filters::batch_queries_equal_single_ones<SplitFilter>(GENERATE(3000U, 1'000'000U),
                                                        blank.options().false_positive_rate);
}

TEMPLATE_TEST_CASE("Calls with one key give the same bits and answers at every vector level", "", SplitFilter,
                   BloomFilter<std::uint64_t>) {
  const auto keys = numbers(3000);
  const auto members = std::span(keys).first(1500);
  const TestType blank({.capacity = 700, .false_positive_rate = GENERATE(1e-2, 1e-6)});
  TestType expected = blank;
  expected.insert_many(members);
  std::vector<std::uint8_t> passes(keys.size());
  expected.contains_many(keys, passes);
  std::vector<std::uint8_t> were_new(members.size());
  TestType(blank).insert_if_absent_many(members, were_new);

  at_every_level([&] {
    CHECK(laws::filled(blank, members) == expected);
    std::vector<std::uint8_t> answers(keys.size());
    std::ranges::transform(keys, answers.begin(), [&](std::uint64_t key) { return expected.contains(key); });
    CHECK(answers == passes);
    TestType filter = blank;
    answers.resize(members.size());
    std::ranges::transform(members, answers.begin(),
                           [&](std::uint64_t key) { return filter.insert_if_absent(key); });
    CHECK(answers == were_new);
    CHECK(filter == expected);
  });
}

TEST_CASE("A split Bloom filter delivers its rate at every size", "[statistical]") {
  filters::delivers_every_rate<SplitWithHash>();
}

TEST_CASE("A split Bloom filter delivers its rate with FastHash on structured keys", "[statistical]") {
  constexpr std::uint64_t one = 1;
  // Counters, addresses, times in decimal units, fields packed into the high bits, and equal halves.
  for (const std::uint64_t stride : {one, 3 * one, 64 * one, 1000 * one, 86'400'000'000 * one, one << 16,
                                     one << 32, one << 47, (one << 32) + 1, ~std::uint64_t{0}}) {
    for (const double rate : {0.1, 1e-2, 1e-4}) {
      filters::delivers_rate<SplitFilter>(numbers(60'000, 0, stride), 10'000, rate, 8);
    }
  }
  auto pairs = numbers(60'000);
  for (std::uint64_t& key : pairs) {
    key = ((key / 250) << 32) + (key % 250);
  }
  filters::delivers_rate<SplitFilter>(pairs, 10'000, 1e-2, 8);
}

TEST_CASE("A split Bloom filter knows its rate", "[statistical]") {
  const auto absent_keys = numbers(100'000, 1'000'000);
  const double rate = GENERATE(1e-2, 1e-5);
  double predicted = 0;
  double passed = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto filter = laws::filled(
        SplitFilter({.capacity = 5000, .false_positive_rate = rate, .seed = seed}), numbers(7000));
    predicted += filter.false_positive_rate() * static_cast<double>(absent_keys.size());
    passed += static_cast<double>(filters::hits(filter, absent_keys));
  }
  CAPTURE(rate, predicted, passed);
  CHECK(std::abs(deviations(passed, predicted)) < tolerance);
}

TEST_CASE("A split Bloom filter allows for keys whose 32-bit patterns are equal") {
  SplitFilter filter({.bits = 256});
  filter.insert(Prehashed{1});
  CHECK(filter.contains(Prehashed{(std::uint64_t{1} << 32) + 1}));
  CHECK(filter.false_positive_rate() > 0x1p-32);
  CHECK(SplitFilter({.capacity = 1, .false_positive_rate = 1e-10}).hashes() > 8);
}

TEST_CASE("Nearly every single split Bloom filter is within its rate, down to 1e-14", "[statistical]") {
  const auto keys = numbers(GENERATE(1U, 30U, 5000U));
  const double rate = GENERATE(1e-2, 1e-7, 1e-14);
  double above = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SplitFilter filter({.capacity = keys.size(), .false_positive_rate = rate, .seed = seed});
    filter.insert_many(keys);
    above += filter.false_positive_rate() > rate ? 1 : 0;
  }
  CAPTURE(keys.size(), rate, above);
  CHECK(deviations(above, 1) < tolerance);
}

TEST_CASE("A split Bloom filter takes at most 20% more than the textbook's bits") {
  filters::space_is_within<SplitFilter>(1.2, 2, 4);
  CHECK(SplitFilter({.bits = 10'000}).bits() == 10'240);
  CHECK(SplitFilter({.bits = 200, .hashes = 9}).hashes() == 16);
}

TEST_CASE("Views, concurrent filters, shards and windows answer as the split filter does") {
  const auto members = numbers(2000);
  const auto keys = numbers(20'000);
  const SplitFilter blank({.capacity = 1000, .false_positive_rate = GENERATE(1e-2, 1e-5), .seed = 3});
  const SplitFilter filter = laws::filled(blank, members);
  const Image image = serialize(filter);
  const std::size_t expected = filters::hits(filter, keys);

  const BloomFilterView<std::uint64_t, Fast, layout::Split> view(image);
  CHECK(filters::hits(view, keys) == expected);
  CHECK(view.contains(7));
  refuses<BloomFilter<std::uint64_t, Fast>>("SplitBloomFilter", image);

  ConcurrentBloomFilter<std::uint64_t, Fast, layout::Split> concurrent(blank);
  concurrent.insert_many(std::span(members).subspan(1000));
  concurrent = laws::filled(concurrent, std::span(members).first(1000));
  CHECK(serialize(concurrent) == image);
  CHECK(filters::hits(concurrent, keys) == expected);

  Sharded<SplitFilter> sharded(blank);
  sharded.insert_many(members);
  CHECK(sharded.snapshot() == filter);

  SlidingWindow<SplitFilter> window(blank, 2);
  window.insert_many(members);
  window.advance();
  CHECK(filters::hits(window, keys) == expected);
  CHECK(window.contains(7));
}

TEST_CASE("A split filter that is sized by its capacity folds exactly by small powers of two") {
  using Filter = BloomFilter<std::uint64_t, Fast, layout::Split>;
  for (const std::size_t capacity : {30'000U, 100'001U, 123'457U}) {
    CAPTURE(capacity);
    const auto keys = numbers(capacity / 8);
    Filter filter({.capacity = capacity});
    Filter eighth({.bits = filter.bits() / 8});
    filter.insert_many(keys);
    eighth.insert_many(keys);
    filter.fold(2);
    filter.fold(4);
    CHECK(filter == eighth);
  }
}
