#include "kernels/image/warp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "simd/add_scaled.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

constexpr int kOutside = -1;
constexpr int kStretch = 64;
constexpr int kCyclesPerPoint = 30;

// A coordinate after the border has acted on it, and its slope by the one before.
struct Folded {
  double coordinate;
  float slope;
};

Folded fold(double coordinate, double length, Border border) {
  float slope = 1;
  if (coordinate >= 0 && coordinate <= length - 1) return {coordinate, slope};
  if (border == Border::kReflect) {
    coordinate -= 2 * length * std::floor(coordinate / (2 * length));
    if (coordinate >= length) {
      coordinate = 2 * length - 1 - coordinate;
      slope = -1;
    }
  } else if (border == Border::kWrap && length > 1) {
    // As in TensorFlow, laps are counted in spans of length - 1, and then taken off in lengths.
    coordinate -= length * (std::trunc(coordinate / (length - 1)) - (coordinate < 0 ? 1 : 0));
  }
  const double clamped = std::clamp(coordinate, 0.0, length - 1);
  return {clamped, clamped == coordinate ? slope : 0};
}

// One axis of a sample: base * low + weight * (high - low). The base is 0 for a derivative.
struct Pair {
  int low = kOutside;
  int high = kOutside;
  float weight = 0;

  bool outside() const { return (low & high) == kOutside; }
};

struct Axis {
  int length;
  int stride;
  bool derivative;

  float base() const { return derivative ? 0 : 1; }
};

[[gnu::always_inline]] inline Pair pair_at(double coordinate, Axis axis, Border border,
                                           bool nearest) {
  float slope = 1;
  if (border != Border::kConstant) {
    if (!std::isfinite(coordinate)) return {};
    const Folded folded = fold(coordinate, axis.length, border);
    coordinate = folded.coordinate;
    slope = folded.slope;
  }
  if (nearest) coordinate += 0.5;
  if (!(coordinate >= -1 && coordinate < axis.length)) return {};
  const double floor = std::floor(coordinate);
  const int index = static_cast<int>(floor);
  const int low = index < 0 ? kOutside : index * axis.stride;
  const float weight = axis.derivative ? slope : static_cast<float>(coordinate - floor);
  const bool last = index + 1 == axis.length;
  if (nearest || weight == 0 || (last && border != Border::kConstant)) return {low, low, 0};
  return {low, last ? kOutside : (index + 1) * axis.stride, weight};
}

struct Sample {
  Pair y;
  Pair x;
  bool undefined;  // The point is NaN.
};

Axis row_axis(const Warp& warp) {
  return {warp.images[1], warp.images.product(2), warp.derivative.y};
}
Axis column_axis(const Warp& warp) { return {warp.images[2], warp.images[3], warp.derivative.x}; }

// Calls body(samples, offset of their image, offset in the output) for stretches of these rows.
void for_each_stretch(const Warp& warp, int begin, int end,
                      FunctionRef<void(std::span<const Sample>, int, int)> body) {
  const Axis rows = row_axis(warp);
  const Axis columns = column_axis(warp);
  const Border border = warp.border;
  const bool nearest = warp.interpolation == Interpolation::kNearest;
  const int width = warp.output[2];
  std::array<Point, kStretch> points;
  std::array<Sample, kStretch> samples;
  for (int row = begin; row < end; ++row) {
    const int item = row / warp.output[1];
    const int image = warp.image_indices != nullptr ? warp.image_indices[item] : item;
    for (int column = 0; column < width; column += kStretch) {
      const size_t count = std::min(kStretch, width - column);
      warp.locate(item, row % warp.output[1], column, {points.data(), count});
      for (size_t i = 0; i < count; ++i) {
        const auto [y, x] = points[i];
        samples[i] = {pair_at(y, rows, border, nearest), pair_at(x, columns, border, nearest),
                      std::isnan(y) || std::isnan(x)};
      }
      body({samples.data(), count}, image * rows.length * rows.stride,
           (row * width + column) * columns.stride);
    }
  }
}

struct Source {
  const float* image;
  const float* fill;  // One pixel.
  int channels;
  Derivative derivative;
};

Vec combine(Vec low, Vec high, float weight, bool derivative) {
  return madd(high - low, weight, derivative ? Vec(0) : low);
}

