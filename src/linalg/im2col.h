// A convolution's input as the im2col matrix, which has a row for each output pixel and a column
// for each tap and channel. The matrix is never stored: it is an indexed view of the input, or of a
// copy of a part of it with the padding written out.
#pragma once

#include "core/function_ref.h"
#include "core/tensor.h"
#include "core/window.h"
#include "linalg/matrix.h"

namespace wasmgrad {

// Whether the im2col matrix is the input itself.
bool is_pointwise(const Window& window);

struct Im2col {
  const Window& window;
  const Tensor& x;
  // The window covers window.batch images of x, from this one on.
  int first_image = 0;
  // If not 0, each channel is repeated this many times, and the matrix has a column for each tap
  // alone, at which that tap's channels start.
  int depthwise_multiplier = 0;

  // Visits the matrix in bands of rows, in order. The bands follow from the shapes alone, and are
  // small enough to stay in the cache.
  void for_each_band(FunctionRef<void(Range pixels, const Matrix& band)> visit) const;

  // Sums over the bands the arrays of `size` floats that `compute` writes for each.
  void sum_over_bands(
      float* total, int size,
      FunctionRef<void(Range pixels, const Matrix& band, float* term)> compute) const;
};

}  // namespace wasmgrad
