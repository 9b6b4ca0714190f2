// What the forward and the backward pass share to turn scores into weights.
#pragma once

#include <limits>

#include "simd/scaled_exp.h"

namespace wasmgrad::attention {

// The start of a running maximum. It is finite, so that a hidden score minus it is not NaN.
inline constexpr float kLowestScore = std::numeric_limits<float>::lowest();

// e^(score - largest), or zero if that is below 2^-64. Such weights are far too small to change a
// sum, and their products would be subnormal, which takes a CPU a hundred times as long.
class Weight {
 public:
  [[gnu::always_inline]] Vec operator()(Vec score, Vec largest) const {
    const Vec difference = score - largest;
    return keep(~(difference < cutoff_), exp_(difference));
  }

 private:
  ScaledExp<0> exp_;
  Vec cutoff_ = constant<-64 * kLn2>();
};

// The factor of a Normalizer.
inline float factor_for(float total) { return total == 0 ? 0 : 1 / total; }

// to = factor * from. The two may be the same.
void scale_row(float* to, const float* from, int count, float factor);

}  // namespace wasmgrad::attention
