#pragma once
// The hashes of many keys, in the form that a state takes them, and the ways to walk over them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/core/keys/finish.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/dispatch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Vector code takes this many keys at a time.
inline constexpr std::size_t chunk_size = 32;

/// The hashes of consecutive keys. The second step of hashing is left to the
/// vector code, so an array of 64-bit keys is a batch as it stands.
struct HashBatch {
  const void* words = nullptr;  ///< There are `size` of them, each of 64 bits in the machine's byte order.
  std::size_t size = 0;
  std::uint64_t seed = 0;        ///< The sketch's seed after mixing.
  Finish finish = Finish::none;  ///< If this is `none`, the words are the hashes.
  /// The distance in bytes from each word to the memory that is prefetched when that word is read. Among
  /// random accesses, the hardware's own prefetcher falls behind a sequential read.
  std::uintptr_t lookahead = 4096;

  /// Says that the words are in a buffer, so that what will be read next is not the memory after them but
  /// the keys from `next_keys` on.
  void prefetch_from(const void* next_keys) {
    lookahead = reinterpret_cast<std::uintptr_t>(next_keys) - reinterpret_cast<std::uintptr_t>(words);
  }

  /// Prefetches for the chunk that starts at `first`. The address may lie past any array, and so is worked
  /// out as a number.
  ROUGHLY_INLINE void prefetch_beyond(std::size_t first) const {
    ROUGHLY_UNROLL
    for (std::size_t line = 0; line < chunk_size * sizeof(std::uint64_t); line += cache_line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      ROUGHLY_PREFETCH(
          reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(word_at(first)) + lookahead + line));
    }
  }

  [[nodiscard]] const std::byte* word_at(std::size_t index) const {
    return static_cast<const std::byte*>(words) + (index * sizeof(std::uint64_t));
  }

  ROUGHLY_INLINE std::uint64_t operator[](std::size_t index) const {
    ROUGHLY_ASSERT(index < size);
    std::uint64_t word = 0;
    std::memcpy(&word, word_at(index), sizeof word);
    if (finish == Finish::mix) {
      return mix<std::uint64_t>(word ^ seed);
    }
    return finish == Finish::fast_mix ? fast_mix(word, seed) : word;
  }

  /// Up to `max_size` hashes, from number `first` on.
  [[nodiscard]] HashBatch slice(std::size_t first, std::size_t max_size) const {
    ROUGHLY_ASSERT(first <= size);
    return {.words = word_at(first),
            .size = min_of(max_size, size - first),
            .seed = seed,
            .finish = finish,
            .lookahead = lookahead};
  }
};

/// The number of items in what a reader gave, which is a batch or a single hash or number.
template <class Some>
constexpr std::size_t count_of([[maybe_unused]] const Some& some) {
  if constexpr (std::is_arithmetic_v<Some>) {
    return 1;
  } else if constexpr (std::is_same_v<Some, HashBatch>) {
    return some.size;
  } else {
    return some.size();
  }
}

/// One item of what a reader gave.
template <class Some>
ROUGHLY_INLINE auto item_at(const Some& some, [[maybe_unused]] std::size_t index) {
  if constexpr (std::is_arithmetic_v<Some>) {
    return some;
  } else {
    return some[index];
  }
}

/// Calls `visit(slice, its first index)` for consecutive slices of up to `max_size` hashes, for work that
/// needs a buffer for each hash. A `visit` that returns a bool stops the walk by returning false.
template <class Visit>
ROUGHLY_INLINE void for_each_slice(const HashBatch& batch, std::size_t max_size, Visit visit) {
  for (std::size_t first = 0; first < batch.size; first += max_size) {
    if constexpr (std::is_void_v<std::invoke_result_t<Visit&, HashBatch, std::size_t>>) {
      visit(batch.slice(first, max_size), first);
    } else if (!visit(batch.slice(first, max_size), first)) {
      return;
    }
  }
}

template <class Isa>
inline constexpr std::size_t chunk_vectors = chunk_size / Isa::template lanes<std::uint64_t>;

template <class Isa>
using HashChunk = std::array<VecOf<Isa, std::uint64_t>, chunk_vectors<Isa>>;

template <class Words, std::size_t Count>
ROUGHLY_INLINE void store_chunk(const std::array<Words, Count>& chunk, std::uint64_t* out) {
  ROUGHLY_UNROLL
  for (std::size_t i = 0; i < Count; ++i) {
    chunk[i].store(out + (i * Words::lanes));
  }
}

/// Calls `visit(first, count, chunk)` for each chunk of a batch. The last is padded with repeats of its
/// first. A state that takes FastHash as it is must use `chunk_of_hashes` instead.
template <class Isa, class Visit>
ROUGHLY_INLINE void for_each_chunk(Isa, const HashBatch batch, Visit visit) {
  using Words = VecOf<Isa, std::uint64_t>;
  for (std::size_t first = 0; first < batch.size; first += chunk_size) {
    const std::size_t count = min_of(chunk_size, batch.size - first);
    HashChunk<Isa> hashes;
    if (count == chunk_size) [[likely]] {
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < chunk_vectors<Isa>; ++i) {
        hashes[i] = Words::load(batch.word_at(first + (i * Words::lanes)));
      }
    } else {
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < chunk_vectors<Isa>; ++i) {
        const std::size_t at = min_of(i * Words::lanes, count);
        hashes[i] = Words(Vec<std::uint64_t, 1>::load(batch.word_at(first))[0]);
        load_first(hashes[i], batch.word_at(first + at), count - at);
      }
    }
    ROUGHLY_ASSERT(batch.finish != Finish::fast_mix);
    if (batch.finish == Finish::mix) {
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < chunk_vectors<Isa>; ++i) {
        hashes[i] = mix(hashes[i] ^ Words(batch.seed));
      }
    }
    visit(first, count, hashes);
  }
}

