// Softmax, its logarithm, and their gradients. Each row is shifted by its largest element, so no
// exponential overflows. A NaN reaches its whole row through the sum.
#include "ops/softmax.h"

#include "ops/row_function.h"
#include "ops/shifted_exp.h"
#include "simd/math.h"

namespace wasmgrad {
namespace {

struct Softmax {
  static void apply(const auto& row, const float* x, const float*, float* y) {
    const ShiftedExp exponential(largest_of(row, x));
    const Vec scale = 1 / row.sum([=](int i, int lanes) {
      const Vec power = exponential(load(x + i));
      store_first(y + i, power, lanes);
      return power;
    });
    row.write(y, [=](int i) { return load(y + i) * scale; });
  }
};

struct LogSoftmax {
  static void apply(const auto& row, const float* x, const float*, float* y) {
    const ShiftedExp exponential(largest_of(row, x));
    const Vec total = row.sum([=](int i, int) { return exponential(load(x + i)); });
    const Vec log_total = log(total * (1 / ShiftedExp::kScale));
    row.write(y, [=](int i) { return exponential.shifted(load(x + i)) - log_total; });
  }
};

// dx = y (dy - sum(dy y))
struct SoftmaxGrad {
  static void apply(const auto& row, const float* dy, const float* y, float* dx) {
    const Vec mean = row.sum([=](int i, int) { return load(dy + i) * load(y + i); });
    row.write(dx, [=](int i) { return (load(dy + i) - mean) * load(y + i); });
  }
};

// dx = dy - e^y sum(dy)
struct LogSoftmaxGrad {
  static void apply(const auto& row, const float* dy, const float* y, float* dx) {
    const Vec total = row.sum([=](int i, int) { return load(dy + i); });
    row.write(dx, [=](int i) { return madd(exp(load(y + i)), -total, load(dy + i)); });
  }
};

}  // namespace

Tensor softmax(const Tensor& logits, int axis) {
  return map_rows(kOverRows<Softmax>, logits, {}, axis);
}

Tensor log_softmax(const Tensor& logits, int axis) {
  return map_rows(kOverRows<LogSoftmax>, logits, {}, axis);
}

Tensor softmax_gradient(const Tensor& dy, const Tensor& y, int axis) {
  return map_rows(kOverRows<SoftmaxGrad>, dy, y, axis);
}

Tensor log_softmax_gradient(const Tensor& dy, const Tensor& y, int axis) {
  return map_rows(kOverRows<LogSoftmaxGrad>, dy, y, axis);
}

}  // namespace wasmgrad