void read_samples(const Source source, std::span<const Sample> samples, float* output) {
  const auto& [image, fill, channels, derivative] = source;
  const auto pixel = [&](int y, int x) { return (y | x) < 0 ? fill : image + y + x; };
  const bool value = !derivative.y && !derivative.x;
  for (const auto& [y, x, undefined] : samples) {
    const float* top_left = pixel(y.low, x.low);
    if (y.outside() || x.outside() || (y.weight == 0 && x.weight == 0)) {
      const Vec otherwise = undefined ? std::numeric_limits<float>::quiet_NaN() : 0;
      for (int c = 0; c < channels; c += kLanes) {
        store_first(output + c, value && !undefined ? load(top_left + c) : otherwise, channels - c);
      }
    } else {
      const float* top_right = pixel(y.low, x.high);
      const float* bottom_left = pixel(y.high, x.low);
      const float* bottom_right = pixel(y.high, x.high);
      for (int c = 0; c < channels; c += kLanes) {
        const Vec top = combine(load(top_left + c), load(top_right + c), x.weight, derivative.x);
        const Vec bottom =
            combine(load(bottom_left + c), load(bottom_right + c), x.weight, derivative.x);
        store_first(output + c, combine(top, bottom, y.weight, derivative.y), channels - c);
      }
    }
    output += channels;
  }
}

void add_samples(const Warp& warp, std::span<const Sample> samples, const float* dy, float* image) {
  const int channels = warp.images[3];
  const float y_base = row_axis(warp).base();
  const float x_base = column_axis(warp).base();
  for (const auto& [y, x, undefined] : samples) {
    for (int corner = 0; corner < 4; ++corner) {
      const int row = corner < 2 ? y.low : y.high;
      const int column = corner % 2 == 0 ? x.low : x.high;
      const float weight = (corner < 2 ? y_base - y.weight : y.weight) *
                           (corner % 2 == 0 ? x_base - x.weight : x.weight);
      if ((row | column) >= 0 && weight != 0)
        add_scaled(image + row + column, dy, weight, channels);
    }
    dy += channels;
  }
}

int64_t cycles_per_row(const Warp& warp) {
  return warp.output[2] * (int64_t{kCyclesPerPoint} + warp.output[3]);
}

}  // namespace

Shape images_shape(const Call& call, Direction direction) {
  const Shape shape = direction == Direction::kForward ? call.input(0).shape()
                                                       : call.attribute("imageShape").shape();
  require(shape.size() == 4, "image must have rank 4, but has shape {}", shape);
  return shape;
}

Derivative derivative_of(const Call& call) {
  const Dims orders = call.attribute("derivative").integers(2, 0);
  require(((orders[0] | orders[1]) & ~1) == 0, "derivative must hold 0 or 1, but is {}", orders);
  return {orders[0] == 1, orders[1] == 1};
}

Tensor warp_images(const Warp& warp, const Tensor& images, std::span<const double> fill) {
  Tensor y = Tensor::uninitialized(DType::kFloat32, warp.output);
  if (y.size() == 0) return y;
  const int channels = y.dim(3);
  const Scratch<float> fill_pixel(channels);
  for (int c = 0; c < channels; ++c)
    fill_pixel[c] = static_cast<float>(fill[fill.size() > 1 ? c : 0]);
  parallel_for(y.dim(0) * y.dim(1), cycles_per_row(warp), [&](int begin, int end) {
    for_each_stretch(warp, begin, end, [&](std::span<const Sample> samples, int image, int output) {
      read_samples({images.data() + image, fill_pixel.data(), channels, warp.derivative}, samples,
                   y.mutable_data() + output);
    });
  });
  return y;
}

Tensor warp_gradient(const Warp& warp, const Tensor& dy) {
  require_shape(dy, warp.output, "dy");
  Tensor dx = Tensor::zeros(DType::kFloat32, warp.images);
  if (dx.size() == 0 || dy.size() == 0) return dx;
  // Items that may share an image stay on one thread, in order.
  const int parts = warp.image_indices == nullptr ? dy.dim(0) : 1;
  const int rows = dy.dim(0) / parts * dy.dim(1);
  parallel_for(parts, rows * cycles_per_row(warp), [&](int begin, int end) {
    for_each_stretch(warp, begin * rows, end * rows,
                     [&](std::span<const Sample> samples, int image, int output) {
                       add_samples(warp, samples, dy.data() + output, dx.mutable_data() + image);
                     });
  });
  return dx;
}

}  // namespace wasmgrad
