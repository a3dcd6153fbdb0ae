#pragma once
// The state of a ConcurrentBloomFilter: the table of detail/bloom/state.hpp, whose words are only touched
// atomically. An insert reads each word of the key's block, and sets the missing bits with an atomic OR.
//
// Relaxed order is enough. Bits are only set, and a thread that is told of an insert through any
// synchronisation sees each word at least as full as the inserting thread did.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/assert.hpp"
#include "roughly/detail/bloom/state.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::concurrent_bloom {

inline constexpr std::size_t word_bytes = sizeof(std::uint64_t);

/// A table is allocated as 64-bit words, and is never a const object.
ROUGHLY_INLINE std::uint64_t* word_at(const std::byte* at) {
  ROUGHLY_ASSERT(reinterpret_cast<std::uintptr_t>(at) % word_bytes == 0);
  return static_cast<std::uint64_t*>(const_cast<void*>(static_cast<const void*>(at)));
}

// libc++ before version 19 has no std::atomic_ref, so its compilers' builtins stand in.
#if defined(__cpp_lib_atomic_ref)
ROUGHLY_INLINE std::uint64_t load_word(const std::byte* at) {
  return std::atomic_ref(*word_at(at)).load(std::memory_order_relaxed);
}
ROUGHLY_INLINE void set_bits(std::byte* at, std::uint64_t bits) {
  std::atomic_ref(*word_at(at)).fetch_or(bits, std::memory_order_relaxed);
}
ROUGHLY_INLINE void clear_word(std::byte* at) {
  std::atomic_ref(*word_at(at)).store(0, std::memory_order_relaxed);
}
#else
ROUGHLY_INLINE std::uint64_t load_word(const std::byte* at) {
  return __atomic_load_n(word_at(at), __ATOMIC_RELAXED);
}
ROUGHLY_INLINE void set_bits(std::byte* at, std::uint64_t bits) {
  __atomic_fetch_or(word_at(at), bits, __ATOMIC_RELAXED);
}
ROUGHLY_INLINE void clear_word(std::byte* at) { __atomic_store_n(word_at(at), 0, __ATOMIC_RELAXED); }
#endif

/// The same bits as `Layout`, set and read one atomic word at a time.
template <bloom::BitLayout Layout>
struct AtomicLayout {
  static constexpr bloom::BlockShape shape = Layout::shape;
  static constexpr bool takes_fast_hash = Layout::takes_fast_hash;

  template <class Hashes>
  ROUGHLY_INLINE static std::array<Hashes, 2> locate(const Hashes& hash, std::uint32_t round,
                                                     std::uint32_t blocks) {
    return Layout::locate(hash, round, blocks);
  }

  /// Looking first spares the atomic operations that would change nothing, and leaves such a line shared
  /// among the cores.
  template <class Isa>
  ROUGHLY_INLINE static void add(Isa isa, std::byte* block, std::uint64_t pattern) {
    const Block wanted = bits_of(isa, pattern);
    std::uint32_t lacking = 0;
    ROUGHLY_UNROLL
    for (std::size_t word = 0; word < block_words; ++word) {
      lacking |= std::uint32_t{(wanted[word] & ~load_word(block + (word * word_bytes))) != 0} << word;
    }
    for (; lacking != 0; lacking &= lacking - 1) {
      const auto word = narrow_cast<std::size_t>(std::countr_zero(lacking));
      set_bits(block + (word * word_bytes), wanted[word]);
    }
  }

  template <class Isa>
  ROUGHLY_INLINE static std::uint8_t lacks(Isa isa, const std::byte* block, std::uint64_t pattern) {
    return has_all(block, bits_of(isa, pattern)) ? 0 : 1;
  }

 private:
  static_assert(shape.bytes % word_bytes == 0);
  static constexpr std::size_t block_words = shape.bytes / word_bytes;
  using Block = std::array<std::uint64_t, block_words>;

  ROUGHLY_INLINE static bool has_all(const std::byte* block, const Block& wanted) {
    std::uint64_t missing = 0;
    ROUGHLY_UNROLL
    for (std::size_t word = 0; word < block_words; ++word) {
      missing |= wanted[word] & ~load_word(block + (word * word_bytes));
    }
    return missing == 0;
  }

  template <class Isa>
  ROUGHLY_INLINE static Block bits_of(Isa isa, std::uint64_t pattern) {
    Block block{};
    Layout::add(isa, std::as_writable_bytes(std::span(block)).data(), pattern);
    return block;
  }
};

template <bloom::BitLayout Layout, class Allocator>
class State {
  using Kernels = bloom::Kernels<AtomicLayout<Layout>>;

