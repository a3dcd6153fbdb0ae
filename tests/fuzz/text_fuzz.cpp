// The shingles of any bytes, which must be those that the format defines, and the clusters of any index.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "fuzz/harness.hpp"
#include "roughly/text.hpp"
#include "support/composed_samples.hpp"
#include "support/plain_shingles.hpp"

namespace {

support::Image seed_text() {
  const auto bytes = std::as_bytes(std::span(std::string_view(
      "\x02\xef\xbb\xbfThe caf\xc3\xa9\xc2\xa0said "
      "\xe2\x80\x9cHi\xe2\x80\x9d\r\n\xe4\xb8\xad\xe3\x80\x80\xf0\x9f\x98\x80 "
      "AWordThatIsLongerThanThirtyTwoBytes \xe1\x9a\x80 0123 \xe2\x81\xaf \xc2\x85 \xe2\x80")));
  return {bytes.begin(), bytes.end()};
}

/// The first byte also chooses the length of the shingles.
void cut_into_shingles(fuzz::Bytes bytes) {
  const std::size_t n = bytes.empty() ? 1 : 1 + (std::to_integer<std::size_t>(bytes[0]) % 80);
  const std::string text = support::as_text(bytes);
  fuzz::require(std::ranges::equal(roughly::word_shingles(bytes, n), support::plain::shingles(text, n, true)),
                "word shingles have their defined values");
  fuzz::require(
      std::ranges::equal(roughly::character_shingles(bytes, n), support::plain::shingles(text, n, false)),
      "character shingles have their defined values");
}

using Index = decltype(support::index_sample());

void find_clusters(Index& index) {
  const auto clusters = index.clusters();
  for (const auto& cluster : clusters) {
    fuzz::require(cluster.size() >= 2, "a cluster has two entries or more");
    fuzz::require(std::is_sorted(cluster.begin(), cluster.end()), "a cluster is sorted");
  }
  index.shrink_to_fit();
  fuzz::require(index.clusters() == clusters, "a rebuilt index has the same clusters");
}

const bool added = fuzz::add("shingles", {seed_text()}, cut_into_shingles) &&
                   fuzz::add_loader("clusters", support::index_sample(), find_clusters);

}  // namespace
