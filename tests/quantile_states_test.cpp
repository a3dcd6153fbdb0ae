// What the three quantile sketches promise to a program that keeps a million of them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory_resource>
#include <new>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "roughly/exponential_histogram.hpp"
#include "roughly/kll_sketch.hpp"
#include "roughly/tdigest.hpp"
#include "support/catch.hpp"
#include "support/ledger.hpp"

namespace {

using roughly::deserialize;
using roughly::serialize;

using Digest = roughly::TDigest<double>;
using FloatDigest = roughly::TDigest<float>;
using Kll = roughly::KllSketch<double>;
using Histogram = roughly::ExponentialHistogram<double>;

using Pool = std::pmr::polymorphic_allocator<std::byte>;
using PooledDigest = roughly::TDigest<double, Pool>;
using PooledKll = roughly::KllSketch<double, std::less<>, Pool>;
using PooledHistogram = roughly::ExponentialHistogram<double, Pool>;

/// Whole numbers of both signs, among about `range` different ones.
template <class Value = double>
std::vector<Value> integers(std::size_t count, std::uint64_t range, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Value> all(count);
  for (Value& value : all) {
    value = static_cast<Value>(static_cast<std::int64_t>(random() % range) -
                               static_cast<std::int64_t>(range / 4));
  }
  return all;
}

template <class Sketch>
Sketch filled(std::span<const typename Sketch::value_type> values, Sketch sketch = {}) {
  for (const auto value : values) {
    sketch.insert(value);
  }
  return sketch;
}

/// The sketch of some rows, made in each of the ways that an engine has.
template <class Sketch>
std::vector<std::pair<std::string, Sketch>> made_every_way(
    std::span<const typename Sketch::value_type> rows) {
  std::vector<std::pair<std::string, Sketch>> all;
  const auto make = [&](const char* way) -> Sketch& { return all.emplace_back(way, Sketch()).second; };
  make("one at a time") = filled<Sketch>(rows);
  make("in one batch").insert_many(rows);
  Sketch& batched = make("in batches of three");
  for (std::size_t done = 0; done < rows.size(); done += 3) {
    batched.insert_many(rows.subspan(done, std::min<std::size_t>(3, rows.size() - done)));
  }
  const Sketch whole = filled<Sketch>(rows);
  make("copied") = whole;
  make("loaded") = deserialize<Sketch>(serialize(whole));
  (make("loaded, and added to") = deserialize<Sketch>(serialize(filled<Sketch>(rows.subspan(1)))))
      .insert(rows[0]);
  Sketch& tiny_merges = make("merged from single rows");
  for (const auto& row : rows) {
    tiny_merges.merge(filled<Sketch>({&row, 1}));
  }
  std::array<Sketch, 4> parts;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    parts[i % parts.size()].insert(rows[i]);
  }
  Sketch& spilled = make("merged from four saved parts");
  for (const Sketch& part : parts) {
    spilled.merge(deserialize<Sketch>(serialize(part)));
  }
  for (std::size_t i = 1; i < parts.size(); ++i) {
    parts[0].merge(parts[i]);
  }
  make("merged into the first of four parts") = std::move(parts[0]);
  Sketch reused = filled<Sketch>(integers<typename Sketch::value_type>(1000, 1000, 1));
  reused.clear();
  reused.insert_many(rows);
  make("merged from a sketch that once was large").merge(reused);
  reused.shrink_to_fit();
  make("once large, and shrunk") = std::move(reused);
  return all;
}

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

template <class Sketch, class Value>
concept Inserts = requires(Sketch sketch, Value value) { sketch.insert(value); };

}  // namespace

