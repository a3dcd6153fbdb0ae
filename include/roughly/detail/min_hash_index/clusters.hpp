#pragma once
// Groups an index's entries into the connected components of their matches, in linear time.
//
// Matches share a bucket, which is the rows with one tag in one band. Comparing all pairs in a bucket would
// be quadratic, and every crawl has buckets of many thousands, from copies and from shared boilerplate. So:
//
// 1. Every member is compared with one leader, unless the two are connected already. That settles copies.
// 2. The strays, which that leaves unconnected, are compared with all members, if that is affordable. The
//    result is then the same as from all pairs. It always is affordable in a bucket that is not large.
// 3. Otherwise the bucket is split by a slot in which a member differs from the typical signature. That is a
//    MinHash of what it has beside the boilerplate, so its matches are likely to land in its part. Steps 1
//    and 2 run on each part, for several such slots, and for a split by the whole signature.
//
// Only in large buckets can the order of the work change the result, so those follow the order of the ids.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/min_hash_index/banding.hpp"
#include "roughly/detail/min_hash_index/disjoint_sets.hpp"
#include "roughly/detail/min_hash_index/fingerprints.hpp"
#include "roughly/detail/min_hash_index/sorted_pairs.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

/// `Rows` is a ChainedRows, which must outlive this.
template <class Rows>
class Clustering {
 public:
  /// Finds the components. A match agrees in at least `least_agreeing` slots. `order` has every row once.
  Clustering(const Rows& rows, Banding banding, std::uint32_t slots, std::uint32_t least_agreeing,
             std::vector<Row> order)
      : rows_(&rows),
        banding_(banding),
        slots_(slots),
        least_agreeing_(least_agreeing),
        order_(std::move(order)),
        ranks_(rows.size()),
        sets_(rows.size()) {
    for (Row rank = 0; rank < rows.size(); ++rank) {
      ranks_[order_[rank]] = rank;
    }
    const std::vector<std::vector<Row>> heads = heads_of_chains();
    for (std::size_t band = 0; band < heads.size(); ++band) {
      unite_band(band, heads[band]);
    }
  }

  /// The number of pairs of signatures that were compared.
  [[nodiscard]] std::uint64_t comparisons() const noexcept { return comparisons_; }

  /// Returns `id_of(row)` for the components of two or more rows. They and their rows follow the order.
  template <class Id, class IdOf>
  std::vector<std::vector<Id>> groups(IdOf id_of) {
    std::vector<std::vector<Id>> all;
    std::vector<Row> group_of_root(order_.size(), no_row);
    for (const Row row : order_) {
      if (const Row size = sets_.size_of_set(row); size > 1) {
        Row& group = group_of_root[sets_.root(row)];
        if (group == no_row) {
          group = narrow_cast<Row>(all.size());
          all.emplace_back().reserve(size);
        }
        all[group].push_back(id_of(row));
      }
    }
    return all;
  }

 private:
  /// A bucket with more members than this is large.
  static constexpr std::size_t largest_small = 1024;
  /// Step 2 is affordable for so many strays, however large the bucket is.
  static constexpr std::size_t few_strays = 32;
  /// So many members vote on the typical signature.
  static constexpr std::size_t voters = 31;
  /// Step 3 splits a bucket by so many different slots.
  static constexpr std::size_t splits = 4;

  [[nodiscard]] Fingerprints signature(Row row) const { return {rows_->data(row), slots_}; }

  /// Returns, for each band, the first rows of the chains that have more than one.
  [[nodiscard]] std::vector<std::vector<Row>> heads_of_chains() const {
    std::vector<std::vector<Row>> heads(banding_.bands);
    for (Row row = 0; row < rows_->size(); ++row) {
      const Row* const next = rows_->next(row);
      const Row* const previous = rows_->previous(row);
      for (std::size_t band = 0; band < heads.size(); ++band) {
        if (next[band] != no_row && previous[band] == no_row) {
          heads[band].push_back(row);
        }
      }
    }
    return heads;
  }

  void unite_band(std::size_t band, std::span<const Row> heads) {
    std::vector<std::vector<Row>> large;
    std::vector<Row> members;
    for (const Row head : heads) {
      members.clear();
      for (Row row = head; row != no_row; row = rows_->next(row)[band]) {
        members.push_back(row);
      }
      if (members.size() <= largest_small) {
        unite_around_leader(members);
      } else if (!all_together(members)) {
        large.push_back(in_order(members));
      }
    }
    std::sort(large.begin(), large.end(),
              [this](const auto& a, const auto& b) { return ranks_[a[0]] < ranks_[b[0]]; });
    for (const std::vector<Row>& bucket : large) {
      if (!unite_around_leader(bucket)) {
        unite_parts(bucket);
      }
    }
  }

  bool all_together(std::span<const Row> members) {
    return std::all_of(members.begin(), members.end(),
                       [&](Row row) { return sets_.together(row, members[0]); });
  }

  [[nodiscard]] std::vector<Row> in_order(std::vector<Row> members) const {
    std::vector<Pair> ranked(members.size());
    std::transform(members.begin(), members.end(), ranked.begin(),
                   [this](Row row) { return Pair::of(0, ranks_[row]); });
    sort_pairs(ranked);
    std::transform(ranked.begin(), ranked.end(), members.begin(),
                   [this](Pair pair) { return order_[pair.second()]; });
    return members;
  }

