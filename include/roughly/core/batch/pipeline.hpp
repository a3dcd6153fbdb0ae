#pragma once
// The loop behind every batch call: positions are computed a vector at a time, and the table is touched a
// while later, once the cache lines have arrived.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/batch/hash_batch.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/dispatch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The cell at an offset that `locate` gave.
template <class Cell>
ROUGHLY_INLINE Cell& at_byte_offset(Cell* cells, std::uint64_t offset) {
  using Byte = std::conditional_t<std::is_const_v<Cell>, const std::byte, std::byte>;
  return *reinterpret_cast<Cell*>(reinterpret_cast<Byte*>(cells) + offset);
}

/// A number of rounds that is known from its type.
using OneRound = std::integral_constant<std::uint32_t, 1>;

/// Up to this size a table is taken to be in the L2 cache, where prefetching only costs time.
inline constexpr std::size_t cached_table_bytes = std::size_t{768} << 10;

/// One round of one chunk of keys, between being located and being touched.
template <std::size_t FieldCount>
struct PipelineStep {
  alignas(cache_line) std::array<std::array<std::uint64_t, chunk_size>, FieldCount> fields;
  std::size_t first;  ///< The index in the batch of the chunk's first key.
  std::size_t count;  ///< The number of keys, which is less than chunk_size only at the end of the batch.
  std::uint32_t round;

  /// Fills in the fields of a vector of keys, from `key` on. `hashes` holds the whole chunk.
  template <class Words, class Locate>
  ROUGHLY_INLINE void locate_from(std::size_t key, const std::byte* hashes, const Locate& locate) {
    const auto located = locate(Words::load(hashes + (key * sizeof(std::uint64_t))));
    ROUGHLY_UNROLL
    for (std::size_t field = 0; field < FieldCount; ++field) {
      located[field].store(&fields[field][key]);
    }
  }

  /// Fills in all the fields, and touches all the keys of `due`, which is a whole chunk. Taking a vector of
  /// each in turn lets the arithmetic run while the loads wait.
  template <class Words, class Locate, class Touch>
  ROUGHLY_INLINE void locate_and_touch(const std::byte* hashes, const Locate& locate, const PipelineStep& due,
                                       Touch& touch) {
    const std::size_t due_first = due.first;
    const std::uint32_t due_round = due.round;
    ROUGHLY_UNROLL_BY(1)
    for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
      locate_from<Words>(key, hashes, locate);
      ROUGHLY_UNROLL
      for (std::size_t lane = 0; lane < Words::lanes; ++lane) {
        touch(due_first + key + lane, due_round, due.fields_of(key + lane));
      }
    }
  }

  [[nodiscard]] ROUGHLY_INLINE std::array<std::uint64_t, FieldCount> fields_of(std::size_t key) const {
    std::array<std::uint64_t, FieldCount> result;
    ROUGHLY_UNROLL
    for (std::size_t field = 0; field < FieldCount; ++field) {
      result[field] = fields[field][key];
    }
    return result;
  }

  template <std::size_t Places>
  ROUGHLY_INLINE void prefetch(std::size_t key, const std::byte* table, std::size_t reach) const {
    ROUGHLY_UNROLL
    for (std::size_t place = 0; place < Places; ++place) {
      ROUGHLY_PREFETCH(table + fields[place][key]);
      if (reach != 0) {
        ROUGHLY_PREFETCH(table + reach + fields[place][key]);
      }
    }
  }
};

