// Extends a linear function of real tensors to complex ones.
#pragma once

#include "core/function_ref.h"
#include "core/tensor.h"

namespace wasmgrad {

// Returns linear(re) + i linear(im) for a complex64 x, and linear(x) for any other.
Tensor by_parts(const Tensor& x, FunctionRef<Tensor(const Tensor&)> linear);

}  // namespace wasmgrad
