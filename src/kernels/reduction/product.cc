// Prod and its gradient. Factors are taken in order: regrouped, a part could overflow where the
// whole does not, and then a zero among them would give NaN.
#include <array>

#include "core/convert.h"
#include "core/kernel.h"
#include "kernels/reduction/plan.h"
#include "kernels/reduction/scan.h"

namespace wasmgrad {
namespace {

template <typename T>
Tensor multiply_lines(const Tensor& factors, const Lines& lines, const Shape& shape) {
  Tensor result = Tensor::uninitialized(factors.dtype(), shape);
  walk_lines(
      lines, false, [](int) { return Running<T>{1}; },
      [x = factors.data<T>()](Running<T>& product, int i) { product *= x[i]; },
      [y = result.mutable_data<T>()](Running<T> product, int line) {
        y[line] = static_cast<T>(product);
      });
  return result;
}

constexpr Reducer kProduct = {multiply_lines<float>, multiply_lines<uint32_t>, 1};

Tensor prod(const Call& call) {
  return reduce(kProduct, call.input(0), {call.input(0).shape(), call});
}

// The chain rule, from the first of the passes to the last.
Tensor backpropagate(const Tensor& dy, const Tensor& factors, std::span<const Lines> passes) {
  const Lines& lines = passes.front();
  const Tensor by_line =
      passes.size() == 1 ? dy
                         : backpropagate(dy, multiply_lines<float>(factors, lines, {lines.count()}),
                                         passes.subspan(1));
  const Scratch<double> weights(factors.size());
  walk_lines(
      lines, true, [start = by_line.data()](int line) { return double{start[line]}; },
      [x = factors.data(), weight = weights.data()](double& later, int i) {
        weight[i] = later;
        later *= x[i];
      },
      [](double, int) {});
  return times_earlier_factors(weights.data(), factors, lines, false);
}

Tensor prod_gradient(const Call& call) {
  Tensor x = as_float(call.input("x"));
  const ReductionPlan plan(x.shape(), call);
  Tensor dy = plan.aligned(call.input("dy"), "dy");
  if (x.size() == 0) return x;
  if (plan.passes().empty()) return dy;
  return backpropagate(dy, x, plan.passes());
}

constexpr Kernel kKernels[] = {
    {"Prod", {{"x", kReal}}, {"axis", "keepDims"}, prod},
    {"ProdGrad", {{"dy", kReal}, {"x", kReal}}, {"axis"}, prod_gradient},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
