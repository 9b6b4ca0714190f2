// SpaceToBatchND and its inverse. A phase is the set of elements that have the same position within
// their blocks. It is a strided box in the spatial tensor, and contiguous in the batched one.
#include <algorithm>
#include <cstdint>

#include "core/copy.h"
#include "core/kernel.h"
#include "core/parallel.h"
#include "kernels/movement/margins.h"
#include "ops/fill.h"

namespace wasmgrad {
namespace {

// The blocks and margins of the spatial axes, which follow the batch axis.
struct Blocks {
  Blocks(const Call& call, const char* margins_name)
      : shape(call.attribute("blockShape").integers()),
        margins(Margins::read(call.attribute(margins_name), shape.size())) {
    require(call.input(0).rank() > shape.size(), "x has shape {}, too few axes for blockShape {}",
            call.input(0).shape(), shape);
    for (const int length : shape) require(length > 0, "blockShape {} must be positive", shape);
    phases = checked_size(shape);
  }

  Shape shape;
  Margins margins;
  int phases;
};

struct Phase {
  Shape extents;  // Of the part that lies inside the space.
  Placement in_space;
  Margins margins;  // The rest, in the batch's block.
};

Phase phase_at(int index, const Blocks& blocks, const Shape& space, const Shape& batch) {
  const Dims none = Dims::filled(space.size(), 0);
  Phase phase{space, {0, contiguous_strides(space)}, {none, none}};
  for (int i = blocks.shape.size() - 1; i >= 0; --i) {
    const int axis = i + 1;
    const int block = blocks.shape[i];
    // Element k of the phase is element k * block + shift of the space.
    const int shift = index % block - blocks.margins.before[i];
    index /= block;
    const auto count_below = [&](int limit) { return ceil_div(std::max(limit - shift, 0), block); };
    const int first = count_below(0);
    const int end = count_below(space[axis]);
    phase.extents[axis] = end - first;
    phase.margins.before[axis] = first;
    phase.margins.after[axis] = batch[axis] - end;
    int& stride = phase.in_space.strides[axis];
    if (end > first) phase.in_space.offset += (first * block + shift) * stride;
    if (end > first + 1) stride *= block;
  }
  return phase;
}

// Calls visit(phase, offset of its block in the batch) as a body for parallel_for.
void for_each_phase(const Blocks& blocks, const Tensor& space, const Tensor& batch,
                    FunctionRef<void(const Phase&, int)> visit) {
  const int size = batch.size() / blocks.phases;
  constexpr int kSetUpCycles = 500;
  parallel_for(blocks.phases, size / 2 + kSetUpCycles, [&](int begin, int end) {
    for (int index = begin; index < end; ++index) {
      visit(phase_at(index, blocks, space.shape(), batch.shape()), index * size);
    }
  });
}

Tensor space_to_batch(const Call& call) {
  const Tensor& x = call.input(0);
  const Blocks blocks(call, "paddings");
  Shape shape = x.shape();
  shape[0] = checked_dimension(int64_t{shape[0]} * blocks.phases);
  for (int i = 0; i < blocks.shape.size(); ++i) {
    const int padded = blocks.margins.padded(i, shape[i + 1]);
    require(padded % blocks.shape[i] == 0, "the padded length {} is not divisible by the block {}",
            padded, blocks.shape[i]);
    shape[i + 1] = padded / blocks.shape[i];
  }
  if (shape == x.shape()) return x;
  if (x.size() == 0) return Tensor::zeros(x.dtype(), shape);

  Tensor y = Tensor::uninitialized(x.dtype(), shape);
  const Tensor zero = scalar_of(x.dtype(), 0);
  for_each_phase(blocks, x, y, [&](const Phase& phase, int offset) {
    pad_box(phase.extents, x, phase.in_space, phase.margins, zero, y, offset);
  });
  return y;
}

Tensor batch_to_space(const Call& call) {
  const Tensor& x = call.input(0);
  const Blocks blocks(call, "crops");
  Shape shape = x.shape();
  require(shape[0] % blocks.phases == 0, "the batch of {} is not divisible by blockShape {}",
          shape[0], blocks.shape);
  shape[0] /= blocks.phases;
  for (int i = 0; i < blocks.shape.size(); ++i) {
    const int whole = checked_dimension(int64_t{shape[i + 1]} * blocks.shape[i]);
    shape[i + 1] = blocks.margins.cropped(i, whole);
  }
  if (shape == x.shape()) return x;
  Tensor y = Tensor::uninitialized(x.dtype(), shape);
  if (y.size() == 0) return y;

  const Dims strides = contiguous_strides(x.shape());
  for_each_phase(blocks, y, x, [&](const Phase& phase, int offset) {
    if (phase.extents.product() == 0) return;
    for (int axis = 1; axis < x.rank(); ++axis)
      offset += phase.margins.before[axis] * strides[axis];
    copy_box(phase.extents, x, {offset, strides}, y, phase.in_space);
  });
  return y;
}

constexpr Kernel kKernels[] = {
    {"BatchToSpaceND", {{"x", kAny}}, {"blockShape", "crops"}, batch_to_space},
    {"SpaceToBatchND", {{"x", kAny}}, {"blockShape", "paddings"}, space_to_batch},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
