// Copies the innermost axes of a strided box, with the loop that suits their steps.
#pragma once

#include <cstddef>

namespace wasmgrad {

struct TileAxis {
  int extent;
  ptrdiff_t target_step;  // In bytes.
  ptrdiff_t source_step;
};

// A grid of cells, each a run of bytes. It should be small enough to stay in the L1 cache.
struct CopyTile {
  TileAxis layers;
  TileAxis rows;
  TileAxis columns;
  size_t cell_bytes;
};

void copy_tile(std::byte* target, const std::byte* source, CopyTile tile);

}  // namespace wasmgrad
