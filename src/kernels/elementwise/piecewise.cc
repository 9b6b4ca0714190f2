// The piecewise linear and the piecewise constant functions.
#include "kernels/elementwise/declare.h"
#include "ops/defaults.h"
#include "ops/fill.h"

namespace wasmgrad {
namespace {

using namespace functor;

Tensor leaky_relu(const Call& call) {
  return apply<Prelu>(as_float(call.input("x")),
                      scalar_attribute(call, "alpha", kDefaultLeakyReluAlpha));
}

Tensor leaky_relu_gradient(const Call& call) {
  const std::array inputs = {call.input("dy"), call.input("x"),
                             scalar_attribute(call, "alpha", kDefaultLeakyReluAlpha)};
  return map_as(DType::kFloat32, kMappedGradient<Prelu::gradient_x>, inputs);
}

// An int32 bound does not pass through float32, which would round it.
std::pair<Tensor, Tensor> clip_bounds(const Call& call, DType dtype) {
  const double low = call.attribute("clipValueMin").number();
  const double high = call.attribute("clipValueMax").number();
  require(low <= high, "clipValueMin must be at most clipValueMax, but they are {} and {}", low,
          high);
  return {scalar_of(dtype, low), scalar_of(dtype, high)};
}

Tensor clip(const Call& call) {
  const Tensor& x = call.input("x");
  const auto [low, high] = clip_bounds(call, promote(x.dtype(), DType::kInt32));
  return cast(map_promoted(kOverloads<Clip>, std::array{x, low, high}), x.dtype());
}

Tensor clip_gradient(const Call& call) {
  const auto [low, high] = clip_bounds(call, DType::kFloat32);
  const Tensor dy = as_float(call.input("dy"));
  const Tensor x = as_float(call.input("x"));
  return map(kMappedGradient<Clip::gradient>, {&dy, &x, &low, &high});
}

// Integers and bools are whole already.
template <typename Op>
Tensor rounding(const Call& call) {
  const Tensor& x = call.input(0);
  return x.dtype() == DType::kFloat32 ? apply<Op>(x) : x;
}

Tensor step(const Call& call) {
  const Tensor& x = call.input(0);
  return cast(apply<Step>(as_float(x), scalar_attribute(call, "alpha", 0)), x.dtype());
}

// The gradient kernel calls its second input x, whichever tensor the functor saves.
template <typename Op>
constexpr KernelWithGradient piecewise_linear(const char* name, const char* gradient_name) {
  return {unary<Op>(name, {gradient_name, {Op::kSaves}}),
          with_constant_slope(gradient_kernel<Op::gradient>(gradient_name, {"x"}))};
}

constexpr KernelWithGradient kPairs[] = {
    piecewise_linear<Abs>("Abs", "AbsGrad"),
    piecewise_linear<Relu>("Relu", "ReluGrad"),
    piecewise_linear<Relu6>("Relu6", "Relu6Grad"),
};
const Registration pair_registration(kPairs);

constexpr Kernel kKernels[] = {
    {"ClipByValue",
     {kX},
     {"clipValueMin", "clipValueMax"},
     clip,
     kElementwise,
     {{"ClipByValueGrad", {"x"}}}},
    with_constant_slope({"ClipByValueGrad",
                         {kDy, kX},
                         {"clipValueMin", "clipValueMax"},
                         clip_gradient,
                         kElementwise}),

    {"LeakyRelu", {kX}, {"alpha"}, leaky_relu, kElementwise, {{"LeakyReluGrad", {"x"}}}},
    with_constant_slope({"LeakyReluGrad", {kDy, kX}, {"alpha"}, leaky_relu_gradient, kElementwise}),

    {"Prelu",
     {kX, {"alpha", kRealOrBool}},
     {},
     value_body<Prelu>,
     kElementwise,
     {{"PreluGradX", {"x", "alpha"}}, {"PreluGradAlpha", {"x"}}}},
    gradient_kernel<Prelu::gradient_x>("PreluGradX", {"x", "alpha"}),
    gradient_kernel<Prelu::gradient_alpha>("PreluGradAlpha", {"x"}),

    // A tie goes to a.
    binary<Maximum>("Maximum", {"MaximumGradA", {"a", "b"}}, {"MaximumGradB", {"a", "b"}}),
    binary<Minimum>("Minimum", {"MaximumGradA", {"b", "a"}}, {"MaximumGradB", {"b", "a"}}),
    with_constant_slope(gradient_kernel<Maximum::gradient_a>("MaximumGradA", {"a", "b"})),
    with_constant_slope(gradient_kernel<Maximum::gradient_b>("MaximumGradB", {"a", "b"})),

    with_zero_gradient({"Ceil", {kX}, {}, rounding<Ceil>, kElementwise}),
    with_zero_gradient({"Floor", {kX}, {}, rounding<Floor>, kElementwise}),
    with_zero_gradient({"Round", {kX}, {}, rounding<Round>, kElementwise}),
    with_zero_gradient(unary<Sign>("Sign")),
    with_zero_gradient({"Step", {kX}, {"alpha"}, step, kElementwise}),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
