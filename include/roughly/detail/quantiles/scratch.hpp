#pragma once
// Temporary arrays for sorting, compressing and selecting.

#include <array>
#include <cstddef>
#include <span>

#include "roughly/core/storage/table.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::quantiles {

/// An uninitialised array, which is on the stack if it has at most `OnStack` elements and otherwise comes
/// from the allocator.
template <class T, std::size_t OnStack, class Allocator>
class Scratch {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  Scratch(std::size_t size, const Allocator& allocator) : allocated_(size, allocator) {
    elements_ = size <= OnStack ? std::span<T>(on_stack_.data(), size) : allocated_.overwritable();
  }

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() = default;

  [[nodiscard]] std::span<T> elements() const { return elements_; }

 private:
  Table<T, Allocator> allocated_;
  std::span<T> elements_;
  std::array<T, OnStack> on_stack_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::quantiles
