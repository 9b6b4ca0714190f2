// Row splits: row i of a ragged axis holds the items from splits[i] up to splits[i + 1].
#pragma once

#include <algorithm>

#include "core/error.h"
#include "core/tensor.h"

namespace wasmgrad {

// Checks everything but the upper end, which it returns.
inline int checked_last_split(const Tensor& splits) {
  require_dtype(splits, DType::kInt32, "row splits");
  require_rank(splits, 1, "row splits");
  require_verbatim(splits.size() > 0, "Ragged splits may not be empty");
  const int* values = splits.data<int>();
  require_verbatim(values[0] >= 0, "Ragged splits must be non-negative");
  require_verbatim(std::is_sorted(values, values + splits.size()),
                   "Ragged splits must be sorted in ascending order");
  return values[splits.size() - 1];
}

}  // namespace wasmgrad
