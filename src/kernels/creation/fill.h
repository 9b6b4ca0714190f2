#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// The number as a scalar of the dtype. To int32 it truncates and saturates, with NaN as 0, and to
// bool it tests for non-zero. For strings it gives the empty string.
Tensor scalar_of(DType dtype, double value);

}  // namespace wasmgrad
