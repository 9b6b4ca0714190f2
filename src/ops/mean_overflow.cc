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

bool all_finite(const Tensor& x) {
  // Zero times a finite number is zero, and zero times any other is NaN.
  const float* values = x.data();
  const int whole = x.size() / kLanes * kLanes;
  IVec found = is_nan(load(values + whole) * 0) & first_lanes(x.size() - whole);
#pragma clang loop unroll_count(4)
  for (int i = 0; i < whole; i += kLanes) found |= is_nan(load(values + i) * 0);
  return !any(found);
}

}  // namespace

Tensor without_overflow(const Tensor& x, FunctionRef<Tensor(const Tensor&)> means) {
  Tensor y = means(x);
  if (all_finite(y)) return y;
  const Tensor small = means(map(kMapped<scaled_down>, {&x}));
  return map(kMapped<finite_or_scaled_up>, {&y, &small});
}

}  // namespace wasmgrad
