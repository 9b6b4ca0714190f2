#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// A tensor that holds one number throughout. To int32 the number is truncated and saturated, with
// NaN as 0, and to bool it is tested for non-zero. A string tensor holds the empty string.
Tensor filled(DType dtype, const Shape& shape, double value);

inline Tensor scalar_of(DType dtype, double value) { return filled(dtype, {}, value); }

// `value` broadcast to the shape, in a buffer of its own, which the caller may write to.
Tensor writable_copy(const Tensor& value, const Shape& shape);

}  // namespace wasmgrad
