#pragma once
// Scales integer counts by a factor, and keeps track of what rounding has cost.

#include <cmath>
#include <cstdint>

#include "roughly/core/arguments.hpp"
#include "roughly/core/bits.hpp"

namespace roughly::detail {

/// The most that rounding down has taken from any one count, in 65,536ths. Upper bounds add it back.
struct RoundingLoss {
  static constexpr int fraction_bits = 16;
  std::uint64_t scaled = 0;

  [[nodiscard]] std::uint64_t whole() const {
    return divide_rounding_up(scaled, std::uint64_t{1} << fraction_bits);
  }
  void add(RoundingLoss other) { scaled = saturating_add(scaled, other.scaled); }
  bool operator==(const RoundingLoss&) const = default;
};

/// One decay, in fixed point so that every platform gets the same counts. The factor is above 0 and below 1.
class Decay {
 public:
  explicit Decay(double factor)
      : factor_(static_cast<std::uint64_t>(std::ldexp(factor, 64))),
        is_exact_(std::ldexp(static_cast<double>(factor_), -64) == factor) {}

  /// The count times the factor, rounded down. A saturated count has an unknown value, and stays saturated.
  template <class Count>
  Count operator()(Count count) {
    if (count == largest<Count>) {
      return count;
    }
    largest_remainder_ = most(largest_remainder_, count * factor_);
    return narrow<Count>(multiply_high(factor_, count));
  }

  /// The same for a count that is known to be too low if anything.
  [[nodiscard]] std::uint64_t lower_bound(std::uint64_t count) const { return multiply_high(count, factor_); }

  /// The loss after the counts so far were scaled.
  [[nodiscard]] RoundingLoss after(RoundingLoss before) const {
    constexpr std::uint64_t one = std::uint64_t{1} << RoundingLoss::fraction_bits;
    RoundingLoss loss{multiply_high(before.scaled, factor_) + (before.scaled * factor_ == 0 ? 0 : 1)};
    loss.add(
        {divide_rounding_up(largest_remainder_, std::uint64_t{1} << (64 - RoundingLoss::fraction_bits))});
    loss.add(
        {is_exact_ ? 0 : one + 1});  // A tiny factor loses its last bits, which costs a count less than 1.
    return loss;
  }

 private:
  std::uint64_t factor_;
  bool is_exact_;
  std::uint64_t largest_remainder_ = 0;
};

/// Checks a factor, and leaves to the state only those that need arithmetic.
template <class State>
void apply_decay(State& state, double factor) {
  if (checked_share("factor", factor) == 0) {
    state.clear();
  } else if (factor < 1) {
    state.decay(Decay(factor));
  }
}

}  // namespace roughly::detail
