// Moves the matrices in a tensor's last two axes to and from double precision, one at a time.
#pragma once

#include "core/tensor.h"
#include "eigen/double_matrix.h"

namespace wasmgrad {

// A pivot counts as zero if it is this small beside the terms that cancelled to give it. That is
// far below the precision of float32, and leaves room for the rounding of doubles.
inline constexpr double kPivotTolerance = 0x1p-40;

// The axes before the last two. Throws if x has no matrices, or if they should be square and are
// not.
Shape batch_of(const Tensor& x, const char* name);
Shape batch_of_squares(const Tensor& a);

// How many matrices a kernel must compute for this output: none if it is empty, or in a dry run.
int matrices_to_compute(const Shape& batch, const Tensor& output);

// The result of a matrix that holds NaN or Infinity is all NaN, so outputs start like this.
Tensor all_nan(const Shape& shape);

// The matrix at a flat index of the batch, or its transpose.
DoubleMatrix read_matrix(const Tensor& x, int index, bool transpose = false);
void write_matrix(const DoubleMatrix& matrix, const Tensor& y, int index, bool transpose = false);

enum class Part : unsigned char { kAll, kLower, kUpper };

// Whether the matrix, or one of its triangles with the diagonal, holds no NaN and no Infinity.
bool is_finite(const DoubleMatrix& a, Part part = Part::kAll);

inline constexpr const char* kNoConvergence = "could not be decomposed: the iteration did not end";

// Throws "the matrix at [1,2] of the batch", followed by the fault.
[[noreturn]] void refuse_matrix(const Shape& batch, int index, const char* fault);

}  // namespace wasmgrad
