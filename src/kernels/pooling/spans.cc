#include "kernels/pooling/spans.h"

#include <algorithm>
#include <utility>

#include "core/parallel.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Converts a step in pixels to elements. One past the end of the axis is never taken, so it is
// clamped, or it could overflow.
int step_of(const WindowAxis& axis, int pixels, int stride) {
  return std::min(pixels, axis.input) * stride;
}

int first_inside(const WindowAxis& axis, int output, Range taps) {
  return axis.origin(output) + taps.begin * axis.dilation;
}

void walk_rows(const Window& window, int begin, int end, FunctionRef<void(const Span&)> body) {
  const auto& [rank, batch, channels, depth, height, width] = window;
  const int row_size = width.input * channels;
  const int plane_size = height.input * row_size;
  const Range unclipped = width.outputs_unclipped();
  Span span{.channels = channels,
            .planes = {0, step_of(depth, depth.dilation, plane_size)},
            .rows = {0, step_of(height, height.dilation, row_size)},
            .columns = {0, step_of(width, width.dilation, channels)}};

  for (int row = begin; row < end;) {
    const int plane = row / height.output;
    const int image = plane / depth.output;
    const int z = plane % depth.output;
    const Range planes = depth.taps_inside(z);
    for (int y = row % height.output; y < height.output && row < end; ++y, ++row) {
      const Range rows = height.taps_inside(y);
      for (int x = 0; x < width.output; x += span.pixels) {
        const bool whole = x == unclipped.begin && unclipped.size() > 0;
        const Range columns = whole ? Range{0, width.taps} : width.taps_inside(x);
        span.pixels = whole ? unclipped.size() : 1;
        span.output = (row * width.output + x) * channels;
        span.input = span.pixel_step = span.planes.count = span.rows.count = span.columns.count = 0;
        if (planes.size() > 0 && rows.size() > 0 && columns.size() > 0) {
          span.pixel_step = step_of(width, width.stride, channels);
          span.planes.count = planes.size();
          span.rows.count = rows.size();
          span.columns.count = columns.size();
          span.input = (image * depth.input + first_inside(depth, z, planes)) * plane_size +
                       first_inside(height, y, rows) * row_size +
                       first_inside(width, x, columns) * channels;
          span.first_tap = (planes.begin * height.taps + rows.begin) * width.taps + columns.begin;
        }
        body(span);
      }
    }
  }
}

}  // namespace

void for_each_span(const Window& window, Split split, FunctionRef<void(const Span&)> body) {
  // An image that is one pixel wide, such as a time series, lies in memory as one row does.
  if (window.width.input == 1 && window.width.output == 1 && window.width.taps == 1 &&
      window.height.output > 1) {
    Window one_row = window;
    std::swap(one_row.height, one_row.width);
    return for_each_span(one_row, split, body);
  }
  const int image_rows = window.depth.output * window.height.output;
  const int rows_per_item = split == Split::kImages ? image_rows : 1;
  const int vectors = rows_per_item * window.width.output * ceil_div(window.channels, kLanes);
  parallel_for(window.batch * (image_rows / rows_per_item), vectors * (window.taps() + int64_t{2}),
               [&](int begin, int end) {
                 walk_rows(window, begin * rows_per_item, end * rows_per_item, body);
               });
}

}  // namespace wasmgrad
