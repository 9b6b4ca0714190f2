#pragma once

#include "core/function_ref.h"
#include "core/tensor.h"

namespace wasmgrad {

// Returns means(x), for a function that sums some float32 elements of x and divides by their count.
// A sum can overflow although its mean fits. So any result that is not finite is computed again
// from a scaled-down x. The finite results keep their bits.
Tensor without_overflow(const Tensor& x, FunctionRef<Tensor(const Tensor&)> means);

}  // namespace wasmgrad
