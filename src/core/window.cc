#include "core/window.h"

namespace wasmgrad {
namespace {

// The steps i in [0, count) for which start + i * step lies in [0, limit).
Range steps_inside(int start, int step, int count, int limit) {
  const int begin = std::min(count, start >= 0 ? 0 : ceil_div(-start, step));
  const int end = start >= limit ? 0 : ceil_div(limit - start, step);
  return {begin, std::clamp(end, begin, count)};
}

}  // namespace

Range WindowAxis::taps_inside(int o) const {
  return steps_inside(origin(o), dilation, taps, input);
}

Range WindowAxis::outputs_inside(int tap) const {
  return steps_inside(tap * dilation - pad_before, stride, output, input);
}

Shape Window::input_shape() const {
  Shape shape{batch, height.input, width.input, channels};
  if (spatial_rank == 3) shape.insert(1, depth.input);
  return shape;
}

Shape Window::output_shape(int output_channels) const {
  Shape shape{batch, height.output, width.output, output_channels};
  if (spatial_rank == 3) shape.insert(1, depth.output);
  return shape;
}

}  // namespace wasmgrad
