#pragma once
// The state of a BloomFilter (Bloom, 1970), in the blocked form of Putze, Sanders and Singler, 2007.
//
// The table is an array of blocks, each a few words and at most one cache line. To insert a key, choose a
// block by the top bits of its hash, and set one bit in each word of that block, chosen by the other bits. A
// query looks at the same bits, and answers "possibly present" if all are set. Bits are never cleared, so no
// key is lost, and merging two filters is an OR of their tables.
//
// One block gives a rate down to about 0.1%. For lower rates a key takes several rounds, each with its own
// block.
//
// layouts.hpp says which block and which bits, kernels.hpp runs that for one key or for a batch, and
// sizing.hpp finds the number of blocks and of rounds for a rate. folding.hpp makes a table smaller.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "roughly/core/format/table_codec.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/bloom/fill.hpp"
#include "roughly/detail/bloom/folding.hpp"
#include "roughly/detail/bloom/kernels.hpp"
#include "roughly/detail/bloom/key_count.hpp"
#include "roughly/detail/bloom/layouts.hpp"
#include "roughly/detail/bloom/parameters.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

template <BitLayout Layout, class Allocator>
class State {
 public:
  static constexpr std::string_view kind = Layout::kind;
  static constexpr bool takes_fast_hash = Layout::takes_fast_hash;

  /// An empty filter that has no memory until it is first written.
  State(const Parameters& parameters, const Allocator& allocator)
      : table_(parameters.geometry.bytes(Layout::shape), allocator), parameters_(parameters) {}

  /// An empty filter that has its memory, so that no insert can fail.
  static State allocated(const Parameters& parameters, const Allocator& allocator) {
    State state(parameters, allocator);
    state.writable();
    return state;
  }

  ROUGHLY_INLINE void insert(std::uint64_t hash) {
    if (const std::uint32_t blocks = usual_blocks_.value; blocks != 0) [[likely]] {
      Kernels<Layout>::insert_once(table_.present().data(), blocks, hash);
    } else {
      Kernels<Layout>::insert_rounds(writable(), parameters_.geometry, hash);
    }
  }

  void insert(const HashBatch& batch) { Kernels<Layout>::insert(writable(), parameters_.geometry, batch); }

  [[nodiscard]] ROUGHLY_INLINE bool contains(std::uint64_t hash) const {
    const std::byte* const table = table_.data();
    if (const std::uint32_t blocks = usual_blocks_.value; blocks != 0) [[likely]] {
      return Kernels<Layout>::contains_once(table, blocks, hash);
    }
    return Kernels<Layout>::contains_rounds(table, parameters_.geometry, hash);
  }

  void contains(const HashBatch& batch, bool* found) const {
    Kernels<Layout>::contains(table_.data(), parameters_.geometry, batch, found);
  }

  /// Takes one hash and gives the answer, or takes a HashBatch and an array for the answers.
  template <class... HashesAndAnswers>
  ROUGHLY_INLINE auto insert_if_absent(const HashesAndAnswers&... arguments) {
    return Kernels<Layout>::insert_if_absent(writable(), parameters_.geometry, arguments...);
  }

  /// Answers a batch of which few keys are present, as in one of many panes or layers.
  void contains_few(const HashBatch& batch, bool* found) const {
    Kernels<Layout>::contains_few(table_.data(), parameters_.geometry, batch, found);
  }

  /// Whether any of `count` panes or layers has the key. `filter_at(i)` gives each, in the order of asking.
  /// The first round chooses the same bits in all of them, so those are worked out once, and they rule out
  /// most filters before any later round is looked at.
  template <class FilterAt>
  ROUGHLY_INLINE static bool any_contains(std::size_t count, FilterAt filter_at, std::uint64_t hash) {
    const auto ask = [](auto isa, std::size_t filters, FilterAt at, std::uint64_t key) ROUGHLY_KERNEL {
      for (std::size_t i = 0; i < filters; ++i) {
        const State& filter = at(i);
        const std::byte* const table = filter.table_.data();
        if (table != nullptr &&
            Kernels<Layout>::has_key_lazily(isa, table, filter.parameters_.geometry, key)) {
          return true;
        }
      }
      return false;
    };
    return Kernels<Layout>::run_one(ask, count, filter_at, hash);
  }

