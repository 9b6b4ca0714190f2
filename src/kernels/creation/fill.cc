// Tensors that hold one value throughout.
#include "kernels/creation/fill.h"

#include "core/copy.h"
#include "core/kernel.h"

namespace wasmgrad {

Tensor scalar_of(DType dtype, double value) {
  Tensor scalar = Tensor::uninitialized(dtype, {});
  switch (dtype) {
    case DType::kComplex64:
      scalar.mutable_data()[1] = 0;
      [[fallthrough]];
    case DType::kFloat32:
      *scalar.mutable_data() = static_cast<float>(value);
      break;
    case DType::kInt32:
      *scalar.mutable_data<int>() = __builtin_wasm_trunc_saturate_s_i32_f64(value);
      break;
    case DType::kBool:
      *scalar.mutable_data<bool>() = value != 0;
      break;
    case DType::kString:
      *scalar.mutable_data<int>() = 0;
      break;
  }
  return scalar;
}

namespace {

Tensor fill(const Call& call) {
  const DType dtype = call.attribute("dtype").dtype_or(DType::kFloat32);
  return broadcast_to(scalar_of(dtype, call.attribute("value").number()),
                      call.attribute("shape").shape());
}

template <int kValue>
Tensor fill_like(const Call& call) {
  const Tensor& x = call.input(0);
  return broadcast_to(scalar_of(x.dtype(), kValue), x.shape());
}

constexpr Kernel kKernels[] = {
    {"Fill", {}, {"shape", "value", "dtype"}, fill},
    {"OnesLike", {{"x", kNumeric}}, {}, fill_like<1>},
    {"ZerosLike", {{"x", kAny}}, {}, fill_like<0>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
