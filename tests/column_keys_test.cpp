// Optionals, variants, times and 128-bit integers are keys, and views stand for the strings inside a key.
#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <ratio>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "roughly/bloom_filter.hpp"
#include "roughly/min_hash_index.hpp"
#include "roughly/top_k.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/golden.hpp"
#include "support/row_samples.hpp"

using namespace roughly;
using namespace support;
using namespace std::chrono_literals;
using namespace std::string_view_literals;

namespace {

using Seconds = Second::duration;
using Millis = std::chrono::milliseconds;
using Nanos = std::chrono::nanoseconds;
using ShortMillis = std::chrono::duration<std::int32_t, std::milli>;
using MaybeText = std::optional<std::string>;
using Name = std::tuple<std::string, MaybeText, int>;

template <class Key>
std::uint64_t hash_of(const Key& key) {
  return Hash<Key>()(key);
}

/// The hash that a sketch of `Key` gives the argument.
template <class Key, class H = Hash<Key>, class Argument>
std::uint64_t hash_as(const Argument& argument) {
  return detail::KeyHasher<Key, H>(H(), default_seed)(argument);
}

template <class Key, class Argument>
constexpr bool takes = detail::KeyFor<Argument, Key, Hash<Key>>;

template <class Key>
Image saved(const Key& key) {
  return detail::bytes_written_by([&](Writer& out) { KeyCodec<Key>::write(out, key); });
}

/// The key in these bytes, or nothing if they are refused.
template <class Key>
std::optional<Key> loaded(const Image& bytes) {
  Reader in(bytes);
  const Key key = KeyCodec<Key>::read(in);
  return in.ok() ? std::optional<Key>(key) : std::nullopt;
}

/// A string that counts how many of its kind were made.
struct CountedText {
  static inline int made = 0;
  std::string text;

  CountedText() { ++made; }
  CountedText(const char* given) : text(given) { ++made; }

  [[nodiscard]] char* data() { return text.data(); }
  [[nodiscard]] const char* data() const { return text.data(); }
  [[nodiscard]] std::size_t size() const { return text.size(); }
  void resize(std::size_t size) { text.resize(size); }
};

struct ByLength {
  std::size_t operator()(const Name& name) const { return std::get<0>(name).size(); }
};

/// Copying it fails, which leaves a variant without a value.
struct Fragile {
  Fragile() = default;
  Fragile(const Fragile&) { throw std::runtime_error("no copy"); }
  Fragile& operator=(const Fragile&) = delete;
  ~Fragile() = default;
};

}  // namespace

static_assert(Hash<std::optional<int>>::id == "integer?");
static_assert(Hash<Millis>::id == "duration" && Hash<Nanos>::id == "duration" && Hash<Second>::id == "time");
static_assert(Hash<Row>::id == "(bytes?,<empty|integer|bytes>,duration,time,duration:float*1/60)");
static_assert(Hash<std::chrono::duration<std::int64_t, std::pico>>::id == "duration:integer*1/1000000000000");

static_assert(takes<Millis, Seconds> && !takes<Seconds, Millis> && !takes<Millis, int> &&
              !takes<Second, Seconds>);
static_assert(takes<std::optional<int>, std::nullopt_t> && !takes<int, std::optional<int>>);
static_assert(!takes<std::optional<int>, double> && !takes<std::optional<int>, std::optional<double>>);
static_assert(!takes<std::variant<std::pair<int, int>, bool>, std::pair<int, double>>);
static_assert(!takes<Name, std::tuple<std::string_view, const char*, double>>);
static_assert(!takes<Name, std::pair<std::string_view, const char*>>);
static_assert(!detail::Hashable<std::optional<int*>> && !detail::Hashable<std::variant<int, int*>>);
static_assert(detail::is_borrowed<std::optional<std::string_view>>());
static_assert(detail::is_borrowed<std::variant<int, std::string_view>>() && !detail::is_borrowed<Row>());

