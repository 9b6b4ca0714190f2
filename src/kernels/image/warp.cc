#include "kernels/image/warp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "ops/accumulator.h"
#include "simd/vec.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace {

// The offset of a pixel that lies outside the image.
constexpr int kOutside = -1;
// The points of a row are located this many at a time.
constexpr int kStretch = 64;
constexpr int kCyclesPerPoint = 30;

// A coordinate that the border mode has moved into the image, and its derivative with respect to
// the original coordinate.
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
    // As in TensorFlow, the number of wraps comes from length - 1, but each subtracts the length.
    coordinate -= length * (std::trunc(coordinate / (length - 1)) - (coordinate < 0 ? 1 : 0));
  }
  const double clamped = std::clamp(coordinate, 0.0, length - 1);
  return {clamped, clamped == coordinate ? slope : 0};
}

// The two pixels that a sample reads along one axis. Its value is base * low + weight * (high -
// low), where the base is 1, or 0 for a derivative.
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

Pair pair_at(double coordinate, Axis axis, Border border, bool nearest) {
  float slope = 1;
  if (border != Border::kConstant) {
    if (!std::isfinite(coordinate)) return {};
    const Folded folded = fold(coordinate, axis.length, border);
    coordinate = folded.coordinate;
    slope = folded.slope;
  }
  if (nearest) coordinate += 0.5;
  if (std::isnan(coordinate) || coordinate < -1 || coordinate >= axis.length) return {};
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
};

bool between(Wide x, Wide from, Wide before) {
  return !any(~std::bit_cast<IVec>((x >= from) & (x < before)));
}

// Finds the pixels and weights of a point. For one inside the image, as most are, both axes are
// computed together in one vector.
class Sampler {
 public:
  explicit Sampler(const Warp& warp)
      : rows_{warp.images[1], warp.images.product(2), warp.derivative.y},
        columns_{warp.images[2], warp.images[3], warp.derivative.x},
        border_(warp.border),
        nearest_(warp.interpolation == Interpolation::kNearest),
        lengths_{static_cast<double>(rows_.length), static_cast<double>(columns_.length)},
        interior_end_(rows_.derivative || columns_.derivative ? Wide(0) : lengths_ - 1) {}

  const Axis& rows() const { return rows_; }
  const Axis& columns() const { return columns_; }

  [[gnu::always_inline]] Sample at(const Point& point) const {
    const auto both = load<Wide>(&point);
    if (!between(both, 0, interior_end_)) {
      if (border_ == Border::kConstant && !between(both, -1, lengths_)) return {};
      // Returning the struct directly would make the compiler keep every path's result in memory.
      const auto [y, x] = at_edge(point);
      return {y, x};
    }
    const Wide whole = floor(nearest_ ? both + 0.5 : both);
    // Adding 2^52 leaves a whole number in the low bits.
    const auto index = std::bit_cast<IVec>(whole + 0x1p52);
    const int y = index[0] * rows_.stride;
    const int x = index[2] * columns_.stride;
    if (nearest_) return {{y, y, 0}, {x, x, 0}};
    const auto down = static_cast<float>((both - whole)[0]);
    const auto across = static_cast<float>((both - whole)[1]);
    return {{y, down == 0 ? y : y + rows_.stride, down},
            {x, across == 0 ? x : x + columns_.stride, across}};
  }

 private:
  [[gnu::noinline]] Sample at_edge(const Point& point) const {
    return {pair_at(point.y, rows_, border_, nearest_),
            pair_at(point.x, columns_, border_, nearest_)};
  }

  Axis rows_;
  Axis columns_;
  Border border_;
  bool nearest_;
  Wide lengths_;
  Wide interior_end_;
};

// Calls body(points, offset of their image, offset in the output) for stretches of these rows.
void for_each_stretch(const Warp& warp, int begin, int end,
                      FunctionRef<void(std::span<const Point>, int, int)> body) {
  const int width = warp.output[2];
  const int image_size = warp.images.product(1);
  std::array<Point, kStretch> storage;
  for (int row = begin; row < end; ++row) {
    const int item = row / warp.output[1];
    const int image = warp.image_indices != nullptr ? warp.image_indices[item] : item;
    for (int column = 0; column < width; column += kStretch) {
      const std::span points(storage.data(), std::min(kStretch, width - column));
      warp.locate(item, row % warp.output[1], column, points);
      body(points, image * image_size, (row * width + column) * warp.output[3]);
    }
  }
}

Vec combine(Vec low, Vec high, float weight, bool derivative) {
  return madd(high - low, weight, derivative ? Vec(0) : low);
}

