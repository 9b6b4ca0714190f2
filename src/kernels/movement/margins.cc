#include "kernels/movement/margins.h"

#include <cstdint>

#include "core/byte_runs.h"
#include "core/error.h"

namespace wasmgrad {

Margins Margins::read(const Attribute& pairs, int axes) {
  require(pairs.numbers().size() == 2 * static_cast<size_t>(axes),
          "{} must hold {} [before, after] pairs, but has {} numbers", pairs.name(), axes,
          pairs.numbers().size());
  Margins margins;
  for (int i = 0; i < 2 * axes; ++i) {
    const int width = pairs.integer_at(i);
    require(width >= 0, "{} must not be negative, but has {}", pairs.name(), width);
    (i % 2 == 0 ? margins.before : margins.after).push_back(width);
  }
  return margins;
}

int Margins::padded(int axis, int length) const {
  return checked_dimension(int64_t{length} + before[axis] + after[axis]);
}

int Margins::cropped(int axis, int length) const {
  require(int64_t{before[axis]} + after[axis] <= length,
          "margins of {} and {} do not fit in a length of {}", before[axis], after[axis], length);
  return length - before[axis] - after[axis];
}

Shape Margins::padded(const Shape& shape) const {
  Shape result = shape;
  for (int axis = 0; axis < shape.size(); ++axis) result[axis] = padded(axis, shape[axis]);
  checked_size(result);
  return result;
}

void pad_box(const Shape& extents, const Tensor& source, const Placement& from,
             const Margins& margins, const Tensor& value, const Tensor& target, int offset) {
  // The unwritten part of the block, which loses its margins one axis at a time.
  Shape rest = margins.padded(extents);
  Placement to{offset, contiguous_strides(rest)};
  const size_t bytes = value.element_bytes();
  const size_t block_bytes = rest.product() * bytes;
  // A block that stays in the cache is quicker to fill whole than margin by margin.
  const bool filled = extents.product() == 0 || block_bytes <= kBlockBytes;
  if (filled) {
    fill_runs(target.mutable_data<std::byte>() + offset * bytes,
              pattern_of(value.data<std::byte>(), bytes), {block_bytes});
  }
  if (extents.product() == 0) return;
  const auto fill_margin = [&](int axis, int start, int width) {
    if (filled || width == 0) return;
    rest[axis] = width;
    copy_box(rest, value, {0, Dims::filled(rest.size(), 0)}, target,
             {to.offset + start * to.strides[axis], to.strides});
  };
  for (int axis = 0; axis < rest.size(); ++axis) {
    const int before = margins.before[axis];
    fill_margin(axis, 0, before);
    fill_margin(axis, before + extents[axis], margins.after[axis]);
    rest[axis] = extents[axis];
    to.offset += before * to.strides[axis];
  }
  copy_box(extents, source, from, target, to);
}

}  // namespace wasmgrad
