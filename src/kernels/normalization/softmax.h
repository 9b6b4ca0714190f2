#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// Along the last axis of a float32 tensor.
Tensor softmax(const Tensor& logits);

}  // namespace wasmgrad