// `fill` is one pixel. A store may run over into the next pixel, which is written later.
void read_samples(const Sampler& sampler, std::span<const Point> points, const float* image,
                  const float* fill, float* output) {
  const int channels = sampler.columns().stride;
  const bool by_y = sampler.rows().derivative;
  const bool by_x = sampler.columns().derivative;
  const auto pixel = [&](int y, int x) { return (y | x) < 0 ? fill : image + y + x; };
  int room = static_cast<int>(points.size()) * channels;
  for (const Point& point : points) {
    const auto [y, x] = sampler.at(point);
    const float* top_left = pixel(y.low, x.low);
    const bool outside = y.outside() || x.outside();
    if (outside && (std::isnan(point.y) || std::isnan(point.x))) {
      std::fill_n(output, channels, std::numeric_limits<float>::quiet_NaN());
    } else if (outside || (y.low == y.high && x.low == x.high)) {
      const IVec is_value = by_y || by_x ? 0 : -1;
#pragma clang loop unroll(disable)
      for (int c = 0; c < channels; c += kLanes) {
        store_first(output + c, keep(is_value, load(top_left + c)), room - c);
      }
    } else {
      const float* top_right = pixel(y.low, x.high);
      const float* bottom_left = pixel(y.high, x.low);
      const float* bottom_right = pixel(y.high, x.high);
      for (int c = 0; c < channels; c += kLanes) {
        const Vec top = combine(load(top_left + c), load(top_right + c), x.weight, by_x);
        const Vec bottom = combine(load(bottom_left + c), load(bottom_right + c), x.weight, by_x);
        store_first(output + c, combine(top, bottom, y.weight, by_y), room - c);
      }
    }
    output += channels;
    room -= channels;
  }
}

// Calls visit(index of the point, offset of the pixel, weight) for each pixel that a point reads.
[[gnu::always_inline]] inline void for_each_corner(const Sampler& sampler,
                                                   std::span<const Point> points,
                                                   const auto& visit) {
  const float y_base = sampler.rows().base();
  const float x_base = sampler.columns().base();
  for (size_t i = 0; i < points.size(); ++i) {
    const auto [y, x] = sampler.at(points[i]);
#pragma clang loop unroll(disable)
    for (int corner = 0; corner < 4; ++corner) {
      const int row = corner < 2 ? y.low : y.high;
      const int column = corner % 2 == 0 ? x.low : x.high;
      const float weight = (corner < 2 ? y_base - y.weight : y.weight) *
                           (corner % 2 == 0 ? x_base - x.weight : x.weight);
      if ((row | column) >= 0 && weight != 0) visit(i, row + column, weight);
    }
  }
}

// At most how many samples read any one pixel.
int max_reads_of_a_pixel(Warp warp) {
  // With fewer channels, counting would cost more than summing in double precision does.
  constexpr int kMinChannels = 16;
  if (warp.images[3] < kMinChannels) return warp.output.product(0, 3);
  warp.images[3] = 1;
  const Tensor counts = Tensor::zeros(DType::kInt32, warp.images);
  const Sampler sampler(warp);
  int most = 0;
  for_each_stretch(
      warp, 0, warp.output.product(0, 2), [&](std::span<const Point> points, int image, int) {
        int* reads = counts.mutable_data<int>() + image;
        for_each_corner(sampler, points,
                        [&](int, int pixel, float) { most = std::max(most, ++reads[pixel]); });
      });
  return most;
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
  const Sampler sampler(warp);
  parallel_for(y.dim(0) * y.dim(1), cycles_per_row(warp), [&](int begin, int end) {
    for_each_stretch(warp, begin, end, [&](std::span<const Point> points, int image, int output) {
      read_samples(sampler, points, images.data() + image, fill_pixel.data(),
                   y.mutable_data() + output);
    });
  });
  return y;
}

Tensor warp_gradient(const Warp& warp, const Tensor& dy) {
  require_shape(dy, warp.output, "dy");
  if (warp.images.product() == 0 || dy.size() == 0)
    return Tensor::zeros(DType::kFloat32, warp.images);
  // Items that may share an image stay on one thread, in order.
  const int parts = warp.image_indices == nullptr ? dy.dim(0) : 1;
  const int rows = dy.dim(0) / parts * dy.dim(1);
  const Sampler sampler(warp);
  const int channels = dy.dim(3);
  return accumulate(warp.images, max_reads_of_a_pixel(warp), [&](auto* dx) {
    const auto add_stretch = [&](std::span<const Point> points, int image, int output) {
      const float* source = dy.data() + output;
      for_each_corner(sampler, points, [=](int i, int pixel, float weight) {
        add_scaled(dx + image + pixel, source + i * channels, weight, channels);
      });
    };
    parallel_for(parts, rows * cycles_per_row(warp), [&](int begin, int end) {
      for_each_stretch(warp, begin * rows, end * rows, add_stretch);
    });
  });
}

}  // namespace wasmgrad
