// Kernels that are one strided view of their input, or of their output.
#include <algorithm>
#include <cstdint>

#include "core/copy.h"
#include "core/kernel.h"

namespace wasmgrad {
namespace {

Tensor transpose(const Call& call) {
  return transposed(call.input(0), call.attribute("perm").integers());
}

// An axis that is named twice is reversed twice.
Tensor reversed(const Tensor& x, const Dims& axes) {
  Placement from{0, contiguous_strides(x.shape())};
  for (const int given : axes) {
    const int axis = normalize_axis(given, x.rank());
    if (x.size() == 0) continue;
    from.offset += (x.dim(axis) - 1) * from.strides[axis];
    from.strides[axis] = -from.strides[axis];
  }
  return extract_box(x, x.shape(), from);
}

Tensor reverse(const Call& call) {
  const Tensor& x = call.input(0);
  const Attribute& dims = call.attribute("dims");
  if (dims.present()) return reversed(x, dims.integers());
  return reversed(x.reshaped({x.size()}), {0}).reshaped(x.shape());
}

Tensor flip_left_right(const Call& call) {
  require_rank(call.input(0), 4, "image");
  return reversed(call.input(0), {2});
}

// Repeats the axes [first, last). Each becomes two: the repetition, with a stride of zero, and the
// position.
Tensor tile_axes(const Tensor& x, const Dims& reps, int first, int last) {
  Shape shape = x.shape();
  const Dims strides = contiguous_strides(shape);
  Shape extents{shape.product(0, first)};
  Placement from{0, {shape.product(first)}};
  for (int axis = first; axis < last; ++axis) {
    extents.push_back(reps[axis]);
    from.strides.push_back(0);
    extents.push_back(shape[axis]);
    from.strides.push_back(strides[axis]);
    shape[axis] *= reps[axis];
  }
  extents.push_back(shape.product(last));
  from.strides.push_back(1);
  return extract_box(x, extents, from).reshaped(shape);
}

Tensor tile(const Call& call) {
  Tensor y = call.input(0);
  const Dims reps = call.attribute("reps").integers();
  require(reps.size() == y.rank(), "reps {} must have one value per axis of shape {}", reps,
          y.shape());
  Shape shape = y.shape();
  for (int axis = 0; axis < y.rank(); ++axis) {
    require(reps[axis] >= 0, "reps {} must not be negative", reps);
    shape[axis] = checked_dimension(int64_t{shape[axis]} * reps[axis]);
  }
  if (checked_size(shape) == 0) return Tensor::uninitialized(y.dtype(), shape);
  // With more, tile_axes would pass the rank limit.
  constexpr int kAxesAtOnce = (kMaxRank - 2) / 2;
  for (int first = 0; first < y.rank(); first += kAxesAtOnce) {
    y = tile_axes(y, reps, first, std::min(first + kAxesAtOnce, y.rank()));
  }
  return y;
}

Tensor diag(const Call& call) {
  const Tensor& x = call.input(0);
  Tensor y = Tensor::zeros(x.dtype(), x.shape() + x.shape());
  copy_box({x.size()}, x, {0, {1}}, y, {0, {x.size() + 1}});
  return y;
}

Tensor broadcast(const Call& call) {
  return broadcast_to(call.input(0), call.attribute("shape").shape());
}

constexpr Kernel kKernels[] = {
    {"BroadcastTo", {{"x", kAny}}, {"shape"}, broadcast},
    {"Diag", {{"x", kAny}}, {}, diag},
    {"FlipLeftRight", {{"image", kAny}}, {}, flip_left_right},
    {"Reverse", {{"x", kAny}}, {"dims"}, reverse},
    {"Tile", {{"x", kAny}}, {"reps"}, tile},
    {"Transpose", {{"x", kAny}}, {"perm"}, transpose},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
