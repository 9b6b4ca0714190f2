// Views of the operands of a product.
#pragma once

namespace wasmgrad {

// Element (i, j) is at data[i * stride + j], or at data[j * stride + i] if transposed.
//
// An indexed matrix has two tables instead, and element (i, j) is at
// data[row_offsets[i] + column_offsets[j]]. That describes a convolution's im2col matrix, or its
// transpose, without a copy.
struct Matrix {
  const float* data;
  int stride;
  bool transposed = false;
  const int* row_offsets = nullptr;
  const int* column_offsets = nullptr;

  static Matrix indexed(const float* data, const int* row_offsets, const int* column_offsets) {
    return {.data = data, .row_offsets = row_offsets, .column_offsets = column_offsets};
  }
  bool is_indexed() const { return row_offsets != nullptr; }

  // Of element (i, j), unless the matrix is indexed.
  int offset(int i, int j) const { return transposed ? j * stride + i : i * stride + j; }

  // The part from element (i, j) on.
  Matrix from(int i, int j) const {
    if (is_indexed()) return indexed(data, row_offsets + i, column_offsets + j);
    return {data + offset(i, j), stride, transposed};
  }

  Matrix transpose() const { return {data, stride, !transposed, column_offsets, row_offsets}; }
};

struct Compact;

// Like a Matrix whose data starts at the element `first` of a compact buffer.
struct CompactMatrix {
  const Compact* storage;
  int first;
  int stride;
  bool transposed;

  CompactMatrix from(int i, int j) const {
    return {storage, first + Matrix{nullptr, stride, transposed}.offset(i, j), stride, transposed};
  }
};

}  // namespace wasmgrad
