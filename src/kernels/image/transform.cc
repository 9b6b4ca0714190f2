// Projective transforms and rotations of images, and their adjoints.
#include <array>
#include <cmath>
#include <limits>

#include "core/kernel.h"
#include "kernels/image/warp.h"

namespace wasmgrad {
namespace {

// (x, y) reads (t0 x + t1 y + t2, t3 x + t4 y + t5) / (t6 x + t7 y + 1).
void project(const float* t, double y, int column, std::span<Point> points) {
  const std::array<double, 3> slopes = {t[0], t[3], t[6]};
  const std::array<double, 3> starts = {t[1] * y + t[2], t[4] * y + t[5], t[7] * y + 1};
  constexpr double kFar = std::numeric_limits<double>::infinity();
  double x = column;
  for (Point& point : points) {
    const double divisor = slopes[2] * x + starts[2];
    point = {slopes[1] * x + starts[1], slopes[0] * x + starts[0]};
    if (divisor != 1)
      point = divisor == 0 ? Point{kFar, kFar} : Point{point.y / divisor, point.x / divisor};
    ++x;
  }
}

Tensor transform(const Call& call, Direction direction) {
  const Shape images = images_shape(call, direction);
  const Tensor& transforms = call.input(1);
  const bool shared = transforms.shape() == Shape{1, 8};
  if (!shared) require_shape(transforms, {images[0], 8}, "transforms");
  const Attribute& size = call.attribute("outputShape");
  const auto locate = [&](int item, int row, int column, std::span<Point> points) {
    project(transforms.data() + (shared ? 0 : 8 * item), row, column, points);
  };
  const Warp warp{
      .images = images,
      .output = size.present() ? resampled_shape(images, images[0], size) : images,
      .interpolation = static_cast<Interpolation>(
          call.attribute("interpolation").choice({"nearest", "bilinear"})),
      .border = static_cast<Border>(
          call.attribute("fillMode").choice({"constant", "reflect", "wrap", "nearest"})),
      .derivative = derivative_of(call),
      .locate = locate};
  if (direction == Direction::kAdjoint) return warp_gradient(warp, call.input(0));
  return warp_images(warp, call.input(0), std::array{call.attribute("fillValue").number_or(0)});
}

// A list is a colour. With three values for four channels, the last channel is opaque.
Tensor fill_and_warp(const Warp& warp, const Tensor& images, const Attribute& fill) {
  if (!fill.is_list()) return warp_images(warp, images, std::array{fill.number_or(0)});
  const std::span<const double> colour = fill.numbers();
  const size_t channels = images.dim(3);
  if (colour.size() == 3 && channels == 4) {
    return warp_images(warp, images, std::array{colour[0], colour[1], colour[2], 255.0});
  }
  require(colour.size() >= channels, "fillValue has {} values for {} channels", colour.size(),
          channels);
  return warp_images(warp, images, colour);
}

Tensor rotate(const Call& call, Direction direction) {
  const Tensor& input = call.input(0);
  require_rank(input, 4, direction == Direction::kForward ? "image" : "dy");
  const Attribute& centre = call.attribute("center");
  require(!centre.is_list() || centre.numbers().size() == 2, "center must be one number or two");
  const auto fraction = [&](int i) {
    return centre.is_list() ? centre.numbers()[i] : centre.number_or(0.5);
  };
  const Point pivot{input.dim(1) * fraction(1), input.dim(2) * fraction(0)};
  const double radians = call.attribute("radians").number();
  const double sine = std::sin(radians);
  const double cosine = std::cos(radians);
  const auto locate = [=](int, int row, int column, std::span<Point> points) {
    const double y = row - pivot.y;
    double whole = column;
    for (Point& point : points) {
      const double x = whole++ - pivot.x;
      point = {x * sine + y * cosine + pivot.y, x * cosine - y * sine + pivot.x};
    }
  };
  const Warp warp{.images = input.shape(),
                  .output = input.shape(),
                  .interpolation = Interpolation::kNearest,
                  .border = Border::kConstant,
                  .locate = locate};
  if (direction == Direction::kAdjoint) return warp_gradient(warp, input);
  return fill_and_warp(warp, input, call.attribute("fillValue"));
}

constexpr Kernel kKernels[] = {
    {"RotateWithOffset",
     {{"image", kFloat}},
     {"radians", "center", "fillValue"},
     directed<rotate, Direction::kForward>},
    {"RotateWithOffsetGrad",
     {{"dy", kFloat}},
     {"radians", "center"},
     directed<rotate, Direction::kAdjoint>},
    {"Transform",
     {{"image", kFloat}, {"transforms", kFloat}},
     {"interpolation", "fillMode", "outputShape", "derivative", "fillValue"},
     directed<transform, Direction::kForward>},
    {"TransformGrad",
     {{"dy", kFloat}, {"transforms", kFloat}},
     {"interpolation", "fillMode", "outputShape", "derivative", "imageShape"},
     directed<transform, Direction::kAdjoint>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
