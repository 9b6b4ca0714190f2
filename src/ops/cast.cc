#include "ops/cast.h"

#include "core/error.h"
#include "core/map.h"
#include "ops/elementwise.h"

namespace wasmgrad {
namespace {

Bools float_to_bool(Vec x) { return {x != 0}; }
Bools int_to_bool(IVec x) { return {x != 0}; }
Vec bool_to_float(Bools x) { return keep(x.mask, 1); }
IVec bool_to_int(Bools x) { return -x.mask; }
ComplexVec float_to_complex(Vec x) { return {x, 0}; }

const MapFunction& conversion(DType from, DType to) {
  if (from == DType::kFloat32) return to == DType::kBool ? kMapped<float_to_bool> : kMapped<to_int>;
  if (from == DType::kInt32) return to == DType::kBool ? kMapped<int_to_bool> : kMapped<to_float>;
  return to == DType::kInt32 ? kMapped<bool_to_int> : kMapped<bool_to_float>;
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  const DType from = x.dtype();
  if (from == dtype) return x;
  require(from != DType::kString && dtype != DType::kString, "cannot convert {} to {}", from,
          dtype);
  if (from == DType::kComplex64) return cast(apply<functor::Real>(x), dtype);
  if (dtype != DType::kComplex64) return map(conversion(from, dtype), {&x});
  const Tensor real = as_float(x);
  return map(kMapped<float_to_complex, 16>, {&real});
}

}  // namespace wasmgrad
