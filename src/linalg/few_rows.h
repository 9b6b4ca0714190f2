// Microkernels for a product with few rows. It uses each element of B so few times that packing B
// would not pay, so they read it where it lies, in the order of its memory.
#pragma once

#include "linalg/block.h"

namespace wasmgrad {

inline constexpr int kFewRows = 8;
// The most elements of C in one block, with each row rounded up to kPanelWidth. Wide blocks read
// long runs of B, which matters when it comes from main memory.
inline constexpr int kMaxSweptSums = 8192;

// Like multiply_block, with `b` in the place of block.b, for up to kFewRows rows. A is not indexed.
// If B is transposed, A must not be. Otherwise the block is within kMaxSweptSums.
void multiply_few_rows(const Block& block, const Matrix& b);

}  // namespace wasmgrad
