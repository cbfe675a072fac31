#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

#include "askwhen/archive.h"

namespace askwhen {

/// The SplitMix64 finalizer: a bijective hash that maps consecutive integers to uncorrelated outputs.
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// A seeded SplitMix64 generator. Unlike the distributions of <random>, the draws are identical with every standard
/// library.
class Random {
 public:
  /// Each `stream_id` selects an independent sequence for the same `seed`, so that, for example, query decisions are
  /// not correlated with the draws that generated the data.
  explicit Random(std::uint64_t seed, std::uint64_t stream_id = 0)
      : state_(mix_bits(mix_bits(seed + state_increment) ^ (stream_id * state_increment))) {}

  std::uint64_t draw_bits() { return mix_bits(state_ += state_increment); }
  /// Returns a uniform draw from [0, 1).
  double draw_uniform() { return static_cast<double>(draw_bits() >> 11) * 0x1p-53; }
  double draw_uniform(double lower_bound, double upper_bound) {
    return lower_bound + (upper_bound - lower_bound) * draw_uniform();
  }
  /// Returns a uniform integer in [0, `size`).
  std::size_t draw_index(std::size_t size) {
    return static_cast<std::size_t>(draw_uniform() * static_cast<double>(size));
  }
  /// Returns a standard normal draw, by the Box-Muller transform.
  double draw_normal() {
    const double radius = std::sqrt(-2 * std::log(1 - draw_uniform()));
    return radius * std::cos(2 * std::numbers::pi * draw_uniform());
  }

  /// Permutes `range` by the Fisher-Yates shuffle.
  template <class Range>
  void shuffle_range(Range& range) {
    for (std::size_t i = range.size(); i > 1; --i) std::swap(range[i - 1], range[draw_index(i)]);
  }

  void archive(Archive& archive) { archive("state", state_); }

 private:
  /// The SplitMix64 increment: 2⁶⁴ divided by the golden ratio.
  static constexpr std::uint64_t state_increment = 0x9e3779b97f4a7c15;
  std::uint64_t state_;
};

}  // namespace askwhen
