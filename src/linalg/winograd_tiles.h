// The transforms of Winograd's F(2x2, 3x3): y = A' [(G g G') * (B' d B)] A gives a 2x2 tile of
// outputs from a 4x4 tile d of inputs and a filter g, with 16 multiplications instead of 36.
//
// Each transform maps a tile to 16 values, one in each of 16 planes, column by column, and works on
// whole vectors of channels: planes must have room for that.
#pragma once

#include "core/buffer.h"
#include "core/function_ref.h"
#include "core/window.h"
#include "linalg/epilogue.h"

namespace wasmgrad::winograd {

inline constexpr int kPlanes = 16;

struct Planes {
  float* data;
  int stride;  // From one plane to the next.

  Planes operator+(int offset) const { return {data + offset, stride}; }
  float* operator[](int plane) const { return data + plane * stride; }
};

// The 2x2 tiles that cover a convolution's output, numbered row by row.
class Tiles {
 public:
  Tiles(const Window& window, int output_channels);

  int count() const { return window_.batch * rows_ * columns_; }

  // Each handles a range of tiles and of channels, with `step` between tiles in a plane.
  // B' d B.
  void transform_input(const float* x, Range tiles, Range channels, Planes to, int step) const;
  // A' m A, through the epilogue. It sets the flag of each image with a sum that is not finite.
  void transform_output(Planes from, int step, Range tiles, Range channels,
                        const Epilogue& epilogue, float* y, bool* not_finite) const;
  // Its adjoint, A dy A'.
  void transform_gradient(const float* dy, Range tiles, Range channels, Planes to, int step) const;

 private:
  // Neighbouring tiles in one row of an image. The coordinates are those of their first output.
  struct TileRow {
    int index;  // Of the first tile, within the range.
    int count;
    int image;
    int row;
    int column;
  };
  void for_each_row(Range tiles, FunctionRef<void(const TileRow&)> visit) const;
  int first_output(const TileRow& tiles) const;

  const Window& window_;
  int output_channels_;
  int rows_;
  int columns_;
  Scratch<float> zeros_;
};

// G g G' for one vector, whose nine taps are `tap_stride` apart.
void transform_filter(const float* filter, int tap_stride, Planes to);
// Its adjoint, for the first `lanes` lanes. False if a sum was not finite.
bool transform_filter_gradient(Planes from, float* filter, int tap_stride, int lanes);

}  // namespace wasmgrad::winograd
