// The one geometry of sliding windows, for convolution, pooling and dilation in 2 or 3 dimensions.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/kernel.h"

namespace wasmgrad {

struct Range {
  int begin;
  int end;

  int size() const { return end - begin; }
};

// One spatial axis. Tap t of output o reads the input at origin(o) + t * dilation. All such
// coordinates fit an int.
struct WindowAxis {
  int input = 1;
  int output = 1;
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;

  int origin(int o) const { return o * stride - pad_before; }
  int span() const { return (taps - 1) * dilation + 1; }
  // The padding that the last window reaches into.
  int pad_after() const { return std::max(0, origin(output - 1) + span() - input); }
  // The taps of output o that fall inside the input. It may be empty.
  Range taps_inside(int o) const;
  // The outputs whose given tap falls inside the input. It may be empty.
  Range outputs_inside(int tap) const;
};

// Over channels-last data. A 2-D window has a depth of 1.
struct Window {
  int spatial_rank;
  int batch;
  int channels;  // Of the input.
  WindowAxis depth;
  WindowAxis height;
  WindowAxis width;

  int taps() const { return depth.taps * height.taps * width.taps; }
  Shape input_shape() const;
  Shape output_shape(int output_channels) const;
};

// Whether the attribute dataFormat puts the channels before the spatial axes.
bool is_channels_first(const Call& call);
Shape to_channels_last(const Shape& shape);
Tensor to_channels_last(const Tensor& x);
Tensor to_channels_first(const Tensor& x);

// Plans windows of `taps` (one count per spatial axis) over a channels-last shape, from the
// attributes strides, dilations, pad, dimRoundingMode and dataFormat. Throws on any bad one. A
// window that fits nowhere gives an output of length 0.
Window plan_window(const Call& call, const Shape& input, const Dims& taps);

// An attribute with one positive integer per spatial axis, or one for all. It defaults to 1.
Dims spatial_attribute(const Attribute& attribute, int spatial_rank);

}  // namespace wasmgrad
