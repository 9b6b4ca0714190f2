// Writes out a stretch of a broadcast tensor, so that an elementwise loop can read it in order.
#pragma once

#include <cstddef>

#include "core/shape.h"

namespace wasmgrad {

// Elements that are read at `strides` over `extents`. The last stride is 0 or 1.
struct Broadcast {
  const std::byte* data;
  int element_bytes;
  const Dims& extents;
  const Dims& strides;
};

// Copies `count` elements, from the row-major `position` on. It may write 15 bytes past the last.
void expand(std::byte* target, const Broadcast& source, int position, int count);

}  // namespace wasmgrad
