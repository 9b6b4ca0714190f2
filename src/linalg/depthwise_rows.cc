#include "linalg/depthwise_rows.h"

#include <bit>

#include "core/parallel.h"

namespace wasmgrad {
namespace {

constexpr int kStripTaps = 3;
// Eight sums hide the latency of a multiply-add, and leave registers for a line of the filter.
constexpr int kMaxStrip = 8;

// One output row, and the lines of the filter that fall inside the input.
struct Row {
  const WindowAxis& width;
  const Epilogue& epilogue;
  int channels;
  int lines;
  int line_step;  // In x.
  const float* x;
  const float* filter;
  float* y;
};

// kWidth neighbouring outputs, a vector of channels at a time. Each input is loaded once for up to
// three outputs. Only the first and the last column that it reads may be padding.
template <int kStride, int kWidth>
void convolve_strip(const Row& row, int output) {
  constexpr int kColumns = (kWidth - 1) * kStride + kStripTaps;
  const int channels = row.channels;
  const int origin = row.width.origin(output);
  const bool has_first = origin >= 0;
  const bool has_last = origin + kColumns <= row.width.input;
  for (int c = 0; c < channels; c += kLanes) {
    Vec sums[kWidth];
    std::fill_n(sums, kWidth, row.epilogue.start(c));
    const float* line = row.x + origin * channels + c;
    const float* weights = row.filter + c;
#pragma nounroll
    for (int lines = row.lines; lines > 0; --lines, line += row.line_step) {
      Vec taps[kStripTaps];
#pragma unroll
      for (Vec& tap : taps) tap = load(std::exchange(weights, weights + channels));
      const float* x = line;
#pragma unroll
      for (int column = 0; column < kColumns; ++column, x += channels) {
        asm("" : "+r"(x));  // Or LLVM would keep a register for each column's offset.
        if ((column == 0 && !has_first) || (column == kColumns - 1 && !has_last)) continue;
        const Vec value = load(x);
#pragma unroll
        for (int tap = 0; tap < kStripTaps; ++tap) {
          const int start = column - tap;
          if (start < 0 || start % kStride != 0 || start / kStride >= kWidth) continue;
          sums[start / kStride] = madd(value, taps[tap], sums[start / kStride]);
          pin(sums[start / kStride]);
        }
      }
    }
    row.epilogue.activate(sums, c);
    float* y = row.y + output * channels + c;
#pragma unroll
    for (const Vec& sum : sums) store_first(std::exchange(y, y + channels), sum, channels - c);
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
      const float* x = row.x + line * row.line_step + column * channels + c;
      const float* weights = row.filter + (line * row.width.taps + tap) * channels + c;
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        sums[v][0] = madd(load(x + v * kLanes), load(weights + v * kLanes), sums[v][0]);
      }
    }
  }
#pragma unroll
  for (int v = 0; v < kVectors; ++v, c += kLanes) {
    row.epilogue.activate(sums[v], c);
    store_first(row.y + output * channels + c, sums[v][0], row.channels - c);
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

template <int kStride>
constexpr std::array kStrips = {convolve_strip<kStride, 1>, convolve_strip<kStride, 2>,
                                convolve_strip<kStride, 4>, convolve_strip<kStride, kMaxStrip>};

// `strips` holds the outputs whose middle tap is inside the input.
void convolve_row(const Row& row, Range strips) {
  const auto& kernels = row.width.stride == 1 ? kStrips<1> : kStrips<2>;
  convolve_pixels(row, {0, strips.begin});
  for (int output = strips.begin; output < strips.end;) {
    const int log2_width = std::bit_width<unsigned>(std::min(strips.end - output, kMaxStrip)) - 1;
    kernels[log2_width](row, output);
    output += 1 << log2_width;
  }
  convolve_pixels(row, {strips.end, row.width.output});
}

}  // namespace

bool has_depthwise_strips(const Window& window) {
  const WindowAxis& width = window.width;
  return width.taps == kStripTaps && width.dilation == 1 && width.stride <= 2;
}

void depthwise_rows(const Window& window, const float* x, const float* filter,
                    const Epilogue& epilogue, float* y) {
  const auto& [rank, batch, channels, depth, height, width] = window;
  const Range strips = has_depthwise_strips(window) ? width.outputs_inside(1) : Range{0, 0};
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
      convolve_row({width, epilogue, channels, lines.size(), line_step,
                    x + (index / height.output * height.input + top) * input_row,
                    filter + first * width.taps * channels, y + index * output_row},
                   strips);
    }
  });
}

}  // namespace wasmgrad
