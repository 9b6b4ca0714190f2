// XNNPACK's dense 2-D convolution. It reads the input through a table of pointers, without a copy.
#pragma once

#include "core/tensor.h"
#include "core/window.h"
#include "linalg/epilogue.h"

namespace wasmgrad::xnn {

struct Convolution {
  const Window& window;
  // [height, width, input channels, output channels].
  const Tensor& filter;
  Buffer* bias;  // One float per output channel, or null.
  Rectifier rectifier;
};

// Whether XNNPACK has a vector kernel for the window and the epilogue, with tables of a modest
// size.
bool can_convolve(const Window& window, const Epilogue& epilogue);

// Neither x nor y is empty. The packed filter is cached once the filter is reused.
void convolve(const Convolution& convolution, const float* x, float* y);

}  // namespace wasmgrad::xnn
