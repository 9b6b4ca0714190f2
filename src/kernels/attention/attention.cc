// softmax(scale q k^T) v and its gradient, on [batch, heads, time, depth]. Neither stores the
// square of scores.
#include <cmath>

#include "core/kernel.h"
#include "kernels/attention/problem.h"

namespace wasmgrad::attention {
namespace {

constexpr int kNormalizerFloats = sizeof(Normalizer) / sizeof(float);
constexpr int kStatisticsFloats = sizeof(Statistics) / sizeof(float);
// A mask that is left out is this scalar.
constexpr uint8_t kVisible = 1;

// The shape of something that has `length` numbers for each query.
Shape per_query(const Tensor& q, int length) { return {q.dim(0), q.dim(1), q.dim(2), length}; }

Problem parse(const Call& call) {
  const Tensor& q = call.input("q");
  const Tensor& k = call.input("k");
  const Tensor& v = call.input("v");
  const Tensor& mask = call.input("mask");
  require_rank(q, 4, "q");
  require_rank(k, 4, "k");
  require_rank(v, 4, "v");
  require_shape(k, {q.dim(0), k.dim(1), k.dim(2), q.dim(3)}, "k");
  require_shape(v, {k.dim(0), k.dim(1), k.dim(2), v.dim(3)}, "v");
  require(k.dim(1) > 0 ? q.dim(1) % k.dim(1) == 0 : q.dim(1) == 0,
          "the {} heads of q must be a multiple of the {} of k", q.dim(1), k.dim(1));
  const auto scale = static_cast<float>(call.attribute("scale").number());
  require(std::isfinite(scale), "scale must be finite, but is {}", scale);
  return {
      .query_heads = q.shape().product(0, 2),
      .key_heads = k.shape().product(0, 2),
      .queries = q.dim(2),
      .keys = k.dim(2),
      .depth = q.dim(3),
      .value_depth = v.dim(3),
      .scale = scale,
      .causal = call.attribute("causal").flag(),
      .q = q.data(),
      .k = k.data(),
      .v = v.data(),
      .mask = mask ? mask.data<uint8_t>() : &kVisible,
      .mask_strides = broadcast_strides(mask.shape(), per_query(q, k.dim(2))),
      .heads_per_example = q.dim(1),
  };
}

Tensors attention(const Call& call) {
  const Problem problem = parse(call);
  const Tensor& q = call.input("q");
  const Tensor y = Tensor::zeros(DType::kFloat32, per_query(q, problem.value_depth));
  const Tensor normalizers = Tensor::zeros(DType::kFloat32, per_query(q, kNormalizerFloats));
  if (y.size() > 0) {
    const auto attend = problem.queries == 1 ? attend_one_query : attend_by_tiles;
    attend(problem, {y.mutable_data(), normalizers.mutable_data<Normalizer>()});
  }
  return {y, normalizers};
}

Tensors attention_gradient(const Call& call) {
  const Problem problem = parse(call);
  const Tensor& q = call.input("q");
  const Tensor& dy = call.input("dy");
  const Tensor& statistics = call.input("statistics");
  require_shape(dy, per_query(q, problem.value_depth), "dy");
  require_shape(statistics, per_query(q, kStatisticsFloats), "statistics");
  Tensors gradients;
  for (const char* name : {"q", "k", "v"}) {
    gradients.push_back(Tensor::zeros(DType::kFloat32, call.input(name).shape()));
  }
  if (dy.size() > 0) {
    add_gradients(
        problem, dy.data(), statistics.data<Statistics>(),
        {gradients[0].mutable_data(), gradients[1].mutable_data(), gradients[2].mutable_data()});
  }
  return gradients;
}

constexpr Input kMask = {"mask", kBool, Arity::kOptional};

constexpr Kernel kKernels[] = {
    {"Attention",
     {{"q", kFloat}, {"k", kFloat}, {"v", kFloat}, kMask},
     {"scale", "causal"},
     attention},
    {"AttentionGrad",
     {{"dy", kFloat}, {"q", kFloat}, {"k", kFloat}, {"v", kFloat}, {"statistics", kFloat}, kMask},
     {"scale", "causal"},
     attention_gradient},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad::attention
