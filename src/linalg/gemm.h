// The one matrix product, for any transposes and batches: blocked for the caches, and threaded.
#pragma once

#include "core/function_ref.h"
#include "core/iteration.h"
#include "core/window.h"
#include "linalg/epilogue.h"
#include "linalg/panels.h"

namespace wasmgrad {

// Makes part of a matrix that is never stored whole: writes the given rows and columns to `target`,
// with `stride` between rows. It may write up to three values past each row.
using Gather = FunctionRef<void(Range rows, Range columns, float* target, int stride)>;

// C = activate(bias + A B), where A is rows x depth, B is depth x columns and C is contiguous.
struct Product {
  int rows;
  int columns;
  int depth;
  Matrix a;
  Matrix b;
  float* c;
  Epilogue epilogue;
  // If set, it makes A in place of a.data, or A's transpose if a.transposed.
  const Gather* gather_a = nullptr;
  // If set, the buffer that is exactly B, whose packed form may then be cached.
  Buffer* weights = nullptr;
  // If set, one product per position, with offsets into A and B as operands 0 and 1. The results
  // follow each other in C.
  const Iteration* batch = nullptr;
};

// Only the depth may be zero. Not for use inside parallel_for.
void gemm(const Product& product);

}  // namespace wasmgrad
