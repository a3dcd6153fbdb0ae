// Each host sends a digest of its latencies, and a collector merges them. Averaging the hosts' own
// percentiles would hide the slow hosts. The argument is the number of hosts.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <random>
#include <roughly/tdigest.hpp>
#include <vector>

#include "example.hpp"

namespace {

using Digest = roughly::TDigest<double>;

/// In milliseconds. Every 25th host is slow.
std::vector<double> latencies_of(std::uint64_t host) {
  std::mt19937_64 random(host);
  std::lognormal_distribution<double> latency(std::log(host % 25 == 0 ? 200 : 20), 0.5);
  std::vector<double> latencies(10'000);
  std::ranges::generate(latencies, [&] { return latency(random); });
  return latencies;
}

std::vector<std::byte> report_of(std::uint64_t host) {
  Digest digest;
  digest.insert_many(latencies_of(host));
  return roughly::serialize(digest);
}

double true_share_up_to(double limit, std::uint64_t hosts) {
  double shares = 0;
  for (std::uint64_t host = 0; host < hosts; ++host) {
    const std::vector<double> latencies = latencies_of(host);
    const auto count = std::ranges::count_if(latencies, [=](double latency) { return latency <= limit; });
    shares += static_cast<double>(count) / static_cast<double>(latencies.size());
  }
  return shares / static_cast<double>(hosts);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::uint64_t hosts = example::size_argument(argc, argv, 100);

  Digest fleet;
  std::size_t bytes_sent = 0;
  for (std::uint64_t host = 0; host < hosts; ++host) {
    const std::vector<std::byte> report = report_of(host);
    bytes_sent += report.size();
    fleet.merge(roughly::deserialize<Digest>(report));
  }
  std::cout << hosts << " hosts sent " << bytes_sent << " bytes.\n";

  for (const double q : {0.5, 0.95, 0.99}) {
    const double latency = fleet.quantile(q);
    const double share = true_share_up_to(latency, hosts);
    std::cout << 'P' << 100 * q << " is " << latency << " ms, which is truly P" << 100 * share << ".\n";
    example::check(std::abs(share - q) <= 0.001, "that is within 0.1 of the percentile asked for");
  }
} catch (const std::exception& error) {
  return example::fail(error);
}
