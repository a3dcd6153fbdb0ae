// Uses that the other programs leave out, each beside the plainest way to do as much work.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <roughly/interop/datasketches.hpp>
#include <roughly/interop/redis.hpp>
#include <roughly/roughly.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "baselines/hash.hpp"
#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/keys.hpp"
#include "harness/memory.hpp"
#include "harness/subject.hpp"
#include "harness/values.hpp"

namespace bench {
namespace {

using Key = std::uint64_t;
using Counter = roughly::HyperLogLog<Key>;

/// Times `run(state)`, which does so many operations, on the state that `make` gives.
template <class Make, class Run>
Side timing(std::string name, std::size_t operations, Make make, Run run) {
  const SetUp set_up = [=] {
    const auto state = std::make_shared<decltype(make())>(make());
    return Work{.operations = operations, .run = [=] { run(*state); }};
  };
  return {.name = std::move(name), .footprint = Lazy<Footprint>([] { return Footprint{}; }), .whole = set_up};
}

std::vector<Key> random_keys(std::size_t count) { return generate(count, scramble); }

template <class Item>
Side batch_into_filter(std::string name, std::size_t count, Item (*item_at)(std::size_t)) {
  const auto make = [=] {
    return std::pair(roughly::BloomFilter<Item>({.capacity = count}), generate(count, item_at));
  };
  return timing(std::move(name), count, make, [](auto& state) { state.first.insert_many(state.second); });
}

void add_key_rows() {
  constexpr std::size_t count = 100'000;
  using Pair = std::pair<std::uint32_t, std::uint32_t>;
  compare("corners/insert/pairs into a BloomFilter",
          batch_into_filter<Pair>("roughly", count, [](std::size_t i) { return Pair(i / 100, i % 100); }),
          {batch_into_filter<Key>("64-bit keys", count, [](std::size_t i) { return scramble(i); })});

  constexpr std::size_t pages = 500;
  constexpr auto page = [](std::size_t i) { return std::to_string(i) + std::string(1'024, 'x'); };
  const auto hash_all = [](const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
      keep(baseline::hash(key));
    }
  };
  compare("corners/insert/1 KB keys into a BloomFilter",
          batch_into_filter<std::string>("roughly", pages, page),
          {timing("xxHash alone", pages, [=] { return generate(pages, page); }, hash_all)});
}

template <class Sketch>
void compare_weighted(const std::string& name, typename Sketch::Options options) {
  const auto keys = key_stream(random_integers, Shape::zipf_0_8);
  const auto make = [=] {
    return std::pair(Sketch(options),
                     generate(keys.window().size(), [](std::size_t i) { return scramble(i) % 1'500; }));
  };
  const auto loop = [=](auto& state) {
    auto weight = state.second.begin();
    for (const Key key : keys.window()) {
      state.first.insert(key, *weight++);
    }
  };
  compare("corners/weighted batch/" + name,
          timing("roughly", keys.length, make,
                 [=](auto& state) { state.first.insert_many(keys.window(), state.second); }),
          {timing("our own loop", keys.length, make, loop)});
}

/// Merging many small parts, against inserting their items.
template <class Sketch, class Item>
void compare_many_parts(const std::string& name, const Input<Item>& input, std::size_t part_count) {
  const auto parts = [=] { return split_among(part_count, [] { return Sketch(); }, input.window()); };
  const auto merge_parts = [](const std::vector<Sketch>& all) {
    Sketch whole;
    merge_all(whole, std::span(all));
    keep(whole);
  };
  const auto insert_items = [](std::span<const Item> items) {
    Sketch whole;
    insert_each(whole, items);
    keep(whole);
  };
  compare("corners/merge/" + name + " of " + std::to_string(input.length / part_count) + " items",
          timing("roughly", part_count, parts, merge_parts),
          {timing("inserting the items", part_count, [=] { return input.window(); }, insert_items)});
}

/// Making and filling many small sketches, against filling one that is cleared in between.
template <class Sketch>
void compare_fresh(const std::string& name, typename Sketch::Options options) {
  constexpr std::size_t sketches = 1'000;
  constexpr std::size_t each = 200;
  const auto by = [=](std::string side, auto renew) {
    return timing(
        std::move(side), sketches, [=] { return random_keys(sketches * each); },
        [=](std::span<const Key> keys) {
          Sketch sketch(options);
          for (std::size_t first = 0; first < keys.size(); first += each) {
            renew(sketch);
            sketch.insert_many(keys.subspan(first, each));
          }
          keep(sketch);
        });
  };
  compare("corners/make and fill/" + name + " of 200 keys",
          by("roughly", [=](Sketch& sketch) { sketch = Sketch(options); }),
          {by("reusing one", [](Sketch& sketch) { sketch.clear(); })});
}

/// A query after each insert, against copying the sketch's memory.
template <class Sketch, class Item, class Ask>
void compare_watching(const std::string& name, const Input<Item>& input, Ask ask) {
  constexpr std::size_t count = 100;
  const Lazy<Sketch> filled([=] { return filled_with(Sketch(), input.window()); });
  const auto watch = [=](Sketch& sketch) {
    for (const Item item : input.window().first(count)) {
      sketch.insert(item);
      keep(ask(sketch));
    }
  };
  compare("corners/query after each insert/" + name,
          timing(
              "roughly", count, [=] { return *filled; }, watch),
          {copying(Lazy<Footprint>([=] { return Footprint{filled->memory_bytes()}; }))});
}

/// Decoding another system's image of a full counter, against loading our own.
template <class Sketch, class Item, class Encode, class Decode>
void compare_decoding(const std::string& name, const Input<Item>& input, Encode encode, Decode decode) {
  const Lazy<Sketch> filled([=] { return filled_with(Sketch(), input.window()); });
  compare("corners/decode/" + name,
          timing(
              "roughly", 1, [=] { return encode(*filled); }, [=](const auto& image) { keep(decode(image)); }),
          {timing(
              "our own format", 1, [=] { return roughly::serialize(*filled); },
              [](const auto& image) { keep(roughly::deserialize<Sketch>(image)); })});
}

}  // namespace

void add_rows() {
  using namespace roughly::interop;
  const auto distinct = distinct_keys(random_integers, 1'000'000);
  const auto skewed = key_stream(random_integers, Shape::zipf_1_1, 100'000);
  const auto values = value_stream(Distribution::log_normal, 1'000'000);

  add_key_rows();
  compare_weighted<roughly::CountMinSketch<Key>>("CountMinSketch of 109 MB", {.error = 1e-6});
  compare_weighted<roughly::TopK<Key>>("TopK", {});
  compare_many_parts<Counter>("HyperLogLog", distinct, 10'000);
  compare_many_parts<roughly::TopK<Key>>("TopK", skewed, 10'000);
  compare_many_parts<roughly::TDigest<double>>("TDigest", values, 10'000);
  compare_fresh<Counter>("HyperLogLog", {});
  compare_fresh<roughly::ScalableBloomFilter<Key>>("ScalableBloomFilter", {.initial_capacity = 64});

  const auto estimate = [](const auto& counter) { return counter.estimate(); };
  compare_watching<Counter>("HyperLogLog", distinct, estimate);
  compare_watching<roughly::ExaLogLog<Key>>("ExaLogLog", distinct, estimate);
  compare_watching<roughly::TDigest<double>>("TDigest", values,
                                             [](const auto& digest) { return digest.quantile(0.99); });
  compare_watching<roughly::TopK<Key>>("TopK", skewed, [](const auto& sketch) { return sketch.top(); });

  compare_decoding<RedisHyperLogLog>(
      "Redis", distinct_keys(words, 100'000), [](const auto& counter) { return to_redis(counter); },
      [](const std::string& image) { return from_redis(image); });
  compare_decoding<DataSketchesHyperLogLog<Key>>(
      "DataSketches HLL", distinct, [](const auto& counter) { return to_datasketches(counter); },
      [](const auto& image) { return from_datasketches_hll<Key>(image); });
}

}  // namespace bench
