// What an engine does with columns. Each row is held against another way to the same result with this
// library: strings as offsets and data against stored views, `select_many` against `contains_many` and a
// loop, and `hash_many` against a loop over `hash`.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <roughly/bloom_filter.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/keys.hpp"
#include "harness/lazy.hpp"

namespace bench {
namespace {

constexpr std::size_t in_l2 = 100'000;

/// A filled filter, its probes, of which half are hits, and room for every kind of answer.
template <class Filter>
struct Query {
  using Key = typename Filter::key_type;

  Filter filter;
  std::vector<Key> probes;
  std::vector<char> found;
  std::vector<std::uint32_t> positions;
  std::vector<std::uint64_t> hashes;

  explicit Query(const Keys<Key>& keys)
      : filter({.capacity = keys.length}),
        probes(*keys.probes),
        found(probes.size()),
        positions(probes.size()),
        hashes(probes.size()) {
    filter.insert_many(keys.window());
  }
};

/// The same with the probes end to end in one buffer, which both the offsets and the views refer to.
template <class Offset>
struct StringQuery : Query<roughly::BloomFilter<std::string>> {
  std::string data;
  std::vector<Offset> offsets{0};
  std::vector<std::string_view> views;

  explicit StringQuery(const Keys<std::string>& keys) : Query(keys) {
    for (const std::string& probe : probes) {
      offsets.push_back(static_cast<Offset>(data.append(probe).size()));
    }
    for (const std::string_view view : roughly::StringColumn(offsets, data)) {
      views.push_back(view);
    }
  }
};

/// The side that times `run(state)` on a `State` of its own.
template <class State, class Key, class Run>
Side side(std::string name, const Keys<Key>& keys, Run run) {
  const auto footprint = [keys] { return Footprint{.bytes = State(keys).filter.memory_bytes()}; };
  const auto set_up = [keys, run] {
    const auto state = std::make_shared<State>(keys);
    return Work{.operations = state->probes.size(), .run = [state, run] { keep(run(*state)); }};
  };
  return {.name = std::move(name), .footprint = Lazy<Footprint>(footprint), .batch = set_up};
}

/// Our time includes the check of the offsets, and the views' time does not include making them.
template <class Offset>
void add_strings(const Keys<std::string>& keys) {
  using State = StringQuery<Offset>;
  const auto column = [](State& s) {
    return s.filter.contains_many(roughly::StringColumn(s.offsets, s.data), s.found);
  };
  const auto views = [](State& s) { return s.filter.contains_many(s.views, s.found); };
  compare("columns/offsets" + std::to_string(8 * sizeof(Offset)) + "/" + keys.name,
          side<State>("StringColumn", keys, column), {side<State>("stored views", keys, views)},
          {.batch = 1});
}

/// The loop has no branch, as an engine's would not.
template <class Filter>
void add_selection(const std::string& filter_name, const Keys<std::uint64_t>& keys) {
  using State = Query<Filter>;
  const auto select = [](State& s) { return s.filter.select_many(s.probes, s.positions); };
  const auto loop = [](State& s) {
    s.filter.contains_many(s.probes, s.found);
    std::uint32_t* next = s.positions.data();
    std::uint32_t position = 0;
    for (const char is_hit : s.found) {
      *next = position++;
      next += is_hit;
    }
    return next - s.positions.data();
  };
  compare("columns/select/" + filter_name + " " + keys.name, side<State>("select_many", keys, select),
          {side<State>("contains_many and a loop", keys, loop)}, {.batch = 1});
}

template <class Key>
void add_hashing(const Keys<Key>& keys) {
  using State = Query<roughly::BloomFilter<Key>>;
  const auto many = [](State& s) {
    s.filter.hash_many(s.probes, s.hashes);
    return s.hashes.back();
  };
  const auto loop = [](State& s) {
    std::uint64_t* next = s.hashes.data();
    for (const Key& key : s.probes) {
      *next++ = s.filter.hash(key);
    }
    return s.hashes.back();
  };
  compare("columns/hash/" + keys.name, side<State>("hash_many", keys, many),
          {side<State>("a loop over hash", keys, loop)}, {.batch = 1});
}

}  // namespace

void add_rows() {
  using Word = std::uint64_t;
  for (const KeyKind<std::string> kind : {words, urls}) {
    const Keys<std::string> strings = distinct_keys(kind, in_l2);
    add_strings<std::int32_t>(strings);
    add_strings<std::int64_t>(strings);
    add_hashing(strings);
  }
  const Keys<Word> integers = distinct_keys(random_integers, in_l2);
  add_hashing(integers);
  add_selection<roughly::BloomFilter<Word>>("Blocked", integers);
  add_selection<roughly::BloomFilter<Word, roughly::FastHash<Word>, roughly::layout::Split>>("Split",
                                                                                             integers);
}

}  // namespace bench
