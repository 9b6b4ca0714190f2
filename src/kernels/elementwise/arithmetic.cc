// Sums, products, quotients and angles.
#include "kernels/elementwise/declare.h"

namespace wasmgrad {
namespace {

using namespace functor;

Vec add_three(Vec a, Vec b, Vec c) { return a + b + c; }

// Adds the terms from left to right. In float32, one pass adds two of them.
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
    sum = map(kMapped<add_three, 12>, {&sum, &terms[next], &terms[next + 1]});
  }
  for (; next < terms.size(); ++next)
    sum = map_promoted(kOverloads<Add>, std::array{sum, terms[next]});
  return sum;
}

constexpr Kernel kKernels[] = {
    binary<Add>("Add"),
    {"AddN", {{"tensors", kNumeric, Arity::kList}}, {}, add_n, kElementwise},
    binary<Sub>("Sub"),
    binary<Multiply>("Multiply"),
    binary<MultiplyOrZero>("MultiplyOrZero", {"MultiplyOrZero", {"b"}}, {"MultiplyOrZero", {"a"}}),
    unary<Neg>("Neg", {"Neg"}),

    binary<SquaredDifference>("SquaredDifference", {"SquaredDifferenceGrad", {"a", "b"}},
                              {"SquaredDifferenceGrad", {"b", "a"}}),
    gradient_kernel<SquaredDifference::gradient_a>("SquaredDifferenceGrad", {"a", "b"}),

    binary<RealDiv>("RealDiv", {"RealDivGradA", {"b"}}, {"RealDivGradB", {"a", "b"}}),
    gradient_kernel<RealDiv::gradient_a, RealDiv::kCycles>("RealDivGradA", {"b"}),
    gradient_kernel<RealDiv::gradient_b, 2 * RealDiv::kCycles>("RealDivGradB", {"a", "b"}),

    with_zero_gradient(binary<FloorDiv>("FloorDiv")),
    binary<Mod>("Mod"),
    with_constant_slope(
        gradient_kernel<Mod::gradient_b, FloorDiv::kCycles>("ModGradB", {"a", "b"})),

    binary<Atan2>("Atan2", {"Atan2GradA", {"a", "b"}}, {"Atan2GradB", {"a", "b"}}),
    gradient_kernel<Atan2::gradient_a, Atan2::kCycles / 2>("Atan2GradA", {"a", "b"}),
    gradient_kernel<Atan2::gradient_b, Atan2::kCycles / 2>("Atan2GradB", {"a", "b"}),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