/// For each key and each of its rounds, calls `touch(key's index, round, fields)`.
///
/// `locate(hashes, round)` gives the fields for a vector of keys, as an array of vectors. The first `Places`
/// of them are the byte offsets in `table` that `touch` will use, up to `reach` bytes further on if that may
/// be in the next cache line. Within a round keys are touched in order, and a key's rounds are in order, but
/// a later key's first round may come before an earlier key's last. All the rounds of one chunk come before
/// the next chunk. `TakesFast` is that of `chunk_of_hashes`.
template <std::size_t Places = 1, bool TakesFast = false, class Isa, class Locate, class Touch>
ROUGHLY_INLINE void run_pipeline(Isa isa, const HashBatch batch, std::span<const std::byte> table,
                                 std::uint32_t rounds, Locate locate, Touch touch, std::size_t reach = 0) {
  using Words = VecOf<Isa, std::uint64_t>;
  using Step = PipelineStep<std::tuple_size_v<decltype(locate(Words(), std::uint32_t{}))>>;
  // Memory serves the most lines a second with about this many on their way.
  constexpr std::size_t lines_in_flight = 160;
  constexpr std::size_t ring_size = 8;
  ROUGHLY_ASSERT(rounds >= 1);
  if (batch.size == 0) {
    return;
  }

  // Each turn of the loop locates one step, and touches the one that was located `lag` turns before.
  const bool prefetching = table.size() > cached_table_bytes;
  const std::size_t lag = prefetching ? (lines_in_flight / chunk_size + Places - 1) / Places : 1;
  const std::size_t steps = (batch.size + chunk_size - 1) / chunk_size * rounds;
  std::array<Step, ring_size> ring;
  alignas(cache_line) std::array<std::uint64_t, chunk_size> buffer;
  const std::byte* hashes = nullptr;
  std::size_t first = 0;
  std::uint32_t round = 0;

  for (std::size_t turn = 0; turn < steps + lag; ++turn) {
    Step& next = ring[turn % ring_size];
    const Step& due = ring[(turn - min_of(turn, lag)) % ring_size];
    next.count = 0;
    if (turn < steps) [[likely]] {
      if (round == 0) {
        hashes = chunk_of_hashes<TakesFast>(isa, batch, first, buffer.data());
        if (prefetching) {
          batch.prefetch_beyond(first);
        }
      }
      next.first = first;
      next.count = min_of(chunk_size, batch.size - first);
      next.round = round;
      const auto in_round = [&locate, round](const Words& some)
                                ROUGHLY_KERNEL { return locate(some, round); };
      if (++round == rounds) {
        round = 0;
        first += chunk_size;
      }
      if constexpr (!is_fallback<Isa>) {
        if (!prefetching && turn > 0 && due.count == chunk_size) [[likely]] {
          next.template locate_and_touch<Words>(hashes, in_round, due, touch);
          continue;
        }
      }
      ROUGHLY_UNROLL_BY(1)
      for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
        next.template locate_from<Words>(key, hashes, in_round);
      }
    }

    const std::size_t due_count = turn < lag ? 0 : due.count;
    const std::size_t due_first = due.first;
    const std::uint32_t due_round = due.round;
    // Prefetches go out between the touches, since a burst of them would fill the queue and stall.
    const Step& ahead = next.count != 0 ? next : due;
    for (std::size_t key = 0; key < due_count; ++key) {
      if (prefetching) {
        ahead.template prefetch<Places>(key, table.data(), reach);
      }
      touch(due_first + key, due_round, due.fields_of(key));
    }
    for (std::size_t key = due_count; prefetching && key < next.count; ++key) {
      next.template prefetch<Places>(key, table.data(), reach);
    }
  }
}

/// For work that must see all of one key's rounds before the next key's: prefetches the byte offsets
/// `place(hashes, round)`, then calls `handle(key's index, hash)` for each key in order.
template <bool TakesFast = false, class Isa, class Place, class Handle>
ROUGHLY_INLINE void run_key_by_key(Isa isa, const HashBatch& batch, std::span<const std::byte> table,
                                   std::uint32_t rounds, Place place, Handle handle) {
  const std::uint32_t prefetched = table.size() > cached_table_bytes ? rounds : 1;
  run_pipeline<1, TakesFast>(
      isa, batch, table, prefetched,
      [&](const auto& hashes, std::uint32_t round)
          ROUGHLY_KERNEL { return std::array{place(hashes, round), hashes}; },
      [&](std::size_t index, std::uint32_t round, const auto& fields) ROUGHLY_KERNEL {
        if (round + 1 == prefetched) {
          handle(index, fields[1]);
        }
      });
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
