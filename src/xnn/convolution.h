// XNNPACK's 2-D convolutions. They read the input through a table of pointers, without a copy.
#pragma once

#include "core/tensor.h"
#include "core/window.h"

namespace wasmgrad::xnn {

struct Convolution {
  const Window& window;
  // [height, width, input channels, output channels], or a multiplier of 1 if depthwise.
  const Tensor& filter;
  bool depthwise;
  Buffer* bias;  // One float per output channel, or null.
  float low;
  float high;
};

// Whether XNNPACK has a vector kernel for the window, with tables of a modest size.
bool can_convolve(const Window& window, bool depthwise);

// Neither x nor y is empty. The packed filter is cached once the filter is reused.
void convolve(const Convolution& convolution, const float* x, float* y);

}  // namespace wasmgrad::xnn
