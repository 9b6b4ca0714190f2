// Convolution in which each output channel reads one input channel, and its two adjoints.
// Tensors are float32, channels-last and not empty.
#pragma once

#include "core/tensor.h"
#include "core/window.h"
#include "linalg/epilogue.h"

namespace wasmgrad::depthwise {

// It has the signature of dense::convolve, but no use for the bias's buffer.
Tensor convolve(const Window& window, const Tensor& x, const Tensor& filter,
                const Epilogue& epilogue, Buffer* bias);
Tensor input_gradient(const Window& window, const Tensor& dy, const Tensor& filter);
Tensor filter_gradient(const Window& window, const Tensor& x, const Tensor& dy,
                       const Shape& filter);

}  // namespace wasmgrad::depthwise
