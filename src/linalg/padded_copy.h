// A copy of the input that a window covers, with the padding written out as zeros.
#pragma once

#include <array>

#include "core/buffer.h"
#include "core/window.h"

namespace wasmgrad {

// Batch, depth, height and width. The batch is an axis with one tap.
using WindowAxes = std::array<WindowAxis, 4>;

struct PaddedCopy {
  // Each channel of x is repeated `multiplier` times.
  PaddedCopy(const WindowAxes& window, const float* x, int channels, int multiplier);

  // How many pixels the copy would have. That is never more than the taps of all outputs.
  static double pixels(const WindowAxes& window);

  // The same window over the copy, where it has no padding.
  WindowAxes axes;
  Scratch<float> values;
};

}  // namespace wasmgrad
