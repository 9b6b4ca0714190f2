// Turns a functor into a unary kernel and its fused gradient kernel.
#pragma once

#include "kernels/elementwise/dispatch.h"

namespace wasmgrad {

// Op::value(x), with Op::kCycles as its rough cost per block.
template <typename Op>
constexpr Kernel unary(const char* name) {
  return {name, {{"x", kReal}}, {}, float_kernel<Op::value, Op::kCycles>};
}

// Op::gradient(dy, saved), where `saved` names the forward kernel's input "x" or its output "y".
template <typename Op>
constexpr Kernel unary_gradient(const char* name, const char* saved = "x") {
  return {name, {{"dy", kReal}, {saved, kReal}}, {}, float_kernel<Op::gradient, Op::kCycles>};
}

}  // namespace wasmgrad
