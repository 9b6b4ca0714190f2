// The microkernels of the GEMM: the product of blocks that fit the caches, on the calling thread.
#pragma once

#include "linalg/epilogue.h"
#include "linalg/panels.h"

namespace wasmgrad {

// The main tile is kTileRows x 8. With fused multiply-add, x86's registers hold its 12 sums, 2
// vectors of B and 1 of A. Without it the products need some too.
#ifdef __wasm_relaxed_simd__
inline constexpr int kTileRows = 6;
#else
inline constexpr int kTileRows = 4;
#endif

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
