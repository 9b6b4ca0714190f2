#include "linalg/depthwise_strips.h"

#include <array>
#include <bit>
#include <utility>

#include "core/parallel.h"
#include "linalg/scheduling.h"

namespace wasmgrad {
namespace {

// Eight sums hide the latency of a multiply-add, and leave registers for a line of the filter.
constexpr int kMaxStrip = 8;
// The cache lines of this many outputs stay in the first-level cache for all their channels.
constexpr int kMaxSlide = 32;
// Pixels that lie a multiple of this many floats apart share too few sets of that cache for a
// slide.
constexpr int kConflictingStep = 64;
// With more channels, a strip's pixels lie too far apart for the hardware to prefetch them.
constexpr int kMaxChannelsPrefetched = 32;
constexpr int kProductsPerCycle = 5;

// One output row, and the lines of the filter that fall inside the input.
struct Row {
  WindowAxis width;
  Epilogue epilogue;
  int channels;
  int step;  // From one pixel to the next, in x and in y.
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
  const int step = row.step;
  const int origin = row.width.origin(output);
  const Range inside{-origin, row.width.input - origin};
  for (int c = 0; c < channels; c += kLanes) {
    Vec sums[kWidth][1];
#pragma unroll
    for (auto& sum : sums) sum[0] = row.epilogue.start(c);
    const float* line = row.x + origin * step + c;
    const float* weights = row.filter + c;
#pragma nounroll
    for (int lines = row.lines; lines > 0; --lines, line += row.line_step) {
      Vec taps[kTaps];
#pragma unroll
      for (Vec& tap : taps) tap = load(std::exchange(weights, weights + channels));
      const float* x = line;
#pragma unroll
      for (int column = 0; column < kColumns; ++column, x = opaque(x + step)) {
        if (column < kTaps / 2 && column < inside.begin) continue;
        if (column >= kColumns - kTaps / 2 && column >= inside.end) continue;
        const Vec value = load(x);
#pragma unroll
        for (int tap = 0; tap < kTaps; ++tap) {
          const int start = column - tap;
          if (start < 0 || start % kStride != 0 || start / kStride >= kWidth) continue;
          Vec& sum = sums[start / kStride][0];
          sum = madd(value, taps[tap], sum);
          pin(sum);
        }
      }
    }
    const int first = output * step + c;
    row.epilogue.finish(sums, c, [&](int r) { return first + r * step; });
    float* y = row.y + first;
#pragma unroll
    for (const auto& sum : sums)
      store_first(std::exchange(y, opaque(y + step)), sum[0], channels - c);
  }
}

template <int kTaps, int kStride>
constexpr std::array kStrips = {
    convolve_strip<kTaps, kStride, 1>, convolve_strip<kTaps, kStride, 2>,
    convolve_strip<kTaps, kStride, 4>, convolve_strip<kTaps, kStride, kMaxStrip>};

// Reads the lines that no earlier row has read, in order and once per cache line.
void prefetch(const Row& row, int output, int outputs) {
  constexpr int kCacheLine = 16;
  const WindowAxis& width = row.width;
  if (row.step != row.channels || row.channels <= kMaxChannelsPrefetched) return;
  const int first = width.origin(output) + width.taps / 2;
  const int floats = std::min(outputs * width.stride, width.input - first) * row.channels;
  for (int line = std::max(0, row.lines - width.stride); line < row.lines; ++line) {
    const volatile float* x = row.x + line * row.line_step + first * row.step;
    for (int i = 0; i < floats; i += kCacheLine) static_cast<void>(x[i]);
  }
}

// The commonest case: a whole 3x3 filter stays in registers, and slides along the outputs.
template <int kStride, Rectifier kRectifier>
void slide(const Row& row, Range outputs) {
  const int channels = row.channels;
  const int step = row.step;
  const int line_step = row.line_step;
  const int origin = row.width.origin(outputs.begin);
  const bool ends_outside = row.width.origin(outputs.end - 1) + 2 >= row.width.input;
  for (int c = 0; c < channels; c += kLanes) {
    Vec taps[3][3];
    const float* weights = row.filter + c;
#pragma unroll
    for (int i = 0; i < 9; ++i, weights = opaque(weights + channels))
      taps[i / 3][i % 3] = load(weights);
    const Vec start = row.epilogue.start(c);
    const float* x = row.x + origin * step + c;
    // Adds the next column of the input to each sum that is given, with that sum's tap.
    const auto add_column = [&](Vec* first, Vec* second,
                                Vec* third) __attribute__((always_inline)) {
      const std::array sums{first, second, third};
      const float* from = x;
#pragma unroll
      for (int line = 0; line < 3; ++line, from = opaque(from + line_step)) {
        const Vec value = load(from);
#pragma unroll
        for (int tap = 2; tap >= 0; --tap) {
          if (sums[tap] == nullptr) continue;
          *sums[tap] = madd(value, taps[line][tap], *sums[tap]);
          pin(*sums[tap]);
        }
      }
      x = opaque(x + step);
    };
    float* y = row.y + outputs.begin * step + c;
    const auto emit = [&](Vec sum) __attribute__((always_inline)) {
      store(y, kRectifier == Rectifier::kRelu    ? relu(sum)
               : kRectifier == Rectifier::kRelu6 ? relu6(sum)
                                                 : sum);
      y = opaque(y + step);
    };

    Vec sum = start;
    Vec next = start;
    if (origin >= 0)
      add_column(&sum, nullptr, nullptr);
    else
      x += step;
    add_column(kStride == 1 ? &next : nullptr, &sum, nullptr);
#pragma nounroll
    for (int count = outputs.size() - 1; count > 0; --count) {
      Vec newest = start;
      if constexpr (kStride == 1) {
        add_column(&newest, &next, &sum);
        emit(std::exchange(sum, std::exchange(next, newest)));
      } else {
        add_column(&newest, nullptr, &sum);
        emit(std::exchange(sum, newest));
        add_column(nullptr, &sum, nullptr);
      }
    }
    if (!ends_outside) add_column(nullptr, nullptr, &sum);
    emit(sum);
  }
}

template <int kStride>
constexpr std::array kSlides = {slide<kStride, Rectifier::kNone>, slide<kStride, Rectifier::kRelu>,
                                slide<kStride, Rectifier::kRelu6>};

void convolve_row(const Row& row) {
  const WindowAxis& width = row.width;
  if (width.taps == 3 && row.lines == 3 && row.channels % kLanes == 0 &&
      row.step % kConflictingStep != 0 && row.epilogue.addend == nullptr &&
      row.epilogue.rectifier != Rectifier::kPrelu) {
    const auto kernel =
        (width.stride == 1 ? kSlides<1> : kSlides<2>)[static_cast<int>(row.epilogue.rectifier)];
    const int length = ceil_div(width.output, ceil_div(width.output, kMaxSlide));
    for (int output = 0; output < width.output; output += length) {
      prefetch(row, output, length);
      kernel(row, {output, std::min(output + length, width.output)});
    }
    return;
  }
  static constexpr std::array kKernels = {kStrips<3, 1>, kStrips<3, 2>, kStrips<5, 1>,
                                          kStrips<5, 2>};
  const auto& kernels = kKernels[width.taps - 3 + width.stride - 1];
  for (int output = 0; output < width.output;) {
    const int log2_width = std::bit_width<unsigned>(std::min(width.output - output, kMaxStrip)) - 1;
    prefetch(row, output, 1 << log2_width);
    kernels[log2_width](row, output);
    output += 1 << log2_width;
  }
}

// With a dilation of d, every d-th output is a plain convolution of every d-th input.
void convolve_dilated_row(const Row& row) {
  const WindowAxis& width = row.width;
  const int d = width.dilation;
  for (int phase = 0; phase < d; ++phase) {
    const int first = (width.origin(phase) % d + d) % d;
    Row part = row;
    part.width = {.input = ceil_div(width.input - first, d),
                  .output = ceil_div(width.output - phase, d),
                  .taps = width.taps,
                  .pad_before = (first - width.origin(phase)) / d};
    part.epilogue = row.epilogue.from(phase * row.channels, 0);
    part.step = d * row.channels;
    part.x += first * row.channels;
    part.y += phase * row.channels;
    convolve_row(part);
  }
}

}  // namespace

bool suits_depthwise_strips(const Window& window) {
  const WindowAxis& width = window.width;
  if (width.taps != 3 && width.taps != 5) return false;
  if (width.outputs_inside(width.taps / 2).size() < width.output) return false;
  if (width.dilation == 1) return width.stride <= 2;
  return width.stride == 1 && width.dilation <= std::min(width.input, width.output) / 4;
}

void convolve_depthwise_strips(const Window& window, const float* x, const float* filter,
                               const Epilogue& epilogue, float* y) {
  const auto& [rank, batch, channels, depth, height, width] = window;
  const int input_row = width.input * channels;
  const int output_row = width.output * channels;
  const int64_t cycles = int64_t{output_row} * window.taps() / kProductsPerCycle;
  parallel_for(batch * height.output, cycles, [&](int begin, int end) {
    for (int index = begin; index < end; ++index) {
      const int output = index % height.output;
      const Range lines = height.taps_inside(output);
      const int first = lines.size() > 0 ? lines.begin : 0;
      const int top = lines.size() > 0 ? height.origin(output) + first * height.dilation : 0;
      const Row row{.width = width,
                    .epilogue = epilogue.from(index * output_row, 0),
                    .channels = channels,
                    .step = channels,
                    .lines = lines.size(),
                    .line_step = std::min(height.dilation, height.input) * input_row,
                    .x = x + (index / height.output * height.input + top) * input_row,
                    .filter = filter + first * width.taps * channels,
                    .y = y + index * output_row};
      (width.dilation == 1 ? convolve_row : convolve_dilated_row)(row);
    }
  });
}

}  // namespace wasmgrad
