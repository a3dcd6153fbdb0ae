// TopK against Misra-Gries in the same memory. Error: the share of the 100 heaviest keys that is missed.

#include <cstddef>
#include <roughly/top_k.hpp>
#include <utility>

#include "baselines/misra_gries.hpp"
#include "harness/budget.hpp"
#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/input.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"

namespace bench {
namespace {

constexpr std::size_t k = 100;
constexpr std::size_t kilobyte = 1'024;
constexpr std::size_t small = 18 * kilobyte;
constexpr Targets on_zipf{.one_key = 2, .batch = 3};

template <class Key>
auto compare_inserts(std::size_t bytes, Keys<Key> keys, const Targets& targets) {
  keys.name = keys.name + "/" + short_count(bytes / kilobyte) + " KB";
  const auto make_ours = largest_within(bytes, keys, k, [](std::size_t capacity) {
    return roughly::TopK<Key>({.k = k, .capacity = capacity});
  });
  const auto make_theirs = largest_within(
      bytes, keys, k, [](std::size_t capacity) { return baseline::MisraGries<Key>(k, capacity); });
  const auto error = missed_share(keys, k);
  auto ours = subject("roughly", keys, make_ours, error);
  const auto theirs = subject("baseline", keys, make_theirs, error);
  compare("top_k/insert/" + keys.name, inserting(ours), {inserting(theirs)}, targets);
  return std::pair{ours, theirs};
}

}  // namespace

void add_rows() {
  const auto keys = key_stream(random_integers, Shape::zipf_0_8);
  const auto [ours, theirs] = compare_inserts(small, keys, on_zipf);
  const auto top = [](const auto& sketch) { return sketch.top(); };
  compare("top_k/top/" + ours.input.name, reading(ours, 8, top), {reading(theirs, 8, top)});
  compare_short_inserts("top_k", ours);
  compare_merge("top_k", ours);
  compare_serialization("top_k", ours);

  compare_inserts(small, key_stream(random_integers, Shape::zipf_1_1), on_zipf);
  compare_inserts(small, key_stream(sequential_integers, Shape::zipf_1_1), on_zipf);
  for (const Shape shape : {Shape::uniform, Shape::sorted, Shape::few_distinct, Shape::drifting}) {
    compare_inserts(small, key_stream(random_integers, shape), {});
  }
  for (const std::size_t bytes : {256 * kilobyte, 4'096 * kilobyte}) {
    compare_inserts(bytes, keys, {});
  }
  compare_inserts(48 * kilobyte, key_stream(words, Shape::zipf_1_1, 500'000), {.batch = 2});
  compare_inserts(128 * kilobyte, key_stream(urls, Shape::zipf_1_1, 250'000), {.batch = 2});
}

}  // namespace bench
