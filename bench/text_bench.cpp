// From text to clusters. The "sign" rows make the MinHash of each of many documents, from its shingles of 5,
// and are timed per byte. A query is timed per call, and clusters per entry, which stays level if they are
// linear.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <roughly/min_hash.hpp>
#include <roughly/min_hash_index.hpp>
#include <roughly/text.hpp>
#include <string>
#include <vector>

#include "baselines/shingles.hpp"
#include "generated_text.hpp"
#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/lazy.hpp"
#include "harness/random.hpp"
#include "harness/table.hpp"
#include "harness/work.hpp"

namespace bench {
namespace {

using Documents = std::vector<std::string>;
using Page = roughly::MinHash<std::uint64_t>;
using Index = roughly::MinHashIndex<std::uint64_t>;
constexpr std::size_t shingle_length = 5;
using Shingler = baseline::Shingler<shingle_length>;

/// There is too much text for a branch predictor to learn.
Lazy<Documents> documents_of(std::string (*piece)(Random&), std::size_t bytes) {
  return Lazy<Documents>([=] {
    Random random(1);
    Documents documents(2'000'000 / bytes);
    for (std::string& document : documents) document = generated_text(piece, random, bytes);
    return documents;
  });
}

template <class Key, class Cut>
Side signing(const std::string& name, const Lazy<Documents>& documents, Cut cut) {
  const SetUp set_up = [=] {
    std::size_t bytes = 0;
    for (const std::string& document : *documents) bytes += document.size();
    const auto run = [documents, own_cut = cut, sketch = roughly::MinHash<Key>()]() mutable {
      for (const std::string& document : *documents) {
        sketch.clear();
        sketch.insert_many(own_cut(document));
        keep(sketch);
      }
    };
    return Work{.operations = bytes, .run = run};
  };
  return {.name = name,
          .footprint = Lazy<Footprint>([] { return Footprint{Page().memory_bytes()}; }),
          .batch = set_up};
}

void compare_words(const std::string& input, const Lazy<Documents>& documents) {
  const auto ours = [](const std::string& text) { return roughly::word_shingles(text, shingle_length); };
  const auto theirs = [shingler = Shingler()](const std::string& text) mutable -> const auto& {
    return shingler.words(text);
  };
  compare("text/sign words/" + input, signing<roughly::Shingle>("roughly", documents, ours),
          {signing<std::uint64_t>("byte loop", documents, theirs)}, {.batch = 2});
}

void compare_characters(const std::string& input, const Lazy<Documents>& documents) {
  const auto ours = [](const std::string& text) { return roughly::character_shingles(text, shingle_length); };
  const auto theirs = [shingler = Shingler()](const std::string& text) mutable -> const auto& {
    return shingler.characters(text);
  };
  compare("text/sign characters/" + input, signing<roughly::Shingle>("roughly", documents, ours),
          {signing<std::uint64_t>("byte loop", documents, theirs)}, {.batch = 2});
}

/// Pages that have 400 keys in common, and so many of their own.
struct Family {
  std::string name;
  std::size_t own_keys;

  void for_each(std::size_t count, const std::function<void(std::uint64_t, const Page&)>& visit) const {
    Random random(2);
    const auto with_keys = [&](Page page, std::size_t keys) {
      std::vector<std::uint64_t> fresh(keys);
      for (std::uint64_t& key : fresh) key = random.bits();
      page.insert_many(fresh);
      return page;
    };
    const Page common = with_keys(Page(), 400);
    for (std::uint64_t id = 0; id < count; ++id) visit(id, with_keys(common, own_keys));
  }

  [[nodiscard]] Lazy<Index> index(std::size_t count) const {
    return Lazy<Index>([count, family = *this] {
      Index filled;
      family.for_each(count, [&](std::uint64_t id, const Page& page) { filled.insert(id, page); });
      return filled;
    });
  }
};

Side calling(const std::string& name, const Lazy<Index>& index, std::size_t operations,
             const std::function<void()>& run) {
  return {.name = name,
          .footprint = Lazy<Footprint>([=] { return Footprint{index->memory_bytes()}; }),
          .whole = [=] {
            keep(*index);
            return Work{.operations = operations, .run = run};
          }};
}

void compare_query(const Family& family) {
  constexpr std::size_t count = 8'000;
  const Lazy<Index> index = family.index(count);
  const Lazy<std::vector<Page>> pages([=] {
    std::vector<Page> all;
    family.for_each(count, [&](std::uint64_t, const Page& page) { all.push_back(page); });
    return all;
  });
  const auto scan = [=] {
    double sum = 0;
    for (const Page& page : *pages) sum += pages->front().similarity(page);
    keep(sum);
  };
  Side theirs = calling("similarity with each", index, 1, scan);
  theirs.footprint = Lazy<Footprint>([=] { return Footprint{count * pages->front().memory_bytes()}; });
  compare("text/query/8e3 " + family.name,
          calling("roughly", index, 1, [=] { keep(index->query(pages->front())); }), {theirs}, {.whole = 1});
}

void time_clusters(const Family& family, const std::string& count_name, std::size_t count) {
  const Lazy<Index> index = family.index(count);
  compare("text/clusters/" + count_name + " " + family.name,
          calling("roughly", index, count, [=] { keep(index->clusters()); }));
}

}  // namespace

void add_rows() {
  for (const std::size_t kilobytes : {2U, 20U}) {
    const std::string size = std::string("/").append(std::to_string(kilobytes)) + " KB";
    compare_words("source code" + size, documents_of(source_code, 1'000 * kilobytes));
    compare_words("prose" + size, documents_of(prose, 1'000 * kilobytes));
    compare_words("Chinese" + size, documents_of(chinese, 1'000 * kilobytes));
    compare_characters("Chinese" + size, documents_of(chinese, 1'000 * kilobytes));
  }

  const Family copies{"copies", 0};
  const Family near_copies{"near-copies", 10};
  // Any two have a similarity of 0.57, and one in eleven is in the boilerplate's bucket of each band.
  const Family boilerplate{"pages with boilerplate", 150};
  compare_query(copies);
  compare_query(near_copies);
  for (const Family& family : {copies, near_copies, boilerplate}) {
    time_clusters(family, "1e5", 100'000);
    time_clusters(family, "1e6", 1'000'000);
  }
  // Any two have a similarity of 0.69, so chance alone links some of them. This is the quadratic case.
  time_clusters(Family{"pages near the threshold", 90}, "1e5", 100'000);
}

}  // namespace bench