  std::uint32_t compare(Fingerprints a, Fingerprints b) {
    ++comparisons_;
    return dispatch([](auto isa, Fingerprints x, Fingerprints y)
                        ROUGHLY_KERNEL { return count_agreeing(isa, x, y); },
                    a, b);
  }

  /// Unites two rows if they match, and returns whether they are connected.
  bool connect(Row a, Row b) {
    if (sets_.together(a, b)) {
      return true;
    }
    const std::uint32_t agreeing = is_empty(signature(a)) ? 0 : compare(signature(a), signature(b));
    const bool match = agreeing >= least_agreeing_ &&
                       banding_.agree_in_a_band(signature(a), signature(b), slots_ - agreeing);
    if (match) {
      sets_.unite(a, b);
    }
    return match;
  }

  /// Takes steps 1 and 2, and returns whether the second was affordable.
  bool unite_around_leader(std::span<const Row> members) {
    const Row leader = members.size() <= largest_small ? members[0] : most_typical(members);
    strays_.clear();
    followers_.clear();
    for (const Row row : members) {
      if (row != leader) {
        (connect(row, leader) ? followers_ : strays_).push_back(row);
      }
    }
    if (strays_.size() > max_of(few_strays, largest_small * largest_small / members.size())) {
      return false;
    }
    for (std::size_t stray = 0; stray < strays_.size(); ++stray) {
      connect_to_each(strays_[stray], std::span(strays_).first(stray));
    }
    for (const Row follower : followers_) {
      connect_to_each(follower, strays_);
    }
    return true;
  }

  void connect_to_each(Row row, std::span<const Row> others) {
    for (const Row other : others) {
      connect(row, other);
    }
  }

  /// Returns, for each slot, the fingerprint that most of a sample have, if most agree (Boyer and Moore's
  /// vote).
  [[nodiscard]] std::vector<std::uint32_t> typical_signature(std::span<const Row> members) const {
    std::vector<std::uint32_t> typical(slots_);
    std::vector<int> leads(slots_);
    for (std::size_t voter = 0; voter < voters; ++voter) {
      const Fingerprints vote = signature(members[voter * (members.size() / voters)]);
      for (std::size_t slot = 0; slot < slots_; ++slot) {
        typical[slot] = leads[slot] == 0 ? vote[slot] : typical[slot];
        leads[slot] += typical[slot] == vote[slot] ? 1 : -1;
      }
    }
    return typical;
  }

  /// Among edited copies this is the original, if it is there. They may match it and not one another.
  Row most_typical(std::span<const Row> members) {
    const std::vector<std::uint32_t> typical = typical_signature(members);
    Row best = members[0];
    std::uint32_t most_agreeing = 0;
    for (std::size_t i = 0; i < members.size() && most_agreeing < slots_; ++i) {
      if (const std::uint32_t agreeing = compare(signature(members[i]), typical); agreeing > most_agreeing) {
        best = members[i];
        most_agreeing = agreeing;
      }
    }
    return best;
  }

  /// Returns the first fingerprint that is not the typical one, going round from the slot `start`, or 0.
  static std::uint32_t first_untypical(Fingerprints own, Fingerprints typical, std::size_t start) {
    for (std::size_t step = 0; step < own.size(); ++step) {
      const std::size_t slot = start + step - (start + step < own.size() ? 0 : own.size());
      if (own[slot] != typical[slot]) {
        return own[slot];
      }
    }
    return 0;
  }

  /// Takes step 3.
  void unite_parts(std::span<const Row> members) {
    const std::vector<std::uint32_t> typical = typical_signature(members);
    const Banding whole{.bands = 1, .rows = slots_};
    // For each split, every member's key and its place.
    std::vector<std::vector<Pair>> keys(1 + splits, std::vector<Pair>(members.size()));
    for (std::uint32_t place = 0; place < members.size(); ++place) {
      const Fingerprints own = signature(members[place]);
      keys[0][place] = Pair::of(whole.tag(own, 0), place);
      for (std::size_t split = 0; split < splits; ++split) {
        keys[1 + split][place] = Pair::of(first_untypical(own, typical, split * slots_ / splits), place);
      }
    }
    std::vector<Row> part;
    for (std::vector<Pair>& split : keys) {
      sort_pairs(split);
      for (std::size_t at = 0; at < split.size();) {
        part.clear();
        for (const std::uint32_t key = split[at].first(); at < split.size() && split[at].first() == key;
             ++at) {
          part.push_back(members[split[at].second()]);
        }
        unite_around_leader(part);
      }
    }
  }

  const Rows* rows_;
  Banding banding_;
  std::uint32_t slots_;
  std::uint32_t least_agreeing_;
  std::vector<Row> order_;
  std::vector<Row> ranks_;  ///< Each row has this place in the order.
  DisjointSets sets_;
  std::uint64_t comparisons_ = 0;
  // These two are members only so that their memory serves every bucket.
  std::vector<Row> strays_;
  std::vector<Row> followers_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
