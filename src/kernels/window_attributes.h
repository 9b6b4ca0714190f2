// Reads the attributes that convolution and pooling share: the data format and the window.
#pragma once

#include "core/kernel.h"
#include "core/window.h"

namespace wasmgrad {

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
