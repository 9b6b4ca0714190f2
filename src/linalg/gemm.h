// The one matrix product, for any transposes and batches: blocked for the caches, and threaded.
#pragma once

#include "core/buffer.h"
#include "core/iteration.h"
#include "linalg/epilogue.h"
#include "linalg/matrix.h"

namespace wasmgrad {

// C = rectify(bias + A B + addend), where A is rows x depth, B is depth x columns and C is
// contiguous. Only A may be indexed.
struct Product {
  int rows;
  int columns;
  int depth;
  Matrix a;
  Matrix b;
  float* c;
  Epilogue epilogue;
  // If set, the buffer that is exactly B, whose packed form may then be cached.
  Buffer* weights = nullptr;
  // If set, one product per position, with offsets into A and B as operands 0 and 1. The results
  // follow each other in C.
  const Iteration* batch = nullptr;
  // If set, it holds B's elements, and b.data is null.
  const Compact* compact_b = nullptr;
};

// Only the depth may be zero. Not for use inside parallel_for.
void gemm(const Product& product);

}  // namespace wasmgrad
