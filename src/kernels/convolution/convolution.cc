// The convolution kernels: their checks, data formats and empty cases.
#include "core/copy.h"
#include "core/kernel.h"
#include "kernels/bias_activation.h"
#include "kernels/convolution/dense.h"
#include "kernels/convolution/depthwise.h"
#include "kernels/window_attributes.h"
#include "ops/cast.h"

namespace wasmgrad {
namespace {

struct Family {
  int spatial_rank;
  bool is_depthwise;
  decltype(&dense::convolve) convolve;
  decltype(&dense::input_gradient) input_gradient;
  decltype(&dense::filter_gradient) filter_gradient;
};

constexpr Family kDense2D{2, false, dense::convolve, dense::input_gradient, dense::filter_gradient};
constexpr Family kDense3D{3, false, dense::convolve, dense::input_gradient, dense::filter_gradient};
constexpr Family kDepthwise{2, true, depthwise::convolve, depthwise::input_gradient,
                            depthwise::filter_gradient};

class Convolution {
 public:
  // The input's shape is in the call's data format.
  Convolution(const Call& call, const Family& family, const Shape& input, const Shape& filter)
      : call_(call), family_(family), channels_first_(is_channels_first(call)), filter_(filter) {
    const int rank = family.spatial_rank;
    require(filter.size() == rank + 2, "the filter must have rank {}, but has shape {}", rank + 2,
            filter);
    window_ =
        plan_window(call, channels_first_ ? to_channels_last(input) : input, filter.slice(0, rank));
    require(filter[rank] == window_.channels,
            "the input has {} channels, but the filter {} expects {}", window_.channels, filter,
            filter[rank]);
    output_ = window_.output_shape(family.is_depthwise ? filter.product(rank) : filter.back());
    is_zero_ = checked_size(output_) == 0 || checked_size(input) == 0;
    if (channels_first_) {
      output_.insert(1, output_.back());
      output_.erase(rank + 2);
    }
  }

  Tensor forward(const Tensor& x, const Tensor& filter) const {
    if (is_zero_) {
      return BiasActivation(call_, output_, channels_first_, false)
          .finish(Tensor::zeros(DType::kFloat32, output_));
    }
    if (is_plain(x, filter)) return family_.convolve(window_, x, filter, {}, nullptr);
    const BiasActivation activation(call_, output_, channels_first_);
    return activation.finish(
        in_data_format(family_.convolve(window_, channels_last(x), as_float(filter),
                                        activation.epilogue(), activation.bias_buffer())));
  }

  Tensor input_gradient(const Tensor& given, const Tensor& filter) const {
    const Tensor dy = cropped(given);
    return in_data_format(
        is_zero_ ? Tensor::zeros(DType::kFloat32, window_.input_shape())
                 : family_.input_gradient(window_, channels_last(dy), as_float(filter)));
  }

  Tensor filter_gradient(const Tensor& x, const Tensor& given) const {
    const Tensor dy = cropped(given);
    if (is_zero_) return Tensor::zeros(DType::kFloat32, filter_);
    return family_.filter_gradient(window_, channels_last(x), channels_last(dy), filter_);
  }

 private:
  // Whether there is nothing to convert and no epilogue, which saves a tenth of a tiny call's time.
  bool is_plain(const Tensor& x, const Tensor& filter) const {
    return call_.inputs().size() == 2 && !channels_first_ && x.dtype() == DType::kFloat32 &&
           filter.dtype() == DType::kFloat32;
  }

  // tfjs lets a transposed convolution ask for less than its input covers, and ignores the rest.
  Tensor cropped(const Tensor& dy) const {
    if (dy.shape() == output_) return dy;
    const int channel_axis = channels_first_ ? 1 : output_.size() - 1;
    Shape least = output_;
    for (int axis = 1; axis < std::min(dy.rank(), least.size()); ++axis) {
      if (axis != channel_axis) least[axis] = std::max(least[axis], dy.dim(axis));
    }
    require_shape(dy, least, "dy");
    return extract_box(dy, output_, {0, contiguous_strides(dy.shape())});
  }

  Tensor channels_last(const Tensor& x) const {
    return as_float(channels_first_ ? to_channels_last(x) : x);
  }
  Tensor in_data_format(const Tensor& y) const {
    return channels_first_ ? to_channels_first(y) : y;
  }

  const Call& call_;
  const Family& family_;
  bool channels_first_;
  Shape filter_;
  Window window_{};
  Shape output_;
  bool is_zero_;  // Every sum is empty.
};

template <const Family& kFamily>
Tensor forward(const Call& call) {
  const Tensor& x = call.input("x");
  const Tensor& filter = call.input("filter");
  return Convolution(call, kFamily, x.shape(), filter.shape()).forward(x, filter);
}

template <const Family& kFamily>
Tensor backprop_input(const Call& call) {
  const Tensor& filter = call.input("filter");
  return Convolution(call, kFamily, call.attribute("inputShape").shape(), filter.shape())
      .input_gradient(call.input("dy"), filter);
}

template <const Family& kFamily>
Tensor backprop_filter(const Call& call) {
  const Tensor& x = call.input("x");
  return Convolution(call, kFamily, x.shape(), call.attribute("filterShape").shape())
      .filter_gradient(x, call.input("dy"));
}

// Every kernel takes all the attributes of a window, although tfjs passes some of them fewer.
constexpr Kernel declare(const char* name, const char* first, const char* second,
                         Tensor (*body)(const Call&), const char* shape = nullptr) {
  return {name,
          {{first, kRealOrBool}, {second, kRealOrBool}},
          {"strides", "pad", "dataFormat", "dilations", "dimRoundingMode", shape},
          body};
}

constexpr Kernel fused(const char* name, Tensor (*body)(const Call&)) {
  return {name,
          {{"x", kRealOrBool},
           {"filter", kRealOrBool},
           {"bias", kRealOrBool, Arity::kOptional},
           {"preluActivationWeights", kRealOrBool, Arity::kOptional},
           {"addend", kRealOrBool, Arity::kOptional}},
          {"strides", "pad", "dataFormat", "dilations", "dimRoundingMode", "activation",
           "leakyreluAlpha"},
          body};
}

constexpr Kernel kKernels[] = {
    declare("Conv2D", "x", "filter", forward<kDense2D>),
    declare("Conv2DBackpropInput", "dy", "filter", backprop_input<kDense2D>, "inputShape"),
    declare("Conv2DBackpropFilter", "x", "dy", backprop_filter<kDense2D>, "filterShape"),
    declare("Conv3D", "x", "filter", forward<kDense3D>),
    declare("Conv3DBackpropInputV2", "dy", "filter", backprop_input<kDense3D>, "inputShape"),
    declare("Conv3DBackpropFilterV2", "x", "dy", backprop_filter<kDense3D>, "filterShape"),
    declare("DepthwiseConv2dNative", "x", "filter", forward<kDepthwise>),
    declare("DepthwiseConv2dNativeBackpropInput", "dy", "filter", backprop_input<kDepthwise>,
            "inputShape"),
    declare("DepthwiseConv2dNativeBackpropFilter", "x", "dy", backprop_filter<kDepthwise>,
            "filterShape"),
    fused("FusedConv2D", forward<kDense2D>),
    fused("FusedDepthwiseConv2D", forward<kDepthwise>),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
