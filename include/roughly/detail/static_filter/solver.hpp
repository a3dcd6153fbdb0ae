#pragma once
// Solves one layer: cuts it into parts, shares those among the threads, and collects the keys that it bumps.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/static_filter/hash_bins.hpp"
#include "roughly/detail/static_filter/part.hpp"
#include "roughly/detail/static_filter/workers.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

template <class Allocator>
class LayerSolver {
 public:
  /// `keys` is sorted. `data` has room for the layer's blocks and thresholds, and all of those are written.
  /// The next hashes of the bumped keys are added to `bumped`.
  LayerSolver(const Layer& layer, const HashBins<Allocator>& keys, std::byte* data,
              HashBins<Allocator>& bumped, Workers& workers)
      : layer_(layer), keys_(&keys), data_(data), bumped_(&bumped), workers_(&workers) {
    // The parts follow from the layer alone, so that neither threads nor lanes change the result.
    parts_ = narrow_cast<std::size_t>(divide_rounding_up(layer.buckets(), max_part_buckets - 4));
    // A multiple of 8 fills the lanes of two threads.
    if (parts_ > 8) {
      parts_ = (parts_ + 7) / 8 * 8;
    }
  }

  void solve() {
    std::fill(data_ + layer_.thresholds_offset(), data_ + layer_.record_offset(), std::byte{0});
    // A part in progress takes 9 bytes for each of its keys, so only half of them may be so at a time.
    const std::size_t at_once = (parts_ + 1) / 2;
    const std::size_t lanes =
        min_of(at_once, dispatch([]<class Isa>(Isa) { return VecOf<Isa, std::uint64_t, max_lanes>::lanes; }));
    const std::size_t threads = min_of(workers_->count, at_once / lanes);
    const Scratch<Allocator> empty(keys_->allocator());
    std::vector<PartMemory> memories(threads * lanes, {.starts = empty, .rows = empty});
    workers_->run((parts_ + lanes - 1) / lanes, threads, [&](std::size_t worker, std::size_t job) {
      solve_parts(job * lanes,
                  std::span(memories).subspan(worker * lanes, min_of(lanes, parts_ - (job * lanes))));
    });
  }

 private:
  struct PartMemory {
    Scratch<Allocator> starts;
    Scratch<Allocator> rows;
  };

  /// It is a multiple of 4, so that no two parts share a byte of thresholds.
  [[nodiscard]] std::uint64_t first_bucket_of(std::size_t part) const {
    return part == parts_ ? layer_.buckets() : layer_.buckets() * part / parts_ / 4 * 4;
  }

  /// Calls `visit(hashes)` for the runs of keys that have their positions in the part, in order.
  template <class Visit>
  void for_each_run(const Part& part, Visit visit) const {
    const auto is_before = [&](std::uint64_t bucket) {
      return [this, bucket](std::uint64_t hash) { return layer_.position_of(hash) / bucket_slots < bucket; };
    };
    const auto is_earlier = is_before(part.first_bucket);
    const auto is_not_later = is_before(part.first_bucket + part.buckets);
    keys_->for_each_bin([&](std::span<const std::uint64_t> bin) {
      if (!bin.empty() && !is_earlier(bin.back()) && is_not_later(bin.front())) {
        visit(std::span(std::ranges::partition_point(bin, is_earlier),
                        std::ranges::partition_point(bin, is_not_later)));
      }
    });
  }

  /// Copies a part's hashes into its memory, behind enough room that the rows stay ahead of them.
  void load(Part& part, PartMemory& memory) const {
    const std::size_t segments = part.buckets * bucket_segments;
    const auto words_of = [&](Scratch<Allocator>& scratch, std::size_t size) {
      const std::lock_guard lock(workers_->allocating);
      return scratch.at_least(size);
    };
    std::uint64_t* const starts = words_of(memory.starts, segments + 1);
    const std::size_t gap = find_starts(part, {starts, segments + 1});
    const auto keys = narrow_cast<std::size_t>(starts[segments]);
    part.starts = starts;
    part.rows = words_of(memory.rows, gap + keys + window_slots);
    std::uint64_t* end = part.rows + gap;
    part.hashes = end;
    for_each_run(part,
                 [&](std::span<const std::uint64_t> run) { end = std::copy_n(run.data(), run.size(), end); });
    std::fill_n(end, window_slots, 0);
    part.bucket = 0;
    part.carried = 0;
  }

