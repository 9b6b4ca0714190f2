// XNNPACK's 2-D pooling of float32.
#pragma once

#include "core/tensor.h"
#include "core/window.h"

namespace wasmgrad::xnn {

enum class Pooling : unsigned char { kMax, kAverage };

// Fills the non-empty y and returns true, unless XNNPACK would refuse the window, give a wrong
// answer, or be slower than the loops in kernels/pooling.
bool try_pooling(Pooling kind, const Window& window, const Tensor& x, const Tensor& y);

}  // namespace wasmgrad::xnn
