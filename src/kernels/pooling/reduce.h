// Max and average pooling of float32, vectorised over channels.
#pragma once

#include "core/tensor.h"
#include "core/window.h"

namespace wasmgrad {

// Skips NaN, unless a window holds nothing else. One that is all padding gives -infinity.
Tensor window_maxima(const Window& window, const Tensor& x);

// The mean leaves the padding out. A window that is all padding gives 0.
Tensor window_means(const Window& window, const Tensor& x);

// The adjoint of window_means.
Tensor spread_over_windows(const Window& window, const Tensor& dy);

}  // namespace wasmgrad
