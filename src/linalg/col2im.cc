#include "linalg/col2im.h"

#include <memory>

#include "core/cache.h"
#include "core/parallel.h"
#include "linalg/block.h"
#include "linalg/scheduling.h"
#include "linalg/tile_probe.h"

namespace wasmgrad {
namespace {

// A block of the product stays in the first-level cache until it has been added to dx.
constexpr int kMaxColumnBlock = 320;
constexpr int kBlockFloats = 4096;
constexpr int kMinRowBlock = 24;
constexpr int kMinBandPixels = 96;
// With more pixels than this, packing the filter costs too little to be worth memory in the cache.
constexpr int kMaxPixelsToCache = 256;

// Adds `count` runs of `length` floats to the target, where they may overlap.
[[gnu::noinline]] void add_runs(float* target, int target_step, const float* source,
                                int source_step, int length, int count) {
  // Short runs go one float at a time: a vector that overlaps the stores just before would stall.
  if (target_step < kLanes && length < count) {
    for (int i = 0; i < length; ++i) {
      float* to = target + i;
      const float* from = source + i;
#pragma nounroll
      for (int run = count; run > 0;
           --run, to = opaque(to + target_step), from = opaque(from + source_step))
        *to += *from;
    }
    return;
  }
  for (; count > 0; --count, target += target_step, source += source_step) {
    int i = 0;
    for (; i + 4 * kLanes <= length; i += 4 * kLanes) {
      float* to = opaque(target + i);
      const float* from = opaque(source + i);
#pragma unroll
      for (int j = 0; j < 4 * kLanes; j += kLanes) store(to + j, load(to + j) + load(from + j));
    }
    for (; i < length; i += kLanes)
      store_first(target + i, load(target + i) + load(source + i), length - i);
  }
}

// Adds a block of the im2col matrix to the input, a row of output pixels at a time.
struct BlockAdder {
  const Window& window;
  Range interior;  // The outputs of a row that have all their taps inside the input.
  const float* block;
  int stride;
  Range pixels;
  Range columns;
  float* dx;

  void add() const {
    const int width = window.width.output;
    for (int pixel = pixels.begin, row = pixel / width; pixel < pixels.end; ++row) {
      const int first = pixel - row * width;
      const int count = std::min(width - first, pixels.end - pixel);
      add_row(row, {first, first + count});
      pixel += count;
    }
  }

  void add_row(int row, Range outputs) const {
    const auto& [rank, batch, channels, depth, height, width] = window;
    const int plane = row / height.output;
    const int front = depth.origin(plane % depth.output);
    const int top = height.origin(row % height.output);
    const int line_length = width.taps * channels;
    for (int line = columns.begin / line_length; line * line_length < columns.end; ++line) {
      const int layer = rank == 3 ? line / height.taps : 0;
      const int z = front + layer * depth.dilation;
      const int y = top + (line - layer * height.taps) * height.dilation;
      if (z < 0 || z >= depth.input || y < 0 || y >= height.input) continue;
      const int input_row = (plane / depth.output * depth.input + z) * height.input + y;
      add_line(row * width.output, outputs, line * line_length, input_row * width.input);
    }
  }

