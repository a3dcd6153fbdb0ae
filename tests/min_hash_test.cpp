#include "roughly/min_hash.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"
#include "support/levels.hpp"
#include "support/statistics.hpp"

using namespace roughly;
using namespace support;

namespace {

using Set = MinHash<std::uint64_t>;

/// Two sets that each have `own` keys to themselves, and the rest of `keys` in common.
template <class Key>
void check_similarity(const std::vector<Key>& keys, std::size_t own, std::size_t size, std::uint64_t seeds) {
  const double jaccard = 1 - (2 * static_cast<double>(own) / static_cast<double>(keys.size()));
  Errors errors;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    MinHash<Key> a({.size = size, .seed = seed});
    MinHash<Key> b = a;
    a.insert_many(std::span(keys).first(keys.size() - own));
    b.insert_many(std::span(keys).subspan(own));
    errors.add(a.similarity(b) - jaccard);
  }
  const double classic = jaccard * (1 - jaccard) / static_cast<double>(size);
  CAPTURE(keys.size(), own, size, keys[1], errors.mean_square() / classic);
  CHECK(std::abs(errors.bias()) <= errors.bias_margin());
  CHECK(errors.mean_square() <= classic + errors.mean_square_margin());
  if (keys.size() >= 50 * size) {  // Slots then draw as good as independent keys.
    CHECK(errors.mean_square() >= classic - errors.mean_square_margin());
  }
}

/// Inserts, for each slot of 64, the least of the hashes that `count` keys would have offered it.
void simulate(Set& set, double count, Random& random) {
  for (std::uint64_t slot = 0; slot < 64; ++slot) {
    const double least = -std::log(random.share()) / (count / 64);
    set.insert(Prehashed{(slot << 58) | static_cast<std::uint64_t>(std::ldexp(least, 58))});
  }
}

}  // namespace

TEST_CASE("A MinHash obeys the laws, with open slots and without") {
  const Set blank({.size = GENERATE(1U, 7U, 128U, 1100U)});
  const auto keys = numbers(GENERATE(18U, 300U, 3000U));
  laws::check_all(blank, keys, {.order_free = true, .idempotent = true});
  laws::refuses_to_merge(blank, Set({.size = 64}), keys);
}

TEST_CASE("Similarity is unbiased, with at most the classic variance", "[statistical]") {
  for (const std::size_t size : {1U, 16U, 128U, 1500U}) {
    check_similarity(numbers(3), 1, size, 2000);
    check_similarity(numbers(20), 4, size, 2000);
    check_similarity(numbers(200), 90, size, 1000);
    check_similarity(numbers(2000), 100, size, 1000);
  }
  for_each_key_pattern(7000, [](const auto& keys) { check_similarity(keys, 1400, 128, 400); });
}

TEST_CASE("The variance of the largest sketches stays within the wider bound", "[statistical]") {
  constexpr std::size_t size = std::size_t{1} << 19;
  Errors errors;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Set a({.size = size, .seed = seed});
    a.insert_many({1, 2});
    Set b = a;
    b.insert_many({3, 4});
    errors.add(a.similarity(b) - 0.5);
  }
  CHECK(std::abs(errors.bias()) <= errors.bias_margin());
  CHECK(errors.mean_square() <= (0.25 * ((1.0 / size) + 0x1p-20)) + errors.mean_square_margin());
}

TEST_CASE("Single inserts and short batches give a large sketch the slots of a long batch, at every stage") {
  limit_simd_level(GENERATE("baseline", "avx512"));
  const std::size_t size = GENERATE(600U, 4700U);
  const Set blank({.size = size});
  const auto keys = numbers(size * 16);
  Set looped = blank;
  const Signature view = looped.signature();
  Set mixed = blank;
  for (std::size_t done = 0, end = 100; done < keys.size();
       done = end, end = std::min(2 * end, keys.size())) {
    const auto part = std::span(keys).subspan(done, end - done);
    Set whole = blank;
    whole.insert_many(std::span(keys).first(end));
    for (const std::uint64_t key : part) {
      looped.insert(key);
    }
    Set half = blank;
    half.insert_many(part.first(part.size() / 2));
    mixed.merge(half);
    for (auto rest = part.subspan(part.size() / 2); !rest.empty();) {
      const auto few = rest.first(std::min<std::size_t>(rest.size(), 7));
      mixed.insert_many(few);
      mixed.insert(few[0]);
      rest = rest.subspan(few.size());
    }
    CAPTURE(size, end);
    CHECK(std::ranges::equal(view, whole.signature()));
    CHECK(mixed == whole);
    CHECK(looped.estimate() == whole.estimate());
    CHECK(looped.memory_bytes() <= 2 * blank.memory_bytes());
  }
  CHECK(looped.memory_bytes() == blank.memory_bytes());
  CHECK(mixed.memory_bytes() == blank.memory_bytes());
}