/// Calls `visit(first, hashes)` for each vector of a batch that is too short to pay for whole chunks. The
/// lanes past its end hold no key's hash.
template <class Isa, class Visit>
ROUGHLY_INLINE void for_each_hash_vector(Isa, const HashBatch batch, Visit visit) {
  using Words = VecOf<Isa, std::uint64_t>;
  ROUGHLY_ASSERT(batch.finish != Finish::fast_mix);
  const auto finish = [&](std::size_t first, const Words& words) ROUGHLY_KERNEL {
    visit(first, batch.finish == Finish::mix ? mix(words ^ Words(batch.seed)) : words);
  };
  const std::size_t whole = batch.size - (batch.size % Words::lanes);
  ROUGHLY_UNROLL_BY(2)
  for (std::size_t first = 0; first < whole; first += Words::lanes) {
    finish(first, Words::load(batch.word_at(first)));
  }
  if (whole < batch.size) {
    Words last;
    load_first(last, batch.word_at(whole), batch.size - whole);
    finish(whole, last);
  }
}

/// The hashes of the chunk that starts at key `first`: in the batch itself if they are complete there, and
/// else in `buffer`, which has room for a chunk. The last chunk is padded with repeats of its first hash.
///
/// Only a state that takes FastHash as it is meets that finish. It sets `TakesFast`, and no other compiles
/// it.
template <bool TakesFast = false, class Isa>
ROUGHLY_INLINE const std::byte* chunk_of_hashes(Isa, const HashBatch& batch, std::size_t first,
                                                std::uint64_t* buffer) {
  using Words = VecOf<Isa, std::uint64_t>;
  ROUGHLY_ASSERT(TakesFast || batch.finish != Finish::fast_mix);
  const std::byte* words = batch.word_at(first);
  if (const std::size_t count = batch.size - first; count < chunk_size) [[unlikely]] {
    const Words padding(Vec<std::uint64_t, 1>::load(words)[0]);
    ROUGHLY_UNROLL_BY(1)
    for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
      const std::size_t at = min_of(key, count);
      Words some = padding;
      load_first(some, batch.word_at(first + at), count - at);
      some.store(buffer + key);
    }
    words = reinterpret_cast<const std::byte*>(buffer);
  }
  if (batch.finish == Finish::mix) {
    ROUGHLY_UNROLL_BY(2)
    for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
      mix(Words::load(words + (key * sizeof(std::uint64_t))) ^ Words(batch.seed)).store(buffer + key);
    }
  } else if (TakesFast && batch.finish == Finish::fast_mix) {
    ROUGHLY_UNROLL_BY(2)
    for (std::size_t key = 0; key < chunk_size; key += Words::lanes) {
      fast_mix(Words::load(words + (key * sizeof(std::uint64_t))), Words(batch.seed)).store(buffer + key);
    }
  } else {
    return words;
  }
  return reinterpret_cast<const std::byte*>(buffer);
}

/// Sets `found[i]` to whether bit i of `absent` is clear, for `count` keys of a chunk.
ROUGHLY_INLINE void write_answers(std::uint32_t absent, std::size_t count, bool* found) {
  std::size_t key = 0;
  for (; key + 8 <= count; key += 8) {
    // The product has the eight bits in every byte, and each byte keeps its own.
    const std::uint64_t own = (((~absent >> key) & 0xff) * 0x0101'0101'0101'0101ULL) & 0x8040'2010'0804'0201;
    store_little_endian(found + key, ((own + 0x7f7f'7f7f'7f7f'7f7f) >> 7) & 0x0101'0101'0101'0101);
  }
  for (; key < count; ++key) {
    found[key] = ((absent >> key) & 1) == 0;
  }
}

/// Writes out the hashes of a batch. `out` has room for whole chunks.
template <class Word>
void finish_hashes(const HashBatch& given, Word* out) {
  dispatch([&given, out](auto isa) ROUGHLY_KERNEL {
    const HashBatch batch = given;
    for (std::size_t first = 0; first < batch.size; first += chunk_size) {
      if (const void* hashes = chunk_of_hashes<true>(isa, batch, first, out + first); hashes != out + first) {
        std::memcpy(out + first, hashes, chunk_size * sizeof(Word));
      }
    }
  });
}

/// Calls `visit(span of hashes)` in order, for work that needs no vector code beyond the hashing.
template <class Visit>
ROUGHLY_INLINE void for_each_hash_array(const HashBatch& batch, Visit visit) {
  constexpr std::size_t capacity = 16 * chunk_size;
  alignas(cache_line) std::array<std::uint64_t, capacity> hashes;
  for_each_slice(batch, capacity, [&](const HashBatch& slice, std::size_t /*first*/) ROUGHLY_KERNEL {
    finish_hashes(slice, hashes.data());
    visit(std::span<const std::uint64_t>(hashes.data(), slice.size));
  });
}

/// Calls `visit(hash)` for each key in order.
template <class Visit>
ROUGHLY_INLINE void for_each_hash(const HashBatch& batch, Visit visit) {
  for_each_hash_array(batch, [&](std::span<const std::uint64_t> hashes) ROUGHLY_KERNEL {
    for (const std::uint64_t hash : hashes) {
      visit(hash);
    }
  });
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
