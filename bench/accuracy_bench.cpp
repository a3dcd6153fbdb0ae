// The accuracy that TDigest and TopK have at the settings that they are timed with.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <numeric>
#include <roughly/tdigest.hpp>
#include <roughly/top_k.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "baselines/misra_gries.hpp"
#include "harness/budget.hpp"
#include "harness/calls.hpp"
#include "harness/compare.hpp"
#include "harness/errors.hpp"
#include "harness/input.hpp"
#include "harness/keys.hpp"
#include "harness/subject.hpp"
#include "harness/table.hpp"
#include "harness/values.hpp"
#include "peers/tdigests.hpp"

namespace bench {
namespace {

constexpr std::size_t centroids = 200;
constexpr std::uint64_t streams = 5;

struct DigestCase {
  Distribution distribution;
  std::size_t length = 2'000'000;
  std::size_t parts = 1;
};

/// In parts per million, at each of the checked quantiles.
using RankErrors = std::array<double, checked_quantiles.size()>;
using ErrorsByDigest = std::map<std::string, RankErrors>;

double sum(const RankErrors& errors) { return std::accumulate(errors.begin(), errors.end(), 0.0); }

template <class Make>
auto summarise(std::span<const double> values, std::size_t part_count, Make make) {
  auto parts = split_among(part_count, make, values);
  auto whole = std::move(parts.front());
  if (part_count > 1) {
    merge_all(whole, std::span(std::as_const(parts)).subspan(1));
    settle(whole);
  }
  return whole;
}

ErrorsByDigest mean_errors(const DigestCase& test) {
  ErrorsByDigest errors;
  for (std::uint64_t seed = 0; seed < streams; ++seed) {
    const Input<double> input = value_stream(test.distribution, test.length, seed);
    const auto measure = [&](const char* name, auto make) {
      const auto digest = summarise(input.window(), test.parts, make);
      for (std::size_t index = 0; index < checked_quantiles.size(); ++index) {
        const double quantile = checked_quantiles.at(index);
        errors[name].at(index) +=
            1e6 * rank_error(input.window(), quantile, digest.quantile(quantile)) / streams;
      }
    };
    measure("roughly", [] { return roughly::TDigest<double>({.compression = centroids}); });
    peer::for_each_tdigest(centroids, measure);
  }
  return errors;
}

bool has_the_best_tail(const ErrorsByDigest& errors) {
  const RankErrors& ours = errors.at("roughly");
  return std::ranges::all_of(errors, [&](const auto& digest) {
    for (std::size_t index = 0; index < ours.size(); ++index) {
      if (checked_quantiles.at(index) >= 0.99 && ours.at(index) > digest.second.at(index)) {
        return false;
      }
    }
    return true;
  });
}

/// The cells of the target and of its verdict.
std::array<std::string, 2> judge(const DigestCase& test, const ErrorsByDigest& errors) {
  if (!errors.contains("folly")) {
    return {};
  }
  const double ours = sum(errors.at("roughly"));
  const double folly = sum(errors.at("folly"));
  if (test.distribution == Distribution::log_normal && test.parts == 1) {
    return {"half of folly's sum; best from 0.99 up",
            verdict(ours <= folly / 2 && has_the_best_tail(errors))};
  }
  return {"folly's sum", verdict(ours <= folly)};
}

TextTable digest_accuracy() {
  TextTable table{"TDigest: mean rank error in ppm, 200 centroids, 5 streams",
                  {"Values", "Digest", "q 0.5", "0.9", "0.99", "0.999", "0.9999", "Sum", "Target", "Met"}};
  for (const DigestCase& test : {DigestCase{Distribution::log_normal, 10'000'000},
                                 DigestCase{Distribution::sorted}, DigestCase{Distribution::reversed},
                                 DigestCase{Distribution::bimodal}, DigestCase{Distribution::drifting},
                                 DigestCase{.distribution = Distribution::log_normal, .parts = 1'000}}) {
    const ErrorsByDigest errors = mean_errors(test);
    const std::string values = name_of(test.distribution) + " " + short_count(test.length) +
                               (test.parts > 1 ? ", " + short_count(test.parts) + " merged parts" : "");
    for (const auto& [digest, by_quantile] : errors) {
      std::vector row{values, digest};
      std::ranges::transform(by_quantile, std::back_inserter(row), figure);
      const auto [target, met] = digest == "roughly" ? judge(test, errors) : std::array<std::string, 2>{};
      row.insert(row.end(), {figure(sum(by_quantile)), target, met});
      table.rows.push_back(row);
    }
  }
  return table;
}

TextTable top_k_recall() {
  using Key = std::uint64_t;
  constexpr std::size_t k = 100;
  constexpr std::size_t bytes = std::size_t{18} * 1'024;
  constexpr double least_found = 95;
  const auto ours_with = [](std::size_t capacity) {
    return roughly::TopK<Key>({.k = k, .capacity = capacity});
  };
  const auto theirs_with = [](std::size_t capacity) { return baseline::MisraGries<Key>(k, capacity); };
  // A shorter stream fills the tables just as well, and the table shows the bytes after the long one.
  const auto sizing = key_stream(random_integers, Shape::zipf_0_8);
  const auto make_ours = largest_within(bytes, sizing, k, ours_with);
  const auto make_theirs = largest_within(bytes, sizing, k, theirs_with);

  TextTable table{
      "TopK: how many of the 100 heaviest keys are found in 18 KB, 1e7 draws from 1e6 keys",
      {"Stream", "Found", "Target", "Met", "Capacity", "Bytes", "Baseline found", "Baseline bytes"}};
  for (const Shape shape : {Shape::zipf_0_8, Shape::late_risers, Shape::zipf_1_1}) {
    const auto keys = key_stream(random_integers, shape, 10'000'000);
    const auto found = [missed = missed_share(keys, k)](const auto& sketch) {
      return std::round(k * (1 - missed(sketch)));
    };
    const auto ours = filled_with(make_ours(), keys.window());
    const auto theirs = filled_with(make_theirs(), keys.window());
    const auto whole = [](auto number) { return std::to_string(static_cast<std::size_t>(number)); };
    table.rows.push_back({name_of(shape), whole(found(ours)), whole(least_found),
                          verdict(found(ours) >= least_found && ours.memory_bytes() <= bytes),
                          whole(ours.capacity()), whole(ours.memory_bytes()), whole(found(theirs)),
                          whole(theirs.memory_bytes())});
  }
  return table;
}

}  // namespace

void add_rows() {
  tabulate("accuracy/tdigest", digest_accuracy);
  tabulate("accuracy/top_k", top_k_recall);
}

}  // namespace bench
