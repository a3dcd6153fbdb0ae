// Batch calls read strings and hashes as an engine's columns hold them, and write hashes and positions.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "roughly/bloom_filter.hpp"
#include "roughly/top_k.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/levels.hpp"
#include "support/ranges.hpp"

using namespace roughly;
using namespace support;

namespace {

using Offsets = std::vector<std::int32_t>;
using Hashes = std::vector<std::uint64_t>;

/// Strings as Arrow holds them. The data has no spare byte, so that a sanitizer sees a read past its end.
template <class Offset>
struct Buffers {
  std::vector<Offset> offsets{0};
  std::vector<char> data;

  explicit Buffers(const std::vector<std::string>& strings) {
    for (const std::string& text : strings) {
      data.insert(data.end(), text.begin(), text.end());
      offsets.push_back(static_cast<Offset>(data.size()));
    }
    data.shrink_to_fit();
  }
};

template <class Filter, class Keys>
Hashes hashes_of(const Filter& filter, const Keys& keys) {
  Hashes hashes(keys.size());
  filter.hash_many(keys, hashes);
  return hashes;
}

template <class Filter, class Keys>
Hashes hashes_one_by_one(const Filter& filter, const Keys& keys) {
  Hashes hashes;
  for (const auto& key : keys) {
    hashes.push_back(filter.hash(key));
  }
  return hashes;
}

template <class Filter, class Results>
concept HashesInto = requires(const Filter& filter, Results& out) { filter.hash_many(Hashes(), out); };

template <class Filter, class Results>
concept SelectsInto = requires(const Filter& filter, Results& out) { filter.select_many(Hashes(), out); };

template <class Filter, class Keys>
concept InsertsAll = requires(Filter& filter, Keys& keys) { filter.insert_many(keys); };

using Numbers = BloomFilter<std::uint64_t>;
using Strings = BloomFilter<std::string>;

}  // namespace

static_assert(std::ranges::random_access_range<StringColumn<std::int32_t>>);
static_assert(std::ranges::random_access_range<PrehashedColumn>);
static_assert(detail::StoredRange<const StringColumn<std::int64_t>&>);
static_assert(std::is_constructible_v<StringColumn<std::int32_t>, Offsets&, std::string&>);
static_assert(!std::is_constructible_v<StringColumn<std::int32_t>, Offsets, std::string&>);
static_assert(!std::is_constructible_v<StringColumn<std::int32_t>, Offsets&, std::string>);
static_assert(HashesInto<Numbers, Hashes> && !HashesInto<Numbers, const Hashes>);
static_assert(!HashesInto<Numbers, std::vector<std::uint32_t>> && !HashesInto<Numbers, std::vector<double>>);
static_assert(SelectsInto<Numbers, Offsets> && !SelectsInto<Numbers, std::vector<bool>>);
static_assert(InsertsAll<Strings, StringColumn<std::int32_t>> &&
              !InsertsAll<Numbers, StringColumn<std::int32_t>>);

TEST_CASE("A column of strings, and each slice of it, has the hashes of those strings") {
  std::vector<std::string> strings = words(1500, 0, 300);
  strings[0] = strings[700] = strings.back() = "";
  const Strings filter({.capacity = 10, .seed = 3});
  const Hashes expected = hashes_one_by_one(filter, strings);
  const auto check = [&](const auto& buffers) {
    const StringColumn column(buffers.offsets, buffers.data);
    CHECK(std::equal(column.begin(), column.end(), strings.begin(), strings.end()));
    at_every_level([&] {
      for (const std::size_t count : {0U, 1U, 23U, 24U, 511U, 512U, 513U, 1500U}) {
        CAPTURE(count);
        const std::size_t first = strings.size() - count;
        const Hashes last(expected.end() - static_cast<std::ptrdiff_t>(count), expected.end());
        CHECK(hashes_of(filter, column.slice(first, count)) == last);
        CHECK(hashes_of(filter, StringColumn(std::span(buffers.offsets).subspan(first), buffers.data)) ==
              last);
      }
    });
  };
  check(Buffers<std::int32_t>(strings));
  check(Buffers<std::int64_t>(strings));
}

TEST_CASE("A column without offsets or without data is taken") {
  const Offsets none;
  const Offsets zeros(41);
  CHECK(StringColumn(none, {}).size() == 0);
  CHECK(StringColumn(none, {}).slice(0, 0).size() == 0);
  const Strings filter({.capacity = 10});
  CHECK(hashes_of(filter, StringColumn(zeros, {})) == Hashes(40, filter.hash("")));
}

