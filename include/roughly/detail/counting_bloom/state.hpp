#pragma once
// The state of a CountingBloomFilter (Fan, Cao, Almeida and Broder, 2000).
//
// It is a blocked Bloom filter with a counter in place of each bit. A key takes a few rounds, and in each its
// hash chooses one block, and one counter in each of that block's four segments (layout.hpp). An insert adds
// 1 to those counters, and an erasure takes 1 off. A key is present if none of them is 0, and its count is
// the least of them.
//
// A counter has four bits, and what passes them is kept in a small table beside (counters.hpp). So each
// counter is the exact number of times that it was chosen, the state depends only on the multiset of keys,
// and a merge adds the counters. Vector code does the work wherever no extra count can be involved.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/filter_target.hpp"
#include "roughly/detail/bloom/fill.hpp"
#include "roughly/detail/bloom/kernels.hpp"
#include "roughly/detail/bloom/parameters.hpp"
#include "roughly/detail/counting_bloom/counters.hpp"
#include "roughly/detail/counting_bloom/layout.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::counting_bloom {

inline bloom::Parameters parameters_for(FilterTarget target) {
  return {.target = target, .geometry = bloom::geometry_for<Layout>(target)};
}

/// It owns two allocations, so AllocatorAware gives it its copying and assignment.
template <class Allocator>
class State {
  using Kernels = bloom::Kernels<Layout>;

 public:
  static constexpr std::string_view kind = "CountingBloomFilter";

  State(FilterTarget target, const Allocator& allocator) : State(parameters_for(target), allocator) {
    writable_blocks();
  }

  State(const State& other, const Allocator& allocator)
      : counters_(other.counters_, allocator), parameters_(other.parameters_) {}

  [[nodiscard]] Allocator allocator() const { return counters_.table().allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return counters_.heap_bytes(); }
  [[nodiscard]] FilterTarget target() const noexcept { return parameters_.target; }
  [[nodiscard]] bool empty() const noexcept { return counters_.table().blank(); }
  [[nodiscard]] bool has_extra_counts() const noexcept { return counters_.extra_counts() != 0; }
  [[nodiscard]] bool saturated() const { return counters_.any_stuck(); }
  void clear() noexcept { counters_.clear(); }
  void shrink_to_fit() { counters_.shrink_to_fit(); }

  ROUGHLY_INLINE void insert(std::uint64_t hash) {
    // With one round, only the vector instructions need be behind the dispatch.
    if (geometry().rounds == 1) {
      const auto [offset, pattern] = Layout::locate(hash, 0, geometry().blocks);
      const auto try_add = [](auto... arguments) ROUGHLY_KERNEL { return Layout::try_add(arguments...); };
      if (!Kernels::run_one(try_add, writable_blocks() + offset, pattern)) [[unlikely]] {
        add_from_round(hash, 0);
      }
      return;
    }
    const auto add = [](auto isa, State* self, std::byte* blocks, std::uint64_t key)
                         ROUGHLY_KERNEL { self->add_key(isa, blocks, key); };
    Kernels::run_one(add, this, writable_blocks(), hash);
  }

  void insert(const HashBatch& batch) {
    dispatch([this, &batch, blocks = writable_blocks(), shape = geometry()](auto isa) ROUGHLY_KERNEL {
      bloom::touch_blocks<Layout>(isa, batch, blocks, shape,
                                  [this, &batch, isa, blocks](std::size_t index, std::uint32_t round,
                                                              std::size_t offset, std::uint64_t pattern)
                                      ROUGHLY_KERNEL {
                                        if (Layout::is_all_low(isa, blocks + offset)) [[likely]] {
                                          Layout::add(isa, blocks + offset, pattern);
                                        } else if (!Layout::try_add(isa, blocks + offset, pattern)) {
                                          add_within_batch(batch, index, round);
                                        }
                                      });
    });
  }

  /// Takes one hash and gives the answer, or takes a HashBatch and an array for the answers.
  template <class... HashesAndAnswers>
  ROUGHLY_INLINE auto contains(const HashesAndAnswers&... arguments) const {
    return Kernels::contains(counters_.table().data(), geometry(), arguments...);
  }

  ROUGHLY_INLINE bool erase(std::uint64_t hash) {
    if (has_extra_counts()) [[unlikely]] {
      return erase_beside_extras(hash);
    }
    return Kernels::run_one(erase_key, writable_blocks(), geometry(), hash);
  }

