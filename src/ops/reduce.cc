#include "ops/reduce.h"

#include <algorithm>

#include "core/copy.h"
#include "ops/cast.h"
#include "ops/fill.h"
#include "ops/fold.h"

namespace wasmgrad {
namespace {

// Integers are added as unsigned, so that they wrap.
template <typename V>
struct Sum {
  static constexpr int kIdentity = 0;
  static V combine(V a, V b) { return a + b; }
};

constexpr Reducer kSum = {Fold<Sum<Vec>>::pass, Fold<Sum<UVec>>::pass, 0};

}  // namespace

ReductionPlan::ReductionPlan(const Shape& shape, const Dims& axes, bool keep_dims)
    : kept_(shape), keep_dims_(keep_dims) {
  for (const int axis : axes) kept_[normalize_axis(axis, shape.size())] = -1;

  // Runs of kept and of reduced axes take turns, so the reduced ones have the odd indices.
  std::array<int, 2 * kMaxPasses + 1> runs;
  runs[0] = 1;
  int last = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool reduced = kept_[axis] < 0;
    if (reduced) {
      kept_[axis] = 1;
      terms_ *= shape[axis];
    } else {
      dropped_.push_back(shape[axis]);
    }
    if (shape[axis] == 1) continue;
    if (reduced != (last % 2 == 1)) runs[++last] = 1;
    runs[last] *= shape[axis];
  }

  // The longest run goes first, which leaves the least for the other passes.
  for (int size = shape.product(); size > 0 && last > 0;) {
    int longest = 1;
    for (int run = 3; run <= last; run += 2) {
      if (runs[run] >= runs[longest]) longest = run;
    }
    if (runs[longest] == 1) break;
    int outer = 1;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int run = 0; run < longest; ++run) outer *= runs[run];
    size /= runs[longest];
    passes_[pass_count_++] = {outer, std::exchange(runs[longest], 1), size / outer};
  }
}

Tensor ReductionPlan::aligned(const Tensor& y, const char* name) const {
  require_shape(y, y.rank() == kept_.size() ? kept_ : dropped_, name);
  return as_float(y).reshaped(kept_);
}

Tensor reduce(const Reducer& reducer, const Tensor& x, const ReductionPlan& plan) {
  const DType dtype = promote(x.dtype(), DType::kInt32);
  if (x.size() == 0) return broadcast_to(scalar_of(dtype, reducer.identity), plan.output_shape());
  Tensor y = cast(x, dtype);
  if (plan.passes().empty()) return y.reshaped(plan.output_shape());
  const ReducePass pass = dtype == DType::kFloat32 ? reducer.floats : reducer.ints;
  for (const Lines& lines : plan.passes()) {
    y = pass(y, lines,
             &lines == &plan.passes().back() ? plan.output_shape() : Shape{lines.count()});
  }
  return y;
}

Tensor sum(const Tensor& x, const ReductionPlan& plan) { return reduce(kSum, x, plan); }

}  // namespace wasmgrad
