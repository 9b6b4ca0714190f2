// The lower Cholesky factor of a symmetric matrix, of which only the lower triangle is read.
#include <algorithm>

#include "core/kernel.h"
#include "eigen/factorizations.h"
#include "kernels/decomposition/matrices.h"

namespace wasmgrad {
namespace {

// Rounding can leave a tiny positive pivot where a singular matrix should have zero.
bool has_zero_pivot(const DoubleMatrix& factor, const float* a) {
  for (int k = 0; k < factor.rows(); ++k) {
    const double pivot = factor(k, k) * factor(k, k);
    if (!(pivot > kPivotTolerance * a[k * factor.rows() + k])) return true;
  }
  return false;
}

Tensor cholesky(const Call& call) {
  const Tensor& a = call.input("a");
  const Shape batch = batch_of_squares(a);
  Tensor y = all_nan(a.shape());
  for (int i = 0, count = matrices_to_compute(batch, y); i < count; ++i) {
    const DoubleMatrix matrix = read_matrix(a, i);
    if (!is_finite(matrix, Part::kLower)) continue;
    if (!eigen::cholesky(matrix) || has_zero_pivot(matrix, a.data() + i * matrix.size())) {
      refuse_matrix(batch, i, "is not positive definite");
    }
    for (int column = 1; column < matrix.columns(); ++column)
      std::fill_n(&matrix(0, column), column, 0.0);
    write_matrix(matrix, y, i);
  }
  return y;
}

constexpr Kernel kKernels[] = {{"Cholesky", {{"a", kFloat}}, {}, cholesky, kChecksValues}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
