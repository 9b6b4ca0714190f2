// Depthwise convolution with the usual filters, 3 or 5 taps wide, where neighbouring outputs share
// their loads. It vectorises over the channels.
#pragma once

#include "core/window.h"
#include "linalg/epilogue.h"

namespace wasmgrad {

bool suits_depthwise_strips(const Window& window);

// Convolves x with a filter of [height, width, channels], for a window that suits. Its padding may
// be negative. It writes only y's elements, and may read a vector past the end of any operand.
void convolve_depthwise_strips(const Window& window, const float* x, const float* filter,
                               const Epilogue& epilogue, float* y);

}  // namespace wasmgrad
