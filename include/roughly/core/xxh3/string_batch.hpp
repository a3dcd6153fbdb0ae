#pragma once
// Hashes many strings. XXH3 picks its code by length, and on real text that branch is mispredicted for every
// other key and costs more than the hash. Here each group of 64 keys is sorted into XXH3's length classes
// without a branch. The common classes are then hashed in vectors, and the others each in a loop of its own.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/keys/hash.hpp"
#include "roughly/core/simd/code_size.hpp"
#include "roughly/core/simd/dispatch.hpp"
#include "roughly/core/xxh3/short_inputs.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// Collects the places of up to `capacity` strings, and hashes them together. It is a template only so that
/// those who hash no strings do not compile it.
template <class Word = std::uint64_t>
class Xxh3StringBatch {
 public:
  /// A key takes 24 bytes of stack with its hash, and a cuckoo eviction must fit beside them in 64 KB.
  static constexpr std::size_t capacity = 512;

  Xxh3StringBatch() {}  // NOLINT(modernize-use-equals-default): the arrays are filled as they are used.

  /// Sets key number `index`. Its bytes must stay where they are until `hash_into`.
  ROUGHLY_INLINE void set(std::size_t index, Bytes key) {
    ROUGHLY_ASSERT(index < capacity);
    starts_[index] = key.data();
    sizes_[index] = key.size();
  }

  /// Sets all the strings of a StringColumn, in vectors.
  template <class Column>
  void set_all(const Column& strings) {
    ROUGHLY_ASSERT(strings.size() <= capacity);
    dispatch([this, strings](auto isa) ROUGHLY_KERNEL {
      for_each_index(strings.size(), [&](std::size_t index) ROUGHLY_KERNEL {
        starts_[index] = reinterpret_cast<const std::byte*>(strings[index].data());
      });
      const auto* const offsets = strings.offsets().data();
      for_each_vector<std::uint64_t>(
          isa, strings.size(), [&]<class Words>(std::size_t at, const Words&) ROUGHLY_KERNEL {
            (load_offsets<Words>(offsets + at + 1) - load_offsets<Words>(offsets + at)).store(&sizes_[at]);
          });
    });
  }

  /// Writes the hashes of the first `count` keys. `hashes` has room for `capacity`.
  void hash_into(Word* hashes, std::size_t count, std::uint64_t seed) {
    for (std::size_t index = 0; index < group_size; ++index) {
      starts_[count + index] = nullptr;
      sizes_[count + index] = 0;
      // Each group asks for the next one's bytes, but nothing comes before the first.
      prefetch_key<true>(starts_[index], sizes_[index]);
    }
    dispatch([this, hashes, count, seed]<class Isa>(Isa) ROUGHLY_KERNEL {
      using Words = VecOf<Isa, std::uint64_t>;
      // Narrower vectors have no 64-bit multiplication, and gain nothing.
      if constexpr (Words::lanes == 8) {
        this->template hash_in_vectors<Words>(hashes, count, seed);
      } else {
        for (std::size_t first = 0; first < count; first += group_size) {
          if constexpr (is_fallback<Isa>) {
            hash_one_by_one(group_at(first, hashes), first_members(count - first), seed);
          } else {
            hash_by_class(group_at(first, hashes), first_members(count - first), seed);
          }
        }
      }
    });
  }

 private:
  /// Bit i stands for key i of a group.
  using Members = std::uint64_t;
  static constexpr std::size_t group_size = 64;

  template <bool IsLong>
  ROUGHLY_INLINE static void prefetch_key([[maybe_unused]] const std::byte* start,
                                          [[maybe_unused]] std::uint64_t size) {
    ROUGHLY_PREFETCH(start);
    if constexpr (IsLong) {
      ROUGHLY_PREFETCH(start + (size / 2));
      ROUGHLY_PREFETCH(start + size);
    }
  }

  struct Group {
    const std::byte* const* starts;
    const std::uint64_t* sizes;
    Word* hashes;

