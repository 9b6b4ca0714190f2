// A convolution's input as a matrix with one row per output pixel, and one column per tap and
// channel. The matrix is only ever made in cache-sized pieces.
#pragma once

#include "core/window.h"

namespace wasmgrad {

// Whether that matrix is the input itself.
bool is_pointwise(const Window& window);

// From one output pixel's input to the next. A larger stride leaves at most one pixel inside.
inline int input_step(const Window& window) {
  return std::min(window.width.stride, window.width.input) * window.channels;
}

// Writes the given part, with zeros for padding. It may write three values past each row.
void gather_patches(const Window& window, const float* x, Range pixels, Range columns,
                    float* target, int stride);

// The adjoint: adds the given part to the elements of x that it stands for, in a fixed order.
void scatter_patches(const Window& window, float* x, Range pixels, Range columns,
                     const float* source, int stride);

}  // namespace wasmgrad
