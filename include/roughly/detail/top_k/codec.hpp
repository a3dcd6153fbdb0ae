#pragma once
// Saves and loads a TopK, in either of its forms. docs/format.md describes the bytes.

#include <cstdint>
#include <memory>
#include <utility>

#include "roughly/core/base/errors.hpp"
#include "roughly/core/format/key_codec.hpp"
#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/detail/top_k/forms.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

/// Set in the number of candidates, this bit says that the guards follow and begin with their step. Version 1
/// of the format has guards exactly when the table is full, and their step is 1.
inline constexpr std::uint32_t extended_guards = std::uint32_t{1} << 31;

/// Writes the candidates after their number, in which `flags` are set.
template <class Key, class Listed>
void write_candidates(Writer& out, const Listed& candidates, std::uint32_t flags) {
  out.write(candidates.size() | flags);
  for (Slot slot = 0; slot < candidates.size(); ++slot) {
    out.write(candidates.entry(slot).lower());
    out.write(candidates.entry(slot).upper);
    KeyCodec<Key>::write(out, candidates.key(slot));
  }
}

template <class Key, class Equal, class Allocator>
void write_counts(Writer& out, const Forms<Key, Equal, Allocator>& forms) {
  out.write(forms.parameters().k);
  out.write(forms.parameters().capacity);
  if (forms.summary() == nullptr) {
    out.write(forms.list().total());
    decay::Scale().write_to(out);
    write_candidates<Key>(out, forms.list(), 0);
    return;
  }
  const Summary<Key, Equal, Allocator>& summary = *forms.summary();
  const bool is_extended = summary.guards.active() && (summary.guards.step() != 1 || !summary.full());
  out.write(summary.total.value);
  summary.scale().write_to(out);
  write_candidates<Key>(out, summary.candidates, is_extended ? extended_guards : 0);
  if (is_extended) {
    out.require_version(2);
    out.write(summary.guards.step());
  }
  if (summary.guards.active()) {
    summary.guards.write_to(out);
  }
}

template <class Key>
struct SavedCandidate {
  Key key;
  Candidate entry;
};

/// The result is of use only if the reader has no fault.
template <class Key, class HashOf>
SavedCandidate<Key> read_candidate(Reader& in, std::uint64_t total, const HashOf& hash_of) {
  const auto lower = in.read<std::uint64_t>();
  const auto upper = in.read<std::uint64_t>();
  SavedCandidate<Key> saved{KeyCodec<Key>::read(in), {.upper = upper, .error = upper - lower}};
  if (in.require(lower <= upper, "a candidate's bounds are out of order") &&
      in.require(upper <= total, "a candidate's count is above the total")) {
    saved.entry.tag = tag_of(hash_of(saved.key));
  }
  return saved;
}

/// An image that was written without the hasher's `equal` may hold one key in several spellings. Those are
/// joined, which frees their slots.
template <class Key, class Equal, class Allocator>
void add_candidate(Reader& in, Summary<Key, Equal, Allocator>& summary, SavedCandidate<Key>& saved,
                   std::uint64_t saved_loss) {
  auto& [key, entry] = saved;
  if (const Slot twin = summary.candidates.find(key, entry.tag); twin == no_slot) {
    summary.candidates.append(std::move(key), entry);
  } else if (in.require(Equal::is_custom, "a key is there twice")) {
    Candidate& joined = summary.candidates.entries()[twin];
    joined = joined.plus(entry);
    const std::uint64_t excess = joined.upper - min_of(joined.upper, summary.total.value);
    in.require(excess <= joined.error, "a candidate's count is above the total");
    joined.upper -= excess;
    joined.error -= excess;
    summary.count_scale.value.add_loss(saved_loss);  // Each spelling was rounded on its own.
  }
}

