// Resamples an image on a grid whose rows and columns are placed independently, as in a resize or
// a crop.
#pragma once

#include <span>

#include "core/attribute.h"
#include "core/tensor.h"

namespace wasmgrad {

enum class Interpolation : unsigned char { kNearest, kBilinear };

// Where a row or column of the output reads: low + weight * (high - low), at these element offsets.
// With a weight of zero they are equal, so that the neighbour's NaN stays out.
struct Tap {
  int low;
  int high;
  float weight;
};

// Clamps the coordinate, which must not be NaN, to an axis of `length` pixels that lie `stride`
// elements apart.
Tap tap_at(double coordinate, int length, int stride, Interpolation interpolation);

struct Grid {
  const Tensor& images;  // float32 or int32, channels last.
  std::span<const Tap> columns;
  Interpolation interpolation;
};

// Writes one output row per tap, `stride` elements apart. Nearest sampling copies the elements;
// bilinear gives float32, and needs scratch for two output rows. It neither throws nor allocates.
void resample_rows(const Grid& grid, int image, std::span<const Tap> rows, float* output,
                   int stride, float* scratch);

// The shape of `count` images like these, with the height and width that an attribute gives.
// Throws if that has elements and the images have no pixels to read.
Shape resampled_shape(const Shape& images, int count, const Attribute& size);

}  // namespace wasmgrad
