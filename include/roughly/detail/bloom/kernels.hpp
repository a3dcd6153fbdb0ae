#pragma once
// Inserts and queries on the blocks of a Bloom filter, plain or counting.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/batch/pipeline.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/bloom/layouts.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

/// Calls `visit(round)` for each round, the first one with a constant that the compiler can fold.
template <class Visit>
ROUGHLY_INLINE void for_each_round(std::uint32_t rounds, Visit visit) {
  visit(std::uint32_t{0});
  if (rounds > 1) [[unlikely]] {
    for (std::uint32_t round = 1; round < rounds; ++round) {
      visit(round);
    }
  }
}

/// Calls `touch(key's index, round, block's offset, pattern)` for each block of each key, as run_pipeline
/// does.
template <class Layout, class Isa, class Touch>
ROUGHLY_INLINE void touch_blocks(Isa isa, const HashBatch& batch, const std::byte* table, Geometry geometry,
                                 Touch touch) {
  run_pipeline<1, Layout::takes_fast_hash>(
      isa, batch, {table, std::size_t{geometry.blocks} * Layout::shape.bytes}, geometry.rounds,
      [blocks = geometry.blocks](const auto& hashes, std::uint32_t round)
          ROUGHLY_KERNEL { return Layout::locate(hashes, round, blocks); },
      [touch](std::size_t index, std::uint32_t round, const auto& place)
          ROUGHLY_KERNEL { touch(index, round, narrow_cast<std::size_t>(place[0]), place[1]); });
}

/// The same, but `touch` is told whether keys have one round, in place of the round's number.
///
/// Blocks of one vector get a second copy of the loop, for one round and a table in the cache. The checks
/// that it is rid of would be a fifth of their work.
template <class Layout, class Isa, class Touch>
ROUGHLY_INLINE void touch_blocks_leanly(Isa isa, const HashBatch& batch, const std::byte* table,
                                        Geometry geometry, Touch touch) {
  const bool has_one_round = geometry.has_one_round();
  if constexpr (Layout::shape.bytes == Avx2::lanes<std::byte> && !is_fallback<Isa>) {
    if (has_one_round && geometry.bytes(Layout::shape) <= cached_table_bytes) {
      // The pipeline prefetches nothing from a table that it is told is empty.
      run_pipeline<1, Layout::takes_fast_hash>(
          isa, batch, {}, 1,
          [blocks = geometry.blocks](const auto& hashes, std::uint32_t)
              ROUGHLY_KERNEL { return Layout::locate(hashes, 0, blocks); },
          [touch](std::size_t index, std::uint32_t, const auto& place)
              ROUGHLY_KERNEL { touch(index, true, narrow_cast<std::size_t>(place[0]), place[1]); });
      return;
    }
  }
  touch_blocks<Layout>(
      isa, batch, table, geometry,
      [touch, has_one_round](std::size_t index, std::uint32_t, std::size_t offset, std::uint64_t pattern)
          ROUGHLY_KERNEL { touch(index, has_one_round, offset, pattern); });
}

/// The operations on a table of blocks that may lie anywhere, at any alignment. To a query, a null table is a
/// blank one.
template <BlockLayout Layout>
struct Kernels {
  template <class Isa>
  ROUGHLY_INLINE static void add_key(Isa isa, std::byte* table, Geometry geometry, std::uint64_t hash) {
    for_each_round(geometry.rounds, [&](std::uint32_t round) ROUGHLY_KERNEL {
      const auto [offset, pattern] = Layout::locate(hash, round, geometry.blocks);
      Layout::add(isa, table + offset, pattern);
    });
  }

  template <class Isa>
  ROUGHLY_INLINE static bool has_key(Isa isa, const std::byte* table, Geometry geometry, std::uint64_t hash) {
    unsigned lacking = 0;
    for_each_round(geometry.rounds, [&](std::uint32_t round) ROUGHLY_KERNEL {
      const auto [offset, pattern] = Layout::locate(hash, round, geometry.blocks);
      lacking |= Layout::lacks(isa, table + offset, pattern);
    });
    return lacking == 0;
  }

  /// The same, but stops at the first round that lacks a bit. That is quicker where nearly all keys are
  /// absent.
  template <class Isa>
  ROUGHLY_INLINE static bool has_key_lazily(Isa isa, const std::byte* table, const Geometry& geometry,
                                            std::uint64_t hash) {
    const auto passes = [&](std::uint32_t round) ROUGHLY_KERNEL {
      const auto [offset, pattern] = Layout::locate(hash, round, geometry.blocks);
      return Layout::lacks(isa, table + offset, pattern) == 0;
    };
    if (!passes(0)) [[likely]] {
      return false;
    }
    std::uint32_t round = 1;
    while (round < geometry.rounds && passes(round)) {
      ++round;
    }
    return round == geometry.rounds;
  }

