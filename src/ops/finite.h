// A quick test by which a kernel learns that it needs no slower, more careful method.
#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// Whether the sum of some floats is finite. If it is, so is each of them.
bool has_finite_sum(const float* values, int count);
inline bool has_finite_sum(const Tensor& x) { return has_finite_sum(x.data(), x.size()); }

}  // namespace wasmgrad
