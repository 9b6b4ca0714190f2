#include "kernels/attention/weights.h"

namespace wasmgrad::attention {

void scale_row(float* to, const float* from, int count, float factor) {
  int i = 0;
#pragma clang loop unroll(disable)
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const Vec low = load(from + i);
    const Vec high = load(from + i + kLanes);
    store(to + i, low * factor);
    store(to + i + kLanes, high * factor);
  }
#pragma clang loop unroll(disable) vectorize(disable)
  for (; i < count; ++i) to[i] = from[i] * factor;
}

}  // namespace wasmgrad::attention
