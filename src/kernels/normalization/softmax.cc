// Softmax, its logarithm, and their gradients. Each row is shifted by its largest element, so no
// exponential overflows. A NaN reaches its whole row through the sum.
#include "kernels/normalization/softmax.h"

#include "core/convert.h"
#include "core/kernel.h"
#include "kernels/normalization/rows.h"
#include "simd/math.h"

namespace wasmgrad {
namespace {

Vec largest_of(const auto& row, const float* x) {
  return row.max([=](int i, int) { return load(x + i); });
}

struct Softmax {
  static void apply(const auto& row, const float* x, const float*, float* y) {
    const Vec largest = largest_of(row, x);
    const Vec scale = 1 / row.sum([=](int i, int lanes) {
      const Vec power = exp_nonpositive(load(x + i) - largest);
      store_first(y + i, power, lanes);
      return power;
    });
    row.write(y, [=](int i) { return load(y + i) * scale; });
  }
};

struct LogSoftmax {
  static void apply(const auto& row, const float* x, const float*, float* y) {
    const Vec largest = largest_of(row, x);
    const Vec log_total =
        log(row.sum([=](int i, int) { return exp_nonpositive(load(x + i) - largest); }));
    row.write(y, [=](int i) { return (load(x + i) - largest) - log_total; });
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

// tfjs calls the axis `dim` in Softmax, and `axis` in LogSoftmax.
int axis_of(const Call& call) {
  return call.attribute("dim").integer_or(call.attribute("axis").integer_or(-1));
}

template <typename Op>
Tensor forward(const Call& call) {
  return map_rows(kOverRows<Op>, as_float(call.input(0)), {}, axis_of(call));
}

template <typename Op>
Tensor backward(const Call& call) {
  require_shape(call.input(0), call.input(1).shape(), "dy");
  return map_rows(kOverRows<Op>, as_float(call.input(0)), call.input(1), axis_of(call));
}

constexpr Kernel kKernels[] = {
    {"LogSoftmax", {{"logits", kReal}}, {"axis"}, forward<LogSoftmax>},
    {"LogSoftmaxGrad", {{"dy", kReal}, {"y", kFloat}}, {"axis"}, backward<LogSoftmaxGrad>},
    {"Softmax", {{"logits", kReal}}, {"dim"}, forward<Softmax>},
    {"SoftmaxGrad", {{"dy", kReal}, {"y", kFloat}}, {"dim"}, backward<SoftmaxGrad>},
};
const Registration registration(kKernels);

}  // namespace

Tensor softmax(const Tensor& logits) { return map_rows(kOverRows<Softmax>, logits, {}, -1); }

}  // namespace wasmgrad
