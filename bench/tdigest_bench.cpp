// TDigest with 200 centroids, against folly's and Arrow's. Error: the mean rank error at five quantiles.

#include <cstddef>
#include <roughly/tdigest.hpp>
#include <string>
#include <vector>

#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/input.hpp"
#include "harness/operations.hpp"
#include "harness/random.hpp"
#include "harness/short_batches.hpp"
#include "harness/storage.hpp"
#include "harness/subject.hpp"
#include "harness/values.hpp"
#include "peers/tdigests.hpp"

namespace bench {
namespace {

constexpr std::size_t centroids = 200;
constexpr Targets on_long_streams{.one_key = 3, .batch = 4};

auto our_digest(const Input<double>& values) {
  const auto make = [] { return roughly::TDigest<double>({.compression = centroids}); };
  return subject("roughly", values, make, mean_rank_error(values));
}

/// `side_of(subject)` is the work to time.
template <class SideOf>
std::vector<Side> peer_sides(const Input<double>& values, SideOf side_of) {
  std::vector<Side> peers;
  peer::for_each_tdigest(centroids, [&](const char* name, auto make) {
    peers.push_back(side_of(subject(name, values, make, mean_rank_error(values))));
  });
  return peers;
}

template <class SideOf>
void compare_digests(const std::string& operation, const Input<double>& values, SideOf side_of,
                     const Targets& targets = {}) {
  compare("tdigest/" + operation + "/" + values.name, side_of(our_digest(values)),
          peer_sides(values, side_of), targets);
}

void compare_inserts(const Input<double>& values, const Targets& targets) {
  compare_digests("insert", values, [](const auto& digest) { return inserting(digest); }, targets);
}

}  // namespace

void add_rows() {
  constexpr std::size_t length = 1'000'000;
  const auto values = value_stream(Distribution::log_normal, length);
  compare_inserts(value_stream(Distribution::log_normal, 10'000), {});
  compare_inserts(values, on_long_streams);
  compare_inserts(value_stream(Distribution::log_normal, 10 * length), on_long_streams);
  for (const Distribution distribution :
       {Distribution::uniform, Distribution::sorted, Distribution::bimodal, Distribution::drifting,
        Distribution::few_distinct, Distribution::whole_numbers, Distribution::nearly_sorted}) {
    compare_inserts(value_stream(distribution, length), {});
  }

  // Half the centroids take no more memory than the peers' 200.
  const auto make_smaller = [] { return roughly::TDigest<double>({.compression = centroids / 2}); };
  compare("tdigest/insert/" + values.name + "/compression 100",
          inserting(subject("roughly", values, make_smaller, mean_rank_error(values))),
          peer_sides(values, [](const auto& digest) { return inserting(digest); }), on_long_streams);

  const auto any_quantile = [random = Random(0)](const auto& digest) mutable {
    return digest.quantile(random.uniform());
  };
  compare_digests("quantile", values,
                  [=](const auto& digest) { return reading(digest, 1'000, any_quantile); });
  compare_digests("merge", values, [](const auto& digest) { return merging(digest, 100); });
  compare_short_inserts("tdigest", our_digest(value_stream(Distribution::log_normal, length / 4)));
  compare_serialization("tdigest", our_digest(values));
}

}  // namespace bench
