// Building complex numbers and taking them apart.
#include "kernels/complex/complex.h"

#include "core/convert.h"
#include "core/kernel.h"
#include "simd/math.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace {

Complexes from_real(Vec x) { return Complexes::from_parts(x, 0); }
Vec real_part(Complexes z) { return z.real(); }
Vec imaginary_part(Complexes z) { return z.imag(); }

// In double precision, where the squares neither overflow nor vanish.
Vec magnitude(Complexes z) {
  const Vec length =
      in_double([](Wide x, Wide y) -> Wide { return __builtin_wasm_sqrt_f64x2(x * x + y * y); },
                z.real(), z.imag());
  // As in hypot, an infinite part outweighs a NaN.
  return select((abs(z.real()) == kInfinity) | (abs(z.imag()) == kInfinity), Vec(kInfinity),
                length);
}

Tensor complex(const Call& call) {
  require_shape(call.input("imag"), call.input("real").shape(), "imag");
  const Tensor real = as_float(call.input("real"));
  const Tensor imag = as_float(call.input("imag"));
  return map(kMappedComplex<Complexes::from_parts>, {&real, &imag});
}

template <auto kFunction, int kCycles = 12>
Tensor part(const Call& call) {
  return map(kMapped<kFunction, kCycles>, {&call.input(0)});
}

constexpr Kernel kKernels[] = {
    {"Complex", {{"real", kReal}, {"imag", kReal}}, {}, complex},
    {"ComplexAbs", {{"x", kComplex}}, {}, part<magnitude, 64>},
    {"Imag", {{"input", kComplex}}, {}, part<imaginary_part>},
    {"Real", {{"input", kComplex}}, {}, part<real_part>},
};
const Registration registration(kKernels);

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == DType::kComplex64 && dtype != DType::kString) {
    return converted(map(kMapped<real_part>, {&x}), dtype);
  }
  if (dtype == DType::kComplex64 && x.dtype() != DType::kString) {
    const Tensor real = as_float(x);
    return map(kMappedComplex<from_real>, {&real});
  }
  return converted(x, dtype);
}

}  // namespace wasmgrad
