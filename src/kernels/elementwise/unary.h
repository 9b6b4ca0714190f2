// Turns a functor into a unary kernel and its fused gradient kernel.
#pragma once

#include "core/convert.h"
#include "core/kernel.h"
#include "core/map.h"

namespace wasmgrad {

// Applies the function to all of a call's inputs, as float32.
Tensor map_as_float(const MapFunction& function, const Call& call);

template <auto kFunction, int kCycles>
Tensor float_kernel(const Call& call) {
  return map_as_float(kMapped<kFunction, kCycles>, call);
}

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
