#include "kernels/reduction/reduce.h"

#include "core/convert.h"
#include "core/copy.h"
#include "core/iteration.h"
#include "core/kernel.h"

namespace wasmgrad {

Tensor sum(const Tensor& input, const Dims& axes, bool keep_dims) {
  const Tensor x = converted(input, promote(input.dtype(), DType::kInt32));
  Shape kept = x.shape();
  unsigned mask = 0;
  for (const int axis : axes) mask |= 1U << normalize_axis(axis, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool reduced = (mask >> axis & 1) != 0;
    if (reduced) kept[axis] = 1;
    if (keep_dims || !reduced) shape.push_back(kept[axis]);
  }
  Tensor y = Tensor::zeros(x.dtype(), shape);
  Iteration all{.extents = x.shape()};
  all.add_operand(broadcast_strides(kept, x.shape()));
  Cursor at(all, 0);
  for (int i = 0; i < x.size(); ++i, at.next()) {
    if (x.dtype() == DType::kFloat32) {
      y.mutable_data()[at.offset(0)] += x.data()[i];
    } else {
      y.mutable_data<uint32_t>()[at.offset(0)] += x.data<uint32_t>()[i];
    }
  }
  return y;
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  const Dims strides = broadcast_strides(shape, x.shape());
  const int added = x.rank() - shape.size();
  Dims axes;
  for (int axis = 0; axis < strides.size(); ++axis) {
    if (axis < added || shape[axis - added] == 1) axes.push_back(axis);
  }
  return sum(x, axes, false).reshaped(shape);
}

namespace {

Tensor sum_kernel(const Call& call) {
  const Tensor& x = call.input(0);
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) axes.push_back(axis);
  if (call.attribute("axis").present()) axes = call.attribute("axis").integers();
  return sum(x, axes, call.attribute("keepDims").flag());
}

Tensor broadcast(const Call& call) {
  return broadcast_to(call.input(0), call.attribute("shape").shape());
}

constexpr Kernel kKernels[] = {
    {"BroadcastTo", {{"x", kAny}}, {"shape"}, broadcast},
    {"Sum", {{"x", kReal}}, {"axis", "keepDims"}, sum_kernel},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