  void erase(const HashBatch& batch, bool* erased) {
    if (!has_extra_counts()) {
      Kernels::run_each(erase_key, writable_blocks(), geometry(), batch, erased);
      return;
    }
    for (std::size_t index = 0; index < batch.size; ++index) {
      prefetch_after(batch, index);
      erased[index] = erase_beside_extras(batch[index]);
    }
  }

  [[nodiscard]] std::uint64_t count(std::uint64_t hash) const {
    const std::byte* const blocks = counters_.table().data();
    if (blocks == nullptr) {
      return 0;
    }
    std::uint8_t least = full_counter;
    bloom::for_each_round(geometry().rounds, [&](std::uint32_t round) ROUGHLY_KERNEL {
      const auto [offset, pattern] = Layout::locate(hash, round, geometry().blocks);
      least = min_of(least, Layout::least(blocks + offset, pattern));
    });
    if (least == full_counter) [[unlikely]] {
      return count_of_full(hash);
    }
    return least;
  }

  /// A byte holds every count only while there are no extra ones.
  void count(const HashBatch& batch, std::uint8_t* counts) const {
    ROUGHLY_ASSERT(!has_extra_counts());
    const std::byte* const blocks = counters_.table().data();
    std::fill_n(counts, batch.size, blocks == nullptr ? std::uint8_t{0} : full_counter);
    if (blocks != nullptr) {
      dispatch([=, shape = geometry()](auto isa) ROUGHLY_KERNEL {
        bloom::touch_blocks<Layout>(
            isa, batch, blocks, shape,
            [=](std::size_t index, std::uint32_t, std::size_t offset, std::uint64_t pattern) ROUGHLY_KERNEL {
              counts[index] = min_of(counts[index], Layout::least(blocks + offset, pattern));
            });
      });
    }
  }

  /// The fill of the Bloom filter that has a bit set for each counter above 0. Reads the whole table.
  [[nodiscard]] bloom::Fill<BitsLayout> fill() const {
    constexpr std::size_t piece_blocks = 64;
    std::array<std::uint32_t, piece_blocks * Layout::shape.segments> bits;
    bloom::Fill<BitsLayout> sums(geometry());
    for (std::span<const std::byte> rest = counters_.table().cells(); !rest.empty();) {
      const std::size_t segments = min_of(bits.size(), rest.size() / segment_bytes);
      for (std::size_t segment = 0; segment < segments; ++segment) {
        bits[segment] = BitsLayout::bits_of(&rest[segment * segment_bytes]);
      }
      sums.add(std::as_bytes(std::span(bits).first(segments)));
      rest = rest.subspan(segments * segment_bytes);
    }
    return sums;
  }

  [[nodiscard]] std::string mismatch(const State& other) const {
    return geometry().mismatch(other.geometry(), Layout::shape);
  }

  void merge(const State& other) { counters_.merge(other.counters_); }

  bool operator==(const State& other) const {
    return geometry() == other.geometry() && counters_ == other.counters_;
  }

