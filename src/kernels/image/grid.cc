#include "kernels/image/grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "core/copy.h"
#include "core/error.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

using Columns = std::span<const Tap>;

Vec lerp(Vec low, Vec high, Vec weight) { return madd(high - low, weight, low); }

template <typename T>
Vec as_floats(Vec bits) {
  return std::is_same_v<T, float> ? bits : to_float(bits_of(bits));
}

// Writes pixel(tap, channel), a vector of channels, for each column from `first` on.
[[gnu::always_inline]] inline void write_pixels(Columns columns, size_t first, int channels,
                                                float* output, const auto& pixel) {
  const Tap* tap = columns.data() + first;
  const Tap* end = columns.data() + columns.size();
  output += first * channels;
  // All pixels but the last are stored as whole vectors. The next pixel overwrites the excess.
  if (channels > kLanes) {
    for (; tap < end - 1; ++tap, output += channels) {
      const Tap column = *tap;
#pragma clang loop unroll_count(2)
      for (int c = 0; c < channels; c += kLanes) store(output + c, pixel(column, c));
    }
  } else if (channels > 1) {
#pragma clang loop unroll_count(4)
    for (; tap < end - 1; ++tap, output += channels) store(output, pixel(*tap, 0));
  }
  for (; tap < end; ++tap, output += channels) {
    const Tap column = *tap;
#pragma clang loop unroll(disable)
    for (int c = 0; c < channels; c += kLanes)
      store_first(output + c, pixel(column, c), channels - c);
  }
}

// Interpolates four pixels of one channel. A pixel's high tap is next to its low one, or unused.
template <typename T>
[[gnu::always_inline]] inline Vec interpolate_four(const T* row, const Tap* taps) {
  const Vec weights = {taps[0].weight, taps[1].weight, taps[2].weight, taps[3].weight};
  const Vec first =
      __builtin_shufflevector(load(row + taps[0].low), load(row + taps[1].low), 0, 1, 4, 5);
  const Vec last =
      __builtin_shufflevector(load(row + taps[2].low), load(row + taps[3].low), 0, 1, 4, 5);
  const Vec low = as_floats<T>(__builtin_shufflevector(first, last, 0, 2, 4, 6));
  const Vec high = as_floats<T>(__builtin_shufflevector(first, last, 1, 3, 5, 7));
  return madd(keep(weights != 0, high - low), weights, low);
}

// Interpolates along the row at row.low; with kBlend, along row.high as well, and between the two.
template <typename T, bool kBlend>
void interpolate_row(const T* image, Tap row, Columns columns, int channels, float* output) {
  const T* top = image + row.low;
  const T* bottom = image + row.high;
  const Vec weight = row.weight;
  const auto blend = [&](const auto& along) {
    return kBlend ? lerp(along(top), along(bottom), weight) : along(top);
  };
  size_t done = 0;
  for (; channels == 1 && done + kLanes <= columns.size(); done += kLanes) {
    store(output + done, blend([&](const T* in) { return interpolate_four(in, &columns[done]); }));
  }
  write_pixels(columns, done, channels, output, [&](const Tap& column, int c) {
    return blend([&](const T* in) {
      return lerp(as_floats<T>(load(in + column.low + c)), as_floats<T>(load(in + column.high + c)),
                  column.weight);
    });
  });
}

void blend_rows(const float* top, const float* bottom, Vec weight, int count, float* output) {
  int i = 0;
#pragma clang loop unroll_count(4)
  for (; i <= count - kLanes; i += kLanes) {
    store(output + i, lerp(load(top + i), load(bottom + i), weight));
  }
  if (i < count) store_first(output + i, lerp(load(top + i), load(bottom + i), weight), count - i);
}

