// Max and Min, and All and Any, which are the same over bools.
#include <limits>

#include "core/kernel.h"
#include "core/map.h"
#include "kernels/reduction/axes.h"
#include "ops/cast.h"
#include "ops/elementwise.h"
#include "ops/fold.h"
#include "ops/reduce.h"
#include "simd/math.h"
#include "simd/nan.h"

namespace wasmgrad {
namespace {

struct FloatMax {
  static constexpr float kIdentity = -kInfinity;
  static Vec combine(Vec a, Vec b) { return maximum(a, b); }
};

struct FloatMin {
  static constexpr float kIdentity = kInfinity;
  static Vec combine(Vec a, Vec b) { return minimum(a, b); }
};

struct IntMax {
  static constexpr int32_t kIdentity = std::numeric_limits<int32_t>::min();
  static IVec combine(IVec a, IVec b) { return __builtin_elementwise_max(a, b); }
};

struct IntMin {
  static constexpr int32_t kIdentity = std::numeric_limits<int32_t>::max();
  static IVec combine(IVec a, IVec b) { return __builtin_elementwise_min(a, b); }
};

constexpr Reducer kMax = {Fold<FloatMax>::pass, Fold<IntMax>::pass, -kInfinity};
constexpr Reducer kMin = {Fold<FloatMin>::pass, Fold<IntMin>::pass, kInfinity};
constexpr Reducer kAnyTrue = {nullptr, Fold<IntMax>::pass, 0};

Tensor extremum(const Reducer& reducer, const Call& call) {
  const Tensor& x = call.input(0);
  return cast(reduce(reducer, x, plan_reduction(x.shape(), call)), x.dtype());
}

Tensor max(const Call& call) {
  return extremum(call.input(0).dtype() == DType::kBool ? kAnyTrue : kMax, call);
}

Tensor min(const Call& call) { return extremum(kMin, call); }

Vec where_attained(Vec dy, Vec x, Vec y) { return keep(x == y, dy); }

// The elements of a tie share dy evenly.
Tensor extremum_gradient(const Call& call) {
  const Tensor x = as_float(call.input("x"));
  const ReductionPlan plan = plan_reduction(x.shape(), call);
  const Tensor dy = plan.aligned(call.input("dy"), "dy");
  const Tensor y = plan.aligned(call.input("y"), "y");
  const Tensor one = Tensor::scalar(1);
  const Tensor ties = sum(map(kMapped<where_attained>, {&one, &x, &y}), plan);
  const Tensor share = apply<functor::RealDiv>(dy, ties.reshaped(plan.kept_shape()));
  return map(kMapped<where_attained>, {&share, &x, &y});
}

constexpr Kernel kKernels[] = {
    {"All", {{"x", kBool}}, {"axis", "keepDims"}, min},
    {"Any", {{"x", kBool}}, {"axis", "keepDims"}, max},
    {"ExtremumGrad",
     {{"dy", kRealOrBool}, {"x", kRealOrBool}, {"y", kRealOrBool}},
     {"axis"},
     extremum_gradient},
    {"Max", {{"x", kRealOrBool}}, {"reductionIndices", "keepDims"}, max},
    {"Min", {{"x", kRealOrBool}}, {"axis", "keepDims"}, min},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