    /// Asks for a key of the next group, guessing that it is about as long as this group's.
    template <bool IsLong>
    ROUGHLY_INLINE void prefetch_next(std::size_t index) const {
      prefetch_key<IsLong>(starts[group_size + index], sizes[group_size + index]);
    }

    /// The keys that have at most `size` bytes.
    template <class Words>
    [[nodiscard]] ROUGHLY_INLINE Members at_most(std::uint64_t size) const {
      Members members = 0;
      ROUGHLY_UNROLL_BY(4)
      for (std::size_t at = 0; at < group_size; at += Words::lanes) {
        members |= lanes_at_most(Words::load(sizes + at), Words(size)) << at;
      }
      return members;
    }
  };

  template <class Words, class Offset>
  ROUGHLY_INLINE static Words load_offsets(const Offset* from) {
    if constexpr (sizeof(Offset) == sizeof(std::uint64_t)) {
      return Words::load(from);
    } else {
      std::array<std::uint32_t, Words::lanes> copy;
      std::memcpy(copy.data(), from, sizeof copy);
      Words wide;
      load_widened(wide, copy.data());
      return wide;
    }
  }

  template <class Visit>
  ROUGHLY_INLINE static void for_each_member(Members members, Visit visit) {
    for (; members != 0; members &= members - 1) {
      visit(narrow_cast<std::size_t>(narrow_cast<unsigned>(std::countr_zero(members))));
    }
  }

  [[nodiscard]] ROUGHLY_INLINE Group group_at(std::size_t first, Word* hashes) const {
    return {.starts = &starts_[first], .sizes = &sizes_[first], .hashes = hashes + first};
  }

  /// The first `count` keys of a group, or all of them if it has fewer.
  ROUGHLY_INLINE static Members first_members(std::size_t count) {
    return largest<Members> >> (group_size - min_of(group_size, count));
  }

  template <class Words>
  ROUGHLY_INLINE void hash_in_vectors(Word* hashes, std::size_t count, std::uint64_t seed) const {
    constexpr int worth_vectors = 8;
    const xxh3::ShortStrings<Words> short_strings(seed);
    const xxh3::MediumStrings<Words> medium_strings(seed);
    alignas(cache_line) std::array<std::array<std::uint64_t, group_size>, 2> ends{};
    for (std::size_t first = 0; first < count; first += group_size) {
      const Group group = group_at(first, hashes);
      Members left = first_members(count - first);
      const Members up_to_16 = group.template at_most<Words>(16);
      if (std::popcount(left & up_to_16) >= worth_vectors) {
        left &= ~hash_short_keys(group, left & up_to_16, short_strings, ends);
      }
      const Members medium = left & ~up_to_16 & group.template at_most<Words>(128);
      if (std::popcount(medium) >= worth_vectors) {
        hash_medium_keys(group, medium, medium_strings);
        left &= ~medium;
      }
      if (std::popcount(left) >= worth_vectors) {
        hash_by_class(group, left, seed);
      } else {
        hash_one_by_one(group, left, seed);
      }
    }
  }

  /// Hashes each of XXH3's length classes in a loop of its own, until no key is left.
  ROUGHLY_SHARED_PART static void hash_by_class(const Group& given, Members left, std::uint64_t seed) {
    const Group group = given;
    const bool is_done = hash_class<0, 3>(group, left, seed) || hash_class<4, 8>(group, left, seed) ||
                         hash_class<9, 16>(group, left, seed) || hash_class<17, 32>(group, left, seed) ||
                         hash_class<33, 64>(group, left, seed) || hash_class<65, 96>(group, left, seed) ||
                         hash_class<97, 128>(group, left, seed);
    if (!is_done) {
      hash_one_by_one(group, left, seed);
    }
  }

