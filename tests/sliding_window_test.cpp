#include "roughly/sliding_window.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/composed_samples.hpp"
#include "support/errors.hpp"
#include "support/images.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

namespace {

using namespace roughly;
using support::Key;
using support::numbers;
using Counts = CountMinSketch<Key>;

/// Mergeable, and no more than that.
struct Sum {
  int value = 0;
  void insert(int term) { value += term; }
  void merge(const Sum& other) { value += other.value; }
};

/// A user's exact set, with a batch call.
struct BatchSet {
  std::multiset<int> keys;
  void insert(int key) { keys.insert(key); }
  void merge(const BatchSet& other) { keys.insert(other.keys.begin(), other.keys.end()); }

  void contains_many(const std::vector<int>& asked, std::vector<bool>& found) const {
    std::transform(asked.begin(), asked.end(), found.begin(), [this](int key) { return keys.contains(key); });
  }
  void estimate_many(const std::vector<int>& asked, std::vector<std::uint64_t>& counts) const {
    std::ranges::transform(asked, counts.begin(), [this](int key) { return keys.count(key); });
  }
};

/// The same with calls for one key, and with a `clear` but no `empty`.
struct FullSet : BatchSet {
  [[nodiscard]] bool contains(int key) const { return keys.contains(key); }
  [[nodiscard]] std::size_t estimate(int key) const { return keys.count(key); }
  void clear() { keys.clear(); }
  bool operator==(const FullSet& other) const { return keys == other.keys; }
};

template <class Window>
concept HasExtras = requires(Window window) { window.empty(); } || requires(Window window) {
  window.memory_bytes();
} || requires(Window window) { window.try_merge(window); } || requires(Window window) { window.contains(1); };

template <class Window, class Item>
concept Takes = requires(Window window, Item item) { window.insert(item); };

static_assert(!HasExtras<SlidingWindow<Sum>> && HasExtras<SlidingWindow<Counts>>);
static_assert(Takes<SlidingWindow<Counts>, int> && !Takes<SlidingWindow<Counts>, double>);

}  // namespace

TEST_CASE("A window obeys the laws") {
  const SlidingWindow blank(Counts({.width = 50, .depth = 2}), 3);
  laws::check_all(blank, numbers(1100), {.order_free = true});
  laws::refuses_to_merge(blank, SlidingWindow(blank.current(), 4), numbers(10));
  laws::refuses_to_merge(blank, SlidingWindow(Counts({.width = 50, .depth = 2, .seed = 1}), 3), numbers(10));
}

TEST_CASE("A window of counts is the sketch of its last periods") {
  const std::size_t panes = GENERATE(1U, 2U, 5U);
  const Counts blank({.width = 64, .depth = 3});
  const auto keys = numbers(100);
  SlidingWindow window(blank, panes);
  CHECK(window.empty());

  support::Random random(panes);
  std::vector<Key> stream;
  constexpr std::size_t period_length = 200;
  for (std::size_t period = 1; period <= 12; ++period) {
    window.advance();
    for (std::size_t i = 0; i < period_length; ++i) {
      window.insert(stream.emplace_back(random.below(keys.size())));
    }
    const auto recent = std::span(stream).last(period_length * std::min(period, panes));
    const Counts whole = laws::filled(blank, recent);
    CHECK(window.merged() == whole);
    CHECK(window.merged(1) == laws::filled(blank, recent.last(period_length)));
    CHECK((period < panes || window.pane(panes - 1) == laws::filled(blank, recent.first(period_length))));

    std::vector<std::uint64_t> counts(keys.size());
    window.estimate_many(keys, counts);
    CHECK(std::ranges::equal(keys, counts, [&](Key key, std::uint64_t count) {
      return count == window.estimate(key) && count <= whole.estimate(key) &&
             std::cmp_greater_equal(count, std::ranges::count(recent, key));
    }));
  }
}

TEST_CASE("A window of filters has a key for exactly its number of panes") {
  SlidingWindow window(BloomFilter<Key>({.capacity = 100, .false_positive_rate = 1e-9}), 4);
  static_assert(MembershipFilter<decltype(window)>);
  const auto all = numbers(1000);
  for (std::uint64_t period = 0; period < 10; ++period, window.advance()) {
    window.insert_many(std::span(all).subspan(static_cast<std::size_t>(100 * period), 100));
    std::vector<std::uint8_t> found(all.size());
    CHECK(window.contains_many(all, found) == 100 * std::min<std::uint64_t>(period + 1, 4));
    CHECK(std::ranges::equal(all, found, [&](Key key, bool is_found) {
      return is_found == window.contains(key) && is_found == (key / 100 <= period && key / 100 + 4 > period);
    }));
  }
  window.advance(0);
  CHECK_FALSE(window.empty());
  window.advance(~std::uint64_t{0});
  CHECK(window.empty());
}

