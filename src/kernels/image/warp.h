// Samples images at arbitrary points. Besides the interpolated value it gives its derivatives by
// the point's coordinates, and the adjoint of each: gradients of every order are built from these.
#pragma once

#include <span>

#include "core/function_ref.h"
#include "core/kernel.h"
#include "kernels/image/grid.h"

namespace wasmgrad {

// What lies beyond an image's edge, in the order of tfjs's fill modes.
enum class Border : unsigned char { kConstant, kReflect, kWrap, kNearest };

// In pixels. An infinite coordinate lies outside whatever the border is, and NaN gives NaN.
struct Point {
  double y;
  double x;
};

// Whether to differentiate along each axis. A bilinear patch has no higher derivative along one
// axis. Exactly on a pixel, the derivative is the slope towards the next pixel.
struct Derivative {
  bool y = false;
  bool x = false;
};

struct Warp {
  Shape images;
  Shape output;
  Interpolation interpolation;
  Border border;
  Derivative derivative;
  // The image that each item of the output reads, already checked. If null, item i reads image i.
  const int32_t* image_indices;
  // Writes the points that one output row samples, from the given column on. It must not throw.
  FunctionRef<void(int item, int row, int column, std::span<Point>)> locate;
};

// A warp and its adjoint share one plan. The first input is the images for one, and dy for the
// other.
enum class Direction : unsigned char { kForward, kAdjoint };

template <Tensor (*kBody)(const Call&, Direction), Direction kDirection>
Tensor directed(const Call& call) {
  return kBody(call, kDirection);
}

// The shape of the first input, or for the adjoint the attribute imageShape. Checks the rank.
Shape images_shape(const Call& call, Direction direction);

// Reads the attribute `derivative`, which only gradients pass.
Derivative derivative_of(const Call& call);

// `fill` has one value for all channels, or one for each.
Tensor warp_images(const Warp& warp, const Tensor& images, std::span<const double> fill);

// The adjoint of warp_images with a fill of zero. Checks the shape of dy.
Tensor warp_gradient(const Warp& warp, const Tensor& dy);

}  // namespace wasmgrad
