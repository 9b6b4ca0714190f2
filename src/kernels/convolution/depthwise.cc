// A channel multiplier is handled by repeating the input's channels, so the loops need none.
#include "kernels/convolution/depthwise.h"

#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/convolution/mirrored.h"
#include "linalg/depthwise_rows.h"
#include "linalg/partial_sums.h"
#include "linalg/patches.h"
#include "ops/reduce.h"
#include "xnn/convolution.h"

namespace wasmgrad::depthwise {
namespace {

Window with_channels(Window window, int channels) {
  window.channels = channels;
  return window;
}

Tensor repeat_channels(const Tensor& x, int times) {
  return times == 1 ? x : broadcast_to(x.reshaped({x.size(), 1}), {x.size(), times});
}

// Calls visit(tap, x offset, dy offset, count) for the pixels that each tap of a line of the filter
// joins, in one row of x and one of dy.
void for_each_tap(const Window& window, int line, int x_row, int dy_row, const auto& visit) {
  const WindowAxis& width = window.width;
  for (int tap = 0; tap < width.taps; ++tap) {
    const Range outputs = width.outputs_inside(tap);
    if (outputs.size() == 0) continue;
    const int column = width.origin(outputs.begin) + tap * width.dilation;
    visit((line * width.taps + tap) * window.channels,
          (x_row * width.input + column) * window.channels,
          (dy_row * width.output + outputs.begin) * window.channels, outputs.size());
  }
}

void add_row_of_dx(const Window& window, int row, const float* dy, const float* filter, float* dx) {
  const WindowAxis& height = window.height;
  const int channels = window.channels;
  const int step = input_step(window);
  const auto add = [&](int tap, int x_offset, int dy_offset, int count) {
    for (int i = 0; i < count; ++i) {
      const float* from = dy + dy_offset + i * channels;
      float* to = dx + x_offset + i * step;
      for (int c = 0; c < channels; c += kLanes) {
        store_first(to + c, madd(load(from + c), load(filter + tap + c), load(to + c)),
                    channels - c);
      }
    }
  };
  for (int line = 0; line < height.taps; ++line) {
    const int origin = row % height.input + height.pad_before - line * height.dilation;
    if (origin < 0 || origin % height.stride != 0 || origin / height.stride >= height.output) {
      continue;
    }
    for_each_tap(window, line, row, row / height.input * height.output + origin / height.stride,
                 add);
  }
}

// Adds to kVectors vectors of a tap's gradient the products of `count` pixels.
template <int kVectors>
void add_products(const float* x, int x_step, const float* dy, int dy_step, int count, float* total,
                  int lanes) {
  Vec sums[kVectors] = {};
#pragma nounroll
  for (; count > 0; --count, x += x_step, dy += dy_step) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = madd(load(x + v * kLanes), load(dy + v * kLanes), sums[v]);
    }
  }
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    store_first(total + v * kLanes, load(total + v * kLanes) + sums[v], lanes);
  }
}

void add_row_to_filter(const Window& window, int row, const float* x, const float* dy,
                       float* total) {
  const WindowAxis& height = window.height;
  const int channels = window.channels;
  const int step = input_step(window);
  const auto add = [&](int tap, int x_offset, int dy_offset, int count) {
    for (int c = 0; c < channels;) {
      const bool wide = channels - c >= 4 * kLanes;
      (wide ? add_products<4> : add_products<1>)(x + x_offset + c, step, dy + dy_offset + c,
                                                 channels, count, total + tap + c, channels - c);
      c += wide ? 4 * kLanes : kLanes;
    }
  };
  const int output = row % height.output;
  const Range lines = height.taps_inside(output);
  for (int line = lines.begin; line < lines.end; ++line) {
    const int y = height.origin(output) + line * height.dilation;
    for_each_tap(window, line, row / height.output * height.input + y, row, add);
  }
}

}  // namespace

Tensor convolve(const Window& window, const Tensor& x, const Tensor& filter,
                const Epilogue& epilogue, Buffer* bias) {
  const Window wide = with_channels(window, filter.size() / window.taps());
  const Tensor input = repeat_channels(x, wide.channels / window.channels);
  Tensor y = Tensor::uninitialized(DType::kFloat32, wide.output_shape(wide.channels));
  if (!has_depthwise_strips(wide) && epilogue.slope == nullptr && epilogue.addend == nullptr &&
      xnn::can_convolve(wide, true)) {
    xnn::convolve({wide, filter, true, bias, epilogue.low, epilogue.high}, input.data(),
                  y.mutable_data());
  } else {
    depthwise_rows(wide, input.data(), filter.data(), epilogue, y.mutable_data());
  }
  return y;
}

Tensor input_gradient(const Window& window, const Tensor& dy, const Tensor& filter) {
  const Window wide = with_channels(window, dy.dim(-1));
  const auto& [rank, batch, channels, depth, height, width] = wide;
  Tensor dx;
  if (const std::optional<Window> mirror = mirrored(wide, channels)) {
    const int taps = wide.taps();
    const Tensor reversed =
        extract_box(filter, {taps, channels}, {(taps - 1) * channels, {-channels, 1}});
    dx = convolve(*mirror, dy, reversed, {}, nullptr);
  } else {
    dx = Tensor::zeros(DType::kFloat32, wide.input_shape());
    parallel_for(batch * height.input, int64_t{width.output} * filter.size() / 4,
                 [&](int begin, int end) {
                   for (int row = begin; row < end; ++row) {
                     add_row_of_dx(wide, row, dy.data(), filter.data(), dx.mutable_data());
                   }
                 });
  }
  if (channels == window.channels) return dx;
  return sum(dx.reshaped(window.input_shape() + Shape{filter.dim(-1)}), {-1}, false);
}

Tensor filter_gradient(const Window& window, const Tensor& x, const Tensor& dy,
                       const Shape& filter) {
  const Window wide = with_channels(window, dy.dim(-1));
  const Tensor input = repeat_channels(x, filter.back());
  Tensor gradient = Tensor::uninitialized(DType::kFloat32, filter);
  const int64_t rows = int64_t{window.batch} * window.height.output;
  const int slices = PartialSums::slices_for(static_cast<int>(rows / 8));
  const PartialSums sums(gradient.mutable_data(), gradient.size(), slices);
  parallel_for(slices, int64_t{dy.size()} * window.taps() / 4 / slices, [&](int begin, int end) {
    for (int slice = begin; slice < end; ++slice) {
      std::fill_n(sums.slice(slice), gradient.size(), 0);
      for (int64_t row = rows * slice / slices; row < rows * (slice + 1) / slices; ++row) {
        add_row_to_filter(wide, static_cast<int>(row), input.data(), dy.data(), sums.slice(slice));
      }
    }
  });
  sums.add_up();
  return gradient;
}

}  // namespace wasmgrad::depthwise
