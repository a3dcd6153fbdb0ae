#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>

#include "roughly/core/batch/index_iterator.hpp"
#include "roughly/core/keys/hash.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

/// Shows an array of hashes, as `hash_many` wrote them, as a range of Prehashed. Every batch call reads it in
/// place. It does not own the array.
class PrehashedColumn {
 public:
  using iterator = detail::IndexIterator<PrehashedColumn, Prehashed>;  ///< It has random access.

  /// A column without hashes.
  PrehashedColumn() = default;

  /// A view of `hashes`.
  explicit PrehashedColumn(std::span<const std::uint64_t> hashes) noexcept : hashes_(hashes) {}

  /// The array that it was given.
  [[nodiscard]] std::span<const std::uint64_t> hashes() const noexcept { return hashes_; }

  /// The number of hashes.
  [[nodiscard]] std::size_t size() const noexcept { return hashes_.size(); }

  /// The hash at `index`, which must be below `size()`.
  Prehashed operator[](std::size_t index) const { return {hashes_[index]}; }

  /// The start of the range.
  [[nodiscard]] iterator begin() const noexcept { return {*this, 0}; }

  /// The end of the range.
  [[nodiscard]] iterator end() const noexcept { return {*this, size()}; }

 private:
  std::span<const std::uint64_t> hashes_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
