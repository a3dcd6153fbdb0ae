#include "roughly/top_k.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"
#include "support/ledger.hpp"

using namespace roughly;
using namespace support;

namespace {

using Numbers = TopK<std::uint64_t>;
using Words = TopK<std::string>;
using Counts = std::map<std::uint64_t, std::uint64_t>;
constexpr std::uint64_t max64 = ~std::uint64_t{0};

struct Endpoint {
  std::uint32_t address = 0;
  std::uint16_t port = 0;
};

auto roughly_key(const Endpoint& endpoint) { return std::tie(endpoint.address, endpoint.port); }

struct Colliding {
  std::size_t operator()(std::uint64_t key) const { return key % 2; }
};

/// Ignores the case of ASCII letters when it hashes, but brings no `equal`.
struct FoldingHash {
  static constexpr std::string_view id = "folding";

  static std::string folded(std::string_view text) {
    std::string small(text);
    std::ranges::transform(small, small.begin(),
                           [](char letter) { return static_cast<char>(letter | 0x20); });
    return small;
  }

  std::uint64_t operator()(std::string_view text) const { return Hash<std::string>()(folded(text), 0); }
};

struct IgnoringCase : FoldingHash {
  [[nodiscard]] bool equal(const std::string& a, const std::string& b) const {
    return folded(a) == folded(b);
  }
};

using Spellings = TopK<std::string, FoldingHash>;
using Names = TopK<std::string, IgnoringCase>;

/// Counts the bytes that are asked of it.
class Meter : public std::pmr::memory_resource {
 public:
  std::size_t bytes = 0;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    bytes += size;
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }
  void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

int format_version(const Image& image) { return std::to_integer<int>(image[4]); }

std::string ranking(const Words& sketch) {
  std::string keys;
  for (const auto& item : sketch.top()) {
    keys += item.key;
  }
  return keys;
}

}  // namespace

template <>
struct roughly::KeyCodec<Endpoint> {
  static void write(Writer& out, const Endpoint& key) {
    out.write(key.address);
    out.write(key.port);
  }
  static Endpoint read(Reader& in) { return {in.read<std::uint32_t>(), in.read<std::uint16_t>()}; }
};

TEST_CASE("A TopK obeys the laws, full or not") {
  Random random(1);
  std::vector<std::string> keys(3000);
  std::ranges::generate(keys, [&] { return words(1, random.skewed(9))[0]; });
  const Words blank({.k = 5, .capacity = GENERATE(5U, 40U, 600U)});
  laws::check_all(blank, keys);
  laws::refuses_to_merge(blank, Words({.k = 5, .capacity = 41}), keys);
  laws::refuses_to_merge(blank, Words({.k = 5, .capacity = blank.capacity(), .seed = 1}), keys);
}

TEST_CASE("Counts are exact while the distinct keys fit, also across a merge") {
  Numbers low({.k = 3, .capacity = 50});
  Numbers high = low;
  for (const std::uint64_t key : numbers(40)) {
    low.insert(key, key + 1);
    high.insert(key + 10, 100);
  }
  low.merge(high);
  for (const std::uint64_t key : numbers(60)) {
    const std::uint64_t count = (key < 40 ? key + 1 : 0) + (key >= 10 && key < 50 ? 100 : 0);
    CHECK(low.bounds(key) == Interval<std::uint64_t>{count, count});
  }
  CHECK(low.top() ==
        std::vector<Numbers::Item>{{39, 140, 140, 140}, {38, 139, 139, 139}, {37, 138, 138, 138}});
}

TEST_CASE("The heaviest key comes first, also when it comes last") {
  Words sketch({.k = 4, .capacity = 4});
  sketch.insert_many(std::vector<std::string_view>{"A", "B", "C"}, std::vector{8, 6, 5});
  sketch.insert("D", 10);
  CHECK(ranking(sketch) == "DABC");
  sketch.insert("E", 11);
  CHECK(ranking(sketch) == "EDAB");
  CHECK(sketch.bounds("C").upper >= 5);
  CHECK(sketch.estimate("C") == 0);
  CHECK(sketch.total() == 40);
}

TEST_CASE("Keys with equal hashes are counted apart") {
  TopK<std::uint64_t, Colliding> sketch({.k = 30, .capacity = 30});
  sketch.insert_many(numbers(30), numbers(30, 1));
  sketch.insert(100, 1000);
  CHECK(sketch.estimate(100) == 1000);
  CHECK(sketch.estimate(0) == 0);
  CHECK(std::ranges::all_of(numbers(29, 1), [&](auto key) { return sketch.estimate(key) == key + 1; }));
}