TEST_CASE("A window of filters answers one key as its panes do, false positives included") {
  const auto all = numbers(3000);
  for (const double rate : {0.1, 1e-5}) {
    SlidingWindow window(BloomFilter<Key>({.capacity = 50, .false_positive_rate = rate}), 3);
    for (std::size_t period = 0; period < 4; ++period) {
      window.advance();
      window.insert_many(std::span(all).subspan(200 * period, 200));
    }
    const std::vector panes{window.pane(0), window.pane(1), window.pane(2)};
    CHECK(std::ranges::all_of(all, [&](Key key) {
      return window.contains(key) ==
             std::ranges::any_of(panes, [&](const auto& pane) { return pane.contains(key); });
    }));

    // A window that was moved from has one pane, and that has no memory.
    const auto taken = std::move(window);
    CHECK(taken.contains(all[799]));
    CHECK_FALSE(window.contains(all[799]));  // NOLINT(bugprone-use-after-move)
  }
}

TEST_CASE("Windows are merged, compared and saved by age, wherever their rings stand") {
  const Counts blank({.width = 50, .depth = 2});
  const auto turned = support::window_sample(blank);
  SlidingWindow fresh(blank, 3);
  fresh.merge(turned);
  auto loaded = deserialize<SlidingWindow<Counts>>(serialize(turned));
  CHECK(laws::identical(fresh, turned));
  CHECK(loaded == turned);
  loaded.advance();
  CHECK(loaded.pane(2) == turned.pane(1));
  CHECK(loaded.current().empty());

  const auto taken = std::move(loaded);
  loaded.insert(1, 7);
  loaded.advance(2);
  CHECK(loaded.panes() == 3);
  CHECK(loaded.pane(2).total() == 7);
  CHECK_FALSE(taken.empty());
}

TEST_CASE("A merge of windows that fails in an old pane changes nothing") {
  SlidingWindow window(CuckooFilter<Key>({.capacity = 100}), 2);
  while (window.try_insert(window.current().size())) {
  }
  window.advance();
  window.insert(1'000'000);
  const auto before = window;
  SlidingWindow other(CuckooFilter<Key>({.capacity = 100}), 2);
  other.insert_many(support::numbers(100, 2'000'000));
  other.advance();
  other.insert(3'000'000);
  CHECK_THROWS_AS(window.merge(other), FilterFull);
  CHECK_FALSE(window.try_merge(other));
  CHECK(window == before);
  CHECK(window.contains(0));
  CHECK(deserialize<SlidingWindow<CuckooFilter<Key>>>(serialize(window)) == window);
}

TEST_CASE("A window takes digests, heavy hitters and a user's own type") {
  SlidingWindow sums(Sum{}, 2);
  SlidingWindow latency(TDigest<double>{}, 2);
  SlidingWindow trending(TopK<Key>({.k = 1}), 2);
  for (const int period : {1, 2, 3}) {
    sums.advance();
    latency.advance();
    trending.advance();
    sums.insert(period);
    latency.insert(period, 10);
    trending.insert(7, period);
  }
  CHECK(sums.merged().value == 5);
  CHECK(latency.merged().quantile(0) == 2);
  CHECK(latency.merged().total() == 20);
  CHECK(trending.estimate(7) == 5);
  CHECK(trending.merged().top().at(0).estimate == 5);
}

TEMPLATE_TEST_CASE("A window answers batches for a user's sketch", "", BatchSet, FullSet) {
  SlidingWindow window(TestType{}, 2);
  for (const int period : {1, 2, 3}) {
    window.advance();
    window.insert(period);
    window.insert(7);
  }
  const std::vector asked{1, 2, 3, 7};
  std::vector<bool> found(4);
  CHECK(window.contains_many(asked, found) == 3);
  CHECK(found == std::vector{false, true, true, true});
  std::vector<std::uint64_t> counts(4);
  window.estimate_many(asked, counts);
  CHECK(counts == std::vector<std::uint64_t>{0, 1, 1, 2});
  found.pop_back();
  CHECK_THROWS_WITH(window.contains_many(asked, found), ContainsSubstring("results has 3"));
}

TEST_CASE("Keys in a window are taken and refused as by the plain sketch") {
  SlidingWindow window(BloomFilter<std::pair<int, int>>({.capacity = 100, .false_positive_rate = 1e-6}), 2);
  window.insert({1, 2});
  window.insert_many({{3, 4}, {5, 6}});
  CHECK(window.contains({1, 2}));
  CHECK(window.contains({5, 6}));
  const std::pair wide{(std::int64_t{1} << 32) + 1, 2};
  CHECK_THROWS_AS(window.insert(wide), InvalidValue);
  CHECK_THROWS_AS(window.contains(wide), InvalidValue);
  std::vector<bool> found(1);
  CHECK_THROWS_AS(window.contains_many(std::vector{wide}, found), InvalidValue);
}

