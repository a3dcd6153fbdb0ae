#pragma once
// The loops of a cuckoo filter's batch calls. Those that compare slots in vectors have a word of slots in
// each lane.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/batch/pipeline.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/cuckoo/buckets.hpp"
#include "roughly/detail/cuckoo/eviction.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::cuckoo {

/// Calls `touch(buckets, key's index, place)` for each key in order, once its buckets have been prefetched.
template <class Byte, class Touch>
void touch_places(const Geometry& geometry, std::span<Byte> table, const HashBatch& batch, Touch touch) {
  with_buckets(geometry, table.data(), [&](const auto& buckets) {
    dispatch([&batch, touch, buckets, table](auto isa) ROUGHLY_KERNEL {
      run_pipeline<2>(
          isa, batch, table, OneRound{},
          [buckets](const auto& hashes, std::uint32_t) ROUGHLY_KERNEL {
            const auto place = buckets.locate(hashes);
            return std::array{place.left, place.right, place.fingerprint};
          },
          [=](std::size_t index, std::uint32_t, const std::array<std::uint64_t, 3>& fields)
              ROUGHLY_KERNEL { touch(buckets, index, Place{fields[0], fields[1], fields[2]}); },
          buckets.reach());
    });
  });
}

/// As touch_places, for inserting into a large table that is nearly full. A key whose buckets are full first
/// has the targets of its eviction prefetched, and so every key is touched a while later.
template <class Touch>
void touch_places_prefetching_evictions(const Geometry& geometry, std::span<std::byte> table,
                                        const HashBatch& batch, Touch touch) {
  constexpr std::size_t delay = 32;
  std::array<Place, delay> waiting;
  touch_places(geometry, table, batch,
               [&waiting, touch](const auto& buckets, std::size_t index, const Place& place) ROUGHLY_KERNEL {
                 prefetch_evictions(buckets, place);
                 if (index >= delay) {
                   touch(buckets, index - delay, waiting[index % delay]);
                 }
                 waiting[index % delay] = place;
               });
  for (std::size_t index = batch.size - min_of(delay, batch.size); index < batch.size; ++index) {
    with_buckets(geometry, table.data(),
                 [&](const auto& buckets) { touch(buckets, index, waiting[index % delay]); });
  }
}

/// The query of a chunk of keys, in three steps that each take one vector of them. A bucket is `Parts` words.
template <class Words, std::size_t Parts>
class ChunkQuery {
 public:
  /// Works out where the keys' buckets are.
  ROUGHLY_INLINE void locate(const Geometry& geometry, std::size_t at, const Words& hashes) {
    const PlaceOf<Words> place = geometry.locate(hashes);
    place.left.store(&words_[0][at]);
    place.right.store(&words_[1][at]);
    // At least two slots fit a word, so a fingerprint is within its low half.
    (multiply_halves(place.fingerprint, Words(geometry.low_bits)) +
     (multiply_halves(place.fingerprint, Words(geometry.low_bits >> 32)) << 32))
        .store(&sought_[at]);
  }

  /// Reads the words of those buckets. It counts down, so that the rows with the offsets are overwritten
  /// last.
  ROUGHLY_INLINE void fetch(const Geometry& geometry, std::size_t at, const std::byte* table) {
    ROUGHLY_UNROLL
    for (std::size_t key = at; key < at + Words::lanes; ++key) {
      ROUGHLY_UNROLL
      for (std::size_t later = 1; later <= rows; ++later) {
        const std::size_t row = rows - later;
        words_[row][key] = in_register(load_little_endian<std::uint64_t>(
            table + words_[row % 2][key] + (row < 2 ? 0 : bit_of(geometry, row) / 8)));
      }
    }
  }

  /// A mask of the keys whose fingerprints are in none of those words.
  [[nodiscard]] ROUGHLY_INLINE std::uint64_t absent(const Geometry& geometry, std::size_t at) const {
    Words zero_slots;
    ROUGHLY_UNROLL
    for (std::size_t row = 0; row < rows; ++row) {
      const Words difference =
          (Words::load(&words_[row][at]) >> narrow_cast<int>(bit_of(geometry, row) % 8)) ^
          Words::load(&sought_[at]);
      zero_slots = zero_slots | ((difference - Words(geometry.low_bits)) & ~difference);
    }
    return lanes_at_most(zero_slots & Words(geometry.high_bits), Words());
  }

 private:
  static constexpr std::size_t rows = 2 * Parts;

  /// The bit at which a row's word starts, counted from the first byte of its bucket.
  ROUGHLY_INLINE static std::size_t bit_of(const Geometry& geometry, std::size_t row) {
    return (row % 2 * geometry.right_shift) + (row / 2 * (bucket_slots / Parts) * geometry.bits);
  }

  /// Row `2 * part + side` is for that word of each key's left (0) or right (1) bucket. Rows 0 and 1 first
  /// hold the buckets' offsets.
  alignas(cache_line) std::array<std::array<std::uint64_t, chunk_size>, rows> words_;
  /// This holds each key's fingerprint in every slot of a word.
  std::array<std::uint64_t, chunk_size> sought_;
};

