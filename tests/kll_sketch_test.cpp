#include "roughly/kll_sketch.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory_resource>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "roughly/sharded.hpp"
#include "roughly/sliding_window.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/kll_samples.hpp"
#include "support/laws.hpp"
#include "support/levels.hpp"

using namespace roughly;
using namespace support;

namespace {

using Integers = KllSketch<std::int64_t>;
using Reals = KllSketch<double>;
using Seconds = std::chrono::duration<double>;
using Strings = KllSketch<std::string>;
using Floats = KllSketch<float, std::greater<>, std::pmr::polymorphic_allocator<std::byte>>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::uint64_t most = ~std::uint64_t{0};

template <class Sketch, class Value>
concept Takes = requires(Sketch sketch, Value value) { sketch.insert(value); };

static_assert(QuantileSketch<Integers> && Mergeable<Strings> && Serializable<Strings>);
static_assert(Takes<Integers, int> && Takes<Reals, int> && Takes<Strings, std::string_view>);
static_assert(!Takes<Integers, double> && !Takes<Strings, int>);
static_assert(!Takes<KllSketch<std::pair<int, int>>, std::pair<int, double>>);

/// A comparison that has no default is given to the loader.
static_assert(Serializable<KllSketch<int, std::reference_wrapper<const std::less<int>>>>);

/// Counts down at each copy and comparison of a Fragile, and throws at 0.
int steps_left = -1;

void take_step() {
  if (steps_left >= 0 && steps_left-- == 0) {
    throw std::range_error("out of steps");
  }
}

/// It has no default, no assignment, no hash and no `==`.
struct Fragile {
  explicit Fragile(int given) : number(given) {}
  Fragile(const Fragile& other) : number(other.number) { take_step(); }
  Fragile(Fragile&& other) noexcept : number(std::exchange(other.number, -1)) {}
  Fragile& operator=(const Fragile&) = delete;
  ~Fragile() = default;

  int number;
};

struct ByNumberTimes {
  int sign;
  bool operator()(const Fragile& a, const Fragile& b) const {
    take_step();
    return sign * a.number < sign * b.number;
  }
};

}  // namespace

TEST_CASE("A KLL sketch obeys the laws") {
  laws::check_all(Integers({.k = 20}), scattered<std::int64_t>(9000));
  laws::check_all(Strings({.k = 8}), scattered<std::string>(1500));
}

TEST_CASE("KLL's vector sort agrees with std::sort at every length and vector level") {
  const auto check = []<class Key>(Key) {
    Random random(2);
    for (std::size_t length = 0; length < 300; ++length) {
      std::vector<Key> keys(length + detail::kll::tile_size);
      for (Key& key : keys) {
        key = static_cast<Key>(length % 2 == 0 ? random.bits() : random.bits() % 5);
      }
      std::vector<Key> expected = keys;
      std::sort(expected.data(), expected.data() + length);
      detail::kll::sort_keys(std::span(keys).first(length));
      REQUIRE(keys == expected);
    }
  };
  at_every_level([&] {
    check(std::int32_t{});
    check(std::int64_t{});
  });
}

