// Gives each empty row of a sparse tensor one entry.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/kernel.h"
#include "ops/gather_scatter.h"

namespace wasmgrad {
namespace {

// How many entries each row has.
Tensor row_lengths(const Tensor& indices, int rows) {
  require(rows >= 0, "denseShape starts with the negative dimension {}", rows);
  require(rows > 0 || indices.dim(0) == 0, "denseShape has no rows, but indices.shape[0] = {}",
          indices.dim(0));
  Tensor lengths = Tensor::zeros(DType::kInt32, {rows});
  for (int i = 0; i < indices.dim(0); ++i) {
    const int row = indices.data<int>()[i * indices.dim(1)];
    require_verbatim(row >= 0, "indices({}, 0) is invalid: {} < 0", i, row);
    require_verbatim(row < rows, "indices({}, 0) is invalid: {} >= {}", i, row, rows);
    ++lengths.mutable_data<int>()[row];
  }
  return lengths;
}

// Sorts the entries by row, stably, and gives each empty row a default entry at its start. Returns
// the new indices and values, which rows were empty, and the new place of each old entry.
Tensors fill_empty_rows(const Call& call) {
  const Tensor& indices = call.input(0);
  const Tensor& values = call.input(1);
  const Tensor& default_value = call.input(3);
  require_rank(indices, 2, "indices");
  const int count = indices.dim(0);
  const int depth = indices.dim(1);
  require(depth > 0, "indices must have at least one coordinate");
  require_shape(values, {count}, "values");
  require_shape(call.input(2), {depth}, "denseShape");
  require_rank(default_value, 0, "defaultValue");
  require_dtype(default_value, values.dtype(), "defaultValue");
  const int rows = *call.input(2).data<int>();

  const Tensor lengths = row_lengths(indices, rows);
  int* next = lengths.mutable_data<int>();
  const int total = checked_dimension(int64_t{count} + std::count(next, next + rows, 0));
  const Tensor filled = Tensor::zeros(DType::kInt32, {total, depth});
  const Tensor was_empty = Tensor::uninitialized(DType::kBool, {rows});
  const Tensor places = Tensor::uninitialized(DType::kInt32, {count});
  // Replaces each row's length with the place where its next entry goes.
  for (int row = 0, start = 0; row < rows; ++row) {
    const int length = std::exchange(next[row], start);
    was_empty.mutable_data<bool>()[row] = length == 0;
    filled.mutable_data<int>()[start * depth] = row;
    start += std::max(length, 1);
  }
  for (int i = 0; i < count; ++i) {
    const int* point = indices.data<int>() + i * depth;
    const int place = places.mutable_data<int>()[i] = next[point[0]]++;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int j = 0; j < depth; ++j) filled.mutable_data<int>()[place * depth + j] = point[j];
  }
  return {filled, overwrite_rows(default_value, values, leading_rows(places, {total}), {total}),
          was_empty, places};
}

constexpr Kernel kKernels[] = {
    {"SparseFillEmptyRows",
     {{"indices", kInt}, {"values", kAny}, {"denseShape", kInt}, {"defaultValue", kAny}},
     {},
     fill_empty_rows,
     kDataDependentShape | kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
