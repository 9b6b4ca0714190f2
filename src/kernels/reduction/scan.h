// What the gradients of Cumprod and Prod share.
#pragma once

#include "core/tensor.h"
#include "ops/lines.h"

namespace wasmgrad {

// Each weight times the product of the elements of x before it in its line. The gradients of Prod
// and Cumprod both have this form, which divides by nothing and so holds where x has zeros.
Tensor times_earlier_factors(const double* weights, const Tensor& x, const Lines& lines,
                             bool reverse);

}  // namespace wasmgrad
