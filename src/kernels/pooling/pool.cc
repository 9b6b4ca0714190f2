// Max and average pooling in two and three dimensions, and their gradients.
#include <algorithm>

#include "core/kernel.h"
#include "core/parallel.h"
#include "kernels/pooling/reduce.h"
#include "kernels/pooling/winners.h"
#include "kernels/window_attributes.h"
#include "ops/cast.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

Window plan_pooling(const Call& call, const Tensor& x, int spatial_rank) {
  require(!is_channels_first(call), "pooling takes only channels-last data");
  const Attribute& size = call.attribute("filterSize");
  require(size.present(), "the attribute filterSize is missing");
  return plan_window(call, x.shape(), spatial_attribute(size, spatial_rank));
}

// Plans the pooling for a gradient kernel, whose inputs are dy and the pooling's input.
Window plan_gradient(const Call& call, int spatial_rank) {
  const Window window = plan_pooling(call, call.input(1), spatial_rank);
  require_shape(call.input(0), window.output_shape(window.channels), "dy");
  return window;
}

template <int kRank>
Tensor max_pool(const Call& call) {
  const Tensor& x = call.input(0);
  const Window window = plan_pooling(call, x, kRank);
  if (x.dtype() == DType::kFloat32) return window_maxima(window, x);
  return find_winners(window, x).values;
}

Tensors max_pool_with_argmax(const Call& call) {
  const Tensor& x = call.input(0);
  const bool includes_batch = call.attribute("includeBatchInIndex").flag();
  const Winners winners = find_winners(plan_pooling(call, x, 2), x);
  const Tensor& positions = winners.positions;
  if (!includes_batch && positions.size() > 0) {
    const int outputs = positions.shape().product(1);
    for (int image = 1; image < x.dim(0); ++image) {
      const int start = image * x.shape().product(1);
      int32_t* position = positions.mutable_data<int32_t>() + image * outputs;
      for (int i = 0; i < outputs; ++i) position[i] = std::max(position[i] - start, -1);
    }
  }
  return {winners.values, positions};
}

// Whether the windows are the pairs (0, 1), (2, 3) and so on, which leave at most one element over.
bool halves(const WindowAxis& axis) {
  return axis.taps == 2 && axis.stride == 2 && axis.pad_before == 0 && axis.output > 0 &&
         axis.output == axis.input / 2;
}

// For one row of 2x2 windows, gives each dy to the first largest tap, and zero to the other three.
void route_to_maxima(const float* x, const float* dy, float* dx, int pixels, int channels,
                     int row_size) {
  const int offsets[] = {0, channels, row_size, row_size + channels};
  for (; pixels > 0; --pixels, x += 2 * channels, dx += 2 * channels, dy += channels) {
    for (int c = 0; c < channels; c += kLanes) {
      Vec taps[4];
      Vec best = -kInfinity;
      for (int tap = 0; tap < 4; ++tap) {
        taps[tap] = load(x + c + offsets[tap]);
        best = at_least(best, taps[tap]);
      }
      Vec unclaimed = load(dy + c);
      for (Vec& tap : taps) {
        const IVec wins = tap == best;
        tap = keep(wins, unclaimed);
        unclaimed = keep(~wins, unclaimed);
      }
      // In a window of only NaN, the first tap wins.
      taps[0] += unclaimed;
      if (channels - c >= kLanes) {
        for (int tap = 0; tap < 4; ++tap) store(dx + c + offsets[tap], taps[tap]);
      } else {
        for (int tap = 0; tap < 4; ++tap)
          store_first(dx + c + offsets[tap], taps[tap], channels - c);
      }
    }
  }
}

// For the 2x2 pooling of most CNNs. The windows do not overlap, so one pass writes each element
// once.
Tensor halving_max_pool_gradient(const Window& window, const Tensor& x, const Tensor& dy) {
  Tensor dx = Tensor::uninitialized(DType::kFloat32, x.shape());
  const auto& [rank, batch, channels, depth, height, width] = window;
  const int row_size = width.input * channels;
  const int dy_row_size = width.output * channels;
  parallel_for(batch * height.output, row_size, [&](int begin, int end) {
    for (int row = begin; row < end; ++row) {
      const int y = row % height.output;
      const int start = (row / height.output * height.input + 2 * y) * row_size;
      float* top = dx.mutable_data() + start;
      route_to_maxima(x.data() + start, dy.data() + row * dy_row_size, top, width.output, channels,
                      row_size);
      for (int i = 2 * dy_row_size; i < row_size; ++i) top[i] = top[row_size + i] = 0;
      if (2 * y + 3 == height.input) std::fill_n(top + 2 * row_size, row_size, 0.0F);
    }
  });
  return dx;
}

template <int kRank>
Tensor max_pool_gradient(const Call& call) {
  const Window window = plan_gradient(call, kRank);
  const Tensor dy = as_float(call.input(0));
  const Tensor& x = call.input(1);
  if (kRank == 2 && x.dtype() == DType::kFloat32 && dy.size() > 0 && halves(window.height) &&
      halves(window.width)) {
    return halving_max_pool_gradient(window, x, dy);
  }
  return add_to_winners(find_winners(window, x), dy, x.shape());
}

// The adjoint of max_pool_gradient: here dy has the input's shape.
template <int kRank>
Tensor max_pool_second_gradient(const Call& call) {
  const Tensor& x = call.input(1);
  require_shape(call.input(0), x.shape(), "dy");
  return gather_winners(find_winners(plan_pooling(call, x, kRank), x), call.input(0));
}

template <int kRank>
Tensor average_pool(const Call& call) {
  return window_means(plan_pooling(call, call.input(0), kRank), call.input(0));
}

template <int kRank>
Tensor average_pool_gradient(const Call& call) {
  return spread_over_windows(plan_gradient(call, kRank), as_float(call.input(0)));
}

constexpr Kernel pooling(const char* name, Input first, Input second, KernelBody body) {
  return {name,
          {first, second},
          {"filterSize", "strides", "pad", "dimRoundingMode", "dataFormat"},
          body};
}

constexpr Input kInput{"input", kRealOrBool};

constexpr Kernel kKernels[] = {
    pooling("AvgPool", {"x", kFloat}, {}, average_pool<2>),
    pooling("AvgPool3D", {"x", kFloat}, {}, average_pool<3>),
    pooling("AvgPoolGrad", {"dy", kRealOrBool}, kInput, average_pool_gradient<2>),
    pooling("AvgPool3DGrad", {"dy", kRealOrBool}, kInput, average_pool_gradient<3>),
    pooling("MaxPool", {"x", kRealOrBool}, {}, max_pool<2>),
    pooling("MaxPool3D", {"x", kRealOrBool}, {}, max_pool<3>),
    pooling("MaxPoolGrad", {"dy", kRealOrBool}, kInput, max_pool_gradient<2>),
    pooling("MaxPool3DGrad", {"dy", kRealOrBool}, kInput, max_pool_gradient<3>),
    pooling("MaxPoolGradGrad", {"dy", kFloat}, kInput, max_pool_second_gradient<2>),
    pooling("MaxPool3DGradGrad", {"dy", kFloat}, kInput, max_pool_second_gradient<3>),
    {"MaxPoolWithArgmax",
     {{"x", kRealOrBool}},
     {"filterSize", "strides", "pad", "includeBatchInIndex"},
     max_pool_with_argmax},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