TEST_CASE("Offsets that are negative, fall or pass the data are refused wherever they are") {
  const Buffers<std::int32_t> good(std::vector<std::string>(300, "ab"));
  at_every_level([&] {
    CHECK(StringColumn<std::int32_t>::try_from(good.offsets, good.data).has_value());
    for (const std::size_t at : {0U, 1U, 127U, 128U, 256U, 299U, 300U}) {
      for (const std::int32_t bad : {-1, std::numeric_limits<std::int32_t>::min(), 601}) {
        CAPTURE(at, bad);
        Offsets offsets = good.offsets;
        offsets[at] = bad;
        CHECK_FALSE(StringColumn<std::int32_t>::try_from(offsets, good.data).has_value());
      }
    }
  });
  const Offsets falling{0, 5, 4, 9};
  throws<std::invalid_argument>("offsets[2] is 4; it must be from 5 to 600",
                                [&] { return StringColumn(falling, good.data); });
  const std::vector<std::int64_t> past{0, std::int64_t{1} << 32};
  throws<std::invalid_argument>("offsets[1] is 4294967296", [&] { return StringColumn(past, good.data); });

  const StringColumn column(good.offsets, good.data);
  throws<std::invalid_argument>("at most the size, 300", [&] { return column.slice(300, 1); });
  throws<std::invalid_argument>("at most the size, 300", [&] { return column.slice(1, ~std::size_t{0}); });
}

TEST_CASE("A TopK keeps its own copies of a column's strings") {
  std::vector<std::string> strings = words(100);
  strings.insert(strings.end(), 30, "often");
  TopK<std::string> top({.k = 1, .capacity = 200});
  {
    const Buffers<std::int32_t> buffers(strings);
    const StringColumn column(buffers.offsets, buffers.data);
    top.insert_many(column);
    top.insert_many(column, std::vector(column.size(), 2));
  }
  CHECK(top.top().front().key == "often");
  CHECK(top.estimate("often") == 90);
}

TEST_CASE("The hashes of a batch stand for its keys") {
  const Hashes keys = numbers(2500);
  Numbers expected({.capacity = 2500, .seed = 9});
  expected.insert_many(keys);
  at_every_level([&] {
    const Hashes hashes = hashes_of(expected, keys);
    CHECK(hashes == hashes_one_by_one(expected, keys));
    Numbers from_words(expected.options());
    from_words.insert_many(PrehashedColumn(hashes));
    CHECK(from_words == expected);

    std::vector<Prehashed> prehashed(keys.size());
    expected.hash_many(keys, prehashed);
    Numbers from_prehashed(expected.options());
    from_prehashed.insert_many(prehashed);
    CHECK(from_prehashed == expected);
  });

  Hashes in_place = keys;
  expected.hash_many(in_place, in_place);
  CHECK(in_place == hashes_one_by_one(expected, keys));

  std::array<Prehashed, 2> two;
  expected.hash_many({4, 5}, two);
  CHECK(two[1].value == expected.hash(5));
  throws<std::invalid_argument>("has 2 elements", [&] { expected.hash_many(keys, two); });
}

TEST_CASE("The selected positions are those of the hits, and nothing is written after them") {
  const Hashes keys = numbers(9001);
  for (const std::uint64_t stride : {1U, 2U, 7U, 100'000U}) {
    Numbers filter({.capacity = 10'000});
    filter.insert_many(numbers(keys.size() / stride, 0, stride));
    for (const std::size_t count : {0U, 5U, 24U, 2048U, 2055U, 9001U}) {
      CAPTURE(stride, count);
      const auto some = std::span(keys).first(count);
      Offsets expected;
      for (std::size_t at = 0; at < count; ++at) {
        if (filter.contains(some[at])) {
          expected.push_back(static_cast<std::int32_t>(at));
        }
      }
      const std::size_t hits = expected.size();
      expected.resize(count, -1);

      Offsets positions(count, -1);
      CHECK(filter.select_many(some, positions) == hits);
      CHECK(positions == expected);
      std::deque<std::int16_t> scattered(count, -1);
      CHECK(filter.select_many(some, scattered) == hits);
      CHECK(Offsets(scattered.begin(), scattered.end()) == expected);
    }
  }
}

TEST_CASE("Positions that are too few or too narrow are refused before any is written") {
  Numbers filter({.capacity = 300});
  filter.insert_many(numbers(300));
  std::vector<std::uint8_t> positions(300, 7);
  throws<std::invalid_argument>("positions has 300 elements",
                                [&] { return filter.select_many(numbers(301), positions); });
  throws<std::invalid_argument>("hold at most 255; they must hold 256",
                                [&] { return filter.select_many(numbers(257), positions); });
  CHECK(positions == std::vector<std::uint8_t>(300, 7));
  CHECK(filter.select_many(numbers(256), positions) == 256);
  CHECK(positions[255] == 255);
  CHECK(filter.select_many({1, 2}, positions) == 2);

  // Keys that cannot be counted beforehand are checked one at a time.
  const Hashes keys = numbers(257);
  throws<std::invalid_argument>(
      "hold at most 255", [&] { return filter.select_many(SinglePass<std::uint64_t>{&keys}, positions); });
}
