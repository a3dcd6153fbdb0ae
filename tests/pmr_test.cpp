#include <cstddef>
#include <memory_resource>
#include <string>
#include <utility>

#include "support/catch.hpp"
#include "support/laws.hpp"
#include "support/ledger.hpp"
#include "support/samples.hpp"

using namespace roughly;
using namespace support;

namespace {

using Allocator = std::pmr::polymorphic_allocator<std::byte>;

/// While this lives, whatever falls back on the default resource throws.
class NoDefaultResource {
 public:
  NoDefaultResource() = default;
  NoDefaultResource(const NoDefaultResource&) = delete;
  NoDefaultResource& operator=(const NoDefaultResource&) = delete;
  ~NoDefaultResource() { std::pmr::set_default_resource(old_); }

 private:
  std::pmr::memory_resource* old_ = std::pmr::set_default_resource(std::pmr::null_memory_resource());
};

template <class Sketch>
void stays_in_its_resource(const typename Sketch::Options& options) {
  CAPTURE(Sketch::kind);
  const NoDefaultResource guard;
  Ledger first;
  Ledger second;
  const auto lives_in = [](const Sketch& sketch, Ledger& ledger) {
    return sketch.get_allocator().resource() == &ledger &&
           sketch.memory_bytes() == sizeof sketch + ledger.bytes();
  };
  {
    Sketch a = with_items(Sketch(options, Allocator(&first)), 300);
    Sketch b(options, Allocator(&second));
    b.merge(a);
    a.merge(b);
    CHECK(lives_in(a, first));
    CHECK(lives_in(b, second));
    b = a;
    CHECK(a == b);
    CHECK(lives_in(b, second));
    const auto image = serialize(a);
    b = std::move(a);
    CHECK(a.empty());
    CHECK(serialize(b) == image);
    CHECK(lives_in(a, first));
    CHECK(lives_in(b, second));
    a = deserialize<Sketch>(image, Allocator(&first));
    CHECK(a == b);
    CHECK(lives_in(a, first));
  }
  CHECK(first.bytes() + second.bytes() == 0);
}

}  // namespace

TEST_CASE("All that a sketch owns is in its memory resource, and memory_bytes counts it") {
  using H = Hash<Key>;
  stays_in_its_resource<BloomFilter<Key, H, layout::Blocked, Allocator>>({.capacity = 1000});
  stays_in_its_resource<CountingBloomFilter<Key, H, Allocator>>({.capacity = 1000});
  stays_in_its_resource<CuckooFilter<Key, H, Allocator>>({.capacity = 5000});
  stays_in_its_resource<HyperLogLog<Key, H, Allocator>>({});
  stays_in_its_resource<HyperLogLog<Key, H, Allocator>>({.precision = 8});
  stays_in_its_resource<CountMinSketch<Key, H, std::uint64_t, Allocator>>({});
  stays_in_its_resource<MinHash<Key, H, Allocator>>({});
  stays_in_its_resource<TDigest<double, Allocator>>({.compression = 20});
  stays_in_its_resource<TopK<Key, H, Allocator>>({});
}

TEST_CASE("A TopK keeps keys that take an allocator in its own resource") {
  using Trending = TopK<std::pmr::string, Hash<std::pmr::string>, Allocator>;
  Ledger ledger;
  Trending trending({.k = 1, .capacity = 2}, Allocator(&ledger));
  for (const char letter : {'a', 'b', 'c', 'c'}) {
    trending.insert(std::string(1000, letter), static_cast<unsigned char>(letter));
  }
  trending.merge(deserialize<Trending>(serialize(trending), Allocator(&ledger)));
  CHECK(trending.top().at(0).key[0] == 'c');
  CHECK(trending.memory_bytes() == sizeof trending + ledger.bytes());
}
