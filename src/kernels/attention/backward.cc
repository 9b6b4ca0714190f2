// The gradients of attention. Each tile's weights P are computed again from the normalizers. Then
//
//   dS = P (dy v^T - sum(dy y)),   dv = P^T dy,   dk = scale dS^T q,   dq = scale dS k.
#include <algorithm>

#include "core/parallel.h"
#include "kernels/attention/tile.h"
#include "kernels/attention/vec_pair.h"
#include "kernels/attention/weights.h"
#include "linalg/partial_sums.h"

namespace wasmgrad::attention {
namespace {

// With fewer heads of keys than this, several tasks share each head.
constexpr int kMinTasks = 4;

struct SoftmaxGradient {
  float largest[kTileQueries];
  float factor[kTileQueries];
  float mean[kTileQueries];

  // For kPairLanes queries, turns the scores into P, and dy v^T into dS.
  void apply(float* scores, float* gradients, int keys, int query) const {
    const Weight weight_of;
    const VecPair largest_score = load_pair(opaque(largest + query));
    const VecPair normalizer = load_pair(opaque(factor + query));
    const VecPair mean_gradient = load_pair(opaque(mean + query));
#pragma clang loop unroll(disable)
    for (int i = query; i < keys * kTileQueries; i += kTileQueries) {
      float* const score = opaque(scores + i);
      float* const gradient = opaque(gradients + i);
      const VecPair weights = each(weight_of, load_pair(score), largest_score) * normalizer;
      store_pair(score, weights);
      store_pair(gradient, weights * (load_pair(gradient) - mean_gradient));
    }
  }
};

void add_block(const Problem& problem, int block, const Workspace& workspace, const float* all_dy,
               const Statistics* statistics, const Gradients& gradients) {
  Tile tile(problem, block, workspace);
  const int depth = problem.depth;
  const int width = problem.value_depth;
  const float* dy = all_dy + tile.first_row() * width;
  float* const dq = gradients.dq + tile.first_row() * depth;
  const Panels packed_dy = tile.pack(dy, width, workspace.packed_dy);
  SoftmaxGradient softmax{};
  for (int i = 0; i < tile.queries(); ++i) {
    const auto& [normalizer, mean] = statistics[tile.first_row() + i];
    softmax.largest[i] = normalizer.largest;
    softmax.factor[i] = normalizer.factor;
    softmax.mean[i] = mean;
  }

  float* const weights = workspace.scores;
  float* const score_gradients = workspace.score_gradients;
  while (tile.next()) {
    tile.score();
    tile.multiply(problem.values_of(tile.head()), width, packed_dy, score_gradients);
    for (int i = 0; i < tile.queries(); i += kPairLanes) {
      softmax.apply(weights, score_gradients, tile.keys(), i);
    }
    tile.hide(weights, 0);
    tile.hide(score_gradients, 0);
    const int key = tile.head() / problem.group() * problem.keys + tile.first_key();
    tile.add_to_keys(weights, dy, width, gradients.dv + key * width);
    tile.add_to_keys(score_gradients, workspace.queries, depth, gradients.dk + key * depth);
    tile.add_to_queries(score_gradients, problem.k + key * depth, depth, dq);
  }
  scale_row(dq, dq, tile.queries() * depth, problem.scale);
}

}  // namespace

// All blocks of a group of heads add to the same dk and dv. So a task takes a whole group, or every
// n-th of its blocks with sums of its own.
void add_gradients(const Problem& problem, const float* dy, const Statistics* statistics,
                   const Gradients& gradients) {
  const int blocks = problem.group() * blocks_of(problem);
  const int slices =
      PartialSums::slices_for(std::min(blocks, ceil_div(kMinTasks, problem.key_heads)));
  const int dk_size = problem.keys * problem.depth;
  const int dv_size = problem.keys * problem.value_depth;
  const PartialSums dk(gradients.dk, problem.key_heads * dk_size, slices);
  const PartialSums dv(gradients.dv, problem.key_heads * dv_size, slices);
  const Workspaces workspaces(problem);
  const int64_t cycles = 2 * cycles_per_block(problem) * (blocks / slices);
  parallel_for(problem.key_heads * slices, cycles, [&](int begin, int end, int thread) {
    const Workspace workspace = workspaces.of_thread(thread);
    for (int task = begin; task < end; ++task) {
      const int key_head = task / slices;
      const int slice = task % slices;
      const Gradients sums{gradients.dq, dk.slice(slice), dv.slice(slice)};
      if (slice > 0) {
        std::fill_n(sums.dk + key_head * dk_size, dk_size, 0);
        std::fill_n(sums.dv + key_head * dv_size, dv_size, 0);
      }
      for (int block = slice; block < blocks; block += slices) {
        add_block(problem, key_head * blocks + block, workspace, dy, statistics, sums);
      }
    }
  });
  dk.add_up();
  dv.add_up();
}

}  // namespace wasmgrad::attention
