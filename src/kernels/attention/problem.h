// One call of attention, with its inputs checked, and the methods that compute it.
#pragma once

#include <cstdint>

#include "core/shape.h"
#include "kernels/attention/mask.h"

namespace wasmgrad::attention {

// What the gradient needs to compute a query's weights again. It is the log-sum-exp of the scores
// in two parts, since their float32 sum would lose the second beside a large first.
struct Normalizer {
  float largest;  // Of the visible scores.
  float factor;   // 1 / sum(e^(score - largest)), or 0 if the query sees nothing.
};

// What the gradient kernel is told of each query.
struct Statistics {
  Normalizer normalizer;
  float mean;  // sum(dy y), which is the mean of the weights' gradients under the weights.
};

// Heads are numbered through the whole batch.
struct Problem {
  int query_heads;
  int key_heads;
  int queries;
  int keys;
  int depth;
  int value_depth;
  float scale;
  bool causal;
  const float* q;
  const float* k;
  const float* v;
  const uint8_t* mask;
  Dims mask_strides;
  int heads_per_example;

  // This many consecutive query heads share a head of keys and values.
  int group() const { return query_heads / key_heads; }
  const float* keys_of(int head) const { return k + head / group() * keys * depth; }
  const float* values_of(int head) const { return v + head / group() * keys * value_depth; }

  Mask mask_of(int head) const {
    return {mask + head / heads_per_example * mask_strides[0] +
                head % heads_per_example * mask_strides[1],
            mask_strides[2], mask_strides[3]};
  }

  // The query sees no key from this one on. It may be negative.
  int key_limit(int query) const { return causal ? keys - (queries - 1 - query) : keys; }
};

struct Result {
  float* y;
  Normalizer* normalizers;
};

struct Gradients {
  float* dq;
  float* dk;
  float* dv;
};

// Each of these needs a result that is not empty. They add to y and to the gradients, which must
// start as zeros.
void attend_by_tiles(const Problem& problem, const Result& result);
void attend_one_query(const Problem& problem, const Result& result);
void add_gradients(const Problem& problem, const float* dy, const Statistics* statistics,
                   const Gradients& gradients);

// The products of one query with `count` consecutive keys, as attend_one_query rounds them.
void score_one_query(const float* query, const float* keys, int count, int depth, float* scores);

}  // namespace wasmgrad::attention
