// Microkernels for a product with few rows. It uses each element of B so few times that packing B
// would not pay, so they read it where it lies. They read several runs of it side by side, since
// memory delivers those faster than one.
#pragma once

#include "linalg/block.h"

namespace wasmgrad {

inline constexpr int kFewRows = 8;

// Like multiply_block, with `b` in the place of block.b, for up to kFewRows rows. A is not indexed,
// and if B is transposed, A is not. With a row-major B, the bits are those of multiply_block.
void multiply_few_rows(const Block& block, const Matrix& b);

// With more rows than this, widening a compact B once costs less than reading it for each row.
inline constexpr int kFewRowsForCompact = 4;

// The same for a compact B whose stride is its storage's width, and which starts at a whole group
// of that. The depth is at most kMaxCompactColumns, and A may be transposed.
void multiply_few_rows(const Block& block, const CompactMatrix& b);

}  // namespace wasmgrad
