// ParquetBloomFilter at 1%, against Arrow's filter of the same size and so the same bytes. Error: the
// false-positive rate.

#include <cstddef>
#include <cstdint>
#include <roughly/interop/parquet.hpp>
#include <string>
#include <utility>

#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/random.hpp"
#include "harness/subject.hpp"

#ifdef ROUGHLY_BENCH_PARQUET
#include "peers/parquet_bloom.hpp"
#endif

namespace bench {
namespace {

constexpr KeyKind<std::int32_t> int32_column{
    "INT32", [](std::uint64_t index) { return static_cast<std::int32_t>(index * 0x9e37'79b1U); }};
constexpr KeyKind<std::int64_t> int64_column{
    "INT64", [](std::uint64_t index) { return static_cast<std::int64_t>(scramble(index)); }};
constexpr KeyKind<double> double_column{"DOUBLE",
                                        [](std::uint64_t index) { return static_cast<double>(index) / 100; }};

template <class Key>
void add_column(KeyKind<Key> kind, std::size_t count) {
  using Filter = roughly::interop::ParquetBloomFilter<Key>;
  const Keys<Key> keys = distinct_keys(kind, count);
  const auto make = [count] { return Filter({.capacity = count, .false_positive_rate = 0.01}); };
  const auto ours = subject("roughly", keys, make, false_positive_rate(keys));
  std::vector<Side> inserts;
  std::vector<Side> queries;
#ifdef ROUGHLY_BENCH_PARQUET
  const auto theirs = subject(
      "Arrow", keys, [make] { return peer::ParquetBloom<Key>(make().bits() / 8); },
      false_positive_rate(keys));
  inserts.push_back(inserting(theirs));
  queries.push_back(querying(theirs, keys.probes));
#endif
  compare("parquet/insert/" + keys.name, inserting(ours), inserts, {.batch = 2});
  compare("parquet/query/" + keys.name, querying(ours, keys.probes), queries, {.batch = 2});
}

}  // namespace

void add_rows() {
  constexpr std::size_t in_l2 = 100'000;
  constexpr std::size_t in_l3 = 10'000'000;
  add_column(int32_column, in_l2);
  add_column(int64_column, in_l2);
  add_column(int64_column, in_l3);
  add_column(double_column, in_l2);
  add_column(words, in_l2);
  add_column(urls, in_l2);
}

}  // namespace bench
