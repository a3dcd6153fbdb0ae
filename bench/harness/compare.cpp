#include "harness/compare.hpp"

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
#include "harness/work.hpp"

namespace bench {
namespace {

constexpr double floor_tolerance = 1.15;
constexpr int usual_rounds = 5;
constexpr int slow_rounds = 3;
constexpr std::chrono::milliseconds slow_round{150};

/// One of the three calls that a side may have.
struct CallKind {
  const char* suffix;
  SetUp Side::* set_up;
  std::optional<double> Targets::* target;
};

constexpr CallKind one_key{", one key", &Side::one_key, &Targets::one_key};
constexpr CallKind batch{", batch", &Side::batch, &Targets::batch};
constexpr CallKind whole{"", &Side::whole, &Targets::whole};

struct Call {
  const Side* side;
  const CallKind* kind;
  Work work;
  std::vector<double> samples = {};

  [[nodiscard]] Timing timing() const {
    return {side->name + kind->suffix, samples, side->footprint->bytes, side->footprint->error};
  }
};

/// Sets up every call of the sides, and returns how many calls there are now.
std::size_t add_calls(std::span<const Side> sides, std::vector<Call>& calls) {
  for (const Side& side : sides) {
    for (const CallKind* kind : {&one_key, &batch, &whole}) {
      if (const SetUp& set_up = side.*kind->set_up) {
        calls.push_back({&side, kind, set_up()});
      }
    }
  }
  return calls.size();
}

int rounds_for(std::chrono::steady_clock::duration first_round) {
  if (const char* asked = std::getenv("ROUGHLY_BENCH_ROUNDS")) {
    return std::stoi(asked);
  }
  return first_round > slow_round ? slow_rounds : usual_rounds;
}

// Taking turns spreads a noisy neighbour or a change of clock speed over all sides alike.
void time_in_turns(std::vector<Call>& calls) {
  const auto run_round = [&] {
    for (Call& call : calls) {
      call.samples.push_back(sample(call.work));
    }
  };
  const auto start = std::chrono::steady_clock::now();
  run_round();
  const int rounds = rounds_for(std::chrono::steady_clock::now() - start);
  for (int round = 1; round < rounds; ++round) {
    run_round();
  }
}

std::optional<Timing> fastest_against(const Call& ours, std::span<const Call> others) {
  std::optional<Timing> fastest;
  for (const Call& other : others) {
    const bool is_fair = ours.kind != &one_key || other.kind == &one_key;
    if (is_fair && (!fastest || median(other.samples) < fastest->nanoseconds())) {
      fastest = other.timing();
    }
  }
  return fastest;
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

void compare(const std::string& name, Side ours, std::vector<Side> peers, Targets targets,
             std::optional<Side> floor) {
  register_once(name, [name, targets, our_side = std::move(ours), their_sides = std::move(peers),
                       limit = std::move(floor)](benchmark::State& state) {
    std::vector<Call> calls;
    const std::size_t first_peer = add_calls({&our_side, 1}, calls);
    const std::size_t first_floor = add_calls(their_sides, calls);
    if (limit) {
      add_calls({&*limit, 1}, calls);
    }
    while (state.KeepRunning()) {
      time_in_turns(calls);
    }

    const std::span<const Call> all(calls);
    for (const Call& call : all.first(first_peer)) {
      const auto peer = fastest_against(call, all.first(first_floor).subspan(first_peer));
      const auto least = fastest_against(call, all.subspan(first_floor));
      const bool is_at_floor = least && median(call.samples) <= floor_tolerance * least->nanoseconds();
      report(Row{name + call.kind->suffix, call.timing(), peer, targets.*call.kind->target, is_at_floor});
      if (least) {
        report(Row{name + call.kind->suffix + ", against the floor", call.timing(), least, std::nullopt});
      }
    }
    for (const Call& call : all) {
      state.counters[call.timing().name] = median(call.samples);
    }
  });
}

void tabulate(const std::string& name, std::function<TextTable()> measure) {
  register_once(name, [held = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) {
      report(held());
    }
  });
}

}  // namespace bench
