#include "ops/mean_overflow.h"

#include "core/map.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// A power of two, so that scaling is exact, and more than the number of terms in any sum.
constexpr float kScale = 0x1p32F;

Vec scaled_down(Vec x) { return x * (1 / kScale); }
Vec finite_or_scaled_up(Vec mean, Vec small) {
  return select(abs(mean) < kInfinity, mean, small * kScale);
}

// Whether the sum of x is finite, which it is not if any element is not. A false alarm only costs
// time.
bool all_finite(const Tensor& x) {
  const float* values = x.data();
  Vec total = 0;
  int left = x.size();
#pragma clang loop unroll(disable)
  for (; left >= 4 * kLanes; left -= 4 * kLanes, values += 4 * kLanes) {
    total += (load(values) + load(values + kLanes)) +
             (load(values + 2 * kLanes) + load(values + 3 * kLanes));
  }
#pragma clang loop unroll(disable)
  for (; left > 0; left -= kLanes, values += kLanes) total += keep(first_lanes(left), load(values));
  return !any(~(abs(total) < kInfinity));
}

}  // namespace

Tensor without_overflow(const Tensor& x, FunctionRef<Tensor(const Tensor&)> means) {
  Tensor y = means(x);
  if (all_finite(y)) return y;
  const Tensor small = means(map(kMapped<scaled_down>, {&x}));
  return map(kMapped<finite_or_scaled_up>, {&y, &small});
}

}  // namespace wasmgrad
