// The circular functions and their inverses.
#include "simd/trigonometry.h"

#include "kernels/elementwise/unary.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace {

Vec angle(Vec a, Vec b) { return atan2(a, b); }

// In double precision, where the squares neither overflow nor vanish.
Vec angle_gradient_a(Vec dy, Vec a, Vec b) {
  return dy * in_double([](Wide y, Wide x) { return x / (x * x + y * y); }, a, b);
}

Vec angle_gradient_b(Vec dy, Vec a, Vec b) { return -angle_gradient_a(dy, b, a); }

struct Sin {
  static constexpr int kCycles = 90;
  static Vec value(Vec x) { return sin(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * cos(x); }
};

struct Cos {
  static constexpr int kCycles = 90;
  static Vec value(Vec x) { return cos(x); }
  static Vec gradient(Vec dy, Vec x) { return -dy * sin(x); }
};

struct Tan {
  static constexpr int kCycles = 100;
  static Vec value(Vec x) { return tan(x); }
  static Vec gradient(Vec dy, Vec y) { return dy * madd(y, y, 1); }
};

struct Asin {
  static constexpr int kCycles = 80;
  static Vec value(Vec x) { return asin(x); }
  static Vec gradient(Vec dy, Vec x) { return dy / sqrt((1 - x) * (1 + x)); }
};

struct Acos {
  static constexpr int kCycles = 100;
  static Vec value(Vec x) { return acos(x); }
  static Vec gradient(Vec dy, Vec x) { return -Asin::gradient(dy, x); }
};

struct Atan {
  static constexpr int kCycles = 80;
  static Vec value(Vec x) { return atan(x); }
  static Vec gradient(Vec dy, Vec x) { return angle_gradient_a(dy, x, 1); }
};

constexpr Kernel kKernels[] = {
    unary<Acos>("Acos"),
    unary_gradient<Acos>("AcosGrad"),
    unary<Asin>("Asin"),
    unary_gradient<Asin>("AsinGrad"),
    unary<Atan>("Atan"),
    unary_gradient<Atan>("AtanGrad"),
    binary("Atan2", float_kernel<angle, 120>),
    binary_gradient<angle_gradient_a, 56>("Atan2GradA"),
    binary_gradient<angle_gradient_b, 56>("Atan2GradB"),
    unary<Cos>("Cos"),
    unary_gradient<Cos>("CosGrad"),
    unary<Sin>("Sin"),
    unary_gradient<Sin>("SinGrad"),
    unary<Tan>("Tan"),
    unary_gradient<Tan>("TanGrad", "y"),
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
