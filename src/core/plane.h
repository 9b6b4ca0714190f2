// Copies the two innermost axes of a strided box, with the loop that suits their steps.
#pragma once

#include <cstddef>

namespace wasmgrad {

struct PlaneAxis {
  int extent;
  ptrdiff_t target_step;  // In bytes.
  ptrdiff_t source_step;
};

// A grid of cells, each a run of bytes. It should be small enough to stay in the L1 cache.
struct Plane {
  PlaneAxis rows;
  PlaneAxis columns;
  size_t cell_bytes;
};

void copy_plane(std::byte* target, const std::byte* source, const Plane& plane);

}  // namespace wasmgrad
