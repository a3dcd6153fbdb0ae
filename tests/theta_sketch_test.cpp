// What a theta sketch holds, which is checked exactly. theta_accuracy_test.cpp has the statistics.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <memory_resource>
#include <new>
#include <span>
#include <string_view>
#include <vector>

#include "roughly/sharded.hpp"
#include "roughly/sliding_window.hpp"
#include "roughly/theta_sketch.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/laws.hpp"
#include "support/theta_samples.hpp"

using namespace roughly;
using namespace support;

namespace {

using Words = std::vector<std::uint64_t>;
constexpr std::uint64_t max_theta = detail::theta::max_theta;

/// The definition of a sketch, on a plain sorted vector.
struct Model {
  std::uint64_t theta = max_theta;
  Words entries;

  void cut(std::size_t size, std::uint64_t highest_theta) {
    theta = std::min(theta, highest_theta);
    std::sort(entries.begin(), entries.end());
    entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
    std::erase_if(entries, [&](std::uint64_t entry) { return entry >= theta; });
    if (entries.size() > size) {
      theta = entries[size];
      entries.resize(size);
    }
  }
};

Model contents(const Theta& sketch) {
  const auto& state = detail::Access::state(sketch);
  Model model{.theta = state.theta(), .entries = {}};
  std::copy_if(state.sample().slots.begin(), state.sample().slots.end(), std::back_inserter(model.entries),
               [](std::uint64_t slot) { return slot != detail::theta::gap; });
  return model;
}

void check_holds(const Theta& sketch, Model expected) {
  const double share = detail::Access::state(sketch).sizing().share();
  expected.cut(sketch.size(), sketch.empty() ? max_theta : static_cast<std::uint64_t>(share * 0x1p63));
  const Model actual = contents(sketch);
  CHECK(actual.theta == expected.theta);
  CHECK(sketch.retained() == expected.entries.size());
  const bool has_same_entries = actual.entries == expected.entries;
  CHECK(has_same_entries);
}

template <class Check>
void at_every_level(Check check) {
  const std::string_view best = simd_level();
  for (const std::string_view level : {std::string_view("baseline"), best}) {
    CAPTURE(level);
    limit_simd_level(level);
    check();
  }
}

/// Counts what is allocated, and throws once `allocations_left` is used up.
class Ration : public std::pmr::memory_resource {
 public:
  std::size_t allocations_left = std::numeric_limits<std::size_t>::max();
  std::size_t bytes = 0;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    if (allocations_left == 0) {
      throw std::bad_alloc();
    }
    --allocations_left;
    bytes += size;
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }

  void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
    bytes -= size;
    std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

/// A hasher with state, so that two of one type can differ.
struct Salted {
  std::uint64_t salt = 0;
  std::uint64_t operator()(std::uint64_t key) const { return key ^ salt; }
  bool operator==(const Salted&) const = default;
};

}  // namespace

TEST_CASE("A theta sketch obeys the laws") {
  constexpr laws::Algebra algebra{.order_free = true, .idempotent = true};
  for (const ThetaOptions& options : std::vector<ThetaOptions>{
           {.size = 2}, {.size = 48}, {.size = 49}, {.size = 300}, {}, {.share = 0.2}, {.share = 1e-9}}) {
    CAPTURE(options.size.value(), options.share.value());
    laws::check_all(Theta(options), numbers(2500), algebra);
  }
  laws::refuses_to_merge(Theta(), Theta({.seed = 1}), numbers(100));
}

