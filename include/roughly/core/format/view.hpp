#pragma once
// Opens a saved filter where it lies, for the views.

#include <utility>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/core/format/envelope.hpp"
#include "roughly/core/keyed_sketch.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// The options of a BloomFilterView or a StaticFilterView.
struct ViewOptions {
  /// Without the checksum, opening reads only a few hundred bytes. Damage to the rest then gives wrong
  /// answers, but never a read outside the image.
  bool verify_checksum = true;
};

namespace detail {

/// `State::borrow(in, payload)` reads and checks what follows the hasher, and points at the table.
template <class View, class State>
Result<View> open_view(Bytes image, ViewOptions options, typename View::hasher_type hasher) {
  const auto payload = open_image(image, identity_of<View>(), options.verify_checksum);
  if (!payload) {
    return payload.error();
  }
  Reader in(*payload);
  const auto key_hasher = KeyHasherFor<typename View::key_type, typename View::hasher_type, State>::read_from(
      in, std::move(hasher));
  const State state = State::borrow(in, *payload);
  if (!in.ok()) {
    return in.error();
  }
  return View(state, key_hasher);
}

}  // namespace detail
}  // namespace roughly::inline ROUGHLY_NAMESPACE