  /// Hashes the keys of up to `Longest` bytes among `left`, none of which has fewer than `Shortest`, with
  /// code for just those lengths. Takes them out of `left`, and returns whether that leaves none.
  template <std::size_t Shortest, std::size_t Longest>
  ROUGHLY_INLINE static bool hash_class(const Group& group, Members& left, std::uint64_t seed) {
    Members here = left & group.template at_most<VecOf<SharedIsa, Word>>(Longest);
    left &= ~here;
    for (; here != 0; here &= here - 1) {
      const auto index = narrow_cast<unsigned>(std::countr_zero(here));
      const auto size = narrow_cast<std::size_t>(group.sizes[index]);
      ROUGHLY_ASSUME(size - Shortest <= Longest - Shortest);
      group.template prefetch_next<(Shortest > 32)>(index);
      group.hashes[index] = XXH3_64bits_withSeed(group.starts[index], size, seed);
    }
    return left == 0;
  }

  ROUGHLY_OUTLINE static void hash_one_by_one(const Group group, Members members, std::uint64_t seed) {
    for_each_member(members, [=](std::size_t index) ROUGHLY_KERNEL {
      group.template prefetch_next<true>(index);
      group.hashes[index] =
          hash_bytes({group.starts[index], narrow_cast<std::size_t>(group.sizes[index])}, seed);
    });
  }

  /// Returns the members that it hashed. It overwrites the other hashes of the group, so it comes first.
  template <class Words, class Ends>
  ROUGHLY_INLINE static Members hash_short_keys(const Group& group, Members members,
                                                const xxh3::ShortStrings<Words>& hash, Ends& ends) {
    const auto copy_ends = [&]<class End>(Members these, End) ROUGHLY_KERNEL {
      const auto copy = [&](std::size_t index) ROUGHLY_KERNEL {
        const std::byte* const start = group.starts[index];
        const std::byte* const end = start + group.sizes[index];
        group.template prefetch_next<false>(index);
        ends[0][index] = load_little_endian<End>(start);
        ends[1][index] = load_little_endian<End>(end - sizeof(End));
      };
      if (these == largest<Members>) {
        ROUGHLY_UNROLL_BY(4)
        for (std::size_t index = 0; index < group_size; ++index) {
          copy(index);
        }
      } else {
        for_each_member(these, copy);
      }
    };
    const Members up_to_8 = group.template at_most<Words>(8);
    members &= ~group.template at_most<Words>(3);
    copy_ends(members & up_to_8, std::uint32_t{});
    copy_ends(members & ~up_to_8, std::uint64_t{});
    for (std::size_t at = 0; at < group_size; at += Words::lanes) {
      hash(Words::load(&ends[0][at]), Words::load(&ends[1][at]), Words::load(group.sizes + at))
          .store(group.hashes + at);
    }
    return members;
  }

  /// Works in three passes, since one long chain of operations for each key would keep the processor waiting.
  template <class Words>
  ROUGHLY_INLINE static void hash_medium_keys(const Group& group, Members members,
                                              const xxh3::MediumStrings<Words>& hash) {
    alignas(Words) std::array<std::array<std::uint64_t, Words::lanes>, group_size> products;
    alignas(cache_line) std::array<std::uint64_t, group_size> sums;
    std::size_t count = 0;
    for_each_member(members, [&](std::size_t index) ROUGHLY_KERNEL {
      group.template prefetch_next<true>(index);
      hash.products(group.starts[index], narrow_cast<std::size_t>(group.sizes[index]))
          .store(&products[count++]);
    });
    for (; count % Words::lanes != 0; ++count) {
      products[count] = {};
    }
    const bool is_whole_group = members == largest<Members>;
    for (std::size_t at = 0; at < count; at += Words::lanes) {
      const Words sum = hash.add_up(&products[at]);
      if (is_whole_group) {
        hash.finish(sum, Words::load(group.sizes + at)).store(group.hashes + at);
      } else {
        sum.store(&sums[at]);
      }
    }
    count = 0;
    for_each_member(is_whole_group ? 0 : members, [&](std::size_t index) ROUGHLY_KERNEL {
      group.hashes[index] = hash.finish(sums[count++], group.sizes[index]);
    });
  }

  // A further group, of empty keys, lets the last one be read whole and its successor be prefetched.
  std::array<const std::byte*, capacity + group_size> starts_;
  alignas(cache_line) std::array<std::uint64_t, capacity + group_size> sizes_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
