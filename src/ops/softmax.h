// Softmax and its logarithm along one axis. All tensors are float32.
#pragma once

#include "core/tensor.h"

namespace wasmgrad {

Tensor softmax(const Tensor& logits, int axis = -1);
Tensor log_softmax(const Tensor& logits, int axis = -1);

// y is the function's output, and dy has its shape.
Tensor softmax_gradient(const Tensor& dy, const Tensor& y, int axis);
Tensor log_softmax_gradient(const Tensor& dy, const Tensor& y, int axis);

}  // namespace wasmgrad
