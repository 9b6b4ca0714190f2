// The gradient of softmaxCrossEntropy. tfjs-core composes the loss itself from other kernels.
#include <cstddef>

#include "core/kernel.h"
#include "core/parallel.h"
#include "ops/cast.h"
#include "ops/row_function.h"
#include "simd/math.h"

namespace wasmgrad {
namespace {

// For the loss -sum(labels * log p), with p = softmax(logits), the gradient by the logits is
// dy * (p * sum(labels) - labels).
Tensor softmax_cross_entropy_gradient(const Call& call) {
  const Shape& shape = call.input("labels").shape();
  require(!shape.empty(), "labels must have a rank of at least 1");
  require_shape(call.input("logProbabilities"), shape, "logProbabilities");
  require_shape(call.input("dy"), shape.slice(0, shape.size() - 1), "dy");

  Tensor dx = Tensor::uninitialized(DType::kFloat32, shape);
  if (dx.size() == 0) return dx;
  const Tensor dy = as_float(call.input("dy"));
  const Tensor labels = as_float(call.input("labels"));
  const Tensor log_p = as_float(call.input("logProbabilities"));
  const int classes = shape.back();
  parallel_for(dy.size(), int64_t{4} * classes, [&](int begin, int end) {
    for (int row = begin; row < end; ++row) {
      const ptrdiff_t start = static_cast<ptrdiff_t>(row) * classes;
      const Vec total =
          LongRow(classes).sum([&](int i, int) { return load(labels.data() + start + i); });
      const float scale = dy.data()[row];
      for (int i = 0; i < classes; i += kLanes) {
        const Vec p = exp(load(log_p.data() + start + i));
        const Vec slope = madd(p, total, -load(labels.data() + start + i));
        store_first(dx.mutable_data() + start + i, scale * slope, classes - i);
      }
    }
  });
  return dx;
}

constexpr Kernel kKernels[] = {
    {"SoftmaxCrossEntropyGrad",
     {{"dy", kRealOrBool}, {"labels", kRealOrBool}, {"logProbabilities", kRealOrBool}},
     {},
     softmax_cross_entropy_gradient},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