/// Checks the second invariant of state.hpp, and that counts are exact until the guards are active.
template <class Key, class Equal, class Allocator>
bool counts_agree_with_total(const Summary<Key, Equal, Allocator>& summary) {
  const std::uint64_t total = summary.total.value;
  const std::uint64_t floor = summary.guards.floor();
  // A slot that joining freed is filled again from a guard, and not from the total. So where candidates can
  // have been joined, only their certain counts are sure to fit in it.
  const bool may_be_joined = Equal::is_custom && summary.guards.active();
  std::uint64_t sum = 0;
  for (const Candidate& entry : summary.candidates.entries()) {
    sum = saturating_add(sum, may_be_joined ? entry.lower() : max_of(entry.upper, floor));
  }
  const bool was_rounded = summary.scale().loss != 0 || total == largest<std::uint64_t>;
  const bool may_fall_short = summary.guards.active() || (was_rounded && !summary.empty());
  return floor <= total && (sum == total || (sum < total && may_fall_short));
}

inline Parameters read_parameters(Reader& in) {
  const Parameters saved{.k = in.read<std::uint32_t>(), .capacity = in.read<std::uint32_t>()};
  in.require(saved.k >= 1 && saved.k <= saved.capacity && saved.capacity <= max_capacity, "k, ", saved.k,
             ", or the capacity, ", saved.capacity, ", is out of range");
  return saved;
}

/// Reads what follows `count` candidates, and checks the whole summary.
template <class Key, class Equal, class Allocator>
void read_guards(Reader& in, Summary<Key, Equal, Allocator>& summary, std::uint32_t count, bool is_extended) {
  const std::uint32_t capacity = summary.parameters.capacity;
  std::uint64_t step = 1;
  if (is_extended) {
    step = in.read<std::uint64_t>();
    in.require(count == capacity ? step != 1 : Equal::is_custom && count != 0,
               "the counters' form does not agree with the candidates");
  }
  if (in.ok() && (is_extended || count == capacity)) {
    summary.guards.read_from(in, step);
  }
  if (in.ok() && summary.full()) {
    summary.weakest.reset();
  }
  in.require(counts_agree_with_total(summary), "the counts do not agree with the total");
}

/// Reads all that follows the parameters into a new sketch, which stays a list for as long as it can.
/// `hash_of(key)` gives a key's hash.
template <class Key, class Equal, class Allocator, class HashOf>
void read_counts(Reader& in, Forms<Key, Equal, Allocator>& forms, const HashOf& hash_of) {
  const auto total = in.read<std::uint64_t>();
  const decay::Scale scale = decay::Scale::read_from(in, total);
  const auto count_field = in.read<std::uint32_t>();
  const std::uint32_t count = count_field & ~extended_guards;
  const bool is_extended = count != count_field;
  in.require(count <= forms.parameters().capacity, "there are ", count,
             " candidates, more than the capacity");
  if (!in.require_items(count, 2 * sizeof(std::uint64_t)) || !in.ok()) {
    return;
  }

  auto& list = forms.list();
  const auto switch_to_summary = [&] {
    auto& summary = forms.need_summary(count);
    summary.total.value = total;
    summary.count_scale.value = scale;
  };
  if (!is_extended && scale == decay::Scale() && fits_short_list(count, total, forms.parameters().capacity)) {
    list.set_room(count);
  } else {
    switch_to_summary();
  }
  for (std::uint32_t index = 0; index < count; ++index) {
    SavedCandidate<Key> saved = read_candidate<Key>(in, total, hash_of);
    if (!in.ok()) {
      return;
    }
    if (forms.summary() == nullptr) {
      if (saved.entry.error == 0 && saved.entry.upper <= total - list.total() &&
          list.find(saved.key, saved.entry.tag) == no_slot) {
        list.append(
            [&] { return std::make_obj_using_allocator<Key>(list.allocator(), std::move(saved.key)); },
            saved.entry);
        continue;
      }
      switch_to_summary();
    }
    add_candidate(in, *forms.summary(), saved, scale.loss);
  }
  if (forms.summary() != nullptr) {
    read_guards(in, *forms.summary(), count, is_extended);
  } else {
    in.require(list.total() == total, "the counts do not agree with the total");
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
