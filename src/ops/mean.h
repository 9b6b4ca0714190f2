// Means along axes.
#pragma once

#include "core/tensor.h"
#include "ops/reduce.h"

namespace wasmgrad {

// Each element of a float32 tensor, over the number of terms in one of the plan's sums.
Tensor divided_by_terms(const Tensor& x, const ReductionPlan& plan);

// It does not overflow if the result fits.
Tensor mean_of_floats(const Tensor& x, const ReductionPlan& plan);

}  // namespace wasmgrad
