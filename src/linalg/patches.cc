#include "linalg/patches.h"

#include "core/function_ref.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// `count` runs of `length` values, from neighbouring pixels of one output row.
struct Runs {
  int patch;  // Offset in the piece of the matrix.
  int input;  // Offset in x, or -1 in the padding.
  int length;
  int count;
};

// Visits a piece of the matrix in runs that are contiguous in x. Each row's runs come in order.
class RunFinder {
 public:
  RunFinder(const Window& window, Range columns, int stride, FunctionRef<void(const Runs&)> visit)
      : window_(window), columns_(columns), stride_(stride), visit_(visit) {
    const WindowAxis& width = window.width;
    whole_ = {width.outputs_inside(0).begin, width.outputs_inside(width.taps - 1).end};
  }

  void walk(Range pixels) const {
    const int width = window_.width.output;
    int row = pixels.begin / width;
    for (int pixel = pixels.begin; pixel < pixels.end; ++row) {
      const int first = pixel - row * width;
      const int count = std::min(width - first, pixels.end - pixel);
      walk_row(row, {first, first + count}, (pixel - pixels.begin - int64_t{first}) * stride_);
      pixel += count;
    }
  }

 private:
  // `patch` is where the output row's first pixel would be in the piece.
  void walk_row(int row, Range outputs, int64_t patch) const {
    const auto& [rank, batch, channels, depth, height, width] = window_;
    const int plane = row / height.output;
    const int image = plane / depth.output;
    const int line_length = width.taps * channels;
    const int begin = std::clamp(whole_.begin, outputs.begin, outputs.end);
    const Range whole{begin, std::clamp(whole_.end, begin, outputs.end)};
    const int front = depth.origin(plane % depth.output);
    const int top = height.origin(row % height.output);
    for (int line = columns_.begin / line_length; line * line_length < columns_.end; ++line) {
      const int layer = rank == 3 ? line / height.taps : 0;
      const int z = front + layer * depth.dilation;
      const int y = top + (line - layer * height.taps) * height.dilation;
      const int column = line * line_length;
      if (z < 0 || z >= depth.input || y < 0 || y >= height.input) {
        emit(patch, outputs, column, line_length, -1);
        continue;
      }
      const int start = ((image * depth.input + z) * height.input + y) * width.input;
      if (width.dilation > 1) {
        walk_taps(patch, outputs, column, start);
        continue;
      }
      if (whole.size() > 0) {
        emit(patch, whole, column, line_length, start + width.origin(whole.begin));
      }
      walk_edge(patch, {outputs.begin, whole.begin}, column, start);
      walk_edge(patch, {whole.end, outputs.end}, column, start);
    }
  }

  // For outputs whose line of taps is partly in the padding.
  void walk_edge(int64_t patch, Range outputs, int column, int start) const {
    const WindowAxis& width = window_.width;
    const int channels = window_.channels;
    for (int output = outputs.begin; output < outputs.end; ++output) {
      const int origin = width.origin(output);
      const int begin = std::clamp(-origin, 0, width.taps);
      const int end = std::clamp(width.input - origin, begin, width.taps);
      const Range one{output, output + 1};
      emit(patch, one, column, begin * channels, -1);
      if (begin < end) {
        emit(patch, one, column + begin * channels, (end - begin) * channels,
             start + (origin + begin));
      }
      emit(patch, one, column + end * channels, (width.taps - end) * channels, -1);
    }
  }

  // For dilated taps.
  void walk_taps(int64_t patch, Range outputs, int column, int start) const {
    const WindowAxis& width = window_.width;
    for (int tap = 0; tap < width.taps; ++tap, column += window_.channels) {
      const Range inside = width.outputs_inside(tap);
      const int begin = std::clamp(inside.begin, outputs.begin, outputs.end);
      const int end = std::clamp(inside.end, begin, outputs.end);
      emit(patch, {outputs.begin, begin}, column, window_.channels, -1);
      emit(patch, {end, outputs.end}, column, window_.channels, -1);
      if (begin == end) continue;
      emit(patch, {begin, end}, column, window_.channels,
           start + (width.origin(begin) + tap * width.dilation));
    }
  }

  [[gnu::always_inline]] void emit(int64_t patch, Range outputs, int column, int length,
                                   int input_pixel) const {
    const int begin = std::max(column, columns_.begin);
    const int end = std::min(column + length, columns_.end);
    if (outputs.size() == 0 || begin >= end) return;
    visit_({static_cast<int>(patch + int64_t{outputs.begin} * stride_) + (begin - columns_.begin),
            input_pixel < 0 ? -1 : input_pixel * window_.channels + (begin - column), end - begin,
            outputs.size()});
  }

  const Window& window_;
  Range columns_;
  int stride_;
  FunctionRef<void(const Runs&)> visit_;
  Range whole_;  // The outputs whose line of taps is all inside.
};

// Short runs, as in a first layer, get a loop without an inner one.
template <int kVectors>
void copy_runs(const Runs& runs, const float* from, int from_step, float* to, int to_step) {
  const int length = kVectors > 0 ? kVectors * kLanes : runs.length;
#pragma nounroll
  for (int count = runs.count; count > 0; --count, from += from_step, to += to_step) {
    int i = 0;
    if constexpr (kVectors == 0) {
      for (; i + 4 * kLanes <= length; i += 4 * kLanes) {
#pragma unroll
        for (int v = 0; v < 4; ++v) store(to + i + v * kLanes, load(from + i + v * kLanes));
      }
    }
    for (; i < length; i += kLanes) store(to + i, load(from + i));
  }
}

}  // namespace

bool is_pointwise(const Window& window) {
  return std::ranges::all_of(
      std::array{window.depth, window.height, window.width}, [](const WindowAxis& axis) {
        return axis.taps == 1 && axis.stride == 1 && axis.input == axis.output;
      });
}

void gather_patches(const Window& window, const float* x, Range pixels, Range columns,
                    float* target, int stride) {
  const int step = input_step(window);
  const auto copy = [&](const Runs& runs) {
    float* to = target + runs.patch;
    if (runs.input < 0) {
      for (int pixel = 0; pixel < runs.count; ++pixel, to += stride) {
        for (int i = 0; i < runs.length; i += kLanes) store(to + i, Vec(0));
      }
      return;
    }
    static constexpr std::array kLoops = {copy_runs<1>, copy_runs<2>, copy_runs<3>, copy_runs<0>};
    kLoops[std::min(3, (runs.length - 1) / kLanes)](runs, x + runs.input, step, to, stride);
  };
  RunFinder(window, columns, stride, copy).walk(pixels);
}

void scatter_patches(const Window& window, float* x, Range pixels, Range columns,
                     const float* source, int stride) {
  const int step = input_step(window);
  const auto add = [&](const Runs& runs) {
    if (runs.input < 0) return;
    const float* from = source + runs.patch;
    float* to = x + runs.input;
    const int length = runs.length;
    for (int count = runs.count; count > 0; --count, from += stride, to += step) {
      int i = 0;
      for (; i + kLanes <= length; i += kLanes) store(to + i, load(to + i) + load(from + i));
      if (i < length) store_first(to + i, load(to + i) + load(from + i), length - i);
    }
  };
  RunFinder(window, columns, stride, add).walk(pixels);
}

}  // namespace wasmgrad
