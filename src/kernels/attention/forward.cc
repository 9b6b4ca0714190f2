// Attention by an online softmax, as in FlashAttention. Each query keeps its largest score so far,
// and its sums are scaled down whenever that grows.
#include <algorithm>

#include "core/parallel.h"
#include "kernels/attention/tile.h"
#include "kernels/attention/vec_pair.h"
#include "kernels/attention/weights.h"

namespace wasmgrad::attention {
namespace {

struct RunningSoftmax {
  float largest[kTileQueries];
  float total[kTileQueries];
  // What the last tile has scaled the sums before it by.
  float correction[kTileQueries];

  // Turns the scores of kPairLanes queries into weights.
  void weigh(float* scores, int keys, int query) {
    float* const first = scores + query;
    const float* const last = first + (keys - 1) * kTileQueries;
    const VecPair before = load_pair(opaque(largest + query));
    // The loop takes two keys at a time, and may not reach the last.
    VecPair most = each(at_least, before, load_pair(last));
#pragma clang loop unroll(disable)
    for (const float* row = first; row < last; row = opaque(row + 2 * kTileQueries)) {
      most = each(at_least, most, each(at_least, load_pair(row), load_pair(row + kTileQueries)));
    }

    const Weight weight_of;
    VecPair sum{};
#pragma clang loop unroll(disable)
    for (float* row = first; row <= last; row = opaque(row + kTileQueries)) {
      const VecPair weights = each(weight_of, load_pair(row), most);
      store_pair(row, weights);
      sum = sum + weights;
    }
    const VecPair factor = each(weight_of, before, most);
    float* const running = opaque(total + query);
    store_pair(running, load_pair(running) * factor + sum);
    store_pair(opaque(largest + query), most);
    store_pair(opaque(correction + query), factor);
  }
};

void attend_block(const Problem& problem, int block, const Workspace& workspace,
                  const Result& result) {
  Tile tile(problem, block, workspace);
  const int width = problem.value_depth;
  float* const y = result.y + tile.first_row() * width;
  const auto scale_sums = [&](int i, float factor) {
    if (factor != 1) scale_row(y + i * width, y + i * width, width, factor);
  };
  RunningSoftmax softmax{};
  std::ranges::fill(softmax.largest, kLowestScore);
  for (bool is_first = true; tile.next(); is_first = false) {
    tile.score();
    tile.hide(workspace.scores, -kInfinity);
    for (int i = 0; i < tile.queries(); i += kPairLanes) {
      softmax.weigh(workspace.scores, tile.keys(), i);
    }
    for (int i = 0; i < tile.queries() && !is_first; ++i) scale_sums(i, softmax.correction[i]);
    const float* values = problem.values_of(tile.head()) + tile.first_key() * width;
    tile.add_to_queries(workspace.scores, values, width, y);
  }
  for (int i = 0; i < tile.queries(); ++i) {
    const float factor = factor_for(softmax.total[i]);
    scale_sums(i, factor);
    result.normalizers[tile.first_row() + i] = {softmax.largest[i], factor};
  }
}

}  // namespace

void attend_by_tiles(const Problem& problem, const Result& result) {
  const Workspaces workspaces(problem);
  const int blocks = problem.query_heads * blocks_of(problem);
  parallel_for(blocks, cycles_per_block(problem), [&](int begin, int end, int thread) {
    const Workspace workspace = workspaces.of_thread(thread);
    for (int block = begin; block < end; ++block) attend_block(problem, block, workspace, result);
  });
}

}  // namespace wasmgrad::attention
