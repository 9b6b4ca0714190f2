#include "linalg/channel_product.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/shape.h"
#include "linalg/partial_sums.h"
#include "linalg/scheduling.h"

namespace wasmgrad {
namespace {

// With four vectors of channels, three rows fill the registers.
constexpr int kRows = 3;
// Each block of the depth is summed apart, which keeps it in the cache and a long sum from
// drifting.
constexpr int kDepthBlock = 128;
// The loads allow about this many multiply-adds a cycle.
constexpr int kProductsPerCycle = 5;

// The sums of kRows rows, kVectors vectors of channels at a time. It covers as many channels from
// `channel` on as it can, and returns the first one left. Rows past the last one repeat it.
template <int kVectors>
[[gnu::always_inline]] inline int multiply_tiles(const ChannelProduct& p,
                                                 const float* const (&a)[kRows],
                                                 const int (&c_offsets)[kRows], int channel) {
  const int channels = p.channels;
  const int least = kVectors > 1 ? kVectors * kLanes : 1;
#pragma nounroll
  for (; channels - channel >= least; channel += kVectors * kLanes) {
    Vec sums[kRows][kVectors];
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const Vec start = p.epilogue.start(channel + v * kLanes);
#pragma unroll
      for (auto& row : sums) row[v] = start;
    }
    const float* b = p.b + channel;
    const int* offset = p.a.column_offsets;
    const int* const end = offset + p.depth;
#pragma nounroll
    do {
      const float* from[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) from[r] = opaque(a[r] + channel + *offset);
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        const Vec factor = load(b + v * kLanes);
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          sums[r][v] = madd(load(from[r] + v * kLanes), factor, sums[r][v]);
          pin(sums[r][v]);
        }
      }
      b = opaque(b + channels);
    } while (++offset != end);
    const auto offset_of_row = [&](int r) { return c_offsets[r] + channel; };
    p.epilogue.finish(sums, channel, offset_of_row);
    store_tile(sums, p.c, offset_of_row, channels - channel);
  }
  return channel;
}

[[gnu::noinline]] void multiply_rows(const ChannelProduct& p, int begin, int end) {
  for (int first = begin; first < end; first += kRows) {
    const float* a[kRows];
    int c_offsets[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int row = std::min(first + r, end - 1);
      a[r] = p.a.data + p.a.row_offsets[row];
      c_offsets[r] = row * p.channels;
    }
    int channel = multiply_tiles<4>(p, a, c_offsets, 0);
    channel = multiply_tiles<2>(p, a, c_offsets, channel);
    multiply_tiles<1>(p, a, c_offsets, channel);
  }
}

int64_t cycles(const ChannelProduct& p, int rows, int depth) {
  return int64_t{rows} * depth * std::max(p.channels, kLanes) / kProductsPerCycle;
}

}  // namespace

void multiply_channels(const ChannelProduct& p) {
  parallel_for(ceil_div(p.rows, kRows), cycles(p, kRows, p.depth), [&](int begin, int end) {
    multiply_rows(p, begin * kRows, std::min(end * kRows, p.rows));
  });
}

void multiply_channels_in_slices(const ChannelProduct& p) {
  const int blocks = ceil_div(p.depth, kDepthBlock);
  const int slices = PartialSums::slices_for(blocks);
  const PartialSums sums(p.c, p.rows * p.channels, slices);
  parallel_for(slices, cycles(p, p.rows, p.depth / slices), [&](int begin, int end) {
    for (int slice = begin; slice < end; ++slice) {
      ChannelProduct block = p;
      block.c = sums.slice(slice);
      for (int index = blocks * slice / slices; index < blocks * (slice + 1) / slices; ++index) {
        const int k = index * kDepthBlock;
        block.depth = std::min(kDepthBlock, p.depth - k);
        block.a = p.a.from(0, k);
        block.b = p.b + k * p.channels;
        multiply_rows(block, 0, p.rows);
        block.epilogue.addend = block.c;
      }
    }
  });
  sums.add_up();
}

}  // namespace wasmgrad