 public:
  using Plain = bloom::State<Layout, Allocator>;

  static constexpr std::string_view kind = Layout::kind;
  static constexpr bool takes_fast_hash = Layout::takes_fast_hash;

  /// Takes over the table, and makes sure that it has memory: threads must not race to allocate it.
  explicit State(Plain plain) : plain_(std::move(plain)) { plain_.writable(); }

  /// Takes one hash or a HashBatch.
  template <class Hashes>
  ROUGHLY_INLINE void insert(const Hashes& hashes) {
    Kernels::insert(plain_.writable(), parameters().geometry, hashes);
  }

  /// Takes one hash and gives the answer, or takes a HashBatch and an array for the answers.
  template <class... HashesAndAnswers>
  ROUGHLY_INLINE auto contains(const HashesAndAnswers&... arguments) const {
    return Kernels::contains(table().data(), parameters().geometry, arguments...);
  }

  /// Takes what `contains` takes.
  template <class... HashesAndAnswers>
  ROUGHLY_INLINE auto insert_if_absent(const HashesAndAnswers&... arguments) {
    return Kernels::insert_if_absent(plain_.writable(), parameters().geometry, arguments...);
  }

  [[nodiscard]] Plain snapshot() const {
    Plain plain(parameters(), allocator());
    copy_words(0, plain.overwritable());
    return plain;
  }

  [[nodiscard]] std::string mismatch(const State& other) const { return plain_.mismatch(other.plain_); }

  void merge(const State& other) {
    const auto from = other.table().cells();
    std::byte* const to = plain_.writable();
    for (std::size_t at = 0; at < from.size(); at += word_bytes) {
      if (const std::uint64_t word = load_word(&from[at]); (word & ~load_word(to + at)) != 0) {
        set_bits(to + at, word);
      }
    }
  }

  /// This replaces the table, and so must not overlap with any other call.
  void fold(std::uint32_t blocks) { plain_.fold(blocks); }

  /// This reads plain memory, and so must not overlap with a change.
  [[nodiscard]] std::uint64_t fold_factor(double rate) const { return plain_.fold_factor(rate); }

  void clear() noexcept {
    const std::size_t size = table().cells().size();
    for (std::size_t at = 0; at < size; at += word_bytes) {
      clear_word(plain_.writable() + at);
    }
  }

  [[nodiscard]] bool empty() const noexcept {
    const auto bytes = table().cells();
    for (std::size_t at = 0; at < bytes.size(); at += word_bytes) {
      if (load_word(&bytes[at]) != 0) {
        return false;
      }
    }
    return true;
  }

  /// The sums over the whole table.
  template <class Sums = bloom::Fill<Layout>>
  [[nodiscard]] Sums fill() const {
    Sums sums(parameters().geometry);
    for_each_copied_piece([&](Bytes piece) { sums.add(piece); });
    return sums;
  }

  [[nodiscard]] double estimate() const { return fill<bloom::KeyCount<Layout>>().estimate(); }

  [[nodiscard]] const bloom::Parameters& parameters() const noexcept { return plain_.parameters(); }
  [[nodiscard]] Allocator allocator() const { return plain_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return plain_.heap_bytes(); }

  /// Like copying, this reads plain memory, and so must not overlap with a change.
  bool operator==(const State&) const = default;

  /// Goes through a buffer, so that the checksum sees the bytes that were written.
  void write_to(Writer& out) const {
    out.require_version(Layout::version);
    parameters().write_to(out);
    out.write_costly(table().size(),
                     [&] { for_each_copied_piece([&](Bytes piece) { out.write_bytes(piece); }); });
  }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    Result<Plain> plain = Plain::read_from(in, allocator);
    if (!plain) {
      return plain.error();
    }
    return State(std::move(plain).value());
  }

 private:
  [[nodiscard]] const Table<std::byte, Allocator>& table() const noexcept { return plain_.table(); }

  template <class Visit>
  void for_each_copied_piece(Visit visit) const {
    constexpr std::size_t piece_bytes = 8192;
    std::array<std::byte, piece_bytes> buffer;
    for (std::size_t first = 0; first < table().size(); first += piece_bytes) {
      const auto piece = std::span(buffer).first(min_of(piece_bytes, table().size() - first));
      copy_words(first, piece);
      visit(piece);
    }
  }

  void copy_words(std::size_t first, std::span<std::byte> to) const {
    const std::byte* const from = table().data();
    for (std::size_t at = 0; at < to.size(); at += word_bytes) {
      const std::uint64_t word = from == nullptr ? 0 : load_word(from + first + at);
      std::memcpy(&to[at], &word, word_bytes);
    }
  }

  Plain plain_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::concurrent_bloom
