// Piecewise constant functions. They keep their input's dtype.
#include "kernels/elementwise/dispatch.h"

namespace wasmgrad {
namespace {

Vec round_downward(Vec x) { return __builtin_wasm_floor_f32x4(x); }
Vec round_upward(Vec x) { return __builtin_wasm_ceil_f32x4(x); }
Vec round_half_to_even(Vec x) { return __builtin_wasm_nearest_f32x4(x); }

template <auto kFunction>
Tensor rounding(const Call& call) {
  const Tensor& x = call.input(0);
  return x.dtype() == DType::kFloat32 ? map(kMapped<kFunction>, {&x}) : x;
}

// tfjs defines the sign of NaN as 0.
Vec sign(Vec x) { return to_float((x < 0) - (x > 0)); }
IVec int_sign(IVec x) { return (x < 0) - (x > 0); }

Vec step_lanes(Vec x, Vec alpha) { return select(x <= 0, alpha, select(x > 0, Vec(1), x)); }

Tensor step(const Call& call) {
  const Tensor& x = call.input(0);
  const std::array inputs = {x, scalar_attribute(call, "alpha", 0)};
  return converted(map_as(DType::kFloat32, kMapped<step_lanes>, inputs), x.dtype());
}

constexpr Kernel kKernels[] = {
    {"Ceil", {{"x", kReal}}, {}, rounding<round_upward>},
    {"Floor", {{"x", kReal}}, {}, rounding<round_downward>},
    {"Round", {{"x", kReal}}, {}, rounding<round_half_to_even>},
    {"Sign", {{"x", kReal}}, {}, kRealKernel<sign, int_sign>},
    {"Step", {{"x", kReal}}, {"alpha"}, step},
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
