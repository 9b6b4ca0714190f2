#include "linalg/padded_copy.h"

#include <algorithm>

#include "core/copy.h"
#include "core/parallel.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

constexpr int kCyclesPerRow = 30;

int64_t padded_length(const WindowAxis& axis) {
  return int64_t{axis.output - 1} * axis.stride + axis.span();
}

// With a large stride or dilation, the copy is shorter if it holds each tap's inputs in turn.
bool is_copied_by_tap(const WindowAxis& axis) {
  return int64_t{axis.output} * axis.taps < padded_length(axis);
}

WindowAxis over_copy(WindowAxis axis) {
  if (is_copied_by_tap(axis)) {
    return {.input = axis.output * axis.taps,
            .output = axis.output,
            .taps = axis.taps,
            .dilation = axis.output};
  }
  axis.input = static_cast<int>(padded_length(axis));
  axis.pad_before = 0;
  return axis;
}

// The coordinate in the input that an index of the copy stands for, or -1 in the padding.
int source_of(const WindowAxis& axis, bool by_tap, int index) {
  const int source = by_tap ? axis.origin(index % axis.output) + index / axis.output * axis.dilation
                            : axis.origin(0) + index;
  return source >= 0 && source < axis.input ? source : -1;
}

void fill(float* target, Vec value, int count) {
#pragma nounroll
  for (int i = 0; i < count; i += kLanes) store_first(target + i, value, count - i);
}

void copy_repeated(float* target, const float* source, int count, int multiplier) {
  if (multiplier == 1) {
    return copy_bytes(reinterpret_cast<std::byte*>(target),
                      reinterpret_cast<const std::byte*>(source), count * sizeof(float));
  }
  int i = 0;
  for (; multiplier == 2 && i + 2 <= count; i += 2) store(target + 2 * i, load(source + i).xxyy);
  for (; i < count; ++i) fill(target + i * multiplier, source[i], multiplier);
}

// Copies one row of the input, along the width.
void copy_row(const WindowAxis& width, bool by_tap, int length, const float* source, int channels,
              int multiplier, float* target) {
  const int pixel = channels * multiplier;
  if (by_tap) {
    for (int i = 0; i < length; ++i, target += pixel) {
      const int column = source_of(width, true, i);
      column < 0 ? fill(target, 0, pixel)
                 : copy_repeated(target, source + column * channels, channels, multiplier);
    }
    return;
  }
  const int begin = std::clamp(width.pad_before, 0, length);
  const int end = std::clamp(width.pad_before + width.input, begin, length);
  fill(target, 0, begin * pixel);
  if (begin < end) {
    copy_repeated(target + begin * pixel, source + (begin - width.pad_before) * channels,
                  (end - begin) * channels, multiplier);
  }
  fill(target + end * pixel, 0, (length - end) * pixel);
}

}  // namespace

double PaddedCopy::pixels(const WindowAxes& window) {
  double count = 1;
  for (const WindowAxis& axis : window) {
    count *= static_cast<double>(std::min(padded_length(axis), int64_t{axis.output} * axis.taps));
  }
  return count;
}

PaddedCopy::PaddedCopy(const WindowAxes& window, const float* x, int channels, int multiplier)
    : values(checked_dimension(
          static_cast<int64_t>(std::min(pixels(window) * channels * multiplier, 0x1p62)))) {
  std::ranges::transform(window, axes.begin(), over_copy);
  const int rows = axes[2].input;
  const int layers = axes[1].input;
  const int length = axes[3].input;
  const int row_size = length * channels * multiplier;
  float* const copy = values.data();
  const auto copy_rows = [=, &window](int begin, int end) {
    const auto [images, depth, height, width] = window;
    const bool rows_by_tap = is_copied_by_tap(height);
    const bool columns_by_tap = is_copied_by_tap(width);
    for (int plane = begin / rows; plane * rows < end; ++plane) {
      const int image = images.origin(plane / layers);
      const int z = source_of(depth, is_copied_by_tap(depth), plane % layers);
      const int first_row = (image * depth.input + z) * height.input;
      for (int row = std::max(begin, plane * rows); row < std::min(end, (plane + 1) * rows);
           ++row) {
        const int y = source_of(height, rows_by_tap, row - plane * rows);
        float* target = copy + row * row_size;
        if (z < 0 || y < 0) {
          fill(target, 0, row_size);
        } else {
          copy_row(width, columns_by_tap, length, x + (first_row + y) * width.input * channels,
                   channels, multiplier, target);
        }
      }
    }
  };
  parallel_for(axes[0].input * layers * rows, row_size / 2 + kCyclesPerRow, copy_rows);
}

}  // namespace wasmgrad