/// Each turn locates one chunk, fetches the one before, and answers the one before that. Taking them in turn,
/// a vector at a time, lets the arithmetic run while the loads wait.
template <std::size_t Parts, class Isa>
ROUGHLY_INLINE void find_chunks(Isa isa, const Geometry& geometry, const std::byte* table,
                                const HashBatch batch, bool* found) {
  using Words = VecOf<Isa, std::uint64_t>;
  constexpr std::size_t ring_size = 4;
  std::array<ChunkQuery<Words, Parts>, ring_size> ring;
  alignas(cache_line) std::array<std::uint64_t, chunk_size> buffer;
  const std::size_t chunks = (batch.size + chunk_size - 1) / chunk_size;
  for (std::size_t turn = 0; turn < chunks + 2; ++turn) {
    const bool locates = turn < chunks;
    const bool fetches = turn >= 1 && turn <= chunks;
    const std::byte* const hashes =
        locates ? chunk_of_hashes(isa, batch, turn * chunk_size, buffer.data()) : nullptr;
    std::uint64_t absent = 0;
    ROUGHLY_UNROLL_BY(1)
    for (std::size_t at = 0; at < chunk_size; at += Words::lanes) {
      if (fetches) [[likely]] {
        ring[(turn - 1) % ring_size].fetch(geometry, at, table);
      }
      if (locates) [[likely]] {
        ring[turn % ring_size].locate(geometry, at, Words::load(hashes + (at * sizeof(std::uint64_t))));
      }
      if (turn >= 2) [[likely]] {
        absent |= ring[(turn - 2) % ring_size].absent(geometry, at) << at;
      }
    }
    if (turn >= 2) [[likely]] {
      const std::size_t first = (turn - 2) * chunk_size;
      write_answers(narrow_cast<std::uint32_t>(absent), min_of(chunk_size, batch.size - first),
                    found + first);
    }
  }
}

/// Answers a batch from a table that is in the cache, where the work and not the memory is the limit.
template <class Byte>
void find_in_cache(const Geometry& geometry, const Byte* table, const HashBatch& batch, bool* found) {
  ROUGHLY_ASSERT(geometry.slots_per_word() > 1);
  const auto run = [&]<std::size_t Parts>(std::integral_constant<std::size_t, Parts>) {
    dispatch([geometry, table, &batch, found](auto isa)
                 ROUGHLY_KERNEL { find_chunks<Parts>(isa, geometry, table, batch, found); });
  };
  geometry.is_narrow() ? run(std::integral_constant<std::size_t, 1>{})
                       : run(std::integral_constant<std::size_t, 2>{});
}

/// Counts the taken slots from `bit` on, for as long as a whole vector can be read, and moves `bit` past
/// them.
template <class Words>
ROUGHLY_INLINE std::uint64_t count_taken(const Geometry& geometry, std::span<const std::byte> bytes,
                                         std::uint64_t& bit) {
  // The sums are kept in slots, and this many steps cannot overflow the narrowest one.
  constexpr std::size_t steps_per_sum = 128;
  const std::uint64_t stride = geometry.slots_per_word() * geometry.bits;
  const std::uint64_t step = Words::lanes * stride;
  // A vector must end within the pairs. A single word may go on into the padding, since its slots do not.
  const std::size_t margin = Geometry::padding + (Words::lanes == 1 ? 0 : sizeof(Words));
  const std::uint64_t end = 8 * std::uint64_t{bytes.size() - min_of(bytes.size(), margin)};
  const Words below_top(geometry.high_bits - geometry.low_bits);
  const Words lane_starts = multiply_halves(Words::ramp(), Words(stride));
  std::uint64_t count = 0;
  while (bit < end) {
    Words sums;
    for (const std::uint64_t stop = min_of(end, bit + (steps_per_sum * step)); bit < stop; bit += step) {
      const Words words = little_endian_lanes(Words::load(&bytes[narrow_cast<std::size_t>(bit / 8)]));
      const Words starts = lane_starts + Words(bit % 8);
      const Words slots = (permute(words, starts >> 6) >> (starts & Words(63))) |
                          (permute(words, (starts >> 6) + Words(1)) << 1 << (~starts & Words(63)));
      // Adding to the lower bits of a slot carries into its top bit unless they are all 0.
      sums = sums + (((((slots & below_top) + below_top) | slots) & Words(geometry.high_bits)) >>
                     narrow_cast<int>(geometry.bits - 1));
    }
    for (std::size_t lane = 0; lane < Words::lanes; ++lane) {
      for (std::uint64_t at = 0; at < stride; at += geometry.bits) {
        count += (sums[lane] >> at) & geometry.slot_mask;
      }
    }
  }
  return count;
}

/// Counts the taken slots in `bytes`, which are whole pairs of buckets and then `Geometry::padding` more.
template <class Byte>
std::uint64_t count_fingerprints(const Geometry& geometry, std::span<const Byte> bytes) {
  return dispatch([geometry, bytes]<class Isa>(Isa) ROUGHLY_KERNEL {
    std::uint64_t bit = 0;
    const std::uint64_t in_vectors = count_taken<VecOf<Isa, std::uint64_t>>(geometry, bytes, bit);
    return in_vectors + count_taken<Vec<std::uint64_t, 1>>(geometry, bytes, bit);
  });
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::cuckoo
