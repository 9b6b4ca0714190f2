#include "core/convert.h"

#include "core/error.h"
#include "core/map.h"

namespace wasmgrad {
namespace {

Bools float_to_bool(Vec x) { return {x != 0}; }
Bools int_to_bool(IVec x) { return {x != 0}; }
Vec bool_to_float(Bools x) { return keep(x.mask, 1); }
IVec bool_to_int(Bools x) { return -x.mask; }

const MapFunction& conversion(DType from, DType to) {
  require(((only(from) | only(to)) & ~kReal) == 0, "cannot convert {} to {}", from, to);
  if (from == DType::kFloat32) return to == DType::kBool ? kMapped<float_to_bool> : kMapped<to_int>;
  if (from == DType::kInt32) return to == DType::kBool ? kMapped<int_to_bool> : kMapped<to_float>;
  return to == DType::kInt32 ? kMapped<bool_to_int> : kMapped<bool_to_float>;
}

}  // namespace

Tensor converted(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : map(conversion(x.dtype(), dtype), {&x});
}

}  // namespace wasmgrad