  /// Finds the index of each segment's first key. Returns the most by which the slots up to the end of a
  /// bucket outnumber the keys.
  std::size_t find_starts(const Part& part, std::span<std::uint64_t> starts) const {
    std::ranges::fill(starts, 0);
    std::uint64_t count = 0;
    for_each_run(part, [&, layer = layer_](std::span<const std::uint64_t> run) {
      const std::uint64_t first_segment = part.first_bucket * bucket_segments;
      for (const std::uint64_t hash : run) {
        starts[narrow_cast<std::size_t>((layer.position_of(hash) / segment_slots) - first_segment) + 1] =
            ++count;
      }
    });
    std::uint64_t start = 0;
    for (std::uint64_t& entry : starts) {
      entry = start = max_of(start, entry);
    }
    std::size_t gap = 0;
    for (std::size_t bucket = 1; bucket <= part.buckets; ++bucket) {
      const std::size_t slots = bucket * bucket_slots;
      gap = max_of(gap, slots - min_of(slots, narrow_cast<std::size_t>(starts[bucket * bucket_segments])));
    }
    return gap;
  }

  /// Solves a part for each of the memories, from part `first` on.
  void solve_parts(std::size_t first, std::span<PartMemory> memories) const {
    std::array<Part, max_lanes> all_parts;
    const std::span<Part> parts = std::span(all_parts).first(memories.size());
    for (std::size_t lane = 0; lane < parts.size(); ++lane) {
      Part& part = parts[lane];
      part.first_bucket = first_bucket_of(first + lane);
      part.buckets = narrow_cast<std::size_t>(first_bucket_of(first + lane + 1) - part.first_bucket);
      if (first + lane + 1 != parts_) {
        part.thresholds[part.buckets - 1] = highest_threshold;
      }
    }

    // The first pass settles the thresholds. They depend on the coefficients alone, so later ones keep them.
    const bool has_wide = 2 * (parts.back().first_bucket + parts.back().buckets) > layer_.narrow_blocks;
    const std::uint32_t columns = layer_.columns + (has_wide ? 1 : 0);
    BumpedKeys bumped(*this);
    for (std::uint32_t pass_column = 0; pass_column < columns; pass_column += row_columns) {
      for (std::size_t lane = 0; lane < parts.size(); ++lane) {
        load(parts[lane], memories[lane]);
      }
      solve_columns(parts, pass_column, min_of(columns, pass_column + row_columns), bumped);
    }
    bumped.flush();

    for (const Part& part : parts) {
      std::byte* const bytes = data_ + layer_.thresholds_offset() + (part.first_bucket / 4);
      for (std::size_t bucket = 0; bucket < part.buckets; ++bucket) {
        bytes[bucket / 4] |= std::byte{part.thresholds[bucket]} << (2 * (bucket % 4));
      }
    }
  }

  /// Gathers a thread's bumped keys, so that it seldom takes the lock.
  class BumpedKeys {
   public:
    explicit BumpedKeys(const LayerSolver& solver) : solver_(&solver) {}

    ROUGHLY_INLINE void add(std::span<const std::uint64_t> hashes) {
      for (const std::uint64_t hash : hashes) {
        if (size_ == hashes_.size()) {
          flush();
        }
        hashes_[size_++] = next_hash(hash);
      }
    }

    ROUGHLY_OUTLINE void flush() {
      const std::lock_guard lock(solver_->workers_->allocating);
      solver_->bumped_->insert(std::span(hashes_).first(size_));
      size_ = 0;
    }

   private:
    const LayerSolver* solver_;
    std::array<std::uint64_t, 512> hashes_;
    std::size_t size_ = 0;
  };

  void solve_columns(std::span<Part> parts, std::uint32_t first, std::uint32_t end,
                     BumpedKeys& bumped) const {
    dispatch([&]<class Isa>(Isa) ROUGHLY_KERNEL {
      using Words = VecOf<Isa, std::uint64_t, max_lanes>;
      // There are more parts than lanes only if the level of instructions was lowered during the build.
      for (std::size_t part = 0; part < parts.size(); part += Words::lanes) {
        eliminate_parts<Words>(parts.subspan(part, min_of(Words::lanes, parts.size() - part)),
                               narrow_cast<int>(first),
                               [&](std::span<const std::uint64_t> hashes) ROUGHLY_KERNEL {
                                 if (first == 0) {
                                   bumped.add(hashes);
                                 }
                               });
      }
      for (const Part& part : parts) {
        for (std::uint32_t column = first; column < end; column += 4) {
          substitute_back(part, layer_, data_, narrow_cast<int>(first), column);
        }
      }
    });
  }

  Layer layer_;
  const HashBins<Allocator>* keys_;
  std::byte* data_;
  HashBins<Allocator>* bumped_;
  Workers* workers_;
  std::size_t parts_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
