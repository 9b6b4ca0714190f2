// Turns functions of vectors into kernel bodies, which choose among them by the inputs' dtypes.
#pragma once

#include <span>

#include "core/convert.h"
#include "core/kernel.h"
#include "core/map.h"

namespace wasmgrad {

// The forms of one function. A kernel declares no dtype that its forms do not cover.
struct Overloads {
  MapFunction floats;
  MapFunction ints;  // Also for strings, whose indices sort as they do.
  MapFunction complexes;
};

// Applies the function to up to three inputs, converted to the dtype.
Tensor map_as(DType dtype, const MapFunction& function, std::span<const Tensor> inputs);

// Applies the form for the inputs' common dtype. Bools go through the int32 form, and a non-zero
// result is true.
Tensor map_promoted(const Overloads& overloads, std::span<const Tensor> inputs);

// A kernel that reads every input as float32.
template <auto kFunction, int kCycles = 8>
Tensor float_kernel(const Call& call) {
  return map_as(DType::kFloat32, kMapped<kFunction, kCycles>, call.inputs());
}

template <const Overloads& kOverloads>
Tensor overloaded_kernel(const Call& call) {
  return map_promoted(kOverloads, call.inputs());
}

template <auto kFloatForm, auto kIntForm, int kCycles = 8>
inline constexpr Overloads kRealOverloads = {kMapped<kFloatForm, kCycles>,
                                             kMapped<kIntForm, kCycles>};

// A kernel that keeps the dtype of its real inputs.
template <auto kFloatForm, auto kIntForm, int kCycles = 8>
inline constexpr auto kRealKernel =
    overloaded_kernel<kRealOverloads<kFloatForm, kIntForm, kCycles>>;

constexpr Kernel binary(const char* name, KernelBody body, DTypes dtypes = kReal) {
  return {name, {{"a", dtypes}, {"b", dtypes}}, {}, body};
}

// kFunction(dy, a, b) is one input's gradient, before it is summed over the broadcast axes.
template <auto kFunction, int kCycles = 8>
constexpr Kernel binary_gradient(const char* name) {
  return {name, {{"dy", kReal}, {"a", kReal}, {"b", kReal}}, {}, float_kernel<kFunction, kCycles>};
}

// A numeric attribute as a float32 scalar, which broadcasts.
Tensor scalar_attribute(const Call& call, const char* name, double fallback);

}  // namespace wasmgrad
