// The microkernels of the GEMM: the product of blocks that fit the caches, on the calling thread.
#pragma once

#include "linalg/epilogue.h"
#include "linalg/panels.h"

namespace wasmgrad {

// The part of C whose sums stay in registers.
struct Tile {
  const char* name;
  int rows;
  int vectors;
};

// With fused multiply-add, x86's registers hold the first tile's 12 sums, 2 vectors of B and 1 of
// A. The second takes as many registers if the engine joins pairs of vectors. The third leaves some
// free for the products of a plain multiplication, and has a loop that suits older engines.
inline constexpr Tile kTiles[] = {
#ifdef __wasm_relaxed_simd__
    {"6x8", 6, 2},
    {"6x16", 6, 4},
#endif
    {"4x8", 4, 2},
};
// An index into kTiles. tile_probe.h sets it.
inline int current_tile = 0;

// Blocks whose sides are multiples of these are covered by whole tiles, whichever is current.
inline constexpr int kRowUnit = 12;
inline constexpr int kColumnUnit = 16;

// C = rectify(bias + A B + addend). To accumulate, let the addend be C itself.
struct Block {
  int rows;
  int columns;
  int depth;
  Matrix a;
  Panels b;
  float* c;
  int c_stride;
  Epilogue epilogue;
};

// Any sizes. It writes only C's elements, and may read a vector past the end of any operand's row.
// An element's bits depend on its own row of A and column of B alone, not on the tile it falls in.
void multiply_block(const Block& block);

}  // namespace wasmgrad
