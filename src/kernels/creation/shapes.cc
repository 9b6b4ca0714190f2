// Shapes that travel as tensors.
#include <algorithm>

#include "core/kernel.h"
#include "ops/indices.h"

namespace wasmgrad {
namespace {

// A negative dimension, which stands for an unknown one, is treated like any other.
Tensor broadcast_args(const Call& call) {
  const Shape shape =
      broadcast_shapes(shape_in(call.input(0), "s0"), shape_in(call.input(1), "s1"));
  Tensor y = Tensor::uninitialized(DType::kInt32, {shape.size()});
  std::copy(shape.begin(), shape.end(), y.mutable_data<int>());
  return y;
}

constexpr Kernel kKernels[] = {
    {"BroadcastArgs", {{"s0", kInt}, {"s1", kInt}}, {}, broadcast_args, kChecksValues}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
