// Padding with a constant or with a mirror image, and the adjoint of the latter.
#include <cstdint>

#include "core/copy.h"
#include "core/kernel.h"
#include "core/parallel.h"
#include "kernels/movement/bands.h"
#include "kernels/movement/margins.h"
#include "ops/by_parts.h"
#include "ops/fill.h"

namespace wasmgrad {
namespace {

Tensor pad(const Call& call) {
  const Tensor& x = call.input(0);
  const Margins margins = Margins::read(call.attribute("paddings"), x.rank());
  const double constant = call.attribute("constantValue").number_or(0);
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (margins.has(axis)) axes.push_back(axis);
  }
  if (axes.empty()) return x;

  const Tensor value = scalar_of(x.dtype(), constant);
  Tensor y = Tensor::uninitialized(x.dtype(), margins.padded(x.shape()));
  if (axes.size() > 1) {
    pad_box(x.shape(), x, {0, contiguous_strides(x.shape())}, margins, value, y, 0);
    return y;
  }
  // One axis, often the channels: each row is a margin, a row of x, and a margin.
  const int axis = axes[0];
  const Pattern pattern = pattern_of(value.data<std::byte>(), value.element_bytes());
  for_each_band(y, axis, 3, [&](Band& band, size_t step_bytes) {
    band.fill(pattern, margins.before[axis] * step_bytes);
    band.read_from(x, x.dim(axis) * step_bytes);
    band.fill(pattern, margins.after[axis] * step_bytes);
  });
  return y;
}

// How many elements at each edge have no mirror image: 'reflect' does not repeat the edge.
int skipped_edge(const Call& call) {
  return call.attribute("mode").choice({"reflect", "symmetric"}) == 0 ? 1 : 0;
}

void require_mirror_fits(const Margins& margins, const Shape& shape, int edge) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int most = shape[axis] - edge;
    require(!margins.has(axis) || (margins.before[axis] <= most && margins.after[axis] <= most),
            "paddings of {} and {} are too wide to mirror axis {} of shape {}",
            margins.before[axis], margins.after[axis], axis, shape);
  }
}

Tensor mirror_pad(const Call& call) {
  const Tensor& x = call.input(0);
  const Margins margins = Margins::read(call.attribute("paddings"), x.rank());
  const int edge = skipped_edge(call);
  require_mirror_fits(margins, x.shape(), edge);
  const Shape shape = margins.padded(x.shape());
  if (shape == x.shape()) return x;
  Tensor y = Tensor::uninitialized(x.dtype(), shape);
  if (y.size() == 0) return y;

  // The written part of y starts as x, and gains its margins one axis at a time.
  Shape written = x.shape();
  Placement place{0, contiguous_strides(shape)};
  for (int axis = 0; axis < x.rank(); ++axis) {
    place.offset += margins.before[axis] * place.strides[axis];
  }
  copy_box(written, x, {0, contiguous_strides(written)}, y, place);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const int stride = place.strides[axis];
    // Positions count from the start of x. The source runs backwards from `source`.
    const auto mirror = [&](int width, int source, int target) {
      if (width == 0) return;
      written[axis] = width;
      Placement from{place.offset + source * stride, place.strides};
      from.strides[axis] = -stride;
      copy_box(written, y, from, y, {place.offset + target * stride, place.strides});
    };
    const int before = margins.before[axis];
    mirror(before, before - 1 + edge, -before);
    mirror(margins.after[axis], x.dim(axis) - 1 - edge, x.dim(axis));
    written[axis] = shape[axis];
    place.offset -= before * stride;
  }
  return y;
}

// Adds `count` lines of `width` floats to the target, reading the lines backwards from `source`.
void add_mirrored(float* target, const float* source, int count, int width) {
  for (int line = 0; line < count; ++line) {
    float* to = target + line * width;
    const float* from = source - line * width;
    for (int i = 0; i < width; i += kLanes) {
      store_first(to + i, load(to + i) + load(from + i), width - i);
    }
  }
}

// Crops one axis of dy, and adds each margin onto the elements that it mirrors.
Tensor fold_axis(const Tensor& dy, const Margins& margins, int axis, int edge) {
  const int before = margins.before[axis];
  const int after = margins.after[axis];
  Shape shape = dy.shape();
  const int length = shape[axis] -= before + after;
  const int width = shape.product(axis + 1);
  Tensor dx = Tensor::uninitialized(DType::kFloat32, shape);
  parallel_for(shape.product(0, axis), int64_t{dy.dim(axis)} * width, [&](int begin, int end) {
    for (int row = begin; row < end; ++row) {
      float* to = dx.mutable_data() + row * length * width;
      const float* from = dy.data() + (row * dy.dim(axis) + before) * width;
      copy_bytes(reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(from),
                 length * width * sizeof(float));
      if (before > 0) add_mirrored(to + edge * width, from - width, before, width);
      add_mirrored(to + (length - edge - after) * width, from + (length + after - 1) * width, after,
                   width);
    }
  });
  return dx;
}

Tensor mirror_pad_gradient(const Call& call) {
  Tensor dx = call.input(0);
  const Margins margins = Margins::read(call.attribute("paddings"), dx.rank());
  const int edge = skipped_edge(call);
  Shape shape = dx.shape();
  for (int axis = 0; axis < dx.rank(); ++axis) shape[axis] = margins.cropped(axis, shape[axis]);
  require_mirror_fits(margins, shape, edge);
  if (dx.size() == 0) return dx.reshaped(shape);
  for (int axis = 0; axis < dx.rank(); ++axis) {
    if (!margins.has(axis)) continue;
    dx = by_parts(dx, [&](const Tensor& part) { return fold_axis(part, margins, axis, edge); });
  }
  return dx;
}

constexpr Kernel kKernels[] = {
    {"MirrorPad", {{"x", kAny}}, {"paddings", "mode"}, mirror_pad},
    {"MirrorPadGrad", {{"dy", kFloat | kComplex}}, {"paddings", "mode"}, mirror_pad_gradient},
    {"PadV2", {{"x", kAny}}, {"paddings", "constantValue"}, pad},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
