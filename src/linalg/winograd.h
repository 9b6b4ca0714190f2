// 3x3 convolution by Winograd's F(2x2, 3x3), as 16 matrix products. Its constants are 1 and 1/2, so
// its error is of the direct sum's order. But it would turn an infinity into NaN, so where a sum is
// not finite, the caller must sum directly.
#pragma once

#include "core/function_ref.h"
#include "core/tensor.h"
#include "core/window.h"
#include "linalg/epilogue.h"

namespace wasmgrad::winograd {

// While it is disabled, no window suits it.
void set_enabled(bool enabled);

// Whether the window is a plain 3x3 one, with enough work to pay for the transforms.
bool suits(const Window& window, int output_channels);
// The method mixes the taps, and subtracts. So pixels under a tap of zeros would leave rounding
// errors in the output, and a filter of one sign could give a sum of the other.
bool suits_filter(const Tensor& filter);

// The filter is [3, 3, input channels, output channels]. If `mirrored`, as for an input gradient,
// its taps are reversed and its channel axes swapped first. The padding may be negative. It calls
// `redo` for each image with a sum that is not finite.
void convolve(const Window& window, const float* x, const Tensor& filter, bool mirrored,
              const Epilogue& epilogue, float* y, FunctionRef<void(int image)> redo);

// Returns false if a sum is not finite.
bool filter_gradient(const Window& window, const float* x, const Tensor& dy, float* gradient);

}  // namespace wasmgrad::winograd
