#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// Multiplies the matrices in the last two axes, and broadcasts the axes before them. The result is
// float32 if either operand is, and else int32.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b);

}  // namespace wasmgrad
