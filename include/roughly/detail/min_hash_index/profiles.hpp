#pragma once
// Describes the members of a bucket by how they differ from its typical signature, in two bits for each slot.
// That rules out most pairs which do not match, in a small part of the time that comparing them takes.
//
// A member's slot is untypical if its fingerprint is not the typical one. It is also private if nobody
// outside the member's component has that fingerprint there. Two members of different components then
// disagree wherever either is private, and wherever just one is untypical.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/core/simd/dispatch.hpp"
#include "roughly/detail/min_hash_index/disjoint_sets.hpp"
#include "roughly/detail/min_hash_index/fingerprints.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index {

/// Members of a bucket, each with its masks of untypical and of private slots.
class Profiles {
 public:
  explicit Profiles(std::size_t slots) : words_((slots + 63) / 64) {}

  /// Describes the members that can still match somebody in another component, which are those with at most
  /// `most_different` private slots. They are put in order of their number of untypical slots.
  template <class SignatureOf>
  static Profiles of(std::span<const Row> members, SignatureOf signature_of, Fingerprints typical,
                     DisjointSets& sets, std::uint32_t most_different) {
    Profiles all(typical.size());
    all.masks_.resize(members.size() * all.words_);
    for (std::size_t place = 0; place < members.size(); ++place) {
      const Fingerprints own = signature_of(members[place]);
      std::uint32_t distance = 0;
      for (std::size_t slot = 0; slot < own.size(); ++slot) {
        const std::uint32_t differs = own[slot] != typical[slot] ? 1 : 0;
        all.masks_[(place * all.words_) + (slot / 64)].untypical |= std::uint64_t{differs} << (slot % 64);
        distance += differs;
      }
      all.members_.push_back({.row = members[place], .distance = distance});
    }
    const std::vector<std::uint32_t> private_slots = all.mark_private(signature_of, sets);

    std::vector<std::size_t> kept;
    for (std::size_t place = 0; place < members.size(); ++place) {
      if (private_slots[place] <= most_different) {
        kept.push_back(place);
      }
    }
    std::ranges::sort(kept, {}, [&](std::size_t place) { return std::pair(all.distance(place), place); });
    Profiles result(typical.size());
    for (const std::size_t place : kept) {
      result.add(all, place);
    }
    return result;
  }

  void add(const Profiles& other, std::size_t place) {
    members_.push_back(other.members_[place]);
    const std::span<const Masks> masks = other.masks_of(place);
    masks_.insert(masks_.end(), masks.begin(), masks.end());
  }

  [[nodiscard]] std::size_t size() const noexcept { return members_.size(); }
  [[nodiscard]] Row row(std::size_t place) const { return members_[place].row; }
  /// The number of a member's untypical slots.
  [[nodiscard]] std::uint32_t distance(std::size_t place) const { return members_[place].distance; }

  /// Calls `visit(row)`, until it returns true, for those of the first `count` members that may differ from
  /// member `place` of `other` in at most `most_different` slots.
  template <class Visit>
  void for_each_possible_match(const Profiles& other, std::size_t place, std::size_t count,
                               std::uint32_t most_different, Visit visit) const {
    // Those that are much nearer to the typical signature than it is cannot be near it.
    const std::uint32_t least_distance =
        other.distance(place) - min_of(other.distance(place), most_different);
    auto next = narrow_cast<std::size_t>(
        std::ranges::lower_bound(members_, least_distance, {}, &Member::distance) - members_.begin());
    while ((next = find(other.masks_of(place), next, count, most_different)) < count && !visit(row(next))) {
      ++next;
    }
  }

 private:
  struct Member {
    Row row;
    std::uint32_t distance;
  };

  /// These cover 64 slots.
  struct Masks {
    std::uint64_t untypical = 0;
    std::uint64_t is_private = 0;
  };

  [[nodiscard]] std::span<const Masks> masks_of(std::size_t place) const {
    return std::span(masks_).subspan(place * words_, words_);
  }

  /// Returns the first member from `first` on that the masks do not rule out, or at least `end`.
  [[nodiscard]] std::size_t find(std::span<const Masks> own, std::size_t first, std::size_t end,
                                 std::uint32_t most_different) const {
    return dispatch([=, masks = masks_.data()](auto) ROUGHLY_KERNEL {
      const auto scan = [&](auto words) ROUGHLY_KERNEL {
        std::size_t place = first;
        for (; place < end; ++place) {
          int different = 0;
          for (std::size_t word = 0; word < words; ++word) {
            const Masks& other = masks[(place * words) + word];
            different += std::popcount((other.untypical ^ own[word].untypical) | other.is_private |
                                       own[word].is_private);
          }
          if (narrow_cast<std::uint32_t>(different) <= most_different) {
            break;
          }
        }
        return place;
      };
      // The default size gets a loop of its own, which keeps the one member's masks in registers.
      return own.size() == 2 ? scan(std::integral_constant<std::size_t, 2>()) : scan(own.size());
    });
  }

  /// Calls `visit(place, slot, fingerprint)` for every untypical slot of every member.
  template <class SignatureOf, class Visit>
  void for_each_untypical(SignatureOf signature_of, Visit visit) const {
    for (std::size_t place = 0; place < size(); ++place) {
      const Fingerprints own = signature_of(row(place));
      for (std::size_t word = 0; word < words_; ++word) {
        for (std::uint64_t rest = masks_of(place)[word].untypical; rest != 0; rest &= rest - 1) {
          const std::size_t slot = (64 * word) + narrow_cast<std::size_t>(std::countr_zero(rest));
          visit(place, slot, own[slot]);
        }
      }
    }
  }

  /// Sets the masks of private slots, and returns each member's number of them.
  template <class SignatureOf>
  std::vector<std::uint32_t> mark_private(SignatureOf signature_of, DisjointSets& sets) {
    // This is a hash table of who has each fingerprint. Equal ones in different slots share an entry, which
    // can only make a private slot pass for a shared one.
    struct Entry {
      std::uint32_t fingerprint = 0;  ///< It is 0 in a free entry.
      Row component = no_row;         ///< It is `no_row` if several have the fingerprint.
    };
    std::size_t untypical = 0;
    std::vector<Row> components;
    for (const Member& member : members_) {
      untypical += member.distance;
      components.push_back(sets.root(member.row));
    }
    std::vector<Entry> table(2 * (untypical + 1));
    const auto entry_for = [&](std::uint32_t fingerprint) -> Entry& {
      auto index =
          narrow_cast<std::size_t>(multiply_high<std::uint64_t>(fingerprint * golden_step, table.size()));
      while (table[index].fingerprint != 0 && table[index].fingerprint != fingerprint) {
        index = index + 1 == table.size() ? 0 : index + 1;
      }
      return table[index];
    };
    for_each_untypical(signature_of, [&](std::size_t place, std::size_t, std::uint32_t fingerprint) {
      Entry& entry = entry_for(fingerprint);
      const bool is_own = entry.fingerprint == 0 || entry.component == components[place];
      entry = {.fingerprint = fingerprint, .component = is_own ? components[place] : no_row};
    });
    std::vector<std::uint32_t> counts(size());
    for_each_untypical(signature_of, [&](std::size_t place, std::size_t slot, std::uint32_t fingerprint) {
      const std::uint32_t is_private = entry_for(fingerprint).component != no_row ? 1 : 0;
      masks_[(place * words_) + (slot / 64)].is_private |= std::uint64_t{is_private} << (slot % 64);
      counts[place] += is_private;
    });
    return counts;
  }

  std::size_t words_;  ///< The number of Masks for each member.
  std::vector<Member> members_;
  std::vector<Masks> masks_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::min_hash_index
