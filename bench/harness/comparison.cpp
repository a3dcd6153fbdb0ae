#include "harness/comparison.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/report.hpp"
#include "harness/table.hpp"
#include "harness/trial.hpp"

namespace bench {
namespace {

constexpr double floor_tolerance = 1.1;
constexpr int usual_rounds = 5;
constexpr int slow_rounds = 3;
constexpr std::chrono::milliseconds slow_round{150};

enum class Call : std::uint8_t { one_key, batch, whole };

struct Contender {
  const Side* side;
  Call call;
  Trial trial;
  std::vector<double> samples;
};

std::string with_call(const std::string& name, Call call) {
  if (call == Call::whole) {
    return name;
  }
  return name + (call == Call::batch ? ", batch" : ", one key");
}

std::optional<double> target_of(const Targets& targets, Call call) {
  if (call == Call::whole) {
    return targets.whole;
  }
  return call == Call::batch ? targets.batch : targets.one_key;
}

void enter(const Side& side, std::vector<Contender>& contenders) {
  for (const auto& [call, set_up] :
       {std::pair{Call::one_key, side.one_key}, std::pair{Call::batch, side.batch},
        std::pair{Call::whole, side.whole}}) {
    if (set_up) {
      contenders.push_back({&side, call, set_up(), {}});
    }
  }
}

int rounds_for(std::chrono::steady_clock::duration first_round) {
  if (const char* asked = std::getenv("ROUGHLY_BENCH_ROUNDS")) {
    return std::stoi(asked);
  }
  return first_round > slow_round ? slow_rounds : usual_rounds;
}

// Taking turns spreads a noisy neighbour or a change of clock speed over all sides alike.
void race(std::vector<Contender>& contenders) {
  const auto run_round = [&] {
    for (Contender& contender : contenders) {
      contender.samples.push_back(sample(contender.trial));
    }
  };
  const auto start = std::chrono::steady_clock::now();
  run_round();
  const int rounds = rounds_for(std::chrono::steady_clock::now() - start);
  for (int round = 1; round < rounds; ++round) {
    run_round();
  }
}

Timing timing_of(const Contender& contender) {
  const Footprint& footprint = *contender.side->footprint;
  return {with_call(contender.side->name, contender.call), median(contender.samples), footprint.bytes,
          footprint.error};
}

std::optional<Timing> fastest_against(Call ours, std::span<const Contender> peers) {
  std::optional<Timing> fastest;
  for (const Contender& peer : peers) {
    const Timing timing = timing_of(peer);
    const bool same_work = ours != Call::one_key || peer.call == Call::one_key;
    if (same_work && (!fastest || timing.nanoseconds < fastest->nanoseconds)) {
      fastest = timing;
    }
  }
  return fastest;
}

void report_rows(const Comparison& comparison, const Contender& ours, std::span<const Contender> peers,
                 const std::optional<Timing>& floor) {
  Row row{with_call(comparison.name, ours.call), timing_of(ours), fastest_against(ours.call, peers),
          target_of(comparison.targets, ours.call)};
  if (floor && ours.call == Call::batch) {
    row.at_floor = row.ours.nanoseconds <= floor_tolerance * floor->nanoseconds;
    report(row);
    report(Row{row.name + ", against the floor", row.ours, floor, std::nullopt});
  } else {
    report(row);
  }
}

void run(const Comparison& comparison, benchmark::State& state) {
  std::vector<Contender> contenders;
  enter(comparison.ours, contenders);
  const std::size_t our_calls = contenders.size();
  for (const Side& peer : comparison.peers) {
    enter(peer, contenders);
  }
  const std::size_t peer_calls = contenders.size() - our_calls;
  if (comparison.floor) {
    enter(*comparison.floor, contenders);
  }

  while (state.KeepRunning()) {
    race(contenders);
  }

  const std::span all(contenders);
  const auto floor = fastest_against(Call::batch, all.subspan(our_calls + peer_calls));
  for (const Contender& ours : all.first(our_calls)) {
    report_rows(comparison, ours, all.subspan(our_calls, peer_calls), floor);
  }
  for (const Contender& contender : all) {
    state.counters[with_call(contender.side->name, contender.call)] = median(contender.samples);
  }
}

// The body is dropped once it has run, and with it the inputs and tables that no later row needs.
void register_once(const std::string& name, std::function<void(benchmark::State&)> body) {
  auto pending = std::make_shared<decltype(body)>(std::move(body));
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns what it registers.
  benchmark::RegisterBenchmark(
      name.c_str(), [pending](benchmark::State& state) { std::exchange(*pending, nullptr)(state); })
      ->Iterations(1)
      ->Repetitions(1)
      ->Unit(benchmark::kMillisecond);
}

}  // namespace

void compare(Comparison comparison) {
  const std::string name = comparison.name;
  register_once(name, [held = std::move(comparison)](benchmark::State& state) { run(held, state); });
}

void tabulate(const std::string& name, std::function<TextTable()> measure) {
  register_once(name, [held = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) {
      report(held());
    }
  });
}

}  // namespace bench
