// Exponentials, logarithms, and the smooth activations made from them.
#include <numbers>

#include "kernels/elementwise/unary.h"
#include "simd/math.h"

namespace wasmgrad {
namespace {

// Its gradient is a Multiply by the output.
struct Exp {
  static constexpr int kCycles = 40;
  static Vec value(Vec x) { return exp(x); }
};

struct Expm1 {
  static constexpr int kCycles = 44;
  static Vec value(Vec x) { return expm1(x); }
  // Not from the output, because y + 1 has no digits left for a very negative x.
  static Vec gradient(Vec dy, Vec x) { return dy * exp(x); }
};

// Its gradient is a RealDiv by the input.
struct Log {
  static constexpr int kCycles = 44;
  static Vec value(Vec x) { return log(x); }
};

struct Log1p {
  static constexpr int kCycles = 56;
  static Vec value(Vec x) { return log1p(x); }
  static Vec gradient(Vec dy, Vec x) { return dy / (1 + x); }
};

struct Sigmoid {
  static constexpr int kCycles = 48;
  static Vec value(Vec x) { return sigmoid(x); }
  static Vec gradient(Vec dy, Vec y) { return dy * (y * (1 - y)); }
};

struct Softplus {
  static constexpr int kCycles = 60;
  static Vec value(Vec x) { return softplus(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * sigmoid(x); }
};

struct Erf {
  static constexpr int kCycles = 60;
  static Vec value(Vec x) { return erf(x); }
  static Vec gradient(Vec dy, Vec x) {
    return dy * (2 * std::numbers::inv_sqrtpi_v<float> * exp_nonpositive(-x * x));
  }
};

struct Elu {
  static constexpr int kCycles = 40;
  static Vec value(Vec x) { return at_least(x, 0) + expm1_nonpositive(at_most(x, 0)); }
  static Vec gradient(Vec dy, Vec y) { return dy * (at_most(y, 0) + 1); }
};

struct Selu {
  static constexpr int kCycles = 44;
  static constexpr float kScale = 1.05070099F;
  static constexpr float kScaleAlpha = 1.75809934F;
  static Vec value(Vec x) {
    return madd(at_least(x, 0), kScale, kScaleAlpha * expm1_nonpositive(at_most(x, 0)));
  }
  static Vec gradient(Vec dy, Vec x) {
    return dy * select(x > 0, Vec(kScale), kScaleAlpha * exp_nonpositive(at_most(x, 0)));
  }
};

constexpr Kernel kKernels[] = {
    unary<Elu>("Elu"),
    unary_gradient<Elu>("EluGrad", "y"),
    unary<Erf>("Erf"),
    unary_gradient<Erf>("ErfGrad"),
    unary<Exp>("Exp"),
    unary<Expm1>("Expm1"),
    unary_gradient<Expm1>("Expm1Grad"),
    unary<Log>("Log"),
    unary<Log1p>("Log1p"),
    unary_gradient<Log1p>("Log1pGrad"),
    unary<Selu>("Selu"),
    unary_gradient<Selu>("SeluGrad"),
    unary<Sigmoid>("Sigmoid"),
    unary_gradient<Sigmoid>("SigmoidGrad", "y"),
    unary<Softplus>("Softplus"),
    unary_gradient<Softplus>("SoftplusGrad"),
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
