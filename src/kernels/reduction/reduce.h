// Reductions that other kernels build on.
#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// Axes may be negative, and in any order; with none, nothing is summed. Bools sum to int32.
Tensor sum(const Tensor& x, const Dims& axes, bool keep_dims);

// The adjoint of broadcasting: sums x over the axes along which `shape` was stretched.
Tensor sum_to(const Tensor& x, const Shape& shape);

}  // namespace wasmgrad
