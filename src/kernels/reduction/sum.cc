// Sums and means, and their adjoints, which broadcast.
#include <algorithm>

#include "core/copy.h"
#include "core/iteration.h"
#include "core/kernel.h"
#include "kernels/reduction/axes.h"
#include "ops/by_parts.h"
#include "ops/cast.h"
#include "ops/mean.h"
#include "ops/reduce.h"

namespace wasmgrad {
namespace {

// The totals take 64 bits, where they neither wrap nor round.
Tensor mean_of_ints(const Tensor& x, const ReductionPlan& plan) {
  Tensor y = Tensor::uninitialized(DType::kFloat32, plan.output_shape());
  const Scratch<int64_t> totals(y.size());
  std::fill_n(totals.data(), y.size(), 0);
  Iteration planes{.extents = x.shape()};
  planes.add_operand(broadcast_strides(plan.kept_shape(), x.shape()));
  planes.collapse();
  const Iteration::Axis columns = planes.remove_last();
  const Iteration::Axis rows = planes.remove_last();
  const int32_t* from = x.data<int32_t>();
  for (Cursor plane(planes, 0); from < x.data<int32_t>() + x.size(); plane.next()) {
    for (int row = 0; row < rows.extent; ++row, from += columns.extent) {
      int64_t* to = totals.data() + plane.offset(0) + row * rows.strides[0];
      if (columns.strides[0] == 0) {
        for (int i = 0; i < columns.extent; ++i) *to += from[i];
      } else {
        for (int i = 0; i < columns.extent; ++i) to[i] += from[i];
      }
    }
  }
#pragma clang loop vectorize(disable) unroll(disable)
  for (int i = 0; i < y.size(); ++i) {
    y.mutable_data()[i] = static_cast<float>(static_cast<double>(totals[i]) / plan.terms());
  }
  return y;
}

Tensor sum_kernel(const Call& call) {
  const ReductionPlan plan = plan_reduction(call.input(0).shape(), call);
  return by_parts(call.input(0), [&](const Tensor& x) { return sum(x, plan); });
}

Tensor mean_of_reals(const Tensor& x, const ReductionPlan& plan) {
  if (x.dtype() != DType::kFloat32 && x.size() > 0) {
    return mean_of_ints(cast(x, DType::kInt32), plan);
  }
  return mean_of_floats(as_float(x), plan);
}

Tensor mean(const Call& call) {
  const ReductionPlan plan = plan_reduction(call.input(0).shape(), call);
  return by_parts(call.input(0), [&](const Tensor& x) { return mean_of_reals(x, plan); });
}

// The attribute `shape` is that of the tensor that was reduced.
template <bool kMean>
Tensor spread(const Call& call) {
  const Shape shape = call.attribute("shape").shape();
  const ReductionPlan plan = plan_reduction(shape, call);
  return by_parts(call.input(0), [&](const Tensor& part) {
    const Tensor dy = plan.aligned(part, "dy");
    return broadcast_to(kMean ? divided_by_terms(dy, plan) : dy, shape);
  });
}

constexpr Kernel kKernels[] = {
    {"Mean", {{"x", kNumeric}}, {"axis", "keepDims"}, mean},
    {"MeanGrad", {{"dy", kNumeric}}, {"axis", "shape"}, spread<true>},
    {"Sum", {{"x", kNumeric}}, {"axis", "keepDims"}, sum_kernel},
    {"SumGrad", {{"dy", kNumeric}}, {"axis", "shape"}, spread<false>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
