// The hyperbolic functions and their inverses.
#include "simd/hyperbolic.h"

#include "kernels/elementwise/unary.h"

namespace wasmgrad {
namespace {

struct Sinh {
  static constexpr int kCycles = 60;
  static Vec value(Vec x) { return sinh(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * cosh(x); }
};

struct Cosh {
  static constexpr int kCycles = 60;
  static Vec value(Vec x) { return cosh(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * sinh(x); }
};

struct Tanh {
  static constexpr int kCycles = 44;
  static Vec value(Vec x) { return tanh(x); }
  static Vec gradient(Vec dy, Vec y) { return dy * ((1 - y) * (1 + y)); }
};

struct Asinh {
  static constexpr int kCycles = 90;
  static Vec value(Vec x) { return asinh(x); }
  // The bound takes over where the square overflows.
  static Vec gradient(Vec dy, Vec x) { return dy / at_most(sqrt(madd(x, x, 1)), abs(x) + 1); }
};

struct Acosh {
  static constexpr int kCycles = 80;
  static Vec value(Vec x) { return acosh(x); }
  // Factored, because x * x - 1 loses its digits near 1. The bound takes over where it overflows.
  static Vec gradient(Vec dy, Vec x) { return dy / at_most(abs(sqrt((x - 1) * (x + 1))), abs(x)); }
};

struct Atanh {
  static constexpr int kCycles = 70;
  static Vec value(Vec x) { return atanh(x); }
  static Vec gradient(Vec dy, Vec x) { return dy / (1 - x) / (1 + x); }
};

constexpr Kernel kKernels[] = {
    unary<Acosh>("Acosh"), unary_gradient<Acosh>("AcoshGrad"),
    unary<Asinh>("Asinh"), unary_gradient<Asinh>("AsinhGrad"),
    unary<Atanh>("Atanh"), unary_gradient<Atanh>("AtanhGrad"),
    unary<Cosh>("Cosh"),   unary_gradient<Cosh>("CoshGrad"),
    unary<Sinh>("Sinh"),   unary_gradient<Sinh>("SinhGrad"),
    unary<Tanh>("Tanh"),   unary_gradient<Tanh>("TanhGrad", "y"),
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
