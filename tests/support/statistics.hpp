// Judges samples against theory. Tolerances follow from the sampling error, and from nothing else.
#pragma once

#include <cmath>

namespace support {

/// Chance takes a normal variable further than this many deviations once in 150,000 times.
inline constexpr double tolerance = 4.5;

/// By how many deviations a count lies above its Poisson mean, or below if negative: the signed root of the
/// deviance, which is close to normal also for small means. For a binomial count it errs towards 0.
inline double deviations(double count, double mean) {
  const double deviance = 2 * ((count > 0 ? count * std::log(count / mean) : 0) - count + mean);
  return std::copysign(std::sqrt(std::abs(deviance)), count - mean);
}

/// Errors of independent trials.
class Errors {
 public:
  void add(double error) {
    ++count_;
    sum_ += error;
    squares_ += error * error;
    fourth_powers_ += error * error * error * error;
  }

  [[nodiscard]] double bias() const { return sum_ / count_; }
  [[nodiscard]] double mean_square() const { return squares_ / count_; }

  /// How far chance may take each of the two from its true value.
  [[nodiscard]] double bias_margin() const { return tolerance * std::sqrt(mean_square() / count_); }
  [[nodiscard]] double mean_square_margin() const {
    return tolerance *
           std::sqrt(std::abs((fourth_powers_ / count_) - (mean_square() * mean_square())) / count_);
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double fourth_powers_ = 0;
};

}  // namespace support
