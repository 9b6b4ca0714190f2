// Building complex numbers and taking them apart.
#include "core/kernel.h"
#include "ops/cast.h"
#include "ops/elementwise.h"

namespace wasmgrad {
namespace {

Tensor complex(const Call& call) {
  require_shape(call.input("imag"), call.input("real").shape(), "imag");
  return apply<functor::FromParts>(as_float(call.input("real")), as_float(call.input("imag")));
}

template <typename Op>
Tensor to_real(const Call& call) {
  return apply<Op>(call.input(0));
}

constexpr Kernel kKernels[] = {
    {"Complex", {{"real", kRealOrBool}, {"imag", kRealOrBool}}, {}, complex, kElementwise},
    {"ComplexAbs", {{"x", kComplex}}, {}, to_real<functor::ComplexAbs>, kElementwise},
    {"Imag", {{"input", kComplex}}, {}, to_real<functor::Imag>, kElementwise},
    {"Real", {{"input", kComplex}}, {}, to_real<functor::Real>, kElementwise},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
