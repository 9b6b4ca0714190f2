// Shapes that travel as tensors.
#include "kernels/creation/shapes.h"

#include <algorithm>

#include "core/kernel.h"

namespace wasmgrad {

Shape shape_in(const Tensor& vector, const char* name) {
  require_rank(vector, 1, name);
  Shape shape;
  for (int axis = 0; axis < vector.size(); ++axis) shape.push_back(vector.data<int>()[axis]);
  return shape;
}

namespace {

// A negative dimension, which stands for an unknown one, is treated like any other.
Tensor broadcast_args(const Call& call) {
  const Shape shape =
      broadcast_shapes(shape_in(call.input(0), "s0"), shape_in(call.input(1), "s1"));
  Tensor y = Tensor::uninitialized(DType::kInt32, {shape.size()});
  std::copy(shape.begin(), shape.end(), y.mutable_data<int>());
  return y;
}

constexpr Kernel kKernels[] = {{"BroadcastArgs", {{"s0", kInt}, {"s1", kInt}}, {}, broadcast_args}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