TEMPLATE_TEST_CASE("A quantile sketch of 1 to 40 rows is at most 1.5 times a full vector of them", "", Digest,
                   FloatDigest, Kll, Histogram) {
  using Value = typename TestType::value_type;
  constexpr std::size_t empty_vector_bytes = 24;
  for (const std::uint64_t range : {3U, 30U, 1'000'000'000U}) {
    for (std::size_t count = 1; count <= 40; ++count) {
      for (const auto& made : made_every_way<TestType>(integers<Value>(count, range, count))) {
        CAPTURE(range, count, made.first);
        CHECK(made.second.memory_bytes() <= (empty_vector_bytes + (count * sizeof(Value))) * 3 / 2);
        CHECK(static_cast<std::size_t>(made.second.total()) == count);
      }
    }
  }
}

TEMPLATE_TEST_CASE(
    "A quantile sketch reports all that it allocates, and is as it was after an allocation fails", "",
    PooledDigest, PooledKll, PooledHistogram) {
  support::Ledger resource;
  {
    TestType sketch({}, Pool(&resource));
    const auto survives = [&](const auto& change) {
      const std::vector<std::byte> before = serialize(sketch);
      for (std::size_t allowed = 0;; ++allowed) {
        resource.allow(allowed);
        try {
          change();
          break;
        } catch (const std::bad_alloc&) {
          REQUIRE(serialize(sketch) == before);
        }
      }
      resource.allow_all();
      REQUIRE(sketch.memory_bytes() == sizeof sketch + resource.bytes());
    };
    const auto few = filled<TestType>(integers(30, 20, 1));
    const auto many = filled<TestType>(integers(3000, 100'000, 2));
    const std::size_t first_values = GENERATE(0U, 2U, 20U, 120U, 140U);
    for (const double value : integers(first_values, 100'000, 3)) {
      survives([&] { sketch.insert(value); });
    }
    survives([&] { sketch.shrink_to_fit(); });
    survives([&] { sketch.merge(few); });
    survives([&] { sketch.insert(5, 3); });
    survives([&] { sketch.merge(sketch); });
    survives([&] { sketch.merge(many); });
    survives([&] { sketch.shrink_to_fit(); });
    survives([&] { sketch.clear(); });
    survives([&] { sketch.merge(few); });
    survives([&] { sketch = many; });
    survives([&] { sketch.clear(); });
    survives([&] { sketch.shrink_to_fit(); });
    CHECK(sketch.memory_bytes() == sizeof sketch);
  }
  CHECK(resource.bytes() == 0);
}

TEMPLATE_TEST_CASE("Shrinking a quantile sketch gives memory back, and changes no later answer", "", Digest,
                   Kll, Histogram) {
  const std::size_t count = GENERATE(30U, 300U, 20'000U);
  auto sketch = filled<TestType>(integers(count, 1'000'000, 1));
  auto twin = filled<TestType>(integers(count, 1'000'000, 1));
  sketch.shrink_to_fit();
  CHECK(sketch.memory_bytes() < twin.memory_bytes());
  CHECK(serialize(sketch) == serialize(twin));
  for (std::uint64_t round = 0; round < 20; ++round) {
    const auto more = integers(170, 2'000'000, round);
    sketch = filled(more, std::move(sketch));
    sketch.shrink_to_fit();
    twin.insert_many(more);
  }
  CHECK(serialize(sketch) == serialize(twin));
}

TEST_CASE("What compress prepares for queries changes no answer, and does not outlive an insert") {
  auto digest = filled<Digest>(integers(5000, 1'000'000, 1));
  const auto answers = [](const Digest& asked) {
    std::vector<double> all;
    for (int step = 0; step <= 500; step += 7) {
      all.push_back(asked.quantile(step / 500.0));
      all.push_back(asked.cdf((step * 2100.0) - 260'000));
    }
    return all;
  };
  for (int round = 0; round < 2; ++round) {
    const std::vector<double> before = answers(deserialize<Digest>(serialize(digest)));
    CHECK(answers(digest) == before);
    digest.compress();
    CHECK(answers(digest) == before);
    digest.insert_many(integers(50, 1000, 2));
  }
}

TEST_CASE("A digest that is compressed and shrunk is as small as a loaded one") {
  auto digest = filled<Digest>(integers(20'000, 1'000'000, 1));
  digest.compress();
  digest.shrink_to_fit();
  CHECK(digest.memory_bytes() == deserialize<Digest>(serialize(digest)).memory_bytes());
}

TEMPLATE_TEST_CASE("A small digest answers and grows exactly as one that was large from the start", "",
                   Digest, FloatDigest) {
  using Value = typename TestType::value_type;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const typename TestType::Options options{.compression = seed % 2 == 0 ? 20 : 200};
    const std::uint64_t range = seed % 3 == 0 ? 12 : 5000;
    TestType fresh(options);
    // Clearing keeps the large form.
    auto reused = filled(integers<Value>(1000, 1000, seed), TestType(options));
    reused.clear();
    const auto both = [&](const auto& change) {
      change(fresh);
      change(reused);
    };
    both([](TestType& digest) { digest.insert(-Value{0}); });
    for (int step = 0; step < 150; ++step) {
      const std::size_t count = 1 + (random() % 12);
      const auto values = integers<Value>(count, range, random());
      const std::uint64_t choice = random() % 40;
      both([&](TestType& digest) {
        if (choice < 15) {
          digest.insert_many(values);
        } else if (choice < 30) {
          digest.merge(filled(values, TestType(options)));
        } else if (choice < 37) {
          digest.insert(values[0], static_cast<double>(count));
        } else if (choice == 37 && step < 15) {
          digest.merge(digest);
        } else if (choice == 38 && seed % 4 == 0) {
          digest.insert(values[0], count % 2 == 0 ? 4'000'000 : 0.5);
        } else if (step < 20) {
          digest.compress();
        }
      });
      if (step < 30 || step == 149) {
        const double q = static_cast<double>(random() % 101) / 100;
        REQUIRE(serialize(fresh) == serialize(reused));
        REQUIRE(fresh.quantile(q) == reused.quantile(q));
        REQUIRE(fresh.quantiles({0, q, 1}) == reused.quantiles({0, q, 1}));
        REQUIRE(fresh.cdf(values[0]) == reused.cdf(values[0]));
        REQUIRE(fresh.trimmed_mean(0.1, 0.8) == reused.trimmed_mean(0.1, 0.8));
        REQUIRE(fresh.min() == reused.min());
        REQUIRE(fresh.max() == reused.max());
      }
    }
  }
}

TEST_CASE("A small digest refuses what a large one does") {
  Digest digest;
  digest.insert(1);
  CHECK_FALSE(digest.try_insert(std::numeric_limits<double>::infinity()));
  CHECK_FALSE(digest.try_insert(2, 2e300));
  CHECK(digest.try_insert_many(std::vector<double>(30, std::numeric_limits<double>::quiet_NaN())) == 0);
  CHECK(digest == filled<Digest>(std::array{1.0}));
}

TEST_CASE("A histogram counts on when its first two buckets outgrow the object") {
  for (const int scale : {6, 20}) {
    Histogram histogram({.scale = scale});
    histogram.insert(1e300, 255);
    histogram.insert(-1e300, 255);
    histogram.insert(1e300, 2);
    histogram.merge(histogram);
    const auto buckets = histogram.buckets();
    REQUIRE(buckets.size() == 2);
    CHECK(buckets[0].count == 510);
    CHECK(buckets[1].count == 514);
  }
}

TEST_CASE("One KLL quantile is what a long list of them gives") {
  std::vector<double> qs;
  for (int step = 0; step <= 200; ++step) {
    qs.push_back(step / 200.0);
  }
  const std::uint64_t range = GENERATE(1U, 5U, 1'000'000U);
  const std::size_t count = GENERATE(100U, 50'000U);
  auto sketch = filled(integers(count, range, 1), Kll({.k = 20}));
  sketch.insert(2, count / 3);
  const std::vector<double> merged = sketch.quantiles(qs);
  for (std::size_t i = 0; i < qs.size(); ++i) {
    CAPTURE(qs[i]);
    CHECK(sketch.quantile(qs[i]) == merged[i]);
  }
}

TEMPLATE_TEST_CASE("A quantile sketch takes brace lists of values and weights, and no text", "", Digest, Kll,
                   Histogram) {
  TestType listed;
  listed.insert_many({1.5, 2.5}, {3, 4});
  TestType looped;
  looped.insert(1.5, 3);
  looped.insert(2.5, 4);
  CHECK(listed == looped);
  STATIC_REQUIRE(Inserts<TestType, int>);
  STATIC_REQUIRE_FALSE(Inserts<TestType, std::string>);
}

TEST_CASE("The quantile sketches and their results print") {
  const auto memory = [](const auto& sketch) {
    return "memory=" + std::to_string(sketch.memory_bytes()) + " bytes)";
  };
  Digest digest;
  CHECK(printed(digest) == "TDigest(compression=200, total=0, " + memory(digest));
  digest.insert_many({1, 2.5, 7});
  CHECK(printed(digest) == "TDigest(compression=200, total=3, min=1, median=2.5, max=7, " + memory(digest));
  CHECK(printed(digest.centroids()[1]) == "Centroid(mean=2.5, weight=1)");

  roughly::KllSketch<std::string> names({.k = 50, .seed = 7});
  CHECK(printed(names) == "KllSketch(k=50, total=0, seed=7, " + memory(names));
  names.insert_many({"ada", "b\n", "c"});
  CHECK(printed(names) ==
        R"(KllSketch(k=50, total=3, min="ada", median="b\n", max="c", seed=7, )" + memory(names));
  CHECK(printed(names.samples()[0]) == R"(Sample(item="ada", weight=1))");

  Histogram histogram({.scale = 0, .max_buckets = 20});
  histogram.insert_many({3, 4});
  CHECK(printed(histogram) ==
        "ExponentialHistogram(scale=0, max_buckets=20, total=2, min=3, median=3, max=4, " +
            memory(histogram));
  CHECK(printed(histogram.buckets()[0]) == "Bucket(lower=2, upper=4, count=2)");
}
