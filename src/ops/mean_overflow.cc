#include "ops/mean_overflow.h"

#include "core/map.h"
#include "ops/finite.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// A power of two, so that scaling is exact, and more than the number of terms in any sum.
constexpr float kScale = 0x1p32F;

Vec scaled_down(Vec x) { return x * (1 / kScale); }
Vec finite_or_scaled_up(Vec mean, Vec small) {
  return select(abs(mean) < kInfinity, mean, small * kScale);
}

}  // namespace

Tensor without_overflow(const Tensor& x, FunctionRef<Tensor(const Tensor&)> means) {
  Tensor y = means(x);
  if (has_finite_sum(y)) return y;
  const Tensor small = means(map(kMapped<scaled_down>, {&x}));
  return map(kMapped<finite_or_scaled_up>, {&y, &small});
}

}  // namespace wasmgrad
