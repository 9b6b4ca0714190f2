#include "kernels/convolution/depthwise.h"

#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/convolution/mirrored.h"
#include "linalg/channel_product.h"
#include "linalg/depthwise_strips.h"
#include "linalg/im2col.h"
#include "linalg/scheduling.h"
#include "ops/reduce.h"

namespace wasmgrad::depthwise {
namespace {

// How many times larger than dy an input gradient may be, to be computed as a convolution.
constexpr int kMaxMirroredGrowth = 4;

// dx += dy * weights, for kVectors vectors of channels in each of `count` pixels.
template <int kVectors>
void add_products(float* dx, int dx_step, const float* dy, int dy_step, const float* weights,
                  int count, int lanes) {
  Vec factors[kVectors];
#pragma unroll
  for (int v = 0; v < kVectors; ++v) factors[v] = load(weights + v * kLanes);
#pragma nounroll
  for (; count > 0; --count, dx = opaque(dx + dx_step), dy = opaque(dy + dy_step)) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const Vec sum = madd(load(dy + v * kLanes), factors[v], load(dx + v * kLanes));
      store_first(dx + v * kLanes, sum, kVectors > 1 ? kLanes : lanes);
    }
  }
}

// Adds to one row of dx what every tap of the filter passes to it from dy, for a multiplier of 1.
void add_to_row(const Window& window, int row, const float* dy, const float* filter, float* dx) {
  const auto& [rank, batch, channels, depth, height, width] = window;
  const int dx_step = std::min(width.stride, width.input) * channels;
  for (int line = 0; line < height.taps; ++line) {
    const int origin = row % height.input + height.pad_before - line * height.dilation;
    if (origin < 0 || origin % height.stride != 0 || origin / height.stride >= height.output) {
      continue;
    }
    const int dy_row = row / height.input * height.output + origin / height.stride;
    for (int tap = 0; tap < width.taps; ++tap) {
      const Range outputs = width.outputs_inside(tap);
      if (outputs.size() == 0) continue;
      float* to = dx + (width.origin(outputs.begin) + tap * width.dilation) * channels;
      const float* from = dy + (dy_row * width.output + outputs.begin) * channels;
      const float* weights = filter + (line * width.taps + tap) * channels;
      for (int c = 0; c < channels;) {
        const bool wide = channels - c >= 4 * kLanes;
        (wide ? add_products<4> : add_products<1>)(to + c, dx_step, from + c, channels, weights + c,
                                                   outputs.size(), channels - c);
        c += wide ? 4 * kLanes : kLanes;
      }
    }
  }
}

// Splits the channels by their index within the multiplier, which becomes the first axis.
Tensor multiplier_first(const Tensor& x, int multiplier) {
  return transposed(x.reshaped({x.size() / multiplier, multiplier}), {1, 0});
}

// The input gradient, as a convolution of each channel of dy, and a sum over the multiplier.
Tensor convolve_mirrored(const Window& mirror, const Tensor& dy, const Tensor& filter) {
  const int tap = mirror.channels;
  const Tensor reversed =
      extract_box(filter, {mirror.taps(), tap}, {filter.size() - tap, {-tap, 1}});
  Tensor terms = convolve(mirror, dy, reversed, {}, nullptr);
  const int multiplier = filter.dim(-1);
  if (multiplier == 1) return terms;
  return sum(terms.reshaped(mirror.output_shape(tap / multiplier) + Shape{multiplier}), {-1},
             false);
}

}  // namespace

Tensor convolve(const Window& window, const Tensor& x, const Tensor& filter,
                const Epilogue& epilogue, Buffer* /*bias*/) {
  const int channels = filter.size() / window.taps();
  const int multiplier = channels / window.channels;
  Tensor y = Tensor::uninitialized(DType::kFloat32, window.output_shape(channels));
  if (multiplier == 1 && suits_depthwise_strips(window)) {
    convolve_depthwise_strips(window, x.data(), filter.data(), epilogue, y.mutable_data());
  } else {
    const Im2col im2col{.window = window, .x = x, .depthwise_multiplier = multiplier};
    im2col.for_each_band([&](Range pixels, const Matrix& band) {
      multiply_channels({.rows = pixels.size(),
                         .channels = channels,
                         .depth = window.taps(),
                         .a = band,
                         .b = filter.data(),
                         .c = y.mutable_data() + pixels.begin * channels,
                         .epilogue = epilogue.from(pixels.begin * channels, 0)});
    });
  }
  return y;
}

Tensor input_gradient(const Window& window, const Tensor& dy, const Tensor& filter) {
  const std::optional<Window> mirror = mirrored(window, dy.dim(-1));
  // The mirrored convolution multiplies the padding too, which is most of its work if dy is small.
  if (mirror && window.input_shape().product() / kMaxMirroredGrowth <= dy.size() / filter.dim(-1)) {
    return convolve_mirrored(*mirror, dy, filter);
  }
  const auto& [rank, batch, channels, depth, height, width] = window;
  const int multiplier = filter.dim(-1);
  Tensor dx = Tensor::uninitialized(DType::kFloat32, window.input_shape());
  const Tensor gradients = multiplier_first(dy, multiplier);
  const Tensor filters = multiplier_first(filter, multiplier);
  const int row_size = width.input * channels;
  const int64_t cycles =
      int64_t{width.output} * filter.size() / kLanes / height.stride + row_size / kLanes;
  parallel_for(batch * height.input, cycles, [&](int begin, int end) {
    for (int row = begin; row < end; ++row) {
      float* target = dx.mutable_data() + row * row_size;
      std::fill_n(target, row_size, 0);
      for (int m = 0; m < multiplier; ++m) {
        add_to_row(window, row, gradients.data() + m * gradients.dim(1),
                   filters.data() + m * filters.dim(1), target);
      }
    }
  });
  return dx;
}

Tensor filter_gradient(const Window& window, const Tensor& x, const Tensor& dy,
                       const Shape& filter) {
  const int channels = dy.dim(-1);
  Tensor gradient = Tensor::uninitialized(DType::kFloat32, filter);
  const auto multiply = [&](Range pixels, const Matrix& band, float* term) {
    multiply_channels_in_slices({.rows = window.taps(),
                                 .channels = channels,
                                 .depth = pixels.size(),
                                 .a = band.transpose(),
                                 .b = dy.data() + pixels.begin * channels,
                                 .c = term});
  };
  const Im2col im2col{.window = window, .x = x, .depthwise_multiplier = filter.back()};
  im2col.sum_over_bands(gradient.mutable_data(), gradient.size(), multiply);
  return gradient;
}

}  // namespace wasmgrad::depthwise
