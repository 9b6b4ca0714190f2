#include "kernels/bias_activation.h"

#include "core/copy.h"
#include "ops/cast.h"
#include "ops/defaults.h"
#include "ops/elementwise.h"

namespace wasmgrad {
namespace {

// Every fused kernel declares its inputs in this order.
constexpr size_t kBiasInput = 2;
constexpr size_t kSlopeInput = 3;
constexpr size_t kAddendInput = 4;

// A list of values follows the channels, wherever their axis is.
Tensor operand(const Call& call, size_t index, const Shape& output, bool channels_first) {
  if (index >= call.inputs().size() || !call.inputs()[index]) return {};
  Tensor x = as_float(call.inputs()[index]);
  if (channels_first && x.rank() == 1) x = x.reshaped({x.size(), 1, 1});
  // tfjs merges a product's batch axes into one, but leaves those of the bias.
  const int merged = x.rank() - output.size() + 1;
  if (merged > 1) x = x.reshaped(Shape{x.shape().product(0, merged)} + x.shape().slice(merged));
  require_broadcast(x.shape(), output);
  return x;
}

// Makes x a list with one value per channel, if it varies along no other axis.
bool spread_over_channels(Tensor& x, const Shape& output, bool channels_first) {
  const int axis = channels_first ? -3 : -1;
  const int channels = output[output.size() + axis];
  if (checked_size(output) == 0) return false;
  if (x.size() == 1)
    x = broadcast_to(x.reshaped({1}), {channels});
  else if (x.rank() < -axis || x.size() != channels || x.dim(axis) != channels)
    return false;
  return true;
}

}  // namespace

BiasActivation::BiasActivation(const Call& call, const Shape& output, bool channels_first,
                               bool has_product)
    : bias_(operand(call, kBiasInput, output, channels_first)),
      activation_(fused_activation(call.attribute("activation"))) {
  if (kAddendInput < call.inputs().size() && call.inputs()[kAddendInput]) {
    const Tensor& addend = call.inputs()[kAddendInput];
    require(addend.size() == checked_size(output),
            "the addend {} must have as many elements as the output {}", addend.shape(), output);
    addend_ = as_float(addend).reshaped(output);
  }
  if (call.attribute("activation").equals("prelu")) {
    slope_ = operand(call, kSlopeInput, output, channels_first);
    require(static_cast<bool>(slope_), "the activation prelu needs preluActivationWeights");
  } else if (activation_.rectifier == Rectifier::kPrelu) {
    slope_ = Tensor::scalar(
        static_cast<float>(call.attribute("leakyreluAlpha").number_or(kDefaultLeakyReluAlpha)));
  }

  if (!has_product) return;
  if (bias_) {
    if (!spread_over_channels(bias_, output, channels_first)) return;
    epilogue_.bias = bias_.data();
  }
  if (addend_) {
    if (channels_first) return;
    epilogue_.addend = addend_.data();
  }
  if (slope_) {
    if (!spread_over_channels(slope_, output, channels_first)) return;
    epilogue_.slope = slope_.data();
  }
  epilogue_.rectifier = activation_.rectifier;
}

Tensor BiasActivation::finish(Tensor y) const {
  if (bias_ && epilogue_.bias == nullptr) y = apply<functor::Add>(y, bias_);
  if (addend_ && epilogue_.addend == nullptr) y = apply<functor::Add>(y, addend_);
  if (activation_.kernel == nullptr || epilogue_.rectifier != Rectifier::kNone) return y;
  return slope_ ? map(activation_.function, {&y, &slope_}) : map(activation_.function, {&y});
}

}  // namespace wasmgrad
