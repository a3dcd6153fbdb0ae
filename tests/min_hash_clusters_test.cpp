// The calls of a MinHashIndex that serve a whole corpus: clusters, band keys, and queries among many copies.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "roughly/min_hash_index.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/levels.hpp"

namespace {

using namespace roughly;
using Index = MinHashIndex<std::uint64_t>;
using Set = MinHash<std::uint64_t>;
using Ids = std::vector<std::uint64_t>;
using Groups = std::vector<Ids>;

Set set_of(const Index& index, std::uint64_t first, std::size_t count) {
  Set set = index.make_min_hash();
  set.insert_many(support::numbers(count, first));
  return set;
}

/// The base, and `count` keys that go with this number alone.
Set edited(Set base, std::uint64_t number, std::size_t count) {
  base.insert_many(support::numbers(count, (number + 1) << 32));
  return base;
}

/// Gives each set its place as its id, and inserts them in the given order.
Index filled(Index index, const std::vector<Set>& sets, const Ids& order) {
  for (const std::uint64_t id : order) {
    index.insert(id, sets[static_cast<std::size_t>(id)]);
  }
  return index;
}

/// The connected components, by a query for every entry.
Groups components(const Index& index, const std::vector<Set>& sets) {
  Groups groups;
  std::vector<bool> seen(sets.size());
  for (std::size_t first = 0; first < sets.size(); ++first) {
    Ids group(seen[first] || !index.contains(first) ? 0 : 1, first);
    seen[first] = true;
    for (std::size_t at = 0; at < group.size(); ++at) {
      for (const auto& match : index.query(sets[static_cast<std::size_t>(group[at])])) {
        if (const auto id = static_cast<std::size_t>(match.id); !seen[id]) {
          seen[id] = true;
          group.push_back(id);
        }
      }
    }
    if (group.size() > 1) {
      std::ranges::sort(group);
      groups.push_back(group);
    }
  }
  return groups;
}

double comparisons_per_entry(const Index& index) {
  return static_cast<double>(detail::Access::state(index).clustering().comparisons()) /
         static_cast<double>(index.size());
}

}  // namespace

TEST_CASE(
    "Clusters are the connected components of the matches, whatever the order of inserts and erasures") {
  const Index blank({.threshold = GENERATE(0.3, 0.8, 1.0), .size = 45});
  support::Random random(1);
  std::vector<Set> sets;
  for (int page = 0; page < 200; ++page) {
    sets.push_back(set_of(blank, random.below(900), page % 20 == 0 ? 0 : 30));
  }
  Ids order = support::numbers(sets.size());
  random.shuffle(order);
  Index index = filled(blank, sets, order);
  const Groups expected = components(index, sets);
  REQUIRE(expected.size() >= 3);
  support::at_every_level([&] { CHECK(index.clusters() == expected); });
  index.erase_many(support::numbers(60, 0, 3));
  CHECK(index.clusters() == components(index, sets));
  CHECK(blank.clusters().empty());
}

TEST_CASE("Copies and near-copies of one page cost a few comparisons each, however many they are") {
  Index index({.threshold = 0.7, .size = 32});
  const Set page = set_of(index, 0, 200);
  const std::size_t count = GENERATE(2'000U, 10'000U);
  for (std::uint64_t id = 0; id < count; ++id) {
    index.insert(id, id % 2 == 0 ? page : edited(page, id, 6));
  }
  CHECK(index.clusters() == Groups{support::numbers(count)});
  CHECK(comparisons_per_entry(index) <= 3);
}

TEST_CASE("Clusters are exact in large buckets too, also of pages that are close to the threshold") {
  const Index blank({.threshold = 0.8, .size = GENERATE(40U, 128U)});
  const Set boilerplate = set_of(blank, 0, 400);
  const Set other_template = edited(boilerplate, 1'000'000, 110);
  const std::size_t own_keys = GENERATE(60U, 90U);
  support::Random random(own_keys);
  std::vector<Set> sets;
  for (std::uint64_t number = 0; number < 1'500; ++number) {
    // There are pages of two templates, empty ones, copies, and edits of earlier pages.
    const std::size_t kind = number < 10 ? 0 : random.below(10);
    if (kind < 7) {
      sets.push_back(edited(kind < 5 ? boilerplate : other_template, number, own_keys));
    } else {
      sets.push_back(kind == 7 ? blank.make_min_hash()
                               : edited(sets[random.below(sets.size())], number, kind == 8 ? 0 : own_keys));
    }
  }
  const Index index = filled(blank, sets, support::numbers(sets.size()));
  REQUIRE(index.candidates(boilerplate).size() > 500);
  const Groups expected = components(index, sets);
  REQUIRE(expected.size() >= 2);
  CHECK(index.clusters() == expected);
}

TEST_CASE("Near-copies of several pages that share boilerplate cost a few comparisons each") {
  Index index({.threshold = 0.8, .size = 64});
  const Set boilerplate = set_of(index, 0, 400);
  constexpr std::uint64_t pages = 5;
  for (std::uint64_t page = 0; page < pages; ++page) {
    const Set original = edited(boilerplate, 1'000'000 + page, 150);
    for (std::uint64_t copy = 0; copy < 2'000; ++copy) {
      index.insert((copy * pages) + page, edited(original, (copy * pages) + page, 5));
    }
  }
  CHECK(index.clusters().size() == pages);
  CHECK(comparisons_per_entry(index) <= 4 * static_cast<double>(index.bands()));
}

