// Turns the functors of ops/elementwise.h into kernel bodies, which choose a form by their inputs'
// dtypes.
#pragma once

#include <span>

#include "core/kernel.h"
#include "core/map.h"
#include "ops/cast.h"
#include "ops/elementwise.h"

namespace wasmgrad {

// The forms of one function. A kernel declares no dtype that its forms do not cover.
struct Overloads {
  MapFunction floats;
  MapFunction ints;  // Also for strings, whose indices sort as the strings do.
  MapFunction complexes;
};

template <typename Op>
concept HasIntForm = requires { Op::int_value; };
template <typename Op>
concept HasComplexForm = requires { Op::complex_value; };

template <HasIntForm Op>
inline constexpr Overloads kOverloads = [] {
  Overloads forms{kMapped<Op::value, Op::kCycles>, kMapped<Op::int_value, Op::kCycles>};
  if constexpr (HasComplexForm<Op>) forms.complexes = kMapped<Op::complex_value, 2 * Op::kCycles>;
  return forms;
}();

// Applies the function to up to three inputs, converted to the dtype.
Tensor map_as(DType dtype, const MapFunction& function, std::span<const Tensor> inputs);

// Applies the form for the inputs' common dtype. Bools go through the int32 form, and a non-zero
// result is true.
Tensor map_promoted(const Overloads& overloads, std::span<const Tensor> inputs);

// A functor with an int32 form keeps the inputs' common dtype. Any other reads them as float32.
template <typename Op>
Tensor value_body(const Call& call) {
  if constexpr (HasIntForm<Op>) {
    return map_promoted(kOverloads<Op>, call.inputs());
  } else {
    return map_as(DType::kFloat32, kMapped<Op::value, Op::kCycles>, call.inputs());
  }
}

// A zero dy contributes zero, even where the slope is infinite or undefined. So a branch that
// `where` leaves out, such as the root of a negative number, cannot spoil a gradient with NaN.
template <auto kGradient>
struct MaskedByDy;

template <typename... Saved, Vec (*kGradient)(Vec, Saved...)>
struct MaskedByDy<kGradient> {
  static Vec gradient(Vec dy, Saved... saved) {
    [[clang::always_inline]] return keep(dy != 0, kGradient(dy, saved...));
  }
};

// The MapFunction of one of a functor's gradients. Every elementwise gradient kernel runs one.
template <auto kGradient, int kCycles = functor::Cheap::kCycles>
inline constexpr MapFunction kMappedGradient = kMapped<MaskedByDy<kGradient>::gradient, kCycles>;

template <auto kGradient, int kCycles>
Tensor gradient_body(const Call& call) {
  return map_as(DType::kFloat32, kMappedGradient<kGradient, kCycles>, call.inputs());
}

// A numeric attribute as a float32 scalar, which broadcasts.
Tensor scalar_attribute(const Call& call, const char* name, double fallback);

}  // namespace wasmgrad
