// What the running sums and products share with Prod.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/tensor.h"
#include "kernels/reduction/lines.h"

namespace wasmgrad {

// The running value for elements of type T. Floats run in double precision, so that a long line
// keeps its digits and its range. Integers are read as uint32_t, so that they wrap.
template <typename T>
using Running = std::conditional_t<std::is_same_v<T, float>, double, T>;

// Each weight times the product of the elements of x before it in its line. The gradients of Prod
// and Cumprod both have this form, which divides by nothing and so holds where x has zeros.
Tensor times_earlier_factors(const double* weights, const Tensor& x, const Lines& lines,
                             bool reverse);

}  // namespace wasmgrad
