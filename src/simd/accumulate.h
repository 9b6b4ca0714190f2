#pragma once

#include "simd/vec.h"

namespace wasmgrad {

// target += weight * source. The tail is scalar, so that sums into neighbouring short pixels never
// load a vector across two recent stores, which stalls.
inline void add_scaled(float* target, const float* source, float weight, int count) {
  int i = 0;
#pragma clang loop unroll(disable)
  for (; i <= count - kLanes; i += kLanes) {
    store(target + i, madd(load(source + i), weight, load(target + i)));
  }
#pragma clang loop unroll(disable) vectorize(disable)
  for (; i < count; ++i) target[i] += weight * source[i];
}

}  // namespace wasmgrad
