// Crops boxes out of images and resizes them, and the adjoint of that.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/kernel.h"
#include "core/parallel.h"
#include "core/window.h"
#include "kernels/image/grid.h"
#include "kernels/image/warp.h"
#include "ops/cast.h"

namespace wasmgrad {
namespace {

// One axis of a box: `count` samples from one edge to the other, or one in the middle.
struct Side {
  double from;
  double to;
  int count;
  int length;  // Of the image.

  // Where sample i lies, or infinity if that is outside the image. The first and last samples lie
  // exactly on the box's edges.
  double coordinate(int i) const {
    const double steps = count - 1;
    const double fraction = count > 1 ? (from * (steps - i) + to * i) / steps : (from + to) / 2;
    const double at = fraction * (length - 1);
    return at < 0 || at > length - 1 ? std::numeric_limits<double>::infinity() : at;
  }
};

// A box is [top, left, bottom, right], as fractions of the image. Axis 0 is the vertical one.
Side side_of(const Shape& images, const Shape& crops, const Tensor& boxes, int box, int axis) {
  const float* edges = boxes.data() + 4 * box + axis;
  return {edges[0], edges[2], crops[axis + 1], images[axis + 1]};
}

// Writes the taps of the wanted samples. Returns the range of those that lie inside the image.
Range place_taps(const Side& side, Range wanted, int stride, Interpolation interpolation,
                 Tap* taps) {
  Range inside{wanted.end, wanted.end};
  for (int i = wanted.begin; i < wanted.end; ++i) {
    const double coordinate = side.coordinate(i);
    taps[i] = tap_at(coordinate, side.length, stride, interpolation);
    if (std::isfinite(coordinate)) inside = {std::min(inside.begin, i), i + 1};
  }
  return inside;
}

// For finite boxes, the part of a crop that is inside the image can be resampled as a resize is,
// which is quicker than a general warp.
Tensor crop_on_grids(const Warp& warp, const Tensor& images, const Tensor& boxes, float fill) {
  Tensor y = Tensor::uninitialized(DType::kFloat32, warp.output);
  if (y.size() == 0) return y;
  const int height = y.dim(1);
  const int width = y.dim(2);
  const int channels = y.dim(3);
  const int row_size = width * channels;
  const Scratch<Tap> taps((int64_t{height} + width) * thread_count());
  const Scratch<float> scratch(int64_t{2} * row_size * thread_count());
  parallel_for(y.dim(0) * height, row_size, [&](int begin, int end, int thread) {
    Tap* row_taps = taps.data() + thread * (height + width);
    Tap* column_taps = row_taps + height;
    for (int box = begin / height; box * height < end; ++box) {
      const Range wanted{std::max(begin - box * height, 0), std::min(end - box * height, height)};
      const Range rows = place_taps(side_of(warp.images, warp.output, boxes, box, 0), wanted,
                                    warp.images.product(2), warp.interpolation, row_taps);
      const Range columns = place_taps(side_of(warp.images, warp.output, boxes, box, 1), {0, width},
                                       channels, warp.interpolation, column_taps);
      float* crop = y.mutable_data() + box * height * row_size;
      for (int row = wanted.begin; row < wanted.end; ++row) {
        float* line = crop + row * row_size;
        const bool inside = row >= rows.begin && row < rows.end;
        std::fill(line, line + (inside ? columns.begin : columns.end) * channels, fill);
        std::fill(line + columns.end * channels, line + row_size, fill);
      }
      if (rows.size() == 0 || columns.size() == 0) continue;
      const Grid grid{
          images, {column_taps + columns.begin, column_taps + columns.end}, warp.interpolation};
      resample_rows(grid, warp.image_indices[box], {row_taps + rows.begin, row_taps + rows.end},
                    crop + rows.begin * row_size + columns.begin * channels, row_size,
                    scratch.data() + thread * 2 * row_size);
    }
  });
  return y;
}

Tensor crop(const Warp& warp, const Tensor& images, const Tensor& boxes, double fill) {
  const bool finite = std::all_of(boxes.data(), boxes.data() + boxes.size(),
                                  [](float edge) { return std::isfinite(edge); });
  if (!finite || warp.derivative.y || warp.derivative.x) {
    return warp_images(warp, as_float(images), std::array{fill});
  }
  const bool direct =
      warp.interpolation == Interpolation::kBilinear && images.dtype() == DType::kInt32;
  return crop_on_grids(warp, direct ? images : as_float(images), boxes, static_cast<float>(fill));
}

Tensor crop_or_adjoint(const Call& call, Direction direction) {
  const Shape images = images_shape(call, direction);
  const Tensor boxes = as_float(call.input(1));
  const Tensor& indices = call.input(2);
  require_rank(indices, 1, "boxInd");
  require_shape(boxes, {indices.size(), 4}, "boxes");
  for (const int32_t index : std::span(indices.data<int32_t>(), indices.size())) {
    require(index >= 0 && index < images[0], "boxInd {} is out of range for {} images", index,
            images[0]);
  }
  const Shape output = resampled_shape(images, indices.size(), call.attribute("cropSize"));
  const auto locate = [&](int box, int row, int column, std::span<Point> points) {
    const double y = side_of(images, output, boxes, box, 0).coordinate(row);
    const Side across = side_of(images, output, boxes, box, 1);
    for (Point& point : points) point = {y, across.coordinate(column++)};
  };
  const bool nearest = call.attribute("method").choice({"bilinear", "nearest"}) == 1;
  const Warp warp{.images = images,
                  .output = output,
                  .interpolation = nearest ? Interpolation::kNearest : Interpolation::kBilinear,
                  .border = Border::kNearest,
                  .derivative = derivative_of(call),
                  .image_indices = indices.data<int32_t>(),
                  .locate = locate};
  if (direction == Direction::kAdjoint) return warp_gradient(warp, call.input(0));
  return crop(warp, call.input(0), boxes, call.attribute("extrapolationValue").number_or(0));
}

constexpr Kernel kKernels[] = {
    {"CropAndResize",
     {{"image", kRealOrBool}, {"boxes", kRealOrBool}, {"boxInd", kInt}},
     {"cropSize", "method", "derivative", "extrapolationValue"},
     directed<crop_or_adjoint, Direction::kForward>,
     kChecksValues},
    {"CropAndResizeGrad",
     {{"dy", kFloat}, {"boxes", kRealOrBool}, {"boxInd", kInt}},
     {"cropSize", "method", "derivative", "imageShape"},
     directed<crop_or_adjoint, Direction::kAdjoint>,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
