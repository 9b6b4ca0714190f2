// The loop that all solvers of A X = B share, over batches of A and B that broadcast.
#pragma once

#include "core/function_ref.h"
#include "core/tensor.h"
#include "eigen/double_matrix.h"

namespace wasmgrad {

// `prepare` gets the index of a matrix of a, and returns false if that is not finite. `solve` then
// gets the index of each matrix of b that goes with it, and returns X.
Tensor solve_systems(const Tensor& a, const Tensor& b, FunctionRef<bool(int)> prepare,
                     FunctionRef<DoubleMatrix(int)> solve);

}  // namespace wasmgrad