  [[nodiscard]] std::string mismatch(const State& other) const {
    return parameters_.geometry.mismatch(other.parameters_.geometry, Layout::shape);
  }

  void merge(const State& other) {
    table_.template merge<std::uint32_t>(other.table_,
                                         [](const auto& a, const auto& b) ROUGHLY_KERNEL { return a | b; });
    note_memory();
  }

  void intersect(const State& other) {
    // Table::merge skips a table without memory, which for an intersection is not the same as a blank one.
    if (other.table_.data() == nullptr) {
      table_.clear();
    }
    table_.template merge<std::uint32_t>(other.table_,
                                         [](const auto& a, const auto& b) ROUGHLY_KERNEL { return a & b; });
    note_memory();
  }

  /// Folds the table to so many blocks, which is at most as many as it has. The capacity and the rate that
  /// were asked for then no longer describe it, so it counts as sized in bits.
  void fold(std::uint32_t blocks) {
    const Geometry geometry = parameters_.geometry;
    if (blocks == geometry.blocks) {
      return;
    }
    State folded(Parameters::sized_in_bits({.blocks = blocks, .rounds = geometry.rounds}, Layout::shape),
                 allocator());
    if (table_.data() != nullptr) {
      folding::Overlaps overlaps(geometry.blocks, blocks);
      fold_blocks<Layout>(table_.data(), overlaps, folded.overwritable());
    }
    *this = std::move(folded);
  }

  [[nodiscard]] std::uint64_t fold_factor(double rate) const {
    return largest_fold_factor<Layout>(table_.data(), parameters_.geometry, fill().estimate(), rate);
  }

  /// The sums over the whole table.
  template <class Sums = Fill<Layout>>
  [[nodiscard]] Sums fill() const {
    Sums sums(parameters_.geometry);
    sums.add(table_.cells());
    return sums;
  }

  [[nodiscard]] double estimate() const { return fill<KeyCount<Layout>>().estimate(); }

  void clear() noexcept { table_.clear(); }
  [[nodiscard]] bool empty() const noexcept { return table_.blank(); }

  /// The blocks, which are allocated first if the table has no memory.
  ROUGHLY_INLINE std::byte* writable() {
    if (table_.data() == nullptr) [[unlikely]] {
      allocate_blank();
    }
    return table_.present().data();
  }

  /// As `writable`, but new memory is not made blank. The caller must write all of it.
  std::span<std::byte> overwritable() {
    table_.overwritable();
    note_memory();
    return table_.present();
  }

  [[nodiscard]] const Parameters& parameters() const noexcept { return parameters_; }
  [[nodiscard]] const Table<std::byte, Allocator>& table() const noexcept { return table_; }
  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes(); }

  /// Filters that were asked for different things are equal if that led to the same table.
  bool operator==(const State& other) const {
    return parameters_.geometry == other.parameters_.geometry && table_ == other.table_;
  }

  void write_to(Writer& out) const {
    out.require_version(Layout::version);
    parameters_.write_to(out);
    write_table(out, table_);
  }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    const auto parameters = Parameters::read_from(in, Layout::shape);
    if (!in.ok()) {
      return in.error();
    }
    State state(parameters, allocator);
    in.read_bytes(state.overwritable());
    return state;
  }

 private:
  ROUGHLY_OUTLINE void allocate_blank() {
    overwritable();
    table_.clear();
  }

  void note_memory() noexcept {
    const Geometry geometry = parameters_.geometry;
    usual_blocks_.value = table_.data() != nullptr && geometry.has_one_round() ? geometry.blocks : 0;
  }

  Table<std::byte, Allocator> table_;  ///< It comes first, so that a failed assignment changes nothing.
  Parameters parameters_;
  /// The number of blocks if the table has memory and a key has one round, and else 0. A call with one key
  /// then needs one load and one check where it would need three and two.
  ResetOnMove<std::uint32_t> usual_blocks_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