  // Adds one line of the filter's taps, which starts at `column`, to one row of the input.
  void add_line(int first_pixel, Range outputs, int column, int first_input) const {
    const WindowAxis& width = window.width;
    const int channels = window.channels;
    // Adds neighbouring taps, for outputs that have them all inside the input.
    const auto add_taps = [&](Range some, Range taps) {
      const int begin = std::max(column + taps.begin * channels, columns.begin);
      const int length = std::min(column + taps.end * channels, columns.end) - begin;
      if (some.size() <= 0 || length <= 0) return;
      const int input = first_input + (width.origin(some.begin) + taps.begin * width.dilation);
      add_runs(dx + input * channels + (begin - column - taps.begin * channels),
               std::min(width.stride, width.input) * channels,
               block + (first_pixel + some.begin - pixels.begin) * stride + (begin - columns.begin),
               stride, length, some.size());
    };
    const auto clipped = [&](Range range) {
      const int begin = std::clamp(range.begin, outputs.begin, outputs.end);
      return Range{begin, std::clamp(range.end, begin, outputs.end)};
    };
    if (width.dilation > 1) {
      for (int tap = 0; tap < width.taps; ++tap) {
        add_taps(clipped(width.outputs_inside(tap)), {tap, tap + 1});
      }
      return;
    }
    const Range whole = clipped(interior);
    for (int o = outputs.begin; o < whole.begin; ++o) add_taps({o, o + 1}, width.taps_inside(o));
    add_taps(whole, {0, width.taps});
    for (int o = whole.end; o < outputs.end; ++o) add_taps({o, o + 1}, width.taps_inside(o));
  }
};

}  // namespace

void add_input_gradient(const Window& window, const float* dy, const Tensor& filter, float* dx) {
  const int depth = filter.dim(-1);
  const int columns = filter.size() / depth;
  const WindowAxis& outer = window.spatial_rank == 3 ? window.depth : window.height;
  const int slab = window.depth.output * window.height.output * window.width.output / outer.output;
  const int pixels = window.batch * outer.output * slab;
  tile_probe.note_work(int64_t{pixels} * filter.size());
  const int column_block = std::min(round_up(columns, kPanelWidth), kMaxColumnBlock);
  const int row_block = round_up(std::max(kMinRowBlock, kBlockFloats / column_block), kRowUnit);
  const Scratch<float> scratch(int64_t{row_block} * column_block * thread_count());
  const std::shared_ptr<PackedMatrix> weights = cached_or_made<PackedMatrix>(
      {pixels <= kMaxPixelsToCache ? filter.buffer() : nullptr, {depth, columns, true}},
      PackedMatrix::bytes(depth, columns), [&] {
        return std::make_shared<PackedMatrix>(Matrix{filter.data(), depth, true}, depth, columns);
      });

  const Range interior = window.width.outputs_unclipped();
  const auto add_band = [&](Range band, float* block) {
    for (int j = 0; j < columns; j += column_block) {
      const Range some_columns{j, std::min(j + column_block, columns)};
      for (int i = band.begin; i < band.end; i += row_block) {
        const Range rows{i, i + std::min(row_block, band.end - i)};
        multiply_block({.rows = rows.size(),
                        .columns = round_up(some_columns.size(), kLanes),
                        .depth = depth,
                        .a = {dy + i * depth, depth},
                        .b = weights->panels().from(0, j),
                        .c = block,
                        .c_stride = column_block});
        BlockAdder{.window = window,
                   .interior = interior,
                   .block = block,
                   .stride = column_block,
                   .pixels = rows,
                   .columns = some_columns,
                   .dx = dx}
            .add();
      }
    }
  };

  // Threads share bands of the outermost axis, which are so long that only neighbours overlap in
  // dx. If they do, the even bands run first and then the odd ones.
  const int slabs =
      std::max(ceil_div(outer.span(), outer.stride) - 1, ceil_div(kMinBandPixels, slab));
  const int band = static_cast<int>(std::min<int64_t>(int64_t{slabs} * slab, pixels));
  const int bands = ceil_div(pixels, band);
  const int rounds = outer.span() > outer.stride ? 2 : 1;
  const int64_t cycles = int64_t{band} * columns / 8 * (depth + kLanes);
  for (int round = 0; round < rounds; ++round) {
    parallel_for(ceil_div(bands - round, rounds), cycles, [&](int begin, int end, int thread) {
      for (int index = begin; index < end; ++index) {
        const int first = (index * rounds + round) * band;
        add_band({first, first + std::min(band, pixels - first)},
                 &scratch[thread * row_block * column_block]);
      }
    });
  }
}

}  // namespace wasmgrad
