#include "linalg/winograd.h"

#include <algorithm>
#include <memory>
#include <span>

#include "core/cache.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "linalg/block.h"
#include "linalg/partial_sums.h"
#include "linalg/tile_probe.h"
#include "linalg/winograd_tiles.h"

namespace wasmgrad::winograd {
namespace {

constexpr int kChannelBlock = 64;
constexpr int kMaxChannels = 2048;

// The tiles that are transformed together. Twice as many fit the cache if there are few channels.
constexpr int kTileBlock = 24;
constexpr int kFewChannelPairs = 32 * 32;
constexpr int kGradientTileBlock = 48;
// Below these sizes the transforms cost more than they save.
constexpr int kMinChannels = 8;
constexpr int kMinChannelPairs = 128;
constexpr int kMinSide = 4;
constexpr int kMinPixels = 48;
// With more tiles, the transform of the filter costs too little to be worth memory in the cache.
constexpr int kMaxTilesToCache = 1024;

// The rough costs of one tile and of the filter's transform, for each pair of an input and an
// output channel.
constexpr int kCyclesPerChannelPair = 3;
constexpr int kFilterCyclesPerChannelPair = 10;
// Threads share a filter's gradient by groups of channels, and by slices of the tiles up to this
// many tasks.
constexpr int kGradientTasks = 8;
constexpr int kMinBlocksPerSlice = 2;

bool is_enabled = true;

// One cache line more, so that a tile's 16 values do not compete for one set of the cache.
int plane_stride(int floats) { return round_up(floats, 16) + 16; }

Range block_of(int index, int block, int size) {
  return {index * block, std::min(size - index * block, block) + index * block};
}

// The transformed filter: in each plane, the panels of a matrix of inputs x outputs.
class Filter {
 public:
  explicit Filter(const Tensor& filter)
      : inputs_(filter.dim(2)),
        stride_(plane_stride(inputs_ * round_up(filter.dim(3), kPanelWidth))),
        storage_(kPlanes * stride_) {
    const int outputs = filter.dim(3);
    parallel_for(ceil_div(outputs, kPanelWidth),
                 inputs_ * kPanelWidth * kFilterCyclesPerChannelPair, [&](int begin, int end) {
                   for (int panel = begin * kPanelWidth; panel < end * kPanelWidth;
                        panel += kPanelWidth) {
                     for (int i = 0; i < inputs_ * 2; ++i) {
                       transform_filter(filter.data() + i / 2 * outputs + panel + i % 2 * kLanes,
                                        inputs_ * outputs,
                                        {&storage_[panel * inputs_ + i * kLanes], stride_});
                     }
                   }
                 });
  }

  Panels panels(int plane) const {
    return {&storage_[plane * stride_], kPanelWidth, inputs_ * kPanelWidth};
  }

 private:
  int inputs_;
  int stride_;
  Scratch<float> storage_;
};

Tensor mirrored_filter(const Tensor& filter) {
  const int tap = filter.size() / 9;
  return extract_box(filter, {3, 3, filter.dim(3), filter.dim(2)},
                     {8 * tap, {-3 * tap, -tap, 1, filter.dim(3)}});
}

// Each thread's planes of transformed inputs and of values on the output side.
class Workspace {
 public:
  Workspace(int input_floats, int output_floats)
      : input_stride_(plane_stride(input_floats)),
        output_stride_(plane_stride(output_floats)),
        storage_(kPlanes * (input_stride_ + output_stride_) * thread_count()) {}

  Planes inputs(int thread) const {
    return {&storage_[thread * kPlanes * (input_stride_ + output_stride_)], input_stride_};
  }
  Planes outputs(int thread) const { return {inputs(thread)[kPlanes], output_stride_}; }

