#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// Converts among float32, int32 and bool, and shares the buffer if there is nothing to do. To int32
// it truncates and saturates, with NaN as 0; to bool it tests for non-zero. Throws on other dtypes.
Tensor converted(const Tensor& x, DType dtype);

inline Tensor as_float(const Tensor& x) { return converted(x, DType::kFloat32); }

}  // namespace wasmgrad
