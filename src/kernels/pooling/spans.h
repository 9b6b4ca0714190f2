// Walks the windows of a pooling in spans. A span is a stretch of neighbouring windows in one row
// that all have the same taps inside the input, so inner loops need no bounds checks.
#pragma once

#include "core/function_ref.h"
#include "core/window.h"

namespace wasmgrad {

// The taps of a window that fall inside the input, along one axis.
struct Taps {
  int count;
  int step;  // In elements of the input.
};

// Offsets are in elements. If the windows are all padding, every count of taps is zero.
struct Span {
  int pixels;
  int channels;
  int output;      // Of the first pixel.
  int input;       // Of the first window's first tap inside the input.
  int first_tap;   // The number of that tap, in row-major order.
  int pixel_step;  // From one window to the next.
  Taps planes;
  Taps rows;
  Taps columns;

  int taps() const { return planes.count * rows.count * columns.count; }
};

// How threads share the work. A body that adds into the input's shape needs whole images, since
// the windows of neighbouring rows may overlap.
enum class Split : unsigned char { kRows, kImages };

// The output must not be empty. The body runs under the rules of parallel_for.
void for_each_span(const Window& window, Split split, FunctionRef<void(const Span&)> body);

}  // namespace wasmgrad
