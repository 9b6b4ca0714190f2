#pragma once

#include <optional>

#include "core/window.h"

namespace wasmgrad {

// With strides of 1, the input's gradient is itself a convolution: of dy, which has these channels,
// with the taps reversed. This is its window. Its padding may be negative.
inline std::optional<Window> mirrored(Window window, int channels) {
  // Far below the limit, so that every coordinate of the new window fits an int too.
  constexpr int kMaxSpan = 1 << 16;
  window.channels = channels;
  for (WindowAxis* axis : {&window.depth, &window.height, &window.width}) {
    if (axis->stride != 1 || axis->span() > kMaxSpan) return std::nullopt;
    std::swap(axis->input, axis->output);
    axis->pad_before = axis->span() - 1 - axis->pad_before;
  }
  return window;
}

}  // namespace wasmgrad
