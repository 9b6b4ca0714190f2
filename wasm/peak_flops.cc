// Lets the benchmark measure the peak FLOPS of a core: multiply-adds with no loads or stores.
#include <emscripten/em_macros.h>

#include "linalg/scheduling.h"
#include "simd/vec.h"

namespace wasmgrad {

// Runs 96 floating-point operations per step.
extern "C" EMSCRIPTEN_KEEPALIVE float multiply_add(int steps, float factor, float term) {
  Vec sums[12];
  for (int i = 0; i < 12; ++i) sums[i] = static_cast<float>(i);
  const Vec a = factor;
  const Vec b = term;
#pragma nounroll
  for (; steps > 0; --steps) {
#pragma unroll
    for (Vec& sum : sums) {
      sum = madd(sum, a, b);
      pin(sum);
    }
  }
  Vec total = 0;
  for (const Vec& sum : sums) total += sum;
  return sum_lanes(total);
}

}  // namespace wasmgrad
