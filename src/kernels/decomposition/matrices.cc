#include "kernels/decomposition/matrices.h"

#include <cmath>

#include "core/dry_run.h"
#include "core/error.h"
#include "ops/fill.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Converts lines of `length` elements. With `transpose`, the source holds them as its columns.
template <typename From, typename To>
void convert(const From* source, To* target, int lines, int length, bool transpose) {
  const int line_step = transpose ? 1 : length;
  const int step = transpose ? lines : 1;
  for (int line = 0; line < lines; ++line, source += line_step, target += length) {
    for (int i = 0; i < length; ++i) target[i] = static_cast<To>(source[i * step]);
  }
}

}  // namespace

Shape batch_of(const Tensor& x, const char* name) {
  require(x.rank() >= 2, "{} must have rank 2 or more, but has shape {}", name, x.shape());
  return x.shape().slice(0, x.rank() - 2);
}

Shape batch_of_squares(const Tensor& a) {
  const Shape batch = batch_of(a, "a");
  require(a.dim(-2) == a.dim(-1), "a must be square, but has shape {}", a.shape());
  return batch;
}

int matrices_to_compute(const Shape& batch, const Tensor& output) {
  return output.size() == 0 || DryRun::is_active() ? 0 : batch.product();
}

Tensor all_nan(const Shape& shape) { return filled(DType::kFloat32, shape, kNaN); }

// A tensor holds rows and a DoubleMatrix holds columns, so a transpose keeps the order in memory.
DoubleMatrix read_matrix(const Tensor& x, int index, bool transpose) {
  DoubleMatrix matrix(x.dim(transpose ? -1 : -2), x.dim(transpose ? -2 : -1));
  convert(x.data() + index * matrix.size(), matrix.data(), matrix.columns(), matrix.rows(),
          !transpose);
  return matrix;
}

void write_matrix(const DoubleMatrix& matrix, const Tensor& y, int index, bool transpose) {
  const int length = transpose ? matrix.rows() : matrix.columns();
  convert(matrix.data(), y.mutable_data() + index * matrix.size(), matrix.size() / length, length,
          !transpose);
}

bool is_finite(const DoubleMatrix& a, Part part) {
  for (int column = 0; column < a.columns(); ++column) {
    const int end = part == Part::kUpper ? column + 1 : a.rows();
    for (int row = part == Part::kLower ? column : 0; row < end; ++row) {
      if (!std::isfinite(a(row, column))) return false;
    }
  }
  return true;
}

void refuse_matrix(const Shape& batch, int index, const char* fault) {
  if (batch.empty()) fail("the matrix {}", fault);
  Dims place = batch;
  for (int axis = batch.size() - 1; axis >= 0; --axis) {
    place[axis] = index % batch[axis];
    index /= batch[axis];
  }
  fail("the matrix at {} of the batch {}", place, fault);
}

}  // namespace wasmgrad