TEST_CASE("A window refuses a prototype that is not empty, and takes its contents by merge") {
  const Counts blank({.width = 50, .depth = 2});
  const Counts loaded = laws::filled(blank, numbers(10));
  support::throws<std::invalid_argument>("with merge", [&] { return SlidingWindow(loaded, 2); });
  CHECK_THROWS_AS(SlidingWindow(laws::filled(FullSet{}, std::vector{1}), 2), std::invalid_argument);
  SlidingWindow window(blank, 2);
  window.merge(loaded);
  CHECK(window.current() == loaded);
  CHECK_FALSE(window.try_merge(Counts({.width = 51, .depth = 2})));
}

TEST_CASE("A lowered precision leaves a window with its pane, also across a save") {
  using Counter = HyperLogLog<Key>;
  SlidingWindow window(Counter{}, 3);
  SlidingWindow coarse(Counter({.precision = 6}), 3);
  coarse.insert_many(numbers(100));
  window.merge(coarse);
  window.advance();
  if (GENERATE(false, true)) {
    window = deserialize<SlidingWindow<Counter>>(serialize(window));
  }
  window.advance();
  CHECK(window.current().precision() == 14);
  CHECK(window.merged().precision() == 6);
  window.advance();
  CHECK(window.merged().precision() == 14);
}

TEST_CASE("A window checks its arguments, and the panes that it loads") {
  const Counts blank({.width = 5, .depth = 2});
  CHECK_THROWS_WITH(SlidingWindow(blank, 0), ContainsSubstring("panes is 0"));
  CHECK_THROWS_WITH(SlidingWindow(blank, -1), ContainsSubstring("panes is -1"));
  CHECK_THROWS_AS(SlidingWindow(blank, 1 << 21), std::length_error);
  SlidingWindow window(blank, 2);
  CHECK_THROWS_WITH(window.advance(-1), ContainsSubstring("steps is -1"));
  CHECK_THROWS_WITH(window.pane(2), ContainsSubstring("age is 2"));
  CHECK_THROWS_WITH(window.merged(3), ContainsSubstring("newest is 3"));

  const auto image = serialize(window);
  const auto refusal = [&](std::size_t offset, std::uint32_t value) {
    return support::refusal<SlidingWindow<Counts>>(
        support::patched(image, detail::header_size + offset, value));
  };
  CHECK_THAT(refusal(0, 0), ContainsSubstring("number of panes"));
  CHECK_THAT(refusal(0, 1 << 20), ContainsSubstring("cut short"));
  CHECK_THAT(refusal(4, 99), ContainsSubstring("does not merge"));
  CHECK_THAT(support::refusal<Counts>(image), ContainsSubstring("Window<CountMinSketch>"));
}

TEST_CASE("Bounds hold of the exactly decayed counts") {
  const double factor = GENERATE(0.5, 0.9, 0.999, 1e-3);
  CAPTURE(factor);
  Counts plain({.error = 0.02, .confidence = 0.99});
  Counts conservative({.error = 0.02, .confidence = 0.99, .conservative = true});
  TopK<Key> trending({.k = 5, .capacity = 30});
  std::vector<double> exact(256);
  support::Random random(3);
  std::size_t broken = 0;
  std::size_t below_lower = 0;
  constexpr int periods = 60;
  for (int period = 0; period < periods; ++period) {
    for (int i = 0; i < 300; ++i) {
      const Key key = random.skewed(8);
      const std::size_t weight = 1 + random.below(20);
      plain.insert(key, weight);
      conservative.insert(key, weight);
      trending.insert(key, weight);
      exact[static_cast<std::size_t>(key)] += static_cast<double>(weight);
    }
    plain.decay(factor);
    conservative.decay(factor);
    trending.decay(factor);
    for (std::size_t key = 0; key < exact.size(); ++key) {
      const double count = exact[key] *= factor;
      // The doubles here are rounded too, by far less than this.
      const auto is_above = [&](std::uint64_t bound) { return count > static_cast<double>(bound) + 1e-6; };
      const auto is_below = [&](std::uint64_t bound) { return count < static_cast<double>(bound) - 1e-6; };
      const bool holds = !is_above(plain.bounds(key).upper) && !is_above(conservative.bounds(key).upper) &&
                         !is_above(trending.bounds(key).upper) && !is_below(trending.bounds(key).lower);
      broken += holds ? 0U : 1U;
      below_lower += is_below(plain.bounds(key).lower) ? 1U : 0U;
    }
  }
  CHECK(broken == 0);
  CHECK(below_lower <= periods * exact.size() / 100);
  // Each decay rounds off less than 1, and later ones shrink that: the losses form a geometric series.
  const double most_lost = std::min<double>(periods, 1 / (1 - factor)) + 2;
  CHECK(static_cast<double>(plain.bounds(0).upper - plain.estimate(0)) <= most_lost);
  CHECK_THAT(static_cast<double>(trending.total()),
             WithinAbs(std::reduce(exact.begin(), exact.end()), most_lost));
}