  // With one round, as is usual, only the vector instructions are behind the dispatch.

  /// Inserts a key of one round.
  ROUGHLY_INLINE static void insert_once(std::byte* table, std::uint32_t blocks, std::uint64_t hash) {
    const auto [offset, pattern] = Layout::locate(hash, 0, blocks);
    run_one([](auto isa, auto... args) ROUGHLY_KERNEL { Layout::add(isa, args...); }, table + offset,
            pattern);
  }

  /// Asks about a key of one round. The table must not be null.
  ROUGHLY_INLINE static bool contains_once(const std::byte* table, std::uint32_t blocks, std::uint64_t hash) {
    const auto [offset, pattern] = Layout::locate(hash, 0, blocks);
    return run_one([](auto isa, auto... args) ROUGHLY_KERNEL { return Layout::lacks(isa, args...) == 0; },
                   table + offset, pattern);
  }

  // The next two take any number of rounds. Their geometry goes by address: GCC would pack it into a vector
  // register on the usual path too.

  ROUGHLY_INLINE static void insert_rounds(std::byte* table, const Geometry& geometry, std::uint64_t hash) {
    run_rounds([](auto isa, std::byte* blocks, const Geometry* shape, std::uint64_t key)
                   ROUGHLY_KERNEL { add_key(isa, blocks, *shape, key); },
               table, &geometry, hash);
  }

  ROUGHLY_INLINE static bool contains_rounds(const std::byte* table, const Geometry& geometry,
                                             std::uint64_t hash) {
    if (table == nullptr) [[unlikely]] {
      return false;
    }
    return run_rounds([](auto isa, const std::byte* blocks, const Geometry* shape, std::uint64_t key)
                          ROUGHLY_KERNEL { return has_key(isa, blocks, *shape, key); },
                      table, &geometry, hash);
  }

  ROUGHLY_INLINE static void insert(std::byte* table, const Geometry& geometry, std::uint64_t hash) {
    if (geometry.has_one_round()) [[likely]] {
      insert_once(table, geometry.blocks, hash);
    } else {
      insert_rounds(table, geometry, hash);
    }
  }

  ROUGHLY_INLINE static bool contains(const std::byte* table, const Geometry& geometry, std::uint64_t hash) {
    // These are read before any branch, so that a caller's loop can keep them in registers.
    const std::uint32_t blocks = geometry.blocks;
    if (const bool has_one_round = geometry.has_one_round(); table != nullptr && has_one_round) [[likely]] {
      return contains_once(table, blocks, hash);
    }
    return contains_rounds(table, geometry, hash);
  }

  static void insert(std::byte* table, Geometry geometry, const HashBatch& batch) {
    dispatch([=](auto isa) ROUGHLY_KERNEL {
      touch_blocks_leanly<Layout>(isa, batch, table, geometry,
                                  [=](std::size_t, bool, std::size_t offset, std::uint64_t pattern)
                                      ROUGHLY_KERNEL { Layout::add(isa, table + offset, pattern); });
    });
  }

  /// Keeps what each key lacks as the comparison gave it, and turns that into answers a vector at a time.
  static void contains(const std::byte* table, Geometry geometry, const HashBatch& batch, bool* found) {
    // Later rounds add to what the first one found. Asking whether a round is the first would be
    // mispredicted.
    if (!geometry.has_one_round() || table == nullptr) {
      std::memset(found, 0, batch.size);
    }
    if (table == nullptr) {
      return;
    }
    dispatch([=, lacking = reinterpret_cast<std::uint8_t*>(found)]<class Isa>(Isa isa) ROUGHLY_KERNEL {
      touch_blocks_leanly<Layout>(isa, batch, table, geometry,
                                  [=](std::size_t index, bool has_one_round, std::size_t offset,
                                      std::uint64_t pattern) ROUGHLY_KERNEL {
                                    const std::uint8_t here = Layout::lacks(isa, table + offset, pattern);
                                    if (has_one_round) [[likely]] {
                                      lacking[index] = here;
                                    } else {
                                      lacking[index] |= here;
                                    }
                                  });
      for_each_vector<std::uint8_t>(
          isa, batch.size, [=]<class Flags>(std::size_t at, const Flags&) ROUGHLY_KERNEL {
            (Flags(1) - min_of(Flags::load(lacking + at), Flags(1))).store(lacking + at);
          });
    });
  }