TEST_CASE("Among thousands of pages that share boilerplate, clusters are found without comparing all pairs") {
  const Index blank({.threshold = 0.8, .size = 64});
  const Set boilerplate = set_of(blank, 0, 2'000);
  // Every page has the boilerplate's first band, and keys of its own that win nearly all the other slots.
  const auto page = [&](std::uint64_t number, Set set) {
    support::Random random(number);
    for (std::size_t slot = blank.rows(); slot < set.size(); ++slot) {
      set.insert(Prehashed{(std::uint64_t{slot} << 58) | (random.bits() >> 24)});
    }
    return set;
  };
  std::vector<Set> sets;
  Groups planted;
  for (std::uint64_t number = 0; sets.size() < 3'000; ++number) {
    sets.push_back(page(number, boilerplate));
    if (number % 100 == 0) {
      // This copy differs in one slot of every other band, so the large bucket is the only one that they
      // share.
      Set copy = sets.back();
      for (std::size_t band = 1; band < blank.bands(); ++band) {
        copy.insert(
            Prehashed{(std::uint64_t{(band * blank.rows()) + (number / 100 % blank.rows())} << 58) | number});
      }
      planted.push_back({sets.size() - 1, sets.size()});
      sets.push_back(copy);
    }
  }
  Ids order = support::numbers(sets.size());
  support::Random(2).shuffle(order);
  const Index index = filled(blank, sets, order);
  REQUIRE(index.candidates(sets[0]).size() == sets.size());
  CHECK(index.clusters() == planted);
  CHECK(comparisons_per_entry(index) <= 3);
}

TEST_CASE("Band keys never change, and are shared just by candidates") {
  Index index({.threshold = 0.5, .size = 8});
  const Set query = set_of(index, 0, 20);
  const Ids keys = index.band_keys(query);
  REQUIRE(keys.size() == index.bands());
  CHECK(std::set(keys.begin(), keys.end()).size() == keys.size());
  Ids sharing;
  for (std::uint64_t id = 0; id < 30; ++id) {
    index.insert(id, set_of(index, id, 20));
    if (std::ranges::find_first_of(keys, index.band_keys(set_of(index, id, 20))) != keys.end()) {
      sharing.push_back(id);
    }
  }
  CHECK(index.candidates(query) == sharing);
  CHECK(index.band_keys(index.make_min_hash()).empty());
  CHECK_THROWS_AS(index.band_keys(Set({.size = 9})), IncompatibleSketch);

  const Index usual;
  CHECK(usual.band_keys(set_of(usual, 0, 1'000)).front() == 0x12b7b462ba5dfe0f);
  CHECK(usual.band_keys(set_of(usual, 0, 1'000)).back() == 0xc2ed2594bdafe94);
}

TEST_CASE("A query takes a threshold of its own, and nearest takes the best candidates") {
  Index index({.threshold = 0.6});
  const Set query = set_of(index, 0, 100);
  for (std::uint64_t id = 0; id < 60; ++id) {
    index.insert(id, set_of(index, 59 - id, 100));
  }
  const auto all = index.query(query, 0);
  REQUIRE(all.size() == index.candidates(query).size());
  CHECK(std::ranges::is_sorted(all, std::greater{}, &Index::Match::similarity));
  CHECK(all.back().similarity < 0.6);
  for (const double threshold : {0.5, all[7].similarity, 1.0}) {
    auto expected = all;
    std::erase_if(expected, [&](const auto& match) { return match.similarity < threshold; });
    CHECK(index.query(query, threshold) == expected);
  }
  CHECK(index.query(query, 0.6) == index.query(query));
  CHECK(index.nearest(query, 3) == std::vector(all.begin(), all.begin() + 3));
  CHECK(index.nearest(query, 1'000) == all);
  CHECK(index.nearest(query, 0).empty());
  support::throws<std::invalid_argument>("count is -1", [&] { return index.nearest(query, -1); });
  support::throws<std::invalid_argument>("threshold is 1.5", [&] { return index.query(query, 1.5); });
  CHECK_THROWS_AS(index.query(query, std::numeric_limits<double>::quiet_NaN()), std::invalid_argument);
}

TEST_CASE("A query among many near-copies gives each once and the best first, also after erasures") {
  // The second index has more bands than one walk takes.
  const auto options =
      GENERATE(Index::Options{.threshold = 0.8}, Index::Options{.threshold = 0.009, .size = 300});
  Index index(options);
  const Set page = set_of(index, 0, 100);
  for (std::uint64_t id = 0; id < 400; ++id) {
    index.insert(id, edited(page, id, id % 5));
  }
  index.erase_many(support::numbers(80, 0, 4));
  std::vector<Index::Match> expected;
  for (const std::uint64_t id : index.ids()) {
    expected.push_back({id, page.similarity(edited(page, id, id % 5))});
  }
  std::ranges::stable_sort(expected, std::greater{}, &Index::Match::similarity);
  support::at_every_level([&] { CHECK(index.query(page) == expected); });
}

TEST_CASE("An index lists its ids, gives memory back, takes brace lists and prints") {
  Index index({.size = 16});
  const Set page = set_of(index, 0, 9);
  index.insert_many({5, 3}, {page, page});
  const Index fresh = index;
  CHECK(index.ids() == Ids{5, 3});
  CHECK(index.query_many({page}).at(0).size() == 2);

  index.insert_many(support::numbers(500, 10), std::vector(500, page));
  index.erase_many(support::numbers(500, 10));
  index.shrink_to_fit();
  CHECK(index == fresh);
  CHECK(index.memory_bytes() <= fresh.memory_bytes());
  CHECK(index.clusters() == Groups{{3, 5}});

  CHECK(detail::printed(index) == "MinHashIndex(threshold=0.8, size=16, bands=5, rows=3, entries=2, memory=" +
                                      std::to_string(index.memory_bytes()) + " bytes)");
  CHECK(detail::printed(index.query(page).at(0)) == "Match(id=5, similarity=1)");
}
