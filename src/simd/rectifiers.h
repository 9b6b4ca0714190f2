// The piecewise linear activations, for elementwise kernels and epilogues alike. NaN propagates.
#pragma once

#include "simd/constant.h"
#include "simd/vec.h"

namespace wasmgrad {

inline Vec relu(Vec x) { return at_least(x, 0); }
inline Vec relu6(Vec x) { return at_most(relu(x), constant<6.0F>()); }
inline Vec prelu(Vec x, Vec slope) { return select(x < 0, slope * x, x); }

}  // namespace wasmgrad
