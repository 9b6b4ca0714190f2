#include "ops/mean.h"

#include "core/parallel.h"
#include "ops/mean_overflow.h"
#include "simd/vec.h"

namespace wasmgrad {

Tensor divided_by_terms(const Tensor& x, const ReductionPlan& plan) {
  Tensor y = Tensor::uninitialized(DType::kFloat32, x.shape());
  const auto terms = static_cast<float>(plan.terms());
  const float* from = x.data();
  float* to = y.mutable_data();
  parallel_for(ceil_div(y.size(), kLanes), 3, [=, size = y.size()](int begin, int end) {
#pragma clang loop unroll(disable)
    for (int i = begin * kLanes; i < end * kLanes; i += kLanes) {
      store_first(to + i, load(from + i) / terms, size - i);
    }
  });
  return y;
}

Tensor mean_of_floats(const Tensor& x, const ReductionPlan& plan) {
  return without_overflow(
      x, [&](const Tensor& values) { return divided_by_terms(sum(values, plan), plan); });
}

}  // namespace wasmgrad
