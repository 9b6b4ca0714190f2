// Greyscale dilation: the largest sum of input and filter in each window.
#include "core/kernel.h"
#include "kernels/pooling/winners.h"
#include "kernels/window_attributes.h"
#include "ops/cast.h"

namespace wasmgrad {
namespace {

Winners dilate(const Call& call, Operand operand) {
  const Tensor& x = call.input(0);
  const Tensor& filter = call.input(1);
  require_rank(filter, 3, "filter");
  const Window window = plan_window(call, x.shape(), filter.shape().slice(0, 2));
  require(filter.dim(2) == window.channels, "x has {} channels, but the filter has {}",
          window.channels, filter.dim(2));
  const DType dtype = promote(promote(x.dtype(), filter.dtype()), DType::kInt32);
  return find_winners(window, cast(x, dtype), cast(filter, dtype), operand);
}

const Shape& shape_of(const Call& call, Operand operand) {
  return call.input(operand == Operand::kInput ? 0 : 1).shape();
}

Tensor dilation(const Call& call) { return dilate(call, Operand::kInput).values; }

template <Operand kOperand>
Tensor gradient(const Call& call) {
  const Winners winners = dilate(call, kOperand);
  require_shape(call.input(2), winners.positions.shape(), "dy");
  return add_to_winners(winners, as_float(call.input(2)), shape_of(call, kOperand));
}

// The adjoint of `gradient`: here dy has the shape of x or of the filter.
template <Operand kOperand>
Tensor second_gradient(const Call& call) {
  require_shape(call.input(2), shape_of(call, kOperand), "dy");
  return gather_winners(dilate(call, kOperand), as_float(call.input(2)));
}

constexpr Kernel declare(const char* name, Input dy, KernelBody body) {
  return {name,
          {{"x", kRealOrBool}, {"filter", kRealOrBool}, dy},
          {"strides", "pad", "dilations"},
          body};
}

constexpr Input kDy{"dy", kRealOrBool};

constexpr Kernel kKernels[] = {
    declare("Dilation2D", {}, dilation),
    declare("Dilation2DBackpropInput", kDy, gradient<Operand::kInput>),
    declare("Dilation2DBackpropFilter", kDy, gradient<Operand::kFilter>),
    declare("Dilation2DBackpropInputGrad", kDy, second_gradient<Operand::kInput>),
    declare("Dilation2DBackpropFilterGrad", kDy, second_gradient<Operand::kFilter>),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
