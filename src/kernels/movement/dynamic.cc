// Reads and writes a stretch of one axis. Its start is a tensor, so one compiled program serves
// every start.
#include "core/copy.h"
#include "core/kernel.h"
#include "ops/partial_write.h"

namespace wasmgrad {
namespace {

// Where the stretch of `size` elements from `start` lies in x. Throws unless it lies inside.
Placement place_stretch(const Tensor& x, const Tensor& start, int size, int axis) {
  require_rank(start, 0, "start");
  require(size >= 0 && size <= x.dim(axis), "a size of {} does not fit axis {} of shape {}", size,
          axis, x.shape());
  const int first = *start.data<int>();
  const int last = x.dim(axis) - size;
  require(first >= 0 && first <= last,
          "the start {} is not in [0, {}], for a size of {} on axis {} of shape {}", first, last,
          size, axis, x.shape());
  const Dims strides = contiguous_strides(x.shape());
  return {first * strides[axis], strides};
}

Tensor dynamic_slice(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), x.rank());
  Shape shape = x.shape();
  shape[axis] = call.attribute("size").integer();
  return extract_box(x, shape, place_stretch(x, call.input(1), shape[axis], axis));
}

// Where the update goes in x. Throws unless it fits there.
Placement place_update(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& update = call.input(1);
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), x.rank());
  require_dtype(update, x.dtype(), "update");
  require_rank(update, x.rank(), "update");
  Shape shape = x.shape();
  shape[axis] = update.dim(axis);
  require_shape(update, shape, "update");
  return place_stretch(x, call.input(2), shape[axis], axis);
}

Tensor read_stretch(const Call& call) {
  return extract_box(call.input(0), call.input(1).shape(), place_update(call));
}

void write_stretch(const Call& call) {
  const Tensor& update = call.input(1);
  copy_box(update.shape(), update, {0, contiguous_strides(update.shape())}, call.input(0),
           place_update(call));
}

constexpr PartialWrite kStretchWrite = {read_stretch, write_stretch};

constexpr Kernel kKernels[] = {
    {"DynamicSlice",
     {{"x", kAny}, {"start", kInt}},
     {"size", "axis"},
     dynamic_slice,
     kChecksValues},
    {"DynamicUpdate",
     {{"x", kAny}, {"update", kAny}, {"start", kInt}},
     {"axis"},
     write_part_of_copy,
     kChecksValues,
     {},
     &kStretchWrite},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
