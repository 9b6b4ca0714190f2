// Slicing, joining, padding, repeating and transposing.
#include "core/convert.h"
#include "core/copy.h"
#include "core/kernel.h"
#include "kernels/creation/fill.h"

namespace wasmgrad {
namespace {

Tensor transpose(const Call& call) {
  return transposed(call.input(0), call.attribute("perm").integers());
}

Tensor slice(const Call& call) {
  const Tensor& x = call.input(0);
  const Dims begin = call.attribute("begin").integers();
  const Dims size = call.attribute("size").present() ? call.attribute("size").integers() : Dims();
  require(begin.size() <= x.rank() && size.size() <= x.rank(), "begin or size is too long");
  Shape shape = x.shape();
  Placement from{0, contiguous_strides(shape)};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int first = axis < begin.size() ? begin[axis] : 0;
    require(first >= 0 && first <= shape[axis], "begin {} is out of range", begin);
    const int length = axis < size.size() && size[axis] != -1 ? size[axis] : shape[axis] - first;
    require(length >= 0 && length <= shape[axis] - first, "size {} is out of range", size);
    shape[axis] = length;
    if (length > 0) from.offset += first * from.strides[axis];
  }
  return extract_box(x, shape, from);
}

Tensor concat(const Call& call) {
  const Tensor& first = call.input(0);
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), first.rank());
  Shape shape = first.shape();
  int64_t length = 0;
  for (const Tensor& x : call.inputs()) {
    require_rank(x, first.rank(), "each input");
    shape[axis] = x.dim(axis);
    require_shape(x, shape, "an input");
    length += x.dim(axis);
  }
  shape[axis] = checked_dimension(length);
  Tensor y = Tensor::uninitialized(first.dtype(), shape);
  Placement to{0, contiguous_strides(shape)};
  for (const Tensor& x : call.inputs()) {
    copy_box(x.shape(), x.dtype() == y.dtype() ? x : converted(x, y.dtype()),
             {0, contiguous_strides(x.shape())}, y, to);
    to.offset += x.dim(axis) * to.strides[axis];
  }
  return y;
}

Tensor pad(const Call& call) {
  const Tensor& x = call.input(0);
  const Attribute& paddings = call.attribute("paddings");
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = checked_dimension(paddings.integer_at(2 * axis));
    const int64_t after = checked_dimension(paddings.integer_at(2 * axis + 1));
    shape[axis] = checked_dimension(before + shape[axis] + after);
  }
  Tensor y =
      broadcast_to(scalar_of(x.dtype(), call.attribute("constantValue").number_or(0)), shape);
  if (x.size() == 0) return y;
  Placement to{0, contiguous_strides(shape)};
  for (int i = 0; i < x.rank(); ++i) to.offset += paddings.integer_at(2 * i) * to.strides[i];
  copy_box(x.shape(), x, {0, contiguous_strides(x.shape())}, y, to);
  return y;
}

Tensor tile(const Call& call) {
  const Tensor& x = call.input(0);
  const Dims reps = call.attribute("reps").integers(x.rank(), 1);
  const Dims strides = contiguous_strides(x.shape());
  Shape shape = x.shape();
  Shape extents;
  Placement from{};
  for (int axis = 0; axis < x.rank(); ++axis) {
    shape[axis] = checked_dimension(int64_t{shape[axis]} * checked_dimension(reps[axis]));
    extents = extents + Dims{reps[axis], x.dim(axis)};
    from.strides = from.strides + Dims{0, strides[axis]};
  }
  return extract_box(x, extents, from).reshaped(shape);
}

constexpr Kernel kKernels[] = {
    {"Concat", {{"tensors", kAny, Arity::kList}}, {"axis"}, concat},
    {"PadV2", {{"x", kAny}}, {"paddings", "constantValue"}, pad},
    {"Slice", {{"x", kAny}}, {"begin", "size"}, slice},
    {"Tile", {{"x", kAny}}, {"reps"}, tile},
    {"Transpose", {{"x", kAny}}, {"perm"}, transpose},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