 private:
  int input_stride_;
  int output_stride_;
  Scratch<float> storage_;
};

Scratch<bool> cleared_flags(int count) {
  Scratch<bool> flags(count);
  std::fill_n(flags.data(), count, false);
  return flags;
}

}  // namespace

void set_enabled(bool enabled) { is_enabled = enabled; }

bool suits(const Window& window, int output_channels) {
  if (!is_enabled) return false;
  for (const WindowAxis& axis : {window.height, window.width}) {
    if (axis.taps != 3 || axis.stride != 1 || axis.dilation != 1 || axis.output < kMinSide)
      return false;
    if (std::abs(axis.pad_before) > 2) return false;
  }
  const auto [fewer, more] = std::minmax(window.channels, output_channels);
  return window.spatial_rank == 2 && fewer >= kMinChannels && more <= kMaxChannels &&
         fewer * more >= kMinChannelPairs && window.output_shape(1).product() >= kMinPixels;
}

bool suits_filter(const Tensor& filter) {
  const std::span values(filter.data(), filter.size());
  const size_t tap = values.size() / 9;
  for (size_t first = 0; first < values.size(); first += tap) {
    if (std::ranges::all_of(values.subspan(first, tap), [](float w) { return w == 0; }))
      return false;
  }
  return std::ranges::any_of(values, [](float w) { return w < 0; }) &&
         std::ranges::any_of(values, [](float w) { return w > 0; });
}

void convolve(const Window& window, const float* x, const Tensor& filter, bool mirrored,
              const Epilogue& epilogue, float* y, FunctionRef<void(int)> redo) {
  const int inputs = window.channels;
  const int outputs = filter.dim(mirrored ? 2 : 3);
  const Tiles tiles(window, outputs);
  tile_probe.note_work(int64_t{kPlanes} * tiles.count() * inputs * outputs);
  const int tile_block = inputs * outputs <= kFewChannelPairs ? 2 * kTileBlock : kTileBlock;
  const int input_step = round_up(inputs, kLanes);
  const int output_step = std::min(round_up(outputs, kLanes), kChannelBlock);
  const Workspace workspace(tile_block * input_step, tile_block * output_step);
  const Scratch<bool> not_finite = cleared_flags(window.batch);
  const std::shared_ptr<Filter> weights = cached_or_made<Filter>(
      {tiles.count() <= kMaxTilesToCache ? filter.buffer() : nullptr, {inputs, outputs, mirrored}},
      kPlanes * PackedMatrix::bytes(inputs, outputs),
      [&] { return std::make_shared<Filter>(mirrored ? mirrored_filter(filter) : filter); });

  const int groups = ceil_div(outputs, kChannelBlock);
  const auto body = [&](int begin, int end, int thread) {
    const Planes transformed = workspace.inputs(thread);
    const Planes products = workspace.outputs(thread);
    for (int index = begin; index < end; ++index) {
      const Range block = block_of(index / groups, tile_block, tiles.count());
      const Range columns = block_of(index % groups, kChannelBlock, outputs);
      if (index == begin || columns.begin == 0) {
        tiles.transform_input(x, block, {0, inputs}, transformed, input_step);
      }
      Block product{.rows = block.size(),
                    .columns = round_up(columns.size(), kLanes),
                    .depth = inputs,
                    .a = {.stride = input_step},
                    .c_stride = output_step};
      for (int plane = 0; plane < kPlanes; ++plane) {
        product.a.data = transformed[plane];
        product.b = weights->panels(plane).from(0, columns.begin);
        product.c = products[plane];
        multiply_block(product);
      }
      tiles.transform_output(products, output_step, block, columns, epilogue, y, not_finite.data());
    }
  };
  parallel_for(ceil_div(tiles.count(), tile_block) * groups,
               kCyclesPerChannelPair * tile_block * inputs * output_step, body);
  for (int image = 0; image < window.batch; ++image) {
    if (not_finite[image]) redo(image);
  }
}

bool filter_gradient(const Window& window, const float* x, const Tensor& dy, float* gradient) {
  const int inputs = window.channels;
  const int outputs = dy.dim(-1);
  const Tiles tiles(window, outputs);
  const int input_step = std::min(round_up(inputs, kLanes), kChannelBlock);
  const int output_step = std::min(round_up(outputs, kLanes), kChannelBlock);
  const Workspace workspace(kGradientTileBlock * input_step, kGradientTileBlock * output_step);

  const int row = round_up(outputs, kLanes);
  const Scratch<float> totals(kPlanes * inputs * row);
  const int column_groups = ceil_div(outputs, kChannelBlock);
  const int groups = ceil_div(inputs, kChannelBlock) * column_groups;
  const int blocks = ceil_div(tiles.count(), kGradientTileBlock);
  const int slices =
      PartialSums::slices_for(std::min(blocks / kMinBlocksPerSlice, kGradientTasks / groups));
  const PartialSums sums(totals.data(), kPlanes * inputs * row, slices);
  const auto add_slice = [&](int slice, Range rows, Range columns, int thread) {
    const Planes left = workspace.inputs(thread);
    const Planes right = workspace.outputs(thread);
    const Planes total{sums.slice(slice) + rows.begin * row + columns.begin, inputs * row};
    const int first = blocks * slice / slices;
    for (int index = first; index < blocks * (slice + 1) / slices; ++index) {
      const Range block = block_of(index, kGradientTileBlock, tiles.count());
      tiles.transform_input(x, block, rows, left, input_step);
      tiles.transform_gradient(dy.data(), block, columns, right, output_step);
      Block product{.rows = rows.size(),
                    .columns = round_up(columns.size(), kLanes),
                    .depth = block.size(),
                    .a = {.stride = input_step, .transposed = true},
                    .c_stride = row};
      for (int plane = 0; plane < kPlanes; ++plane) {
        product.a.data = left[plane];
        product.b = Panels::in_place({right[plane], output_step});
        product.c = total[plane];
        product.epilogue.addend = index > first ? product.c : nullptr;
        multiply_block(product);
      }
    }
  };
  const int64_t cycles =
      int64_t{kCyclesPerChannelPair} * tiles.count() / slices * input_step * output_step;
  parallel_for(slices * groups, cycles, [&](int begin, int end, int thread) {
    for (int index = begin; index < end; ++index) {
      add_slice(index / groups, block_of(index % groups / column_groups, kChannelBlock, inputs),
                block_of(index % column_groups, kChannelBlock, outputs), thread);
    }
  });
  sums.add_up();

  const Scratch<bool> not_finite = cleared_flags(1);
  parallel_for(inputs, outputs * kFilterCyclesPerChannelPair, [&](int begin, int end) {
    for (int i = begin; i < end; ++i) {
      for (int j = 0; j < outputs; j += kLanes) {
        if (!transform_filter_gradient({&totals[i * row + j], inputs * row},
                                       gradient + i * outputs + j, inputs * outputs, outputs - j)) {
          not_finite[0] = true;
        }
      }
    }
  });
  return !not_finite[0];
}

}  // namespace wasmgrad::winograd
