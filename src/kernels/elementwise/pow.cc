// Powers. Most exponents are one constant, and the common ones have quicker forms.
#include <cmath>

#include "core/map_tracer.h"
#include "kernels/elementwise/declare.h"

namespace wasmgrad {
namespace {

using namespace functor;

// Up to this exponent, repeated squaring is quicker than the general form.
constexpr float kMaxWholeExponent = 16;

Vec whole_power(Vec a, IVec b) { return pow_whole(a, b[0]); }
Vec third_power(Vec a) { return a * a * a; }
// Unlike sqrt, pow takes -0 to 0 and -inf to inf.
Vec half_power(Vec a) { return abs(select(a == -kInfinity, a, sqrt(a))); }
Vec minus_half_power(Vec a) { return 1 / half_power(a); }

Tensor float_power(const Tensor& a, const Tensor& b) {
  if (b.size() == 1 && b.rank() <= a.rank() && request_data(b)) {
    const float exponent = *b.data();
    if (exponent == 1) return a;
    if (exponent == 2) return apply<Square>(a);
    if (exponent == 3) return map(kMapped<third_power>, {&a});
    if (exponent == 0.5F) return map(kMapped<half_power, Sqrt::kCycles>, {&a});
    if (exponent == -0.5F) return map(kMapped<minus_half_power, Rsqrt::kCycles>, {&a});
    if (exponent == std::trunc(exponent) && std::abs(exponent) <= kMaxWholeExponent) {
      const Tensor whole = cast(b, DType::kInt32);
      return map(kMapped<whole_power, Pow::kCycles / 2>, {&a, &whole});
    }
  }
  return apply<Pow>(a, b);
}

Tensor power(const Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  if (promote(a.dtype(), b.dtype()) != DType::kFloat32) return value_body<Pow>(call);
  return float_power(as_float(a), as_float(b));
}

Vec decrement(Vec b) { return b - 1; }

// dy b a^(b - 1). The lowered power has a pass of its own, so that it can take a quick form too.
Tensor power_gradient_a(const Call& call) {
  const Tensor b = as_float(call.input("b"));
  const Tensor lowered = float_power(as_float(call.input("a")), map(kMapped<decrement>, {&b}));
  const Tensor dy = as_float(call.input("dy"));
  return map(kMappedGradient<Pow::gradient_a>, {&dy, &b, &lowered});
}

constexpr Input kA = {"a", kRealOrBool};
constexpr Input kB = {"b", kRealOrBool};

constexpr Kernel kKernels[] = {
    {"Pow",
     {kA, kB},
     {},
     power,
     kElementwise,
     {{"PowGradA", {"a", "b"}}, {"PowGradB", {"a", "y"}}}},
    {"PowGradA", {kDy, kA, kB}, {}, power_gradient_a, kElementwise},
    gradient_kernel<Pow::gradient_b, Log::kCycles>("PowGradB", {"a", "y"}),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
