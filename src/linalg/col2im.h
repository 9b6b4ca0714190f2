// The input gradient of a dense convolution, by col2im: the product of dy and the filter's
// transpose is the gradient of the im2col matrix, and each of its elements is added to the input
// that it stands for.
#pragma once

#include "core/tensor.h"
#include "core/window.h"

namespace wasmgrad {

// Adds the gradient to dx, in an order that follows from the shapes. The window is the forward one.
void add_input_gradient(const Window& window, const float* dy, const Tensor& filter, float* dx);

}  // namespace wasmgrad
