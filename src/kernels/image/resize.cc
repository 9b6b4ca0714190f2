// Bilinear and nearest-neighbour resizing, and their adjoints.
#include <algorithm>
#include <cmath>

#include "core/kernel.h"
#include "core/parallel.h"
#include "kernels/image/grid.h"
#include "ops/accumulator.h"
#include "ops/cast.h"

namespace wasmgrad {
namespace {

enum class Alignment : unsigned char { kOrigins, kCorners, kCentres };

Alignment alignment_of(const Call& call) {
  const bool corners = call.attribute("alignCorners").flag();
  const bool centres = call.attribute("halfPixelCenters").flag();
  require(!(corners && centres), "alignCorners and halfPixelCenters cannot both be true");
  if (corners) return Alignment::kCorners;
  return centres ? Alignment::kCentres : Alignment::kOrigins;
}

// Output i lies at (i * step + start) / divisor. These are all integers, and the division comes
// last, so a coordinate on a pixel or on the border of two is exact.
void place_taps(std::span<Tap> taps, int length, int stride, Alignment alignment,
                Interpolation interpolation) {
  const auto count = static_cast<double>(taps.size());
  const bool corners = alignment == Alignment::kCorners;
  const double step = 2.0 * (corners ? length - 1 : length);
  const double divisor = 2 * (corners ? std::max(count - 1, 1.0) : count);
  double start = alignment == Alignment::kCentres ? length - count : 0;
  // With origins aligned, the nearest neighbour rounds down.
  if (alignment == Alignment::kOrigins && interpolation == Interpolation::kNearest) start = -count;
  for (size_t i = 0; i < taps.size(); ++i) {
    taps[i] =
        tap_at((static_cast<double>(i) * step + start) / divisor, length, stride, interpolation);
  }
}

// The taps of a resize between two non-empty shapes.
class Taps {
 public:
  Taps(const Shape& from, const Shape& to, Alignment alignment, Interpolation interpolation)
      : storage_(int64_t{to[1]} + to[2]),
        rows_(storage_.data(), to[1]),
        columns_(storage_.data() + to[1], to[2]) {
    place_taps(rows_, from[1], from.product(2), alignment, interpolation);
    place_taps(columns_, from[2], from[3], alignment, interpolation);
  }

  std::span<const Tap> rows() const { return rows_; }
  std::span<const Tap> columns() const { return columns_; }

