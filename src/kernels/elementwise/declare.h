// Declares the kernels of a functor in one line:
//   differentiable<Acosh>("Acosh", "AcoshGrad")
//   binary<Atan2>("Atan2", {"Atan2GradA", {"a", "b"}}, {"Atan2GradB", {"a", "b"}})
#pragma once

#include "kernels/elementwise/dispatch.h"

namespace wasmgrad {

inline constexpr Input kX = {"x", kRealOrBool};
inline constexpr Input kDy = {"dy", kRealOrBool};

template <typename Op>
inline constexpr DTypes kDTypesOf = HasComplexForm<Op> ? kNumeric : kRealOrBool;

template <typename Op>
constexpr Kernel unary(const char* name, Gradient gradient = {}) {
  return {name, {{"x", kDTypesOf<Op>}}, {}, value_body<Op>, kElementwise, {gradient}};
}

template <typename Op>
constexpr Kernel binary(const char* name, Gradient of_a = {}, Gradient of_b = {}) {
  return {name,         {{"a", kDTypesOf<Op>}, {"b", kDTypesOf<Op>}},
          {},           value_body<Op>,
          kElementwise, {of_a, of_b}};
}

// The kernel of kGradient(dy, saved...), whose inputs after dy have these names.
template <auto kGradient, int kCycles = functor::Cheap::kCycles>
constexpr Kernel gradient_kernel(const char* name, SavedNames saved) {
  return {name,
          {kDy, {saved[0], kRealOrBool}, {saved[1], kRealOrBool}},
          {},
          gradient_body<kGradient, kCycles>,
          kElementwise};
}

// A function of one tensor, and its gradient kernel, which reads Op::kSaves.
template <typename Op>
constexpr KernelWithGradient differentiable(const char* name, const char* gradient_name) {
  return {unary<Op>(name, {gradient_name, {Op::kSaves}}),
          gradient_kernel<Op::gradient, Op::kCycles>(gradient_name, {Op::kSaves})};
}

// For a gradient kernel that multiplies dy by a piecewise constant slope. The gradient of its dy is
// then the same kernel again, and that of its other inputs is zero.
constexpr Kernel with_constant_slope(Kernel kernel) {
  kernel.gradients[0] = {kernel.name, {kernel.inputs[1].name, kernel.inputs[2].name}};
  return kernel;
}

constexpr Kernel with_zero_gradient(Kernel kernel) {
  kernel.traits |= kZeroGradient;
  return kernel;
}

}  // namespace wasmgrad
