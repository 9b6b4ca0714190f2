// The matrix on which the factorisations work.
#pragma once

#include <cstdint>

#include "core/buffer.h"

namespace wasmgrad {

// Doubles, column by column, which start uninitialised. Copies share them.
class DoubleMatrix {
 public:
  DoubleMatrix() = default;
  DoubleMatrix(int rows, int columns)
      : rows_(rows), columns_(columns), values_(int64_t{rows} * columns) {}

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  int size() const { return rows_ * columns_; }
  double* data() const { return values_.data(); }
  double& operator()(int row, int column) const { return values_[column * rows_ + row]; }
  double& operator[](int index) const { return values_[index]; }

 private:
  int rows_ = 0;
  int columns_ = 0;
  Scratch<double> values_;
};

}  // namespace wasmgrad
