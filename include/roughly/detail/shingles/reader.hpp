#pragma once
// Makes the shingles of a text, many at a time, without building a string (docs/format.md has their values).
//
// A scanner classifies 64 bytes at a time into a mask of letters, lists where the words or characters start,
// and hashes each of them once. A shingle is the polynomial 3^(n-1) h[0] + ... + 3 h[n-2] + h[n-1] of its n
// hashes, which takes additions alone and runs on a vector of neighbouring shingles. Two different shingles
// give some word different weights, because a sum of distinct powers of 3 tells which those are. So they are
// equal only if the hashes, which are as good as random, happen to cancel. A sketch mixes the value as it
// does any integer.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/shingles/window.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles {

/// Writes the `count` shingles of `length` hashes each. It reads and writes up to `slack` elements too many.
/// `out` may lie in the same array, at least `slack` before `hashes`.
template <class Word>
void combine(const Word* hashes, std::size_t count, std::size_t length, Word* out) {
  dispatch([=]<class Isa>(Isa) ROUGHLY_KERNEL {
    using Words = VecOf<Isa, Word>;
    constexpr std::size_t vectors = min_of<std::size_t>(slack / Words::lanes, 8);
    for (std::size_t first = 0; first < count; first += vectors * Words::lanes) {
      std::array<Words, vectors> sums;
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < vectors; ++i) {
        sums[i] = Words::load(hashes + first + (i * Words::lanes));
      }
      for (std::size_t place = 1; place < length; ++place) {
        ROUGHLY_UNROLL
        for (std::size_t i = 0; i < vectors; ++i) {
          sums[i] = (sums[i] << 1) + (sums[i] + Words::load(hashes + first + place + (i * Words::lanes)));
        }
      }
      ROUGHLY_UNROLL
      for (std::size_t i = 0; i < vectors; ++i) {
        sums[i].store(out + first + (i * Words::lanes));
      }
    }
  });
}

/// Where a Reader keeps its hashes, and makes about `Room` shingles at a time.
template <std::size_t Room>
struct Buffer {
  static_assert(Room >= least_room);
  /// Shingles of up to so many words need no allocation.
  static constexpr std::size_t usual_length = 64;

  std::array<std::uint64_t, slack + usual_length + Room + slack> usual;
  std::vector<std::uint64_t> large;

  [[nodiscard]] const std::uint64_t* data() const noexcept {
    return large.empty() ? usual.data() : large.data();
  }

  /// Returns all the elements, after making room for shingles of this length.
  std::span<std::uint64_t> fitted_to(std::size_t length) {
    if (length <= usual_length) {
      return usual;
    }
    large.resize(slack + length + Room + slack);
    return large;
  }
};

/// `Scanner` is WordScanner or CharacterScanner.
template <class Scanner>
class Reader {
 public:
  Reader() = default;

  /// No shingle has more words than the text has bytes, which bounds the memory whatever `length` is.
  Reader(Bytes text, std::size_t length) noexcept
      : scanner_(text), length_(max_of(min_of(length, text.size()), 1)) {}

  /// Makes the next shingles at the start of the buffer, and returns their number, or 0 at the end. Every
  /// call must be given the same buffer, or a copy of it.
  template <std::size_t Room>
  std::size_t read(Buffer<Room>& buffer) {
    if (scanner_.finished()) {
      return 0;
    }
    const std::span<std::uint64_t> all = buffer.fitted_to(length_);
    std::uint64_t* const hashes = all.data() + slack;
    const std::size_t capacity = all.size() - (2 * slack);

    // The hashes that end the last shingle also begin the next ones.
    const bool is_first = made_ == 0;
    std::size_t count = 0;
    if (!is_first) {
      count = length_ - 1;
      std::copy_n(hashes + made_, count, hashes);
    }
    while (!scanner_.finished() && capacity - count >= least_room) {
      count += scan(hashes + count, min_of(capacity - count, most_room));
    }
    if (is_first && count != 0) {
      length_ = min_of(length_, count);
    }
    made_ = count + 1 - min_of(length_, count + 1);
    combine(hashes, made_, length_, all.data());
    return made_;
  }

 private:
  std::size_t scan(std::uint64_t* hashes, std::size_t room) {
    return dispatch([this, hashes, room](auto isa) ROUGHLY_KERNEL {
      // The compiler keeps a copy in registers, since no store can change it.
      Scanner scanner = scanner_;
      const std::size_t count = scanner.read(isa, hashes, room);
      scanner_ = scanner;
      return count;
    });
  }

  Scanner scanner_;
  std::size_t length_ = 1;
  std::size_t made_ = 0;  ///< The last call made so many shingles.
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::shingles