TEST_CASE("A KLL sketch is sized by its error or by k") {
  CHECK(Reals().options().k == 269);
  CHECK(Reals() == Reals({.error = 0.01}));
  CHECK_THAT(Reals({.k = 200}).error(), WithinAbs(0.01329, 1e-5));
  for (const int k : {8, 9, 200, 4097, 65'535}) {
    const double error = Reals({.k = k}).error();
    CHECK(Reals({.error = error}).options().k == k);
  }
  CHECK(Reals({.error = 0.9}).options().k == 8);
  throws<std::invalid_argument>("k is 7", [] { Reals({.k = 7}); });
  throws<std::invalid_argument>("k is -1", [] { Reals({.k = -1}); });
  throws<std::length_error>("k is 65536", [] { Reals({.k = 65'536}); });
  throws<std::invalid_argument>("error is 0", [] { Reals({.error = 0}); });
  throws<std::invalid_argument>("error is nan", [] { Reals({.error = not_a_number}); });
  throws<std::length_error>("error is 1e-05", [] { Reals({.error = 1e-5}); });
  throws<std::invalid_argument>("both", [] { Reals({.error = 0.01, .k = 200}); });
}

TEST_CASE("A quantile is the first item whose cdf reaches it, however the product is rounded") {
  KllSketch<double> sketch;
  for (int value = 1; value <= 200; ++value) {
    sketch.insert(value);
  }
  for (int value = 1; value <= 200; ++value) {
    CHECK(sketch.quantile(sketch.cdf(value)) == value);
  }
}

TEST_CASE("A KLL sketch is exact up to 3 k items, and 64-bit integers stay so") {
  constexpr std::int64_t base = std::numeric_limits<std::int64_t>::max() - 300;
  Integers sketch({.k = 200});
  for (const std::int64_t offset : scattered<std::int64_t>(600)) {
    sketch.insert(base + offset);
  }
  CHECK(sketch.is_exact());
  for (int rank = 1; rank <= 600; ++rank) {
    const std::int64_t item = base - 301 + rank;
    REQUIRE(sketch.quantile((rank - 0.5) / 600) == item);
    REQUIRE(sketch.cdf(item) == rank / 600.0);
  }
  CHECK(sketch.bounds(0.5) == Interval<std::int64_t>{base - 1, base - 1});
  sketch.insert(std::numeric_limits<std::int64_t>::min());
  CHECK_FALSE(sketch.is_exact());
  CHECK(sketch.quantiles({0, 1}) == std::vector{std::numeric_limits<std::int64_t>::min(), base + 299});
  CHECK(deserialize<Integers>(serialize(sketch)) == sketch);
}

TEST_CASE("A KLL sketch orders every finite double, and has one zero") {
  using Limits = std::numeric_limits<double>;
  const std::vector<double> rising{Limits::lowest(),     -1, -Limits::denorm_min(), 0,
                                   Limits::denorm_min(), 1,  Limits::max()};
  Reals sketch;
  sketch.insert_many(std::vector(rising.rbegin(), rising.rend()));
  sketch = deserialize<Reals>(serialize(sketch));
  for (std::size_t index = 0; index < rising.size(); ++index) {
    CHECK(sketch.samples()[index] == Reals::Sample{rising[index], 1});
  }
  CHECK(sketch.cdf(-0.0) == 4.0 / 7);
  CHECK(sketch.cdf(-infinity) == 0);
  CHECK(sketch.cdf(infinity) == 1);
  CHECK(serialize(laws::filled(Reals(), std::vector{-0.0})) ==
        serialize(laws::filled(Reals(), std::vector{0.0})));
}

TEST_CASE("An empty KLL sketch answers NaN, or throws where its items have none") {
  CHECK(std::isnan(Reals().quantile(0.5)));
  CHECK(std::isnan(Reals().min()));
  CHECK(std::isnan(Integers().cdf(1)));
  throws<std::out_of_range>("empty", [] { return Integers().quantile(0.5); });
  throws<std::out_of_range>("empty", [] { return Strings().max(); });
  throws<std::invalid_argument>("q is 1.5", [] { return Integers().quantile(1.5); });
  throws<std::invalid_argument>("q is -1", [] { return Reals().quantiles({0.5, -1}); });
  throws<std::invalid_argument>("NaN", [] { return Reals().cdf(not_a_number); });
}

TEST_CASE("A KLL sketch refuses a value that is not finite, and a batch keeps those before it") {
  // The longer start is being sampled.
  for (const std::int64_t start : {0, 30'000}) {
    const Reals before = kll_of<double>({.k = 32}, start);
    for (const double bad : {not_a_number, -not_a_number, infinity, -infinity}) {
      Reals sketch = before;
      throws<InvalidValue>("must be finite", [&] { sketch.insert(bad); });
      throws<InvalidValue>("must be finite", [&] { sketch.insert(bad, 5); });
      CHECK_FALSE(sketch.try_insert(bad));
      CHECK(sketch == before);

      std::vector<double> values = scattered<double>(1000);
      values[777] = bad;
      CHECK(sketch.try_insert_many(values) == 777);
      CHECK(sketch == laws::filled(before, std::span(values).first(777)));
      throws<InvalidValue>("the first 777 were inserted", [&] { sketch.insert_many(values); });
    }
  }
  CHECK_FALSE(detail::kll::is_finite_item(std::pair(1, std::vector{0.5, not_a_number})));
  CHECK_FALSE(detail::kll::is_finite_item(std::optional(not_a_number)));
  CHECK_FALSE(detail::kll::is_finite_item(std::variant<int, double>(infinity)));
  CHECK_FALSE(detail::kll::is_finite_item(std::chrono::sys_time<Seconds>(Seconds(not_a_number))));
  CHECK(detail::kll::is_finite_item(std::optional<double>()));
}

TEST_CASE("A KLL sketch never cuts a number of another type") {
  Integers integers;
  throws<InvalidValue>("value is 18446744073709551615", [&] { integers.insert(most); });
  CHECK(integers.try_insert_many(std::vector<std::uint64_t>{1, 2, most, 3}) == 2);
  CHECK(integers.cdf(most) == 1);

  Reals reals;
  CHECK(reals.try_insert(std::int64_t{1} << 53));
  CHECK_FALSE(reals.try_insert((std::int64_t{1} << 53) + 1, 2));
  throws<InvalidValue>("keep its value", [&] { return reals.cdf((std::int64_t{1} << 53) + 1); });

  Floats falling;
  falling.insert_many({0.1F, 0.5F});
  throws<InvalidValue>("value is 0.1", [&] { falling.insert(0.1); });
  CHECK(falling.min() == 0.5F);
  CHECK(falling.cdf(0.1) == 1);  // The float 0.1 is a little more than the double.
  CHECK(falling.cdf(0.2) == 0.5);

  CHECK_FALSE(detail::kll::keeps_value<std::uint64_t>(-1));
  CHECK_FALSE(detail::kll::keeps_value<std::optional<unsigned>>(std::optional(-1)));
  CHECK_FALSE(detail::kll::keeps_value<std::pair<unsigned, int>>(std::pair(-1, 1)));
}

TEST_CASE("A KLL sketch of narrow integers keeps their whole range, and takes nothing beyond it") {
  std::vector<std::uint8_t> bytes;
  for (const std::int64_t number : scattered<std::int64_t>(5120)) {
    bytes.push_back(static_cast<std::uint8_t>(number));
  }
  KllSketch<std::uint8_t> sketch({.k = 16});
  sketch.insert_many(bytes);
  CHECK(sketch == laws::filled(KllSketch<std::uint8_t>({.k = 16}), bytes));
  CHECK(sketch.quantiles({0, 1}) == std::vector<std::uint8_t>{0, 255});
  CHECK_FALSE(sketch.try_insert(256));
  CHECK_FALSE(sketch.try_insert(-1));
  CHECK(sketch.cdf(-1) == 0);
  CHECK(sketch.cdf(256) == 1);
}

TEST_CASE("A weighted KLL insert is exact, and the total never wraps") {
  Integers sketch;
  sketch.insert(1, 0);
  CHECK(sketch.empty());
  sketch.insert_many(std::vector{10, 20, 30}, std::vector{3, 1, 996});
  CHECK(sketch.is_exact());
  CHECK(sketch.cdf(20) == 0.004);
  CHECK(sketch.quantiles({0.003, 0.0035, 0.5}) == std::vector<std::int64_t>{10, 20, 30});
  CHECK_FALSE(sketch.try_insert(1, -1));
  throws<InvalidValue>("weight is -1", [&] { sketch.insert(1, -1); });

  sketch.insert(40, most - 1100);
  CHECK(sketch.try_insert_many(scattered<std::int64_t>(500)) == 100);
  CHECK(sketch.total() == most);
  const Integers full = sketch;
  throws<InvalidValue>("the total must stay", [&] { sketch.insert(1); });
  throws<InvalidValue>("the total must stay", [&] { sketch.insert(1, 2); });
  throws<InvalidValue>("the total must stay", [&] { sketch.merge(full); });
  CHECK_FALSE(sketch.try_merge(full));
  CHECK(deserialize<Integers>(serialize(sketch)) == full);
}

TEST_CASE("A KLL sketch merges with any k, and its error then tells the truth") {
  const Integers coarse = kll_of<std::int64_t>({.k = 20, .seed = 1}, 1000);
  Integers sketch = kll_of<std::int64_t>({.k = 200}, 5000);
  const double own = sketch.error();
  sketch.merge(kll_of<std::int64_t>({.k = 20}, 50));
  sketch.merge(kll_of<std::int64_t>({.k = 2000}, 50'000));
  CHECK(sketch.error() == own);
  CHECK(sketch.samples().size() <= 600);
  sketch.merge(coarse);
  CHECK(deserialize<Integers>(serialize(sketch)).error() == coarse.error());
  CHECK(sketch.options().k == 200);
  CHECK(sketch.total() == 56'050);
  sketch.clear();
  CHECK(sketch.error() == own);
}

TEST_CASE("Merging a KLL sketch with its copy changes no answer") {
  const Reals original = kll_of<double>({.k = 32}, 30'003);
  Reals doubled = original;
  for (int step = 0; step < 40; ++step) {
    doubled.merge(Reals(doubled));
  }
  CHECK(doubled.total() == original.total() << 40);
  CHECK(doubled.quantiles({0, 0.1, 0.5, 0.9, 1}) == original.quantiles({0, 0.1, 0.5, 0.9, 1}));
}

TEST_CASE("A KLL sketch has memory that is bounded by k") {
  Random random(3);
  for (const std::size_t k : {8U, 17U, 200U}) {
    Integers sketch({.k = k});
    for (int step = 0; step < 3000; ++step) {
      sketch.insert(random.below(1000), random.skewed(1 + static_cast<std::size_t>(step) / 60));
    }
    CHECK(sketch.samples().size() <= (3 * k) + 64);
    CHECK(sketch.memory_bytes() <= (24 * k) + 1536);
  }
}

TEST_CASE("A KLL sketch keeps its memory in its resource") {
  std::vector<std::byte> memory(200'000);
  std::pmr::monotonic_buffer_resource arena(memory.data(), memory.size(), std::pmr::null_memory_resource());
  auto* const usual = std::pmr::set_default_resource(std::pmr::null_memory_resource());
  Floats sketch({.k = 50}, &arena);
  sketch.insert_many(scattered<float>(50'000));
  sketch.merge(deserialize<Floats>(serialize(sketch), Floats::allocator_type(&arena)));
  const float median = sketch.quantile(0.5);
  std::pmr::set_default_resource(usual);
  CHECK_THAT(median, WithinAbs(0, sketch.error() * 50'000 / 8));

  Floats elsewhere;
  elsewhere = std::move(sketch);
  CHECK(elsewhere.get_allocator().resource() == usual);
  CHECK(elsewhere.total() == 100'000);
}

TEST_CASE("A comparison or a copy that throws leaves a KLL sketch as it was") {
  using Sketch = KllSketch<Fragile, ByNumberTimes>;
  Sketch sketch({.k = 8}, ByNumberTimes{-1});
  Sketch other = sketch;
  const auto fail_at_each_step = [&](const auto& change) {
    const Sketch before = sketch;  // NOLINT(performance-unnecessary-copy-initialization): `change` alters it.
    for (int steps = 0;; ++steps) {
      steps_left = steps;
      try {
        change();
        break;
      } catch (const std::range_error&) {
        REQUIRE((sketch == before));
      }
    }
    steps_left = -1;
  };
  for (int index = 0; index < 60; ++index) {
    const Fragile item(index * 37 % 60);
    other.insert(Fragile(index));
    fail_at_each_step([&] { sketch.insert(item); });
    if (index % 25 == 5) {
      fail_at_each_step([&] { sketch.insert(item, 6); });
      fail_at_each_step([&] { sketch.merge(other); });
    }
  }
  CHECK(sketch.min().number == 59);
  CHECK(sketch.max().number == 0);
  CHECK(sketch.total() == 60 + (3 * 6) + 6 + 31 + 56);
}

TEST_CASE("A saved KLL sketch loads only as its own type and order of items") {
  const Image image = serialize(kll_of<std::int64_t>({}, 20));
  refuses<Reals>("are 'i64<', not 'f64<'", image);
  refuses<Strings>("are 'i64<', not 'string<'", image);
  refuses<Floats>("are 'i64<', not 'f32>'", image);

  using detail::kll::item_name;
  CHECK(item_name<std::uint64_t, std::less<>>() == "u64<");
  CHECK(item_name<std::int32_t, ByNumberTimes>() == "i32?");
  CHECK(item_name<std::pair<std::string, std::vector<float>>, std::greater<>>() == "(bytes,[f32])>");
  CHECK(item_name<std::optional<std::chrono::hours>, std::less<>>() == "optional(duration)<");
  CHECK(item_name<std::variant<std::monostate, std::chrono::sys_seconds, Seconds>, std::less<>>() ==
        "variant(,time,duration(f64*1/1))<");
}

TEST_CASE("A KLL loader checks each field, and whatever it accepts is a working sketch") {
  const Image image = serialize(kll_of<std::int64_t>({.k = 8}, 100));
  constexpr std::size_t k_offset = detail::header_size + 6;
  constexpr std::size_t height_offset = k_offset + 10;
  refuses<Integers>("k is 7", patched(image, k_offset, std::uint16_t{7}));
  refuses<Integers>("65 levels", patched(image, height_offset, std::uint8_t{65}));
  refuses<Integers>("unsorted", patched(image, height_offset + 1, std::uint8_t{0}));
  refuses<Integers>("coarsest k is 9", patched(image, height_offset + 2, std::uint16_t{9}));
  refuses<Integers>("over 544 items",
                    patched(serialize(kll_of<std::int64_t>({}, 600)), k_offset, std::uint16_t{8}));

  for (std::size_t bit = 8 * detail::header_size; bit < 8 * (image.size() - 8); ++bit) {
    Image damaged = image;
    damaged[bit / 8] ^= std::byte{1} << (bit % 8);
    damaged = resealed(damaged);
    if (auto loaded = try_deserialize<Integers>(damaged)) {
      CAPTURE(bit);
      REQUIRE(serialize(*loaded) == damaged);
      loaded->insert_many(scattered<std::int64_t>(100));
      REQUIRE(std::ranges::is_sorted(loaded->quantiles({0, 0.2, 0.4, 0.6, 0.8, 1})));
    }
  }
}

TEST_CASE("KLL sketches work in shards and in a window") {
  Sharded<Integers> shared{Integers()};
  SlidingWindow<Integers> window(Integers(), 2);
  for (std::int64_t period = 0; period < 3; ++period) {
    window.advance();
    window.insert(period, 10);
    shared.insert(period);
  }
  CHECK(shared.snapshot().quantile(0.5) == 1);
  CHECK(window.merged().quantiles({0, 0.5, 1}) == std::vector<std::int64_t>{1, 1, 2});
}
