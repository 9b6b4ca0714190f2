#include "linalg/depthwise_rows.h"

#include <bit>

#include "core/parallel.h"

namespace wasmgrad {
namespace {

// Eight sums hide the latency of a multiply-add, and leave registers for a line of the filter.
constexpr int kMaxStrip = 8;

// One output row, and the lines of the filter that fall inside the input.
struct Row {
  WindowAxis width;
  Epilogue epilogue;
  int channels;
  int x_step;  // From one pixel to the next.
  int y_step;
  int lines;
  int line_step;  // In x.
  const float* x;
  const float* filter;
  float* y;
};

// kWidth neighbouring outputs, a vector of channels at a time. Each input is loaded once for up to
// kTaps outputs. Every output's middle tap is inside the input, so only the edges may be padding.
template <int kTaps, int kStride, int kWidth>
void convolve_strip(const Row& row, int output) {
  constexpr int kColumns = (kWidth - 1) * kStride + kTaps;
  const int channels = row.channels;
  const int x_step = row.x_step;
  const int y_step = row.y_step;
  const int origin = row.width.origin(output);
  const Range inside{-origin, row.width.input - origin};
  for (int c = 0; c < channels; c += kLanes) {
    Vec sums[kWidth];
    std::fill_n(sums, kWidth, row.epilogue.start(c));
    const float* line = row.x + origin * x_step + c;
    const float* weights = row.filter + c;
#pragma nounroll
    for (int lines = row.lines; lines > 0; --lines, line += row.line_step) {
      Vec taps[kTaps];
#pragma unroll
      for (Vec& tap : taps) tap = load(std::exchange(weights, weights + channels));
      const float* x = line;
#pragma unroll
      for (int column = 0; column < kColumns; ++column, x += x_step) {
        asm("" : "+r"(x));  // Or LLVM would keep a register for each column's offset.
        if (column < kTaps / 2 && column < inside.begin) continue;
        if (column >= kColumns - kTaps / 2 && column >= inside.end) continue;
        const Vec value = load(x);
#pragma unroll
        for (int tap = 0; tap < kTaps; ++tap) {
          const int start = column - tap;
          if (start < 0 || start % kStride != 0 || start / kStride >= kWidth) continue;
          sums[start / kStride] = madd(value, taps[tap], sums[start / kStride]);
          pin(sums[start / kStride]);
        }
      }
    }
    if (row.epilogue.addend != nullptr) {
      const float* addend = row.epilogue.addend + output * y_step + c;
#pragma unroll
      for (Vec& sum : sums) sum += load(std::exchange(addend, addend + y_step));
    }
    row.epilogue.activate(sums, c);
    float* y = row.y + output * y_step + c;
#pragma unroll
    for (const Vec& sum : sums) store_first(std::exchange(y, y + y_step), sum, channels - c);
  }
}

// One output of any window, for kVectors vectors of channels.
template <int kVectors>
void convolve_pixel(const Row& row, int output, Range taps, int c) {
  const int channels = row.channels;
  Vec sums[kVectors][1];
#pragma unroll
  for (int v = 0; v < kVectors; ++v) sums[v][0] = row.epilogue.start(c + v * kLanes);
  for (int line = 0; line < row.lines; ++line) {
    for (int tap = taps.begin; tap < taps.end; ++tap) {
      const int column = row.width.origin(output) + tap * row.width.dilation;
      const float* x = row.x + line * row.line_step + column * row.x_step + c;
      const float* weights = row.filter + (line * row.width.taps + tap) * channels + c;
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        sums[v][0] = madd(load(x + v * kLanes), load(weights + v * kLanes), sums[v][0]);
      }
    }
  }
#pragma unroll
  for (int v = 0; v < kVectors; ++v, c += kLanes) {
    if (row.epilogue.addend != nullptr)
      sums[v][0] += load(row.epilogue.addend + output * row.y_step + c);
    row.epilogue.activate(sums[v], c);
    store_first(row.y + output * row.y_step + c, sums[v][0], row.channels - c);
  }
}

void convolve_pixels(const Row& row, Range outputs) {
  for (int output = outputs.begin; output < outputs.end; ++output) {
    const Range taps = row.width.taps_inside(output);
    int c = 0;
    for (; c + 4 * kLanes <= row.channels; c += 4 * kLanes) convolve_pixel<4>(row, output, taps, c);
    for (; c < row.channels; c += kLanes) convolve_pixel<1>(row, output, taps, c);
  }
}

template <int kTaps, int kStride>
constexpr std::array kStrips = {
    convolve_strip<kTaps, kStride, 1>, convolve_strip<kTaps, kStride, 2>,
    convolve_strip<kTaps, kStride, 4>, convolve_strip<kTaps, kStride, kMaxStrip>};

// A strip reads its pixels side by side, which the hardware does not prefetch. So first read the
// lines that no earlier row has read, in order and once per cache line.
void prefetch(const Row& row, int output, int outputs) {
  constexpr int kCacheLine = 16;
  const WindowAxis& width = row.width;
  const int first = width.origin(output) + width.taps / 2;
  const int floats = std::min(outputs * width.stride, width.input - first) * row.channels;
  for (int line = std::max(0, row.lines - width.stride); line < row.lines; ++line) {
    const volatile float* x = row.x + line * row.line_step + first * row.x_step;
    for (int i = 0; i < floats; i += kCacheLine) static_cast<void>(x[i]);
  }
}

void convolve_strips(const Row& row) {
  static constexpr std::array kKernels = {kStrips<3, 1>, kStrips<3, 2>, kStrips<5, 1>,
                                          kStrips<5, 2>};
  const auto& kernels = kKernels[row.width.taps - 3 + row.width.stride - 1];
  const Range strips = row.width.outputs_inside(row.width.taps / 2);
  convolve_pixels(row, {0, strips.begin});
  for (int output = strips.begin; output < strips.end;) {
    const int log2_width = std::bit_width<unsigned>(std::min(strips.end - output, kMaxStrip)) - 1;
    if (row.x_step == row.channels && row.channels > 32) prefetch(row, output, 1 << log2_width);
    kernels[log2_width](row, output);
    output += 1 << log2_width;
  }
  convolve_pixels(row, {strips.end, row.width.output});
}

// With a dilation of d, every d-th output is a plain convolution of every d-th input.
void convolve_phases(const Row& row) {
  const WindowAxis& width = row.width;
  const int d = width.dilation;
  for (int phase = 0; phase < d; ++phase) {
    const int first = (width.origin(phase) % d + d) % d;
    Row part = row;
    part.width = {
        ceil_div(width.input - first, d), ceil_div(width.output - phase, d), width.taps, 1, 1,
        (first - width.origin(phase)) / d};
    part.x += first * row.channels;
    part.y += phase * row.channels;
    part.epilogue = row.epilogue.from(phase * row.channels, 0);
    part.x_step = part.y_step = d * row.channels;
    convolve_strips(part);
  }
}

}  // namespace

