// Reading, summing and writing rows by index: the three loops behind every gather and scatter.
#pragma once

#include "core/function_ref.h"
#include "core/tensor.h"

namespace wasmgrad {

// Pairs a list, [batches, outer, count, inner], with a table, [batches, outer, rows, inner]: item i
// of the list belongs to row indices[batch][i] of the table. An index outside [0, rows) pairs its
// item with nothing, so a kernel that refuses such an index must look for it first.
struct Selection {
  const int* indices;
  int count;
  int rows;
  int inner;
  int batches = 1;
  int outer = 1;
};

// Selects along the first axis of a table of this shape.
inline Selection leading_rows(const Tensor& indices, const Shape& table) {
  return {indices.data<int>(), indices.size(), table[0], table.product(1)};
}

// The list, in the given shape. An item without a row is zero.
Tensor gather_rows(const Tensor& table, const Selection& selection, const Shape& shape);

// The adjoint: the table, in the given shape, whose rows are the sums of their items. Bools add up
// to int32. With `sources`, which needs batches = outer = 1, item i is row sources[i] of `list`.
Tensor sum_rows(const Tensor& list, const Selection& selection, const Shape& shape,
                const int* sources = nullptr);

// `background`, broadcast to the shape, with each row replaced by the last of its items. Needs
// batches = outer = 1, and one dtype.
Tensor overwrite_rows(const Tensor& background, const Tensor& list, const Selection& selection,
                      const Shape& shape);

// `value` broadcast to the shape, in a buffer of its own, which the caller may write to.
Tensor writable_copy(const Tensor& value, const Shape& shape);

// The position of the first index outside [lowest, highest], or -1.
int find_outside(const Tensor& indices, int lowest, int highest);

// Calls visit(id, begin, end) for each run of equal ids.
void for_each_run(const Tensor& ids, FunctionRef<void(int, int, int)> visit);

// For the inputs whose dtype a kernel's declaration cannot fix.
void require_dtype(const Tensor& tensor, DType dtype, const char* name);

// The values of an int32 vector that describes a shape.
Dims dims_in(const Tensor& vector, const char* name);

}  // namespace wasmgrad
