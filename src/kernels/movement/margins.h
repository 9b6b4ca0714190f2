// The margins around a box, which padding adds and cropping takes away.
#pragma once

#include "core/attribute.h"
#include "core/copy.h"
#include "core/tensor.h"

namespace wasmgrad {

struct Margins {
  // Reads a list of [before, after] pairs. Throws unless there are `axes`, and none is negative.
  static Margins read(const Attribute& pairs, int axes);

  bool has(int axis) const { return before[axis] > 0 || after[axis] > 0; }
  // The length of an axis with its margins added or taken away. These throw if that is out of
  // range.
  int padded(int axis, int length) const;
  int cropped(int axis, int length) const;
  // Throws past the size limit.
  Shape padded(const Shape& shape) const;

  Dims before;
  Dims after;
};

// Writes a contiguous block of the target, from `offset` on: a box of the source, with the scalar
// `value` in the margins around it. It neither throws nor allocates.
void pad_box(const Shape& extents, const Tensor& source, const Placement& from,
             const Margins& margins, const Tensor& value, const Tensor& target, int offset);

}  // namespace wasmgrad
