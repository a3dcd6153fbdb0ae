#pragma once
// Memory behind a bare pointer, for a sketch that is too small to spend bytes on a container.

#include <cstddef>
#include <memory>

#include "roughly/core/base/errors.hpp"
#include "roughly/core/storage/table.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::quantiles {

/// Uninitialised room for `count` objects.
template <class T, class Allocator>
T* allocate(const Allocator& allocator, std::size_t count) {
  Rebound<Allocator, T> rebound(allocator);
  return std::to_address(std::allocator_traits<decltype(rebound)>::allocate(rebound, count));
}

/// Gives back what `allocate` returned for the same count.
template <class T, class Allocator>
void deallocate(const Allocator& allocator, T* memory, std::size_t count) noexcept {
  Rebound<Allocator, T> rebound(allocator);
  using Traits = std::allocator_traits<decltype(rebound)>;
  Traits::deallocate(rebound, std::pointer_traits<typename Traits::pointer>::pointer_to(*memory), count);
}

/// A new object. If its constructor throws, the memory is given back.
template <class T, class Allocator, class... Arguments>
T* create(const Allocator& allocator, const Arguments&... arguments) {
  T* const place = quantiles::allocate<T>(allocator, 1);
  run_or_salvage([&] { std::construct_at(place, arguments...); },
                 [&] { quantiles::deallocate(allocator, place, 1); });
  return place;
}

/// Destroys what `create` returned.
template <class T, class Allocator>
void destroy(const Allocator& allocator, T* object) noexcept {
  std::destroy_at(object);
  quantiles::deallocate(allocator, object, 1);
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::quantiles
