#include "kernels/window_attributes.h"

#include <algorithm>
#include <cstdint>

#include "core/copy.h"

namespace wasmgrad {
namespace {

enum class Rounding : unsigned char { kFloor, kCeil, kRound };

struct Padding {
  int64_t before = 0;
  int64_t after = 0;
};

// A list of pairs has one for every axis of the input, in its own data format.
Padding given_padding(const Call& call, int spatial_rank, int axis) {
  const Attribute& pad = call.attribute("pad");
  if (pad.is_text()) return {};
  if (!pad.is_list()) return {pad.integer(), pad.integer()};
  const Dims pairs = pad.integers(2 * (spatial_rank + 2), 0);
  const int pair = axis + (is_channels_first(call) ? 2 : 1);
  return {pairs[2 * pair], pairs[2 * pair + 1]};
}

void place(WindowAxis& axis, Padding padding, bool same, Rounding rounding) {
  const int64_t stride = axis.stride;
  const int64_t span = int64_t{axis.taps - 1} * axis.dilation + 1;
  require(padding.before >= 0 && padding.after >= 0, "pad must not be negative");
  int64_t output = 0;
  if (same) {
    output = ceil_div(axis.input, axis.stride);
    padding.before = std::max<int64_t>(0, (output - 1) * stride + span - axis.input) / 2;
  } else {
    // The output has round(room / stride) + 1 elements.
    const int64_t room = axis.input + padding.before + padding.after - span;
    int64_t twice = 2 * (room + stride);
    if (rounding == Rounding::kCeil) twice += 2 * (stride - 1);
    if (rounding == Rounding::kRound) twice += stride;
    output = std::max<int64_t>(0, twice / (2 * stride));
  }
  const int64_t reach = std::max<int64_t>(output - 1, 0) * stride + span;
  require(std::max(reach, padding.before + axis.input) <= kMaxElements,
          "the window, with its strides, dilations and pad, is above the limit of {} elements",
          kMaxElements);
  axis.output = static_cast<int>(output);
  axis.pad_before = static_cast<int>(padding.before);
}

Dims channels_last_order(int rank) {
  Dims order{0};
  for (int axis = 2; axis < rank; ++axis) order.push_back(axis);
  order.push_back(1);
  return order;
}

}  // namespace

bool is_channels_first(const Call& call) {
  enum : unsigned char { kNHWC, kNDHWC, kNCHW, kNCDHW };
  const int format = call.attribute("dataFormat").choice({"NHWC", "NDHWC", "NCHW", "NCDHW"});
  return format == kNCHW || format == kNCDHW;
}

Shape to_channels_last(const Shape& shape) {
  require(shape.size() >= 2, "the shape {} has no axis of channels", shape);
  Shape moved = shape;
  moved.erase(1);
  moved.push_back(shape[1]);
  return moved;
}

Tensor to_channels_last(const Tensor& x) {
  require(x.rank() >= 2, "the shape {} has no axis of channels", x.shape());
  return transposed(x, channels_last_order(x.rank()));
}

Tensor to_channels_first(const Tensor& x) {
  Dims order{0, x.rank() - 1};
  for (int axis = 1; axis < x.rank() - 1; ++axis) order.push_back(axis);
  return transposed(x, order);
}

Dims spatial_attribute(const Attribute& attribute, int spatial_rank) {
  const Dims values = attribute.integers(spatial_rank, 1);
  for (const int value : values) {
    require(value > 0, "{} must be positive, but is {}", attribute.name(), values);
  }
  return values;
}

Window plan_window(const Call& call, const Shape& input, const Dims& taps) {
  const int rank = taps.size();
  require(input.size() == rank + 2, "the input must have rank {}, but has shape {}", rank + 2,
          input);
  require(checked_size(taps) > 0, "the window {} is empty", taps);
  const Dims strides = spatial_attribute(call.attribute("strides"), rank);
  const Dims dilations = spatial_attribute(call.attribute("dilations"), rank);
  const Attribute& pad = call.attribute("pad");
  const bool same = pad.is_text() && pad.choice({"valid", "same"}) == 1;
  const auto rounding =
      static_cast<Rounding>(call.attribute("dimRoundingMode").choice({"floor", "ceil", "round"}));

  Window window{.spatial_rank = rank, .batch = input[0], .channels = input.back()};
  const std::array axes = {&window.depth, &window.height, &window.width};
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = *axes[3 - rank + i];
    axis = {.input = input[i + 1], .taps = taps[i], .stride = strides[i], .dilation = dilations[i]};
    place(axis, given_padding(call, rank, i), same, pad.is_text() ? Rounding::kFloor : rounding);
  }
  return window;
}

}  // namespace wasmgrad
