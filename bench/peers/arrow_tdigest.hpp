#pragma once

#include <arrow/util/tdigest.h>

#include <cstddef>
#include <cstdint>

namespace bench::peer {

class ArrowTDigest {
 public:
  explicit ArrowTDigest(std::size_t centroids)
      : centroids_(centroids), digest_(static_cast<std::uint32_t>(centroids), buffer_size) {}

  void insert(double value) { digest_.Add(value); }

  /// Arrow empties its buffer on any query.
  void compress() { digest_.Min(); }

  void merge(const ArrowTDigest& other) { digest_.Merge(other.digest_); }

  [[nodiscard]] double quantile(double q) const { return digest_.Quantile(q); }

  void clear() { digest_.Reset(); }

  /// Computed, since Arrow does not report it: the buffer, and two arrays of centroids that take turns.
  [[nodiscard]] std::size_t memory_bytes() const {
    return sizeof(*this) + (buffer_size * sizeof(double)) + (2 * centroids_ * 2 * sizeof(double));
  }

 private:
  static constexpr std::uint32_t buffer_size = 500;

  std::size_t centroids_;
  arrow::internal::TDigest digest_;
};

}  // namespace bench::peer
