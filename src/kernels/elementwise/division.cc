// Quotients and remainders. FloorDiv rounds down, so Mod has the sign of the divisor.
#include <cmath>

#include "kernels/elementwise/dispatch.h"
#include "simd/math.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace {

Vec divide(Vec a, Vec b) { return a / b; }
// Two divisions, because b * b leaves the range of float32 long before the result does.
Vec divide_gradient_b(Vec dy, Vec a, Vec b) { return -(dy * (a / b)) / b; }

// In double precision, a quotient just below an integer does not round up to it.
Wide floored_quotient(Wide a, Wide b) { return floor(a / b); }

Vec floor_divide(Vec a, Vec b) { return in_double(floored_quotient, a, b); }

// Dividing by zero gives 0, and -2^31 / -1 wraps.
IVec floor_divide_ints(IVec a, IVec b) {
  const Wide low = floored_quotient(widen_low(a), widen_low(b));
  const Wide high = floored_quotient(widen_high(a), widen_high(b));
  return low_words(low + kWideRounder, high + kWideRounder) & (b != 0);
}

IVec modulo_ints(IVec a, IVec b) {
  const UVec multiple = std::bit_cast<UVec>(floor_divide_ints(a, b)) * std::bit_cast<UVec>(b);
  return std::bit_cast<IVec>(std::bit_cast<UVec>(a) - multiple) & (b != 0);
}

[[gnu::noinline]] Vec redo_modulo(Vec result, IVec lanes, Vec a, Vec b) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if (lanes[lane] == 0) continue;
    const float rest = std::fmod(a[lane], b[lane]);
    result[lane] = rest != 0 && (rest < 0) != (b[lane] < 0) ? rest + b[lane] : rest;
  }
  return result;
}

Vec modulo(Vec a, Vec b) {
  const Vec result = in_double([](Wide x, Wide y) { return x - floored_quotient(x, y) * y; }, a, b);
  // Below this quotient, both it and its product with b are exact.
  const IVec inexact = (abs(a) > abs(b) * 0x1p27F) | (abs(b) == kInfinity);
  return any(inexact) ? redo_modulo(result, inexact, a, b) : result;
}

Vec modulo_gradient_b(Vec dy, Vec a, Vec b) { return -dy * floor_divide(a, b); }

constexpr Kernel kKernels[] = {
    binary("FloorDiv", kRealKernel<floor_divide, floor_divide_ints, 48>),
    binary("Mod", kRealKernel<modulo, modulo_ints, 64>),
    binary_gradient<modulo_gradient_b, 48>("ModGradB"),
    binary("RealDiv", float_kernel<divide, 16>),
    binary_gradient<divide_gradient_b, 32>("RealDivGradB"),
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
