#pragma once
// The KLL sketch of Apache DataSketches, which Spark's kll_* functions use. See docs/interop.md.

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/interop/detail/datasketches_kll.hpp"
#include "roughly/kll_sketch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::interop {

/// A compact image for DataSketches' KLL sketch of the same type of item and the same `k`. Where DataSketches
/// has room for fewer items, a copy is compacted first. Throws std::invalid_argument for what it cannot hold:
/// a total of 2^63, or a single weight of 2^61.
template <detail::datasketches_kll::SavedItem Item, detail::kll::Ascending<Item> Compare, class Allocator>
[[nodiscard]] std::vector<std::byte> to_datasketches(const KllSketch<Item, Compare, Allocator>& sketch) {
  return detail::bytes_written_by(
      [&](Writer& out) { detail::datasketches_kll::write(out, detail::Access::state(sketch)); });
}

/// The sketch in a compact image, with every item that it has, or why there is none. `Item` is float, double,
/// an integer of 32 or 64 bits, or std::string. The image does not record it, so it must be the type that the
/// writer used. An image that holds an infinity is refused.
template <detail::datasketches_kll::SavedItem Item = double, class Allocator = detail::DefaultAllocator>
Result<KllSketch<Item, std::less<Item>, Allocator>> try_from_datasketches_kll(
    ByteSpan bytes, const Allocator& allocator = {}) {
  using State = detail::kll::State<Item, std::less<Item>, Allocator>;
  Reader in(bytes);
  detail::kll::Contents<typename State::Cell, Allocator> contents(allocator);
  detail::datasketches_kll::read<typename State::Items>(in, contents);
  auto state = State::from_contents(in, contents, {});
  if (!state) {
    return state.error();
  }
  return KllSketch<Item, std::less<Item>, Allocator>(std::move(state).value());
}

/// As try_from_datasketches_kll, but throws the FormatError.
template <detail::datasketches_kll::SavedItem Item = double, class Allocator = detail::DefaultAllocator>
[[nodiscard]] KllSketch<Item, std::less<Item>, Allocator> from_datasketches_kll(
    ByteSpan bytes, const Allocator& allocator = {}) {
  return try_from_datasketches_kll<Item>(bytes, allocator).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::interop
