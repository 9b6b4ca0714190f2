// A matrix whose rows are cut into parts is joined or split one band of rows at a time. The band
// stays in the cache while each part passes over it, so memory is crossed once.
#pragma once

#include <cstddef>

#include "core/byte_runs.h"
#include "core/function_ref.h"
#include "core/tensor.h"

namespace wasmgrad {

// A few rows of the joined matrix. Each call handles the next `bytes` of every row, from left to
// right. A `part` is a matrix with as many rows as the joined one.
class Band {
 public:
  Band(const Tensor& whole, size_t row_bytes, int first_row, int rows)
      : next_(whole.mutable_data<std::byte>() + first_row * row_bytes),
        row_step_(static_cast<ptrdiff_t>(row_bytes)),
        first_row_(first_row),
        rows_(rows) {}

  void read_from(const Tensor& part, size_t bytes);
  void write_to(const Tensor& part, size_t bytes);
  void fill(const Pattern& pattern, size_t bytes);

 private:
  std::byte* next_;
  ptrdiff_t row_step_;
  int first_row_;
  int rows_;
};

// Views a tensor as a matrix whose rows start at `axis`. `visit` is a body for parallel_for, and
// gets the bytes that one step along the axis spans.
void for_each_band(const Tensor& whole, int axis, int parts,
                   FunctionRef<void(Band&, size_t)> visit);

}  // namespace wasmgrad