TEST_CASE("A TopK's counts stop at 2^64 - 1, and a negative weight is refused") {
  Numbers sketch({.k = 2, .capacity = 2});
  sketch.insert(9, 0);
  throws<std::invalid_argument>("weight is -1", [&] { sketch.insert(1, -1); });
  CHECK(sketch.empty());
  sketch.insert(1, max64 - 1);
  CHECK_FALSE(sketch.saturated());
  sketch.insert_many(std::vector<std::uint64_t>{1, 1, 2, 3});
  sketch.merge(sketch);
  CHECK(sketch.saturated());
  CHECK(sketch.total() == max64);
  CHECK(sketch.bounds(1).lower == max64);
  CHECK(sketch.bounds(3).upper >= 2);
  CHECK((deserialize<Numbers>(serialize(sketch)) == sketch));
}

TEST_CASE("After decay a TopK's bounds hold, and it behaves as a loaded copy does") {
  Random random(1);
  Numbers sketch({.k = 3, .capacity = GENERATE(8U, 40U, 100U)});
  std::vector<double> truth(64);
  for (int round = 0; round < 30; ++round) {
    auto loaded = deserialize<Numbers>(serialize(sketch));
    for (int step = 0; step < 200; ++step) {
      const auto key = static_cast<std::size_t>(random.skewed(6));
      sketch.insert(key);
      loaded.insert(key);
      ++truth[key];
    }
    REQUIRE((loaded == sketch));
    sketch.decay(0.75);
    for (std::size_t key = 0; key < truth.size(); ++key) {
      const auto [lower, upper] = sketch.bounds(key);
      truth[key] *= 0.75;
      REQUIRE(static_cast<double>(lower) <= truth[key]);
      REQUIRE(truth[key] <= static_cast<double>(upper));
    }
  }
  CHECK(sketch.total() <= 600);
  CHECK((deserialize<Numbers>(serialize(sketch)) == sketch));
}

