#pragma once

#include <folly/Range.h>
#include <folly/stats/TDigest.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace bench::peer {

/// folly's digest takes only batches, so single values wait in a buffer of the size that it recommends.
class FollyTDigest {
 public:
  explicit FollyTDigest(std::size_t centroids) : digest_(centroids) { buffer_.reserve(batch); }

  void insert(double value) {
    buffer_.push_back(value);
    if (buffer_.size() == batch) {
      compress();
    }
  }

  void insert_many(std::span<const double> values) {
    for (std::size_t start = 0; start < values.size(); start += batch) {
      digest_ =
          digest_.merge(folly::Range<const double*>(&values[start], std::min(batch, values.size() - start)));
    }
  }

  void compress() {
    insert_many(buffer_);
    buffer_.clear();
  }

  /// The other digest must have been compressed.
  void merge(const FollyTDigest& other) { digest_ = folly::TDigest::merge(digest_, other.digest_); }

  void merge_many(std::span<const FollyTDigest> others) {
    std::vector<const folly::TDigest*> all{&digest_};
    for (const FollyTDigest& other : others) {
      all.push_back(&other.digest_);
    }
    digest_ = folly::TDigest::merge(folly::Range<const folly::TDigest**>(all.data(), all.size()));
  }

  [[nodiscard]] double quantile(double q) const { return digest_.estimateQuantile(q); }

  void clear() {
    digest_ = folly::TDigest(digest_.maxSize());
    buffer_.clear();
  }

  [[nodiscard]] std::size_t memory_bytes() const {
    return sizeof(*this) + (batch * sizeof(double)) +
           (digest_.getCentroids().capacity() * sizeof(folly::TDigest::Centroid));
  }

 private:
  static constexpr std::size_t batch = 1'000;

  folly::TDigest digest_;
  std::vector<double> buffer_;
};

}  // namespace bench::peer
