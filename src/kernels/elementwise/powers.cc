// Roots, reciprocals and powers.
#include <cmath>

#include "kernels/elementwise/unary.h"
#include "simd/math.h"
#include "simd/power.h"

namespace wasmgrad {
namespace {

struct Reciprocal {
  static constexpr int kCycles = 16;
  static Vec value(Vec x) { return 1 / x; }
  // In this order, because y * y leaves the range of float32 long before the result does.
  static Vec gradient(Vec dy, Vec y) { return -(dy * y) * y; }
};

struct Sqrt {
  static constexpr int kCycles = 20;
  static Vec value(Vec x) { return sqrt(x); }
  static Vec gradient(Vec dy, Vec y) { return dy / (y + y); }
};

struct Rsqrt {
  static constexpr int kCycles = 32;
  static Vec value(Vec x) { return 1 / sqrt(x); }
  static Vec gradient(Vec dy, Vec y) { return -0.5F * dy * y * y * y; }
};

constexpr int kPowCycles = 200;
constexpr float kMaxWholeExponent = 16;

Vec general_power(Vec a, Vec b) { return pow(a, b); }
Vec whole_power(Vec a, IVec b) { return pow_whole(a, b[0]); }
Vec second_power(Vec a) { return a * a; }
Vec third_power(Vec a) { return a * a * a; }
// Unlike sqrt, pow takes -0 to 0 and -inf to inf.
Vec half_power(Vec a) { return abs(select(a == -kInfinity, a, sqrt(a))); }
Vec minus_half_power(Vec a) { return 1 / half_power(a); }

// Most exponents are one constant, and the common ones have quicker forms.
Tensor float_power(const Tensor& a, const Tensor& b) {
  if (b.size() == 1 && b.rank() <= a.rank()) {
    const float exponent = *b.data();
    if (exponent == 1) return a;
    if (exponent == 2) return map(kMapped<second_power>, {&a});
    if (exponent == 3) return map(kMapped<third_power>, {&a});
    if (exponent == 0.5F) return map(kMapped<half_power, 24>, {&a});
    if (exponent == -0.5F) return map(kMapped<minus_half_power, 36>, {&a});
    if (exponent == std::trunc(exponent) && std::abs(exponent) <= kMaxWholeExponent) {
      const Tensor whole = converted(b, DType::kInt32);
      return map(kMapped<whole_power, 80>, {&a, &whole});
    }
  }
  return map(kMapped<general_power, kPowCycles>, {&a, &b});
}

// Wraps on overflow. A negative power is truncated, so it is 0 unless the base is 1 or -1.
[[gnu::noinline]] IVec int_power(IVec a, IVec b) {
  IVec product = 1;
  UVec square = std::bit_cast<UVec>(a);
  for (UVec bits = std::bit_cast<UVec>(b); any(bits != 0); bits >>= 1, square *= square) {
    const UVec next = std::bit_cast<UVec>(product) * square;
    product = select((bits & 1) != 0, std::bit_cast<IVec>(next), product);
  }
  return product & ((b >= 0) | (a == 1) | (a == -1));
}

IVec int_power_lanes(IVec a, IVec b) { return int_power(a, b); }

Tensor power(const Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  if (promote(a.dtype(), b.dtype()) == DType::kFloat32)
    return float_power(as_float(a), as_float(b));
  return map_promoted({.ints = kMapped<int_power_lanes, 100>}, call.inputs());
}

Vec decrement(Vec b) { return b - 1; }
// a^0 is constant, even where a^-1 is infinite.
Vec base_gradient(Vec dy, Vec b, Vec lowered) { return dy * keep(b != 0, b * lowered); }

// dy b a^(b - 1), in two passes so that the lowered power can take a quick form too.
Tensor power_gradient_a(const Call& call) {
  const Tensor b = as_float(call.input("b"));
  const Tensor lowered = float_power(as_float(call.input("a")), map(kMapped<decrement>, {&b}));
  const Tensor dy = as_float(call.input("dy"));
  return map(kMapped<base_gradient, 12>, {&dy, &b, &lowered});
}

// As in TensorFlow, a base without a logarithm passes nothing to the exponent.
Vec exponent_gradient(Vec dy, Vec a, Vec y) { return dy * keep(~(a <= 0), y * log(a)); }

constexpr Kernel kKernels[] = {
    binary("Pow", power),
    {"PowGradA", {{"dy", kReal}, {"a", kReal}, {"b", kReal}}, {}, power_gradient_a},
    {"PowGradB",
     {{"dy", kReal}, {"a", kReal}, {"y", kReal}},
     {},
     float_kernel<exponent_gradient, 48>},
    unary<Reciprocal>("Reciprocal"),
    unary_gradient<Reciprocal>("ReciprocalGrad", "y"),
    unary<Rsqrt>("Rsqrt"),
    unary_gradient<Rsqrt>("RsqrtGrad", "y"),
    unary<Sqrt>("Sqrt"),
    unary_gradient<Sqrt>("SqrtGrad", "y"),
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