  /// The same, but only the keys that pass the first round get the others. That is quicker if those are few.
  static void contains_few(const std::byte* table, Geometry geometry, const HashBatch& batch, bool* found) {
    contains(table, {.blocks = geometry.blocks, .rounds = 1}, batch, found);
    if (geometry.has_one_round()) {
      return;
    }
    constexpr std::size_t at_once = 16 * chunk_size;
    for_each_slice(batch, at_once, [&](const HashBatch& slice, std::size_t first) {
      bool* const passes = found + first;
      std::array<std::uint16_t, at_once> places;
      std::size_t passed = 0;
      ROUGHLY_UNROLL_BY(4)
      for (std::size_t place = 0; place < slice.size; ++place) {
        places[passed] = narrow_cast<std::uint16_t>(place);
        passed += std::size_t{passes[place]};
      }
      std::array<std::uint64_t, at_once> hashes;
      for (std::size_t i = 0; i < passed; ++i) {
        hashes[i] = slice[places[i]];
      }
      std::array<bool, at_once> answers;
      contains(table, geometry, HashBatch{.words = hashes.data(), .size = passed}, answers.data());
      for (std::size_t i = 0; i < passed; ++i) {
        passes[places[i]] = answers[i];
      }
    });
  }

  ROUGHLY_INLINE static bool insert_if_absent(std::byte* table, Geometry geometry, std::uint64_t hash) {
    if (geometry.has_one_round()) [[likely]] {
      const auto [offset, pattern] = Layout::locate(hash, 0, geometry.blocks);
      return run_one(add_if_lacking, table + offset, pattern);
    }
    return run_rounds(add_if_absent, table, geometry, hash);
  }

  /// A key that comes twice in the batch is new only the first time, so the keys go in strictly one by one.
  static void insert_if_absent(std::byte* table, Geometry geometry, const HashBatch& batch, bool* was_new) {
    run_each(add_if_absent, table, geometry, batch, was_new);
  }

  /// Runs a kernel for one key. A block of one word needs no vectors, and so no dispatch.
  template <class Kernel, class... Args>
  ROUGHLY_INLINE static auto run_one(Kernel kernel, Args... args) {
    if constexpr (Layout::shape.bytes == sizeof(std::uint64_t)) {
      return kernel(Baseline{}, args...);
    } else {
      return dispatch_inline(kernel, args...);
    }
  }

  /// Runs a kernel for one key on each key of a batch in turn, and keeps its answers.
  template <class Kernel, class Byte, class Answer>
  static void run_each(Kernel kernel, Byte* table, Geometry geometry, const HashBatch& batch,
                       Answer* answers) {
    dispatch([=](auto isa) ROUGHLY_KERNEL {
      run_key_by_key<Layout::takes_fast_hash>(
          isa, batch, {table, std::size_t{geometry.blocks} * Layout::shape.bytes}, geometry.rounds,
          [=](const auto& hashes, std::uint32_t round)
              ROUGHLY_KERNEL { return Layout::locate(hashes, round, geometry.blocks)[0]; },
          [=](std::size_t index, std::uint64_t hash)
              ROUGHLY_KERNEL { answers[index] = kernel(isa, table, geometry, hash); });
    });
  }

 private:
  /// Runs a kernel for a key of several rounds. Where those are rare it stays out of the caller's loop, which
  /// is then short enough for the compiler to take the checks out of it. The geometry goes by address,
  /// because GCC would pack it into a vector register on the usual path too.
  template <class Kernel, class... Args>
  ROUGHLY_INLINE static auto run_rounds(Kernel kernel, Args... args) {
    constexpr std::uint32_t usual_cells_per_key = 8;
    if constexpr (Layout::shape.segments < usual_cells_per_key) {
      return run_one(kernel, args...);
    } else {
      return run_out_of_line(kernel, args...);
    }
  }

  template <class Kernel, class... Args>
  ROUGHLY_OUTLINE static auto run_out_of_line(Kernel kernel, Args... args) {
    return dispatch_inline(kernel, args...);
  }

  static constexpr auto add_if_lacking = [](auto isa, std::byte* block,
                                            std::uint64_t pattern) ROUGHLY_KERNEL {
    const bool was_lacking = Layout::lacks(isa, block, pattern) != 0;
    Layout::add(isa, block, pattern);
    return was_lacking;
  };

  static constexpr auto add_if_absent = [](auto isa, std::byte* table, Geometry geometry, std::uint64_t hash)
                                            ROUGHLY_KERNEL {
                                              const bool was_there = has_key(isa, table, geometry, hash);
                                              add_key(isa, table, geometry, hash);
                                              return !was_there;
                                            };
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
