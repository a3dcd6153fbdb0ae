// StaticFilter and its view: no lost key, the rate, the size, and damaged bytes.
#include "roughly/static_filter.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "roughly/static_filter_view.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"
#include "support/levels.hpp"
#include "support/statistics.hpp"

using namespace roughly;
using namespace support;

namespace {

using Key = std::uint64_t;
using Keys = std::span<const Key>;
using Filter = StaticFilter<Key>;
using View = StaticFilterView<Key>;

template <class AnyFilter, class Item>
std::size_t hits(const AnyFilter& filter, std::span<const Item> keys) {
  std::vector<std::uint8_t> found(keys.size());
  return filter.contains_many(keys, found);
}

/// The hits of a loop, which must be those of a batch.
template <class AnyFilter>
std::size_t hits_of_both_ways(const AnyFilter& filter, Keys keys) {
  std::vector<std::uint8_t> found(keys.size());
  const std::size_t count = filter.contains_many(keys, found);
  CHECK(std::ranges::equal(keys, found, {}, [&](Key key) { return filter.contains(key) ? 1 : 0; }));
  return count;
}

double bound_in_bytes(std::size_t keys, double rate) {
  return static_cast<double>(keys) * -std::log2(rate) / 8;
}

std::size_t larger_size(const Filter& filter) {
  return std::max(filter.memory_bytes(), serialize(filter).size());
}

// These are the offsets of the fields in an image.
constexpr std::size_t size_at = state_offset;
constexpr std::size_t table_bytes_at = state_offset + 16;
constexpr std::size_t columns_at = state_offset + 24;
constexpr std::size_t steps_at = state_offset + 28;
constexpr std::size_t narrow_at = state_offset + 32;
constexpr std::size_t table_at = 128;

}  // namespace

static_assert(QueryableFilter<Filter> && !MembershipFilter<Filter> && Serializable<Filter> &&
              !Mergeable<Filter>);
static_assert(QueryableFilter<View> && std::is_nothrow_move_constructible_v<Filter>);
static_assert(!std::is_constructible_v<View, Image> && std::is_constructible_v<View, Image&>);

TEST_CASE("A static filter is a value") {
  laws::check_value_laws([](Keys keys) { return Filter(keys); }, numbers(700));

  Filter filter({1, 2, 3}, {.false_positive_rate = 1e-6, .seed = 5});
  CHECK(Filter({3, 2, 1, 2}, filter.options()) == filter);
  CHECK(
      detail::printed(filter).starts_with("StaticFilter(false_positive_rate=1e-06, size=3, seed=5, memory="));
  std::vector<std::uint32_t> positions(3);
  CHECK(filter.select_many({7, 3, 1}, positions) == 2);
  CHECK(positions == std::vector<std::uint32_t>{1, 2, 0});

  const Filter moved = std::move(filter);
  CHECK(moved.size() == 3);
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  CHECK(filter == Filter(Keys(), moved.options()));
  CHECK(hits_of_both_ways(filter, numbers(100)) == 0);
  CHECK(filter.false_positive_rate() == 0);
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}

TEST_CASE("A static filter of any size up to 3,000 loses no key, and keeps its rate and its size",
          "[statistical]") {
  const auto keys = numbers(7000);
  const Keys absent = Keys(keys).subspan(3000);
  double passed = 0;
  double expected = 0;
  for (std::size_t size = 0; size <= 3000; ++size) {
    const double rate = std::array{0.01, 0.3, 1e-3, 1e-9, 0.0078, 1e-5, 0.5}[size % 7];
    CAPTURE(size, rate);
    const Filter filter(Keys(keys).first(size), {.false_positive_rate = rate, .seed = size});
    REQUIRE(filter.size() == size);
    REQUIRE(hits(filter, Keys(keys).first(size)) == size);
    REQUIRE(filter.false_positive_rate() <= rate);
    if (size >= 1000 && rate <= 0.01) {
      REQUIRE(static_cast<double>(larger_size(filter)) <= (1.15 * bound_in_bytes(size, rate)) + 200);
    }
    if (size != 0 && rate <= 0.01) {
      const auto count = static_cast<double>(hits(filter, absent));
      const double mean = filter.false_positive_rate() * static_cast<double>(absent.size());
      // So many sizes are tried that the usual tolerance would be passed by chance.
      REQUIRE(deviations(count, mean) < tolerance + 1);
      passed += count;
      expected += mean;
    }
  }
  CHECK(std::abs(deviations(passed, expected)) < tolerance);
}

