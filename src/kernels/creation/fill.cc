// Tensors that hold one value throughout.
#include "ops/fill.h"

#include "core/kernel.h"

namespace wasmgrad {
namespace {

Tensor fill(const Call& call) {
  return filled(call.attribute("dtype").dtype_or(DType::kFloat32), call.attribute("shape").shape(),
                call.attribute("value").number());
}

template <int kValue>
Tensor fill_like(const Call& call) {
  const Tensor& x = call.input(0);
  return filled(x.dtype(), x.shape(), kValue);
}

constexpr Kernel kKernels[] = {
    {"Fill", {}, {"shape", "value", "dtype"}, fill},
    {"OnesLike", {{"x", kNumeric}}, {}, fill_like<1>},
    {"ZerosLike", {{"x", kAny}}, {}, fill_like<0>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
