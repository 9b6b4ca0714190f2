// Piecewise linear functions. All of them propagate NaN. At a kink, a gradient takes the side that
// tfjs takes.
#include <algorithm>

#include "kernels/elementwise/dispatch.h"
#include "simd/nan.h"

namespace wasmgrad {
namespace {

IVec int_maximum(IVec a, IVec b) { return __builtin_elementwise_max(a, b); }
IVec int_minimum(IVec a, IVec b) { return __builtin_elementwise_min(a, b); }
// With a and b swapped, these serve Minimum too.
Vec maximum_gradient_a(Vec dy, Vec a, Vec b) { return keep(a >= b, dy); }
Vec maximum_gradient_b(Vec dy, Vec a, Vec b) { return keep(a < b, dy); }

Vec magnitude(Vec x) { return abs(x); }
IVec int_magnitude(IVec x) { return __builtin_wasm_abs_i32x4(x); }
Vec magnitude_gradient(Vec dy, Vec x) { return with_nans_of(x, select(x > 0, dy, -dy)); }

Vec relu(Vec x) { return at_least(x, 0); }
IVec int_relu(IVec x) { return int_maximum(x, 0); }
Vec relu_gradient(Vec dy, Vec x) { return with_nans_of(x, keep(x > 0, dy)); }

Vec clip(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }
IVec int_clip(IVec x, IVec low, IVec high) { return int_minimum(int_maximum(x, low), high); }
Vec clip_gradient(Vec dy, Vec x, Vec low, Vec high) { return keep((x >= low) & (x <= high), dy); }

Vec relu6(Vec x) { return clip(x, 0, 6); }
IVec int_relu6(IVec x) { return int_clip(x, 0, 6); }
Vec relu6_gradient(Vec dy, Vec x) { return relu_gradient(keep(x <= 6, dy), x); }

Vec prelu(Vec x, Vec alpha) { return select(x < 0, alpha * x, x); }
Vec prelu_gradient_x(Vec dy, Vec x, Vec alpha) { return select(x > 0, dy, alpha * dy); }
Vec prelu_gradient_alpha(Vec dy, Vec x) { return keep(~(x > 0), dy * x); }

constexpr double kDefaultLeak = 0.2;

Tensor leaky_relu(const Call& call) {
  const std::array inputs = {call.input("x"), scalar_attribute(call, "alpha", kDefaultLeak)};
  return map_as(DType::kFloat32, kMapped<prelu>, inputs);
}

Tensor leaky_relu_gradient(const Call& call) {
  const std::array inputs = {call.input("dy"), call.input("x"),
                             scalar_attribute(call, "alpha", kDefaultLeak)};
  return map_as(DType::kFloat32, kMapped<prelu_gradient_x>, inputs);
}

// An int32 bound is truncated and saturated, without passing through float32.
Tensor bound(double value, DType dtype) {
  if (dtype == DType::kFloat32) return Tensor::scalar(static_cast<float>(value));
  Tensor scalar = Tensor::uninitialized(DType::kInt32, {});
  *scalar.mutable_data<int32_t>() = static_cast<int32_t>(std::clamp(value, -0x1p31, 0x1p31 - 1));
  return scalar;
}

std::pair<Tensor, Tensor> clip_bounds(const Call& call, DType dtype) {
  const double low = call.attribute("clipValueMin").number();
  const double high = call.attribute("clipValueMax").number();
  require(low <= high, "clipValueMin must be at most clipValueMax, but they are {} and {}", low,
          high);
  return {bound(low, dtype), bound(high, dtype)};
}

Tensor clip_by_value(const Call& call) {
  const Tensor& x = call.input("x");
  const auto [low, high] = clip_bounds(call, x.dtype());
  return converted(map_promoted(kRealOverloads<clip, int_clip>, std::array{x, low, high}),
                   x.dtype());
}

Tensor clip_by_value_gradient(const Call& call) {
  const auto [low, high] = clip_bounds(call, DType::kFloat32);
  const Tensor dy = as_float(call.input("dy"));
  const Tensor x = as_float(call.input("x"));
  return map(kMapped<clip_gradient>, {&dy, &x, &low, &high});
}

constexpr Input kX = {"x", kReal};
constexpr Input kDy = {"dy", kReal};
constexpr Input kAlpha = {"alpha", kReal};

constexpr Kernel kKernels[] = {
    {"Abs", {kX}, {}, kRealKernel<magnitude, int_magnitude>},
    {"AbsGrad", {kDy, kX}, {}, float_kernel<magnitude_gradient>},
    {"ClipByValue", {kX}, {"clipValueMin", "clipValueMax"}, clip_by_value},
    {"ClipByValueGrad", {kDy, kX}, {"clipValueMin", "clipValueMax"}, clip_by_value_gradient},
    {"LeakyRelu", {kX}, {"alpha"}, leaky_relu},
    {"LeakyReluGrad", {kDy, kX}, {"alpha"}, leaky_relu_gradient},
    binary("Maximum", kRealKernel<maximum, int_maximum>),
    binary_gradient<maximum_gradient_a>("MaximumGradA"),
    binary_gradient<maximum_gradient_b>("MaximumGradB"),
    binary("Minimum", kRealKernel<minimum, int_minimum>),
    {"Prelu", {kX, kAlpha}, {}, float_kernel<prelu>},
    {"PreluGradAlpha", {kDy, kX}, {}, float_kernel<prelu_gradient_alpha>},
    {"PreluGradX", {kDy, kX, kAlpha}, {}, float_kernel<prelu_gradient_x>},
    {"Relu", {kX}, {}, kRealKernel<relu, int_relu>},
    {"Relu6", {kX}, {}, kRealKernel<relu6, int_relu6>},
    {"Relu6Grad", {kDy, kX}, {}, float_kernel<relu6_gradient>},
    {"ReluGrad", {kDy, kX}, {}, float_kernel<relu_gradient>},
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
