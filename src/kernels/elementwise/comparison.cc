// Comparisons and tests of class, which give bools. Strings compare by their bytes.
#include "kernels/elementwise/dispatch.h"
#include "simd/math.h"

namespace wasmgrad {
namespace {

template <typename V>
Bools equal(V a, V b) {
  return {a == b};
}

template <typename V>
Bools not_equal(V a, V b) {
  return {a != b};
}

template <typename V>
Bools less(V a, V b) {
  return {a < b};
}

template <typename V>
Bools less_equal(V a, V b) {
  return {a <= b};
}

template <typename V>
Bools greater(V a, V b) {
  return {a > b};
}

template <typename V>
Bools greater_equal(V a, V b) {
  return {a >= b};
}

Bools test_nan(Vec x) { return {is_nan(x)}; }
Bools test_infinite(Vec x) { return {abs(x) == kInfinity}; }
Bools test_finite(Vec x) { return {abs(x) < kInfinity}; }

constexpr DTypes kOrdered = kReal | kString;

constexpr Kernel kKernels[] = {
    binary("Equal", kRealKernel<equal<Vec>, equal<IVec>>, kOrdered),
    binary("Greater", kRealKernel<greater<Vec>, greater<IVec>>, kOrdered),
    binary("GreaterEqual", kRealKernel<greater_equal<Vec>, greater_equal<IVec>>, kOrdered),
    {"IsFinite", {{"x", kReal}}, {}, float_kernel<test_finite>},
    {"IsInf", {{"x", kReal}}, {}, float_kernel<test_infinite>},
    {"IsNan", {{"x", kReal}}, {}, float_kernel<test_nan>},
    binary("Less", kRealKernel<less<Vec>, less<IVec>>, kOrdered),
    binary("LessEqual", kRealKernel<less_equal<Vec>, less_equal<IVec>>, kOrdered),
    binary("NotEqual", kRealKernel<not_equal<Vec>, not_equal<IVec>>, kOrdered),
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
