// y = (x - mean) * scale / sqrt(variance + epsilon) + offset, where all but x broadcast to x.
// The square root and the division are taken on the parameters, once per channel.
#include "core/kernel.h"
#include "core/map.h"
#include "ops/cast.h"
#include "ops/defaults.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace wasmgrad {
namespace {

// The mean is subtracted first: folded into the offset, a large one would cancel x's digits.
Vec normalize(Vec x, Vec mean, Vec factor, Vec offset) { return madd(x - mean, factor, offset); }

Vec negated_product(Vec a, Vec b) { return -a * b; }
Vec times_deviation(Vec dy, Vec x, Vec mean) { return dy * (x - mean); }
Vec standardize(Vec a, Vec variance, Vec epsilon) { return a / sqrt(variance + epsilon); }
Vec by_variance(Vec covariance, Vec factor, Vec variance, Vec epsilon) {
  return -0.5F * covariance * factor / (variance + epsilon);
}

struct BatchNorm {
  Tensor x, mean, variance, scale, epsilon;

  explicit BatchNorm(const Call& call)
      : x(as_float(call.input("x"))),
        mean(parameter(call.input("mean"))),
        variance(parameter(call.input("variance"))),
        scale(parameter(call.input("scale"), 1)),
        epsilon(Tensor::scalar(static_cast<float>(
            call.attribute("varianceEpsilon").number_or(kDefaultBatchNormEpsilon)))) {}

  Tensor parameter(const Tensor& given, float fallback = 0) const {
    if (!given) return Tensor::scalar(fallback);
    require_broadcast(given.shape(), x.shape());
    return as_float(given);
  }

  Tensor standardized(const Tensor& a) const {
    return map(kMapped<standardize, 32>, {&a, &variance, &epsilon});
  }

  // Sums over the axes along which the mean, the variance and the scale are all constant.
  Tensor sum_by_channel(const Tensor& terms) const {
    return sum_to(
        terms, broadcast_shapes(mean.shape(), broadcast_shapes(variance.shape(), scale.shape())));
  }
};

Tensor batch_norm(const Call& call) {
  const BatchNorm norm(call);
  const Tensor offset = norm.parameter(call.input("offset"));
  const Tensor factor = norm.standardized(norm.scale);
  return map(kMapped<normalize>, {&norm.x, &norm.mean, &factor, &offset});
}

// The gradient of the one input that the attribute `input` names. The offset's is a plain sum.
Tensor batch_norm_gradient(const Call& call) {
  enum : unsigned char { kX, kMean, kVariance, kScale };
  const int input = call.attribute("input").choice({"x", "mean", "variance", "scale"});
  const BatchNorm norm(call);
  const Tensor dy = as_float(call.input("dy"));
  require_shape(dy, norm.x.shape(), "dy");
  const Tensor factor = norm.standardized(norm.scale);
  if (input == kX) return apply<functor::Multiply>(dy, factor);
  if (input == kMean) {
    const Tensor total = norm.sum_by_channel(dy);
    return sum_to(map(kMapped<negated_product>, {&total, &factor}), norm.mean.shape());
  }
  const Tensor covariance =
      norm.sum_by_channel(map(kMapped<times_deviation>, {&dy, &norm.x, &norm.mean}));
  if (input == kScale) return sum_to(norm.standardized(covariance), norm.scale.shape());
  return sum_to(
      map(kMapped<by_variance, 16>, {&covariance, &factor, &norm.variance, &norm.epsilon}),
      norm.variance.shape());
}

constexpr Input kScaleInput = {"scale", kRealOrBool, Arity::kOptional};

constexpr Kernel kKernels[] = {
    {"FusedBatchNorm",
     {{"x", kRealOrBool},
      {"mean", kRealOrBool},
      {"variance", kRealOrBool},
      kScaleInput,
      {"offset", kRealOrBool, Arity::kOptional}},
     {"varianceEpsilon"},
     batch_norm},
    {"FusedBatchNormGrad",
     {{"dy", kRealOrBool},
      {"x", kRealOrBool},
      {"mean", kRealOrBool},
      {"variance", kRealOrBool},
      kScaleInput},
     {"varianceEpsilon", "input"},
     batch_norm_gradient},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