TEST_CASE("A TopK starts small, counts its keys' memory, and stays bounded") {
  Words sketch({.k = 10, .capacity = 100});
  CHECK(sketch.memory_bytes() < 400);
  CHECK(sketch.k() == 10);
  CHECK(sketch.capacity() == 100);
  sketch.insert_many(words(20'000));
  const std::size_t memory = sketch.memory_bytes();
  CHECK(memory < 20'000);
  sketch.insert(std::string(50'000, 'x'), 1000);
  CHECK(sketch.memory_bytes() > memory + 49'000);
}

TEST_CASE("Keys of a user's type are saved through their KeyCodec") {
  TopK<Endpoint> sketch;
  sketch.insert({1, 80}, 5);
  sketch.insert({1, 443}, 7);
  const auto top = deserialize<TopK<Endpoint>>(serialize(sketch)).top();
  REQUIRE(top.size() == 2);
  CHECK(top[0].key.port == 443);
  CHECK(top[0].estimate == 7);
  CHECK(top[1].key.address == 1);
}

TEST_CASE("A TopK refuses impossible fields under a valid checksum") {
  const Image image = serialize(laws::filled(Numbers({.k = 2, .capacity = 3}), numbers(2)));
  refuses<Numbers>("out of range", patched(image, state_offset, std::uint32_t{4}));
  refuses<Numbers>("total", patched(image, state_offset + 8, std::uint64_t{3}));
  refuses<Numbers>("more than the capacity", patched(image, state_offset + 25, std::uint32_t{4}));
  refuses<Numbers>("out of order", patched(image, state_offset + 29, std::uint64_t{2}));
  refuses<Numbers>("twice", patched(image, state_offset + 45, std::uint64_t{1}));
  refuses<Numbers>("total", patched(serialize(Numbers()), state_offset + 8, std::uint64_t{1}));
  const Image text = serialize(laws::filled(Words(), words(1)));
  refuses<Words>("cannot hold", patched(text, state_offset + 45, max64));
}

TEST_CASE("A TopK's weighted batches and batch estimates are those of a loop") {
  Random random(6);
  const Numbers blank({.capacity = GENERATE(20U, 9000U)});  // The second is large enough to prefetch.
  std::vector<std::uint64_t> keys(60'000);
  std::vector<std::uint64_t> weights(keys.size());
  Numbers looped = blank;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    looped.insert(keys[i] = random.skewed(20), weights[i] = i == 59'000 ? max64 / 4 : random.below(50));
  }
  Numbers batched = blank;
  batched.insert_many(keys, weights);
  CHECK(laws::identical(batched, looped));
  std::vector<std::uint64_t> counts(keys.size());
  batched.estimate_many(keys, counts);
  CHECK(std::ranges::equal(counts, keys, {}, {}, [&](std::uint64_t key) { return looped.estimate(key); }));
}

TEST_CASE("A TopK needs version 2 of the format only for guards with larger steps") {
  Numbers sketch({.k = 2, .capacity = 2});
  sketch.insert_many(numbers(2), std::vector{200'000, 200'000});
  sketch.insert_many(numbers(500, 2));
  CHECK(format_version(serialize(sketch)) == 1);
  sketch.insert(1000, 100'000);
  const Image image = serialize(sketch);
  CHECK(format_version(image) == 2);

  constexpr std::size_t step_offset = state_offset + 29 + (2 * 24);
  refuses<Numbers>("step", patched(image, step_offset, std::uint64_t{0}));
  refuses<Numbers>("step", patched(image, step_offset, std::uint64_t{1} << 50));
  refuses<Numbers>("form", patched(image, step_offset, std::uint64_t{1}));
  refuses<Numbers>("form", patched(image, state_offset + 4, std::uint32_t{3}));
  refuses<Numbers>("levels", patched(image, step_offset + 8, max64));
  refuses<Numbers>("total", patched(image, step_offset + 16, std::uint64_t{300'000}));
}

TEST_CASE("TopKs with one capacity merge whatever their k, and each keeps its own") {
  const Numbers three = laws::filled(Numbers({.k = 3, .capacity = 20}), numbers(50));
  for (const std::size_t keys : {0U, 5U, 50U}) {
    Numbers seven = laws::filled(Numbers({.k = 7, .capacity = 20}), numbers(keys));
    CHECK(laws::merged(three, seven).top().size() == 3);
    seven.merge(three);
    CHECK(seven.top().size() == 7);
    CHECK(seven.total() == keys + 50);
  }
  CHECK_FALSE((Numbers({.k = 3, .capacity = 20}) == Numbers({.k = 7, .capacity = 20})));
}

TEST_CASE("Tiny merges into a TopK with room allocate no more than inserts do") {
  using Metered = TopK<std::uint64_t, Hash<std::uint64_t>, std::pmr::polymorphic_allocator<std::byte>>;
  const double factor = GENERATE(1.0, 0.7);
  Meter for_merges;
  Meter for_inserts;
  Metered merged({.capacity = 2000}, &for_merges);
  Metered inserted({.capacity = 2000}, &for_inserts);
  for (std::uint64_t first = 0; first < 2000; first += 4) {
    Metered part = laws::filled(Metered(merged.options()), numbers(4, first));
    part.decay(factor);
    merged.merge(part);
    for (const std::uint64_t key : numbers(4, first)) {
      inserted.insert(key);
    }
    if (first == 0) {
      inserted.decay(factor);  // Counts with a fraction need tables from the start, in either sketch.
    }
  }
  CHECK(for_merges.bytes <= for_inserts.bytes);
  CHECK(merged.top(2000).size() == 2000);
  CHECK((merged == inserted) == (factor == 1));
}

TEST_CASE("A TopK tells keys apart by its hasher's equal") {
  Names names;
  names.insert("Ada");
  names.insert(std::string_view("ADA"), 2);
  names.insert_many(std::vector<std::string>(30, "ada"));
  CHECK(names.top() == std::vector<Names::Item>{{"Ada", 33, 33, 33}});
  CHECK(names.estimate("aDa") == 33);
  CHECK(names.bounds("adA").lower == 33);

  Names other;
  other.insert("ADA", 33);
  CHECK((other == names));
  names.merge(other);
  CHECK(names.top() == std::vector<Names::Item>{{"Ada", 66, 66, 66}});

  Names full({.k = 1, .capacity = 1});
  full.insert_many({"x", "ADA", "Ada"});
  full.merge(Names(full));
  full.insert("ada", 10);
  CHECK(full.estimate("aDA") >= 13);
}

TEST_CASE("Spellings that were saved apart are joined when the hasher has an equal") {
  Spellings apart({.k = 4, .capacity = GENERATE(4U, 9U)});
  apart.insert_many(std::vector{"a", "A", "b", "B", "c"}, std::vector{50, 60, 70, 80, 45});
  auto names = deserialize<Names>(serialize(apart));
  CHECK(names.top(2) == std::vector<Names::Item>{{"b", 150, 150, 150}, {"a", 110, 110, 110}});
  CHECK(names.bounds("C").upper == 45);
  CHECK(laws::merged(names, names).bounds("C").upper == 90);

  // The freed slots are filled again, and the sketch can be saved at every point.
  std::uint64_t count = 45;
  for (const std::string& word : words(12)) {
    REQUIRE(laws::identical(deserialize<Names>(serialize(names)), names));
    names.insert(word, 51);
    names.insert("C", 2);
    count += 2;
    REQUIRE(names.bounds("c").lower <= count);
    REQUIRE(names.bounds("c").upper >= count);
  }
  CHECK(names.top(100).size() == names.capacity());
  CHECK(names.estimate("B") == 150);
}

TEST_CASE("A TopK neither wraps a count of keys nor cuts an estimate") {
  Numbers sketch;
  sketch.insert(1, max64 - 9);
  sketch.insert(2);
  throws<std::invalid_argument>("count is -1", [&] { static_cast<void>(sketch.top(-1)); });
  CHECK(sketch.top((std::int64_t{1} << 32) + 1).size() == 2);
  CHECK(sketch.top(short{1}).size() == 1);
  std::vector<std::int64_t> counts(1);
  throws<std::invalid_argument>("wide enough", [&] { sketch.estimate_many(numbers(1, 1), counts); });
}

TEST_CASE("A TopK gives the same answers and bytes as a short list and as tables") {
  Random random(3);
  for (const std::uint64_t capacity : {std::uint64_t{10}, std::uint64_t{100}}) {
    Words listed({.k = 5, .capacity = capacity});
    Words tabled = laws::filled(listed, words(200));
    tabled.clear();  // It keeps its tables.
    const auto keys = words(60);
    for (int step = 0; step < 200; ++step) {
      CAPTURE(capacity, step);
      const std::string& key = keys[random.below(keys.size())];
      const std::uint64_t weight = step == 190 ? std::uint64_t{1} << 40 : random.below(4);
      const Words part = laws::filled(Words(listed.options()), words(random.below(3), random.below(50)));
      for (Words* const sketch : {&listed, &tabled}) {
        sketch->insert(key, weight);
        sketch->merge(part);
      }
      CHECK(laws::identical(listed, tabled));
      CHECK(listed.top(7) == tabled.top(7));
      CHECK(listed.estimate(keys[7]) == tabled.estimate(keys[7]));
      CHECK(listed.bounds(keys[8]) == tabled.bounds(keys[8]));
    }
  }
}

TEST_CASE("A failed allocation changes nothing in a small TopK, or as it outgrows its list") {
  using Allocator = std::pmr::polymorphic_allocator<std::byte>;
  using Sketch = TopK<std::pmr::string, Hash<std::pmr::string>, Allocator>;
  Ledger ledger;
  Sketch sketch({}, Allocator(&ledger));
  const auto retry = [&](auto change) {
    const auto before = serialize(sketch);
    for (std::size_t allowed = 0;; ++allowed) {
      ledger.allow(allowed);
      try {
        change();
        break;
      } catch (const std::bad_alloc&) {
        const bool is_unchanged = serialize(sketch) == before;
        REQUIRE(is_unchanged);
      }
    }
    REQUIRE(sketch.memory_bytes() == sizeof sketch + ledger.bytes());
  };
  for (std::uint64_t first = 0; first < 60; first += 4) {
    const Sketch part = laws::filled(Sketch(), words(4, first, 40));
    retry([&] { sketch.insert(words(1, first, 40)[0]); });
    retry([&] { sketch.merge(part); });
    retry([&] { sketch.shrink_to_fit(); });
  }
  CHECK(sketch.total() == 75);
  CHECK(sketch.top(100).size() == 60);
}

TEST_CASE("A TopK takes brace lists, and prints with its keys escaped") {
  Words sketch({.k = 2});
  CHECK_THAT(detail::printed(sketch), ContainsSubstring("TopK(k=2, capacity=100, total=0, memory="));
  sketch.insert_many({"a\n", "b"}, {5, 2});
  std::vector<std::uint64_t> counts(2);
  sketch.estimate_many({"b", "c"}, counts);
  CHECK(counts == std::vector<std::uint64_t>{2, 0});
  CHECK_THAT(detail::printed(sketch), ContainsSubstring(R"(total=7, top="a\n", estimate=5, memory=)"));
  CHECK(detail::printed(sketch.top().at(1)) == R"(Item(key="b", estimate=2, lower=2, upper=2))");
}
