// Sums, differences and products. The int32 forms are unsigned, so that they wrap.
#include "kernels/complex/complex.h"
#include "kernels/elementwise/unary.h"

namespace wasmgrad {
namespace {

template <typename V>
V add(V a, V b) {
  return a + b;
}

template <typename V>
V add_three(V a, V b, V c) {
  return a + b + c;
}

template <typename V>
V subtract(V a, V b) {
  return a - b;
}

template <typename V>
V multiply(V a, V b) {
  return a * b;
}

template <typename V>
V negate(V x) {
  return -x;
}

template <typename V>
V square(V x) {
  return x * x;
}

template <typename V>
V squared_difference(V a, V b) {
  return square(a - b);
}

// Applies a real function to the real and imaginary parts alike.
template <auto kFunction, typename... Args>
Complexes by_parts(Args... z) {
  return {kFunction(z.low...), kFunction(z.high...)};
}

Complexes complex_product(Complexes a, Complexes b) {
  return Complexes::from_parts(a.real() * b.real() - a.imag() * b.imag(),
                               a.real() * b.imag() + a.imag() * b.real());
}

constexpr Overloads kAdd = {kMapped<add<Vec>>, kMapped<add<UVec>>,
                            kMappedComplex<by_parts<add<Vec>, Complexes, Complexes>>};
constexpr Overloads kSubtract = {kMapped<subtract<Vec>>, kMapped<subtract<UVec>>,
                                 kMappedComplex<by_parts<subtract<Vec>, Complexes, Complexes>>};
constexpr Overloads kMultiply = {kMapped<multiply<Vec>>, kMapped<multiply<UVec>>,
                                 kMappedComplex<complex_product, 32>};
constexpr Overloads kNegate = {kMapped<negate<Vec>>, kMapped<negate<UVec>>,
                               kMappedComplex<by_parts<negate<Vec>, Complexes>>};

// From left to right, and for float32 two terms in a pass.
Tensor add_n(const Call& call) {
  const std::span<const Tensor> terms = call.inputs();
  Tensor sum = terms[0];
  for (const Tensor& term : terms) {
    require(term.dtype() == sum.dtype(), "the inputs must have one dtype, but are {} and {}",
            sum.dtype(), term.dtype());
    require_shape(term, sum.shape(), "each input");
  }
  size_t next = 1;
  for (; sum.dtype() == DType::kFloat32 && next + 1 < terms.size(); next += 2) {
    sum = map(kMapped<add_three<Vec>, 12>, {&sum, &terms[next], &terms[next + 1]});
  }
  for (; next < terms.size(); ++next) sum = map_promoted(kAdd, std::array{sum, terms[next]});
  return sum;
}

Vec square_gradient(Vec dy, Vec x) { return dy * (x + x); }
// For a. Swapping a and b gives the other.
Vec squared_difference_gradient(Vec dy, Vec a, Vec b) { return square_gradient(dy, a - b); }

constexpr Kernel kKernels[] = {
    binary("Add", overloaded_kernel<kAdd>, kNumeric),
    {"AddN", {{"tensors", kNumeric, Arity::kList}}, {}, add_n},
    binary("Multiply", overloaded_kernel<kMultiply>, kNumeric),
    {"Neg", {{"x", kNumeric}}, {}, overloaded_kernel<kNegate>},
    {"Square", {{"x", kReal}}, {}, kRealKernel<square<Vec>, square<UVec>>},
    {"SquareGrad", {{"dy", kReal}, {"x", kReal}}, {}, float_kernel<square_gradient>},
    binary("SquaredDifference", kRealKernel<squared_difference<Vec>, squared_difference<UVec>>),
    binary_gradient<squared_difference_gradient>("SquaredDifferenceGrad"),
    binary("Sub", overloaded_kernel<kSubtract>, kNumeric),
};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
