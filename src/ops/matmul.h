#pragma once

#include "core/tensor.h"
#include "linalg/epilogue.h"

namespace wasmgrad {

// Multiplies the matrices in the last two axes, and broadcasts the axes before them. The result is
// float32 if either operand is, and else int32. Either may be compact.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b);

// The same in float32, with the epilogue applied to the result. With a compact `a`, the
// epilogue must do nothing.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b,
              const Epilogue& epilogue);

// The shape of the result. Throws if the operands do not fit together.
Shape matmul_shape(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b);

}  // namespace wasmgrad
