#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// Converts among the numeric dtypes, and shares the buffer if there is nothing to do. To int32 it
// truncates and saturates, with NaN as 0. To bool it tests for non-zero. From complex64 it takes
// the real part. Throws on a conversion to or from strings.
Tensor cast(const Tensor& x, DType dtype);

inline Tensor as_float(const Tensor& x) { return cast(x, DType::kFloat32); }

}  // namespace wasmgrad
