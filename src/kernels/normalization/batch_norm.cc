// y = (x - mean) * scale / sqrt(variance + epsilon) + offset, where all but x broadcast to x.
// The square root and the division are taken on the parameters, once per channel.
#include "core/kernel.h"
#include "core/map.h"
#include "ops/cast.h"
#include "ops/defaults.h"
#include "ops/elementwise.h"

namespace wasmgrad {
namespace {

// The mean is subtracted first: folded into the offset, a large one would cancel x's digits.
Vec normalize(Vec x, Vec mean, Vec factor, Vec offset) { return madd(x - mean, factor, offset); }

Vec inverse_deviation(Vec variance, Vec epsilon) { return 1 / sqrt(variance + epsilon); }

Tensor batch_norm(const Call& call) {
  const Tensor x = as_float(call.input("x"));
  const auto parameter = [&](const char* name) {
    const Tensor& given = call.input(name);
    if (!given) return Tensor::scalar(0);
    require_broadcast(given.shape(), x.shape());
    return as_float(given);
  };
  const Tensor mean = parameter("mean");
  const Tensor variance = parameter("variance");
  const Tensor offset = parameter("offset");
  const Tensor epsilon = Tensor::scalar(
      static_cast<float>(call.attribute("varianceEpsilon").number_or(kDefaultBatchNormEpsilon)));
  Tensor factor = map(kMapped<inverse_deviation, functor::Rsqrt::kCycles>, {&variance, &epsilon});
  if (call.input("scale")) factor = apply<functor::Multiply>(factor, parameter("scale"));
  return map(kMapped<normalize>, {&x, &mean, &factor, &offset});
}

constexpr Kernel kKernels[] = {
    {"FusedBatchNorm",
     {{"x", kRealOrBool},
      {"mean", kRealOrBool},
      {"variance", kRealOrBool},
      {"scale", kRealOrBool, Arity::kOptional},
      {"offset", kRealOrBool, Arity::kOptional}},
     {"varianceEpsilon"},
     batch_norm,
     kElementwise},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
