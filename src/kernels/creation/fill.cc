// Tensors that hold one value throughout.
#include "kernels/creation/fill.h"

#include <array>

#include "core/kernel.h"
#include "core/runs.h"

namespace wasmgrad {
namespace {

ByteVec pattern_for(DType dtype, double value) {
  if (dtype == DType::kString) return {};
  if (dtype == DType::kBool) return ByteVec(static_cast<uint8_t>(value != 0));
  if (dtype == DType::kInt32) {
    const int integer = __builtin_wasm_trunc_saturate_s_i32_f64(value);
    return pattern_of(&integer, sizeof(integer));
  }
  const std::array<float, 2> parts{static_cast<float>(value), 0};
  return pattern_of(parts.data(), element_bytes(dtype));
}

Tensor filled(DType dtype, const Shape& shape, double value) {
  Tensor y = Tensor::uninitialized(dtype, shape);
  fill_runs(y.mutable_data<std::byte>(), pattern_for(dtype, value), {y.buffer()->bytes()});
  return y;
}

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

Tensor scalar_of(DType dtype, double value) { return filled(dtype, {}, value); }

}  // namespace wasmgrad
