// Reading, summing and writing rows by index: the three loops behind every gather and scatter.
#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// Pairs a list, [batches, outer, count, inner], with a table, [batches, outer, rows, inner]: item i
// of the list belongs to row indices[batch][i] of the table. An index outside [0, rows) pairs its
// item with nothing, so a kernel that refuses such an index must look for it first.
struct RowSelection {
  const int* indices;
  int count;
  int rows;
  int inner;
  int batches = 1;
  int outer = 1;
};

// Selects along the first axis of a table of this shape.
inline RowSelection leading_rows(const Tensor& indices, const Shape& table) {
  return {indices.data<int>(), indices.size(), table[0], table.product(1)};
}

// The list, in the given shape. An item without a row is zero. The table may be compact.
Tensor gather_rows(const Tensor& table, const RowSelection& selection, const Shape& shape);

// The adjoint: the table, in the given shape, whose rows are the sums of their items. Bools add up
// to int32. With `sources`, which needs batches = outer = 1, item i is row sources[i] of `list`.
Tensor sum_rows(const Tensor& list, const RowSelection& selection, const Shape& shape,
                const int* sources = nullptr);

// Replaces each row of the table, in its own buffer, by the last of its items. Needs
// batches = outer = 1, and one dtype.
void write_rows(const Tensor& table, const Tensor& list, const RowSelection& selection);

// The same on a copy of `background`, which is broadcast to the shape.
Tensor overwrite_rows(const Tensor& background, const Tensor& list, const RowSelection& selection,
                      const Shape& shape);

}  // namespace wasmgrad
