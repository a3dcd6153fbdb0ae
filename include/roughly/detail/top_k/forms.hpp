#pragma once
// The two forms of a TopK: a short list while it has few keys, and after that a Summary, behind one pointer.
// The form changes no answer and no saved byte, so a sketch is free to switch at any time.

#include <cstddef>
#include <memory>
#include <utility>

#include "roughly/core/base/assert.hpp"
#include "roughly/core/storage/allocator_aware.hpp"
#include "roughly/detail/top_k/short_list.hpp"
#include "roughly/detail/top_k/summary.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k {

/// All of it but copying and assignment, which AllocatorAware adds.
template <class Key, class Equal, class Allocator>
class Forms {
 public:
  using List = ShortList<Key, Equal, Allocator>;
  using Plain = Summary<Key, Equal, Allocator>;
  using Assignable = AllocatorAware<Plain>;

  /// Allocates nothing.
  Forms(Parameters parameters, const Equal& equal, const Allocator& allocator)
      : list_(equal, allocator), parameters_(parameters) {}

  /// The copy is a list if it can be.
  Forms(const Forms& other, const Allocator& allocator)
      : Forms(other.parameters_, other.list_.equality(), allocator) {
    if (other.summary_ == nullptr) {
      list_.assign(other.list_);
    } else if (other.could_be_list()) {
      list_.assign(other.summary_->candidates);
    } else {
      adopt(Plain(*other.summary_, allocator));
    }
  }

  Forms(Forms&& other) noexcept
      : summary_(std::exchange(other.summary_, nullptr)),
        list_(std::move(other.list_)),
        parameters_(other.parameters_) {}

  Forms(const Forms&) = delete;
  Forms& operator=(const Forms&) = delete;
  Forms& operator=(Forms&&) = delete;

  ~Forms() {
    if (summary_ != nullptr) {
      free_summary();
    }
  }

  [[nodiscard]] Allocator allocator() const { return list_.allocator(); }
  [[nodiscard]] const Parameters& parameters() const noexcept { return parameters_; }

  /// The summary, or null while the sketch is a list.
  [[nodiscard]] ROUGHLY_INLINE Assignable* summary() noexcept { return summary_; }
  [[nodiscard]] ROUGHLY_INLINE const Assignable* summary() const noexcept { return summary_; }

  /// The list, which is empty if there is a summary.
  [[nodiscard]] ROUGHLY_INLINE List& list() noexcept { return list_; }
  [[nodiscard]] ROUGHLY_INLINE const List& list() const noexcept { return list_; }

  /// Returns `use(candidates)`, with those of whichever form it has.
  template <class Use>
  ROUGHLY_INLINE auto with_candidates(Use use) const {
    return summary_ != nullptr ? use(summary_->candidates) : use(list_);
  }

  [[nodiscard]] std::size_t heap_bytes() const noexcept {
    return summary_ != nullptr ? sizeof(Assignable) + summary_->heap_bytes() : list_.heap_bytes();
  }

  /// Whether a list could hold all that it knows.
  [[nodiscard]] bool could_be_list() const {
    return summary_ == nullptr ||
           (fits_short_list(summary_->candidates.size(), summary_->total.value, parameters_.capacity) &&
            !summary_->guards.active() && summary_->scale() == decay::Scale() && summary_->is_exact());
  }

  /// Returns the summary, which a list first becomes, with room for so many `slots`. A failure changes
  /// nothing.
  Assignable& need_summary(std::size_t slots) {
    if (summary_ == nullptr) {
      switch_to_summary(slots);
    }
    return *summary_;
  }

  /// Returns a list's contents as a summary.
  [[nodiscard]] Assignable summary_of_list(const Allocator& allocator) const {
    ROUGHLY_ASSERT(summary_ == nullptr);
    Plain summary = blank_summary(list_.size(), allocator);
    fill(summary, [&](Slot slot) { return own_key<Key>(list_.key(slot), allocator); });
    return summary;
  }

  /// Frees all the room that its contents do not need. A failure changes no count.
  void shrink_to_fit() {
    if (summary_ == nullptr) {
      list_.set_room(list_.size());
    } else if (could_be_list()) {
      Forms copy(*this, allocator());
      swap(copy);
    } else {
      summary_->shrink_to_fit();
    }
  }

 private:
  using SummaryAllocator = Rebound<Allocator, Assignable>;
  using Traits = std::allocator_traits<SummaryAllocator>;

  void swap(Forms& other) noexcept {
    std::swap(summary_, other.summary_);
    list_.swap(other.list_);
  }

  [[nodiscard]] Plain blank_summary(std::size_t slots, const Allocator& allocator) const {
    Plain summary(parameters_, list_.equality(), allocator);
    summary.candidates.reserve(min_of<std::size_t>(slots, parameters_.capacity), parameters_.capacity);
    return summary;
  }

  /// Gives a blank summary the list's counts, and the keys that `key_at(slot)` returns.
  template <class KeyAt>
  void fill(Plain& summary, KeyAt key_at) const {
    for (Slot slot = 0; slot < list_.size(); ++slot) {
      summary.candidates.append(key_at(slot), list_.entry(slot));
    }
    summary.total.value = list_.total();
  }

  ROUGHLY_OUTLINE void switch_to_summary(std::size_t slots) {
    Forms larger(parameters_, list_.equality(), allocator());
    larger.adopt(blank_summary(slots, allocator()));
    fill(*larger.summary_, [this](Slot slot) { return list_.take_key(slot); });
    swap(larger);
  }

  void adopt(Plain&& summary) {
    SummaryAllocator source(allocator());
    summary_ = std::construct_at(std::to_address(Traits::allocate(source, 1)), std::move(summary));
  }

  ROUGHLY_OUTLINE void free_summary() noexcept {
    SummaryAllocator source(allocator());
    const auto memory = std::pointer_traits<typename Traits::pointer>::pointer_to(*summary_);
    std::destroy_at(summary_);
    Traits::deallocate(source, memory, 1);
  }

  Assignable* summary_ = nullptr;
  List list_;
  Parameters parameters_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::top_k
