#pragma once
// Hashes many strings. XXH3 picks its code by length, and on real text that branch is mispredicted for every
// other key and costs more than the hash. Here keys are sorted into XXH3's length classes without a branch,
// and each class is hashed in a loop of its own.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "roughly/core/bits.hpp"
#include "roughly/core/hash.hpp"

namespace roughly::detail {

class ByteBatch {
 public:
  static constexpr std::size_t capacity = 512;

  ByteBatch() {}  // NOLINT(modernize-use-equals-default): the arrays are filled as they are used.

  /// Sets key number `index`. Its bytes must stay where they are until `hash_into`.
  ROUGHLY_INLINE void set(std::size_t index, Bytes key) {
    ROUGHLY_PREFETCH(key.data());
    keys_[index] = {.data = key.data(), .size = key.size()};
    const std::size_t length_class = class_of_length[least(key.size(), class_of_length.size() - 1)];
    members_[length_class][counts_[length_class]++] = narrow<std::uint16_t>(index);
  }

  /// Writes each key's hash at its index, and forgets the keys.
  template <class Word>
  ROUGHLY_OUTLINE ROUGHLY_FLATTEN void hash_into(Word* hashes, std::uint64_t seed) {
    hash_classes(hashes, seed, std::make_index_sequence<class_count>{});
    counts_ = {};
  }

 private:
  static constexpr std::size_t class_count = 8;
  static constexpr std::array<std::size_t, class_count + 1> class_starts{0, 4, 9, 17, 33, 65, 97, 129, 0};

  static constexpr auto class_of_length = [] {
    std::array<std::uint8_t, class_starts[class_count - 1] + 1> classes{};
    for (std::uint8_t length_class = 0; length_class < class_count; ++length_class) {
      for (std::size_t length = class_starts[length_class]; length < classes.size(); ++length) {
        classes[length] = length_class;
      }
    }
    return classes;
  }();

  template <std::size_t... Classes>
  ROUGHLY_INLINE void hash_classes(std::uint64_t* hashes, std::uint64_t seed,
                                   std::index_sequence<Classes...>) {
    (hash_class<Classes>(hashes, seed), ...);
  }

  template <std::size_t Class>
  ROUGHLY_INLINE void hash_class(std::uint64_t* hashes, std::uint64_t seed) {
    constexpr std::size_t shortest = class_starts[Class];
    constexpr std::size_t longest = class_starts[Class + 1] - 1;  // Wraps around for the last class.
    for (std::size_t member = 0, count = counts_[Class]; member < count; ++member) {
      const std::size_t index = members_[Class][member];
      const Span key = keys_[index];
      ROUGHLY_ASSUME(key.size - shortest <= longest - shortest);
      hashes[index] = hash_bytes({key.data, key.size}, seed);
    }
  }

  struct Span {
    const std::byte* data;
    std::size_t size;
  };

  std::array<Span, capacity> keys_;
  std::array<std::array<std::uint16_t, capacity>, class_count> members_;
  std::array<std::uint32_t, class_count> counts_{};
};

}  // namespace roughly::detail