TEST_CASE("A static filter loses no key around the sizes at which its build changes", "[slow]") {
  // These are where layers stop being made again, the hashes take many bins, the parts become 2, 3 and then
  // 16, the second layer has many bins, and a bin is sorted in two passes.
  const auto keys = numbers(530'000);
  for (const std::size_t boundary : {16'384U, 32'768U, 34'645U, 69'325U, 277'400U, 524'288U}) {
    for (const std::size_t size : {boundary - 70, boundary - 1, boundary, boundary + 1, boundary + 70}) {
      CAPTURE(size);
      const Filter filter(Keys(keys).first(size), {.seed = size});
      CHECK(filter.size() == size);
      CHECK(hits(filter, Keys(keys).first(size)) == size);
      CHECK(filter.false_positive_rate() <= 0.01);
    }
  }
}

TEST_CASE("From 100,000 keys a static filter is within 3% of the bound, at any rate", "[statistical]") {
  const auto keys = numbers(100'000);
  const auto absent = numbers(2'000'000, keys.size());
  // Rates midway between powers of two cost the most. 13 and 26 columns fill a pass of the build.
  for (const double rate : {1e-2, 0.0078125, 0.0053, 0x1p-8, 1e-3, 0x1p-13, 1e-4, 1e-6, 0x1p-26, 1e-9}) {
    CAPTURE(rate);
    const Filter filter(keys, {.false_positive_rate = rate});
    CHECK(static_cast<double>(larger_size(filter)) <= 1.03 * bound_in_bytes(keys.size(), rate));
    CHECK(hits_of_both_ways(filter, keys) == keys.size());
    CHECK(filter.false_positive_rate() <= rate);
    CHECK(std::abs(deviations(static_cast<double>(hits(filter, Keys(absent))),
                              filter.false_positive_rate() * static_cast<double>(absent.size()))) <
          tolerance);
  }
}

TEST_CASE("A static filter keeps its rate on structured keys", "[statistical]") {
  for_each_key_pattern(400'000, []<class Item>(const std::vector<Item>& items) {
    const auto present = std::span(items).first(50'000);
    const auto absent = std::span(items).subspan(present.size());
    const StaticFilter<Item> filter(present, {.false_positive_rate = 0.003});
    CHECK(hits(filter, present) == present.size());
    CHECK(deviations(static_cast<double>(hits(filter, absent)), 0.003 * static_cast<double>(absent.size())) <
          tolerance);
  });
}

TEST_CASE("Hashes that are far from uniform still build a filter that loses none") {
  // They crowd into one bucket, or differ only at the top. The hash 0 has no coefficients in the first layer.
  for (const Key stride : {Key{1}, Key{1} << 30, Key{1} << 48}) {
    for (const std::size_t size : {100U, 40'000U}) {
      CAPTURE(stride, size);
      std::vector<Prehashed> hashes;
      for (const Key number : numbers(size, 0, stride)) {
        hashes.push_back(Prehashed{number});
      }
      std::ranges::reverse(hashes);
      const Filter filter(hashes);
      CHECK(filter.size() == hashes.size());
      CHECK(hits(filter, std::span<const Prehashed>(hashes)) == hashes.size());
    }
  }
}

TEST_CASE("A view answers as its filter does, at any alignment and at every level") {
  const auto keys = numbers(4001);
  for (const double rate : {0.3, 0.01, 1e-3, 1e-15}) {
    CAPTURE(rate);
    const Filter filter(Keys(keys).first(2000), {.false_positive_rate = rate});
    const std::size_t expected = hits(filter, Keys(keys));
    const std::string bytes = "x" + as_text(serialize(filter));
    const View view(std::string_view(bytes).substr(1));
    at_every_level([&] {
      CHECK(hits_of_both_ways(view, Keys(keys).first(2000)) == 2000);
      CHECK(hits_of_both_ways(view, keys) == expected);
    });
    CHECK(view.size() == 2000);
    CHECK(view.bits() == filter.bits());
    CHECK(view.false_positive_rate() == filter.false_positive_rate());
  }

  const Image nothing = serialize(Filter(Keys()));
  CHECK(View(nothing).empty());
  CHECK(hits_of_both_ways(View(nothing), keys) == 0);
}

TEST_CASE("A damaged static filter is refused by the loader and by the view") {
  const Image image = serialize(Filter(numbers(1000)));
  const auto both_refuse = [](const char* reason, const Image& damaged) {
    refuses<Filter>(reason, damaged);
    throws<FormatError>(reason, [&] { return View(damaged, {.verify_checksum = false}); });
  };
  both_refuse("without keys has a table", patched(image, size_at, std::uint64_t{0}));
  both_refuse("slots for 5000 keys", patched(image, size_at, std::uint64_t{5000}));
  both_refuse("cannot have", patched(image, size_at, std::uint64_t{1} << 36));
  both_refuse("cannot have", patched(image, size_at + 8, 1.5));
  both_refuse("cut short", patched(image, table_bytes_at, std::uint64_t{1} << 40));
  both_refuse("0 columns", patched(image, columns_at, std::uint32_t{0}));
  both_refuse("53 columns", patched(image, columns_at, std::uint32_t{53}));
  both_refuse("does not fit", patched(image, columns_at, std::uint32_t{20}));
  both_refuse("has no layer", patched(image, steps_at, std::uint32_t{0}));
  both_refuse("does not fit", patched(image, steps_at, ~std::uint32_t{0}));
  both_refuse("narrow ones", patched(image, narrow_at, std::uint32_t{1000}));
  both_refuse("reserved", patched(image, table_at - 1, std::uint8_t{1}));
  both_refuse("zeros alone", patched(image, image.size() - 9, std::uint8_t{1}));

  Image flipped = image;
  flipped[table_at] ^= std::byte{1};
  throws<FormatError>("checksum", [&] { return View(flipped); });
}

TEST_CASE("No damaged byte makes a view read outside its image, or its two queries differ") {
  const auto keys = numbers(400);
  const Image image = serialize(Filter(Keys(keys).first(300), {.false_positive_rate = 0.1}));
  std::size_t opened = 0;
  for (std::size_t at = state_offset; at < image.size(); ++at) {
    Image damaged = image;
    damaged[at] = ~damaged[at];
    if (const auto view = View::try_open(damaged, {.verify_checksum = false})) {
      hits_of_both_ways(*view, keys);
      ++opened;
    }
  }
  CHECK(opened > 100);
}
