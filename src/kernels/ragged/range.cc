// RaggedRange, which makes one arithmetic progression per row, and the kernel behind its gradient.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/kernel.h"
#include "kernels/ragged/splits.h"

namespace wasmgrad {
namespace {

// A scalar serves every row. A double holds every float32 and int32 exactly.
double value_for(const Tensor& x, int row) {
  if (x.rank() == 0) row = 0;
  if (x.dtype() == DType::kInt32) return x.data<int>()[row];
  return x.data()[row];
}

int row_count(const Call& call) {
  int rows = -1;
  for (const char* name : {"starts", "limits", "deltas"}) {
    const Tensor& x = call.input(name);
    require_dtype(x, call.input(0).dtype(), name);
    require_verbatim(x.rank() <= 1, "{} must be a scalar or vector", name);
    if (x.rank() == 0) continue;
    require_verbatim(rows < 0 || rows == x.size(),
                     "starts, limits, and deltas must have the same shape");
    rows = x.size();
  }
  return rows < 0 ? 1 : rows;
}

Tensors ragged_range(const Call& call) {
  const Tensor& starts = call.input(0);
  const Tensor& deltas = call.input(2);
  const int rows = row_count(call);
  const Tensor splits = Tensor::uninitialized(DType::kInt32, {rows + 1});
  int* ends = splits.mutable_data<int>();
  ends[0] = 0;
  for (int row = 0; row < rows; ++row) {
    const double delta = value_for(deltas, row);
    require_verbatim(delta != 0, "Requires delta != 0");
    const double steps = (value_for(call.input(1), row) - value_for(starts, row)) / delta;
    require(!std::isnan(steps) && std::isfinite(delta), "row {} is not a finite range", row);
    require_verbatim(steps <= kMaxElements, "Requires ((limit - start) / delta) <= {}",
                     kMaxElements);
    ends[row + 1] =
        checked_dimension(ends[row] + static_cast<int64_t>(std::ceil(std::max(steps, 0.0))));
  }

  const Tensor values = Tensor::uninitialized(starts.dtype(), {ends[rows]});
  const bool integers = starts.dtype() == DType::kInt32;
  for (int row = 0; row < rows; ++row) {
    const double start = value_for(starts, row);
    const double delta = value_for(deltas, row);
    for (int first = ends[row], length = ends[row + 1] - first, i = 0; i < length; ++i) {
      const double value = start + i * delta;
      if (integers) {
        values.mutable_data<int>()[first + i] = static_cast<int>(value);
      } else {
        values.mutable_data()[first + i] = static_cast<float>(value);
      }
    }
  }
  return {splits, values};
}

// Gives each item of a ragged axis its row, and its position in that row. RaggedRange's gradient
// needs both, since the item is starts[row] + position * deltas[row].
Tensors ragged_coordinates(const Call& call) {
  const Tensor& splits = call.input(0);
  const int count = checked_last_split(splits);
  const int* ends = splits.data<int>();
  require(ends[0] == 0, "row splits must start at 0, but start at {}", ends[0]);
  const Tensor rows = Tensor::uninitialized(DType::kInt32, {count});
  const Tensor positions = Tensor::uninitialized(DType::kInt32, {count});
  for (int item = 0, row = 0; item < count; ++item) {
    while (item >= ends[row + 1]) ++row;
    rows.mutable_data<int>()[item] = row;
    positions.mutable_data<int>()[item] = item - ends[row];
  }
  return {rows, positions};
}

constexpr DTypes kNumber = kFloat | kInt;
constexpr Kernel kKernels[] = {
    {"RaggedCoordinates",
     {{"splits", kInt}},
     {},
     ragged_coordinates,
     kDataDependentShape | kChecksValues},
    {"RaggedRange",
     {{"starts", kNumber}, {"limits", kNumber}, {"deltas", kNumber}},
     {},
     ragged_range,
     kDataDependentShape | kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
