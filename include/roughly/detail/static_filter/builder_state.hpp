#pragma once
// The state of a StaticFilterBuilder: the hashes of its keys, and the options of the filter to be built.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "roughly/core/batch/hash_batch.hpp"
#include "roughly/core/filter_target.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/static_filter/build.hpp"
#include "roughly/detail/static_filter/hash_bins.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

inline constexpr std::uint64_t max_threads = 1024;

template <class Allocator>
class BuilderState {
 public:
  static constexpr std::string_view kind = "StaticFilterBuilder";

  BuilderState(RealSetting rate, CountSetting threads, const Allocator& allocator)
      : hashes_(allocator),
        rate_(FilterTarget::checked(0, rate).rate),
        threads_(narrow_cast<std::size_t>(threads.or_else(1).within("threads", 1, max_threads))) {}

  /// Takes notice of a range of so many keys. Room is made at once only for keys that are in memory
  /// themselves, since any number of generated ones may be repeats.
  void prepare_for(std::uint64_t keys, bool are_stored) {
    require_size(keys);
    if (are_stored && keys != 0) {
      hashes_.expect(narrow_cast<std::size_t>(keys));
    }
  }

  void insert(std::uint64_t hash) { hashes_.insert({&hash, 1}); }

  void insert(const HashBatch& batch) {
    for_each_hash_array(batch, [this](std::span<const std::uint64_t> hashes) { hashes_.insert(hashes); });
  }

  [[nodiscard]] std::string mismatch(const BuilderState& other) const {
    return rate_ == other.rate_ ? "" : text("their rates are ", rate_, " and ", other.rate_);
  }

  void merge(const BuilderState& other) {
    if (this != &other) {
      hashes_.merge(other.hashes_);
    }
  }

  void shrink_to_fit() {
    Workers workers{.count = threads_, .allocating = {}};
    hashes_.sort(workers);
    hashes_ = HashBins<Allocator>(hashes_, allocator());
  }

  [[nodiscard]] State<Allocator> build() { return static_filter::build(hashes_, rate_, threads_); }

  [[nodiscard]] HashBins<Allocator>& hashes() noexcept { return hashes_; }
  [[nodiscard]] const HashBins<Allocator>& hashes() const noexcept { return hashes_; }
  [[nodiscard]] double rate() const noexcept { return rate_; }
  [[nodiscard]] std::size_t threads() const noexcept { return threads_; }
  [[nodiscard]] Allocator allocator() const { return hashes_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return hashes_.heap_bytes(); }

  bool operator==(const BuilderState& other) const {
    std::array<Scratch<Allocator>, 2> scratches{Scratch(allocator()), Scratch(other.allocator())};
    bool is_same = rate_ == other.rate_;
    for (std::size_t top = 0; is_same && top < HashBins<Allocator>::split_bins; ++top) {
      is_same = std::ranges::equal(hashes_.distinct_with_top(top, scratches[0]),
                                   other.hashes_.distinct_with_top(top, scratches[1]));
    }
    return is_same;
  }

  void write_to(Writer& out) const {
    Scratch scratch(allocator());
    std::uint64_t size = 0;
    for (std::size_t top = 0; top < HashBins<Allocator>::split_bins; ++top) {
      size += hashes_.distinct_with_top(top, scratch).size();
    }
    out.require_version(2);
    FilterTarget{.capacity = size, .rate = rate_}.write_to(out);
    out.write_costly(size * sizeof(std::uint64_t), [&] {
      for (std::size_t top = 0; top < HashBins<Allocator>::split_bins; ++top) {
        out.write_array(hashes_.distinct_with_top(top, scratch));
      }
    });
  }

  static Result<BuilderState> read_from(Reader& in, const Allocator& allocator) {
    const FilterTarget saved = FilterTarget::read_from(in);
    in.require(FilterTarget{.capacity = 0, .rate = saved.rate}.valid(), "a filter cannot have a rate of ",
               saved.rate);
    if (!require_table<std::uint64_t>(in, saved.capacity)) {
      return in.error();
    }
    BuilderState state(saved.rate, 1, allocator);
    state.hashes_.expect(narrow_cast<std::size_t>(saved.capacity));
    std::uint64_t previous = 0;
    for (std::uint64_t index = 0; index < saved.capacity && in.ok(); ++index) {
      const auto hash = in.read<std::uint64_t>();
      in.require(index == 0 || hash > previous, "the hashes are not strictly ascending");
      state.insert(hash);
      previous = hash;
    }
    return state;
  }

 private:
  AllocatorAware<HashBins<Allocator>>
      hashes_;  ///< It comes first, so that a failed assignment changes nothing.
  double rate_;
  std::size_t threads_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
