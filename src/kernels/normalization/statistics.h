// What the norms share: the statistics that they hand to their gradients, and their parameters.
#pragma once

#include "core/kernel.h"

namespace wasmgrad {

// Of one set of values that are normalised together: y = (x - center - remainder) * inverse.
// The mean has two parts, since one float32 would round away the spread of data with a large mean.
struct Statistics {
  float center;
  float remainder;
  float inverse;  // 1 / sqrt(variance + epsilon)
};

inline constexpr Input kNormX = {"x", kFloat};
inline constexpr Input kNormDy = {"dy", kFloat};
inline constexpr Input kNormScale = {"scale", kFloat, Arity::kOptional};
inline constexpr Input kNormOffset = {"offset", kFloat, Arity::kOptional};
inline constexpr Input kStatistics = {"statistics", kFloat};

// The shape of a tensor that holds the Statistics of `sets` sets.
inline Shape statistics_shape(int sets) { return {sets, 3}; }

// The attribute `epsilon`, which must be finite and not negative.
double epsilon_of(const Call& call);

// The input with this name, which has one value for each channel of x, or else `fallback` for each.
Tensor parameter_of(const Call& call, const char* name, double fallback);

// The length of the last axis of the input x. Throws if it has none.
int channels_of(const Call& call);

// The input `statistics` of a gradient kernel. It checks the shape of dy as well.
const Statistics* saved_statistics(const Call& call, int sets);

}  // namespace wasmgrad
