#include "ops/fill.h"

#include <array>

#include "core/byte_runs.h"
#include "core/copy.h"

namespace wasmgrad {
namespace {

Pattern pattern_for(DType dtype, double value) {
  if (dtype == DType::kString) return {};
  if (dtype == DType::kBool) {
    const bool truth = value != 0;
    return pattern_of(&truth, sizeof(truth));
  }
  if (dtype == DType::kInt32) {
    const int integer = saturate_to_int(value);
    return pattern_of(&integer, sizeof(integer));
  }
  const std::array<float, 2> parts{static_cast<float>(value), 0};
  return pattern_of(parts.data(), element_bytes(dtype));
}

}  // namespace

Tensor filled(DType dtype, const Shape& shape, double value) {
  Tensor y = Tensor::uninitialized(dtype, shape);
  fill_runs(y.mutable_data<std::byte>(), pattern_for(dtype, value), {y.buffer()->bytes()});
  return y;
}

Tensor writable_copy(const Tensor& value, const Shape& shape) {
  if (value.rank() == 0 && value.element_bytes() == 4 && *value.data<int>() == 0) {
    return Tensor::zeros(value.dtype(), shape);
  }
  Tensor copy = Tensor::uninitialized(value.dtype(), shape);
  copy_box(shape, value, {0, broadcast_strides(value.shape(), shape)}, copy,
           {0, contiguous_strides(shape)});
  return copy;
}

}  // namespace wasmgrad