// An input row that several output rows read is interpolated once, and kept in the scratch. The
// results have the same bits either way.
template <typename T>
void interpolate_rows(const T* image, std::span<const Tap> rows, Columns columns, int channels,
                      float* output, int stride, float* scratch) {
  const int count = static_cast<int>(columns.size()) * channels;
  struct Kept {
    int offset;
    float* values;
  };
  std::array<Kept, 2> kept = {{{-1, scratch}, {-1, scratch + count}}};
  const auto hold = [&](Kept& slot, int offset) {
    if (std::exchange(slot.offset, offset) == offset) return;
    interpolate_row<T, false>(image, {offset, offset, 0}, columns, channels, slot.values);
  };
  for (size_t i = 0; i < rows.size(); ++i, output += stride) {
    const Tap row = rows[i];
    if (row.low == kept[1].offset) std::swap(kept[0], kept[1]);
    const bool shared =
        row.low == kept[0].offset || (i + 1 < rows.size() && rows[i + 1].low == row.low);
    if (shared) {
      hold(kept[0], row.low);
      if (row.weight == 0) {
        copy_bytes(reinterpret_cast<std::byte*>(output),
                   reinterpret_cast<const std::byte*>(kept[0].values), count * sizeof(float));
        continue;
      }
      hold(kept[1], row.high);
      blend_rows(kept[0].values, kept[1].values, row.weight, count, output);
    } else {
      (row.weight == 0 ? interpolate_row<T, false> : interpolate_row<T, true>)(image, row, columns,
                                                                               channels, output);
    }
  }
}

// Loads and stores keep every bit, so this serves int32 too.
void pick_rows(const float* image, std::span<const Tap> rows, Columns columns, int channels,
               float* output, int stride) {
  for (size_t i = 0; i < rows.size(); ++i, output += stride) {
    if (i > 0 && rows[i].low == rows[i - 1].low) {
      copy_bytes(reinterpret_cast<std::byte*>(output),
                 reinterpret_cast<const std::byte*>(output - stride),
                 columns.size() * channels * sizeof(float));
      continue;
    }
    const float* row = image + rows[i].low;
    if (channels == 1) {
#pragma clang loop unroll_count(4) vectorize(disable)
      for (size_t x = 0; x < columns.size(); ++x)
        store(output + x, load<int32_t>(row + columns[x].low));
    } else {
      write_pixels(columns, 0, channels, output,
                   [&](const Tap& column, int c) { return load(row + column.low + c); });
    }
  }
}

}  // namespace

Tap tap_at(double coordinate, int length, int stride, Interpolation interpolation) {
  const bool nearest = interpolation == Interpolation::kNearest;
  coordinate = std::clamp(coordinate + (nearest ? 0.5 : 0), 0.0, length - 1.0);
  const double low = std::floor(coordinate);
  const float weight = nearest ? 0 : static_cast<float>(coordinate - low);
  const int offset = static_cast<int>(low) * stride;
  return {offset, weight == 0 ? offset : offset + stride, weight};
}

void resample_rows(const Grid& grid, int image, std::span<const Tap> rows, float* output,
                   int stride, float* scratch) {
  const auto& [images, columns, interpolation] = grid;
  const int start = image * images.shape().product(1);
  const int channels = images.dim(3);
  if (interpolation == Interpolation::kNearest) {
    pick_rows(images.data() + start, rows, columns, channels, output, stride);
  } else if (images.dtype() == DType::kFloat32) {
    interpolate_rows(images.data() + start, rows, columns, channels, output, stride, scratch);
  } else {
    interpolate_rows(images.data<int32_t>() + start, rows, columns, channels, output, stride,
                     scratch);
  }
}

Shape resampled_shape(const Shape& images, int count, const Attribute& size) {
  const Shape area = size.shape();
  require(area.size() == 2, "{} must be a height and a width, but is {}", size.name(), area);
  const Shape shape{count, area[0], area[1], images[3]};
  require(checked_size(shape) == 0 || images.product() > 0, "the images {} have no pixels", images);
  return shape;
}

}  // namespace wasmgrad
