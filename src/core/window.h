// The one geometry of sliding windows, for convolution, pooling and dilation in 2 or 3 dimensions.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/shape.h"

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
  // The outputs whose taps all fall inside the input. If there are none, `end` may lie before
  // `begin`.
  Range outputs_unclipped() const {
    return {outputs_inside(0).begin, outputs_inside(taps - 1).end};
  }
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

}  // namespace wasmgrad