bool has_depthwise_strips(const Window& window) {
  const WindowAxis& width = window.width;
  if (width.taps != 3 && width.taps != 5) return false;
  if (width.dilation == 1) return width.stride <= 2;
  return width.stride == 1 && width.dilation <= std::min(width.input, width.output) / 4;
}

void depthwise_rows(const Window& window, const float* x, const float* filter,
                    const Epilogue& epilogue, float* y) {
  const auto& [rank, batch, channels, depth, height, width] = window;
  const bool has_strips = has_depthwise_strips(window);
  const int input_row = width.input * channels;
  const int output_row = width.output * channels;
  const int line_step = std::min(height.dilation, height.input) * input_row;
  const int64_t cycles = int64_t{output_row} * window.taps() / 5;
  parallel_for(batch * height.output, cycles, [&](int begin, int end) {
    for (int index = begin; index < end; ++index) {
      const int output = index % height.output;
      const Range lines = height.taps_inside(output);
      const int first = lines.size() > 0 ? lines.begin : 0;
      const int top = lines.size() > 0 ? height.origin(output) + first * height.dilation : 0;
      const Row row{width,
                    epilogue.from(index * output_row, 0),
                    channels,
                    channels,
                    channels,
                    lines.size(),
                    line_step,
                    x + (index / height.output * height.input + top) * input_row,
                    filter + first * width.taps * channels,
                    y + index * output_row};
      if (!has_strips) {
        convolve_pixels(row, {0, width.output});
      } else {
        (width.dilation == 1 ? convolve_strips : convolve_phases)(row);
      }
    }
  });
}

}  // namespace wasmgrad
