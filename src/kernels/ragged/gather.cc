// Chooses whole rows of a ragged tensor.
#include <cstdint>
#include <numeric>
#include <span>

#include "core/kernel.h"
#include "kernels/ragged/splits.h"
#include "ops/gather_scatter.h"
#include "ops/indices.h"

namespace wasmgrad {
namespace {

void check_gather(const Tensor& values, const Tensor& indices, std::span<const Tensor> levels) {
  require_dtype(indices, DType::kInt32, "indices");
  require_verbatim(values.rank() > 0, "params.rank must be nonzero");
  for (size_t i = 0; i < levels.size(); ++i) {
    const int items = i + 1 < levels.size() ? levels[i + 1].size() - 1 : values.dim(0);
    require_verbatim(checked_last_split(levels[i]) <= items,
                     "Ragged splits must not point past values");
  }
  const int rows = levels[0].size() - 1;
  const int bad = find_outside(indices, 0, rows - 1);
  if (bad >= 0) {
    throw_verbatim("indices[{}] = {} is not in [0, {})", {bad, indices.data<int>()[bad], rows});
  }
}

// The splits of rows that all have one length.
Tensor uniform_splits(int rows, int length) {
  Tensor splits = Tensor::uninitialized(DType::kInt32, {checked_dimension(int64_t{rows} + 1)});
  for (int row = 0; row <= rows; ++row) splits.mutable_data<int>()[row] = row * length;
  return splits;
}

// The splits of the chosen rows, laid end to end.
Tensor splits_of(const Tensor& rows, const int* splits) {
  Tensor result = Tensor::uninitialized(DType::kInt32, {rows.size() + 1});
  int* ends = result.mutable_data<int>();
  ends[0] = 0;
  for (int i = 0; i < rows.size(); ++i) {
    const int row = rows.data<int>()[i];
    ends[i + 1] = checked_dimension(int64_t{ends[i]} + (splits[row + 1] - splits[row]));
  }
  return result;
}

// The items of the chosen rows, which are the rows to choose one level down.
Tensor items_of(const Tensor& rows, const int* splits, const int* new_splits) {
  Tensor items = Tensor::uninitialized(DType::kInt32, {new_splits[rows.size()]});
  int* first = items.mutable_data<int>();
  for (int i = 0; i < rows.size(); ++i) {
    std::iota(first + new_splits[i], first + new_splits[i + 1], splits[rows.data<int>()[i]]);
  }
  return items;
}

// Takes the values, the indices, and the splits from the outermost in: see
// js/runtime/kernels/ragged.ts. Returns the new splits, and then the new values.
Tensors ragged_gather(const Call& call) {
  require(call.inputs().size() > 2, "paramsNestedSplits must not be empty");
  const Tensor& values = call.input(0);
  const Tensor& indices = call.input(1);
  const std::span<const Tensor> levels = call.inputs().subspan(2);
  check_gather(values, indices, levels);

  Tensors outputs;
  for (int axis = 1; axis < indices.rank(); ++axis) {
    outputs.push_back(uniform_splits(indices.shape().product(0, axis), indices.dim(axis)));
  }
  Tensor rows = indices;
  for (const Tensor& level : levels) {
    const Tensor splits = splits_of(rows, level.data<int>());
    // A scalar index selects one row, and so removes the outermost axis.
    if (rows.rank() > 0) outputs.push_back(splits);
    rows = items_of(rows, level.data<int>(), splits.data<int>());
  }
  outputs.push_back(gather_rows(values, leading_rows(rows, values.shape()),
                                rows.shape() + values.shape().slice(1)));
  return outputs;
}

constexpr Kernel kKernels[] = {
    {"RaggedGather",
     {{"tensors", kAny, Arity::kList}},
     {},
     ragged_gather,
     kDataDependentShape | kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
