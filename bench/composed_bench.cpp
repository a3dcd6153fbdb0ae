// The composed types, each against the plain structure that it is built on. Error: the false-positive rate.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <roughly/roughly.hpp>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/keys.hpp"
#include "harness/operations.hpp"
#include "harness/subject.hpp"
#include "harness/table.hpp"
#include "harness/work.hpp"
#include "lsh/workload.hpp"

namespace bench {
namespace {

using Key = std::uint64_t;
using Filter = roughly::BloomFilter<Key>;

/// A view with its image, on the same kind of pages as a filter's table.
class ViewWithImage : public roughly::BloomFilterView<Key> {
  using Buffer = roughly::detail::Table<std::byte, std::allocator<std::byte>>;

 public:
  /// The image starts `offset` bytes after a multiple of 64.
  static ViewWithImage of(const Filter& filter, std::size_t offset) {
    auto buffer =
        std::make_shared<Buffer>(offset + roughly::serialized_size(filter), std::allocator<std::byte>());
    const auto image = buffer->writable().subspan(offset);
    roughly::serialize_into(filter, image);
    return {image, std::move(buffer)};
  }

 private:
  ViewWithImage(std::span<const std::byte> image, std::shared_ptr<Buffer> buffer)
      : BloomFilterView(image), buffer_(std::move(buffer)) {}