TEST_CASE(
    "Single inserts pass over a list that shrinks with the open slots, and ends with its sketch's keys") {
  const Set blank({.size = 2048});
  Set set = laws::filled(blank, numbers(3 * 2048));
  // About e^-3 of the slots are open, which is 102. A list has 8 bytes for each, in groups of 64.
  CHECK(set.memory_bytes() > blank.memory_bytes());
  CHECK(set.memory_bytes() < blank.memory_bytes() + (8 * 256));

  const Set other = laws::filled(blank, numbers(1000, 50'000));
  Set expected = other;
  expected.insert_many(numbers(500));
  set = other;
  set = laws::filled(std::move(set), numbers(500));
  CHECK(set == expected);
  set.clear();
  CHECK(set.memory_bytes() == blank.memory_bytes());
}

TEST_CASE("Similarity and the estimate are unbiased for 10^9 keys", "[statistical]") {
  Random random(1);
  Errors similarity;
  Errors estimate;
  for (int trial = 0; trial < 1000; ++trial) {
    Set a({.size = 64});
    simulate(a, 1e8, random);
    Set b = a;
    simulate(a, 9e8, random);
    simulate(b, 9e8, random);
    similarity.add(a.similarity(b) - (1.0 / 19));
    estimate.add((a.estimate() / 1e9) - 1);
  }
  CHECK(std::abs(similarity.bias()) < similarity.bias_margin());
  CHECK(std::abs(estimate.bias()) < estimate.bias_margin());
  CHECK_THAT(estimate.mean_square(), WithinAbs(1.0 / 62, estimate.mean_square_margin()));
}

TEST_CASE("A MinHash's estimate and containment are unbiased", "[statistical]") {
  const std::size_t count = GENERATE(4U, 40U, 400U, 4000U);
  const auto keys = numbers(count);
  const auto others = numbers(2 * count, count / 4);
  Errors estimate;
  Errors containment;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    const Set set = laws::filled(Set({.seed = seed}), keys);
    estimate.add((set.estimate() / static_cast<double>(count)) - 1);
    containment.add(set.containment(laws::filled(Set({.seed = seed}), others)) - 0.75);
  }
  CAPTURE(count);
  CHECK(std::abs(estimate.bias()) < estimate.bias_margin());
  CHECK(estimate.mean_square() < (1.0 / 126) + estimate.mean_square_margin());
  CHECK(std::abs(containment.bias()) < containment.bias_margin());
}

TEST_CASE("Empty sets, equal sets and subsets have exact answers") {
  const Set none;
  const Set one = laws::filled(none, numbers(1));
  const Set many = laws::filled(none, numbers(20));
  CHECK(none.similarity(none) == 1);
  CHECK(none.similarity(one) == 0);
  CHECK(one.similarity(none) == 0);
  CHECK(none.containment(one) == 1);
  CHECK(one.containment(none) == 0);
  CHECK(none.estimate() == 0);
  CHECK(one.similarity(one) == 1);
  CHECK(one.containment(many) == 1);
  CHECK(many.containment(one) < 0.25);
  CHECK(many.similarity(laws::filled(none, numbers(20, 20))) == 0);
}

TEST_CASE("Sets whose hashes differ only in the top 32 bits have nothing in common") {
  const auto keys = numbers(GENERATE(1U, 30U, 5000U));
  Set a;
  Set b;
  for (const std::uint64_t key : keys) {
    const std::uint64_t hash = a.hash(key);
    a.insert(Prehashed{hash});
    b.insert(Prehashed{hash ^ ((a.hash(~key) | 1) << 32)});
  }
  CHECK(a.similarity(b) == 0);
}

TEST_CASE("MinHashes of different sizes or seeds cannot be compared") {
  const Set set;
  throws<IncompatibleSketch>("128 and 64", [&] { return set.similarity(Set({.size = 64})); });
  throws<IncompatibleSketch>("seeds", [&] { return set.similarity(Set({.seed = 1})); });
  throws<IncompatibleSketch>("128 and 64", [&] { return set.containment(Set({.size = 64})); });
}

TEST_CASE("Signatures agree in the share of slots that similarity reports, and a temporary's is a copy") {
  const Set a = laws::filled(Set({.size = 101}), numbers(300));
  const Set b = laws::filled(Set({.size = 101}), numbers(300, 100));
  const std::vector<std::uint64_t> owned = Set(b).signature();
  REQUIRE(a.signature().size() == 101);
  REQUIRE(owned.size() == 101);
  REQUIRE(a.size() == 101);
  double equal = 0;
  for (std::size_t slot = 0; slot < 101; ++slot) {
    equal += a.signature()[slot] == owned[slot] ? 1 : 0;
  }
  CHECK(a.similarity(b) == equal / 101);
  CHECK(a.signature() != b.signature());
}

TEST_CASE("A MinHash refuses impossible fields under a valid checksum") {
  const Image image = serialize(laws::filled(Set({.size = 4}), numbers(100)));
  refuses<Set>("size", patched(image, state_offset, std::uint32_t{0}));
  refuses<Set>("cut short", patched(image, state_offset, std::uint32_t{1} << 20));
  refuses<Set>("impossible", patched(image, state_offset + 4, ~std::uint64_t{0}));
  refuses<Set>("impossible", patched(serialize(Set({.size = 4})), state_offset + 4, std::uint64_t{1} << 63));
}

TEST_CASE("A subset that is too small to be seen is not said to lie outside") {
  const auto few = laws::filled(MinHash<std::uint64_t>(), numbers(3));
  const auto many = laws::filled(MinHash<std::uint64_t>(), numbers(100'000));
  CHECK(std::isnan(few.containment(many)));
  CHECK(many.containment(few) == 0);
}

TEST_CASE("A MinHash gives its list of open slots back, and goes on as before") {
  MinHash<std::uint64_t> sketch({.size = 2048});
  MinHash<std::uint64_t> batched = sketch;
  const std::size_t blank_bytes = sketch.memory_bytes();
  for (std::uint64_t key = 0; key < 1'000; ++key) {
    sketch.insert(key);
  }
  CHECK(sketch.memory_bytes() > blank_bytes);
  sketch.shrink_to_fit();
  CHECK(sketch.memory_bytes() == blank_bytes);
  sketch.insert(1'000U);
  batched.insert_many(support::numbers(1'001));
  CHECK(sketch == batched);
}

TEST_CASE("A MinHash and its signature print") {
  const MinHash<std::uint64_t> sketch({.size = 1, .seed = 3});
  CHECK(detail::printed(sketch) ==
        "MinHash(size=1, estimate=0, seed=3, memory=" + std::to_string(sketch.memory_bytes()) + " bytes)");
  CHECK(detail::printed(sketch.signature()) == "Signature(slots=[18446744073709551615])");
}

TEST_CASE("Long batches, whose keys are sifted once the set is large, give the slots of a loop") {
  const MinHash<std::uint64_t> blank({.size = GENERATE(1U, 100U, 1024U)});
  const auto keys = support::numbers(25'001);
  MinHash<std::uint64_t> looped = blank;
  for (const std::uint64_t key : keys) {
    looped.insert(key);
  }
  support::at_every_level([&] {
    MinHash<std::uint64_t> batched = blank;
    batched.insert_many(std::span(keys).first(20'000));
    batched.insert_many(std::span(keys).subspan(20'000));
    CHECK(batched == looped);
  });
}
