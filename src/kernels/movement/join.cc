// Joining tensors along an axis, and splitting them again.
#include <algorithm>
#include <cstdint>
#include <span>

#include "core/kernel.h"
#include "core/limits.h"
#include "kernels/movement/bands.h"
#include "ops/cast.h"

namespace wasmgrad {
namespace {

// A part without the axis, as in Pack and Unpack, is one step long.
int length_along(const Tensor& part, const Tensor& whole, int axis) {
  return part.rank() == whole.rank() ? part.dim(axis) : 1;
}

Tensor joined(std::span<const Tensor> parts, const Shape& shape, int axis) {
  Tensor y = Tensor::uninitialized(parts[0].dtype(), shape);
  for_each_band(y, axis, static_cast<int>(parts.size()), [&](Band& band, size_t step_bytes) {
    for (const Tensor& part : parts) band.read_from(part, length_along(part, y, axis) * step_bytes);
  });
  return y;
}

// As in tfjs, the result has the dtype of the first input, or of the only one that is not empty.
Tensor concat(const Call& call) {
  const std::span<const Tensor> inputs = call.inputs();
  const Tensor& first = inputs[0];
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), first.rank());
  Shape shape = first.shape();
  int64_t length = 0;
  bool mixed = false;
  for (const Tensor& x : inputs) {
    if (x.rank() == first.rank()) shape[axis] = x.dim(axis);
    require(x.shape() == shape, "the shapes {} and {} must match, except along axis {}",
            first.shape(), x.shape(), axis);
    length += x.dim(axis);
    mixed |= x.dtype() != first.dtype();
  }
  shape[axis] = checked_dimension(length);
  for (const Tensor& x : inputs) {
    if (x.size() > 0 && x.dim(axis) == length) return x;
  }
  if (!mixed) return joined(inputs, shape, axis);

  Tensors alike;
  for (const Tensor& x : inputs) {
    alike.push_back(x.dtype() == first.dtype() ? x : cast(x, first.dtype()));
  }
  return joined(alike, shape, axis);
}

Tensor pack(const Call& call) {
  const Tensor& first = call.input(0);
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), first.rank() + 1);
  for (const Tensor& x : call.inputs()) {
    require(x.shape() == first.shape(),
            "All tensors passed to stack must have matching shapes, but got {} and {}",
            first.shape(), x.shape());
    require(x.dtype() == first.dtype(),
            "All tensors passed to stack must have matching dtypes, but got {} and {}",
            first.dtype(), x.dtype());
  }
  Shape shape = first.shape();
  shape.insert(axis, static_cast<int>(call.inputs().size()));
  return shape[axis] == 1 ? first.reshaped(shape) : joined(call.inputs(), shape, axis);
}

// shape_of(i) is the shape of part i.
Tensors split_into(const Tensor& x, int axis, int count, FunctionRef<const Shape&(int)> shape_of) {
  require(count <= kMaxTensors, "{} parts are above the limit of {}", count, kMaxTensors);
  Tensors parts;
  parts.reserve(count);
  if (count == 1) {
    parts.push_back(x.reshaped(shape_of(0)));
    return parts;
  }
  for (int i = 0; i < count; ++i) parts.push_back(Tensor::uninitialized(x.dtype(), shape_of(i)));
  for_each_band(x, axis, count, [&](Band& band, size_t step_bytes) {
    for (const Tensor& part : parts) band.write_to(part, length_along(part, x, axis) * step_bytes);
  });
  return parts;
}

// Checks that the sizes add up to the length, and returns what a size of -1 stands for.
int remainder_of(const Attribute& sizes, int length) {
  int64_t total = 0;
  int open = 0;
  for (size_t i = 0; i < sizes.numbers().size(); ++i) {
    const int size = sizes.integer_at(static_cast<int>(i));
    require(size >= -1, "a size must be -1 or more, but is {}", size);
    open += static_cast<int>(size < 0);
    total += std::max(size, 0);
  }
  require(open <= 1, "only one size may be -1, but {} are", open);
  require(open == 1 ? total <= length : total == length,
          "the sizes add up to {}, but the axis has length {}", total, length);
  return static_cast<int>(length - total);
}

Tensors split(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), x.rank());
  const Attribute& sizes = call.attribute("numOrSizeSplits");
  Shape shape = x.shape();
  if (!sizes.is_list()) {
    const int count = sizes.integer();
    require(count > 0 && x.dim(axis) % count == 0,
            "the number of splits, {}, must evenly divide the axis of length {}", count,
            x.dim(axis));
    shape[axis] /= count;
    return split_into(x, axis, count, [&](int) -> const Shape& { return shape; });
  }
  const int remainder = remainder_of(sizes, x.dim(axis));
  return split_into(x, axis, static_cast<int>(sizes.numbers().size()), [&](int i) -> const Shape& {
    const int size = sizes.integer_at(i);
    shape[axis] = size < 0 ? remainder : size;
    return shape;
  });
}

Tensors unpack(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), x.rank());
  Shape shape = x.shape();
  shape.erase(axis);
  return split_into(x, axis, x.dim(axis), [&](int) -> const Shape& { return shape; });
}

constexpr Kernel kKernels[] = {
    {"Concat", {{"tensors", kAny, Arity::kList}}, {"axis"}, concat},
    {"Pack", {{"tensors", kAny, Arity::kList}}, {"axis"}, pack},
    {"SplitV", {{"x", kAny}}, {"numOrSizeSplits", "axis"}, split},
    {"Unpack", {{"value", kAny}}, {"axis"}, unpack},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
