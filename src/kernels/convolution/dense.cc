#include "kernels/convolution/dense.h"

#include "core/copy.h"
#include "kernels/convolution/mirrored.h"
#include "linalg/col2im.h"
#include "linalg/gemm.h"
#include "linalg/im2col.h"
#include "linalg/winograd.h"
#include "xnn/convolution.h"

namespace wasmgrad::dense {
namespace {

// XNNPACK computes 5 to 7 output channels in one pass, where our tiles take two. It pays for each
// tap of each tile and packs the filter slowly, so it needs enough inputs and pixels to gain by
// that.
constexpr int kMinXnnpackInputs = 32;
constexpr int kMinXnnpackPixels = 400;

bool prefers_xnnpack(const Window& window, int outputs, const Epilogue& epilogue) {
  return outputs > kLanes && outputs < 2 * kLanes && window.channels >= kMinXnnpackInputs &&
         window.output_shape(1).product() >= kMinXnnpackPixels && window.height.dilation == 1 &&
         window.width.dilation == 1 && xnn::can_convolve(window, epilogue);
}

// Convolves window.batch images, from `first_image` on, by the GEMM. `y` is the whole output.
void convolve_directly(const Window& window, int first_image, const Tensor& x, const Tensor& filter,
                       const Epilogue& epilogue, float* y) {
  const int outputs = filter.dim(-1);
  const int pixels_per_image = window.depth.output * window.height.output * window.width.output;
  const int all_pixels = x.dim(0) * pixels_per_image;
  const auto multiply = [&](Range pixels, const Matrix& band) {
    const int offset = (first_image * pixels_per_image + pixels.begin) * outputs;
    gemm({.rows = pixels.size(),
          .columns = outputs,
          .depth = filter.size() / outputs,
          .a = band,
          .b = {filter.data(), outputs},
          .c = y + offset,
          .epilogue = epilogue.from(offset, 0),
          .weights = pixels.size() == all_pixels ? filter.buffer() : nullptr});
  };
  if (is_pointwise(window)) return multiply({0, all_pixels}, {x.data(), window.channels});
  Im2col{.window = window, .x = x, .first_image = first_image}.for_each_band(multiply);
}

Window one_image_of(Window window) {
  window.batch = 1;
  return window;
}

}  // namespace

Tensor convolve(const Window& window, const Tensor& x, const Tensor& filter,
                const Epilogue& epilogue, Buffer* bias) {
  const int outputs = filter.dim(-1);
  Tensor y = Tensor::uninitialized(DType::kFloat32, window.output_shape(outputs));
  if (winograd::suits(window, outputs) && winograd::suits_filter(filter)) {
    winograd::convolve(window, x.data(), filter, false, epilogue, y.mutable_data(), [&](int image) {
      convolve_directly(one_image_of(window), image, x, filter, epilogue, y.mutable_data());
    });
  } else if (prefers_xnnpack(window, outputs, epilogue)) {
    xnn::convolve(
        {.window = window, .filter = filter, .bias = bias, .rectifier = epilogue.rectifier},
        x.data(), y.mutable_data());
  } else {
    convolve_directly(window, 0, x, filter, epilogue, y.mutable_data());
  }
  return y;
}

Tensor input_gradient(const Window& window, const Tensor& dy, const Tensor& filter) {
  const int inputs = window.channels;
  const int outputs = dy.dim(-1);
  Tensor dx = Tensor::uninitialized(DType::kFloat32, window.input_shape());
  if (is_pointwise(window)) {
    gemm({.rows = dy.size() / outputs,
          .columns = inputs,
          .depth = outputs,
          .a = {dy.data(), outputs},
          .b = {filter.data(), outputs, true},
          .c = dx.mutable_data(),
          .weights = filter.buffer()});
    return dx;
  }
  // Computes part.batch images, from `first_image` on.
  const auto by_col2im = [&](const Window& part, int first_image) {
    const int image_size = dx.size() / window.batch;
    float* target = dx.mutable_data() + first_image * image_size;
    std::fill_n(target, part.batch * image_size, 0);
    add_input_gradient(part, dy.data() + first_image * (dy.size() / window.batch), filter, target);
  };
  const std::optional<Window> mirror = mirrored(window, outputs);
  if (mirror && winograd::suits(*mirror, inputs) && winograd::suits_filter(filter)) {
    winograd::convolve(*mirror, dy.data(), filter, true, {}, dx.mutable_data(),
                       [&](int image) { by_col2im(one_image_of(window), image); });
  } else {
    by_col2im(window, 0);
  }
  return dx;
}

Tensor filter_gradient(const Window& window, const Tensor& x, const Tensor& dy,
                       const Shape& filter) {
  const int outputs = dy.dim(-1);
  Tensor gradient = Tensor::uninitialized(DType::kFloat32, filter);
  if (winograd::suits(window, outputs) &&
      winograd::filter_gradient(window, x.data(), dy, gradient.mutable_data())) {
    return gradient;
  }
  const auto multiply = [&](Range pixels, const Matrix& band, float* term) {
    gemm({.rows = gradient.size() / outputs,
          .columns = outputs,
          .depth = pixels.size(),
          .a = band.transpose(),
          .b = {dy.data() + pixels.begin * outputs, outputs},
          .c = term});
  };
  if (is_pointwise(window)) {
    multiply({0, dy.size() / outputs}, {x.data(), window.channels}, gradient.mutable_data());
  } else {
    Im2col{.window = window, .x = x}.sum_over_bands(gradient.mutable_data(), gradient.size(),
                                                    multiply);
  }
  return gradient;
}

}  // namespace wasmgrad::dense