  void write_to(Writer& out) const {
    parameters_.write_to(out, counters_.extra_counts());
    counters_.write_to(out);
  }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    std::uint64_t extra_counts = 0;
    const auto parameters = bloom::Parameters::read_from(in, Layout::shape, &extra_counts);
    if (!in.require(parameters.target.valid(), "the false-positive rate is missing")) {
      return in.error();
    }
    State state(parameters, allocator);
    state.counters_.read_from(in, extra_counts);
    return state;
  }

 private:
  /// Allocates nothing yet.
  State(const bloom::Parameters& parameters, const Allocator& allocator)
      : counters_(parameters.geometry.bytes(Layout::shape), allocator), parameters_(parameters) {}

  [[nodiscard]] ROUGHLY_INLINE const bloom::Geometry& geometry() const { return parameters_.geometry; }
  ROUGHLY_INLINE std::byte* writable_blocks() { return counters_.table().writable().data(); }

  /// Adds a key's rounds with vector code, up to the first that has a high counter.
  template <class Isa>
  ROUGHLY_INLINE void add_key(Isa isa, std::byte* blocks, std::uint64_t hash) {
    const bloom::Geometry& shape = geometry();
    const auto try_round = [&](std::uint32_t round) ROUGHLY_KERNEL {
      const auto [offset, pattern] = Layout::locate(hash, round, shape.blocks);
      return Layout::try_add(isa, blocks + offset, pattern);
    };
    // The first round stands apart, so that the compiler can fold its number.
    std::uint32_t round = 0;
    if (try_round(0)) [[likely]] {
      do {
        if (++round == shape.rounds) {
          return;
        }
      } while (try_round(round));
    }
    add_from_round(hash, round);
  }

  /// Erases a key with vector code. That leaves full counters alone, which is right only if all of them are
  /// stuck.
  static constexpr auto erase_key = [](auto isa, std::byte* blocks, bloom::Geometry shape,
                                       std::uint64_t hash) ROUGHLY_KERNEL {
    if (!Kernels::has_key(isa, blocks, shape, hash)) {
      return false;
    }
    bloom::for_each_round(shape.rounds, [&](std::uint32_t round) ROUGHLY_KERNEL {
      const auto [offset, pattern] = Layout::locate(hash, round, shape.blocks);
      Layout::subtract(isa, blocks + offset, pattern);
    });
    return true;
  };

  ROUGHLY_OUTLINE bool erase_beside_extras(std::uint64_t hash) noexcept {
    const bool is_present = contains(hash);
    subtract_rounds(hash, is_present ? geometry().rounds : 0);
    return is_present;
  }

  /// Prefetches the blocks of a later key, for a loop that takes a batch one key at a time.
  void prefetch_after(const HashBatch& batch, std::size_t index) const {
    constexpr std::size_t distance = 8;
    if (counters_.table().size() > cached_table_bytes && index + distance < batch.size) {
      const std::uint64_t hash = batch[index + distance];
      for (std::uint32_t round = 0; round < geometry().rounds; ++round) {
        ROUGHLY_PREFETCH(counters_.table().data() + Layout::locate(hash, round, geometry().blocks)[0]);
      }
    }
  }

  void add_round(std::uint64_t hash, std::uint32_t round) {
    const auto [offset, pattern] = Layout::locate(hash, round, geometry().blocks);
    counters_.add(offset, pattern);
  }

  /// Subtracts the first `rounds` rounds of a key.
  ROUGHLY_OUTLINE void subtract_rounds(std::uint64_t hash, std::uint32_t rounds) noexcept {
    for (std::uint32_t round = 0; round < rounds; ++round) {
      const auto [offset, pattern] = Layout::locate(hash, round, geometry().blocks);
      counters_.subtract(offset, pattern);
    }
  }

  /// Finishes a key whose earlier rounds have been added. If memory runs out, it takes them all back.
  ROUGHLY_OUTLINE void add_from_round(std::uint64_t hash, std::uint32_t round) {
    const auto finish = [&] {
      for (; round < geometry().rounds; ++round) {
        add_round(hash, round);
      }
    };
    run_or_salvage(finish, [&] { subtract_rounds(hash, round); });
  }

  /// Adds one round of one key of a batch. The pipeline finishes a round for a whole chunk of keys before it
  /// starts the next, so if memory runs out, taking back what this chunk has added leaves a prefix of the
  /// batch.
  ROUGHLY_OUTLINE void add_within_batch(const HashBatch& batch, std::size_t index, std::uint32_t round) {
    const auto take_back_chunk = [&] {
      const std::size_t first = index - (index % chunk_size);
      for (std::size_t key = first; key < min_of(first + chunk_size, batch.size); ++key) {
        subtract_rounds(batch[key], key < index ? round + 1 : round);
      }
    };
    run_or_salvage([&] { add_round(batch[index], round); }, take_back_chunk);
  }

  /// The count of a key whose counters are all full. It is 15 if all of them are stuck.
  [[nodiscard]] ROUGHLY_OUTLINE std::uint64_t count_of_full(std::uint64_t hash) const {
    std::uint64_t least = 0;
    for (std::uint32_t round = 0; round < geometry().rounds; ++round) {
      const auto [offset, pattern] = Layout::locate(hash, round, geometry().blocks);
      for (const std::uint64_t counter : Layout::counters_of(offset, pattern)) {
        if (const std::uint64_t known = counters_.count_of_full(counter); known != 0) {
          least = least == 0 ? known : min_of(least, known);
        }
      }
    }
    return least == 0 ? full_counter : least;
  }

  Counters<Allocator> counters_;
  bloom::Parameters parameters_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::counting_bloom