 private:
  Scratch<Tap> storage_;
  std::span<Tap> rows_;
  std::span<Tap> columns_;
};

Tensor resize(const Call& call, Interpolation interpolation) {
  const Tensor& given = call.input(0);
  require_rank(given, 4, "images");
  const Shape shape = resampled_shape(given.shape(), given.dim(0), call.attribute("size"));
  const Alignment alignment = alignment_of(call);
  const bool nearest = interpolation == Interpolation::kNearest;
  const DType dtype = nearest ? given.dtype() : DType::kFloat32;
  if (shape == given.shape()) return cast(given, dtype);

  const Tensor images = cast(given, promote(given.dtype(), DType::kInt32));
  const Tensor y = Tensor::uninitialized(nearest ? images.dtype() : dtype, shape);
  if (y.size() == 0) return cast(y, dtype);
  const Taps taps(images.shape(), shape, alignment, interpolation);
  const Grid grid{images, taps.columns(), interpolation};
  const int height = shape[1];
  const int row_size = shape.product(2);
  const int64_t scratch_size = nearest ? 0 : int64_t{2} * row_size;
  const Scratch<float> scratch(scratch_size * thread_count());
  parallel_for(shape[0] * height, row_size, [&](int begin, int end, int thread) {
    while (begin < end) {
      const int first = begin % height;
      const int count = std::min(end - begin, height - first);
      resample_rows(grid, begin / height, taps.rows().subspan(first, count),
                    y.mutable_data() + begin * row_size, row_size,
                    scratch.data() + thread * scratch_size);
      begin += count;
    }
  });
  return cast(y, dtype);
}

// Sums the rows of dy that read the input row at `offset`, by their weights. Returns whether any
// did.
template <typename Sum>
bool collect_rows(std::span<const Tap> rows, int offset, const float* dy, int row_size, Sum* sum) {
  const Tap* end = rows.data() + rows.size();
  const Tap* row =
      std::partition_point(rows.data(), end, [&](const Tap& tap) { return tap.high < offset; });
  if (row == end || row->low > offset) return false;
  std::fill_n(sum, row_size, Sum{0});
  for (; row < end && row->low <= offset; ++row) {
    add_scaled(sum, dy + (row - rows.data()) * row_size,
               row->low == offset ? 1 - row->weight : row->weight, row_size);
  }
  return true;
}

// Each row of dx first collects its rows of dy, and then the columns of that one row.
template <typename Sum>
void add_resized(const Taps& taps, const Tensor& dy, const Shape& shape, Sum* dx) {
  const int height = shape[1];
  const int channels = shape[3];
  const int dx_row_size = shape.product(2);
  const int dy_row_size = dy.shape().product(2);
  const Scratch<Sum> scratch(int64_t{dy_row_size} * thread_count());
  const int64_t cycles = dy_row_size * (int64_t{2} + dy.dim(1) / height);
  parallel_for(shape[0] * height, cycles, [&](int begin, int end, int thread) {
    for (int row = begin; row < end; ++row) {
      Sum* sum = scratch.data() + thread * dy_row_size;
      const float* image_dy = dy.data() + row / height * dy.dim(1) * dy_row_size;
      if (!collect_rows(taps.rows(), row % height * dx_row_size, image_dy, dy_row_size, sum))
        continue;
      Sum* target = dx + row * dx_row_size;
      for (const Tap& column : taps.columns()) {
        add_scaled(target + column.low, sum, 1 - column.weight, channels);
        if (column.weight != 0) add_scaled(target + column.high, sum, column.weight, channels);
        sum += channels;
      }
    }
  });
}

Tensor resize_gradient(const Call& call, Interpolation interpolation) {
  const Tensor& images = call.input(0);
  const Tensor dy = as_float(call.input(1));
  require_rank(images, 4, "images");
  require_rank(dy, 4, "dy");
  const int channels = images.dim(3);
  require_shape(dy, {images.dim(0), dy.dim(1), dy.dim(2), channels}, "dy");
  const Alignment alignment = alignment_of(call);
  const Shape& shape = images.shape();
  if (images.size() == 0 || dy.size() == 0) return Tensor::zeros(DType::kFloat32, shape);

  const Taps taps(shape, dy.shape(), alignment, interpolation);
  // Along an axis, a pixel is read by the outputs on both sides of it.
  const int zoom = std::max(ceil_div(dy.dim(1), shape[1]), ceil_div(dy.dim(2), shape[2]));
  return accumulate(shape, int64_t{2} * zoom, [&](auto* dx) { add_resized(taps, dy, shape, dx); });
}

template <Interpolation kInterpolation>
constexpr Kernel forward(const char* name) {
  return {name,
          {{"images", kRealOrBool}},
          {"size", "alignCorners", "halfPixelCenters"},
          +[](const Call& call) { return resize(call, kInterpolation); }};
}

template <Interpolation kInterpolation>
constexpr Kernel adjoint(const char* name) {
  return {name,
          {{"images", kRealOrBool}, {"dy", kRealOrBool}},
          {"alignCorners", "halfPixelCenters"},
          +[](const Call& call) { return resize_gradient(call, kInterpolation); }};
}

constexpr Kernel kKernels[] = {
    forward<Interpolation::kBilinear>("ResizeBilinear"),
    adjoint<Interpolation::kBilinear>("ResizeBilinearGrad"),
    forward<Interpolation::kNearest>("ResizeNearestNeighbor"),
    adjoint<Interpolation::kNearest>("ResizeNearestNeighborGrad"),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
