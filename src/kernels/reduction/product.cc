// Prod and its gradient. Floats are multiplied in order and in double precision: regrouped, a part
// could overflow where the whole does not, and then a zero among them would give NaN.
#include <bit>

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

// A row's factors join its product four at a time, since no four floats can take a double out of
// its range. The two loops below group them alike, and so give the same bits.
float multiply_row(const float* x, int length) {
  double product = 1;
  const auto take = [&](Vec factors) {
    const Wide pairs = widen_low(factors) * widen_high(factors);
    product *= pairs[0] * pairs[1];
  };
#pragma clang loop unroll(disable)
  for (; length >= kLanes; length -= kLanes, x += kLanes) take(load(x));
  take(select(first_lanes(length), load(x), Vec(1)));
  return static_cast<float>(product);
}

// Two floats as doubles. The engine makes one instruction of this load and its conversion.
Wide load_wide(const float* x) { return widen_low(std::bit_cast<Vec>(Wide{load<double>(x), 0})); }

// Each of the four rows has a lane.
Vec multiply_four_rows(const float* x, int length) {
  Wide low = 1;
  Wide high = 1;
  const auto take = [&](const auto& pairs) {
    const Wide a = pairs(x), b = pairs(x + length);
    const Wide c = pairs(x + 2 * length), d = pairs(x + 3 * length);
    low *= __builtin_shufflevector(a, b, 0, 2) * __builtin_shufflevector(a, b, 1, 3);
    high *= __builtin_shufflevector(c, d, 0, 2) * __builtin_shufflevector(c, d, 1, 3);
  };
  int left = length;
#pragma clang loop unroll(disable)
  for (; left >= kLanes; left -= kLanes, x += kLanes) {
    take([](const float* at) { return load_wide(at) * load_wide(at + 2); });
  }
  if (left == 3) {
    take([](const float* at) { return load_wide(at) * Wide{at[2], 1}; });
  } else if (left == 2) {
    take(load_wide);
  } else if (left == 1) {
    low *= Wide{x[0], x[length]};
    high *= Wide{x[2 * length], x[3 * length]};
  }
  return narrow(low, high);
}

void multiply_rows(const float* x, float* y, int rows, int length) {
  int row = 0;
  for (; row <= rows - kLanes; row += kLanes) {
    store(y + row, multiply_four_rows(x + row * length, length));
  }
  for (; row < rows; ++row) y[row] = multiply_row(x + row * length, length);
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

// Applies the chain rule through the passes of the reduction. `factors` is the first one's input.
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
