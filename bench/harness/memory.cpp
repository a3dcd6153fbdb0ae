#include "harness/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/input.hpp"
#include "harness/lazy.hpp"
#include "harness/random.hpp"
#include "harness/work.hpp"

namespace bench {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::size_t huge_page = std::size_t{2} << 20U;
constexpr std::size_t line_bytes = 64;
constexpr std::size_t accesses = 4'000'000;
constexpr std::size_t prefetch_distance = 128;

/// Asks for huge pages under `bytes` of an empty vector, which must not have touched them yet. Returns the
/// offset of those bytes.
template <class Byte>
std::size_t reserve_huge_pages(std::vector<Byte>& storage, std::size_t bytes) {
  storage.reserve(bytes + huge_page);
  void* start = storage.data();
  std::size_t space = storage.capacity();
  std::align(huge_page, bytes, start, space);
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return storage.capacity() - space;
}

class RandomLines {
 public:
  explicit RandomLines(std::size_t bytes) {
    const std::size_t offset = reserve_huge_pages(storage_, bytes);
    storage_.resize(offset + bytes, 1);
    table_ = std::span(storage_).subspan(offset);
    Random random(bytes);
    lines_ = generate(accesses + prefetch_distance, [&](std::size_t /*access*/) {
      return static_cast<std::uint32_t>(random.below(bytes / line_bytes));
    });
  }

  template <class Access>
  void visit(Access access) {
    const std::span table = table_;
    const std::span lines(lines_);
    for (std::size_t index = 0; index < accesses; ++index) {
      __builtin_prefetch(&table[lines[index + prefetch_distance] * line_bytes]);
      access(table[lines[index] * line_bytes]);
    }
  }

 private:
  std::vector<std::uint8_t> storage_;
  std::span<std::uint8_t> table_;
  std::vector<std::uint32_t> lines_;
};

template <class Work>
Side side_of(std::string name, const Lazy<Footprint>& size, Work on_bytes) {
  return {.name = std::move(name),
          .footprint = Lazy<Footprint>([=] { return Footprint{size->bytes}; }),
          .whole = [=] { return on_bytes(size->bytes); }};
}

/// Repeats a short copy, so that the clock's cost vanishes.
template <class Copy>
Work repeated(std::size_t bytes, Copy copy) {
  const std::size_t repeats = std::max<std::size_t>(1, 1'000'000 / bytes);
  const auto source = std::make_shared<Bytes>(bytes, std::byte{1});
  const auto run = [=] {
    for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
      copy(*source);
    }
  };
  return {.operations = repeats, .run = run};
}

}  // namespace

Side copying(const Lazy<Footprint>& size) {
  return side_of("memcpy", size, [](std::size_t bytes) {
    return repeated(bytes, [target = std::make_shared<Bytes>(bytes)](const Bytes& source) {
      std::memcpy(target->data(), source.data(), source.size());
      keep(*target);
    });
  });
}

std::vector<Side> allocating_and_copying(const Lazy<Footprint>& size) {
  const auto side = [&](const char* name, void (*copy)(const Bytes&)) {
    return side_of(name, size, [copy](std::size_t bytes) { return repeated(bytes, copy); });
  };
  const auto onto_ordinary_pages = [](const Bytes& source) { keep(Bytes(source)); };
  const auto onto_huge_pages = [](const Bytes& source) {
    Bytes target;
    target.resize(reserve_huge_pages(target, source.size()));
    target.insert(target.end(), source.begin(), source.end());
    keep(target);
  };
  return {side("allocate + memcpy", onto_ordinary_pages), side("allocate huge + memcpy", onto_huge_pages)};
}

Side reading_random_lines(const Lazy<Footprint>& size) {
  return side_of("random line reads", size, [](std::size_t bytes) {
    const auto run = [lines = std::make_shared<RandomLines>(bytes)] {
      std::uint64_t sum = 0;
      lines->visit([&](std::uint8_t byte) { sum += byte; });
      keep(std::uint64_t{sum});
    };
    return Work{.operations = accesses, .run = run};
  });
}

Side writing_random_lines(const Lazy<Footprint>& size) {
  return side_of("random line writes", size, [](std::size_t bytes) {
    const auto run = [lines = std::make_shared<RandomLines>(bytes)] {
      lines->visit([](std::uint8_t& byte) { ++byte; });
    };
    return Work{.operations = accesses, .run = run};
  });
}

}  // namespace bench