  std::shared_ptr<Buffer> buffer_;
};

void compare_filters(std::size_t count) {
  const auto keys = distinct_keys(random_integers, count);
  const roughly::BloomOptions options{.capacity = count};
  const auto filter = [&](const char* name, const auto& make) {
    return subject(name, keys, make, false_positive_rate(keys));
  };
  const auto plain = filter("BloomFilter", [=] { return Filter(options); });
  const auto against_plain = [&](const std::string& name, const auto& ours) {
    compare("composed/" + name + "/insert/" + keys.name, inserting(ours), {inserting(plain)});
    compare("composed/" + name + "/query/" + keys.name, querying(ours, keys.probes),
            {querying(plain, keys.probes)});
  };
  against_plain("scalable", filter("from 1,024 keys", [] { return roughly::ScalableBloomFilter<Key>(); }));
  against_plain("concurrent",
                filter("one thread", [=] { return roughly::ConcurrentBloomFilter<Key>(options); }));

  for (const std::size_t offset : {0U, 1U}) {
    const Lazy<ViewWithImage> opened([=] { return ViewWithImage::of(*plain.filled, offset); });
    const Subject<ViewWithImage, Key> view{"view", keys, nullptr, opened, plain.footprint};
    const std::string name = offset == 0 ? "composed/view/aligned/" : "composed/view/unaligned/";
    // "As fast as the owner", within the noise of a timing.
    const Targets targets = offset == 0 ? Targets{.one_key = 0.95, .batch = 0.95} : Targets{};
    compare(name + keys.name, querying(view, keys.probes), {querying(plain, keys.probes)}, targets);
  }
}

void compare_windows() {
  using Window = roughly::SlidingWindow<Filter>;
  constexpr std::size_t panes = 10;
  const auto keys = distinct_keys(random_integers, 100'000);
  const std::size_t per_pane = keys.length / panes;
  const auto plain = subject(
      "BloomFilter", keys, [=] { return Filter({.capacity = keys.length}); }, false_positive_rate(keys));
  const auto make = [=] {
    return Window(Filter({.capacity = per_pane, .false_positive_rate = 0.001}), panes);
  };
  const Lazy<Window> filled([=] {
    Window window = make();
    for (std::size_t pane = 0; pane < panes; ++pane) {
      window.advance();
      window.insert_many(keys.window().subspan(pane * per_pane, per_pane));
    }
    return window;
  });
  const Lazy<Footprint> footprint(
      [=] { return Footprint{filled->memory_bytes(), false_positive_rate(keys)(*filled)}; });
  const Subject<Window, Key> ours{"10 panes", keys, make, filled, footprint};
  compare("composed/window/insert/" + keys.name, inserting(ours), {inserting(plain)});
  compare("composed/window/query/" + keys.name, querying(ours, keys.probes), {querying(plain, keys.probes)});
  compare("composed/window/merged/" + keys.name,
          reading(ours, 4, [](const Window& window) { return window.merged(); }));
}

/// `threads` threads share `passes` batches of the input, and the time is that until the last has finished.
template <class Shared, class Item>
Side feeding_from(std::size_t threads, const Lazy<Shared>& blank, const Input<Item>& input,
                  std::size_t passes) {
  const SetUp set_up = [=] {
    const auto shared = std::make_shared<Shared>(*blank);
    const auto feed = [shared, input, passes, threads](std::size_t thread) {
      for (std::size_t pass = thread; pass < passes; pass += threads) {
        shared->insert_many(input.window(pass));
      }
    };
    const auto run = [=] {
      std::vector<std::thread> workers =
          generate(threads, [&](std::size_t thread) { return std::thread(feed, thread); });
      std::ranges::for_each(workers, &std::thread::join);
    };
    keep(input.window());  // Builds the pool before two threads ask for it.
    return Work{passes * input.length, [=] { shared->clear(); }, run};
  };
  return {.name = threads == 1 ? "one thread" : "two threads",
          .footprint = Lazy<Footprint>([=] { return Footprint{blank->memory_bytes()}; }),
          .batch = set_up};
}

template <class Shared, class Item>
void compare_threads(const std::string& name, const Lazy<Shared>& blank, const Input<Item>& input,
                     std::size_t passes, Targets targets = {}) {
  compare("composed/two_threads/" + name, feeding_from(2, blank, input, passes),
          {feeding_from(1, blank, input, passes)}, targets);
}

template <class Sketch, class Item>
void measure_sharded(const std::string& name, const Sketch& prototype, const Input<Item>& input) {
  using Sharded = roughly::Sharded<Sketch>;
  constexpr std::size_t passes = 400;
  compare_threads("Sharded " + name, Lazy<Sharded>([=] { return Sharded(prototype); }), input, passes,
                  {.batch = 1.7});

  tabulate("composed/uncontended/Sharded " + name, [=] {
    constexpr double most_added = 10;
    const auto one_key = [&](const auto& make) {
      return inserting(subject(name, input, make, [](const auto& /*filled*/) { return 0.0; })).one_key();
    };
    const Work plain = one_key([=] { return prototype; });
    const Work sharded = one_key([=] { return Sharded(prototype); });
    std::vector<double> plain_times;
    std::vector<double> sharded_times;
    for (int round = 0; round < 15; ++round) {
      plain_times.push_back(sample(plain));
      sharded_times.push_back(sample(sharded));
    }
    const double added = median(sharded_times) - median(plain_times);
    return TextTable{"An uncontended one-key insert into a " + name + ", in ns",
                     {"Plain", "Sharded", "Added", "At most 10"},
                     {{figure(median(plain_times)), figure(median(sharded_times)), figure(added),
                       verdict(added <= most_added)}}};
  });
}

TextTable index_table() {
  TextTable table{"MinHashIndex of size 128 at threshold 0.8",
                  {"Entries", "Insert, ns", "Query, ns", "Pairs at 0.9 found", "Bytes per entry",
                   "Times the signatures", "At most 1.5"}};
  for (const std::size_t entries : {100'000U, 1'000'000U}) {
    const IndexFigures figures = measure_index(entries);
    const double ratio = figures.bytes_per_entry / signature_bytes;
    table.rows.push_back({short_count(entries), figure(figures.insert_nanoseconds),
                          figure(figures.query_nanoseconds), figure(figures.found_share),
                          figure(figures.bytes_per_entry), figure(ratio), verdict(ratio <= 1.5)});
  }
  return table;
}

}  // namespace

void add_rows() {
  compare_filters(100'000);
  compare_filters(10'000'000);
  compare_windows();

  const auto keys = distinct_keys(random_integers, 100'000);
  const Input<double> values{"uniform", 10'000, Lazy<std::vector<double>>([] {
                               return generate(pool_size(10'000), [](std::size_t index) {
                                 return static_cast<double>(scramble(index));
                               });
                             })};
  measure_sharded("HyperLogLog", roughly::HyperLogLog<Key>(), keys);
  measure_sharded("CountMinSketch", roughly::CountMinSketch<Key>(), keys);
  measure_sharded("TDigest", roughly::TDigest<double>(), values);

  using Concurrent = roughly::ConcurrentBloomFilter<Key>;
  const Input<Key> fresh{"random", 100'000, consecutive_keys(random_integers, 0, 10'000'000)};
  compare_threads("ConcurrentBloomFilter",
                  Lazy<Concurrent>([] { return Concurrent({.capacity = 10'000'000}); }), fresh, 100);

  tabulate("composed/index", index_table);
}

}  // namespace bench
