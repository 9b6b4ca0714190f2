// Prod and its gradient. Floats are multiplied in order and in double precision: regrouped, a part
// could overflow where the whole does not, and then a zero among them would give NaN.
#include "core/kernel.h"
#include "kernels/reduction/axes.h"
#include "kernels/reduction/scan.h"
#include "ops/cast.h"
#include "ops/fold.h"
#include "ops/reduce.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace {

struct IntProduct {
  static constexpr uint32_t kIdentity = 1;
  static UVec combine(UVec a, UVec b) { return a * b; }
};

// No four floats take a double out of its range.
Wide product_of(Wide a, Wide b, Wide c, Wide d) { return (a * b) * (c * d); }

// A row to a lane.
void multiply_rows(const float* x, float* y, int rows, int length) {
  for (int row = 0; row < rows; row += kLanes, x += kLanes * length) {
    const float* x1 = row + 1 < rows ? x + length : x;
    const float* x2 = row + 2 < rows ? x1 + length : x;
    const float* x3 = row + 3 < rows ? x2 + length : x;
    Wide low = 1;
    Wide high = 1;
#pragma clang loop unroll(disable)
    for (int i = 0; i < length; i += kLanes) {
      Vec a = load(x + i), b = load(x1 + i), c = load(x2 + i), d = load(x3 + i);
      transpose(a, b, c, d);
      if (i + 3 >= length) d = 1;
      if (i + 2 >= length) c = 1;
      if (i + 1 >= length) b = 1;
      low *= product_of(widen_low(a), widen_low(b), widen_low(c), widen_low(d));
      high *= product_of(widen_high(a), widen_high(b), widen_high(c), widen_high(d));
    }
    store_first(y + row, __builtin_shufflevector(narrow(low), narrow(high), 0, 1, 4, 5),
                rows - row);
  }
}

Tensor multiply_lines(const Tensor& factors, const Lines& lines, const Shape& shape) {
  Tensor result = Tensor::uninitialized(DType::kFloat32, shape);
  const float* x = factors.data();
  float* y = result.mutable_data();
  if (lines.inner == 1) {
    parallel_for(lines.outer, lines.length + 2, [&](int begin, int end) {
      multiply_rows(x + begin * lines.length, y + begin, end - begin, lines.length);
    });
  } else {
    walk_lines(
        lines, false, [](int) { return 1.0; }, [x](double& product, int i) { product *= x[i]; },
        [y](double product, int line) { y[line] = static_cast<float>(product); });
  }
  return result;
}

constexpr Reducer kProduct = {multiply_lines, Fold<IntProduct>::pass, 1};

Tensor prod(const Call& call) {
  return reduce(kProduct, call.input(0), plan_reduction(call.input(0).shape(), call));
}

// The chain rule, from the first of the passes to the last.
Tensor backpropagate(const Tensor& dy, const Tensor& factors, std::span<const Lines> passes) {
  const Lines& lines = passes.front();
  const Tensor by_line =
      passes.size() == 1
          ? dy
          : backpropagate(dy, multiply_lines(factors, lines, {lines.count()}), passes.subspan(1));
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
  const ReductionPlan plan = plan_reduction(x.shape(), call);
  Tensor dy = plan.aligned(call.input("dy"), "dy");
  if (x.size() == 0) return x;
  if (plan.passes().empty()) return dy;
  return backpropagate(dy, x, plan.passes());
}

constexpr Kernel kKernels[] = {
    {"Prod", {{"x", kRealOrBool}}, {"axis", "keepDims"}, prod},
    {"ProdGrad", {{"dy", kRealOrBool}, {"x", kRealOrBool}}, {"axis"}, prod_gradient},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
