#pragma once
// Groups an index's entries into the connected components of their matches, exactly.
//
// Matches share a bucket, which is the rows with one tag in one band. Comparing all pairs in a bucket would
// be quadratic, and every crawl has buckets of many thousands, from copies and from shared boilerplate. So:
//
// 1. Every member is compared with one leader, unless the two are connected already. That settles copies.
// 2. If that leaves few strays unconnected, each is compared with all the members.
// 3. Otherwise members that have too much of their own to match anybody are set aside (profiles.hpp). That
//    settles pages which share only boilerplate. So are all but one of any equal signatures.
// 4. Each stray that is left is held against the leader's followers, by two bits for each slot. If the strays
//    are clearly fewer than the members were, they start again at step 1. If not, all their pairs are held
//    against each other in the same way.
//
// Only step 4 can be quadratic, for pages whose boilerplate alone brings them close to the threshold.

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
#include "roughly/detail/min_hash_index/profiles.hpp"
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
        sets_(rows.size()) {
    // The large buckets come last, since every link that is known by then spares them work.
    std::vector<std::pair<std::size_t, Row>> large;
    std::vector<Row> members;
    const std::vector<std::vector<Row>> heads = heads_of_chains();
    for (std::size_t band = 0; band < heads.size(); ++band) {
      for (const Row head : heads[band]) {
        if (gather(band, head, largest_small, members)) {
          unite_around(members[0], members);
        } else {
          large.emplace_back(band, head);
        }
      }
    }
    for (const auto& [band, head] : large) {
      gather(band, head, rows.size(), members);
      while (!all_together(members)) {
        members = unite_large(members);
      }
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
  static constexpr std::size_t largest_small = 64;
  /// Step 2 takes at most so many strays.
  static constexpr std::size_t few_strays = 32;
  /// So many members vote on the typical signature.
  static constexpr std::size_t voters = 31;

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

  /// Puts the rows of a chain in `members`, and returns whether they were at most `limit`.
  bool gather(std::size_t band, Row head, std::size_t limit, std::vector<Row>& members) const {
    members.clear();
    for (Row row = head; row != no_row; row = rows_->next(row)[band]) {
      if (members.size() == limit) {
        return false;
      }
      members.push_back(row);
    }
    return true;
  }

  bool all_together(std::span<const Row> members) {
    return std::all_of(members.begin(), members.end(),
                       [&](Row row) { return sets_.together(row, members[0]); });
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

  /// Takes steps 1 and 2, and returns whether that has settled the members.
  bool unite_around(Row leader, std::span<const Row> members) {
    strays_.clear();
    followers_.clear();
    for (const Row row : members) {
      if (row != leader) {
        (connect(row, leader) ? followers_ : strays_).push_back(row);
      }
    }
    if (members.size() > largest_small && strays_.size() > few_strays) {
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
      const Fingerprints vote =
          signature(members[narrow_cast<std::size_t>(std::uint64_t{voter} * members.size() / voters)]);
      for (std::size_t slot = 0; slot < slots_; ++slot) {
        typical[slot] = leads[slot] == 0 ? vote[slot] : typical[slot];
        leads[slot] += typical[slot] == vote[slot] ? 1 : -1;
      }
    }
    return typical;
  }

  /// Among edited copies this is the original, if it is there. They may match it and not one another.
  Row most_typical(std::span<const Row> members, Fingerprints typical) {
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

  /// Connects equal signatures, and returns one member for each. It leaves out empty ones, which match
  /// nothing.
  std::vector<Row> without_copies(std::span<const Row> members) {
    const Banding whole{.bands = 1, .rows = slots_};
    std::vector<Pair> tagged;
    for (const Row row : members) {
      if (!is_empty(signature(row))) {
        tagged.push_back(Pair::of(whole.tag(signature(row), 0), row));
      }
    }
    sort_pairs(tagged);
    std::vector<Row> distinct;
    for (std::size_t place = 0; place < tagged.size(); ++place) {
      const Row row = tagged[place].second();
      const bool is_copy = place != 0 && tagged[place].first() == tagged[place - 1].first() &&
                           std::ranges::equal(signature(row), signature(distinct.back()));
      if (!is_copy || !connect(row, distinct.back())) {
        distinct.push_back(row);
      }
    }
    return distinct;
  }

  /// Takes all the steps, and returns the members whose pairs among themselves are still to be settled.
  std::vector<Row> unite_large(std::span<const Row> members) {
    const std::vector<std::uint32_t> typical = typical_signature(members);
    const Row leader = most_typical(members, typical);
    if (unite_around(leader, members)) {
      return {};
    }
    const std::uint32_t most_different = slots_ - least_agreeing_;
    const auto left = Profiles::of(
        without_copies(members), [this](Row row) { return signature(row); }, typical, sets_, most_different);
    Profiles followers(slots_);
    Profiles strays(slots_);
    for (std::size_t place = 0; place < left.size(); ++place) {
      (sets_.together(left.row(place), leader) ? followers : strays).add(left, place);
    }

    const bool starts_again =
        strays.size() < members.size() - (members.size() / 8) && strays.size() > largest_small;
    std::vector<Row> unsettled;
    for (std::size_t place = 0; place < strays.size(); ++place) {
      const Row stray = strays.row(place);
      followers.for_each_possible_match(strays, place, followers.size(), most_different,
                                        [&](Row follower) { return connect(stray, follower); });
      if (starts_again) {
        unsettled.push_back(stray);
      } else {
        strays.for_each_possible_match(strays, place, place, most_different, [&](Row other) {
          connect(stray, other);
          return false;
        });
      }
    }
    return unsettled;
  }

  const Rows* rows_;
  Banding banding_;
  std::uint32_t slots_;
  std::uint32_t least_agreeing_;
  std::vector<Row> order_;
  DisjointSets sets_;
  std::uint64_t comparisons_ = 0;
  // These two are members only so that their memory serves every bucket.
  std::vector<Row> strays_;
  std::vector<Row> followers_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
