#include "linalg/im2col.h"

#include <algorithm>
#include <array>

#include "linalg/padded_copy.h"
#include "linalg/partial_sums.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// A band is halved while it has more pixels than this, or its copy more floats.
constexpr int kMaxBandPixels = 16 * 1024;
constexpr int kMaxCopiedFloats = 96 * 1024;
// A dense convolution packs its filter for each band, so its bands keep this many pixels.
constexpr int kMinDenseBandPixels = 256;
constexpr int kMinDepthwiseBandPixels = 8;

using Ints = std::array<int, 4>;

int size_of(const Ints& extents) { return extents[0] * extents[1] * extents[2] * extents[3]; }

// Writes the offsets of a box's elements in row-major order, and up to three values more.
void write_offsets(const Ints& extents, const Ints& steps, int* offsets) {
  for (int i = 0; i < extents[3]; i += kLanes) {
    store(offsets + i, (UVec{0, 1, 2, 3} + i) * steps[3]);
  }
  int size = extents[3];
  for (int axis = 2; axis >= 0; size *= extents[axis--]) {
    for (int copy = 1; copy < extents[axis]; ++copy) {
#pragma nounroll
      for (int i = 0; i < size; i += kLanes) {
        store(offsets + copy * size + i, load<UVec>(offsets + i) + copy * steps[axis]);
      }
    }
  }
}

// Visits the im2col matrix of a window whose taps are all inside the data.
void visit_view(const WindowAxes& axes, const float* data, int channels, int columns_per_tap,
                FunctionRef<void(const Matrix&)> visit) {
  Ints outputs;
  Ints output_steps;
  Ints taps{1, 1, 1, columns_per_tap};
  Ints tap_steps{0, 0, 0, 1};
  for (int i = 3, stride = channels; i >= 0; stride *= axes[i--].input) {
    const WindowAxis& axis = axes[i];
    data += axis.origin(0) * stride;
    // A step that is longer than the input is never taken, but could overflow.
    outputs[i] = axis.output;
    output_steps[i] = std::min(axis.stride, axis.input) * stride;
    if (i == 0) continue;
    taps[i - 1] = axis.taps;
    tap_steps[i - 1] = std::min(axis.dilation, axis.input) * stride;
  }
  const Scratch<int> tables(int64_t{size_of(outputs)} + size_of(taps) + kLanes);
  int* const rows = tables.data();
  int* const columns = rows + size_of(outputs);
  write_offsets(outputs, output_steps, rows);
  write_offsets(taps, tap_steps, columns);
  visit(Matrix::indexed(data, rows, columns));
}

// Halves the outermost axis until the band is small enough.
void visit_bands(const Im2col& im2col, WindowAxes axes, int first_pixel,
                 FunctionRef<void(Range, const Matrix&)> visit) {
  const bool is_depthwise = im2col.depthwise_multiplier > 0;
  const int multiplier = is_depthwise ? im2col.depthwise_multiplier : 1;
  const int channels = im2col.window.channels * multiplier;
  int pixels = 1;
  bool needs_copy = multiplier > 1;
  for (const WindowAxis& axis : axes) {
    pixels *= axis.output;
    needs_copy |= axis.pad_before > 0 || axis.pad_after() > 0;
  }

  const bool is_large = pixels > kMaxBandPixels ||
                        (needs_copy && PaddedCopy::pixels(axes) * channels > kMaxCopiedFloats);
  if (is_large && pixels >= 2 * (is_depthwise ? kMinDepthwiseBandPixels : kMinDenseBandPixels)) {
    WindowAxis& axis =
        *std::ranges::find_if(axes, [](const WindowAxis& a) { return a.output > 1; });
    const int outputs = axis.output;
    const int half = outputs / 2;
    axis.output = half;
    visit_bands(im2col, axes, first_pixel, visit);
    axis.output = outputs - half;
    axis.pad_before -= half * axis.stride;
    return visit_bands(im2col, axes, first_pixel + pixels / outputs * half, visit);
  }

  const int columns_per_tap = is_depthwise ? 1 : channels;
  const auto visit_band = [&](const Matrix& band) {
    visit({first_pixel, first_pixel + pixels}, band);
  };
  if (!needs_copy) return visit_view(axes, im2col.x.data(), channels, columns_per_tap, visit_band);
  const PaddedCopy copy(axes, im2col.x.data(), im2col.window.channels, multiplier);
  visit_view(copy.axes, copy.values.data(), channels, columns_per_tap, visit_band);
}

}  // namespace

bool is_pointwise(const Window& window) {
  return std::ranges::all_of(
      std::array{window.depth, window.height, window.width}, [](const WindowAxis& axis) {
        return axis.taps == 1 && axis.stride == 1 && axis.input == axis.output;
      });
}

void Im2col::for_each_band(FunctionRef<void(Range, const Matrix&)> visit) const {
  const WindowAxis images{.input = x.dim(0), .output = window.batch, .pad_before = -first_image};
  visit_bands(*this, {images, window.depth, window.height, window.width}, 0, visit);
}

void Im2col::sum_over_bands(float* total, int size,
                            FunctionRef<void(Range, const Matrix&, float*)> compute) const {
  for_each_band([&](Range pixels, const Matrix& band) {
    const int last = pixels.begin > 0 ? 1 : 0;
    const PartialSums sums(total, size, last + 1);
    compute(pixels, band, sums.slice(last));
    sums.add_up();
  });
}

}  // namespace wasmgrad
