// Microkernels of depthwise convolution, which vectorise over the channels.
#pragma once

#include "core/window.h"
#include "linalg/epilogue.h"

namespace wasmgrad {

// Whether neighbouring outputs can share their loads, which is the fast case.
bool has_depthwise_strips(const Window& window);

// Convolves x with a filter of [height, width, channels], for any 2-D window. Its padding may be
// negative. It writes only y's elements, and may read a vector past the end of any operand.
void depthwise_rows(const Window& window, const float* x, const float* filter,
                    const Epilogue& epilogue, float* y);

}  // namespace wasmgrad