TEST_CASE("A theta sketch's options are checked") {
  CHECK(Theta().size() == 4096);
  CHECK(Theta({.error = 0.02}).size() == 2501);
  CHECK(Theta({.error = 0.99}).size() == 3);
  CHECK(Theta({.error = 0.000'123}).size() <= 1U << 26);
  CHECK(Theta({.share = 0.001, .seed = 5}).options().share == 0.001);
  CHECK(Theta(Theta({.share = 0.001, .seed = 5}).options()) == Theta({.share = 0.001, .seed = 5}));
  CHECK(Theta({.size = 100}) != Theta({.size = 101}));

  throws<std::invalid_argument>("size is 1;", [] { Theta({.size = 1}); });
  throws<std::invalid_argument>("size is -5;", [] { Theta({.size = -5}); });
  throws<std::length_error>("size is 67108865;", [] { Theta({.size = (1 << 26) + 1}); });
  throws<std::invalid_argument>("error is 0;", [] { Theta({.error = 0}); });
  throws<std::length_error>("error is", [] { Theta({.error = 1e-300}); });
  for (const double share : {0.0, -0.5, 1.5, std::nan("")}) {
    throws<std::invalid_argument>("share is", [&] { Theta({.share = share}); });
  }
  throws<std::invalid_argument>("at most one", [] { Theta({.size = 64, .share = 0.5}); });
  throws<std::invalid_argument>("confidence is 1;", [] { return Theta().bounds(1); });
  throws<std::invalid_argument>("confidence is 0;", [] { return Theta().similarity_bounds(Theta(), 0); });
  throws<std::invalid_argument>("confidence is", [] { return Theta().containment_bounds(Theta(), -1); });
}

TEST_CASE("Up to its size, a theta sketch and every operation on it are exact") {
  Theta a = theta_of({.size = 1000}, 1000);
  const Theta b = theta_of({.size = 1000}, 400, 600);
  const Theta c = theta_of({.size = 1000}, 150, 900);
  CHECK(a.is_exact());
  CHECK(a.bounds() == Interval<double>{1000, 1000});
  CHECK(((a & b) - c).estimate() == 300);
  CHECK((b | c).estimate() == 450);
  CHECK((b - a).empty());
  CHECK(a.similarity(b) == 0.4);
  CHECK(a.similarity_bounds(b) == Interval<double>{0.4, 0.4});
  CHECK(b.containment(c) == 0.25);
  CHECK(b.containment_bounds(a) == Interval<double>{1, 1});
  a.insert(1000U);
  CHECK_FALSE(a.is_exact());
  CHECK(a.retained() == 1000);
}

TEST_CASE("A theta sketch keeps the smallest hashes, however they are spread and ordered") {
  constexpr std::size_t count = 3000;
  constexpr std::uint64_t top = detail::largest<std::uint64_t>;
  Random random(1);
  std::vector<Words> streams(6, Words(count));
  for (std::size_t i = 0; i < count; ++i) {
    streams[0][i] = random.bits();
    streams[1][i] = top / count * i;
    streams[2][i] = top - (top / count * i);
    streams[3][i] = random.below(count);
    streams[4][i] = top - random.below(2 * count);
    streams[5][i] = random.bits() >> random.below(64);
  }
  at_every_level([&] {
    for (std::size_t stream = 0; stream < streams.size(); ++stream) {
      std::vector<Prehashed> hashes;
      Model model;
      for (const std::uint64_t hash : streams[stream]) {
        hashes.push_back({hash});
        model.entries.push_back(hash >> 1);
      }
      for (const ThetaOptions& options :
           std::vector<ThetaOptions>{{.size = 5}, {.size = 49}, {.size = 700}, {.share = 1}}) {
        CAPTURE(stream, options.size.value());
        Theta batched(options);
        batched.insert_many(hashes);
        check_holds(batched, model);
        check_holds(laws::filled(Theta(options), hashes), model);
        CHECK(deserialize<Theta>(serialize(batched)) == batched);
      }
    }
  });
}

TEST_CASE("A short or long first batch gives the loop's theta sketch, whether or not its keys repeat") {
  const std::size_t count = GENERATE(3U, 33U, 48U, 49U, 9000U);
  for (const std::uint64_t distinct : {1U, 20U, 200U, 201U, 4000U, 6400U, 9000U}) {
    CAPTURE(count, distinct);
    Words keys = numbers(count);
    for (std::uint64_t& key : keys) {
      key %= distinct;
    }
    Theta sketch({.size = 200});
    sketch.insert_many(keys);
    CHECK(sketch == laws::filled(Theta({.size = 200}), keys));
  }
}

TEST_CASE("Any history of inserts and set operations leaves what the definition says") {
  const std::vector<ThetaOptions> choices{{.size = 3},    {.size = 60},    {.size = 500},
                                          {.size = 3000}, {.share = 0.05}, {.share = 0.7}};
  at_every_level([&] {
    Random random(2);
    std::vector<Theta> sketches(4);
    for (int step = 0; step < 700; ++step) {
      Theta& left = sketches[random.below(sketches.size())];
      const Theta& right = sketches[random.below(sketches.size())];
      const Model ours = contents(left);
      const Model theirs = contents(right);
      Model expected{.theta = std::min(ours.theta, theirs.theta), .entries = {}};
      const auto out = std::back_inserter(expected.entries);
      const std::size_t action = random.below(8);
      CAPTURE(step, action);
      if (action == 0) {
        std::ranges::set_union(ours.entries, theirs.entries, out);
        const Theta result = left | right;
        CHECK((left |= right) == result);
      } else if (action == 1) {
        std::ranges::set_intersection(ours.entries, theirs.entries, out);
        expected.theta = left.empty() || right.empty() ? max_theta : expected.theta;
        const Theta result = right & left;
        CHECK((left &= right) == result);
      } else if (action == 2) {
        std::ranges::set_difference(ours.entries, theirs.entries, out);
        expected.theta = left.empty() ? max_theta : expected.theta;
        const Theta result = left - right;
        CHECK((left -= right) == result);
      } else {
        if (action <= 4) {
          left = Theta(choices[random.below(choices.size())]);
        }
        expected = contents(left);
        const std::size_t count = std::size_t{3} << random.below(12);
        const Words keys = numbers(count, random.below(3000));
        for (const std::uint64_t key : keys) {
          expected.entries.push_back(left.hash(key) >> 1);
        }
        left.insert_many(keys);
      }
      check_holds(left, expected);
    }
  });
}

TEST_CASE("Merging many theta sketches gives the sketch of the whole") {
  for (const ThetaOptions& options : std::vector<ThetaOptions>{{.size = 256}, {.share = 0.1}}) {
    Theta whole(options);
    for (std::uint64_t part = 0; part < 100; ++part) {
      whole.merge(theta_of(options, 400, 300 * part));
    }
    CHECK(whole == theta_of(options, 30'100));
  }
}

TEST_CASE("Theta sketches of different sizes give the sketch of the smaller") {
  const Theta large = theta_of({.size = 1000}, 5000);
  const Theta small = theta_of({.size = 100}, 50, 4990);
  const Theta tenth = theta_of({.share = 0.1}, 5000);
  CHECK((large | small) == theta_of({.size = 100}, 5040));
  CHECK((small | large) == theta_of({.size = 100}, 5040));
  CHECK((tenth | small) == theta_of({.size = 100}, 5040));
  CHECK((tenth | Theta({.share = 0.01})) == theta_of({.share = 0.01}, 5000));
  CHECK((large & small).size() == 100);
  CHECK((large - small).size() == 1000);
  CHECK((large - small).retained() > 990);
}

TEST_CASE("A theta sketch's lowered size ends with its keys") {
  const Theta blank({.share = 0.5});
  const Theta small = theta_of({.size = 10}, 100);
  for (Theta lowered : {blank | small, blank & small, (blank | small) - small, laws::merged(blank, small)}) {
    CHECK(lowered.size() == 10);
    CHECK(Theta(lowered.options()) == blank);
    Theta moved = std::move(lowered);
    CHECK(lowered == blank);  // NOLINT(bugprone-use-after-move)
    moved.clear();
    CHECK(moved == blank);
  }

  SlidingWindow<Theta> window(blank, 2);
  window.merge(small);
  window.advance();
  window = deserialize<SlidingWindow<Theta>>(serialize(window));
  window.advance(2);
  CHECK(window.merged() == blank);
}

TEST_CASE("An empty set differs from one that the sample missed") {
  const Theta nothing({.share = 1e-9});
  const Theta missed = theta_of({.share = 1e-9}, 10);
  const Theta some = theta_of({.size = 100}, 1000);
  CHECK(nothing.bounds() == Interval<double>{0, 0});
  CHECK((nothing | some) == some);
  CHECK((some - nothing) == some);
  CHECK((some & nothing).empty());
  CHECK((nothing - some).empty());
  CHECK(nothing.similarity(nothing) == 1);
  CHECK(nothing.containment(some) == 1);
  CHECK(some.similarity_bounds(nothing) == Interval<double>{0, 0});
  CHECK(some.containment_bounds(nothing) == Interval<double>{0, 0});

  CHECK_FALSE(missed.empty());
  CHECK(missed.estimate() == 0);
  CHECK(missed.bounds().lower == 0);
  CHECK_THAT(missed.bounds().upper, WithinRel(-std::log(0.025) * 1e9, 1e-4));
  CHECK(std::isnan(missed.containment(some)));
  CHECK(missed.containment_bounds(some) == Interval<double>{0, 1});
  CHECK(missed.similarity_bounds(some) == Interval<double>{0, 1});
}

TEST_CASE("No operation takes theta sketches of different seeds or hashers") {
  const Theta before = theta_of({}, 100);
  const Theta other = theta_of({.seed = 1}, 100);
  Theta sketch = before;
  throws<IncompatibleSketch>("cannot merge two of ThetaSketch: their seeds", [&] { return sketch | other; });
  throws<IncompatibleSketch>("cannot intersect", [&] { return sketch & other; });
  throws<IncompatibleSketch>("cannot subtract", [&] { return sketch - other; });
  CHECK_THROWS_AS(sketch |= other, IncompatibleSketch);
  CHECK_THROWS_AS(sketch &= other, IncompatibleSketch);
  CHECK_THROWS_AS(sketch -= other, IncompatibleSketch);
  CHECK_THROWS_AS(sketch.similarity(other), IncompatibleSketch);
  CHECK_THROWS_AS(sketch.similarity_bounds(other), IncompatibleSketch);
  CHECK_THROWS_AS(sketch.containment(other), IncompatibleSketch);
  CHECK_THROWS_AS(sketch.containment_bounds(other), IncompatibleSketch);
  CHECK_FALSE(sketch.try_intersect(other));
  CHECK_FALSE(sketch.try_subtract(other));
  CHECK(sketch == before);
  CHECK(sketch.try_intersect(theta_of({}, 60)));
  CHECK(sketch.try_subtract(theta_of({}, 20)));
  CHECK(sketch.estimate() == 40);

  using SaltedTheta = ThetaSketch<std::uint64_t, Salted>;
  throws<IncompatibleSketch>("hashers",
                             [] { return SaltedTheta({}, Salted{1}) & SaltedTheta({}, Salted{2}); });
}

TEST_CASE("A theta sketch's memory follows its keys, up to 16 bytes for each of its size") {
  const Theta looped = laws::filled(Theta(), numbers(40));
  Theta full = laws::filled(Theta(), numbers(50'000));
  constexpr std::size_t fixed = sizeof(Theta) + 24;  // The block has a header of three words.
  CHECK(full.memory_bytes() == fixed + (16 * 4096));
  CHECK(Theta(full).memory_bytes() == fixed + (8 * 4096));
  full.shrink_to_fit();
  CHECK(full.memory_bytes() == fixed + (8 * 4096));
  CHECK((full & looped).memory_bytes() <= looped.memory_bytes());
  CHECK(serialized_size(full) < 4096 * 50 / 8 + 100);
}

TEST_CASE("Folding gives exactly the theta sketch that was made with the smaller size or share") {
  for (const std::size_t count : std::vector<std::size_t>{0, 1, 2, 3, 40, 100, 601, 5000}) {
    const Words keys = numbers(count);
    for (const int factor : {1, 2, 3, 25, 300}) {
      CAPTURE(count, factor);
      const auto check = [&](const ThetaOptions& before, const ThetaOptions& after) {
        Theta folded = laws::filled(Theta(before), keys);
        folded.fold(factor);
        CHECK(laws::identical(folded, laws::filled(Theta(after), keys)));
        CHECK(laws::identical(Theta(folded.options()), Theta(after)));
        folded.clear();
        CHECK(laws::identical(folded, Theta(after)));
      };
      check({.size = 600}, {.size = 600 / factor});
      check({.share = 0.5}, {.share = 0.5 / factor});
    }
  }
}

TEST_CASE("A theta sketch refuses a bad factor, and stays as it was") {
  const Theta before = laws::filled(Theta({.size = 600}), numbers(1000));
  Theta sketch = before;
  throws<std::invalid_argument>("factor is 0; it must be from 1 to 300", [&] { sketch.fold(0); });
  throws<std::invalid_argument>("factor is -2; it must be from 1 to 300", [&] { sketch.fold(-2); });
  throws<std::invalid_argument>("factor is 600; it must be from 1 to 300", [&] { sketch.fold(600); });
  throws<std::invalid_argument>("factor is 7; it must divide the size, which is 600",
                                [&] { sketch.fold(7); });
  CHECK(laws::identical(sketch, before));
  throws<std::invalid_argument>("factor is 3; it must be from 1 to 2",
                                [] { Theta({.share = 2.5e-12}).fold(3); });
}

TEST_CASE("A theta sketch stays in its memory resource, and a failed allocation changes nothing") {
  using Allocator = std::pmr::polymorphic_allocator<std::byte>;
  using Sketch = ThetaSketch<std::uint64_t, Hash<std::uint64_t>, Allocator>;
  Ration ration;
  for (const ThetaOptions& options : std::vector<ThetaOptions>{{.size = 600}, {.share = 0.9}}) {
    Sketch sketch(options, Allocator(&ration));
    const auto retry = [&](auto change) {
      const Image before = serialize(sketch);
      for (std::size_t allowed = 0;; ++allowed) {
        ration.allocations_left = allowed;
        try {
          change();
          break;
        } catch (const std::bad_alloc&) {
          const bool is_unchanged = serialize(sketch) == before;
          REQUIRE(is_unchanged);
        }
      }
      REQUIRE(sketch.memory_bytes() == sizeof sketch + ration.bytes);
    };
    for (std::uint64_t key = 0; key < 300; ++key) {
      retry([&] { sketch.insert(key); });
    }
    for (std::uint64_t first = 0; first < 1000; first += 40) {
      const Sketch few = laws::filled(Sketch(options), numbers(40, first));
      retry([&] { sketch |= few; });
    }
    const Sketch other = laws::filled(Sketch(options), numbers(1000, 500));
    retry([&] { sketch |= other; });
    retry([&] { sketch &= other; });
    retry([&] { sketch -= other; });
    retry([&] { sketch = other; });

    ration.allocations_left = 0;
    CHECK(sketch.similarity(other) == 1);
    ration.allocations_left = 2;
    CHECK((sketch & other).get_allocator().resource() == &ration);
  }
  CHECK(ration.bytes == 0);
}

TEST_CASE("Theta sketches work in Sharded and SlidingWindow") {
  const ThetaOptions options{.size = 100};
  Sharded<Theta> sharded{Theta(options)};
  sharded.insert_many(numbers(1000));
  sharded.merge(theta_of(options, 1000, 500));
  CHECK(sharded.snapshot() == theta_of(options, 1500));

  SlidingWindow<Theta> window(Theta(options), 2);
  for (std::uint64_t first = 0; first < 3000; first += 1000) {
    window.advance();
    window.insert_many(numbers(1000, first));
  }
  CHECK(window.merged() == theta_of(options, 2000, 1000));
}

TEST_CASE("A theta sketch's loader checks every field") {
  constexpr std::size_t size_at = state_offset;
  constexpr std::size_t theta_at = size_at + 4;
  constexpr std::size_t count_at = theta_at + 8;
  constexpr std::size_t low_bits_at = count_at + 4;
  const Image image = serialize(theta_of({.size = 100}, 1000));
  refuses<Theta>("the size, 1,", patched<std::uint32_t>(image, size_at, 1));
  refuses<Theta>("the size, 67108865,", patched<std::uint32_t>(image, size_at, (1U << 26) + 1));
  refuses<Theta>("theta, 0,", patched<std::uint64_t>(image, theta_at, 0));
  refuses<Theta>("theta, ", patched<std::uint64_t>(image, theta_at, max_theta + 1));
  refuses<Theta>("101 hashes", patched<std::uint32_t>(image, count_at, 101));
  refuses<Theta>("cut short", patched<std::uint32_t>(patched<std::uint32_t>(image, size_at, 1U << 26),
                                                     count_at, 1U << 26));

  const Image of_share = serialize(theta_of({.share = 0.1}, 1000));
  for (const double share : {0.0, -0.1, 1.5, std::nan("")}) {
    refuses<Theta>("the share", patched(of_share, size_at + 4, share));
  }
  refuses<Theta>("theta, ", patched(of_share, size_at + 4, 0.05));

  // These three entries have 61 low bits each, which leave one bit of padding, and then the bitmap 0b0111.
  Theta three;
  three.insert_many(std::vector<Prehashed>{{2}, {4}, {6}});
  const Image small = serialize(three);
  constexpr std::size_t bitmap_at = low_bits_at + 23;
  REQUIRE(small.at(bitmap_at) == std::byte{0b0111});
  refuses<Theta>("out of order or repeated", patched<std::uint8_t>(small, low_bits_at, 2));
  refuses<Theta>("padding", patched<std::uint8_t>(small, bitmap_at - 1, 0x80));
  refuses<Theta>("more hashes", patched<std::uint8_t>(small, bitmap_at, 0b1111));
  refuses<Theta>("fewer hashes", patched<std::uint8_t>(small, bitmap_at, 0b0011));
  refuses<Theta>("not below theta", patched<std::uint8_t>(small, bitmap_at, 0b1000'0011));
}

TEST_CASE("A theta sketch prints as one line") {
  CHECK_THAT(detail::printed(laws::filled(Theta(), numbers(3))),
             ContainsSubstring("ThetaSketch(size=4096, estimate=3, retained=3, theta=1, memory="));
  CHECK_THAT(detail::printed(Theta({.share = 0.25})),
             ContainsSubstring("ThetaSketch(share=0.25, estimate=0,"));
}
