#include "ops/by_parts.h"

#include "ops/elementwise.h"

namespace wasmgrad {

Tensor by_parts(const Tensor& x, FunctionRef<Tensor(const Tensor&)> linear) {
  if (x.dtype() != DType::kComplex64) return linear(x);
  const Tensor real = linear(apply<functor::Real>(x));
  const Tensor imag = linear(apply<functor::Imag>(x));
  return apply<functor::FromParts>(real, imag);
}

}  // namespace wasmgrad
