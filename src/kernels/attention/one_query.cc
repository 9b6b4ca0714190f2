// Attention of a single query, as in decoding. It reads each visible key and value once, where it
// lies, and never touches a hidden one.
#include <algorithm>

#include "core/buffer.h"
#include "core/function_ref.h"
#include "core/parallel.h"
#include "kernels/attention/problem.h"
#include "kernels/attention/weights.h"
#include "linalg/few_rows.h"
#include "simd/fold_row.h"

namespace wasmgrad::attention {
namespace {

// A product may pass over its values several times, so they must stay in the first-level cache.
constexpr int kMaxRun = 64;

// Calls visit(first, count, before) for each run of visible keys, where `before` counts the visible
// keys before it. Returns the count of all.
int for_each_run(const Mask& mask, int keys, FunctionRef<void(int, int, int)> visit) {
  int seen = 0;
  for (int key = 0; (key = mask.find(true, 0, key, keys)) < keys;) {
    const int count = mask.find(false, 0, key, std::min(keys, key + kMaxRun)) - key;
    visit(key, count, seen);
    key += count;
    seen += count;
  }
  return seen;
}

// Turns scores into weights that are not yet normalised. It may write up to a whole vector.
Normalizer weigh(float* scores, int count) {
  const Vec largest =
      fold_row<2>(count, Vec(kLowestScore), at_least, [=](int i, int) { return load(scores + i); });
  store(scores + count, Vec(-kInfinity));
  const Weight weight_of;
  double total = 0;
  for (int i = 0; i < count;) {
    Vec sum = 0;
#pragma clang loop unroll(disable)
    for (const int end = std::min(count, i + kMaxRun); i < end; i += kLanes) {
      const Vec weight = weight_of(load(scores + i), largest);
      store(scores + i, weight);
      sum += weight;
    }
    total += sum_lanes(sum);
  }
  return {largest[0], factor_for(total)};
}

void attend_head(const Problem& problem, int head, float* query, const Result& result) {
  const int depth = problem.depth;
  const int width = problem.value_depth;
  const Mask mask = problem.mask_of(head);
  const float* keys = problem.keys_of(head);
  const float* values = problem.values_of(head);
  float* const scores = query + depth;
  float* const y = result.y + head * width;

  scale_row(query, problem.q + head * depth, depth, problem.scale);
  const int seen = for_each_run(mask, problem.keys, [&](int first, int count, int before) {
    score_one_query(query, keys + first * depth, count, depth, scores + before);
  });
  const Normalizer normalizer = weigh(scores, seen);
  for_each_run(mask, problem.keys, [&](int first, int count, int before) {
    const Panels rows = Panels::in_place({values + first * width, width});
    multiply_block({1, width, count, {scores + before, count}, rows, y, width, {.addend = y}});
  });
  scale_row(y, y, width, normalizer.factor);
  result.normalizers[head] = normalizer;
}

}  // namespace

void score_one_query(const float* query, const float* keys, int count, int depth, float* scores) {
  multiply_few_rows({1, count, depth, {query, depth}, {}, scores, count}, {keys, depth, true});
}

void attend_one_query(const Problem& problem, const Result& result) {
  // The scaled query, its scores, and a gap that keeps two threads off one cache line.
  const int64_t size = int64_t{problem.depth} + problem.keys + 8 * kLanes;
  const Scratch<float> scratch(size * thread_count());
  const int64_t cycles = int64_t{problem.keys} * (problem.depth / 4 + problem.value_depth / 4 + 2);
  parallel_for(problem.query_heads, cycles, [&](int begin, int end, int thread) {
    for (int head = begin; head < end; ++head) {
      attend_head(problem, head, scratch.data() + size * thread, result);
    }
  });
}

}  // namespace wasmgrad::attention
