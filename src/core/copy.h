// The one strided copy. It depends on the element size alone, so it serves every dtype.
#pragma once

#include "core/byte_runs.h"
#include "core/shape.h"
#include "core/tensor.h"

namespace wasmgrad {

// Where the elements of a box lie in a tensor, in elements. Strides may be zero or negative.
struct Placement {
  int offset;
  Dims strides;
};

// Copies a box of the given extents. The caller has checked that it lies inside both tensors, and
// no element of the target is written twice.
void copy_box(const Shape& extents, const Tensor& source, const Placement& from,
              const Tensor& target, const Placement& to);

// The box as a new contiguous tensor.
Tensor extract_box(const Tensor& source, const Shape& extents, const Placement& from);

// Axis i of the result is axis permutation[i] of x. Throws unless it is a permutation.
Tensor transposed(const Tensor& x, const Dims& permutation);

// Throws unless x broadcasts to the shape.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

}  // namespace wasmgrad