// The fixed values were worked out from docs/format.md, without the library.
TEST_CASE("Optionals, variants and times have the hashes that the format gives them") {
  CHECK(hash_of(std::optional(7)) == hash_of(7));
  CHECK(hash_of(std::optional<int>()) == 0xe7ab'd9db'fecb'e77c);
  CHECK(hash_of(std::optional<std::optional<int>>()) == 0xcd69'cc93'b1cb'3e03);
  CHECK(hash_of(Cell()) == 0x4821'8226'ff3c'd4bf);
  CHECK(hash_of(Cell(7)) == 0x9b71'fa71'b8ae'399a);
  CHECK(hash_of(Cell("a")) == 0x2f00'3fc5'4fb7'6281);
  CHECK(hash_of(-3ms) == hash_of(-3'000'000));
  CHECK(hash_of(Seconds::max()) == 0x5bfa'4034'598a'a5c3);
  CHECK(hash_of(Frames(1.5F)) == hash_of(1.5));
}

TEST_CASE("Sketches of such keys save their golden images") {
  check_golden("bloom_of_rows", with_sample_rows(BloomFilter<Row>({.capacity = 7, .seed = 5})));
  const auto rows = with_sample_rows(TopK<Row>({.k = 3, .capacity = 10}));
  check_golden("top_k_of_rows", rows);
  CHECK(rows.estimate(sample_row(5)) == 6);
  CHECK(rows.top().front().key == sample_row(6));
  CHECK(serialize(rows)[4] == std::byte{2});
}

TEST_CASE("Keys that differ only in where they are empty have different hashes") {
  using Maybe = std::optional<int>;
  using Fields = std::tuple<std::optional<Maybe>, Maybe, std::variant<int, std::int64_t, std::monostate>>;
  std::set<std::uint64_t> hashes;
  for (const auto& first :
       {std::optional<Maybe>(), std::optional<Maybe>(std::in_place), std::optional<Maybe>(0)}) {
    for (const Maybe second : {Maybe(), Maybe(0)}) {
      hashes.insert({hash_of(Fields(first, second, 0)), hash_of(Fields(first, second, std::int64_t{0})),
                     hash_of(Fields(first, second, std::monostate()))});
    }
  }
  CHECK(hashes.size() == 18);
  CHECK(hash_of(MaybeText()) != hash_of(MaybeText("")));
}

TEST_CASE("A variant without a value is refused") {
  std::variant<int, Fragile> key;
  CHECK_THROWS_AS(key.emplace<1>(Fragile()), std::runtime_error);
  REQUIRE(key.valueless_by_exception());
  throws<InvalidValue>("without a value", [&] { return hash_of(key); });
}

TEST_CASE("Equal times are one key in any unit, and long ones stay apart") {
  constexpr std::int64_t last_short = std::numeric_limits<std::int64_t>::max() / 1'000'000'000;
  std::set<std::uint64_t> hashes;
  for (const std::int64_t count : {std::int64_t{1}, last_short, last_short + 1, std::int64_t{1} << 50}) {
    for (const Seconds time : {Seconds(count), Seconds(-count)}) {
      CHECK(hash_of(time) == hash_of(Millis(time)));
      CHECK(hash_as<Millis>(time) == hash_of(time));
      hashes.insert(hash_of(time));
    }
  }
  // As nanoseconds, these have the same low 64 bits as one second and as minus one.
  hashes.insert({hash_of(Seconds((std::int64_t{1} << 55) + 1)), hash_of(Seconds::max())});
  CHECK(hashes.size() == 10);
  CHECK(hash_of(std::chrono::duration<std::uint64_t, std::nano>(~std::uint64_t{0})) != hash_of(-1ns));
}

TEST_CASE("A batch of times has the hashes of its keys") {
  const auto check = []<class Time>(Time step) {
    std::vector<Time> times{Time::min(), Time::max()};
    for (int i = -50; i < 50; ++i) {
      times.push_back(i * step);
    }
    std::vector<std::uint64_t> hashes(times.size());
    std::vector<std::uint64_t> expected;
    detail::hash_all(detail::KeyHasher<Time, Hash<Time>>({}, default_seed), times, hashes);
    for (const Time time : times) {
      expected.push_back(hash_of(time));
    }
    CHECK(hashes == expected);
  };
  check(Nanos(7));
  check(Seconds(1'000'000'000));
}

TEST_CASE("A conversion that would cut a time or a number inside a key is refused") {
  constexpr std::int64_t big = std::int64_t{1} << 32;
  CHECK(hash_as<ShortMillis>(Seconds(2'147'483)) == hash_of(Seconds(2'147'483)));
  CHECK(hash_as<ShortMillis>(Seconds(-2'147'483)) == hash_of(Seconds(-2'147'483)));
  CHECK_THROWS_AS(hash_as<ShortMillis>(Seconds(2'147'484)), InvalidValue);
  CHECK_THROWS_AS(hash_as<ShortMillis>(Seconds(-2'147'484)), InvalidValue);
  CHECK_THROWS_AS(hash_as<Nanos>(Seconds::max()), InvalidValue);
  CHECK_THROWS_AS(hash_as<std::chrono::duration<std::uint64_t>>(-1s), InvalidValue);
  CHECK_THROWS_AS((hash_as<std::chrono::time_point<std::chrono::system_clock, Nanos>>(Second::max())),
                  InvalidValue);
  CHECK_THROWS_AS(hash_as<Frames>(Seconds(16'777'217)), InvalidValue);

  CHECK(hash_as<std::optional<int>>(std::optional<std::int64_t>(7)) == hash_of(7));
  CHECK(hash_as<std::optional<int>>(std::optional<std::int64_t>()) == hash_of(std::optional<int>()));
  CHECK_THROWS_AS(hash_as<std::optional<int>>(big), InvalidValue);
  CHECK_THROWS_AS(hash_as<std::optional<int>>(std::optional(big)), InvalidValue);
  CHECK(hash_as<Cell>(7) == hash_of(Cell(7)));
  CHECK_THROWS_AS((hash_as<std::variant<int, Nanos>>(Seconds::max())), InvalidValue);
  CHECK_THROWS_AS(hash_as<Name>(std::tuple("a"sv, std::nullopt, big)), InvalidValue);
}

TEST_CASE("A saved time loads in any unit that holds it exactly") {
  CHECK(loaded<Seconds>(saved(-3000ms)) == -3s);
  CHECK(loaded<Seconds>(saved(Seconds::min())) == Seconds::min());
  CHECK(loaded<Nanos>(saved(2h)) == 2h);
  CHECK_FALSE(loaded<Seconds>(saved(1500ms)).has_value());
  CHECK_FALSE(loaded<Nanos>(saved(Seconds::max())).has_value());
  CHECK_FALSE(loaded<ShortMillis>(saved(Seconds(2'147'484))).has_value());
}

TEST_CASE("A saved optional or variant with an unknown mark is refused") {
  Image optional = saved(std::optional(7));
  optional[0] = std::byte{2};
  CHECK_FALSE(loaded<std::optional<int>>(optional).has_value());
  Image variant = saved(Cell(7));
  variant[0] = std::byte{3};
  CHECK_FALSE(loaded<Cell>(variant).has_value());
}

#if defined(__SIZEOF_INT128__)
TEST_CASE("A 128-bit integer is a key by its value") {
  constexpr __int128_t one = 1;
  static_assert(Hash<__uint128_t>::id == "integer128");
  CHECK(hash_of(-7 * one) == hash_of(-7));
  CHECK(hash_of(one << 63) == 0x2d97'54a4'a920'5800);
  CHECK(hash_of(one << 64) == 0xdb19'74e5'7923'8e40);
  CHECK(hash_of(__uint128_t{1} << 127) == 0xd2df'cd15'97ab'4de3);
  CHECK(hash_as<__int128_t>(one << 64) == hash_of(one << 64));
  CHECK(hash_as<__int128_t>(~std::uint64_t{0}) != hash_as<__int128_t>(-1));
  CHECK((loaded<__int128_t>(saved(5 - (one << 100))) == 5 - (one << 100)));

  std::set<std::uint64_t> hashes;
  for (std::uint64_t high = 0; high < 100; ++high) {
    hashes.insert(
        {hash_of((__uint128_t{high} << 64) | hash_of(high)), hash_of((__uint128_t{high} << 64) | high)});
  }
  CHECK(hashes.size() == 200);
}
#endif

TEST_CASE("Views and C strings stand for the strings inside a key") {
  const std::uint64_t hash = hash_of(Name("ab", "c", 1));
  CHECK(hash_as<Name>(std::tuple("ab"sv, "c"sv, std::int64_t{1})) == hash);
  CHECK(hash_as<Name>(std::tuple("ab", std::optional("c"sv), 1)) == hash);
  CHECK(hash_as<Name>(std::tuple("a"sv, "bc"sv, 1)) != hash);
  CHECK(hash_as<Name>(std::tuple("ab"sv, std::optional<std::string_view>(), 1)) ==
        hash_of(Name("ab", {}, 1)));
  CHECK(hash_as<MaybeText>("c") == hash_of(MaybeText("c")));
  CHECK(hash_as<Name, ByLength>(std::tuple("ab"sv, "c"sv, 1)) == hash_as<Name, ByLength>(Name("ab", "c", 1)));

  const char* const null = nullptr;
  throws<std::invalid_argument>("null pointer", [&] { return hash_as<Name>(std::tuple(null, "c", 1)); });
  throws<std::invalid_argument>("null pointer", [&] { return hash_as<MaybeText>(null); });
}

TEST_CASE("Only a sketch that keeps a key makes strings of its views") {
  using Pair = std::pair<CountedText, int>;
  TopK<Pair> top({.k = 2});
  top.insert(std::pair("kept"sv, 1));
  const int made = CountedText::made;
  CHECK(made > 0);
  top.insert_many(std::vector(40, std::pair("kept", 1)));
  CHECK(top.estimate(std::pair("kept"sv, 1)) == 41);
  CHECK(top.estimate(std::pair("other"sv, 1)) == 0);
  CHECK(CountedText::made == made);
  CHECK(top.top().front().key.first.text == "kept");
}

TEST_CASE("The memory of a kept key includes the strings in its optionals and variants") {
  const std::string text(1000, 'x');
  CHECK(detail::key_heap_bytes(std::pair(MaybeText(text), Cell(text))) >= 2000);
  CHECK(detail::key_heap_bytes(std::pair(MaybeText(), Cell())) == 0);
}

TEST_CASE("An index keeps and saves such ids") {
  using Id = std::pair<MaybeText, Millis>;
  MinHashIndex<int, Id> index({.threshold = 0.5});
  auto set = index.make_min_hash();
  set.insert_many({1, 2, 3});
  index.insert(std::pair("a"sv, 1s), set);
  index.insert(Id(std::nullopt, 1s), set);
  const auto copy = deserialize<MinHashIndex<int, Id>>(serialize(index));
  CHECK(copy.size() == 2);
  CHECK(copy.contains(Id("a", 1000ms)));
  CHECK_FALSE(copy.contains(Id("", 1000ms)));
}
